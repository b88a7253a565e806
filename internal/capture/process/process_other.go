//go:build !linux

package process

import (
	"errors"
	"os"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

var errNotLinux = errors.New("reading a running process needs Linux; run gctriage on the service's machine")

// A Process is another running program. Only Linux can open one.
type Process struct {
	PID   int
	Name  string
	Exe   *os.File
	Entry uint64
}

func Open(int) (*Process, error)     { return nil, errNotLinux }
func (*Process) Close()              {}
func (*Process) RSS() *units.Bytes   { return nil }
func (*Process) Read(...Range) error { return errNotLinux }

func (*Process) WhileStopped(time.Duration, func([]Thread, time.Time) error) (time.Duration, error) {
	return 0, errNotLinux
}
