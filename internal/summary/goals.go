package summary

import (
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
)

const (
	mib = float64(units.MiB)
	// These bound the work on a long log.
	earlyGoals, recentGoals = 200, 2000
	// Above this, a goal is more likely to come from GOGC=off under a limit.
	likelyGOGC = 10000

	// The shares of the goals that a setting must explain: to be believed over
	// Go 1.7's formula, to be the only one, and of the last few to be current.
	mostGoals, enoughGoals, currentGoals = 0.8, 0.5, 0.4
	// A limit's goal moves with the runtime's other memory, by about this share;
	// a goal further above it than aboveCap was not held by it.
	nearCap, aboveCap = 0.12, 1.15
)

// A setting scores 1 for each goal that its GOGC explains. The other scores
// are set by hand, against logs made under known settings.
const (
	// A little less, so that GOGC wins a goal that both explain.
	limitScore = 0.95
	// For each goal: one that nothing explains, and any under a GOGC that is not round.
	missPenalty, oddPenalty = 0.5, 0.1
	// Once, so that they decide only where goals are few.
	expectedBonus, newLimitPenalty = 0.6, 0.9
)

// A goalSample is one heap goal, and what it says of GOGC.
type goalSample struct {
	goal float64
	// low and high bound the GOGC that would give this goal without a limit.
	low, high float64
	// full says that the goal left no room above the marked heap.
	full bool
}

// A settingFit is the setting that explains a timeline's heap goals best.
type settingFit struct {
	gogc, limit quantity.Quantity
	varies      bool
	// eitherWay says that a limit would explain the goals as well as this GOGC does.
	eitherWay bool
}

func (f settingFit) limited() bool { return f.limit.Value > 0 }

// fitSetting tries a few settings against the goals. The expected one wins a tie,
// and a stated GOGC wins wherever it fits. It is nil where there is no goal to go by.
func fitSetting(t Timeline, runtime gc.Version, expected gc.Setting, stated bool) *settingFit {
	if !t.Gives(gc.HasHeap | gc.HasGoal) {
		return nil
	}
	noLimit := quantity.Point(float64(gc.NoLimit), quantity.Assumed, "no sign of one in "+t.From)
	if t.Last().Goal >= gc.NoGoal {
		return &settingFit{gogc: quantity.Point(gc.Off, quantity.Estimated, t.From), limit: noLimit}
	}
	samples := sampleGoals(t, true)
	if len(samples) == 0 {
		return nil
	}
	mayLimit := !runtime.Before(gc.FirstWithLimit)
	best := bestMatch(samples, expected, mayLimit)
	// Allowing for Go 1.7 and older admits a higher GOGC, which is believed only
	// where the later formula fails.
	if !t.Gives(gc.HasRoots) && !runtime.Before(8) && best.gogc != float64(expected.GOGC) {
		later := sampleGoals(t, false)
		if m := bestMatch(later, expected, mayLimit); m.explains(later) >= mostGoals {
			best, samples = m, later
		}
	}
	// A steady heap under a limit looks like one under a lower GOGC.
	if m := score(float64(expected.GOGC), samples, mayLimit); stated && expected.GOGC > 0 && m.explains(samples) >= mostGoals {
		best = m
	}
	fit := &settingFit{limit: noLimit}
	if last := samples[max(0, len(samples)-TrendCycles):]; len(samples) > TrendCycles {
		stale := best.explains(last) < currentGoals
		fit.varies = stale || best.explains(samples) < enoughGoals
		if stale {
			best = bestMatch(last, expected, mayLimit)
		}
	}
	fit.gogc = best.gogcQuantity(t.From)
	// Goals that stay at one level may as well be a limit's, under any higher GOGC.
	held := score(math.Inf(1), samples, mayLimit)
	if fit.eitherWay = best.cap == 0 && best.gogc > gc.DefaultGOGC && held.explains(samples) > mostGoals && held.byLimit(samples[0]); fit.eitherWay {
		fit.gogc.High = max(fit.gogc.High, likelyGOGC)
	}
	if best.cap > 0 {
		low := best.cap
		if best.allFull {
			low /= 2 // the goal never falls below the live heap, however low the limit
		}
		fit.limit = limitBehind(best.cap, float64(t.Last().Stacks), low, unseenUnderLimit, t.From)
	}
	return fit
}

