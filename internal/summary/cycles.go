package summary

import (
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
)

// addTimeline fills what a series of cycles gives, whatever its source.
func (s *Summary) addTimeline(t Timeline) {
	if len(t.Cycles) == 0 {
		return
	}
	s.addCounts(t)
	if procs := t.Last().Procs; procs > 0 {
		s.fill(Procs, quantity.Exact(float64(procs), t.From))
	}
	if t.Gives(gc.HasCPU) {
		s.addCycleCPU(t)
	}
	if t.Gives(gc.HasHeap) {
		s.addHeap(t)
		s.addAllocation(t)
	}
}

func (s *Summary) addCounts(t Timeline) {
	var forced, pauses, longest float64
	for i := range t.Cycles {
		c := &t.Cycles[i]
		pauses += c.Pause().Seconds()
		longest = max(longest, c.LongestPause().Seconds())
		if c.Trigger == gc.Forced {
			forced++
		}
	}
	span := float64(t.Span())
	s.fill(Cycles, quantity.Exact(span, t.From))
	if pauses > 0 || t.Tick == 0 {
		s.fill(PauseMax, t.timedOnce(longest))
		s.fill(PauseTotal, t.total(t.timed(pauses)))
	}
	if t.Uptime { // only a log labels forced cycles
		s.fill(ForcedCycles, quantity.Between(forced, forced, forced+span-float64(len(t.Cycles)), quantity.Measured, t.From))
	}
	if window := (t.Last().Start - t.Cycles[0].Start).Seconds(); t.Gives(gc.HasStart) && window > 0 {
		s.fill(Duration, quantity.Exact(window, t.From))
		s.fill(CycleInterval, quantity.Exact(window/(span-1), t.From))
	}
}

func (s *Summary) addCycleCPU(t Timeline) {
	var mark, assist float64
	for i := range t.Cycles {
		mark += t.Cycles[i].MarkCPU().Seconds()
		assist += t.Cycles[i].AssistCPU.Seconds()
	}
	s.fill(MarkCPU, t.total(t.timed(mark)))
	if mark > 0 {
		s.fill(AssistShare, quantity.Exact(assist/mark, t.From))
	}
	if share, ok := t.capacityShare(); ok {
		s.fill(CapacityShare, share.Capped(1))
	}
}

// capacityShare charges each cycle to the time since the one before it ended.
func (t Timeline) capacityShare() (quantity.Quantity, bool) {
	if !t.Gives(gc.HasStart) {
		return quantity.Quantity{}, false
	}
	var busy, capacity, covered float64
	for previous, c := range t.ratePairs() {
		elapsed := max(0, c.End()-previous.End()).Seconds()
		busy += c.BusyCPU().Seconds()
		capacity += elapsed * float64(c.Procs)
		covered += elapsed
	}
	if t.TailSeconds != nil {
		capacity += *t.TailSeconds * float64(t.Last().Procs)
	}
	window := (t.Last().End() - t.Cycles[0].End()).Seconds()
	if covered < window/2 {
		if share, ok := t.shareAcrossGaps(window); ok {
			return share, true
		}
	}
	if capacity <= 0 {
		return quantity.Quantity{}, false
	}
	share := t.timed(busy).Over(quantity.Exact(capacity, t.From))
	if t.Span() > len(t.Cycles) {
		doubt := 1 - min(1, covered/window)
		share = quantity.Between(share.Value, share.Low*(1-doubt/2), share.High*(1+doubt), quantity.Estimated, t.From)
	}
	return share, true
}

