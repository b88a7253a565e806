package tune

import (
	"context"
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/model"
)

const (
	// The test is made after 4 pairs, then each time that they have grown by
	// three quarters, and once more if time runs out after at least leastPairs.
	firstLook, leastPairs = 4, 3
	// Each look spends a part of stats.Alpha: this for the first four and the
	// last, and half of the one before for each in between, so all stay within it.
	lookAlpha, evenLooks = stats.Alpha / 6, 4
	// From this many pairs, a setting that shows next to no gain is given up.
	patientPairs = 12
	// fitRuns is how often a setting must keep to a budget that the baseline passes.
	fitRuns = 3
)

// leastGain is the smallest share of the goal's metric that is worth a change.
func (e *experiment) leastGain() float64 {
	if e.Goal == model.GoalMemory {
		return 0.05
	}
	return 0.03
}

// A pair is two runs in a row.
type pair struct{ before, after sample }

// confirm tests a finalist on fresh runs. The verdict is empty if a run was
// disqualified, and the choice must be made again.
func (e *experiment) confirm(ctx context.Context, finalist *arm) (verdict, error) {
	if e.baselineOverBudget() {
		return e.confirmFit(ctx, finalist)
	}
	var pairs []pair
	for look, due := 1, firstLook; e.fits(ctx, 2); {
		p, whole, err := e.runPair(ctx, finalist, len(pairs)%2 == 0)
		if err != nil || finalist.status == StatusDisqualified || e.baseline.status == StatusDisqualified || e.halted() {
			e.confirmation = nil
			return verdict{}, err
		}
		if !whole {
			break
		}
		if pairs = append(pairs, p); len(pairs) == due {
			if v := e.look(finalist, pairs, lookAlpha/math.Exp2(float64(max(look-evenLooks, 0)))); v.outcome != "" {
				return v, nil
			}
			look, due = look+1, due*7/4
		}
	}
	if v := e.look(finalist, pairs, lookAlpha); v.outcome != "" {
		return v, nil
	}
	return e.undecided(ctx, finalist), nil
}

// runPair runs both arms. The order alternates, to cancel a steady drift.
func (e *experiment) runPair(ctx context.Context, finalist *arm, baselineFirst bool) (p pair, whole bool, err error) {
	e.round++
	order := []*arm{finalist, e.baseline}
	if baselineFirst {
		slices.Reverse(order)
	}
	for _, a := range order {
		had := len(a.samples)
		if err := e.try(ctx, a, PhaseConfirm); err != nil || len(a.samples) == had {
			return pair{}, false, err
		}
	}
	return pair{e.baseline.latest(), finalist.latest()}, true, nil
}

func (a *arm) latest() sample { return a.samples[len(a.samples)-1] }

// look tests the pairs so far. The verdict is empty if they settle nothing.
func (e *experiment) look(finalist *arm, pairs []pair, alpha float64) verdict {
	if len(pairs) == 0 {
		return verdict{}
	}
	c := &Confirmation{Setting: finalist.setting, Pairs: len(pairs), Confidence: 1 - stats.Alpha}
	for _, info := range metrics {
		if change, ok := changeIn(info.metric, pairs, alpha); ok && info.metric == e.metric {
			c.Changes = slices.Insert(c.Changes, 0, change)
		} else if ok {
			c.Changes = append(c.Changes, change)
		}
	}
	e.confirmation = c
	ratio, bar := c.Changes[0].Ratio, 1-e.leastGain()
	switch {
	case c.Changes[0].Metric != e.metric || ratio == nil:
	case ratio.High < 1 && ratio.Value <= bar && !e.changesNothing(finalist):
		return e.confirmed(finalist)
	case ratio.Low > bar:
		finalist.drop("no better than the baseline")
		return e.withoutWinner()
	case len(pairs) >= patientPairs && ratio.Value > 1-e.leastGain()*2/3:
		return e.tooSmall(finalist)
	}
	return verdict{}
}

// changeIn compares one metric, if every run measured it.
func changeIn(m Metric, pairs []pair, alpha float64) (Change, bool) {
	var before, after []float64
	for _, p := range pairs {
		b, hasBefore := p.before.values[m]
		a, hasAfter := p.after.values[m]
		if !hasBefore || !hasAfter {
			return Change{}, false
		}
		before, after = append(before, b), append(after, a)
	}
	c := Change{Metric: m, Before: measured(before), After: measured(after)}
	if len(pairs) >= leastPairs && c.Before.Low > 0 && c.After.Low > 0 {
		r := stats.Ratio(before, after, alpha)
		c.Ratio = new(quantity.Between(r.Center, r.Low, r.High, quantity.Measured, "paired runs"))
		c.Certain = r.High < 1 || r.Low > 1
		c.Before, c.After = geometric(before), geometric(after) // so that they agree with their ratio
	}
	// Figures that lie further apart than either side's own range need no test.
	// That covers a count that fell to zero, which has no ratio.
	gap := max(c.After.Low-c.Before.High, c.Before.Low-c.After.High)
	apart := gap > max(c.Before.High-c.Before.Low, c.After.High-c.After.Low)
	if apart && len(pairs) >= 2 && (m.isCount() || (c.Ratio == nil && len(pairs) >= leastPairs)) {
		c.Certain = true
	}
	return c, true
}

func measured(values []float64) quantity.Quantity {
	s := stats.Spread(values)
	return quantity.Between(s.Center, s.Low, s.High, quantity.Measured, "median and range of the runs")
}

// geometric is the mean that goes with a ratio of paired runs.
func geometric(values []float64) quantity.Quantity {
	mean := 0.0
	for _, value := range values {
		mean += math.Log(value) / float64(len(values))
	}
	q := measured(values)
	q.Value, q.From = min(max(math.Exp(mean), q.Low), q.High), "geometric mean and range of the runs"
	return q
}

// confirmFit runs a finalist alone, since the baseline cannot run in the budget.
func (e *experiment) confirmFit(ctx context.Context, finalist *arm) (verdict, error) {
	for range fitRuns {
		if !e.fits(ctx, 1) {
			break
		}
		e.round++
		if err := e.try(ctx, finalist, PhaseConfirm); err != nil || finalist.status != StatusUnproven {
			return verdict{}, err
		}
	}
	if len(finalist.samples) < fitRuns {
		return e.undecided(ctx, finalist), nil
	}
	return e.fitted(finalist), nil
}
