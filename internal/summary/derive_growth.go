package summary

import (
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/recording"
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
	shortestToBudget, shortestToKill = 3, 0.5
)

// A profile is exact about the lines that did not change, so a smaller rise shows:
// over several steps, or else in one.
var (
	profiledRise = bar{fastRise.amount / 2, unbrokenRise}
	pairedRise   = bar{fastRise.amount, brokenRise}
)

// heapTrend weighs all that shows the live heap's course. A log has every cycle,
// so its word stands. Counters see the heap only through its goal, so they yield
// to several profiles that show a rise.
func heapTrend(c *chooser) *Trend {
	if t := trendOfLog(c); t != nil {
		return t
	}
	counted, profiled := trendOfScrapes(c), trendOfProfiles(c)
	switch {
	case counted.Is(Rising):
		return counted
	case profiled.Is(Rising) && (profiled.Readings > 2 || !counted.Is(Level)):
		return profiled
	case counted != nil:
		return counted
	case profiled != nil:
		return profiled
	}
	return trendOfEnds(c)
}

func growthRate(c *chooser) *quantity.Quantity { return c.trend().Rate() }

func trendOfLog(c *chooser) *Trend {
	t := c.logged
	if !t.Gives(gc.HasHeap | gc.HasStart) {
		return nil
	}
	shortest := float64(shortestRise)
	if c.Usage != nil && c.Usage.Killed {
		shortest = shortestToKill
	} else if c.Usage == nil && endsAtBudget(c) {
		shortest = shortestToBudget
	}
	live := func(i int) (float64, float64) { return t.Cycles[i].Start.Seconds(), float64(t.Cycles[i].Live()) }
	return fitGrowth(len(t.Cycles), live, shortest, fromLog)
}

// endsAtBudget reports whether a log stops where the budget would have killed it.
func endsAtBudget(c *chooser) bool {
	budget, last := c.get(MemoryBudget), c.logged.Last()
	next := settingOver(gc.Default, c.get(GOGC), c.get(MemoryLimit)).Goal(float64(last.Marked), 0, 0)
	return budget.AtLeast(float64(last.HeapEnd)) && budget.AtMost(gc.LimitForGoal(next, float64(last.Stacks)))
}

func trendOfScrapes(c *chooser) *Trend {
	r := c.live()
	if len(r.sizes) == 0 {
		return nil
	}
	return fitGrowth(len(r.sizes), r.at, shortestRise, r.last.From)
}

// trendOfEnds is all that two readings of the counters can show: a rise that may
// be a leak. Where no cycle ran between them, it may also be garbage.
func trendOfEnds(c *chooser) *Trend {
	r, w := c.live(), c.counted()
	var t *Trend
	switch {
	case w == nil || w.lifetime:
	case w.idle() && w.first.HeapAlloc != nil:
		heap := float64(*w.first.HeapAlloc)
		t = fewReadings(2, func(i int) (float64, float64) { return 0, heap + float64(i)*w.allocated() }, pairedRise, w.from)
	case len(r.sizes) >= 2:
		t = fewReadings(2, func(i int) (float64, float64) { return r.at(i * (len(r.sizes) - 1)) }, fastRise, r.last.From)
	}
	if !t.Is(Unsure) {
		return nil
	}
	return t
}

