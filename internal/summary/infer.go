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
	mib                     = float64(units.MiB)
	earlyGoals, recentGoals = 200, 2000
	// Above this, a goal is more likely to come from GOGC=off under a limit.
	likelyGOGC = 10000
)

// A sighting is one heap goal, and what it says of GOGC.
type sighting struct {
	goal float64
	// low and high bound the GOGC that would give this goal without a limit.
	low, high float64
	// starved says that the goal left no room above the marked heap.
	starved bool
}

// A settingFit is the setting that explains a timeline's heap goals best.
type settingFit struct {
	gogc, limit quantity.Quantity
	varies      bool
}

func (f settingFit) limited() bool { return f.limit.Value > 0 }

func (f settingFit) allows(gogc int) bool { return f.gogc.Value == float64(gogc) }

// inferSetting tries a few settings against the goals. The expected one wins a tie.
func inferSetting(t Timeline, runtime gc.Version, expected gc.Setting) (settingFit, bool) {
	if !t.Gives(gc.HasHeap | gc.HasGoal) {
		return settingFit{}, false
	}
	noLimit := quantity.Between(-1, -1, -1, quantity.Assumed, "no sign of one in "+t.From)
	if t.Last().Goal >= gc.NoGoal {
		return settingFit{gogc: quantity.Between(gc.Off, gc.Off, gc.Off, quantity.Estimated, t.From), limit: noLimit}, true
	}
	sightings := sightGoals(t, true)
	if len(sightings) == 0 {
		return settingFit{}, false
	}
	mayLimit := !runtime.Before(gc.FirstWithLimit)
	best := bestTrial(sightings, expected, mayLimit)
	// Allowing for Go 1.7 and older admits a higher GOGC, which is believed only
	// where the later formula fails.
	if !t.Gives(gc.HasRoots) && !runtime.Before(8) && best.gogc != float64(expected.GOGC) {
		later := sightGoals(t, false)
		if tr := bestTrial(later, expected, mayLimit); tr.explains(later) >= 0.8 {
			best, sightings = tr, later
		}
	}
	fit := settingFit{limit: noLimit}
	if last := sightings[max(0, len(sightings)-TrendCycles):]; len(sightings) > TrendCycles {
		stale := best.explains(last) < 0.4
		fit.varies = stale || best.explains(sightings) < 0.5
		if stale {
			best = bestTrial(last, expected, mayLimit)
		}
	}
	fit.gogc = best.gogcQuantity(t.From)
	if best.cap > 0 {
		limit := gc.LimitForGoal(best.cap, float64(t.Last().Stacks))
		low := best.cap
		if best.allStarved {
			low /= 2 // the goal never falls below the live heap, however low the limit
		}
		fit.limit = quantity.Between(math.Round(limit/mib)*mib, low, 1.4*limit, quantity.Estimated, t.From)
	}
	return fit, true
}

// sightGoals looks at the first goals, which show GOGC before any limit binds,
// and at the most recent ones.
func sightGoals(t Timeline, mayBeGo7 bool) (sightings []sighting) {
	parts := []Timeline{t}
	if len(t.Cycles) > earlyGoals+recentGoals {
		parts = []Timeline{t, t.Recent(recentGoals)}
		parts[0].Cycles = t.Cycles[:earlyGoals]
	}
	for _, part := range parts {
		for previous, c := range part.Pairs() {
			if c.Gives(gc.HasGoal) && c.Goal > 0 && c.Goal < gc.NoGoal {
				sightings = append(sightings, sightGoal(previous, c, float64(t.Step), mayBeGo7))
			}
		}
	}
	return sightings
}

