package rules

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

var heapGrowth = Rule{
	ID:       "heap-growth",
	Headline: "The live heap keeps growing, as it does in a leak.",
	When: "The live heap rises steadily over eight or more cycles after warm-up, and has not levelled off. " +
		"It is critical where memory would run out within an hour.",
	Why: "The live heap is what the program still refers to, so no collection can free it. " +
		"Rising RSS alone proves nothing: it also creeps up while a larger heap goal fills.",
	Cure: "Compare two heap profiles taken some minutes apart. The usual holders are maps and caches without eviction, " +
		"goroutines that never end, and slices of large buffers. No GC setting cures this.",
	Traits: Traits{
		Problem: Outage, ShownBy: Heap, Setting: RuledOut,
		WhyNoSetting: "No setting cures a heap that keeps growing, and a higher GOGC would run out of memory sooner.",
	},
	needs: []need{anyOf(summary.LiveGrowth), anyOf(summary.LiveHeap)},
	check: checkHeapGrowth,
}

// Within this, whoever is on call must act now.
const soonSeconds = 3600

func checkHeapGrowth(in *input) *Finding {
	if !in.Growing() {
		return nil
	}
	growth := in.Get(summary.LiveGrowth)
	f := &Finding{
		Severity: Warning,
		Message: fmt.Sprintf("The live heap has risen steadily, by %v a minute, to %s.",
			units.Bytes(60*growth.Value), in.Text(summary.LiveHeap)),
		Evidence: in.evidence(summary.LiveGrowth, summary.LiveHeap, summary.MemoryBudget),
		Advice: "No GC setting cures this. Give gctriage two heap profiles, taken minutes apart, " +
			"to name the lines that grow.",
		Span: in.whole(),
	}
	if ceiling, what, ok := in.liveCeiling(); ok {
		room := max(0, ceiling-in.Get(summary.LiveHeap).Value)
		seconds := room / growth.Value
		f.Evidence["seconds_to_limit"] = quantity.Point(room, quantity.Predicted, growth.From).Over(*growth)
		if seconds > 0 {
			f.Message += fmt.Sprintf(" At that rate the heap reaches %s in about %s.", what, units.Seconds(seconds))
		} else {
			f.Message += fmt.Sprintf(" The heap can reach %s at any time now.", what)
		}
		if seconds < soonSeconds {
			f.Severity = Critical
		}
	} else {
		f.Advice += " With --memory, it also gives the time left."
	}
	if len(in.Grown) > 0 {
		f.Advice = "No GC setting cures this. Most of the growth was allocated at " + describeSite(in.Grown[0]) +
			": find what keeps it."
	}
	return f
}

// liveCeiling is the live heap at which the process thrashes or is killed.
func (in *input) liveCeiling() (bytes float64, what string, known bool) {
	setting, budget := in.Setting(), in.Get(summary.MemoryBudget)
	if limit := float64(setting.Limit); limit > 0 && !budget.AtMost(limit) {
		return gc.GoalUnderLimit(limit, in.stacks()), "the memory limit of " + in.Text(summary.MemoryLimit), true
	}
	if budget == nil {
		return 0, "", false
	}
	// Without a limit, it is the heap goal that meets the budget.
	room := 1 + float64(max(setting.GOGC, 0))/100
	what = "the budget of " + in.Text(summary.MemoryBudget) + ", garbage included,"
	return gc.GoalUnderLimit(budget.Value, in.stacks()) / room, what, true
}
