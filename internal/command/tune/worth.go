package tune

import (
	"fmt"
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
)

// worth says what a confirmed setting gains, and its price in memory or, where the
// gain is memory, in CPU. The changes begin with the goal's.
func worth(changes []Change) string {
	goal := changes[0]
	share := units.Percent(1 - goal.Ratio.Value)
	gain := fmt.Sprintf("Cuts its %s by %s", inSentence(goal.Metric), share)
	switch goal.Metric {
	case CPU:
		gain = fmt.Sprintf("Saves %s of its CPU", share)
	case PeakRSS:
		gain = fmt.Sprintf("Saves %v of memory (%s)", units.Bytes(goal.Before.Value-goal.After.Value), share)
	}
	price, known := changeOf(changes, priceOf(goal.Metric))
	if !known {
		return gain + ", measured. Its cost in memory is unknown."
	}
	return gain + ", measured, " + pricePhrase(price) + "."
}

// priceOf is what a gain in a metric is paid for with.
func priceOf(goal Metric) Metric {
	if goal == PeakRSS {
		return CPU
	}
	return PeakRSS
}

func changeOf(changes []Change, m Metric) (c Change, found bool) {
	if i := slices.IndexFunc(changes, func(c Change) bool { return c.Metric == m }); i >= 0 {
		return changes[i], true
	}
	return Change{}, false
}

// pricePhrase states a loss by the same rule as costsIn, and a gain only if it is certain.
func pricePhrase(c Change) string {
	rise := c.After.Value - c.Before.Value
	amount, what := units.Bytes(math.Abs(rise)).String(), "memory"
	if c.Metric == CPU {
		amount, what = units.Percent(math.Abs(rise)/c.Before.Value), "CPU"
	}
	switch {
	case c.Certain && rise > 0:
		return fmt.Sprintf("for %s more %s", amount, what)
	case c.Certain && rise < 0:
		return fmt.Sprintf("and uses %s less %s", amount, what)
	case rise >= notableLoss*c.Before.Value:
		return fmt.Sprintf("for perhaps %s more %s", amount, what)
	}
	return "with no clear change in " + what
}
