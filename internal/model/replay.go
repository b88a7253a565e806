package model

import (
	"math"
	"slices"
	"sort"

	"github.com/gctriage/gctriage/internal/base/gc"
)

// An outcome is a replay's result. Sizes are bytes of heap.
type outcome struct {
	cycles, markSeconds float64
	// peakHeap depends on where the cycles happen to fall, so more room may lower it.
	// highestHeap is the peak if one falls at the worst of the points, and never falls with more room.
	peakHeap, highestHeap float64
}

// outcomes are a replay's results for the shortest, the likeliest and the longest tail.
type outcomes struct{ least, middle, most outcome }

// A schedule says, for a cycle that starts anywhere, where the next one starts.
//
// More room never brings that start forward, and neither does starting later. So
// no cycle comes sooner under a higher GOGC or limit, and there are never more.
type schedule struct {
	*workload
	setting gc.Setting
	stacks  float64
	// next has a clock for each point. Between points it is interpolated.
	next []float64
	// The replay has come to the cycle that starts at latest, with this outcome.
	latest point
	sofar  outcome
}

// replay runs the workload under a setting.
func (w *workload) replay(setting gc.Setting, stacks float64) outcomes {
	s := schedule{workload: w, setting: setting, stacks: stacks, next: make([]float64, len(w.points)), latest: w.points[0]}
	growth := make([]float64, len(w.points))
	for i, p := range w.points {
		step := s.pace(p)
		s.next[i], growth[i] = p.at+step, min(step, s.forcedAfter(p.at)-p.at)+s.during(p)
	}
	// Where the live heap falls fast, a later cycle would be followed sooner. Sorting
	// removes that, and unlike a running minimum it leaves the mean as it was.
	slices.Sort(s.next)
	if !w.whole && len(growth) > 1 {
		growth = growth[:len(growth)-1] // what follows the last cycle is no part of the recorded work
	}
	with := func(tail float64) outcome {
		o := s.run(tail)
		for i, grown := range growth {
			p := &w.points[i]
			if w.whole || math.IsInf(grown, 1) {
				grown = min(grown, w.total+tail-p.at)
			}
			o.highestHeap = max(o.highestHeap, p.live+grown)
		}
		return o
	}
	return outcomes{with(w.tail.low), with(w.tail.value), with(w.tail.high)}
}

// pace is the allocation from the start of a cycle at p to the start of the next.
// It never falls as GOGC or the limit rises, and is infinite without either.
func (s *schedule) pace(p point) float64 {
	during := s.during(p)
	step := during + beforeTrigger(p, s.room(p, p.live+during))
	if s.setting.GOGC != gc.Off {
		step = min(step, s.clockAt(p.seconds+gc.TimerSeconds)-p.at)
	}
	return max(step, leastAllocation)
}

// room is how far the goal lies above a marked heap. A limit is soft, and lets a
// passing allocation through.
func (s *schedule) room(p point, marked float64) float64 {
	return s.setting.Goal(marked, p.roots, s.stacks+s.fragmentation(p)-gc.HeapOverhead*p.passing) - marked
}

// beforeTrigger is the part of the room that fills before marking starts.
func beforeTrigger(p point, room float64) float64 {
	latest := max(latestTrigger*room, room-gc.MinimumHeap)
	return min(max(room-p.runway*p.size(), earliestTrigger*room), latest)
}

// during is the allocation while a cycle marks, all of which survives it. Assists
// hold it to the room that is left, or to the overshoot where there is less.
func (s *schedule) during(p point) float64 {
	free, room := p.black*p.size(), s.room(p, p.live)
	if math.IsInf(room, 1) {
		return free
	}
	return min(free, max(room-beforeTrigger(p, room), gc.Overshoot*p.live))
}

