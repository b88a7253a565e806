package compare

import (
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

// A noise is how much a kind of figure varies between runs of the same thing,
// as ratios. They come from repeated runs of real programs on a shared machine.
type noise struct {
	// same is the most that counts as no change.
	same float64
	// repeated is the least change that counts with several runs, and single with one.
	repeated, single float64
	// floor is the least difference that counts, in the key's unit.
	floor float64
	// timed figures vary too much for one run to show anything by itself.
	timed bool
}

const (
	// A time that changes by this ratio is beyond what a busy machine explains.
	overwhelming = 4
	// A busy machine stretches a few pauses without bound, but not the usual one.
	usualPauseRatio = 10
	// Up to this many cycles, where a recording began and ended decides how many it holds.
	chanceCycles = 3
	// With this many runs a side, the rank test can confirm a small change.
	enoughRuns = 5
)

var (
	counts  = noise{same: 1.05, repeated: 1.05, single: 1.15}
	sizes   = noise{same: 1.05, repeated: 1.10, single: 1.7, floor: float64(4 * units.MiB)}
	times   = noise{same: 1.02, repeated: 1.05, single: 1.5, timed: true}
	extreme = noise{same: 1.02, repeated: 1.5, single: 3, floor: 0.001, timed: true}

	intervals = noise{same: 1.1, repeated: 1.1, single: 1.5, timed: true}
	pauses    = noise{same: 1.02, repeated: 1.25, single: 1.5, timed: true}
	liveSizes = noise{same: 1.05, repeated: 1.25, single: 2, floor: float64(16 * units.MiB)}
)

// A measure is a row of the table.
type measure struct {
	key   summary.Key
	noise noise
	// total figures grow with the work done.
	total, moreIsBetter bool
	// perCycle figures are seen only at cycles, so a log of few cycles misses some.
	perCycle bool
	// ofCycles figures are the collector's own cost.
	ofCycles bool
}

var measures = []measure{
	{key: summary.RequestRate, noise: times, moreIsBetter: true},
	// Each rests on hundreds of requests, so it needs no count to vouch for it. The floors are what a busy host adds.
	{key: summary.P50, noise: noise{same: 1.1, repeated: 1.25, single: 2, floor: 0.001}},
	{key: summary.P99, noise: noise{same: 1.1, repeated: 1.25, single: 3, floor: 0.010}},
	{key: summary.Duration, noise: times, total: true},
	{key: summary.LifetimeShare, noise: times, ofCycles: true},
	{key: summary.CapacityShare, noise: times, ofCycles: true},
	{key: summary.UsedCPUShare, noise: times, ofCycles: true},
	{key: summary.ProfileMemoryShare, noise: times, ofCycles: true},
	{key: summary.Cycles, noise: counts, total: true, ofCycles: true},
	{key: summary.CycleInterval, noise: intervals, moreIsBetter: true, ofCycles: true},
	{key: summary.RequestsPerCycle, noise: counts, moreIsBetter: true, ofCycles: true},
	{key: summary.PauseMax, noise: extreme, ofCycles: true},
	{key: summary.PauseTotal, noise: pauses, total: true, ofCycles: true},
	{key: summary.MarkCPU, noise: times, total: true, ofCycles: true},
	{key: summary.ProcessCPU, noise: times, total: true},
	{key: summary.Allocated, noise: counts, total: true, perCycle: true},
	{key: summary.BytesPerRequest, noise: counts, perCycle: true},
	{key: summary.LiveHeap, noise: liveSizes, perCycle: true},
	{key: summary.HeapPeak, noise: noise{same: 1.05, repeated: 1.1, single: 2, floor: sizes.floor}, perCycle: true},
	{key: summary.HeapObjects, noise: noise{same: 1.05, repeated: 1.25, single: 2.5, floor: 50_000}},
	{key: summary.PeakRSS, noise: sizes},
}

// A judge decides the rows of one comparison. One run a side allows no test, so a
// change must then be large, clear of both ranges and, for a time, backed by a count.
type judge struct {
	before, after        Side
	repeated, perRequest bool
	// sameWork says that both sides allocated alike, so totals can be compared.
	sameWork bool
	// counted holds the results that counts gave, which can vouch for a time.
	counted map[Result]bool
}

// newJudge finds what holds for all rows: whether the work was the same, and which
// way the counts went.
func newJudge(before, after Side) *judge {
	j := &judge{before: before, after: after, counted: map[Result]bool{}}
	j.repeated = len(before.Runs) > 1 && len(after.Runs) > 1
	j.perRequest = before.values(summary.Requests, "") != nil && after.values(summary.Requests, "") != nil
	if b, a := before.quantity(summary.Allocated), after.quantity(summary.Allocated); b != nil && a != nil {
		j.sameWork = !j.beyondDoubt(measure{key: summary.Allocated, perCycle: true}, b.Value, a.Value) ||
			factor(b.Value, a.Value) <= counts.single
	}
	for _, m := range measures {
		if row := (Row{Result: Inconclusive}); !m.noise.timed && (m.noise == counts || m.key == summary.HeapObjects) {
			j.decide(m, &row)
			j.counted[row.Result] = true
		}
	}
	return j
}

// fewCycles reports whether the sides differ by a cycle or two, out of almost none.
func (j *judge) fewCycles() bool {
	b, a := j.before.quantity(summary.Cycles), j.after.quantity(summary.Cycles)
	return b.AtMost(chanceCycles) && a.AtMost(chanceCycles) && b.Value != a.Value
}

// requestsDiffer reports whether the runs' counts of requests are known, and are not all one number.
func (j *judge) requestsDiffer() bool {
	all := slices.Concat(j.before.values(summary.Requests, ""), j.after.values(summary.Requests, ""))
	return j.perRequest && slices.Min(all) != slices.Max(all)
}

// row has both sides' values, and no result yet.
func (j *judge) row(m measure) Row {
	return Row{Key: m.key, Before: j.before.quantity(m.key), After: j.after.quantity(m.key), Result: Inconclusive}
}

// decide fills in a row. A total is taken per request where it can be, and must
// otherwise agree with its rate.
func (j *judge) decide(m measure, row *Row) {
	var per summary.Key
	if m.total && j.perRequest {
		per = summary.Requests
	}
	row.Result, row.Change, row.P = j.weigh(m, per)
	if b, a := j.before.values(m.key, per), j.after.values(m.key, per); m.total && j.requestsDiffer() &&
		b != nil && a != nil {
		row.BeforePerRequest, row.AfterPerRequest = new(stats.Median(b)), new(stats.Median(a))
	}
	// A log's length says how long somebody recorded, not how long the work took.
	if m.key == summary.Duration && !j.perRequest && row.Result != Same &&
		(!j.before.ranToItsEnd() || !j.after.ranToItsEnd()) {
		row.Result = Inconclusive
	}
	if !m.total || j.perRequest || j.sameWork {
		return
	}
	// The work is unknown, so a total may differ just because one side ran longer.
	rate, change, _ := j.weigh(m, summary.Duration)
	if length, _, _ := j.weigh(measure{key: summary.Duration, noise: times}, ""); length != Same {
		row.perSecond = change
	}
	if row.Result != Same && rate != row.Result {
		row.Result = Inconclusive
	}
}

// weigh compares a key, divided by per if that is named. The change and p are nil
// where they cannot be worked out.
func (j *judge) weigh(m measure, per summary.Key) (result Result, change, p *float64) {
	before, after := j.before.values(m.key, per), j.after.values(m.key, per)
	if before == nil || after == nil {
		return Inconclusive, nil, nil
	}
	test := stats.Compare(before, after)
	b, a := test.Before.Center, test.After.Center
	// A percentage that was rounded down to nothing is no base for a ratio.
	rounded := m.key == summary.LifetimeShare
	if b > 0 && (a > 0 || !rounded) {
		change = new(a/b - 1)
	}
	direction, ratio := Better, factor(b, a)
	if a > b != m.moreIsBetter {
		direction = Worse
	}
	shown := math.Abs(a-b) >= m.noise.floor
	if j.repeated {
		// Many rows are tested at once, so a bare 5% would often fire by chance.
		apart := test.Before.High < test.After.Low || test.After.High < test.Before.Low
		shown = shown && ratio >= m.noise.repeated && test.Differs() && (apart || *test.P < stats.Alpha/10)
		if m.perCycle || rounded {
			shown = shown && j.beyondDoubt(m, b, a)
		}
	} else {
		shown = shown && ratio >= m.noise.single && j.beyondDoubt(m, b, a) &&
			(!m.noise.timed || j.counted[direction] || j.standsAlone(m, ratio, direction))
	}
	switch {
	case shown:
		return direction, change, test.P
	case ratio <= m.noise.same:
		return Same, change, test.P
	}
	return Inconclusive, change, test.P
}

// standsAlone reports whether one run's time changed too much to need a count
// that agrees.
func (j *judge) standsAlone(m measure, ratio float64, direction Result) bool {
	before, after := j.before.Runs[0].Summary, j.after.Runs[0].Summary
	if !before.Get(summary.Cycles).AtLeast(summary.TrendCycles) ||
		!after.Get(summary.Cycles).AtLeast(summary.TrendCycles) {
		return false
	}
	if m.key != summary.PauseMax && m.key != summary.PauseTotal {
		return ratio >= overwhelming
	}
	if len(before.Timeline.Cycles) == 0 || len(after.Timeline.Cycles) == 0 {
		return false // counters do not show the usual pause
	}
	pause := func(c *gc.Cycle) float64 { return c.Pause().Seconds() }
	short, long := before.Timeline.Median(pause), after.Timeline.Median(pause)
	if direction == Better {
		short, long = long, short
	}
	return short > 0 && long >= max(usualPauseRatio*short, extreme.floor)
}

// beyondDoubt reports whether two values differ by more than their own ranges,
// and than the chance of where the last cycles happened to fall.
func (j *judge) beyondDoubt(m measure, before, after float64) bool {
	bounds := func(side Side, value float64) (low, high float64) {
		q, cycles := side.quantity(m.key), side.quantity(summary.Cycles)
		if q.Value == 0 {
			return 0, q.High
		}
		low, high = value*q.Low/q.Value, value*q.High/q.Value
		if cycles == nil || cycles.Value == 0 {
			return low, high
		}
		switch t := side.Runs[0].Summary.Timeline; {
		case m.key == summary.Cycles || m.key == summary.RequestsPerCycle:
			chance := 1 / math.Sqrt(cycles.Value)
			return low * (1 - chance/2), high * (1 + chance)
		case m.perCycle && t.Uptime && (t.TailSeconds == nil || m.noise != counts):
			return low, high * (1 + 4/cycles.Value)
		}
		return low, high
	}
	beforeLow, beforeHigh := bounds(j.before, before)
	afterLow, afterHigh := bounds(j.after, after)
	if m.key == summary.LifetimeShare {
		// Neighbouring whole percents may be a hair apart.
		return 1.001*beforeHigh < afterLow || 1.001*afterHigh < beforeLow
	}
	return beforeHigh <= afterLow || afterHigh <= beforeLow
}

// factor is the larger value divided by the smaller.
func factor(a, b float64) float64 {
	if a == b {
		return 1
	}
	return max(a, b) / min(a, b)
}

// notes say how far the rows can be trusted, and what would confirm more.
func (j *judge) notes() []string {
	notes := []string{}
	if !j.repeated {
		notes = append(notes, "With one run a side there is no test of significance, so only large changes count. "+
			"A time counts only where a count agrees, or where the change is very large. "+
			"Five runs a side can confirm smaller changes.")
	} else if min(len(j.before.Runs), len(j.after.Runs)) < enoughRuns {
		notes = append(notes, "Values are medians. With fewer than five runs a side, only large changes can show.")
	}
	switch {
	case j.requestsDiffer():
		notes = append(notes, "The runs served different numbers of requests, so totals are compared per request.")
	case !j.perRequest && j.sameWork:
		notes = append(notes, "Both sides allocated about the same, so their work is assumed to be the same.")
	case !j.perRequest:
		notes = append(notes, "The work done is unknown, so a total counts only where its rate per second agrees. "+
			"Pass --requests to compare by work.")
	}
	return notes
}
