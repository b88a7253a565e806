// Package requests finds a server's requests in an execution trace, and splits the time of
// each by what it went on. It needs no help from the program: the stacks of net/http and
// gRPC show where a request begins and ends.
//
// Every goroutine keeps its last few stretches of time (goroutine.go). When one ends
// another's wait, those stretches say what the wait was really for (waits.go). A request is
// its goroutine's stretches between two marks (servers.go), unless it is a long poll
// (polls.go), and only sums and the slowest are kept (timing.go).
package requests

import (
	"maps"
	"slices"
	"time"

	xtrace "golang.org/x/exp/trace"

	"github.com/gctriage/gctriage/internal/recording"
)

// A Tracker is told a trace's events in order.
type Tracker struct {
	now    time.Duration
	stacks stacks
	// runnable counts goroutines.
	runnable int
	clocks   clocks
	// lastStall is the latest time in which no goroutine could be woken.
	lastStall stall

	goroutines map[xtrace.GoID]*goroutine
	spare      []*goroutine
	groups     map[string]*group
	tasks      map[xtrace.TaskID]task

	// pollSites are by stack, and held counts their early requests.
	pollSites map[int32]*pollSite
	held      int

	// scratch is reused by each wait and request.
	scratch        []recording.Stretch
	served, tasked timings
	found          recording.Requests
}

// Load is what the processors are doing.
type Load struct {
	Procs int
	// Goroutines that run: all, those that do the collector's work, and of those its
	// workers that cannot be preempted and that fill idle processors.
	Running, Collecting, Dedicated, Idle int
	// Paused says that the world is stopped, and ForGC that this is for the collector.
	Paused, ForGC bool
}

// clocks each count the time so far in which something held. No moment counts for two.
type clocks struct {
	frozen, gcPause, otherPause time.Duration
	// crowded is weighted by the collector's share of the running goroutines.
	crowded time.Duration
}

type stall struct {
	start, end time.Duration
	use        recording.Use
}

// New returns a Tracker for a trace's first event.
func New() *Tracker {
	return &Tracker{
		stacks: newStacks(), goroutines: map[xtrace.GoID]*goroutine{}, groups: map[string]*group{},
		tasks: map[xtrace.TaskID]task{}, pollSites: map[int32]*pollSite{},
	}
}

const (
	// The runtime preempts a goroutine within 20 ms, which is an event. A longer silence
	// means that the process was off the CPU.
	frozenAfter = 25 * time.Millisecond
	maxThaws    = 100_000
)

// Advance must come before each event, with its time and the load since the last.
func (t *Tracker) Advance(now time.Duration, l Load) {
	elapsed := now - t.now
	t.now = now
	wouldShow := l.Running > l.Dedicated+l.Idle || t.runnable > 0 && l.Dedicated < max(1, l.Procs)
	switch {
	case elapsed >= frozenAfter && wouldShow:
		t.clocks.frozen += elapsed
		t.stalled(elapsed, recording.Frozen)
		if len(t.found.Thaws) < maxThaws {
			t.found.Thaws = append(t.found.Thaws, now)
		}
	case l.Paused && l.ForGC:
		t.clocks.gcPause += elapsed
		t.stalled(elapsed, recording.GCPause)
	case l.Paused:
		t.clocks.otherPause += elapsed
		t.stalled(elapsed, recording.Runnable)
	case l.Running > 0:
		t.clocks.crowded += elapsed * time.Duration(l.Collecting) / time.Duration(l.Running)
		t.found.Running += elapsed * time.Duration(l.Running)
		t.found.Collecting += elapsed * time.Duration(l.Collecting)
	}
}

func (t *Tracker) stalled(elapsed time.Duration, use recording.Use) {
	if s := &t.lastStall; s.use == use && s.end == t.now-elapsed {
		s.end = t.now
	} else if s.use != recording.Frozen || use == recording.Frozen || t.now-s.end > wakeDelay {
		*s = stall{t.now - elapsed, t.now, use}
	}
}

// NewGeneration lets go of what the last generation's events refer to.
func (t *Tracker) NewGeneration() { clear(t.stacks.byEvent) }

// Finish gives what was found.
func (t *Tracker) Finish() *recording.Requests {
	ids := slices.Sorted(maps.Keys(t.goroutines))
	for _, id := range ids {
		t.noteUnfinished(t.goroutines[id])
	}
	t.settlePolls()
	for _, id := range ids {
		t.cut(t.goroutines[id])
		t.retire(t.goroutines[id])
	}
	chosen := &t.served
	if t.tasked.count > t.served.count {
		chosen, t.found.Servers = &t.tasked, []string{taskServer}
	} else {
		t.found.Tasks = t.tasked.count
	}
	t.found.Handler, t.found.Whole = chosen.handler.result(), chosen.whole.result()
	t.found.Groups, t.found.Stacks = t.groupTimes(), t.stacks.frames
	found := t.found
	return &found
}
