package rules

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

var cpuSpikes = Rule{
	ID:       "cpu-spikes",
	Headline: "Rare, heavy collections make the CPU spike.",
	When: "Cycles are 4 s or more apart, and one takes a tenth of all processors in its busiest second: " +
		"four times GC's mean load or more. " +
		"It is a warning from a fifth.",
	Why: "Marking takes a quarter of the processors, and every idle one as well. " +
		"Over a large heap that is a burst of work at long intervals, which can trigger alerts, autoscalers and " +
		"CPU quotas.",
	Cure: "Only a cheaper cycle lowers the spike: hold fewer pointers. A lower GOGC flattens the graph by adding " +
		"more cycles. " +
		"It saves memory, but total CPU rises and the busiest second gets no cheaper.",
	Traits: Traits{Problem: CPU, ShownBy: Marking},
	needs:  []need{cyclesWith(gc.HasCPU), anyOf(summary.CycleInterval), anyOf(summary.Procs)},
	check:  checkCPUSpikes,
}

const (
	// Marking takes a quarter of the processors, so a fifth is most of a second of it.
	notedSpike, highSpike = 0.10, 0.20
	// A spike stands this many times above the mean, and is this many seconds of CPU.
	spikeOverMean, spikeMarked = 4, 0.15
)

func checkCPUSpikes(in *input) *Finding {
	t, interval, procs := in.Timeline, in.Get(summary.CycleInterval).Value, in.Get(summary.Procs).Value
	price := t.Median(markSeconds)
	length := t.Median(func(c *gc.Cycle) float64 { return c.Mark.Seconds() })
	peak, mean := price/max(1, length)/procs, price/interval/procs
	if price < spikeMarked || peak < notedSpike || peak < spikeOverMean*mean {
		return nil
	}
	severity := Info
	if peak >= highSpike {
		severity = Warning
	}
	return &Finding{
		Severity: severity,
		Message: fmt.Sprintf("Every %s a cycle takes %s of CPU in %s. That is %s of CPU capacity in its busiest second, "+
			"against a mean of %s.",
			in.Text(summary.CycleInterval), units.Seconds(price), units.Seconds(length),
			units.Percent(peak), units.Percent(mean)),
		Evidence: in.evidence(summary.CycleInterval, summary.MarkCPU).
			with("busiest_second_capacity_share", peak, quantity.Estimated, t.From).
			with("mean_mark_capacity_share", mean, quantity.Estimated, t.From),
		Advice: "Make the cycle cheaper by holding fewer pointers. A lower GOGC only flattens the graph: " +
			"it saves memory, but total CPU rises and the busiest second costs as much.",
		Span: in.whole(),
	}
}
