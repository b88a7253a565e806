package gclog

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
)

const (
	// smallGap is the furthest that a cycle's number can be from the last, and
	// plainly be of the same process.
	smallGap = 3
	// The runs of one origin that stay open, in all and for one hint.
	maxRuns     = 512
	maxHintRuns = 24
)

// A run is a stretch of cycles that are surely of one process.
type run struct {
	// A Collector knows the run by its chain, and a Stream by its name.
	chain *chain
	name  *string
	hint  uint16
	// length counts the cycles, and hinted those that came with hint.
	length, hinted int
	last           gc.Cycle
	// growth is the last goal ÷ the heap marked before it, or 0.
	growth float64
	// boot is when the process began, on the clock of its dealer.
	boot time.Duration
	// superseded says that another process has started since the last cycle.
	superseded bool
	// mixed says that it shares its stream and hint with a process that ran meanwhile.
	mixed bool
	// after is the run that this one carries on across a gap, unless that run
	// grows beyond afterLength itself.
	after       *run
	afterLength int
	// prints are the fingerprints of the latest cycles, by number.
	prints [64]uint32
}

// named reports whether the run's hint is the writer's name, not chance output.
func (r *run) named() bool { return r.hint != 0 && r.hinted > 1 && r.hinted*2 > r.length }

// A dealer gives the cycles of one origin, oldest first, to runs. Records name
// no process, so where several share a stream, each goes where it fits best.
type dealer struct {
	open []*run // the latest last
	// now is the time since the log began, as far as uptimes show it.
	now time.Duration
}

// place returns the run that c belongs to, or nil if c repeats a cycle. A run
// of length 1 is new.
func (d *dealer) place(c *gc.Cycle, hint uint16) *run {
	best, bestCost := -1, math.Inf(1)
	repeated := false
	print := fingerprint(c)
	for i, r := range slices.Backward(d.open) {
		if c.Number <= r.last.Number {
			// A first cycle that comes again later is a restart, even if it reads the same.
			repeated = repeated || r.prints[c.Number%uint32(len(r.prints))] == print &&
				r.hint == hint && !r.superseded && (c.Number > 1 || r.length == 1)
		} else if cost := d.cost(r, c, hint); cost < bestCost {
			best, bestCost = i, cost
		}
	}
	if repeated && (best < 0 || d.open[best].superseded || d.open[best].last.Number+1 != c.Number) {
		return nil
	}
	var r *run
	switch {
	case best < 0:
		r = d.start(c, hint, nil)
	case c.Number-d.open[best].last.Number > smallGap || conflict(d.open[best].hint, hint):
		r = d.start(c, hint, d.open[best])
	default:
		r = d.open[best]
		for _, other := range d.open[best+1:] {
			if other.hint == r.hint {
				r.mixed, other.mixed = true, true
			}
		}
		d.open = append(slices.Delete(d.open, best, best+1), r)
	}
	r.add(c, hint, print)
	d.now = max(d.now, r.boot+c.End())
	return r
}

// follows reports whether one process can have printed a and later b.
func follows(a, b *gc.Cycle) bool {
	const shape = ^(gc.HasStart | gc.HasHeap)
	timed := a.Gives(gc.HasStart) && b.Gives(gc.HasStart)
	return a.Number < b.Number && a.Has&shape == b.Has&shape && (!timed || a.Start <= b.Start)
}

// cost says how badly c fits as the next cycle of r; it is infinite if it cannot be.
func (d *dealer) cost(r *run, c *gc.Cycle, hint uint16) float64 {
	last := &r.last
	if !follows(last, c) {
		return math.Inf(1)
	}
	next := c.Number == last.Number+1
	// All processes age alike, so c must be later than the other runs' cycles.
	const slack = 20 * time.Millisecond
	late := d.now - (r.boot + c.End())
	stale := r.superseded && (late > slack || !c.Gives(gc.HasStart))
	if stale && !next || r.superseded && c.Number-last.Number > smallGap {
		return math.Inf(1)
	}
	// The penalties only rank the runs: a sign that one process rarely gives
	// costs 3 or 4, and another writer's name outweighs them all.
	cost := 0.0
	add := func(when bool, penalty float64) {
		if when {
			cost += penalty
		}
	}
	add(!next, 3-1/float64(c.Number-last.Number))
	add(stale, 3)
	add(hint != r.hint, 1)
	add(conflict(hint, r.hint), 20)
	add(c.Procs != last.Procs && c.Gives(gc.HasCPU), 4)
	add(c.Start+time.Millisecond < last.End() && c.Gives(gc.HasStart), 4)
	add(c.Globals != last.Globals, 4)
	add(math.Abs(float64(c.LifetimePercent)-float64(last.LifetimePercent)) > 1+100/float64(c.Number), 1)
	if next && c.Gives(gc.HasHeap) {
		add(c.HeapStart < last.Marked, 4)
		if growth := growthOf(last, c); growth > 0 {
			const usual = 2 // GOGC=100
			cost += min(2, 2*math.Abs(math.Log(growth/cmp.Or(r.growth, usual))))
		}
	}
	// Among equals, take the run whose clock agrees best.
	return cost + 0.1*(1-1/(1+late.Abs().Seconds()))
}

// growthOf is the goal of c ÷ the heap marked before it, which GOGC keeps steady.
func growthOf(last, c *gc.Cycle) float64 {
	if c.Number != last.Number+1 || !c.Gives(gc.HasGoal|gc.HasHeap) {
		return 0
	}
	return float64(c.Goal+units.MiB) / float64(last.Marked+units.MiB)
}

// start opens a run. Unless it carries one on, it is a new process, which has most
// likely replaced the others of its hint.
func (d *dealer) start(c *gc.Cycle, hint uint16, after *run) *run {
	r := &run{hint: hint, boot: d.now - c.End(), after: after}
	if after != nil {
		r.afterLength = after.length
	}
	same := 0
	for _, other := range d.open {
		if other.hint == hint {
			same++
			other.superseded = other.superseded || after == nil
		}
	}
	if same == maxHintRuns {
		oldest := slices.IndexFunc(d.open, func(other *run) bool { return other.hint == hint })
		d.open = slices.Delete(d.open, oldest, oldest+1)
	} else if len(d.open) == maxRuns {
		d.open = slices.Delete(d.open, 0, 1)
	}
	d.open = append(d.open, r)
	return r
}

func (r *run) add(c *gc.Cycle, hint uint16, print uint32) {
	if r.length > 0 {
		r.growth = growthOf(&r.last, c)
	}
	if r.length++; hint == r.hint {
		r.hinted++
	}
	r.last, r.superseded = *c, false
	r.prints[c.Number%uint32(len(r.prints))] = print
}

// fingerprint is equal for two copies of a line, and never 0.
func fingerprint(c *gc.Cycle) uint32 {
	sum := uint64(c.Number)
	for _, v := range [...]int64{
		int64(c.Start), int64(c.SweepTermination), int64(c.Mark), int64(c.MarkTermination),
		int64(c.AssistCPU), int64(c.BackgroundCPU), int64(c.HeapEnd >> 20), int64(c.Marked >> 20),
	} {
		sum = (sum ^ uint64(v)) * 0x9e3779b97f4a7c15
		sum ^= sum >> 32
	}
	return uint32(sum) | 1
}
