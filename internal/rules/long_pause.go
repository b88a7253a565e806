package rules

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

var longPause = Rule{
	ID:       "long-pause",
	Headline: "The collector stops the program for too long.",
	When: "A pause lasts 10 ms or more, or pauses of a millisecond a cycle take a tenth of the time. " +
		"Rare pauses under 25 ms are only noted; 100 ms is critical. Concurrent marking is no pause, however long.",
	Why: "A cycle stops the world twice, and a healthy one does so for under 100 µs in all. " +
		"A pause lasts until the slowest thread has stopped, so a long one usually means that a thread was off its CPU: " +
		"throttled, swapped out or crowded out.",
	Cure: "Check the container's CPU throttling, and that GOMAXPROCS is no higher than its quota. " +
		"Check swap and noisy neighbours. " +
		"Fewer cycles mean fewer pauses, but not shorter ones.",
	Traits: Traits{Problem: Latency, ShownBy: Pauses, Setting: ForLatency, Answers: LongPauses},
	needs:  []need{anyOf(summary.PauseMax)},
	check:  checkLongPause,
}

const (
	// One time slice of the kernel or the Go scheduler can delay a thread by 10 ms.
	notedPause, longSinglePause, criticalPause = 0.010, 0.025, 0.100
	// Short pauses add up too, but only those ten times a healthy one are a fault.
	slowCyclePause, heavyPauseShare = 0.001, 0.10
	// A pause in this share of the cycles reaches the tail of latency.
	frequentPauses = 0.05
)

func checkLongPause(in *input) *Finding {
	longest, total, cycles := in.Get(summary.PauseMax).Value, in.Get(summary.PauseTotal), in.Get(summary.Cycles)
	heavy := quantity.Ratio(total, in.Get(summary.Duration)).AtLeast(heavyPauseShare) &&
		quantity.Ratio(total, cycles).AtLeast(slowCyclePause) && cycles.AtLeast(summary.TrendCycles)
	// On a coarse clock, any pause can catch a tick.
	tick := in.Timeline.Tick.Seconds()
	if longest-tick < notedPause && !heavy {
		return nil
	}
	f := &Finding{
		Severity: Info,
		Message:  "The longest pause was " + in.Text(summary.PauseMax),
		Evidence: in.evidence(summary.PauseMax, summary.PauseTotal),
	}
	worst, count := longPauses(in.Timeline)
	frequent := count >= max(fewestCycles, int(frequentPauses*float64(len(in.Timeline.Cycles))))
	switch {
	case longest >= criticalPause:
		f.Severity = Critical
	case longest-tick >= longSinglePause || heavy || frequent:
		f.Severity = Warning
	}
	const sameRounded = 0.9 // else the longest was in a cycle that the timeline lacks
	if worst != nil && worst.LongestPause().Seconds() >= sameRounded*longest {
		f.Message += fmt.Sprintf(", in %s of %s", phaseOf(in, worst), in.name(worst))
		f.Span = spanOf(worst, worst)
	} else {
		worst = nil
	}
	if count > 1 {
		f.Message += fmt.Sprintf("; %s of %s paused for 10 ms or more",
			units.Count(int64(count)), units.Plural(len(in.Timeline.Cycles), "cycle"))
	}
	if heavy {
		f.Message += fmt.Sprintf("; the program stood still for %s in %s",
			in.Text(summary.PauseTotal), in.Text(summary.Duration))
	}
	f.Message += "."
	f.Advice = pauseCauses(in, worst)
	return f
}

// longPauses gives the cycle with the longest pause, and how many had one worth
// noting.
func longPauses(t summary.Timeline) (worst *gc.Cycle, count int) {
	for i := range t.Cycles {
		c := &t.Cycles[i]
		if worst == nil || c.LongestPause() > worst.LongestPause() {
			worst = c
		}
		if (c.LongestPause() - t.Tick).Seconds() >= notedPause {
			count++
		}
	}
	return worst, count
}

func phaseOf(in *input, c *gc.Cycle) string {
	switch {
	case in.Runtime.Before(gc.FirstConcurrent):
		return "the single pause"
	case c.SweepTermination > c.MarkTermination:
		return "sweep termination (the first pause)"
	}
	return "mark termination (the second pause)"
}

// pauseCauses gives the causes that the runtime's release allows. worst may be nil.
func pauseCauses(in *input, worst *gc.Cycle) string {
	const waiting = "CPU throttling, GOMAXPROCS above the CPU quota, swap or a busy host"
	switch {
	case in.Runtime.Before(gc.FirstConcurrent):
		return "This Go marks the whole heap with the world stopped. Upgrade it, or hold fewer objects."
	case worst != nil && worst.Trigger == gc.Forced && worst.Mark == 0:
		return "That cycle was forced, and until Go 1.9 a forced cycle is one long pause. Remove the call to runtime.GC."
	case in.Runtime.Before(8):
		return "This Go scans stacks again in the second pause, and waits for loops without calls. Also check for " +
			waiting + "."
	case in.Runtime.Before(14):
		return "Until Go 1.14 a loop without calls holds up a pause. Other likely causes: " + waiting + "."
	}
	return "A pause waits for every thread to stop. Likely causes: " + waiting +
		"; rarely, code that cannot be preempted, such as a huge copy."
}
