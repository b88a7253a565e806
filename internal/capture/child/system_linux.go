package child

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gctriage/gctriage/internal/sys/proc"
)

// A family is the descendants of this process. Orphans are handed to it, so
// none can leave, not even by setsid.
type family struct{}

func adopt() (*family, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("cannot keep track of child processes: %w", err)
	}
	return &family{}, nil
}

// remember has nothing to do where the kernel keeps track.
func (f *family) remember() {}

// members lists the living, without those in skip and their descendants.
func (f *family) members(skip []int) (living []int) {
	for _, pid := range descend(os.Getpid(), skip, childLister()) {
		if s, ok := proc.ReadStat(pid); ok && !s.Dead {
			living = append(living, pid)
		}
	}
	return living
}

// reapOrphans clears away the dead, but leaves the command for its own Wait.
func (f *family) reapOrphans(command int) {
	for _, pid := range childLister()(os.Getpid()) {
		if pid != command {
			_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
		}
	}
}

// commandAttributes ends the command even if every helper is killed at once.
// The signal is tied to the starting thread, to which RunHelper is locked.
func commandAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

// stderrPipe makes a pipe in packet mode, in which a read never joins two
// writes. That keeps a number from the runtime apart from a timestamp that the
// program logs right after it.
func stderrPipe() (output, input *os.File, err error) {
	var ends [2]int
	if unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_DIRECT) != nil {
		return os.Pipe()
	}
	// Each write takes a page, and the default of 16 would stall the collector
	// within a line. A refusal costs only speed.
	_, _ = unix.FcntlInt(uintptr(ends[1]), unix.F_SETPIPE_SZ, 1<<20)
	return os.NewFile(uintptr(ends[0]), "stderr"), os.NewFile(uintptr(ends[1]), "stderr"), nil
}
