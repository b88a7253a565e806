// Package heap finds what holds the memory of a Go process or core file.
package heap

import (
	"context"
	"errors"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

// Options are the user's choices, and the ways to tell them what is going on.
type Options struct {
	// Exe is the executable of a core file, or an unstripped copy of a process's.
	Exe string
	// MaxStop is the longest that a process may be stopped.
	MaxStop time.Duration
	// Announce is called once, before a process is stopped.
	Announce func(Plan)
	// Progress gets the present step, such as "following pointers: 40%".
	Progress func(status string)
}

// A Plan is what reading a process is predicted to cost.
type Plan struct {
	Stop time.Duration
	// Memory is what gctriage itself will need.
	Memory units.Bytes
}

// FromProcess stops a process briefly, and reads its heap.
func FromProcess(ctx context.Context, pid int, o Options) (*snapshot.Snapshot, error) {
	return nil, errors.ErrUnsupported
}

// FromCore reads the heap in a core file.
func FromCore(ctx context.Context, path string, o Options) (*snapshot.Snapshot, error) {
	return nil, errors.ErrUnsupported
}
