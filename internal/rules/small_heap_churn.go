package rules

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

var smallHeapChurn = Rule{
	ID:       "small-heap-churn",
	Headline: "The collector runs too often over a small heap.",
	When: "Eight or more cycles come at most 2 s apart over a live heap of at most 128 MiB, " +
		"and GC's CPU matters or marking keeps half a core busy.",
	Why: "The runtime collects each time the heap has grown by GOGC percent of what is live. " +
		"A small live heap leaves little room, so a busy program fills it many times a second, " +
		"and pays for a whole cycle each time.",
	Cure: "Remove unnecessary allocation first: that helps at every setting. " +
		"Then spend spare memory on a higher GOGC, with GOMEMLIMIT beside it for safety. " +
		"Judge by work done per collection, not by how often it runs.",
	Traits: Traits{Problem: CPU, ShownBy: Heap},
	needs:  []need{anyOf(summary.CycleInterval), anyOf(summary.LiveHeap), knownCost},
	check:  checkSmallHeapChurn,
}

const (
	// Up to this size, ten times the headroom is still cheap in any container.
	smallHeap = 128 * units.MiB
	// In seconds. At a slower pace, a heap so small costs too little to matter.
	churnInterval = 2.0
)

func checkSmallHeapChurn(in *input) *Finding {
	live := in.typicalLive()
	interval, span := in.Get(summary.CycleInterval).Value, in.whole()
	busy := in.cost.busy
	if busy != nil {
		interval, span = busy.IntervalSeconds, &Span{busy.FromSeconds, busy.ToSeconds}
	}
	if !in.costly() || live > smallHeap || interval > churnInterval || !in.mostlyPaced(summary.TrendCycles) {
		return nil
	}
	message := fmt.Sprintf("A live heap of about %v is collected every %s", live, units.Seconds(interval))
	if in.Growing() { // it has no usual size
		message = "The heap is collected every " + units.Seconds(interval)
	}
	if busy != nil {
		message += " in the busy period"
	} else if in.Has(summary.AllocationRate) {
		message += ", because the program allocates " + in.Text(summary.AllocationRate)
	}
	advice := "Allocate less, or give the heap more room. " +
		"An allocation profile names the lines."
	if in.settingRuledOut() {
		advice = "Allocate less, but do not raise GOGC until the memory problem is solved."
	} else if len(in.Sites) > 0 {
		advice = "Allocate less, or give the heap more room."
	}
	return &Finding{
		Severity: in.byCost(),
		Message:  message + ".",
		Evidence: in.evidence(summary.CycleInterval, summary.LiveHeap, summary.HeapGoal, summary.AllocationRate,
			summary.CapacityShare, summary.UsedCPUShare, summary.ProfileMarkShare, summary.RequestsPerCycle),
		Advice: advice,
		Span:   span,
	}
}
