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
	Cure: "Empty pages are returned later, and sooner under GOMEMLIMIT. For memory outside Go, " +
		"read /proc/PID/smaps and profile the C side. " +
		"Neither GOGC nor the limit sees that memory, so leave room for it.",
	Traits:    Traits{Problem: Memory, ShownBy: MemoryParts},
	needs:     []need{anyOf(summary.PeakRSS, summary.RuntimeMemory), anyOf(summary.HeapGoal)},
	check:     checkUnexplainedRSS,
	otherwise: noteEmptyHeap,
}

const (
	// A healthy process holds a little over its goal, and an executable of tens of MiB.
	farAbove         = 1.75
	leastUnexplained = float64(64 * units.MiB)
)

// notedEmpty is the share of memory from which people ask where it went: a heap profile shows none of it.
const notedEmpty = 0.25

// noteEmptyHeap says how much memory holds no object, where that is much but no finding.
func noteEmptyHeap(in *input) string {
	idle, fragments := in.Memory.Get(summary.PartIdle), in.Memory.Get(summary.PartFragmentation)
	held := in.Get(summary.RuntimeMemory)
	if idle == nil || fragments == nil || held == nil || in.Memory.Total.Of != summary.WholeGo ||
		idle.Low+fragments.Low < max(leastUnexplained, notedEmpty*held.Value) {
		return ""
	}
	heap := in.Memory.Total.Objects.Or(
		in.Memory.Get(summary.PartLiveHeap).Or(0) + in.Memory.Get(summary.PartGarbage).Or(0))
	return fmt.Sprintf("The runtime holds %v for a heap of %v: %v is idle and not returned to the system, and %v is "+
		"fragmentation. Neither is a leak: new objects reuse them, and spare pages are returned later.",
		units.Bytes(held.Value), units.Bytes(heap), units.Bytes(idle.Value), units.Bytes(fragments.Value))
}

func checkUnexplainedRSS(in *input) *Finding {
	held, what := in.Get(summary.PeakRSS), "RSS is"
	if held == nil {
		held, what = in.Get(summary.RuntimeMemory), "The runtime holds"
	}
	heap := max(in.Get(summary.HeapGoal).Value, in.Get(summary.HeapPeak).Or(0))
	if len(in.Timeline.Cycles) > 0 {
		// After its last cycle the heap may have filled to the next goal.
		heap = max(heap, in.Setting().Goal(float64(in.Timeline.Last().Marked), in.stacks(), in.stacks()))
	}
	// A stack grows by doubling, so it takes up to twice what is scanned.
	stacks := max(2*in.stacks(), in.Memory.Get(summary.PartStacks).Or(0))
	explained := heap + stacks + in.Get(summary.FileRSS).Or(0)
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
	explainExcess(in, f, excess)
	return f
}

// explainExcess names the part that is half of the excess or more. It reads the memory
// table, whose figures are of one moment: idle heap may be gone by the last reading.
func explainExcess(in *input, f *Finding, excess float64) {
	const elsewhere = "Look at cgo and mapped files in /proc/PID/smaps. GOGC and GOMEMLIMIT do not see that memory, " +
		"so leave room for it."
	var total summary.MemoryTotal
	if in.Memory.Total != nil {
		total = *in.Memory.Total
	}
	idle, fragments := in.Memory.Get(summary.PartIdle), in.Memory.Get(summary.PartFragmentation)
	outside := total.Outside
	if in.Get(summary.PeakRSS).Above(total.Bytes.Value) { // the table is of a lower reading, as in a fleet
		outside = in.Get(summary.OutsideGo)
	}
	switch {
	case idle.AtLeast(excess / 2):
		f.Message += fmt.Sprintf(" %v is idle heap: empty pages not yet returned to the system.",
			units.Bytes(idle.Value))
		f.Advice = "This is left from an earlier peak, and is not a leak. The runtime returns it later; " +
			"debug.FreeOSMemory does so at once."
	case fragments.AtLeast(excess / 2):
		f.Message += fmt.Sprintf(" %v is fragmentation: free room between objects.", units.Bytes(fragments.Value))
		f.Advice = "A few long-lived objects keep whole spans. Allocate those together, or copy them out."
	case total.Released.AtLeast(excess / 2):
		f.Message += fmt.Sprintf(" Up to %v is pages that Go has returned.", units.Bytes(total.Released.Value))
		f.Advice = "The kernel takes them when it needs them. GODEBUG=madvdontneed=1 takes them out of RSS at once."
	case !in.Has(summary.RuntimeMemory):
		f.Advice = "The rest is probably not Go's heap. " + elsewhere
	case outside.AtLeast(in.Get(summary.FileRSS).Or(0) + excess/2): // mapped files are explained already
		f.Message += fmt.Sprintf(" %v is outside the Go runtime.", units.Bytes(outside.Value))
		f.Advice = elsewhere
	default:
		f.Advice = "No one part is most of the rest, or the sources do not show which. " +
			"See where the memory goes in a report on the service's URL, taken while it is high."
	}
}
