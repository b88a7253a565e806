package summary

import (
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites"
)

// Goroutines come and go with the requests in flight, so the less is known of
// them, the more must pile up: in one place over several steps, in one place between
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
	if c.window == OfScrapes && c.get(Duration).Below(shortestPiling) {
		return nil, nil
	}
	judge := func(counts []int64) *Trend {
		at := func(i int) (float64, float64) { return secondsSince(g.Taken[0], g.Taken[i]), float64(counts[i]) }
		if len(counts) == 2 {
			return inOneStep(at, pilingInPair, fromGoroutines)
		}
		return inSteps(len(counts), at, pilingInSteps, fromGoroutines)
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
		all.doubtIf(!pilingUnseen.passed(all.First, all.Last))
		return all, nil
	}
	slices.SortStableFunc(piling, func(a, b sites.GoroutineGroup) int { return int(*b.Growth - *a.Growth) })
	piled.doubtIf(clientsExplain(piling))
	return piled, piling
}

// HelpersPerClient is how many goroutines may wait in one place for each client of a server.
// Most have one, and a client may have several subscriptions.
const HelpersPerClient = 2

// LongWait is above the usual timeouts: 90 s for an idle HTTP connection, and minutes for a long poll.
const LongWait = 10 * time.Minute

// clientsExplain reports whether the groups only keep step with a server's open connections.
func clientsExplain(piling []sites.GoroutineGroup) bool {
	var connections, watched int64
	for _, g := range piling {
		if g.Serving && g.Role == sites.OnNetwork {
			connections += *g.Growth
		}
		if g.WatchesClient() {
			watched += *g.Growth
		}
	}
	return !slices.ContainsFunc(piling, func(g sites.GoroutineGroup) bool {
		ordinary := []sites.Role{sites.Waiting, sites.Busy, sites.OnNetwork, sites.Ticking, sites.Supporting}
		explaining := connections
		if g.HandlesWithoutSelect() { // a stuck handler's client stays connected too
			explaining -= watched
		}
		return !slices.Contains(ordinary, g.Role) || *g.Growth > HelpersPerClient*explaining
	})
}

func (n *noter) onGoroutines() {
	if g := n.profiled.Goroutines; g != nil {
		n.when(g.LeftOut > 0, "Left out %s, cut short or from before a restart: growth cannot be read from those.",
			units.Plural(g.LeftOut, "goroutine dump"))
	}
}

// trendOfCounts follows go_goroutines, by a few readings spread over them all.
func trendOfCounts(all []recording.Scrape) *Trend {
	const steps = 4
	all = slices.DeleteFunc(slices.Clone(all), func(s recording.Scrape) bool { return s.Goroutines == nil })
	if len(all) <= steps {
		return nil
	}
	t := inSteps(steps+1, func(i int) (float64, float64) {
		s := &all[i*(len(all)-1)/steps]
		return secondsSince(all[0].Taken, s.Taken), float64(*s.Goroutines)
	}, pilingUnseen, string(all[0].From))
	t.doubtIf(t.Seconds > 0 && t.Seconds < shortestRise)
	return t
}
