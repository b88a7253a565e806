package tune

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
)

// notableLoss is the share from which a loss is stated though it may be noise. The
// pairs stop once the goal's gain is proved, which can be too few to prove a loss.
const notableLoss = 0.03

// costsIn picks the changes for the worse in what users of the program feel.
func costsIn(changes []Change) (costs []Change) {
	pace := Duration
	if slices.ContainsFunc(changes, func(c Change) bool { return c.Metric == Throughput }) {
		pace = Throughput // a server's wall time only mirrors it
	}
	felt := []Metric{CPU, pace, Errors, LatencyP50, LatencyP99}
	for _, c := range changes {
		loss := c.After.Value - c.Before.Value
		if c.Metric == Throughput {
			loss = -loss
		}
		if slices.Contains(felt, c.Metric) && loss > 0 && (c.Certain || loss >= notableLoss*c.Before.Value) {
			costs = append(costs, c)
		}
	}
	return costs
}

// singular stands for the labels that "gets worse" cannot follow.
var singular = map[Metric]string{Throughput: "Throughput in requests/s", Errors: "The number of errors"}

// costSentences give each cost a sentence.
func costSentences(costs []Change) (sentences []string) {
	for _, c := range costs {
		verb, bounds := "may get", ""
		if c.Certain {
			verb = "gets"
		}
		if c.Ratio != nil {
			bounds = " (" + interval(c.Ratio) + ")"
		}
		m := c.Metric
		subject := cmp.Or(singular[m], m.Label())
		sentences = append(sentences, fmt.Sprintf("%s %s worse, from %s to %s%s.",
			subject, verb, m.Format(c.Before.Value), m.Format(c.After.Value), bounds))
	}
	return sentences
}

// unpairedChanges compares a setting with the runs that the baseline finished before
// it went over the budget.
func (e *experiment) unpairedChanges(a *arm) (changes []Change) {
	for _, info := range metrics {
		before, after := e.baseline.values(info.metric), a.values(info.metric)
		if len(before) > 0 && len(after) > 0 {
			changes = append(changes, Change{
				Metric: info.metric, Before: measured(before), After: measured(after),
				Certain: stats.Compare(before, after).Differs(),
			})
		}
	}
	return changes
}

// unknownCost is for a setting that has no finished run of the baseline to compare with.
func unknownCost(a *arm) string {
	const unknown = "There is no complete run to compare with, so its cost in "
	if rates := a.values(Throughput); len(rates) > 0 {
		return unknown + "throughput and latency is unknown: it answers " + Throughput.Format(stats.Median(rates)) +
			" requests a second."
	}
	return unknown + "wall time is unknown: a run takes " + units.Seconds(stats.Median(a.values(Duration))) + "."
}