// sightGoal inverts goal = max(marked + (marked + roots) × g, 4 MiB × g).
func sightGoal(previous, c *gc.Cycle, step float64, mayBeGo7 bool) sighting {
	goal, marked := float64(c.Goal), float64(previous.Marked)
	// Go 1.19 prints more stack than it counts.
	rootsLow, rootsHigh := float64(previous.Stacks/2+previous.Globals), float64(previous.Stacks+previous.Globals)+2*step
	slack, push, least := 0.002*goal, 0.0, marked
	switch {
	case step == 0 && !c.Gives(gc.HasRoots):
		rootsHigh = 2*mib + 0.05*marked
	case !c.Gives(gc.HasRoots):
		rootsHigh, slack = 0, 0.02*goal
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
	return sighting{
		goal:    goal + step/2,
		low:     percent(goal-slack-push, marked+step, rootsHigh),
		high:    percent(goal+step+slack, least, rootsLow),
		starved: previous.Marked > 0 && goal <= marked*1.005+step,
	}
}

// A trial is a setting, scored against the sightings.
type trial struct {
	gogc       float64 // +Inf for off
	cap        float64 // the goal under the limit; 0 without one
	allStarved bool
	// low and high bound GOGC by the goals that it decided; 0 where none did.
	low, high float64
	score     float64
}

func bestTrial(sightings []sighting, expected gc.Setting, mayLimit bool) trial {
	third := (len(sightings) + 2) / 3
	candidates := []float64{float64(expected.GOGC), gc.DefaultGOGC}
	if expected.GOGC == gc.Off {
		candidates[0] = math.Inf(1)
	}
	for _, part := range [][]sighting{sightings, sightings[:min(third, TrendCycles)], sightings[len(sightings)-third:]} {
		if gogc, ok := commonGOGC(part); ok {
			candidates = append(candidates, gogc)
		}
	}
	best := trial{score: math.Inf(-1)}
	for i, gogc := range append(candidates, math.Inf(1)) {
		tr := try(gogc, sightings, mayLimit)
		// People choose round numbers; a steady heap under a limit mimics an odd one.
		switch {
		case i == 0:
			tr.score += 0.6 * tr.explains(sightings)
		case math.IsInf(gogc, 1):
		case gogc > likelyGOGC && mayLimit:
			tr.score--
		case math.Mod(gogc, 5) != 0 || gogc > 100 && math.Mod(gogc, 25) != 0:
			tr.score -= 0.1 * float64(len(sightings))
		}
		tr.score -= 0.5 * float64(len(sightings)) * (1 - tr.explains(sightings))
		if tr.cap > 0 && expected.Limit == gc.NoLimit {
			tr.score -= 0.9
		}
		if tr.score > best.score && (tr.cap > 0 || !math.IsInf(gogc, 1)) {
			best = tr
		}
	}
	return best
}

func try(gogc float64, sightings []sighting, mayLimit bool) trial {
	tr := trial{gogc: gogc}
	var held, starved []float64
	for _, s := range sightings {
		if s.starved && s.high < gogc {
			starved = append(starved, s.goal)
		} else if s.high < gogc {
			held = append(held, s.goal)
		}
	}
	if mayLimit && len(held)+len(starved) >= min(2, len(sightings)) {
		if tr.allStarved = len(held) == 0; tr.allStarved {
			tr.cap = slices.Min(starved)
		} else {
			tr.cap = stats.Median(held)
		}
	}
	var lows, highs []float64
	for _, s := range sightings {
		if tr.byGOGC(s) {
			tr.score++
			lows, highs = append(lows, s.low), append(highs, s.high)
		} else if tr.byLimit(s) {
			tr.score += 0.95
		}
	}
	if len(lows) > 0 {
		tr.low, tr.high = slices.Max(lows), slices.Min(highs)
	}
	if tr.cap > 0 && tr.score-float64(len(lows)) < 0.5*float64(len(held)+len(starved)) {
		return try(gogc, sightings, false) // low goals, but at no one level
	}
	return tr
}

func (tr trial) byGOGC(s sighting) bool {
	return s.low <= tr.gogc && tr.gogc <= s.high && (tr.cap == 0 || s.goal <= 1.15*tr.cap+mib)
}

// byLimit allows for the runtime's other memory, which moves the goal a little.
func (tr trial) byLimit(s sighting) bool {
	return tr.cap > 0 && s.high < tr.gogc && (s.starved || math.Abs(s.goal-tr.cap) <= 0.12*tr.cap+mib)
}

func (tr trial) explains(sightings []sighting) (share float64) {
	for _, s := range sightings {
		if tr.byGOGC(s) || tr.byLimit(s) {
			share += 1 / float64(len(sightings))
		}
	}
	return share
}

func (tr trial) gogcQuantity(from string) quantity.Quantity {
	gogc := tr.gogc
	if math.IsInf(gogc, 1) {
		gogc = gc.Off
	}
	if tr.high == 0 {
		return quantity.Between(gogc, gogc, gogc, quantity.Assumed, "no goal in "+from+" shows it")
	}
	return quantity.Between(gogc, math.Ceil(tr.low), math.Floor(tr.high), quantity.Estimated, from)
}

// commonGOGC is the roundest GOGC among those that most sightings allow.
func commonGOGC(sightings []sighting) (float64, bool) {
	var lows, highs []float64
	for _, s := range sightings {
		if !s.starved {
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
