package rules

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

var costlyMark = Rule{
	ID:       "costly-mark",
	Headline: "Each collection is expensive: there are many objects to mark.",
	When: "A cycle takes 50 ms or more of marking over a live heap of 32 MiB or more, and GC's CPU matters. " +
		"Where it does not, 500 ms a cycle or five million objects are noted.",
	Why: "Every cycle follows every pointer in the live heap. Its cost grows with objects and pointers, " +
		"not with bytes: " +
		"a gigabyte of []byte is nearly free, and a gigabyte of small linked records is not.",
	Cure: "gctriage heap PID names the structure that has the objects. Keep values in slices and maps instead of " +
		"pointers and lists. " +
		"The flat package stores millions of records where the collector need not look. " +
		"A higher GOGC makes cycles rarer, but no cheaper.",
	Traits: Traits{Problem: CPU, ShownBy: LiveObjects},
	needs:  []need{anyOf(summary.MarkCPU, summary.HeapObjects)},
	check:  checkCostlyMark,
}

const (
	// Marking costs some tens of nanoseconds an object, so these go together.
	costlyCycle, veryCostlyCycle = 0.05, 0.5
	manyObjects, veryManyObjects = 1e6, 5e6
	// Below this, a slow cycle comes from a busy machine, not from the heap.
	leastHeap = float64(32 * units.MiB)
)

func checkCostlyMark(in *input) *Finding {
	price, priced := in.cyclePrice()
	objects := in.ObjectsToMark()
	// Before Go 1.5 all marking was in the pause, where any such price hurts.
	matters := in.costly() || in.Runtime.Before(gc.FirstConcurrent)
	costly := price >= veryCostlyCycle || matters && price >= costlyCycle
	if !priced {
		costly = objects.AtLeast(veryManyObjects) || matters && objects.AtLeast(manyObjects)
	}
	if !costly || in.Get(summary.LivePeak).Below(leastHeap) {
		return nil
	}
	f := &Finding{
		Severity: in.byCost(),
		Message:  "Every cycle has to mark",
		Evidence: in.evidence(summary.MarkCPU, summary.LiveHeap, summary.HeapObjects),
		Advice:   "Hold fewer pointers: use values and slices, or gctriage's flat package for large tables.",
		Span:     in.whole(),
	}
	if in.Runtime.Before(gc.FirstConcurrent) {
		f.Severity = Warning
	}
	if priced {
		f.Message = fmt.Sprintf("A cycle takes %s of CPU to mark", units.Seconds(price))
		f.Evidence.with("mark_cpu_seconds_per_cycle", price, quantity.Estimated, "the cycles' times")
	}
	switch {
	case in.Has(summary.HeapObjects, summary.LiveHeap):
		f.Message += fmt.Sprintf(" a heap of %s objects, %s live.", in.Text(summary.HeapObjects), in.Text(summary.LiveHeap))
	case in.Has(summary.HeapObjects):
		f.Message += fmt.Sprintf(" a heap of %s objects.", in.Text(summary.HeapObjects))
	default:
		f.Message += fmt.Sprintf(" a live heap of up to %s.", in.Text(summary.LivePeak))
	}
	if gogc := in.Setting().GOGC; gogc > 0 && gogc <= gc.DefaultGOGC/2 {
		f.Message += fmt.Sprintf(" At GOGC=%d, cycles come about %d times as often as by default.", gogc, gc.DefaultGOGC/gogc)
	}
	if len(in.Holders) > 0 {
		f.Message += " The most live objects were allocated at " + describeSite(in.Holders[0]) + "."
	}
	f.Advice += " " + in.heapCommand("which structure has the objects")
	return f
}

// cyclePrice is the marking time of a usual cycle, or of the latest ones where
// the heap has grown.
func (in *input) cyclePrice() (seconds float64, known bool) {
	if in.model == nil || in.model.Guessed() {
		return 0, false
	}
	seconds = in.model.MarkCPU().Value / in.Get(summary.Cycles).Value
	if t := in.Timeline; len(t.Cycles) > 0 {
		seconds = max(seconds, t.Recent(fewestCycles).Median(markSeconds)*in.model.OnCPU())
	}
	return seconds, true
}
