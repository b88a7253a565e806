package summary

import (
	"cmp"
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/recording"
)

const (
	// roomUsed is the share of the room below its goal that the heap fills in a
	// cycle: the pacer aims to finish a little early.
	roomUsed = 0.9
	// leastReachable is the share of a marked heap that is taken to be surely
	// live. What is allocated during marking is marked, reachable or not.
	leastReachable = 0.6
	// usualGlobals allows for globals, which no default exporter gives.
	usualGlobals = 2 * mib
)

// liveReadings is the live heap as the scrapes show it.
type liveReadings struct {
	last, peak *quantity.Quantity
	// uptimes and sizes have an element for each scrape that followed a new cycle.
	uptimes, sizes []float64
}

// readLive is empty beside a log, which shows every cycle.
func readLive(c *chooser) (r liveReadings) {
	if c.timeline.Uptime {
		return r
	}
	traced := trace.offer(c, LiveHeap) != nil
	start := started(c.Scrapes)
	var previous *recording.Scrape
	for i := range c.Scrapes {
		s := &c.Scrapes[i]
		if s.Cycles != nil && *s.Cycles == 0 && i < len(c.Scrapes)-1 {
			continue
		}
		live := liveIn(c, s)
		if live == nil || traced && live.Low == 0 { // a mere upper bound adds nothing to a trace
			continue
		}
		if r.last = live; !r.peak.AtLeast(live.Value) {
			r.peak = live
		}
		at := cmp.Or(s.LastGC, s.Taken)
		if !at.IsZero() && s.Cycles != nil && (previous == nil || *s.Cycles > *previous.Cycles) {
			start, previous = cmp.Or(start, at), s
			r.uptimes, r.sizes = append(r.uptimes, at.Sub(start).Seconds()), append(r.sizes, live.Value)
		}
	}
	return r
}

func liveOfScrapes(c *chooser) *quantity.Quantity     { return pastTrace(c, LiveHeap, c.live().last) }
func livePeakOfScrapes(c *chooser) *quantity.Quantity { return pastTrace(c, LivePeak, c.live().peak) }

// pastTrace yields to a trace's exact figure, unless the heap has plainly
// grown since the trace ended.
func pastTrace(c *chooser, key Key, counted *quantity.Quantity) *quantity.Quantity {
	traced := trace.offer(c, key)
	if counted == nil || traced == nil || counted.Low > traced.High {
		return counted
	}
	highest := slices.MaxFunc(c.Trace.Cycles, func(a, b gc.Cycle) int { return cmp.Compare(a.Marked, b.Marked) })
	if counted.Value > (1+gc.Overshoot)*float64(highest.Marked) {
		return counted
	}
	return nil
}

func growthOfScrapes(c *chooser) *quantity.Quantity {
	r := c.live()
	if r.last == nil {
		return nil
	}
	return fitGrowth(len(r.sizes), func(i int) (float64, float64) { return r.uptimes[i], r.sizes[i] }, r.last.From)
}

// liveIn works back from a scrape's goal to the heap that the last cycle marked.
func liveIn(c *chooser, s *recording.Scrape) *quantity.Quantity {
	from, most := string(s.From), markedAtMost(s)
	estimate := func(value, low, high float64) *quantity.Quantity {
		return new(quantity.Between(value, low, high, quantity.Estimated, from))
	}
	if size := sizeOr(markedHeap(s), 0); size > 0 {
		return estimate(size, leastReachable*size, size)
	}
	if most >= float64(gc.NoGoal) {
		return nil
	}
	gogc, goal := c.get(GOGC), goalOr(s, math.Inf(1))
	if s.GOGC != nil {
		gogc = new(quantity.Exact(float64(*s.GOGC), from))
	}
	if gogc == nil || math.IsInf(goal, 1) || s.Cycles != nil && *s.Cycles == 0 {
		from = "the heap's size in " + from
		return estimate(most, 0, most)
	}
	from = "the heap goal in " + from
	// This inverts goal = marked + (marked + roots) × GOGC ÷ 100.
	invert := func(gogc, roots float64) float64 { return clamp((goal-roots*gogc/100)/(1+gogc/100), 0, most) }
	roots := rootsAtMost(s)
	switch {
	case gogc.Value == gc.Off:
		return estimate(liveByPace(c.counters, goal, most/20, most, most), 0, most)
	case heldByLimit(c, s):
		low := invert(gogc.High, roots)
		return estimate(liveByPace(c.counters, goal, max(low, most/20), most, most), leastReachable*low, most)
	case goal <= gc.MinimumHeap*gogc.Value/100+1: // any smaller heap has this goal
		return estimate(invert(gogc.Value, 0)/2, 0, invert(gogc.Value, 0))
	}
	live := estimate(invert(gogc.Value, roots/2), leastReachable*invert(gogc.High, roots), invert(gogc.Low, 0))
	if gogc.Basis == quantity.Assumed && !c.came(GOGC, flags) {
		live.High = most
	}
	if live.Value == 0 {
		// The stacks are mostly unused, or the goal would be higher.
		live.Value = min(live.High, most) / 2
	}
	if live.Value == 0 {
		return nil
	}
	return live
}

