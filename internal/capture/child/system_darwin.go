package child

import (
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A family is the descendants of this process. An orphan goes to init here, so
// members are remembered while their ancestry still shows. One that detaches
// between two looks is missed.
type family struct {
	known  map[int]int64 // start time by pid, since pids are reused
	looked time.Time
}

// A listing is one living process.
type listing struct {
	pid, parent int
	started     int64
}

const lookInterval = 100 * time.Millisecond

func adopt() (*family, error) { return &family{}, nil }

func (f *family) remember() {
	if time.Since(f.looked) > lookInterval {
		f.members(nil)
	}
}

// members lists the living, without those in skip and their descendants.
func (f *family) members(skip []int) []int {
	self, all := os.Getpid(), listProcesses()
	children := map[int][]int{}
	for _, p := range all {
		if started, ok := f.known[p.pid]; ok && started == p.started && p.parent == 1 {
			p.parent = self
		}
		children[p.parent] = append(children[p.parent], p.pid)
	}
	childrenOf := func(pid int) []int { return children[pid] }
	everyone := descend(self, nil, childrenOf)
	f.known, f.looked = map[int]int64{}, time.Now()
	for _, p := range all {
		if slices.Contains(everyone, p.pid) {
			f.known[p.pid] = p.started
		}
	}
	return descend(self, skip, childrenOf)
}

func commandAttributes() *syscall.SysProcAttr { return nil }

func listProcesses() (living []listing) {
	const zombie = 5 // SZOMB
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range all {
		if p := &all[i]; p.Proc.P_stat != zombie {
			living = append(living, listing{int(p.Proc.P_pid), int(p.Eproc.Ppid), p.Proc.P_starttime.Nano()})
		}
	}
	return living
}
