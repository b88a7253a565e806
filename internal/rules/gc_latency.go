package rules

import (
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/latency"
)

var gcLatency = Rule{
	ID:       "gc-latency",
	Headline: "The collector causes the slow requests.",
	When: "In a trace of 250 requests or more (10 where p50 is 250 ms), p99 is 10 ms or more, and the collector " +
		"has half of the slowest requests' time; or a CPU quota has, and the collector used it up. " +
		"It is critical from 1 s.",
	Why: "While the collector marks, it takes a quarter of the processors, and a goroutine that allocates " +
		"must help it. If that goroutine holds a lock, all who want the lock wait too.",
	Cure: "Make collections rarer, with a higher GOGC under a GOMEMLIMIT, and allocate less at the line " +
		"that is named.",
	Traits: Traits{Problem: Latency, ShownBy: Requests, Setting: Helps, Leads: true},
	needs:  []need{needsRequests},
	check:  checkGCLatency,
}

var collectorTook = map[latency.Part]string{
	latency.Pause:      "The collector's pauses stopped them.",
	latency.Assist:     "They had to help it mark (GC assist), because they allocate.",
	latency.Sweep:      "They had to sweep before they could allocate.",
	latency.Processors: "They waited for processors that it was using.",
	latency.LockHolder: "They waited for a lock whose holder it had delayed.",
}

func checkGCLatency(in *input) *Finding {
	t := slowRequests(in.Summary)
	if !t.long() || !t.sure() || !t.ofCollector() {
		return nil
	}
	f := t.finding()
	f.Message += " " + t.split()
	f.Advice = "Make collections rarer, and allocate less in those requests."
	if t.ofQuota() && t.all.Collecting >= spendsQuota {
		f.Headline = "The slow requests wait for the CPU quota, which the collector uses up."
		f.Message += fmt.Sprintf(" The collector used up the quota: it had %s of all running time.",
			units.Percent(t.all.Collecting))
		f.Advice = "Make collections rarer, or raise the CPU limit."
		return f
	}
	row := t.Tail[slices.IndexFunc(t.Tail, func(r latency.Row) bool { return r.Cause == latency.GC })]
	f.Message += " " + collectorTook[row.Parts[0].Part]
	if row.Parts[0].Part == latency.LockHolder && row.ReleasedAt != nil {
		f.Advice = "Do not allocate under the lock that is released at " + *row.ReleasedAt +
			", and make collections rarer."
	}
	if without := t.P99WithoutGC; without != nil {
		f.Evidence["p99_without_gc_seconds"] = *without
		f.Advice += fmt.Sprintf(" Without the collector's part, p99 is predicted to fall by between %s and %s.",
			units.Seconds(t.P99.Value-without.High), units.Seconds(t.P99.Value-without.Low))
	}
	return f
}
