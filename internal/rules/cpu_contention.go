package rules

import (
	"fmt"
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/summary"
)

var cpuContention = Rule{
	ID:       "cpu-contention",
	Headline: "The process does not get enough CPU.",
	When: "A fifth of the container's CPU periods are throttled, or threads wait for a CPU 30% of the time that " +
		"they could run. " +
		"Waiting alone is a warning from 50%, where GC's CPU matters.",
	Why: "The collector times itself by the wall clock. When its threads are off the CPU, " +
		"pauses and marking last longer, " +
		"and a log's CPU figures overstate its work. Marking also uses up a quota early in each period.",
	Cure: "Raise the CPU limit, or lower GOMAXPROCS to it, or move to a host that is less busy. " +
		"Until then, trust counts of cycles and bytes over times.",
	Traits: Traits{Problem: Latency, ShownBy: Marking},
	needs: []need{{
		// An idle process has no share of waiting, and no other source would give one.
		met: func(in *input) bool {
			return in.Has(summary.CPUWaitShare) || in.Has(summary.ThrottledShare) || in.PID != 0 && idle(in.Summary)
		},
		hint: summary.CPUWaitShare.Info().Hint,
	}},
	check: checkCPUContention,
}

const (
	// A throttled period can hold a pause for the rest of its 100 ms.
	muchThrottling = 0.2
	// On a quiet machine, threads wait under a tenth of the time.
	muchWaiting, mostlyWaiting = 0.3, 0.5
	// From this release the runtime may follow the quota, but never below so many processors.
	firstWithQuota, leastProcs = 25, 2
)

func checkCPUContention(in *input) *Finding {
	if in.Get(summary.Cycles).AtMost(0) || idle(in.Summary) {
		return nil
	}
	f := &Finding{Evidence: in.evidence(summary.ThrottledShare, summary.CPUWaitShare, summary.CPUQuota, summary.Procs)}
	switch {
	case in.Get(summary.ThrottledShare).AtLeast(muchThrottling):
		f.Severity, f.Headline = Warning, "The container's CPU limit throttles the process."
		f.Message, f.Advice = describeThrottling(in), cureForThrottling(in)
		t := slowRequests(in.Summary)
		f.Told = slices.Contains(in.fired, &otherLatency) && t != nil && t.ofQuota()
	case in.Get(summary.CPUWaitShare).AtLeast(muchWaiting):
		f.Severity = Info
		if in.Get(summary.CPUWaitShare).AtLeast(mostlyWaiting) {
			f.Severity = in.byCost().atMost(Warning)
		}
		f.Message = fmt.Sprintf("Threads waited for a CPU %s of the time that they could have run",
			in.Text(summary.CPUWaitShare))
		f.Advice = "Run it on a host that is less busy, or lower GOMAXPROCS."
	default:
		return nil
	}
	f.Message += "."
	f.Advice += " GC times in this report include that waiting, so they are too high."
	return f
}

func describeThrottling(in *input) string {
	text := fmt.Sprintf("The container was throttled in %s of its CPU periods", in.Text(summary.ThrottledShare))
	if in.Has(summary.CPUQuota, summary.Procs) {
		text += fmt.Sprintf(", with a quota of %s cores and GOMAXPROCS=%s",
			in.Text(summary.CPUQuota), in.Text(summary.Procs))
	}
	return text
}

// cureForThrottling offers a lower GOMAXPROCS only where it is above the quota.
func cureForThrottling(in *input) string {
	quota := in.Get(summary.CPUQuota)
	if quota == nil {
		return "Raise the CPU limit, or lower GOMAXPROCS to it."
	}
	fitting := math.Ceil(quota.Value)
	if in.Get(summary.Procs).AtMost(fitting) {
		return "Raise the CPU limit, or use less CPU."
	}
	cure := fmt.Sprintf("Raise the CPU limit. Or set GOMAXPROCS=%.0f, which makes the stops shorter.", fitting)
	if in.Runtime.Since(firstWithQuota) && in.Get(summary.Procs).Above(max(leastProcs, fitting)) {
		cure += " Go lowers it by itself only where go.mod says go 1.25 or later, and GOMAXPROCS is not set."
	}
	return cure
}
