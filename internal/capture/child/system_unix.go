//go:build unix

package child

import (
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gctriage/gctriage/internal/base/units"
)

const hasSignals = true

var passedSignals = []os.Signal{
	syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2,
}

// killTime bounds the wait for a process that SIGKILL does not end: one that
// is stuck in the kernel, or belongs to another user.
const killTime = 5 * time.Second

// startMonitor starts the monitor, in the caller's process group if it is to
// have the terminal. The keeper then leaves, so that a SIGKILL to that group
// spares it.
func startMonitor(monitor *exec.Cmd, foreground bool) error {
	monitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: !foreground}
	if err := monitor.Start(); err != nil {
		return err
	}
	_ = syscall.Setpgid(0, 0) // without a group of its own, it still covers every other path
	return nil
}

// watchParent gives a test for whether the parent has ended.
func watchParent(pid int) (gone func() bool) {
	return func() bool { return os.Getppid() != pid }
}

func exitOf(state *os.ProcessState) Exit {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return Exit{Code: -1, Signal: status.Signal()}
	}
	return Exit{Code: state.ExitCode()}
}

// imitate ends a nested monitor as its program ended, for the go tool to
// report. Signals that would make the runtime print stacks become a status.
func imitate(sig syscall.Signal) (status int) {
	if ends(sig) && sig != syscall.SIGQUIT {
		signal.Reset(sig)
		if syscall.Kill(os.Getpid(), sig) == nil {
			time.Sleep(settleTime)
		}
	}
	return 128 + int(sig)
}

func replaceProcess(path string, args, env []string) error { return syscall.Exec(path, args, env) }

// signal sends sig to members. If it was sent to this process group already,
// only those outside the group get it.
func (f *family) signal(members []int, sig syscall.Signal, grouped bool) {
	own, _ := unix.Getpgid(0)
	for _, pid := range members {
		if group, _ := unix.Getpgid(pid); !grouped || group != own {
			_ = syscall.Kill(pid, sig) // it may have ended
		}
	}
}

// killAll repeats until no member is left, since one may fork as it is killed.
func (f *family) killAll() {
	for deadline := time.Now().Add(killTime); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		members := f.members(nil)
		f.signal(members, syscall.SIGKILL, false)
		if childless := reapAll(); childless && len(members) == 0 {
			return
		}
	}
}

func reapAll() (childless bool) {
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if pid <= 0 {
			return err == syscall.ECHILD
		}
	}
}

// totals gives the CPU time of all members, and the largest RSS of any.
func (f *family) totals(*os.ProcessState) (time.Duration, *units.Bytes) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) // it fails only on bad arguments
	unit := units.KiB
	if runtime.GOOS == "darwin" {
		unit = 1
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), new(units.Bytes(usage.Maxrss) * unit)
}

// descend lists the descendants of root, without those in skip and theirs.
func descend(root int, skip []int, children func(pid int) []int) (found []int) {
	for queue := []int{root}; len(queue) > 0; queue = queue[1:] {
		for _, pid := range children(queue[0]) {
			if !slices.Contains(skip, pid) {
				found, queue = append(found, pid), append(queue, pid)
			}
		}
	}
	return found
}