// trendOfProfiles believes a lone step where the user chose its two ends. A capture
// takes more, so there it needs the counters' support.
func trendOfProfiles(c *chooser) *Trend {
	g, w := c.profiled.Growth, c.counted()
	if g == nil {
		return nil
	}
	level := func(i int) (float64, float64) {
		return secondsSince(g.Levels[0].Taken, g.Levels[i].Taken), float64(g.Levels[i].Bytes)
	}
	t := fewReadings(len(g.Levels), level, profiledRise, fromHeapProfile)
	if t.Readings == 2 && t.Is(Unsure) {
		t.Course = Level
		if pairedRise.passed(t.First, t.Last) {
			t.Course = Rising
		}
	}
	if w == nil || w.lifetime {
		return t
	}
	duration := c.get(Duration)
	short := duration.Below(shortestProfiled)
	if short && t.Is(Level) {
		return nil
	}
	if duration != nil && (t.Seconds == 0 || w.cycles() < lagCycles) && w.allocated() > 0 && g.Allocated > 0 {
		// The profiles lie whole cycles apart, whenever they were asked for.
		t.Seconds = duration.Value * float64(g.Allocated) / w.allocated()
	}
	return t.doubted(short || !stillRising(c, t.Last))
}

// A profile is a cycle behind. From this many cycles in a window, that hardly matters.
const lagCycles = 4

// stillRising tells a rise in the window from one before it, which profiles show
// late, by what the last cycle found. profiled is the last profile's live heap.
func stillRising(c *chooser, profiled float64) bool {
	w := c.counters
	if w.cycles() >= lagCycles || c.get(ForcedCycles).Above(0) {
		return true
	}
	if w.cycles() > 1 && c.live().last.Above((1+brokenRise)*profiled) {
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
	return at.Sub(origin).Seconds()
}

// Goroutines come and go with the requests in flight, so the less is known of
// them, the more must pile up: in one place at every step, in one place between
// two profiles, or anywhere at all.
var (
	pilingInSteps = bar{50, 0}
	pilingInPair  = bar{200, 0.1}
	pilingUnseen  = bar{500, 0.5}
)

// shortestPiling is in seconds: a pool starts, or clients connect, in less.
const shortestPiling = 4

// goroutineTrend is that of the groups that pile up, largest rise first, or else of
// all goroutines.
func goroutineTrend(c *chooser) (*Trend, []sites.GoroutineGroup) {
	g := c.profiled.Goroutines
	if g == nil || len(g.Taken) < 2 {
		return trendOfCounts(c.Scrapes), nil
	}
	if w := c.counted(); w != nil && !w.lifetime && c.get(Duration).Below(shortestPiling) {
		return nil, nil
	}
	judge := func(counts []int64) *Trend {
		at := func(i int) (float64, float64) { return secondsSince(g.Taken[0], g.Taken[i]), float64(counts[i]) }
		t := fewReadings(len(counts), at, pilingInSteps, fromGoroutines)
		if t.Readings == 2 && pilingInPair.passed(t.First, t.Last) {
			t.Course = Rising
		}
		return t
	}
	var piling []sites.GoroutineGroup
	counts := make([]int64, len(g.Taken))
	for _, group := range g.Groups {
		if judge(group.Counts).Is(Rising) {
			piling = append(piling, group)
			for i, n := range group.Counts {
				counts[i] += n
			}
		}
	}
	all, piled := judge(g.Totals), judge(counts)
	// A pool's workers may only have moved from one place to another.
	if piling == nil || all.Last-all.First < (piled.Last-piled.First)/2 {
		return all.doubted(!pilingUnseen.passed(all.First, all.Last)), nil
	}
	slices.SortStableFunc(piling, func(a, b sites.GoroutineGroup) int { return int(*b.Growth - *a.Growth) })
	return piled, piling
}

// trendOfCounts follows go_goroutines, by a few readings spread over them all.
func trendOfCounts(all []recording.Scrape) *Trend {
	const steps = 4
	all = slices.DeleteFunc(slices.Clone(all), func(s recording.Scrape) bool { return s.Goroutines == nil })
	if len(all) <= steps {
		return nil
	}
	t := fewReadings(steps+1, func(i int) (float64, float64) {
		s := &all[i*(len(all)-1)/steps]
		return secondsSince(all[0].Taken, s.Taken), float64(*s.Goroutines)
	}, pilingUnseen, string(all[0].From))
	return t.doubted(t.Seconds > 0 && t.Seconds < shortestRise)
}
