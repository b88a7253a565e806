package inspect

import (
	"cmp"
	"debug/buildinfo"
	"errors"
	"fmt"

	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/process"
)

// A program is a Go runtime in the memory of a running process. Nothing is read under
// the runtime's locks, so any value may be torn, and any list may change on the way.
type program struct {
	*goprog.Program
	process *process.Process
	// These are the addresses of globals that every reading needs.
	memstats, pacer, procs uint64
	// These are 0 where they were not found, which leaves only their figures unknown.
	work, limiter, sched, allp, allgs, buckets, profileRate uint64

	// The rest belongs to the goroutine that takes profiles.
	unwinder *goprog.Unwinder
	places   map[uint64][]goprog.Place
	known    []bucket // oldest first
}

// openProgram names the target, and finds its runtime or notes why it cannot.
func (t *Target) openProgram(id identity) error {
	name := id.first.Name
	running, err := process.Open(id.pid)
	if err == nil {
		name = cmp.Or(running.Name, name)
		if build, err := buildinfo.Read(running.Exe); err == nil {
			t.fixed.GoVersion, t.fixed.MainModule = build.GoVersion, build.Main.Path
		}
		if t.program, err = newProgram(running); err != nil {
			running.Close()
		}
	}
	t.Name = fmt.Sprintf("%s (pid %d)", name, id.pid)
	switch {
	case errors.Is(err, goprog.ErrNotGo):
		return fmt.Errorf("%s is not a Go program; if it starts one, as a shell or an init does, give that one's PID "+
			"(pgrep -P %d)", t.Name, id.pid)
	case err != nil:
		t.fixed.Notes = []string{fmt.Sprintf("Only /proc and the cgroup were read: %v.", err)}
	}
	return nil
}

func newProgram(running *process.Process) (*program, error) {
	inner, err := goprog.Open(running, running.Exe, running.Entry)
	if err != nil {
		return nil, err
	}
	p := &program{Program: inner, process: running, unwinder: inner.NewUnwinder(), places: map[uint64][]goprog.Place{}}
	for name, addr := range map[string]*uint64{
		"memstats": &p.memstats, "gcController": &p.pacer, "gomaxprocs": &p.procs,
	} {
		if *addr, err = p.Global("runtime." + name); err != nil {
			return nil, err
		}
	}
	for name, addr := range map[string]*uint64{
		"work": &p.work, "gcCPULimiter": &p.limiter, "sched": &p.sched, "allp": &p.allp, "allgs": &p.allgs,
		"mbuckets": &p.buckets, "MemProfileRate": &p.profileRate,
	} {
		*addr, _ = p.Global("runtime." + name)
	}
	return p, nil
}

func (p *program) close() { p.process.Close() }

// word is a whole variable of 64 bits.
var word = goprog.Field{Size: 8}

// pointers reads a slice of them, unless it is longer than can be true.
func (p *program) pointers(header, most uint64) ([]uint64, error) {
	length, err := p.Value(header+8, word)
	if err != nil {
		return nil, err
	}
	if length > most {
		return nil, fmt.Errorf("the runtime lists %d of them, and at most %d are read", length, most)
	}
	return p.Pointers(header)
}

// readAll fills the ranges in few system calls. One that cannot be read loses its Data,
// since its address may have been out of date.
func (p *program) readAll(ranges []process.Range) error {
	err := p.process.Read(ranges...)
	if !errors.Is(err, process.ErrUnmapped) {
		return err
	}
	for i := range ranges {
		if p.process.Read(ranges[i]) != nil {
			ranges[i].Data = nil
		}
	}
	return nil
}
