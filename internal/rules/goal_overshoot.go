package rules

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

var goalOvershoot = Rule{
	ID:       "goal-overshoot",
	Headline: "The heap grows far past its goal during collections.",
	When:     "Three or more cycles, and a fifth of all, end over 20% and 8 MiB past their goal.",
	Why: "The runtime paces marking to end at the goal, and allows itself 10% more. " +
		"It misses by more when large blocks are allocated in bursts, or marking gets too little CPU. " +
		"Peak memory is then higher than GOGC suggests.",
	Cure: "Make the bursts smaller: limit concurrency, stream large bodies, and reuse large buffers. " +
		"Size the container by the peak, not by the goal.",
	Traits: Traits{Problem: Memory, ShownBy: Heap},
	needs:  []need{cyclesWith(gc.HasHeap | gc.HasGoal)},
	check:  checkGoalOvershoot,
}

const (
	// Twice the runtime's own allowance.
	wellPast = 1.2
	// On small heaps a few spans, or the log's rounding, are a large ratio.
	leastOvershoot = 8 * units.MiB
	// In fewer of the cycles than this, it is an accident of start-up.
	usualOvershoot = 0.2
)

func checkGoalOvershoot(in *input) *Finding {
	t := in.Timeline
	var worst *gc.Cycle
	count := 0
	for i := range t.Cycles {
		c := &t.Cycles[i]
		if !c.Gives(gc.HasGoal) || c.HeapEnd-c.Goal < leastOvershoot || float64(c.HeapEnd) <= wellPast*float64(c.Goal) {
			continue
		}
		if count++; worst == nil || c.HeapEnd-c.Goal > worst.HeapEnd-worst.Goal {
			worst = c
		}
	}
	if count < max(fewestCycles, int(usualOvershoot*float64(len(t.Cycles)))) {
		return nil
	}
	return &Finding{
		Severity: Warning,
		Message: fmt.Sprintf("%s of %s ended over 20%% past their goal; %s reached %v, with a goal of %v.",
			units.Count(int64(count)), units.Plural(len(t.Cycles), "cycle"), in.name(worst), worst.HeapEnd, worst.Goal),
		Evidence: in.evidence(summary.HeapPeak, summary.HeapGoal).
			with("overshooting_cycles", float64(count), quantity.Measured, t.From).
			with("largest_overshoot_bytes", float64(worst.HeapEnd-worst.Goal), quantity.Measured, t.From),
		Advice: "Look for bursts of large allocations, and limit them. Until then, size the container by the peak, " +
			"not by the goal.",
		Span: spanOf(worst, worst),
	}
}
