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
		"Memory that a lower GOMEMLIMIT holds in check, with room to spare, is no risk.",
	Why: "The collector knows nothing of the container. With GOGC=100 it lets the heap reach twice the live size, " +
		"and the kernel kills the process when that passes the container's limit, though half of it is garbage.",
	Cure: "Set GOMEMLIMIT to about 90% of the container's limit, less any memory outside Go. " +
		"If the live heap itself is near the budget, no setting helps: keep less, or get more memory.",
	Traits: Traits{Problem: Outage, ShownBy: Heap, Setting: Urgent},
	needs:  []need{anyOf(summary.MemoryBudget), anyOf(summary.PeakRSS, summary.HeapGoal, summary.HeapPeak)},
	check:  checkOOMRisk,
}

const (
	// The heap may run a tenth past its goal, so nearBudget leaves nothing spare.
	nearBudget, atBudget = 0.90, 0.98
	// A limit guards only if it leaves the 5% that the Go GC guide asks for at the least.
	guardingLimit = 0.95
)

func checkOOMRisk(in *input) *Finding {
	budget, limit := in.Get(summary.MemoryBudget).Value, in.Setting().Limit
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
	consider(in.Get(summary.PeakRSS), "RSS reached")
	consider(in.Get(summary.HeapPeak), "The heap alone reached")
	consider(in.Get(summary.HeapGoal), "The heap goal is")
	roomy := false
	if in.model != nil {
		now := in.model.Predict(in.Setting())
		roomy = !now.Tight
		// A program that forces its own cycles bounds its heap that way.
		if now.SustainedRSS == nil && !in.Get(summary.ForcedCycles).AtLeast(fewestCycles) {
			f.Severity, f.Message = Warning, "With GOGC=off and no limit, the heap grows until the process is killed."
			f.Advice = "Set GOMEMLIMIT below the container's limit."
			return f
		}
		if now.SustainedRSS != nil && most < nearBudget*budget {
			consider(now.SustainedRSS, "When the heap fills to its goal, the process is predicted to need")
			f.Evidence["sustained_rss_bytes"] = *now.SustainedRSS
		}
	}
	guarded := limit != gc.NoLimit && float64(limit) <= guardingLimit*budget
	if most < nearBudget*budget || guarded && roomy && most < atBudget*budget {
		return nil
	}
	f.Severity = Warning
	if most >= atBudget*budget {
		f.Severity = Critical
	}
	switch {
	case in.model != nil && in.model.RoomyLimit(model.LeastRoom) > nearBudget*budget:
		f.Advice = fmt.Sprintf("The live heap itself reaches %s, so no setting can help. "+
			"Keep less in memory, or raise the container's limit.", in.Text(summary.LivePeak))
	case guarded:
		f.Advice = "GOMEMLIMIT is set, but does not count memory outside Go, and yields to the live heap. " +
			"Lower it, or raise the container's limit."
	case in.Runtime.Before(gc.FirstWithLimit):
		f.Advice = "Lower GOGC, or raise the container's limit. From Go 1.19, GOMEMLIMIT does this job better."
	default:
		f.Advice = "Set GOMEMLIMIT below the container's limit, so that the collector runs before the kernel kills."
	}
	return f
}