// liveByPace is the live heap that leaves room below a goal for what each cycle
// freed, within bounds. Where w does not show that, it is the stand-in.
func liveByPace(w *counterWindow, goal, low, high, standIn float64) float64 {
	if perCycle, ok := w.perCycle(); ok {
		return clamp(goal-perCycle/roomUsed, low, high)
	}
	return standIn
}

// markedAtMost bounds the marked heap without knowing the setting.
func markedAtMost(s *recording.Scrape) float64 {
	return min(sizeOr(s.HeapAlloc, math.Inf(1)), sizeOr(s.Goal, math.Inf(1)))
}

func rootsAtMost(s *recording.Scrape) float64 {
	return sizeOr(cmp.Or(s.ScanStacks, s.StackInUse), 0) + sizeOr(s.ScanGlobals, min(usualGlobals, markedAtMost(s)/4))
}

// heldByLimit reports whether the limit, and not GOGC, may have set a scrape's goal.
func heldByLimit(c *chooser, s *recording.Scrape) bool {
	limit := sizeOr(s.MemoryLimit, c.get(MemoryLimit).Or(float64(gc.NoLimit)))
	if limit < 0 {
		return false
	}
	room := gc.GoalUnderLimit(limit, sizeOr(s.StackInUse, 0))
	if overhead := less(less(s.Sys, s.HeapIdle), s.HeapAlloc); overhead != nil {
		room = min(room, gc.LimitHeadroom*(limit-float64(*overhead)))
	}
	const near = 0.9 // the overheads are known only roughly
	return float64(*s.Goal) >= near*room
}

// heapPeakOfScrapes allows for what happened between them. It yields to a trace
// that saw as much.
func heapPeakOfScrapes(c *chooser) *quantity.Quantity {
	var heap, goal float64
	for i := range c.Scrapes {
		heap, goal = max(heap, sizeOr(c.Scrapes[i].HeapAlloc, 0)), max(goal, goalOr(&c.Scrapes[i], 0))
	}
	if heap == 0 || c.timeline.Uptime {
		return nil
	}
	peak := quantity.Exact(heap, string(c.Scrapes[len(c.Scrapes)-1].From))
	if c.counters.collected() {
		peak.High = max(heap, (1+gc.Overshoot)*goal)
	}
	if perCycle, ok := c.counters.perCycle(); ok {
		peak.Value, peak.Basis = max(heap, min(goal, c.get(LivePeak).Or(0)+perCycle)), quantity.Estimated
	}
	if trace.offer(c, HeapPeak).amount().AtLeast(peak.Value) {
		return nil
	}
	return &peak
}

// countedHeap is the heap, garbage included, in which a scrape counted
// HeapObjects; 0 where none did.
func (c *chooser) countedHeap() float64 {
	if !c.came(HeapObjects, scrapes) {
		return 0
	}
	return sizeOr(latest(c.Scrapes, func(s *recording.Scrape) bool { return s.HeapObjects != nil }).HeapAlloc, 0)
}
