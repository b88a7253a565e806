package summary

import (
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// settingEvidence is what the heap goals and the environment say of a setting
// that no source states. The goals outrank the environment, which a program can
// override; but they show the setting only roughly, so they replace it only
// where they contradict it.
type settingEvidence struct {
	offered map[source]offers
	// doubt goes with a guess from the last goal.
	doubt string
	// fit is nil where the timeline has no goals.
	fit *settingFit
	// ownGOGC and ownLimit say that the goals contradict the environment or the
	// default, and that no source states that part.
	ownGOGC, ownLimit bool
}

func weighSetting(c *chooser) (e settingEvidence) {
	gogc, limit := stated.offer(c, GOGC).amount(), stated.offer(c, MemoryLimit).amount()
	var guess, env, fitted offers
	envGOGC, envLimit := environmentOf(c.Exits)
	if u := c.Usage; u != nil {
		envGOGC, envLimit = u.GOGC, u.GOMEMLIMIT
	}
	expected := gc.FromEnv(envGOGC, envLimit)
	if c.runtime.Before(gc.FirstWithLimit) {
		expected.Limit = gc.NoLimit
	}
	expected = settingOver(expected, gogc, limit)
	// Cycles show the setting better than counters do.
	if e.fit = fitSetting(c.timeline, c.runtime, expected, gogc != nil); e.fit == nil && gogc == nil {
		guess, e.doubt = guessSetting(c)
	} else if e.fit == nil {
		guess = guessLimit(c, int(gogc.Value))
	} else {
		// A limit worked out from goals is good to about a fifth.
		const higher = 1.2
		otherLimit := expected.Limit == gc.NoLimit || e.fit.limit.Low > higher*float64(expected.Limit)
		e.ownGOGC = gogc == nil && e.fit.gogc.Value != float64(expected.GOGC)
		e.ownLimit = limit == nil && e.fit.limited() && otherLimit
		fitted.at(GOGC, e.fit.gogc)
		fitted.at(MemoryLimit, e.fit.limit)
	}
	// A child's environment counts only if it was seen to be a Go program.
	whole := c.Usage != nil && (c.Log != nil || c.Usage.Traced)
	if !e.ownGOGC && (whole || c.Usage == nil && envGOGC != "") {
		env.at(GOGC, quantity.Exact(float64(expected.GOGC), "environment"))
	}
	if !e.ownLimit && (whole || c.Usage == nil && envLimit != "") {
		env.at(MemoryLimit, quantity.Exact(float64(expected.Limit), "environment"))
	}
	e.offered = map[source]offers{lastGoal: guess, environment: env, goals: fitted}
	return e
}

// settingOver replaces those parts of a setting that are known.
func settingOver(s gc.Setting, gogc, limit *quantity.Quantity) gc.Setting {
	if gogc != nil {
		s.GOGC = int(gogc.Value)
	}
	if limit != nil {
		s.Limit = units.Bytes(limit.Value)
	}
	return s
}

// inForce is the chosen setting, with the default for a part that is unknown.
func (c *chooser) inForce() gc.Setting {
	return settingOver(gc.Default, c.get(GOGC), c.get(MemoryLimit))
}

// overridden reports whether a child's goals contradict its environment.
func (c *chooser) overridden() bool {
	e := c.setting
	return c.Usage != nil && c.Log != nil && e.fit != nil && (e.ownGOGC || e.ownLimit || e.fit.varies)
}

// retuned reports whether GOGC changed between the scrapes, with no governor to do it.
func (c *chooser) retuned() bool {
	last := scrapes.offer(c, GOGC)
	other := func(s recording.Scrape) bool { return s.GOGC != nil && float64(*s.GOGC) != last.Value }
	return !governed(c.Scrapes) && slices.ContainsFunc(c.Scrapes, other)
}

// provenRuntime narrows the release by a limit that was surely in force.
func (c *chooser) provenRuntime() gc.Version {
	limit, fit := c.get(MemoryLimit), c.setting.fit
	sure := limit.Is(quantity.Measured) || c.came(MemoryLimit, flags) || fit != nil && fit.limited()
	if sure && limit.AtLeast(0) {
		return c.runtime.Within(gc.Releases{Oldest: gc.FirstWithLimit})
	}
	return c.runtime
}

// The GOGC that one goal suggests is out by up to half, as the live heap is.
const (
	likeDefaultFrom, likeDefaultTo = 50, 175
	// Hardly anyone sets GOGC so low, but a limit that is too tight looks the same.
	likeLimitBelow = 20
)

// guessSetting reads GOGC from the last heap goal, where no exporter gives it,
// as /debug/vars and client_golang before 1.20 do not.
func guessSetting(c *chooser) (o offers, doubt string) {
	s, w := lastGoalIn(c.Scrapes), c.counters
	if s == nil {
		return o, ""
	}
	if *s.Goal >= gc.NoGoal {
		o.at(GOGC, quantity.Point(gc.Off, quantity.Estimated, string(s.From)))
		o.at(MemoryLimit, quantity.Point(float64(gc.NoLimit), quantity.Estimated, string(s.From)))
		return o, ""
	}
	goal, most, from := float64(*s.Goal), markedAtMost(s), "the heap goal in "+string(s.From)
	if gogc, ok := gogcOfSmallestGoal(s, w); ok {
		o.at(GOGC, quantity.Point(gogc, quantity.Estimated, from))
		return o, ""
	}
	live := sizeOr(markedHeap(s), liveBelow(c, goal, min(goal/20, most), most, min(goal/2, most)))
	gogc := 100 * (goal - live) / (live + rootsAtMost(s)/2)
	o.at(GOGC, quantity.Point(gc.DefaultGOGC, quantity.Assumed, "the default"))
	switch {
	case gogc >= likeDefaultFrom && gogc <= likeDefaultTo, gogc < likeLimitBelow && w.outgrewGoals():
		return o, "These counters do not give GOGC. They are consistent with the default of 100, which is assumed; " +
			"pass --gogc if it is another."
	case gogc < likeLimitBelow && !c.runtime.Before(gc.FirstWithLimit):
		o.at(MemoryLimit, limitBehind(goal, sizeOr(s.StackInUse, 0), goal/2, unseenUnderLimit, from))
		return o, "The heap goal leaves almost no room above the live heap, which suggests a memory limit. " +
			"Pass --gogc and --memlimit to be sure."
	}
	round := max(5, 5*math.Round(gogc/5))
	o.at(GOGC, quantity.Between(round, math.Round(round/2), 4*round, quantity.Estimated, from))
	return o, "These counters do not give GOGC, and the heap goal does not fit the default, so it is a rough estimate. " +
		"Pass --gogc and --memlimit."
}

func lastGoalIn(all []recording.Scrape) *recording.Scrape {
	return latest(all, func(s *recording.Scrape) bool { return s.Goal != nil && *s.Goal != 0 })
}

// guessLimit finds a limit that no exporter gives, in a goal far below the one that
// a known GOGC would set.
func guessLimit(c *chooser, gogc int) (o offers) {
	s := lastGoalIn(c.Scrapes)
	if s == nil || *s.Goal >= gc.NoGoal || c.runtime.Before(gc.FirstWithLimit) {
		return o
	}
	goal := float64(*s.Goal)
	least := sizeOr(markedHeap(s), 0)
	if seen := liveSeen(c); seen != nil {
		least = max(least, min(seen.Low, markedAtMost(s)))
	} else if freed, ok := c.counters.perCycle(); ok && s.ForcedCycles != nil { // forced cycles free little too
		least = max(least, goal-freed/leastRoomUsed)
	}
	const farBelow = 0.8
	if goal < farBelow*(gc.Setting{GOGC: gogc, Limit: gc.NoLimit}).Goal(least, 0, 0) {
		from := "the heap goal in " + string(s.From)
		o.at(MemoryLimit, limitBehind(goal, sizeOr(s.StackInUse, 0), goal, unseenUnderLimit, from))
	}
	return o
}

// gogcOfSmallestGoal recognises the goal of a tiny heap, 4 MiB × GOGC ÷ 100, by
// its being round to the byte. The heap must be tiny enough for that too.
func gogcOfSmallestGoal(s *recording.Scrape, w *counterWindow) (float64, bool) {
	goal := float64(*s.Goal)
	gogc := math.Round(100 * goal / gc.MinimumHeap)
	if goal != math.Floor(gc.MinimumHeap*gogc/100) {
		return 0, false
	}
	mostLive := goal / (1 + gogc/100)
	if perCycle, ok := w.perCycle(); ok {
		return gogc, perCycle >= leastRoomUsed*(goal-mostLive)
	}
	return gogc, gogc == gc.DefaultGOGC || markedAtMost(s) <= mostLive || s.Cycles != nil && *s.Cycles == 0
}

// unseenUnderLimit allows for memory that a limit counts, but no source shows:
// it has been up to 41% of a limit.
const unseenUnderLimit = 1.4

// limitBehind is the limit, in whole MiB, that would give a goal. Its range
// runs from low to a factor above.
func limitBehind(goal, stacks, low, above float64, from string) quantity.Quantity {
	limit := gc.LimitForGoal(goal, stacks)
	return quantity.Between(math.Round(limit/mib)*mib, low, above*limit, quantity.Estimated, from)
}
