package compare

import (
	"fmt"
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

// advisedRuns is the least with which benchstat gives an interval.
const advisedRuns = 6

// A wobble is how far a count moves between runs of the same code: by an amount, or by a ratio.
type wobble struct{ amount, ratio float64 }

// The counts are all that the process allocated, divided by the iterations. So set-up, the
// runtime's own allocation and the refilling of pools move them a little, and bytes most.
var (
	bytesWobble       = wobble{amount: 2, ratio: 1.005}
	allocationsWobble = wobble{ratio: 1.001}
)

// addBenchmarks judges each benchmark that both sides have, and lists the others.
func (c *Comparison) addBenchmarks(pairs []pair) {
	var paired []pair
	for _, p := range pairs {
		switch {
		case p.before == nil:
			c.OnlyAfter = append(c.OnlyAfter, p.Name)
		case p.after == nil:
			c.OnlyBefore = append(c.OnlyBefore, p.Name)
		default:
			paired, c.Rows = append(paired, p), append(c.Rows, p.rows()...)
		}
	}
	c.Benchmarks = len(paired)
	c.Notes = slices.Concat(c.Notes, memoryNotes(paired), runNotes(paired), pairNotes(paired))
}

// rows has each figure that a side printed.
func (p pair) rows() (rows []Row) {
	// A byte that comes with an allocation more or less is no wobble.
	bytes := bytesWobble
	if before, after := p.before.AllocationsPerOp, p.after.AllocationsPerOp; before != nil && after != nil {
		if result, _ := judgeCount(before, after, allocationsWobble); result == Better || result == Worse {
			bytes.amount = 0
		}
	}
	for _, f := range summary.Figures {
		row := Row{Name: p.Name, Key: f.Key, Before: f.Of(*p.before), After: f.Of(*p.after), Result: Inconclusive}
		switch before, after := f.Runs(*p.before), f.Runs(*p.after); {
		case before == nil && after == nil:
			continue
		case before == nil || after == nil:
		case f == summary.TimePerOp:
			row.Result, row.P = judgeTime(before, after)
		case f == summary.BytesPerOp:
			row.Result, row.P = judgeCount(before, after, bytes)
		default:
			row.Result, row.P = judgeCount(before, after, allocationsWobble)
		}
		if row.Before.Above(0) && row.After != nil {
			row.Change = new(row.After.Value/row.Before.Value - 1)
			row.Suspect = row.Result == Inconclusive && *row.Change >= 1
		} else if row.Before.AtMost(0) && row.After.AtMost(0) {
			row.Change = new(0.0)
		}
		rows = append(rows, row)
	}
	return rows
}

// judgeCount lets one run decide, unless repeated runs show that this count varies as
// much as it changed. Runs that repeat exactly show that no ratio is chance.
func judgeCount(before, after []float64, w wobble) (result Result, p *float64) {
	b, a := stats.Spread(before), stats.Spread(after)
	spread := max(b.High-b.Low, a.High-a.Low)
	exact := spread == 0 && min(len(before), len(after)) > 1
	if math.Abs(a.Center-b.Center) <= w.amount || !exact && factor(b.Center, a.Center) <= w.ratio {
		return Same, nil
	}
	if gap := max(a.Low-b.High, b.Low-a.High); gap <= spread {
		if p = stats.Ranks(before, after); p == nil || *p >= stats.Alpha {
			return Inconclusive, p
		}
	}
	return lessIsBetter(b.Center, a.Center), p
}

// judgeTime is benchstat's test, but does not call a change that is too small to matter.
func judgeTime(before, after []float64) (result Result, p *float64) {
	b, a := stats.Median(before), stats.Median(after)
	switch p = stats.Ranks(before, after); {
	case p == nil:
		return Inconclusive, nil
	case factor(b, a) <= times.same:
		return Same, p
	case *p >= stats.Alpha:
		return Inconclusive, p
	}
	return lessIsBetter(b, a), p
}

func lessIsBetter(before, after float64) Result {
	if after < before {
		return Better
	}
	return Worse
}

// memoryNotes say where -benchmem was left out.
func memoryNotes(pairs []pair) []string {
	var lacking []Name
	var before, after bool
	for _, p := range pairs {
		if b, a := p.before.BytesPerOp == nil, p.after.BytesPerOp == nil; b || a {
			lacking, before, after = append(lacking, p.Name), before || b, after || a
		}
	}
	side := "before and after"
	switch {
	case lacking == nil:
		return nil
	case !after:
		side = "before"
	case !before:
		side = "after"
	}
	return []string{fmt.Sprintf("B/op and allocs/op are missing %s, so allocation is not compared for %s. "+
		"Run go test with -benchmem.", side, some(lacking, shownNames))}
}

// runNotes say how many more runs the times need.
func runNotes(pairs []pair) []string {
	fewest := advisedRuns
	for _, p := range pairs {
		before, after := len(p.before.SecondsPerOp), len(p.after.SecondsPerOp)
		if before > 0 && after > 0 && !stats.CanRank(before, after) {
			fewest = min(fewest, before, after)
		}
	}
	if fewest == advisedRuns {
		return nil
	}
	return []string{fmt.Sprintf("Times cannot be judged from %s a side; at least %d more are needed. "+
		"Run go test with -count=%d.",
		units.Plural(fewest, "run"), stats.RankRuns-fewest, advisedRuns)}
}