// sampleGoals looks at the first goals, which show GOGC before any limit binds,
// and at the most recent ones.
func sampleGoals(t Timeline, mayBeGo7 bool) (samples []goalSample) {
	parts := []Timeline{t}
	if len(t.Cycles) > earlyGoals+recentGoals {
		parts = []Timeline{t, t.Recent(recentGoals)}
		parts[0].Cycles = t.Cycles[:earlyGoals]
	}
	for _, part := range parts {
		for previous, c := range part.Pairs() {
			if c.Gives(gc.HasGoal) && c.Goal > 0 && c.Goal < gc.NoGoal {
				samples = append(samples, sampleGoal(t, previous, c, mayBeGo7))
			}
		}
	}
	return samples
}

// sampleGoal inverts goal = max(marked + (marked + roots) × g, 4 MiB × g).
func sampleGoal(t Timeline, previous, c *gc.Cycle, mayBeGo7 bool) goalSample {
	goal, marked, step := float64(c.Goal), float64(previous.Marked), float64(t.Step)
	// The shares by which a goal may differ from the formula, since Go 1.18 and
	// before; the share of the heap that roots may be in a trace, which has none;
	// and the room below which a goal is the marked heap itself.
	const slackNow, slackBefore, unseenRoots, noRoom = 0.002, 0.02, 0.05, 1.005
	rootsLow := float64(previous.Stacks/2 + previous.Globals) // Go 1.19 prints more stack than it counts
	rootsHigh := float64(previous.Stacks+previous.Globals) + 2*step
	slack, push, least := slackNow*goal, 0.0, marked
	switch {
	case step == 0 && !c.Gives(gc.HasRoots):
		rootsHigh = max(usualGlobals+unseenRoots*marked, t.MostRoots)
	case !c.Gives(gc.HasRoots):
		rootsHigh, slack = 0, slackBefore*goal
		if mayBeGo7 {
			least = float64(previous.Live()) // its goal left out what was allocated during marking
		}
		if c.Goal-c.HeapStart <= units.MiB {
			push = max(mib, goal/5) // until Go 1.17 it was kept 1 MiB above the starting heap
		}
	}
	percent := func(goal, marked, roots float64) float64 {
		return 100 * max(0, min((goal-marked)/max(marked+roots, 1), goal/gc.MinimumHeap))
	}
	return goalSample{
		goal: goal + step/2,
		low:  percent(goal-slack-push, marked+step, rootsHigh),
		high: percent(goal+step+slack, least, rootsLow),
		full: previous.Marked > 0 && goal <= marked*noRoom+step,
	}
}

// A match is a setting, scored against the samples.
type match struct {
	gogc    float64 // +Inf for off
	cap     float64 // the goal under the limit; 0 without one
	allFull bool
	// low and high bound GOGC by the goals that it decided; 0 where none did.
	low, high float64
	score     float64
}

