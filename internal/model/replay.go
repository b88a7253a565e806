package model

import (
	"math"
	"sort"

	"github.com/gctriage/gctriage/internal/base/gc"
)

// An outcome is a replay's result. Sizes are bytes of heap.
type outcome struct {
	cycles, markSeconds, peakHeap float64
}

// replay runs the workload under a setting, once for each of its tails.
func (w *workload) replay(setting gc.Setting, stacks float64) []outcome {
	var (
		outcomes      []outcome
		sofar         outcome
		clock, marked float64
		last          = w.points[0]
		steps         = float64(min(maxSteps, stepsPerPoint*len(w.points)))
	)
	if w.whole {
		last.seconds, steps = 0, maxSteps // a young heap changes with every cycle
	} else {
		marked = last.live + min(last.black*last.size(), max(0, w.peakMarked-last.live))
	}
	for {
		c := w.nextCycle(setting, stacks, clock, marked, last)
		for len(outcomes) < len(w.tails) {
			end := w.total + w.tails[len(outcomes)]
			// At absurd sizes a cycle is lost in the clock's rounding, and would repeat for ever.
			if next := clock + c.allocated; next <= end && next > clock {
				break
			}
			o := sofar
			o.peakHeap = max(o.peakHeap, marked+max(0, end-clock))
			if !w.whole {
				// The process runs on, so a part of a cycle counts, and its heap will fill.
				part := max(0, end-clock) / c.allocated
				o.cycles, o.markSeconds = o.cycles+part, o.markSeconds+part*c.markSeconds
				if !math.IsInf(c.allocated, 1) {
					o.peakHeap = max(o.peakHeap, marked+c.allocated)
				}
			}
			outcomes = append(outcomes, o)
		}
		if len(outcomes) == len(w.tails) {
			return outcomes
		}
		repeats := max(1, math.Floor((w.total+w.tails[len(w.tails)-1])/steps/c.allocated))
		repeats = max(1, min(repeats, math.Floor((w.total+w.tails[len(outcomes)]-clock)/c.allocated)))
		sofar.cycles += repeats
		sofar.markSeconds += repeats * c.markSeconds
		sofar.peakHeap = max(sofar.peakHeap, marked+c.allocated)
		clock, marked, last = clock+repeats*c.allocated, c.marked, c.began
		if repeats > 1 {
			last = w.pointWhere(byClock, clock)
			marked = max(c.marked+last.live-c.began.live, last.live)
		}
	}
}

// A cycle is one modelled collection.
type cycle struct {
	began       point
	allocated   float64 // from the last cycle's end to this one's
	marked      float64
	markSeconds float64
}

// nextCycle paces the cycle that follows one which began at last, and left a
// marked heap. Where nothing starts one, it allocates without end.
func (w *workload) nextCycle(setting gc.Setting, stacks, clock, marked float64, last point) cycle {
	goal := setting.Goal(marked, last.roots, stacks+w.fragmentation(last))
	room := goal - marked
	latest := max(latestTrigger*room, room-gc.MinimumHeap)
	before := min(max(room-last.runway*last.size(), earliestTrigger*room), latest)

	if i := sort.Search(len(w.forced), func(i int) bool { return w.forced[i] > clock }); i < len(w.forced) {
		before = min(before, w.forced[i]-clock)
	}
	if setting.GOGC != gc.Off {
		before = min(before, max(0, w.clockAt(last.seconds+gc.TimerSeconds)-clock))
	}
	if math.IsInf(before, 1) {
		return cycle{allocated: before}
	}

	p := w.pointWhere(byClock, clock+before)
	free := p.black * p.size()
	// Assists hold the heap to its goal, unless there is more to mark than the
	// runtime expected, or so little room that it gives up.
	allowed := room - before
	if p.size() > (1+gc.Overshoot)*last.size() || room < gc.Overshoot*marked {
		allowed += gc.Overshoot * goal
	}
	during := min(free, allowed)
	return cycle{
		began:       p,
		allocated:   max(before+during, leastAllocation),
		marked:      min(p.live, marked+before) + during,
		markSeconds: p.cost * p.size(),
	}
}

// clockAt is the allocation by a time, at the mean rate beyond the last cycle.
func (w *workload) clockAt(seconds float64) float64 {
	first, last := w.points[0], w.points[len(w.points)-1]
	switch {
	case seconds <= last.seconds:
		return w.pointWhere(bySeconds, seconds).at
	case last.seconds <= first.seconds:
		return math.Inf(1)
	}
	return last.at + (seconds-last.seconds)*(last.at-first.at)/(last.seconds-first.seconds)
}
