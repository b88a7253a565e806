package child

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"
)

// helperMark, as the first argument, turns this executable into a helper.
const helperMark = "--gctriage-helper"

type role string

const (
	roleKeeper  role = "keeper"
	roleMonitor role = "monitor"
	roleNested  role = "nested" // a monitor that the go tool starts
	roleGoTool  role = "go"     // stands in for the go tool in a script
)

// RunHelper does the work of a helper, if args are those of one, and gives the
// status to exit with. Start runs the caller's own executable again, so any main
// or TestMain that leads to Start must call this first.
func RunHelper(args []string) (status int, isHelper bool) {
	if len(args) < 4 || args[0] != helperMark {
		return 0, false
	}
	runtime.LockOSThread() // the command is killed when the thread that started it ends
	status, err := help(role(args[1]), exchange(args[2]), args[3:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "gctriage:", err)
		return 2, true
	}
	return status, true
}

func (e exchange) helperArgs(r role) []string { return []string{helperMark, string(r), string(e)} }

// help plays one role. A monitor passes its command's status on, since the go tool
// judges a test by it.
func help(r role, dir exchange, args []string) (status int, err error) {
	var p plan
	if err := dir.load("plan", &p); err != nil {
		return 0, err
	}
	switch r {
	case roleKeeper:
		return 0, keep(dir, p, args)
	case roleGoTool:
		return 0, becomeGoTool(dir, args[0], args[1:])
	}
	exit, err := runMonitor(dir, p, args, r == roleNested)
	if exit.Signal != 0 && r == roleNested {
		return imitate(exit.Signal), err
	}
	return exit.Code, err
}

// keep runs the monitor, and leaves no descendant alive once that or the
// caller has ended.
func keep(dir exchange, p plan, args []string) error {
	catchSignals() // those sent to the caller's group are not for the keeper
	self, err := os.Executable()
	if err != nil {
		return err
	}
	family, err := adopt()
	if err != nil {
		return err
	}
	callerGone := watchParent(p.Caller)
	monitor := exec.Command(self, slices.Concat(dir.helperArgs(roleMonitor), args)...)
	monitor.Stdin, monitor.Stdout, monitor.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := startMonitor(monitor, p.Foreground); err != nil {
		return err
	}
	ended := make(chan struct{})
	go func() {
		_ = monitor.Wait() // its record says how it went
		close(ended)
	}()
	tick := time.NewTicker(pollInterval)
	for running := true; running && !callerGone(); {
		select {
		case <-ended:
			running = false
		case <-tick.C:
			family.remember()
		}
	}
	family.killAll()
	if callerGone() {
		dir.remove()
	}
	return nil
}