// bestMatch tries the expected GOGC, the default, those that the goals suggest, and off.
func bestMatch(samples []goalSample, expected gc.Setting, mayLimit bool) match {
	third := (len(samples) + 2) / 3
	candidates := []float64{float64(expected.GOGC), gc.DefaultGOGC}
	if expected.GOGC == gc.Off {
		candidates[0] = math.Inf(1)
	}
	for _, part := range [][]goalSample{samples, samples[:min(third, TrendCycles)], samples[len(samples)-third:]} {
		if gogc, ok := commonGOGC(part); ok {
			candidates = append(candidates, gogc)
		}
	}
	best := match{score: math.Inf(-1)}
	for i, gogc := range append(candidates, math.Inf(1)) {
		m := score(gogc, samples, mayLimit)
		// People choose round numbers; a steady heap under a limit mimics an odd one.
		switch {
		case i == 0:
			m.score += expectedBonus * m.explains(samples)
		case math.IsInf(gogc, 1):
		case gogc > likelyGOGC && mayLimit:
			m.score--
		case math.Mod(gogc, 5) != 0 || gogc > 100 && math.Mod(gogc, 25) != 0:
			m.score -= oddPenalty * float64(len(samples))
		}
		m.score -= missPenalty * float64(len(samples)) * (1 - m.explains(samples))
		if m.cap > 0 && expected.Limit == gc.NoLimit {
			m.score -= newLimitPenalty
		}
		if m.score > best.score && (m.cap > 0 || !math.IsInf(gogc, 1)) {
			best = m
		}
	}
	return best
}

// score finds the level of the goals that lie below what a GOGC would give, which
// a limit may explain, and counts the goals that the two explain together.
func score(gogc float64, samples []goalSample, mayLimit bool) match {
	m := match{gogc: gogc}
	var held, full []float64
	for _, s := range samples {
		if s.full && s.high < gogc {
			full = append(full, s.goal)
		} else if s.high < gogc {
			held = append(held, s.goal)
		}
	}
	if mayLimit && len(held)+len(full) >= min(2, len(samples)) {
		if m.allFull = len(held) == 0; m.allFull {
			m.cap = slices.Min(full)
		} else {
			m.cap = stats.Median(held)
		}
	}
	var lows, highs []float64
	for _, s := range samples {
		if m.byGOGC(s) {
			m.score++
			lows, highs = append(lows, s.low), append(highs, s.high)
		} else if m.byLimit(s) {
			m.score += limitScore
		}
	}
	if len(lows) > 0 {
		m.low, m.high = slices.Max(lows), slices.Min(highs)
	}
	if m.cap > 0 && m.score-float64(len(lows)) < enoughGoals*float64(len(held)+len(full)) {
		return score(gogc, samples, false) // low goals, but at no one level
	}
	return m
}

func (m match) byGOGC(s goalSample) bool {
	return s.low <= m.gogc && m.gogc <= s.high && (m.cap == 0 || s.goal <= aboveCap*m.cap+mib)
}

// byLimit allows for the runtime's other memory, which moves the goal a little.
func (m match) byLimit(s goalSample) bool {
	return m.cap > 0 && s.high < m.gogc && (s.full || math.Abs(s.goal-m.cap) <= nearCap*m.cap+mib)
}

func (m match) explains(samples []goalSample) (share float64) {
	for _, s := range samples {
		if m.byGOGC(s) || m.byLimit(s) {
			share += 1 / float64(len(samples))
		}
	}
	return share
}

func (m match) gogcQuantity(from string) quantity.Quantity {
	gogc := m.gogc
	if math.IsInf(gogc, 1) {
		gogc = gc.Off
	}
	if m.high == 0 {
		return quantity.Point(gogc, quantity.Assumed, "no goal in "+from+" shows it")
	}
	return quantity.Between(gogc, math.Ceil(m.low), math.Floor(m.high), quantity.Estimated, from)
}

// commonGOGC is the roundest GOGC among those that most samples allow.
func commonGOGC(samples []goalSample) (float64, bool) {
	var lows, highs []float64
	for _, s := range samples {
		if !s.full {
			lows, highs = append(lows, s.low), append(highs, s.high)
		}
	}
	slices.Sort(lows)
	slices.Sort(highs)
	var low, high float64
	most, ended := 0, 0
	for i, start := range lows {
		for highs[ended] < start {
			ended++
		}
		if open := i + 1 - ended; open > most {
			most, low, high = open, start, highs[ended]
		}
	}
	for _, unit := range []float64{1000, 100, 50, 25, 10, 5, 1} {
		if round := math.Floor(high/unit) * unit; round >= max(low, 1) {
			return round, true
		}
	}
	return max(1, math.Round(high)), most > 0
}
