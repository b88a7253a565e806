package rules

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

var forcedCycles = Rule{
	ID:       "forced-cycles",
	Headline: "The program forces collections that it does not need.",
	When: "Three or more forced cycles make up 30% or more of the collector's work. " +
		"It is a warning where GC's CPU matters. The runtime's two-minute timer does not count.",
	Why: "runtime.GC, debug.FreeOSMemory and heap?gc=1 each start a whole cycle, however little garbage there is, " +
		"and block their caller until it ends. GOGC has no effect on them.",
	Cure: "Remove the calls, in libraries and monitoring agents too. If they are there to hold memory down, " +
		"GOMEMLIMIT does that only when it is needed.",
	Traits:   Traits{Problem: CPU, ShownBy: Heap},
	needs:    []need{anyOf(summary.ForcedCycles), anyOf(summary.Cycles)},
	capsCost: Warning,
	check:    checkForcedCycles,
}

// Below this, removing the calls would leave most of the cost.
const realForcedShare = 0.3

func checkForcedCycles(in *input) *Finding {
	forced := in.Get(summary.ForcedCycles)
	if forced.Value < fewestCycles {
		return nil
	}
	share := forced.Value / in.Get(summary.Cycles).Value
	var forcedWork, work float64
	for i := range in.Timeline.Cycles {
		c := &in.Timeline.Cycles[i]
		price := (c.MarkCPU() + c.Pause()).Seconds()
		if work += price; c.Trigger == gc.Forced {
			forcedWork += price
		}
	}
	if forcedWork > 0 {
		share = forcedWork / work
	}
	if share < realForcedShare {
		return nil
	}
	advice := "Find the calls to runtime.GC or debug.FreeOSMemory, or the agent that fetches heap?gc=1, " +
		"and remove them. GOGC does not affect them."
	headline := ""
	if in.Setting().Unbounded() {
		headline = "The collector is off, and runs only when the program forces it."
		advice = "With GOGC=off and no limit, these are the only collections, and without them the heap would grow " +
			"until the process is killed. " +
			"Turn GOGC on or set GOMEMLIMIT before you remove the calls to runtime.GC."
	}
	return &Finding{
		Severity: in.byCost(), Headline: headline,
		Message: fmt.Sprintf("%s of %s cycles were forced, and they were %s of the collector's work.",
			in.Text(summary.ForcedCycles), in.Text(summary.Cycles), units.Percent(share)),
		Evidence: in.evidence(summary.ForcedCycles, summary.Cycles).
			with("forced_work_share", share, quantity.Estimated, forced.From),
		Advice: advice,
		Span:   in.whole(),
	}
}
