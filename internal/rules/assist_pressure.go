package rules

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

var assistPressure = Rule{
	ID:       "assist-pressure",
	Headline: "GC assists delay the program: its goroutines must help to mark.",
	When: "Assists do 40% or more of the marking, a third or more in two cycles out of three, " +
		"and come to 2 ms a cycle or 3% of CPU capacity. GC's overall share may be small.",
	Why: "When allocation is faster than the background workers, a goroutine that allocates must stop and mark " +
		"before " +
		"it may go on. " +
		"That time is added to the request that it was serving, and shows as tail latency, not as a pause.",
	Cure: "Allocate less on the request path, above all in bursts and large blocks. " +
		"A higher GOGC means fewer cycles with assists, and lets marking start earlier. " +
		"More CPU helps the workers keep up.",
	Traits: Traits{Problem: Latency, ShownBy: Marking, Setting: Helps},
	needs: []need{anyOf(summary.AssistShare), {
		met: func(in *input) bool {
			return in.Get(summary.Cycles).AtLeast(fewestCycles) || in.Has(summary.ProfileMarkShare)
		},
		hint: "record three or more cycles",
	}},
	check: checkAssistPressure,
}

const (
	// The pacer aims for no assists at all, so this much means that it cannot keep up.
	heavyAssists, steadyAssists = 0.4, 1.0 / 3
	// A cycle over a tiny heap is often all assist, and over before anyone waits.
	feltAssist, feltAssistShare = 0.002, 0.03
)

func checkAssistPressure(in *input) *Finding {
	share := in.Get(summary.AssistShare).Value
	if share < heavyAssists || idle(in.Summary) && !in.Get(summary.Cycles).AtLeast(summary.TrendCycles) {
		return nil
	}
	mark := in.Get(summary.MarkCPU)
	perCycle := share * mark.Or(0) / max(1, in.Get(summary.Cycles).Or(1))
	felt := perCycle >= feltAssist || quantity.Ratio(mark, in.Capacity()).AtLeast(feltAssistShare/share) ||
		in.Get(summary.ProfileMarkShare).AtLeast(usedMatters/share)
	if t := in.Timeline; t.Gives(gc.HasCPU) {
		steady := 0
		for i := range t.Cycles {
			if c := &t.Cycles[i]; c.AssistCPU.Seconds() >= steadyAssists*c.MarkCPU().Seconds() {
				steady++
			}
		}
		felt = felt && 3*steady >= 2*len(t.Cycles)
	}
	if !felt {
		return nil
	}
	message := fmt.Sprintf("The program's own goroutines did %s of the marking", in.Text(summary.AssistShare))
	if perCycle > 0 {
		message += fmt.Sprintf(", %s of their time in each cycle", units.Seconds(perCycle))
	}
	if len(in.Assisted) > 0 {
		message += "; most of it in " + in.Assisted[0].Function
	}
	advice := "Allocate less on the request path."
	if !in.settingRuledOut() {
		advice += " A higher GOGC makes GC assists rarer."
	}
	return &Finding{
		Severity: Warning,
		Message:  message + ".",
		Evidence: in.evidence(summary.AssistShare, summary.MarkCPU, summary.AllocationRate),
		Advice:   advice,
		Span:     in.whole(),
	}
}