// shareAcrossGaps is the capacity share where most cycles are missing. Those
// that were read give a cycle's price, and the runtime's running percentage,
// which counts them all, bounds the result.
func (t Timeline) shareAcrossGaps(window float64) (quantity.Quantity, bool) {
	var price float64
	for i := range t.Cycles {
		c := &t.Cycles[i]
		price += c.BusyCPU().Seconds() / float64(max(1, c.Procs)) / float64(len(t.Cycles))
	}
	share := quantity.Roughly(price*float64(t.Span()-1)/window, 2, t.From)
	sampled := len(t.Cycles) >= TrendCycles
	spent := func(c *gc.Cycle, extra float64) float64 {
		return (float64(c.LifetimePercent) + extra) / 100 * c.End().Seconds()
	}
	first, last := &t.Cycles[0], t.Last()
	low, high := max(0, spent(last, 0)-spent(first, 1))/window, (spent(last, 1)-spent(first, 0))/window
	if !t.Gives(gc.HasPercent) || high <= 0 || high-low > max(0.02, low/2) {
		return share, sampled
	}
	if !sampled {
		share.Value = (low + high) / 2
	}
	return quantity.Between(clamp(share.Value, low, high), low, high, quantity.Estimated, t.From), true
}

func (s *Summary) addHeap(t Timeline) {
	var live, heap units.Bytes
	for i := range t.Cycles {
		live, heap = max(live, t.Cycles[i].Live()), max(heap, t.Cycles[i].HeapEnd)
	}
	last := t.Last()
	s.fill(LiveHeap, t.live(last.Live()))
	s.fill(LivePeak, t.live(live))
	s.fill(HeapPeak, t.rounded(heap))
	if last.Gives(gc.HasGoal) && last.Goal < gc.NoGoal {
		s.fill(HeapGoal, t.rounded(last.Goal))
	}
	if last.Gives(gc.HasRoots) {
		s.fill(Stacks, t.rounded(last.Stacks))
	}
	if t.Uptime && last.Gives(gc.HasStart) {
		s.addGrowth(len(t.Cycles), func(i int) (float64, float64) {
			return t.Cycles[i].Start.Seconds(), float64(t.Cycles[i].Live())
		}, t.From)
	}
}

func (s *Summary) addAllocation(t Timeline) {
	var sum, pairs, timedSum, seconds float64
	for previous, c := range t.Pairs() {
		sum += float64(t.Allocation(previous, c))
		pairs++
	}
	for previous, c := range t.ratePairs() {
		timedSum += float64(t.Allocation(previous, c))
		seconds += (c.End() - previous.End()).Seconds()
	}
	if pairs == 0 {
		return
	}
	// On a steady heap the rounding errs the same way in every cycle.
	doubt := max(0.04*sum, pairs*float64(t.Step)/2)
	q := quantity.Between(sum, max(0, sum-doubt), sum+doubt, quantity.Estimated, t.From)
	timed := t.Gives(gc.HasStart) && seconds > 0
	if timed {
		s.fill(AllocationRate, q.Times(timedSum/max(sum, 1)/seconds))
	}
	intervals := float64(t.Span() - 1)
	if t.FromStart() {
		intervals++
	}
	q = scaleUp(q, intervals/pairs)
	if t.TailSeconds != nil && timed {
		// No cycle followed, so the tail was smaller than the room left.
		room := max(float64(t.Last().HeapEnd-t.Last().Marked), sum/pairs)
		tail := sum / seconds * *t.TailSeconds
		q.Value, q.High = q.Value+min(tail, room), q.High+min(2*tail, 2*room+float64(t.Last().Marked))
	}
	s.fill(Allocated, q)
}

// total scales a sum over the cycles read to the whole window.
func (t Timeline) total(sum quantity.Quantity) quantity.Quantity {
	return scaleUp(sum, float64(t.Span())/float64(len(t.Cycles)))
}

// scaleUp extends a sum to parts that were not seen. They may have added
// nothing, or twice their share.
func scaleUp(sum quantity.Quantity, factor float64) quantity.Quantity {
	if factor <= 1 {
		return sum
	}
	return quantity.Between(sum.Value*factor, sum.Low, sum.High*(2*factor-1), quantity.Estimated, sum.From)
}

func (t Timeline) rounded(size units.Bytes) quantity.Quantity {
	return quantity.Between(float64(size), float64(size), float64(size+t.Step), quantity.Measured, t.From)
}

// live is a live heap worked out from three rounded sizes. It is never nothing.
func (t Timeline) live(size units.Bytes) quantity.Quantity {
	return quantity.Between(float64(max(size, t.Step/2)), float64(max(0, size-t.Step)), float64(size+2*t.Step), quantity.Estimated, t.From)
}
