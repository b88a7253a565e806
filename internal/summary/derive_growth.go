package summary

import (
	"cmp"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/sites"
)

// How long the live heap must rise to be called a leak, in seconds. A program
// that loads its data, or a job that builds its result, mostly takes less.
const (
	// This is what twenty seconds from start-up leave, after the warm-up.
	shortestRise = 12
	// A service that runs already has no warm-up in its profiles.
	shortestProfiled = 9
	// A rise that ends at the budget, or in a kill, has shown where it leads.
	shortestToBudget, shortestToKill = 3, 1.5
	// Every process begins with a rise. One that is shorter is not worth a doubt, nor is
	// a brief one in a run that was seen to its end.
	shortestDoubt = 4
)

// A profile is exact about the lines that did not change, so a smaller rise shows:
// enough for a doubt, for a leak over several steps, and for one in a single step.
var (
	noticedRise  = bar{smallestRise, unbrokenRise}
	profiledRise = bar{fastRise.amount / 2, unbrokenRise}
	pairedRise   = bar{fastRise.amount, brokenRise}
)

// heapTrend weighs all that shows the live heap's course. A log has every cycle, so
// its word stands where it is sure. Counters see the heap only through its goal, so
// they also yield to several profiles that show a rise.
func heapTrend(c *chooser) *Trend {
	logged, counted, profiled := trendOfLog(c), trendOfScrapes(c), trendOfProfiles(c)
	switch {
	case logged != nil && !logged.InDoubt():
		return logged
	case counted.Is(Rising):
		return counted
	case profiled.Is(Rising) && (profiled.Readings > 2 || !counted.Is(Level)):
		return profiled
	case logged == nil && counted.InDoubt() && profiled != nil && profiled.Readings > counted.Readings:
		return profiled
	}
	return cmp.Or(logged, counted, profiled, trendWithoutCycles(c))
}

func growthRate(c *chooser) *quantity.Quantity { return c.trend().Rate() }

func trendOfLog(c *chooser) *Trend {
	t := c.logged
	if !t.Gives(gc.HasHeap | gc.HasStart) {
		return nil
	}
	shortest := float64(shortestRise)
	if c.ending().ByKill() {
		shortest = shortestToKill
	} else if c.Usage == nil && endsAtBudget(c) {
		shortest = shortestToBudget
	}
	// Stacks count too, since they are all that a log shows of goroutines.
	live := func(i int) (float64, float64) {
		return t.Cycles[i].Start.Seconds(), float64(t.Cycles[i].Live() + t.Cycles[i].Stacks)
	}
	trend := fitGrowth(len(t.Cycles), live, shortest, fromLog)
	switch dying := shortest < shortestRise; {
	case dying && trend.InDoubt() && trend.Seconds >= shortest:
		trend.Course = Rising
	case !dying && trend.Is(Brief) && (trend.Seconds < shortestDoubt || c.Usage != nil):
		return nil
	}
	return trend
}

// endsAtBudget reports whether a log stops where the budget would have killed it.
func endsAtBudget(c *chooser) bool {
	budget, last := c.get(MemoryBudget), c.logged.Last()
	next := c.inForce().Goal(float64(last.Marked), 0, 0)
	return budget.AtLeast(float64(last.HeapEnd)) && budget.AtMost(gc.LimitForGoal(next, float64(last.Stacks)))
}

// goneNearBudget reports whether a watched process ended, fell silent or left its last capture with little of
// its budget left. That is all that a URL, or the process itself, shows of a kill.
func goneNearBudget(c *chooser) bool {
	const near = 0.8 // the last reading may be seconds before the end
	return (LastSeen(c.Captures) != "" || LastInDanger(c.Captures)) &&
		quantity.Ratio(cmp.Or(c.get(PeakRSS), c.get(RuntimeMemory)), c.get(MemoryBudget)).AtLeast(near)
}

func trendOfScrapes(c *chooser) *Trend {
	r := c.live()
	if len(r.sizes) == 0 {
		return trendOfHeapSizes(c)
	}
	if killed := c.ending().ByKill(); killed || goneNearBudget(c) {
		shortest := float64(shortestToBudget)
		if killed {
			shortest = shortestToKill
		}
		t := fitGrowth(len(r.sizes), r.at, shortest, r.last.From)
		if t.InDoubt() && t.Seconds >= shortest {
			t.Course = Rising
		}
		return t
	}
	if t := fitGrowth(len(r.sizes), r.at, shortestRise, r.last.From); !t.Is(Brief) || t.Seconds >= shortestDoubt {
		return t
	}
	return nil
}

