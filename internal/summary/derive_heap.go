package summary

import (
	"cmp"
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

const (
	// The shares of the room below its goal that a cycle frees: at most nearly all,
	// and at the least what comes before the runtime's earliest trigger.
	roomUsed, leastRoomUsed = 0.97, 0.7
	// leastReachable is the share of a marked heap that is taken to be surely
	// live. What is allocated during marking is marked, reachable or not.
	leastReachable = 0.6
	// usualGlobals allows for globals, which no default exporter gives.
	usualGlobals = 2 * mib
	// After settledCycles, start-up is over.
	settledCycles = 20
)

// liveReadings is the live heap as the scrapes show it.
type liveReadings struct {
	last, peak *quantity.Quantity
	// uptimes and sizes have an element for each scrape that followed a new cycle,
	// and shows what that found.
	uptimes, sizes []float64
}

func (r liveReadings) at(i int) (uptime, live float64) { return r.uptimes[i], r.sizes[i] }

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
		// Until the next cycle, the heap's first size is the closest bound.
		if before := &c.Scrapes[max(0, i-1)]; s.Goal == nil && r.last.Below(live.Value) && !collectedBetween(before, s) {
			continue
		}
		if r.last = live; !r.peak.AtLeast(live.Value) {
			r.peak = live
		}
		at := momentOf(s)
		if showsLive(c, s) && !at.IsZero() && (previous == nil || collectedBetween(previous, s)) {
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

// showsLive is false where a scrape's goal does not follow the live heap.
func showsLive(c *chooser, s *recording.Scrape) bool {
	return markedHeap(s) != nil || s.Goal != nil && c.get(GOGC).Above(0) && !heldByLimit(c, s)
}

// liveIn works back from a scrape's goal to the heap that the last cycle marked.
func liveIn(c *chooser, s *recording.Scrape) *quantity.Quantity {
	from, most := string(s.From), markedAtMost(s)
	rounding := float64(max(s.Rounding.HeapAlloc, s.Rounding.Goal))
	estimate := func(value, low, high float64) *quantity.Quantity {
		return new(quantity.Between(value, low, high+rounding, quantity.Estimated, from))
	}
	if size := sizeOr(markedHeap(s), 0); size > 0 {
		return estimate(size, leastReachable*size, size)
	}
	// Without the heap's size, a goal that a limit has set says nothing until cycles show the room below it.
	_, roomSeen := c.counters.perCycle()
	if most >= float64(gc.NoGoal) || s.HeapAlloc == nil && s.Held != nil && !roomSeen && !showsLive(c, s) {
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
		return estimate(liveBelow(c, goal, most/20, most, most), 0, most)
	case heldByLimit(c, s):
		low := invert(gogc.High, roots)
		return estimate(liveBelow(c, goal, max(low, most/20), most, most), leastReachable*low, most)
	case goal <= gc.MinimumHeap*gogc.Value/100+1: // any smaller heap has this goal
		return estimate(invert(gogc.Value, 0)/2, 0, invert(gogc.Value, 0))
	}
	live := estimate(invert(gogc.Value, roots/2), leastReachable*invert(gogc.High, roots), invert(gogc.Low, 0))
	if gogc.Basis == quantity.Assumed && !c.came(GOGC, flags) {
		live.High = most + rounding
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

// liveBelow is the live heap under a goal, within bounds: as a trace or a profile
// saw it, or else what leaves room for all that each cycle freed. Where neither
// is known, it is the stand-in.
func liveBelow(c *chooser, goal, low, high, standIn float64) float64 {
	if seen := liveSeen(c); seen != nil {
		return min(seen.Value, high)
	}
	if freed, ok := c.counters.perCycle(); ok {
		return clamp(goal-freed/roomUsed, low, high)
	}
	return standIn
}

// liveSeen is the live heap in a trace or a heap profile. Both lag behind the last
// goal, so it is nil where that may have moved on.
func liveSeen(c *chooser) *quantity.Quantity {
	if !c.counters.keptGoal() {
		s, g := lastGoalIn(c.Scrapes), c.profiled.Growth
		if g != nil && profiledRise.passed(float64(g.Levels[0].Bytes), float64(g.Levels[len(g.Levels)-1].Bytes)) {
			return nil
		}
		if s == nil || s.Cycles == nil || *s.Cycles < settledCycles {
			return trace.offer(c, LiveHeap).amount()
		}
	}
	return largestOf{trace, heapProfile}.offer(c, LiveHeap).amount()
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
		room = min(room, gc.LessHeadroom(limit-float64(*overhead)))
	}
	const near = 0.9 // the overheads are known only roughly
	return float64(*s.Goal) >= near*room
}

// heapPeakOfScrapes allows for what happened between them. It yields to a trace
// that saw as much.
func heapPeakOfScrapes(c *chooser) *quantity.Quantity {
	var heap, goal float64
	var rounding units.Bytes
	for i := range c.Scrapes {
		s := &c.Scrapes[i]
		heap, goal = max(heap, sizeOr(s.HeapAlloc, 0)), max(goal, goalOr(s, 0))
		rounding = max(rounding, s.Rounding.HeapAlloc)
	}
	if heap == 0 || c.timeline.Uptime {
		return nil
	}
	peak := rounded(heap, rounding, string(c.Scrapes[len(c.Scrapes)-1].From))
	if c.counters.collected() {
		peak.High = max(peak.High, (1+gc.Overshoot)*goal)
	}
	if perCycle, ok := c.counters.perCycle(); ok && goal > 0 {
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
