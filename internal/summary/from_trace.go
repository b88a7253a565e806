package summary

import (
	"cmp"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/recording"
)

const fromTrace = "trace"

// firstWithOtherPauses is the release whose traces show why the world stopped.
const firstWithOtherPauses = 21

func traceTimeline(t *recording.Trace) Timeline {
	if t == nil || len(t.Cycles) == 0 {
		return Timeline{}
	}
	return Timeline{Cycles: t.Cycles, From: fromTrace}
}

// traceOffers counts the cycles that ended in a trace, as the runtime's own
// counter does.
func traceOffers(t *recording.Trace) (o offers) {
	if t == nil {
		return o
	}
	o.window = OfTrace
	timed := func(key Key, d time.Duration) { o.over(key, quantity.Exact(d.Seconds(), fromTrace)) }
	share := func(part, whole time.Duration) quantity.Quantity {
		return quantity.Exact(part.Seconds()/whole.Seconds(), fromTrace).Capped(1)
	}
	forced, cutShort := countForced(t.Cycles), float64(t.Ended-len(t.Cycles))
	if t.Procs > 0 {
		o.at(Procs, quantity.Exact(float64(t.Procs), fromTrace))
	}
	o.over(Cycles, quantity.Exact(float64(t.Ended), fromTrace))
	o.over(ForcedCycles, quantity.Between(forced, forced, forced+cutShort, quantity.Measured, fromTrace))
	timed(Duration, t.Duration)
	timed(PauseMax, t.Pauses.Longest)
	timed(PauseTotal, t.Pauses.Total)
	timed(MarkCPU, markingIn(t))
	o.over(AssistShare, share(t.AssistCPU, markingIn(t)))
	o.over(CapacityShare, share(t.PauseCPU+t.AssistCPU+t.BackgroundCPU, t.Capacity))
	if len(t.Cycles) >= fewCycles && t.Running > 0 {
		// Both sides of this are wall time, so contention largely cancels.
		o.over(UsedCPUShare, quantity.Roughly(markingIn(t).Seconds()/t.Running.Seconds(), rough, fromTrace).Capped(1))
	}
	if t.Allocated != nil {
		// The heap is counted a span at a time, as processors take them.
		const unfilledSpans = 0.05
		size := float64(*t.Allocated)
		low, high := (1-unfilledSpans)*size, (1+unfilledSpans)*size
		o.over(Allocated, quantity.Between(size, low, high, quantity.Measured, fromTrace))
	}
	if t.Releases.Since(firstWithOtherPauses) {
		others := otherPauses(t)
		timed(OtherPauseTotal, others.Total)
		timed(OtherPauseMax, others.Longest)
	}
	offerTracedHeap(&o, t)
	return o
}

func markingIn(t *recording.Trace) time.Duration { return t.AssistCPU + t.BackgroundCPU + t.IdleCPU }

// otherPauses adds up those that were not the collector's.
func otherPauses(t *recording.Trace) (all recording.Pauses) {
	for _, p := range t.OtherPauses {
		all.Total, all.Longest = all.Total+p.Total, max(all.Longest, p.Longest)
	}
	return all
}

// offerTracedHeap offers the sizes in a trace and, where GOGC is off, the limit that
// they imply.
func offerTracedHeap(o *offers, t *recording.Trace) {
	if len(t.Heap) > 0 {
		if goal := t.Heap[len(t.Heap)-1].Goal; goal > 0 && goal < gc.NoGoal {
			o.at(HeapGoal, quantity.Exact(float64(goal), fromTrace))
		}
	}
	// The last cycle's goal, where there is one, replaces the next one's.
	if cycles := traceTimeline(t); cycles.Gives(gc.HasHeap) {
		offerHeap(o, cycles)
		o.at(MarkedLast, cycles.rounded(cycles.Last().Marked))
	}
	if len(t.Heap) == 0 {
		return
	}
	peak := slices.MaxFunc(t.Heap, func(a, b recording.HeapPoint) int { return cmp.Compare(a.Heap, b.Heap) })
	o.at(HeapPeak, quantity.Exact(float64(peak.Heap), fromTrace))
	if !t.GOGCOff {
		return
	}
	o.at(GOGC, quantity.Exact(gc.Off, fromTrace))
	// With GOGC off, only a limit starts a cycle of its own accord.
	var ends []float64
	for i := range t.Cycles {
		if c := &t.Cycles[i]; c.Trigger == gc.Paced && c.Gives(gc.HasHeap) {
			ends = append(ends, float64(c.HeapEnd))
		}
	}
	if len(ends) > 0 {
		// A cycle may end a tenth past its goal, and a trace shows no stacks.
		const leastGoal, unseen = 0.9, 1.5
		end := stats.Median(ends)
		o.at(MemoryLimit, limitBehind(end, 0, leastGoal*end, unseen, fromTrace))
	}
}