// trendWithoutCycles is the heap's rise where no cycle ran to tell a leak from garbage.
func trendWithoutCycles(c *chooser) *Trend {
	w := c.counters
	if c.window != OfScrapes || !w.idle() || w.first.HeapAlloc == nil {
		return nil
	}
	heap := float64(*w.first.HeapAlloc)
	if !pairedRise.passed(heap, heap+w.allocated()) {
		return nil
	}
	return &Trend{Course: Unsure, First: heap, Last: heap + w.allocated(), Readings: 2, From: w.from}
}

// trendOfProfiles is as the profiles show it where the user chose them. In a capture,
// whose window is short, the counters must bear a rise out.
func trendOfProfiles(c *chooser) *Trend {
	g, w, duration := c.profiled.Growth, c.counters, c.get(Duration)
	if g == nil {
		return nil
	}
	t := levelsOf(g)
	if c.window != OfScrapes {
		return asChosen(t)
	}
	short := duration.Below(shortestProfiled)
	if short && t.Is(Level) {
		return nil
	}
	if short && t.Is(Unsure) {
		t.Course = Brief
	}
	if duration != nil && (t.Seconds == 0 || w.cycles() < lagCycles) && w.allocated() > 0 && g.Allocated > 0 {
		// The profiles lie whole cycles apart, whenever they were asked for.
		t.Seconds = duration.Value * float64(g.Allocated) / w.allocated()
	}
	t.doubtIf(short || !stillRising(c, t))
	return t
}

// asChosen keeps profiles that nothing else bears out from clearing a heap too easily.
func asChosen(t *Trend) *Trend {
	switch {
	case !t.Is(Level):
	case t.Readings == 2 && t.Last-t.First >= pairedRise.amount:
		t.Course = Unsure // a leak adds only a small share to a heap that is large already
	case t.Seconds > 0 && t.Seconds < shortestProfiled:
		return nil
	}
	return t
}

// levelsOf takes a large rise between only two profiles for a leak, as nothing more
// can be had of them.
func levelsOf(g *sites.Growth) *Trend {
	level := func(i int) (float64, float64) {
		return secondsSince(g.Levels[0].Taken, g.Levels[i].Taken), float64(g.Levels[i].Bytes)
	}
	if len(g.Levels) == 2 {
		return inOneStep(level, pairedRise, fromHeapProfile)
	}
	t := inSteps(len(g.Levels), level, noticedRise, fromHeapProfile)
	// Requests in flight move a heap by a few MiB.
	switch small := !profiledRise.passed(t.First, t.Last); {
	case t.Is(Unsure) && small:
		t.Course = Level
	case t.Is(Unsure) && !fastRise.passed(t.First, t.Last), t.Is(Rising) && small:
		t.Course = Brief
	}
	return t
}

func inOneStep(at series, least bar, from string) *Trend {
	t := inSteps(2, at, least, from)
	if t.Is(Unsure) {
		t.Course = Rising
	}
	return t
}

// A profile is a cycle behind. From this many cycles in a window, that hardly matters.
const lagCycles = 4

// stillRising tells a rise that goes on from one that has ended, which profiles show
// late, by what the last cycle found.
func stillRising(c *chooser, profiled *Trend) bool {
	w, now := c.counters, c.live().last
	if c.get(ForcedCycles).Above(0) {
		return true
	}
	if w.cycles() >= lagCycles {
		// One more cycle's rise shows in the goal only where it is large.
		step := (profiled.Last - profiled.First) / w.cycles()
		return step < brokenRise*profiled.Last || !showsLive(c, w.last) || !now.Below(profiled.Last+usualStep*step)
	}
	if w.cycles() > 1 && now.Above((1+brokenRise)*profiled.Last) {
		return true
	}
	// Or the cycles freed far less than was allocated before the last of them.
	until, length := secondsSince(w.first.Taken, w.last.LastGC), secondsSince(w.first.Taken, w.last.Taken)
	if until <= 0 || length <= 0 || w.first.HeapAlloc == nil || w.last.HeapAlloc == nil {
		return false
	}
	allocated := w.allocated() * until / length
	return allocated-w.freed() >= max(profiledRise.amount, allocated/2)
}

// secondsSince is 0 where either time is unknown.
func secondsSince(origin, at time.Time) float64 {
	if origin.IsZero() || at.IsZero() {
		return 0
	}
	return clock.Sub(at, origin).Seconds()
}
