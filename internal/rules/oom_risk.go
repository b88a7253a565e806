package rules

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

var oomRisk = Rule{
	ID:       "oom-risk",
	Headline: "The process is close to being killed for lack of memory.",
	When: "RSS, or the memory that the heap goal needs, reaches 90% of the budget; it is critical from 98%. " +
		"Mapped files do not count where their size is known, since the kernel drops them first. " +
		"Memory that a lower GOMEMLIMIT keeps under control, with room to spare, is no risk.",
	Why: "The collector does not know the container's limit. With GOGC=100 it lets the heap reach twice the " +
		"live size, " +
		"and the kernel kills the process when that passes the container's limit, though half of it is garbage.",
	Cure: "Set GOMEMLIMIT to about 90% of the container's limit, less memory outside Go and the largest burst. " +
		"If the live heap itself is near the budget, no setting helps: keep less, or get more memory. " +
		"Nor does one where a large block does not fit on top of it: reuse the block, or collect before allocating it.",
	Traits:    Traits{Problem: Outage, ShownBy: Heap, Setting: Urgent, Answers: RoomInBudget},
	needs:     []need{anyOf(summary.MemoryBudget), anyOf(summary.PeakRSS, summary.HeapGoal, summary.HeapPeak)},
	check:     checkOOMRisk,
	otherwise: noteCollectorOff,
}

const (
	// The heap may run a tenth past its goal, so nearBudget leaves nothing spare.
	nearBudget, atBudget = 0.90, 0.98
	// A limit guards only if it leaves the 5% that the Go GC guide asks for at the least.
	guardingLimit = 0.95
	// A burst of this share of the heap's peak is as large as the live heap at the default GOGC, or nearly.
	mostlyBurst = 0.4
	// So much of the budget outside Go is more than the program's own code.
	mayBeFiles = 0.25
)

const cureForBurst = "Reuse one block, or drop the old one and call runtime.GC before allocating the next, " +
	"or raise the container's limit."

// noteCollectorOff is for a process that looks cheap only because nothing is collected yet.
func noteCollectorOff(in *input) string {
	switch {
	case in.Setting().GOGC != gc.Off || in.Has(summary.MemoryBudget) || in.Get(summary.Cycles).Above(0):
		return ""
	case in.Setting().Limit == gc.NoLimit:
		return "GOGC is off, so the heap grows until the process ends, unless GOMEMLIMIT is set."
	}
	return "GOGC is off, so the heap grows until it reaches the GOMEMLIMIT of " + in.Text(summary.MemoryLimit) +
		". Pass --memory to check that this fits."
}

