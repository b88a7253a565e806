package rules

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

var bigStacks = Rule{
	ID:       "big-stacks",
	Headline: "Goroutine stacks are much of what the collector scans.",
	When: "Stacks come to 16 MiB or more, and to a third of stacks and live heap together. " +
		"It is a warning where GC's CPU matters.",
	Why: "Every cycle suspends each goroutine in turn and scans its stack. " +
		"Stacks also count toward the heap goal and the memory limit, but appear in no heap profile.",
	Cure: "Take a goroutine profile. Limit the number of goroutines, end those that leak, " +
		"and move deep recursion or large local arrays off the stack.",
	Traits: Traits{Problem: CPU, ShownBy: Marking},
	needs:  []need{anyOf(summary.Stacks), anyOf(summary.LiveHeap)},
	check:  checkBigStacks,
}

const (
	// Some thousands of ordinary goroutines.
	muchStack = float64(16 * units.MiB)
	// Halving them then takes a sixth off what every cycle scans.
	muchStackShare = 1.0 / 3
)

func checkBigStacks(in *input) *Finding {
	stacks, live := in.stacks(), float64(in.typicalLive())
	if t := in.Timeline; t.Gives(gc.HasRoots) {
		stacks = t.Median(func(c *gc.Cycle) float64 { return float64(c.Stacks) })
	}
	if stacks < muchStack || stacks < muchStackShare*(stacks+live) {
		return nil
	}
	return &Finding{
		Severity: in.byCost().atMost(Warning),
		Message: fmt.Sprintf("Goroutine stacks take %v, and the live heap %v.",
			units.Bytes(stacks), units.Bytes(live)),
		Evidence: in.evidence(summary.Stacks, summary.LiveHeap),
		Advice:   "Take a goroutine profile. Look for too many goroutines, and for deep recursion.",
		Span:     in.whole(),
	}
}
