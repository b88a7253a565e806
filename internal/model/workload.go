package model

import (
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/summary"
)

// A point is the program as one recorded cycle saw it. Sizes are bytes.
type point struct {
	at      float64 // bytes allocated before it: the model's clock
	seconds float64
	live    float64
	marked  float64 // at most
	roots   float64
	// passing is the part of live that one allocation brought, and the next cycle freed.
	passing float64
	// The rest is per byte of live heap and roots, so that it follows their size.
	cost   float64 // seconds of marking
	black  float64 // allocation during marking, had no assist held it back
	runway float64 // how far before the goal the runtime would start marking
}

// A workload is what the program did, apart from any setting.
type workload struct {
	points []point
	forced []float64 // the clock at each forced cycle
	// The clock at the start and at the end of the last recorded cycle.
	lastStart, total float64
	// guessed says that total follows from the count of cycles, and is no measurement.
	guessed bool
	// whole says that the workload begins with the process, on an empty heap.
	// Otherwise it is a stretch of a process that was running and runs on.
	whole bool
	// tail is what may have been allocated after the last cycle.
	tail span
	// peakMarked is the largest marked heap, which averaging must not hide.
	peakMarked, peakRoots, peakPassing float64
	// fragments is false where the recorded limit was inferred from the goals,
	// and so allows for fragmentation already.
	fragments bool
}

// replayed reconstructs the workload from its cycles, if half of them are there.
func (m *Model) replayed() (workload, bool) {
	t, setting := m.summary.Timeline, m.Setting()
	if !t.Gives(gc.HasHeap|gc.HasCPU|gc.HasStart) || 2*len(t.Cycles) < t.Span() {
		return workload{}, false
	}
	var sum, pairs float64
	for previous, c := range t.Pairs() {
		sum, pairs = sum+float64(t.Allocation(previous, c)), pairs+1
	}
	if pairs == 0 {
		return workload{}, false
	}
	w := workload{whole: t.FromStart(), fragments: !m.summary.Get(summary.MemoryLimit).Is(quantity.Estimated)}
	stride := (len(t.Cycles) + maxPoints - 1) / maxPoints
	var mean point
	var lost float64
	for i := range t.Cycles {
		c := &t.Cycles[i]
		switch {
		case i == 0 && w.whole:
			w.total = float64(t.Allocation(nil, c))
		case i > 0 && c.Number == t.Cycles[i-1].Number+1:
			w.total += max(leastAllocation, float64(t.Allocation(&t.Cycles[i-1], c))+float64(t.Step)/2-lost)
		case i > 0:
			w.total += max(leastAllocation, sum/pairs) * float64(c.Number-t.Cycles[i-1].Number)
		}
		lost = roundedOff(t, i, setting)
		p := observe(c, float64(t.Step))
		p.live, p.passing = p.live+lost, passing(t, i, w.peakPassing)
		if !c.Gives(gc.HasRoots) {
			p.roots = rootsBehind(t, i, setting)
		}
		p.at = w.total - float64(max(0, c.HeapEnd-c.HeapStart))
		w.lastStart = max(w.lastStart, p.at)
		if c.Trigger == gc.Forced {
			w.forced = append(w.forced, w.lastStart)
		}
		w.peakMarked = max(w.peakMarked, p.marked)
		w.peakRoots, w.peakPassing = max(w.peakRoots, p.roots), max(w.peakPassing, p.passing)
		mean = mix(mean, p, 1/float64(i%stride+1))
		if i%stride == stride-1 || i == len(t.Cycles)-1 {
			w.points, mean = append(w.points, mean), point{}
		}
	}
	w.points = perLiveByte(w.points)
	w.forced = thinned(w.forced)
	w.lastStart = max(w.lastStart, w.points[len(w.points)-1].at)
	if w.whole {
		w.points = slices.Insert(w.points, 0, point{at: min(0, w.points[0].at-1), cost: w.points[0].cost})
		w.tail = m.guessTail(w)
	}
	return w, true
}

// thinned keeps no more than maxPoints of the clocks, evenly spread.
func thinned(clocks []float64) (kept []float64) {
	for i := 0; i < len(clocks); i += 1 + len(clocks)/maxPoints {
		kept = append(kept, clocks[i])
	}
	return kept
}

// roundedOff is what a log dropped from cycle i's marked heap. On a heap of a
// few MiB that matters, and the next goal, a multiple of it, narrows it down.
func roundedOff(t summary.Timeline, i int, setting gc.Setting) float64 {
	c, step := &t.Cycles[i], float64(t.Step)
	if i+1 == len(t.Cycles) || setting.GOGC <= 0 || setting.Limit != gc.NoLimit || !c.Gives(gc.HasRoots) {
		return step / 2
	}
	goal, growth := float64(t.Cycles[i+1].Goal), float64(setting.GOGC)/100
	lost := func(goal float64) float64 {
		return min(max((goal-growth*observe(c, step).roots)/(1+growth)-float64(c.Marked), 0), step)
	}
	low, high := lost(goal), lost(goal+step)
	if goal <= gc.MinimumHeap*growth {
		low = 0
	}
	if high == 0 || low == step {
		return step / 2 // that goal came from something else
	}
	return (low + high) / 2
}

// passing finds a large allocation that lived through cycle i alone. One in the last
// cycle is taken to pass if an earlier one of much its size did.
func passing(t summary.Timeline, i int, earlier float64) float64 {
	c := &t.Cycles[i]
	if i == 0 || !c.StartedLate() {
		return 0
	}
	size := float64(c.Live() - t.Cycles[i-1].Live() - t.Step)
	if i+1 < len(t.Cycles) {
		size = min(size, float64(c.Live()-t.Cycles[i+1].Live()-t.Step))
	} else if size > (1+gc.Overshoot)*earlier {
		return 0
	}
	return max(0, size)
}

