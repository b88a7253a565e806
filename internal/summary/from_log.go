package summary

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/recording"
)

const fromLog = "gctrace"

// logTimeline is the cycles of a log that lie within --since and --until.
func logTimeline(rec *recording.Recording, opts Options) (Timeline, error) {
	if rec.Log == nil || len(rec.Log.Cycles) == 0 {
		return Timeline{}, nil
	}
	t := Timeline{Cycles: rec.Log.Cycles, From: fromLog, Step: recording.LogStep, Uptime: true, Started: rec.Log.Started}
	var err error
	if opts.windowed() {
		t.Cycles, err = cyclesWithin(t.Cycles, opts.Since, opts.Until)
	} else if rec.Usage != nil {
		t.TailSeconds = new(max(0, rec.Usage.Wall.Seconds()-t.Last().End().Seconds()))
	}
	return t.withClock(), err
}

// cyclesWithin keeps the cycles that began from since to until; 0 is no end.
func cyclesWithin(cycles []gc.Cycle, since, until time.Duration) ([]gc.Cycle, error) {
	if !cycles[0].Gives(gc.HasStart) {
		return nil, errors.New("this log has no usable uptimes, as before Go 1.5; leave out --since and --until")
	}
	firstFrom := func(at time.Duration) int {
		if i := slices.IndexFunc(cycles, func(c gc.Cycle) bool { return c.Start >= at }); i >= 0 {
			return i
		}
		return len(cycles)
	}
	from, to := firstFrom(since), len(cycles)
	if until > 0 {
		to = firstFrom(until + 1)
	}
	switch {
	case from < to:
		return cycles[from:to], nil
	case from > 0 && from < len(cycles):
		return nil, fmt.Errorf("no cycle in the window; the log has none between %v and %v of uptime, "+
			"so widen --since and --until", cycles[from-1].Start, cycles[from].Start)
	}
	return nil, fmt.Errorf("no cycle in the window; the log runs from %v to %v of uptime, "+
		"so choose --since and --until within that", cycles[0].Start, cycles[len(cycles)-1].Start)
}

// logOffers is what a log says of t, its timeline.
func logOffers(l *recording.Log, t Timeline) (o offers) {
	if len(t.Cycles) == 0 {
		return o
	}
	o.window = OfRun
	offerCounts(&o, t)
	last := t.Last()
	if last.Procs > 0 {
		o.at(Procs, quantity.Exact(float64(last.Procs), fromLog))
	}
	if t.Gives(gc.HasCPU) {
		offerCycleCPU(&o, t)
	}
	// The percentage divides by the uptime, so it is no better than that.
	if t.Gives(gc.HasPercent | gc.HasStart) {
		share := float64(last.LifetimePercent) / 100
		o.at(LifetimeShare, quantity.Between(share, share, share+0.01, quantity.Measured, fromLog).Capped(1))
	}

	marked := last.Marked
	if last.Number == l.Cycles[len(l.Cycles)-1].Number { // a log gives these only for its end
		marked = l.LastMarked
		exactly(o.at, HeapObjects, l.Objects, fromLog)
		if held := l.Retained; held != nil {
			o.at(HeapIdle, t.rounded(held.Idle))
			o.at(RuntimeMemory, t.rounded(held.InUse+held.Idle))
		}
	}
	o.at(MarkedLast, t.rounded(marked))
	o.at(LiveHeap, t.live(marked))
	if t.Gives(gc.HasHeap) {
		offerHeap(&o, t)
		offerAllocation(&o, t)
	}
	return o
}

func offerCounts(o *offers, t Timeline) {
	var pauses, longest float64
	for i := range t.Cycles {
		pauses += t.Cycles[i].Pause().Seconds()
		longest = max(longest, t.Cycles[i].LongestPause().Seconds())
	}
	read, span, forced := float64(len(t.Cycles)), float64(t.Span()), countForced(t.Cycles)
	o.over(CyclesRead, quantity.Exact(read, t.From))
	o.over(Cycles, quantity.Exact(span, t.From))
	o.over(ForcedCycles, quantity.Between(forced, forced, forced+span-read, quantity.Measured, t.From))
	if pauses > 0 || t.Tick == 0 {
		o.over(PauseMax, t.timedOnce(longest))
		o.over(PauseTotal, scaleUp(t.timed(pauses), span/read))
	}
	if seconds := (t.Last().Start - t.Cycles[0].Start).Seconds(); t.Gives(gc.HasStart) && seconds > 0 {
		o.over(Duration, quantity.Exact(seconds, t.From))
		o.over(CycleInterval, quantity.Exact(seconds/(span-1), t.From))
	}
}

func offerCycleCPU(o *offers, t Timeline) {
	var mark, assist float64
	for i := range t.Cycles {
		mark += t.Cycles[i].MarkCPU().Seconds()
		assist += t.Cycles[i].AssistCPU.Seconds()
	}
	o.over(MarkCPU, scaleUp(t.timed(mark), float64(t.Span())/float64(len(t.Cycles))))
	o.over(AssistShare, quantity.Exact(assist/mark, t.From))
	if share := t.capacityShare(); share != nil {
		o.over(CapacityShare, share.Capped(1))
	}
}

// leastAllocationDoubt allows for what the heap's size leaves out of the count
// of bytes allocated, however large the heap.
const leastAllocationDoubt = 0.04

func offerAllocation(o *offers, t Timeline) {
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
	q := quantity.Around(sum, max(leastAllocationDoubt*sum, pairs*float64(t.Step)/2), t.From)
	timed := t.Gives(gc.HasStart) && seconds > 0
	if timed {
		o.over(AllocationRate, q.Times(timedSum/max(sum, 1)/seconds))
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
	o.over(Allocated, q)
}
