package summary

import (
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// This file derives the memory that no GOMEMLIMIT holds back, and for which a
// setting must therefore leave room.

// burstOfCycles is the most that landed on the heap at once. The runtime starts
// marking short of the goal, so only a large allocation carries the heap
// past it, and that cycle marks it. One that fits below the goal shows as live
// heap that comes and goes. If it stayed for long it is more likely many small
// objects, which a limit does hold back, and counts by half.
func burstOfCycles(c *chooser) *quantity.Quantity {
	t := c.timeline
	if !t.Gives(gc.HasHeap) || len(t.Cycles) < 2 {
		return nil
	}
	var burst units.Bytes
	lowestLater, first := t.Last().Live(), pastLoading(t, c.get(LivePeak).Or(0))
	for i := len(t.Cycles) - 1; i >= max(first, 1); i-- {
		previous, now := &t.Cycles[i-1], &t.Cycles[i]
		rise := now.Live() - previous.Live()
		switch {
		case now.StartedLate():
			burst = max(burst, rise)
		case i+1 < len(t.Cycles):
			burst = max(burst, min(rise, now.Live()-t.Cycles[i+1].Live()), min(rise, now.Live()-lowestLater)/2)
		}
		if now.Gives(gc.HasGoal) && float64(now.HeapEnd) > (1+gc.Overshoot)*float64(now.Goal+t.Step) {
			burst = max(burst, now.HeapEnd-now.Goal, min(now.HeapEnd-now.HeapStart, now.Marked-previous.Marked))
		}
		// A stack grows by doubling, so it takes up to twice what is scanned.
		burst, lowestLater = max(burst, 2*(now.Stacks-previous.Stacks-t.Step)), min(lowestLater, now.Live())
	}
	return new(quantity.Around(float64(burst), float64(t.Step), t.From))
}

// pastLoading is the first cycle by which the process had made some garbage.
// Until then there is no full heap for a burst to land on, whatever the setting.
func pastLoading(t Timeline, livePeak float64) (first int) {
	if !t.FromStart() {
		return 0
	}
	const withGarbage = 1.25
	var allocated units.Bytes
	for previous, c := range t.Pairs() {
		if allocated += t.Allocation(previous, c); float64(allocated) > withGarbage*livePeak {
			break
		}
		first++
	}
	return first
}

// burstOfCounters reads a past peak from the heap's address space, which never
// shrinks. That overstates a burst, so it yields to a whole log or a heap profile,
// which show the bursts themselves.
func burstOfCounters(c *chooser) *quantity.Quantity {
	s := latest(c.Scrapes, func(s *recording.Scrape) bool { return s.HeapInUse != nil && s.HeapIdle != nil })
	goal := c.get(HeapGoal)
	if s == nil || goal == nil || c.logged.FromStart() || c.profiled.LargestPassing != nil {
		return nil
	}
	// A steady heap has this much more than its goal, in part-filled spans and in
	// the 4 MiB steps by which it grows.
	const usualShare, usualExtra = 1.25, 8 * mib
	excess := max(0, float64(*s.HeapInUse+*s.HeapIdle)-usualShare*goal.Value-usualExtra)
	burst := excess
	// Unless a limit held it, the heap went on to the goal that the burst had raised.
	if gogc := c.inForce().GOGC; gogc > 0 && s.Goal != nil && !heldByLimit(c, s) {
		burst /= 1 + float64(gogc)/100
	}
	return new(quantity.Between(burst, 0, excess, quantity.Estimated, "the heap's address space in "+string(s.From)))
}

// outsideOfRun is a child's peak RSS, less Go's memory at the heap's peak. The high
// end allows that the two peaks were apart: memory outside Go may have been highest
// at the end, beside a smaller heap.
func outsideOfRun(c *chooser) *quantity.Quantity {
	t, rss := c.logged, usage.offer(c, PeakRSS).amount()
	if !rss.Is(quantity.Measured) || !t.Gives(gc.HasHeap) || t.TailSeconds == nil {
		return nil
	}
	stacks := c.get(Stacks).Or(0)
	tail, goal := heapAtExit(c)
	const lateShare = 4
	late := t.Recent(len(t.Cycles)/lateShare+1).Peaks(1, func(c *gc.Cycle) float64 { return float64(c.HeapEnd) })[0]
	beside := func(heap float64) float64 { return max(c.get(FileRSS).Or(0), rss.Value-gc.LimitForGoal(heap, stacks)) }
	peak := c.get(HeapPeak).Or(late)
	return new(quantity.Between(beside(max(peak, tail)), beside(max(peak, goal)), beside(late), quantity.Estimated, fromUsage))
}

// heapAtExit is how far a child's heap had probably filled after its last cycle, and
// the goal that it had not reached. The log must have sizes and a tail.
func heapAtExit(c *chooser) (heap, goal float64) {
	stacks, marked := c.get(Stacks).Or(0), float64(c.logged.Last().Marked)
	goal = c.inForce().Goal(marked, stacks, stacks)
	rate, seconds := c.get(AllocationRate).Or(0), *c.logged.TailSeconds
	return min(goal, marked+rate*seconds), goal
}

// outsideOfScrapes is the most by which RSS passed what the runtime held. Where that
// rose, the high end lets it go on for a while.
func outsideOfScrapes(c *chooser) *quantity.Quantity {
	var q *quantity.Quantity
	var first float64
	for i := range c.Scrapes {
		s := &c.Scrapes[i]
		outside := outsideGo(s)
		if outside == nil {
			continue
		}
		if q == nil {
			first = float64(*outside)
		}
		const windows = 10
		size := max(float64(*outside), q.Or(0))
		q = new(quantity.Between(size, size, size+windows*max(0, float64(*outside)-first-smallestRise), quantity.Estimated, string(s.From)))
	}
	return q
}

// mostHeld is RuntimeMemory at its highest, since the scavenger may have lowered the last reading.
func mostHeld(c *chooser) *quantity.Quantity {
	most := c.get(RuntimeMemory)
	for i := range c.Scrapes {
		if held := heldByGo(&c.Scrapes[i]); held != nil && !most.AtLeast(float64(*held)) {
			most = new(quantity.Exact(float64(*held), string(c.Scrapes[i].From)))
		}
	}
	return most
}
