package rules

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/latency"
	"github.com/gctriage/gctriage/internal/sites/blame"
	"github.com/gctriage/gctriage/internal/summary"
)

var otherLatency = Rule{
	ID:       "other-latency",
	Headline: "The collector does not cause the slow requests.",
	When: "As for gc-latency, but something else has most of the slowest requests' time. It is only info where they " +
		"work or wait for the network, and p99 is under 50 ms and three times p50. It also fires where requests " +
		"are stuck in one wait or, with none found, goroutines wait for locks for twice the trace's length.",
	Why: "Slow requests are often blamed on the collector because its pauses are easy to see. The trace " +
		"shows what they really waited for.",
	Cure: "Change what the finding names: the lock, the call, the work or the CPU limit. No GC setting helps.",
	Traits: Traits{
		Problem: Latency, ShownBy: Requests, Leads: true, Setting: OnRequest,
		WhyNoSetting: "GC settings are not the fix for this.",
	},
	needs:     []need{needsRequests},
	capsCost:  Warning,
	check:     checkOtherLatency,
	otherwise: onRequests,
}

const (
	// Requests that all take about as long, and not very long, are doing their work.
	unevenTail, slowAnywaySeconds = 3.0, 0.050
	// So many goroutines wait for a lock at any time, on average.
	manyWaiting = 2.0
	// A request that has waited less than this many times p99 is just the next of the slow ones.
	stuckFactor = 2.0
	// From this share of the tail, the collector is not cleared.
	collectorAdds = 0.25
)

// notCollector has, for each cause, the end of the headline and the cure.
var notCollector = map[latency.Cause]struct{ headline, cure string }{
	latency.Running: {"compute for a long time", "Do less work at that line. A CPU profile shows what it calls."},
	latency.Scheduler: {"wait for a CPU",
		"Add CPUs, or limit how much work runs at once."},
	latency.Throttled: {"wait for the container's CPU quota",
		"Raise the CPU limit, or use less CPU: a CPU profile shows where it goes."},
	latency.Lock: {"wait for a lock",
		"Hold the lock for less time: move slow calls outside it, or split it. " +
			"If it is a channel or a pool, add workers."},
	latency.Network: {"wait for the network", "Look at the service, or the client, at the other end of that call."},
	latency.Syscall: {"are in system calls", "Look at the disk, or the C code, behind that call."},
	latency.Sleep:   {"sleep", "Look for a retry, a rate limit or a timeout at that line."},
	latency.Unknown: {"wait for something that the trace does not show", "Open the trace with go tool trace."},
}

func checkOtherLatency(in *input) *Finding {
	t, stuck := slowRequests(in.Summary), in.Latency.Stuck
	switch {
	case stuck != nil && !(t.sure() && t.P99.AtLeast(stuck.Longest.Seconds()/stuckFactor)):
		return stuckRequests(stuck)
	case t == nil:
		return waitingGroup(in)
	case !t.long() || !t.sure() || t.ofCollector():
		return nil
	}
	f, cause := t.finding(), t.Tail[0].Cause
	if t.ofQuota() {
		cause = latency.Throttled
	} else if cause == latency.GC { // under half, and so not alone
		cause = t.Tail[1].Cause
	}
	f.Headline = "The slow requests " + notCollector[cause].headline + ". The collector is not the cause."
	f.Message += " " + t.split()
	f.Advice = notCollector[cause].cure
	share := latency.ShareOf(t.Tail, latency.GC)
	if !t.splitNames(latency.GC) && cause != latency.Throttled {
		f.Message += " The collector took " + units.Percent(share) + " of their time."
	}
	if share >= collectorAdds || cause == latency.Throttled && t.all.Collecting >= collectorAdds {
		f.Headline = "The slow requests " + notCollector[cause].headline + ". The collector is only part of the cause."
	}
	switch cause {
	case latency.Throttled:
		f.Evidence.with("gc_running_share", t.all.Collecting, quantity.Measured, "trace")
		if in.Get(summary.ThrottledShare).AtLeast(muchThrottling) {
			f.Message += " " + describeThrottling(in) + "."
		}
		if t.all.Collecting < collectorAdds {
			f.Message += " The program itself used up the quota."
		} else {
			f.Message += " The program itself used up the quota, with the collector taking a part."
			if in.costly() {
				f.Setting = Helps // less GC leaves more of the quota
			}
		}
		if in.Has(summary.CPUQuota) {
			f.Advice = cureForThrottling(in)
		}
	case latency.Running, latency.Network, latency.Syscall:
		if t.P99.Below(min(slowAnywaySeconds, unevenTail*t.P50.Value)) {
			f.Severity = Info
		}
		if cause == latency.Running && in.Get(summary.CPUWaitShare).AtLeast(muchWaiting) {
			f.Advice += " The host is busy too, and a thread that waits for it looks as if it ran."
		}
	}
	return f
}

func stuckRequests(stuck *latency.Stuck) *Finding {
	f := &Finding{
		Severity: Critical, Headline: "Requests are stuck at a lock. The collector is not the cause.",
		Evidence: Evidence{}.with("longest_wait_seconds", stuck.Longest.Seconds(), quantity.Measured, "trace"),
		Message: fmt.Sprintf("As the trace ended, %s had been %s, for up to %s.", units.Plural(stuck.Count, "request"),
			describeRow(stuck.Row), units.Seconds(stuck.Longest.Seconds())),
		Advice: "Find who holds it: /debug/pprof/goroutine?debug=2 shows where every goroutine is.",
	}
	if stuck.Cause != latency.Lock {
		f.Headline = "Requests are stuck, " + spentOn[stuck.Cause] + ". The collector is not the cause."
		f.Advice = notCollector[stuck.Cause].cure
	}
	return f
}

// waitingGroup stands in for the tail where no requests were found.
func waitingGroup(in *input) *Finding {
	length := in.Latency.Length.Seconds()
	for _, g := range in.Latency.Groups {
		row := g.Split[0]
		if waited := row.Share * g.Seconds; row.Cause == latency.Lock && row.Share >= collectorsTail &&
			waited >= manyWaiting*length {
			return &Finding{
				Severity: Warning, Headline: "Goroutines wait for a lock. The collector is not the cause.",
				Evidence: Evidence{}.with("lock_wait_seconds", waited, quantity.Measured, "trace"),
				Message: fmt.Sprintf("No requests were timed. In %s, the goroutines of %s spent %s in all %s.",
					units.Seconds(length), blame.ShortName(g.Function), units.Seconds(waited), describeRow(row)),
				Advice: notCollector[latency.Lock].cure,
			}
		}
	}
	return nil
}