// run follows the schedule on, to the end of a tail.
func (s *schedule) run(tail float64) outcome {
	end := s.lastStart + tail
	for {
		p := s.latest
		clock, cycles := s.advance(p.at, end)
		q := s.pointAt(clock)
		grown := min(s.pace(p), s.forcedAfter(p.at)-p.at) + s.during(q)
		if clock > p.at && clock <= end {
			s.latest, s.sofar = q, s.sofar.plus(cycles, q, p.live+grown)
			continue
		}
		if s.whole || math.IsInf(grown, 1) {
			return s.sofar.plus(0, q, p.live+min(grown, s.total+tail-p.at))
		}
		// The process runs on, so a part of a cycle counts, and its heap will fill.
		// At absurd sizes, a whole step is lost in the clock's rounding.
		return s.sofar.plus((end-p.at)/max(clock-p.at, leastAllocation), q, p.live+grown)
	}
}

// plus adds cycles like the one at p, before which the heap reached a size.
func (o outcome) plus(cycles float64, p point, heap float64) outcome {
	o.cycles, o.markSeconds, o.peakHeap = o.cycles+cycles, o.markSeconds+cycles*p.cost*p.size(), max(o.peakHeap, heap)
	return o
}

// advance goes from the start of one cycle to that of a later one, and counts the
// cycles. Before the next point, forced cycle or end, the steps form a geometric
// series, so any number of them take one sum.
func (s *schedule) advance(from, end float64) (to, cycles float64) {
	i := s.indexAt(from)
	step, slope, stop, forced := s.next[i]-s.points[i].at, 0.0, end, s.forcedAfter(from)
	if i+1 < len(s.points) && !math.IsInf(step, 1) {
		a, b := s.points[i].at, s.points[i+1].at
		slope, stop = (s.next[i+1]-b-step)/(b-a), min(stop, b)
		step += slope * (from - a)
	}
	way := min(stop, forced) - from
	if way < 2*step {
		return min(from+step, forced), 1
	}
	if slope == 0 {
		cycles = math.Floor(way / step)
		return min(from+cycles*step, stop, forced), cycles
	}
	growth := math.Log1p(slope)
	cycles = math.Floor(math.Log1p(slope*way/step) / growth)
	return min(from+step*math.Expm1(cycles*growth)/slope, stop, forced), cycles
}

// forcedAfter is the clock at the next forced cycle; +Inf after the last.
func (w *workload) forcedAfter(clock float64) float64 {
	if i := sort.Search(len(w.forced), func(i int) bool { return w.forced[i] > clock }); i < len(w.forced) {
		return w.forced[i]
	}
	return math.Inf(1)
}

// clockAt is the allocation by a time, at the mean rate beyond the last cycle.
func (w *workload) clockAt(seconds float64) float64 {
	first, last := &w.points[0], &w.points[len(w.points)-1]
	switch {
	case last.seconds <= first.seconds || seconds < first.seconds:
		return math.Inf(1)
	case seconds >= last.seconds:
		return last.at + (seconds-last.seconds)*(last.at-first.at)/(last.seconds-first.seconds)
	}
	i := sort.Search(len(w.points), func(i int) bool { return w.points[i].seconds > seconds })
	a, b := &w.points[i-1], &w.points[i]
	return a.at + (b.at-a.at)*(seconds-a.seconds)/(b.seconds-a.seconds)
}

// indexAt finds the last point that is not after a clock.
func (w *workload) indexAt(clock float64) int {
	return max(0, sort.Search(len(w.points), func(i int) bool { return w.points[i].at > clock })-1)
}

// pointAt interpolates the program's state. It holds still after the last point.
func (w *workload) pointAt(clock float64) point {
	i := w.indexAt(clock)
	p := w.points[i]
	if i+1 < len(w.points) {
		a, b := p, w.points[i+1]
		share := (clock - a.at) / (b.at - a.at)
		p = mix(a, b, share)
		// The price of a byte falls as a buffer swells the heap, so it is the whole that is mixed.
		p.cost = ((1-share)*a.cost*a.size() + share*b.cost*b.size()) / p.size()
	}
	p.at = clock
	return p
}
