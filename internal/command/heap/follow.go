package heap

import (
	"context"
	"fmt"
	"time"

	"github.com/gctriage/gctriage/internal/base/wait"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

// A Process is a running program whose heap can be read.
type Process struct {
	// Read stops it briefly.
	Read func() (*snapshot.Snapshot, error)
	// Ended reports whether it is known to be gone.
	Ended func() bool
	// Progress gets the time that is left to wait.
	Progress func(status string)
}

// tick is how soon the end of the process is noticed.
const tick = 250 * time.Millisecond

// Follow waits for d, or until ctx ends, reads the process again and reports what
// grew since first. Whatever goes wrong, first is still reported: it may be the
// last that is known of a process that ran out of memory. It also gives the
// latest snapshot.
func (p Process) Follow(ctx context.Context, first *snapshot.Snapshot, d time.Duration) (*Result, *snapshot.Snapshot) {
	onlyFirst := func(why string) (*Result, *snapshot.Snapshot) {
		r := New(first, "There is only one snapshot, so growth is unknown: "+why+".")
		r.unreadable = true
		return r, first
	}
	var notes []string
	for end := time.Now().Add(d); time.Now().Before(end) && !p.Ended(); {
		left := time.Until(end)
		p.Progress(fmt.Sprintf("second snapshot in %v; Ctrl-C takes it now", left.Round(time.Second)))
		if !wait.For(ctx, min(tick, left)) {
			notes = append(notes, fmt.Sprintf("The wait of %v was interrupted, so the second snapshot came early.", d))
			break
		}
	}
	if p.Ended() {
		return onlyFirst("the process ended during the wait")
	}
	second, err := p.Read()
	if err != nil {
		return onlyFirst("the second failed: " + err.Error())
	}
	r, err := Compare(first, second, notes...)
	if err != nil {
		return onlyFirst("it cannot be the base of the second, because " + err.Error())
	}
	return r, second
}
