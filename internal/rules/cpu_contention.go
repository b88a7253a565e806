package rules

import (
	"fmt"
	"math"

	"github.com/gctriage/gctriage/internal/summary"
)

var cpuContention = Rule{
	ID:       "cpu-contention",
	Headline: "The process is short of CPU, which stretches every collection.",
	When: "A fifth of the container's CPU periods are throttled, or threads wait for a CPU 30% of the time that " +
		"they could run. " +
		"Waiting alone is a warning from 50%, where GC's CPU matters.",
	Why: "The collector times itself by the wall clock. When its threads are off the CPU, " +
		"pauses and marking last longer, " +
		"and a log's CPU figures overstate its work. Marking also uses up a quota early in each period.",
	Cure: "Raise the CPU limit, or lower GOMAXPROCS to it, or move away from busy neighbours. " +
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
		f.Severity = Warning
		f.Message = fmt.Sprintf("The container was throttled in %s of its CPU periods", in.Text(summary.ThrottledShare))
		if in.Has(summary.CPUQuota, summary.Procs) {
			f.Message += fmt.Sprintf(", with a quota of %s cores and GOMAXPROCS=%s",
				in.Text(summary.CPUQuota), in.Text(summary.Procs))
		}
		f.Advice = "Raise the CPU limit, or lower GOMAXPROCS to it."
		if quota := in.Get(summary.CPUQuota); quota != nil && in.Runtime.Since(firstWithQuota) &&
			in.Get(summary.Procs).Above(max(leastProcs, math.Ceil(quota.Value))) {
			f.Advice += " Go does that by itself only where go.mod says go 1.25 or later, and GOMAXPROCS is not set."
		}
	case in.Get(summary.CPUWaitShare).AtLeast(muchWaiting):
		f.Severity = Info
		if in.Get(summary.CPUWaitShare).AtLeast(mostlyWaiting) {
			f.Severity = in.byCost().atMost(Warning)
		}
		f.Message = fmt.Sprintf("Threads waited for a CPU %s of the time that they could have run",
			in.Text(summary.CPUWaitShare))
		f.Advice = "Run it where it has its processors to itself, or lower GOMAXPROCS."
	default:
		return nil
	}
	f.Message += "."
	f.Advice += " The GC times here include that waiting; the counts are sound."
	return f
}
