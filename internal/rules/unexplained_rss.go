package rules

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

var unexplainedRSS = Rule{
	ID:       "unexplained-rss",
	Headline: "The process holds far more memory than its heap explains.",
	When:     "RSS, or what the runtime holds, is 1.75 times what the heap goal and the stacks explain, and 64 MiB more.",
	Why: "Up to the heap goal, garbage is resident by design. Beyond it, memory is empty pages that the runtime has " +
		"not returned yet, " +
		"spans kept by a few objects each, or not Go's at all: cgo and mapped files.",
	Cure: "Empty pages go back in time, and sooner under GOMEMLIMIT. For memory outside Go, " +
		"read /proc/PID/smaps and profile the C side. " +
		"Neither GOGC nor the limit sees that memory, so leave room for it.",
	Traits: Traits{Problem: Memory, ShownBy: Heap},
	needs:  []need{anyOf(summary.PeakRSS, summary.RuntimeMemory), anyOf(summary.HeapGoal)},
	check:  checkUnexplainedRSS,
}

const (
	// A healthy process holds a little over its goal, and an executable of tens of MiB.
	farAbove         = 1.75
	leastUnexplained = float64(64 * units.MiB)
)

func checkUnexplainedRSS(in *input) *Finding {
	rss, own := in.Get(summary.PeakRSS), in.Get(summary.RuntimeMemory)
	held, what := rss, "RSS is"
	if held == nil {
		held, what = own, "The runtime holds"
	}
	heap := max(in.Get(summary.HeapGoal).Value, in.Get(summary.HeapPeak).Or(0))
	if len(in.Timeline.Cycles) > 0 {
		// After its last cycle the heap may have filled to the next goal.
		heap = max(heap, in.Setting().Goal(float64(in.Timeline.Last().Marked), in.stacks(), in.stacks()))
	}
	// A stack grows by doubling, so it takes up to twice what is scanned.
	explained := heap + 2*in.stacks() + in.Get(summary.FileRSS).Or(0)
	excess := held.Low - explained
	if held.Low < farAbove*explained || excess < leastUnexplained {
		return nil
	}
	f := &Finding{
		Severity: Warning,
		Message: fmt.Sprintf("%s %v, but the heap and its goal explain only %v.",
			what, units.Bytes(held.Value), units.Bytes(explained)),
		Evidence: in.evidence(summary.PeakRSS, summary.RuntimeMemory, summary.HeapIdle, summary.HeapGoal, summary.HeapPeak),
	}
	const elsewhere = "Look at cgo and mapped files in /proc/PID/smaps. GOGC and GOMEMLIMIT do not see that memory, " +
		"so leave room for it."
	switch {
	case in.Get(summary.HeapIdle).AtLeast(excess / 2):
		f.Message += fmt.Sprintf(" %s is idle heap: empty pages not yet returned to the system.", in.Text(summary.HeapIdle))
		f.Advice = "This is left from an earlier peak, and is no leak. The runtime returns it in time; " +
			"debug.FreeOSMemory does so at once."
	case own == nil:
		f.Advice = "The rest is probably not Go's heap. " + elsewhere
	case rss.AtLeast(own.Value + excess/2):
		f.Message += fmt.Sprintf(" %v is outside the Go runtime.", units.Bytes(rss.Value-own.Value))
		f.Advice = elsewhere
	default:
		f.Advice = "The rest is in use by the runtime, so it is probably fragmentation: " +
			"a few long-lived objects keep whole spans. Allocate those together, or copy them out."
	}
	return f
}