// rootsBehind works out the stacks and globals that a trace lacks, from the goal that
// follows a cycle, or else from the cycle's own.
func rootsBehind(t summary.Timeline, i int, setting gc.Setting) float64 {
	if i = min(i, len(t.Cycles)-2); i < 0 || setting.GOGC <= 0 {
		return 0
	}
	marked, goal := float64(t.Cycles[i].Marked), float64(t.Cycles[i+1].Goal)
	return max(0, min((goal-marked)*100/float64(setting.GOGC)-marked, t.MostRoots))
}

// observe gives a cycle's point, with its cost, black and runway still absolute.
func observe(c *gc.Cycle, step float64) point {
	p := point{
		seconds: c.Start.Seconds(),
		live:    float64(c.Live()),
		marked:  float64(c.Marked) + step/2,
		cost:    c.MarkCPU().Seconds(),
	}
	if c.Gives(gc.HasRoots) {
		p.roots = float64(c.Stacks+c.Globals) + step/4
	}
	during := float64(max(0, c.HeapEnd-c.HeapStart))
	capacity := max(c.Mark*time.Duration(c.Procs), time.Microsecond).Seconds()
	busy := min(backgroundShare+c.AssistCPU.Seconds()/capacity, mostBusy)
	idle := min(c.IdleCPU.Seconds()/capacity, 1-busy)
	// This is the runtime's own ratio of allocation to marking, in bytes.
	rate := during * (busy + idle) / (1 - busy)
	p.runway = rate * (1 - backgroundShare) / backgroundShare
	p.black = rate * (1 - backgroundShare) / (backgroundShare + idle)
	return p
}

// perLiveByte divides the points' absolute figures by size, and gives each the
// longest of the recent runways, which is the one that the runtime plans by.
func perLiveByte(raw []point) []point {
	points := make([]point, len(raw))
	for i, p := range raw {
		p.cost, p.black, p.runway = p.cost/p.size(), p.black/p.size(), 0
		for _, recent := range raw[max(0, i+1-rememberedCycles) : i+1] {
			p.runway = max(p.runway, recent.runway/recent.size())
		}
		if i > 0 {
			p.at = max(p.at, points[i-1].at+1)
		}
		points[i] = p
	}
	return points
}

// guessTail covers the allocation that no cycle recorded. It is less than the
// room below the next goal, and the wall time may say how much less.
func (m *Model) guessTail(w workload) span {
	t, last := m.summary.Timeline, w.points[len(w.points)-1]
	marked := float64(t.Last().Marked + t.Step/2)
	room := m.Setting().Goal(marked, last.roots, m.fixed) - marked
	low, high := 0.0, min(room, longestTail*w.total)
	if t.TailSeconds != nil {
		expected := *t.TailSeconds * w.total / max(t.Last().End(), time.Millisecond).Seconds()
		low, high = min((1-tailDoubt)*expected, room/2), min((1+tailDoubt)*expected, room)
	}
	return span{(low + high) / 2, low, high}
}

// steady stands for a process of which only totals are known.
func (m *Model) steady(live, cyclePrice float64) workload {
	t := m.summary.Timeline
	p, peak := point{live: live, roots: m.stacks}, max(live, m.livePeak)
	if t.Gives(gc.HasHeap) {
		p.live = t.Median(func(c *gc.Cycle) float64 { return float64(c.Marked + t.Step/2) })
		peak = max(peak, p.live)
	}
	p.cost = cyclePrice / p.size()
	room := max(m.Setting().Goal(p.live, p.roots, p.roots)-p.live, leastRoomShare*p.live)
	total := min(room, float64(gc.NoGoal>>10)) * max(m.cycles, 1) // finite, where nothing sets a goal
	// Counters give the allocation, which is less than that: cycles often end
	// short of their goal, and far short where the timer or the program starts them.
	allocated := m.summary.Get(summary.Allocated)
	counted := allocated != nil && len(t.Cycles) == 0
	if counted || allocated.Below(total/2) {
		total = max(allocated.Value, leastAllocation)
	}
	// Without a duration no time passes, and the runtime's timer never fires.
	end := p
	end.at, end.seconds = total, m.summary.Get(summary.Duration).Or(0)
	w := workload{points: []point{p, end}, lastStart: total, total: total, guessed: !counted}
	w.peakMarked, w.peakRoots = peak, p.roots
	for i, n := 0.0, min(m.forced, maxPoints); i < n; i++ {
		w.forced = append(w.forced, total*(i+1)/n)
	}
	return w
}

// fragmentation is the room in spans that survivors keep partly empty, which a
// limit counts against the heap.
func (w *workload) fragmentation(p point) float64 {
	if !w.fragments || p.cost < smallObjectPrice {
		return 0
	}
	return min(fragmentedShare*p.live, mostFragmented)
}

func (p point) size() float64 { return max(p.live+p.roots, leastAllocation) }

// mix goes the given share of the way from a to b, but keeps the larger marked heap.
func mix(a, b point, share float64) point {
	part := func(a, b float64) float64 { return a + (b-a)*share }
	return point{
		part(a.at, b.at), part(a.seconds, b.seconds), part(a.live, b.live), max(a.marked, b.marked),
		part(a.roots, b.roots), part(a.passing, b.passing), part(a.cost, b.cost), part(a.black, b.black), part(a.runway, b.runway),
	}
}
