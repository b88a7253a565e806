package rules

import (
	"fmt"
	"strings"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/summary"
)

var worseRollout = Rule{
	ID:       "worse-after-rollout",
	Headline: "A rollout made it worse.",
	When: "In fleet, the image or version changed in the window, and with it a leak or kills began, or the live " +
		"heap, " +
		"the goroutines or the allocation rate stepped up by 30% or more.",
	Why:    "What changed is the shortest way to the cause, and going back is the quickest fix.",
	Cure:   "Roll back, or compare the two versions under the same load, with gctriage compare.",
	Traits: Traits{Problem: Memory, ShownBy: Heap},
	check:  checkRollout,
}

func checkRollout(in *input) *Finding {
	if in.Service == nil || !in.Service.Rollout.MadeItWorse() {
		return nil
	}
	r := in.Service.Rollout
	var changes []string
	if r.BeganKills {
		changes = append(changes, "kills for memory began")
	}
	if r.BeganLeak {
		changes = append(changes, "the leak began")
	}
	for _, c := range r.Worse {
		changes = append(changes, fmt.Sprintf("%s went from %s to %s",
			strings.ToLower(c.Measure.Info().Label), c.Measure.Format(c.Before), c.Measure.Format(c.After)))
	}
	return &Finding{
		Severity: Warning, Evidence: in.evidence(summary.LiveHeap, summary.Goroutines, summary.AllocationRate),
		Message: fmt.Sprintf("With the change from %s to %s, at about %s: %s.",
			r.From, r.To, clock.Format(r.At), strings.Join(changes, "; ")),
		Advice: "Roll back, or find what changed: run gctriage compare on an instance of each.",
	}
}