func checkOOMRisk(in *input) *Finding {
	budget := in.Get(summary.MemoryBudget).Value
	f := &Finding{Evidence: in.evidence(summary.MemoryBudget, summary.PeakRSS, summary.HeapGoal, summary.LivePeak,
		summary.MemoryLimit)}
	var most float64
	consider := func(size *quantity.Quantity, what string) {
		if size.Above(most) {
			most = size.Value
			f.Message = fmt.Sprintf("%s %v, %s of the %s budget.",
				what, units.Bytes(most), units.Percent(most/budget), in.Text(summary.MemoryBudget))
		}
	}
	considerRSS := func(rss *quantity.Quantity, what string) {
		if files := in.Get(summary.FileRSS); rss != nil && files.Above(0) {
			rss, what = &quantity.Quantity{Value: rss.Value - files.Value}, what+", without mapped files,"
		}
		consider(rss, what)
	}
	considerRSS(in.Get(summary.PeakRSS), "RSS reached")
	if !in.Get(summary.PeakRSS).Is(quantity.Measured) {
		consider(in.MostHeld, "Go's own memory reached")
	}
	consider(in.Get(summary.HeapPeak), "The heap alone reached")
	consider(in.Get(summary.HeapGoal), "The heap goal is")
	roomy, seen := false, most
	if in.model != nil {
		now := in.model.Predict(in.Setting())
		roomy = !now.Tight
		// A program that forces its own cycles bounds its heap that way.
		if now.SustainedRSS == nil && !in.Get(summary.ForcedCycles).AtLeast(fewestCycles) {
			f.Severity, f.Message = Warning, "With GOGC=off and no limit, the heap grows until the process is killed."
			f.Advice = "Set GOMEMLIMIT below the container's limit."
			return f
		}
		// Over many cycles, the counters have seen RSS with a full heap.
		filled := in.Window == summary.OfScrapes && in.paced() >= summary.TrendCycles &&
			in.Get(summary.PeakRSS).Is(quantity.Measured)
		if now.SustainedRSS != nil && most < nearBudget*budget && !filled {
			considerRSS(now.SustainedRSS, "When the heap fills to its goal, the process is predicted to need")
			f.Evidence["sustained_rss_bytes"] = *now.SustainedRSS
		}
	}
	if most < nearBudget*budget || in.guarded() && roomy && most < atBudget*budget {
		return nil
	}
	f.Severity = Warning
	if most > seen && in.LimitUnknown() && (in.Setting().GOGC > gc.DefaultGOGC ||
		in.Get(summary.GOGC).Is(quantity.Assumed)) {
		// Whoever raises GOGC usually sets a limit, which shows only once it binds.
		f.Message += " That is without GOMEMLIMIT, which these sources do not show: pass --memlimit if one is set."
	} else if most >= atBudget*budget {
		f.Severity = Critical
	}
	if outside := in.Get(summary.OutsideGo).Or(0); !in.Has(summary.FileRSS) && most-outside < nearBudget*budget &&
		outside >= mayBeFiles*budget {
		f.Message += fmt.Sprintf(" But %v of that is not Go's. If it is mapped files, the kernel drops those "+
			"before it kills; "+
			"these sources do not say.", units.Bytes(outside))
	}
	f.Advice = cureForMemory(in)
	return f
}

// cureForMemory says what to do about a process that does not fit its budget.
func cureForMemory(in *input) string {
	budget := in.Get(summary.MemoryBudget)
	burstShare := quantity.Ratio(in.Get(summary.Burst), in.Get(summary.HeapPeak))
	switch {
	case in.leaking():
		return "Memory was still growing, so look for a leak first. " +
			"GOMEMLIMIT helps only if the growth stops well within the budget."
	case budget != nil && in.Setting().Unbounded():
		return fmt.Sprintf("With GOGC=off and no limit, nothing is collected. Set GOMEMLIMIT, to %v at most, or "+
			"turn GOGC on.",
			model.UnmeasuredLimit(budget.Value))
	case budget == nil && in.Timeline.Gives(gc.HasHeap) && burstShare.AtLeast(mostlyBurst):
		return fmt.Sprintf("About %s is allocated at once, and no setting prevents that. %s",
			in.Text(summary.Burst), cureForBurst)
	case budget == nil:
		return "Pass --memory with what the process may use, to learn whether a limit would help."
	case in.model != nil && !in.model.Fits(budget.Value):
		if burst, live, overruns := in.model.BurstOverruns(budget.Value); overruns {
			return fmt.Sprintf("No setting helps: about %v is allocated at once, on top of %v, "+
				"before a collection can start. %s", burst, live, cureForBurst)
		}
		return "No setting can fit " + in.model.Needs(budget.Value) +
			". Keep less in memory, or raise the container's limit."
	case in.guarded():
		return "GOMEMLIMIT is set, but does not count memory outside Go, and the live heap or a burst can pass it. " +
			"Lower it, or raise the container's limit."
	case in.Runtime.Before(gc.FirstWithLimit):
		return "Lower GOGC, or raise the container's limit. From Go 1.19, GOMEMLIMIT does this job better."
	}
	return "Set GOMEMLIMIT below the container's limit, so that the collector runs before the kernel kills."
}

// guarded reports whether a memory limit is in force, and below the budget.
func (in *input) guarded() bool {
	limit := in.Setting().Limit
	return limit != gc.NoLimit && in.Get(summary.MemoryBudget).AtLeast(float64(limit)/guardingLimit)
}
