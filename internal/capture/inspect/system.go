package inspect

import (
	"errors"
	"fmt"
	"time"

	"github.com/gctriage/gctriage/internal/capture/limitnote"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sys/cgroup"
	"github.com/gctriage/gctriage/internal/sys/proc"
)

// An identity tells one program's run from whatever has its process id later.
type identity struct {
	pid   int
	first proc.Stat
}

// identify takes a thread's id, which top and htop also show, for its process's.
func identify(pid int) (identity, error) {
	if owner := proc.Owner(pid); owner > 0 {
		pid = owner
	}
	stat, ok := proc.ReadStat(pid)
	switch {
	case !ok:
		return identity{}, fmt.Errorf("there is no process %d that this user may see; give its number as ps "+
			"shows it here, which differs inside and outside a container", pid)
	case stat.Kernel:
		return identity{}, fmt.Errorf("process %d (%s) is part of the kernel; give a Go program's PID", pid, stat.Name)
	case stat.Dead:
		return identity{}, fmt.Errorf("process %d (%s) has ended; give the PID of one that runs", pid, stat.Name)
	}
	return identity{pid, stat}, nil
}

// A state is what has become of a process.
type state int

const (
	running state = iota
	replaced
	zombie
	gone
)

func (id identity) check() (proc.Stat, state) {
	now, found := proc.ReadStat(id.pid)
	return now, id.stateOf(now, found)
}

func (id identity) stateOf(now proc.Stat, found bool) state {
	switch {
	case !found || now.Started != id.first.Started:
		return gone
	case now.Dead:
		return zombie
	case now.Stack != id.first.Stack && now.Stack != 0 && id.first.Stack != 0:
		return replaced
	}
	return running
}

// holdsMemory is false from when the process begins to end.
func (id identity) holdsMemory() bool {
	resident := proc.ReadMemory(id.pid).Resident
	_, state := id.check()
	return state == running && resident > 0
}

// started is as Prometheus's clients work it out, so that the two agree.
func (id identity) started() time.Time {
	if boot, ok := proc.Boot(); ok {
		return boot.Add(id.first.Started)
	}
	return time.Time{}
}

// A system reads a process's /proc files and its cgroup.
type system struct {
	identity
	group   *cgroup.Group // nil where none can be opened
	threads proc.Schedules
	// ended keeps the times of threads that are gone, so that the sums only rise.
	ended proc.Schedule
	// limit is from the last reading.
	limit limitnote.Reading
}

// openSystem also returns a note, where the cgroup is out of sight.
func openSystem(id identity) (*system, []string) {
	group, err := cgroup.Of(id.pid)
	if err == nil {
		_, err = group.MemoryLimit()
	}
	s := &system{identity: id, group: group}
	switch {
	case err == nil:
		return s, nil
	case errors.Is(err, cgroup.ErrUnavailable):
		err = errors.New("it cannot be seen from here")
	}
	return s, []string{fmt.Sprintf("The memory limit and the kills of the process's cgroup are unknown: %v. "+
		"Pass --memory, or run gctriage on the host.", err)}
}

func (s *system) close() {
	if s.group != nil {
		s.group.Close()
	}
}

// read fails for a process that has ended, or is giving up its memory to do so. It
// checks that last, so it also vouches for whatever was read just before it.
func (s *system) read() (recording.System, bool) {
	memory, threads := proc.ReadMemory(s.pid), proc.ReadSchedules(s.pid)
	stat, state := s.check()
	if state != running || memory.Resident == 0 {
		return recording.System{}, false
	}
	r := recording.System{PID: s.pid, CPU: stat.CPU, RSS: memory.Resident, PeakRSS: max(memory.Peak, memory.Resident)}
	if memory.Files > 0 { // Linux gives it from 4.5
		r.FileRSS = new(min(memory.Files, memory.Resident))
	}
	s.ended, s.threads = s.ended.Plus(s.threads.Except(threads)), threads
	if all := s.ended.Plus(threads.Except(nil)); all.Running > 0 {
		r.Running, r.Waiting = &all.Running, &all.Waiting
	}
	if s.group != nil {
		addLimits(&r, s.group)
		s.readLimit(memory)
	}
	return r, true
}

// readLimit looks at the process on both sides of the cgroup, or what it took or gave up
// in between would pass for another's. One that is ending no longer shows what it holds.
func (s *system) readLimit(before proc.Memory) {
	limit, err := limitnote.Read(s.group)
	if after := proc.ReadMemory(s.pid); err == nil && after.Resident > 0 {
		s.limit = limit.Without(max(before.Resident-before.Files, after.Resident-after.Files))
	}
}

// addLimits leaves unknown what cannot be read.
func addLimits(r *recording.System, group *cgroup.Group) {
	if limit, err := group.MemoryLimit(); err == nil && limit > 0 {
		r.MemoryBudget = &limit
	}
	if kills, err := group.OOMKills(); err == nil {
		r.OOMKills = new(kills.Processes())
	}
	if cpu, err := group.CPU(); err == nil && cpu.Quota > 0 {
		r.CPUQuota, r.Periods, r.ThrottledPeriods = &cpu.Quota, &cpu.Periods, &cpu.ThrottledPeriods
	}
}
