package rules

import (
	"cmp"
	"fmt"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

var longPause = Rule{
	ID:       "long-pause",
	Headline: "Some GC pauses are too long.",
	When: "A pause lasts 10 ms or more, or pauses of a millisecond a cycle take a tenth of the time. " +
		"Rare pauses under 25 ms are only noted; 100 ms is critical. Concurrent marking is no pause, however long. " +
		"Where only totals are known, the mean of a cycle's pauses is judged.",
	Why: "A cycle stops the world twice, and a healthy one does so for under 100 µs in all. " +
		"A pause lasts until the slowest thread has stopped, so a rare long one means that a thread was off its CPU: " +
		"throttled, swapped out or waiting behind others. One that is as long in every cycle is work, such as " +
		"scanning stacks " +
		"before Go 1.8.",
	Cure: "For regular pauses, remove the work that the finding names. " +
		"Otherwise check the container's CPU throttling, and that GOMAXPROCS is no higher than its quota. " +
		"Check swap and other busy processes. " +
		"Fewer cycles mean fewer pauses, but not shorter ones.",
	Traits:  Traits{Problem: Latency, ShownBy: Pauses, Setting: ForLatency, Answers: LongPauses},
	needs:   []need{{met: showsPauses, hint: summary.PauseMax.Info().Hint}},
	follows: []*Rule{&cpuContention},
	check:   checkLongPause,
}

const (
	// One time slice of the kernel or the Go scheduler can delay a thread by 10 ms.
	notedPause, longSinglePause, criticalPause = 0.010, 0.025, 0.100
	// Short pauses add up too, but only those ten times a healthy one are a fault.
	slowCyclePause, heavyPauseShare = 0.001, 0.10
	// A pause in this share of the cycles reaches the tail of latency.
	frequentPauses = 0.05
)

// showsPauses is true where the longest pause is known. Totals do too, if they leave no
// room for a long one, or prove one.
func showsPauses(in *input) bool {
	return in.Has(summary.PauseMax) || in.Get(summary.PauseBound).Below(notedPause) ||
		in.MeanPause().AtLeast(notedPause) || pausesAddUp(in)
}

func pausesAddUp(in *input) bool {
	return quantity.Ratio(in.Get(summary.PauseTotal), in.Get(summary.Duration)).AtLeast(heavyPauseShare) &&
		in.MeanPause().AtLeast(slowCyclePause) && in.Get(summary.Cycles).AtLeast(summary.TrendCycles)
}

func checkLongPause(in *input) *Finding {
	// Some cycle paused for the mean, or longer.
	longest, heavy := cmp.Or(in.Get(summary.PauseMax), in.MeanPause()).Or(0), pausesAddUp(in)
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
	if !in.Has(summary.PauseMax) {
		f.Message = fmt.Sprintf("The mean pause was %s a cycle, both of its pauses added; the longest is unknown",
			units.Seconds(longest))
		f.Evidence["pause_mean_seconds"] = *in.MeanPause()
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
		f.Message += fmt.Sprintf("; the program was stopped for %s of %s",
			in.Text(summary.PauseTotal), in.Text(summary.Duration))
	}
	f.Message += "."
	pattern := patternOf(in)
	if pattern.regular != nil {
		f.Message += fmt.Sprintf(" That is regular: %s takes %s to %s in %s, so it is GC work and not a delayed "+
			"thread.",
			pattern.regular.name, units.Seconds(pattern.low), units.Seconds(pattern.high), pattern.inHowMany())
	}
	f.Advice = pauseCauses(in, pattern, worst)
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
		return firstPause.name
	}
	return secondPause.name
}
