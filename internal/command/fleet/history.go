package fleet

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/capture/promapi"
	"github.com/gctriage/gctriage/internal/summary"
)

// The window's few readings cannot tell a leak from a daily wave, nor show one that restarts cut into pieces.
// So a service that may leak gets two more histories of a few series: a fine one and a long one.
const (
	day = 24 * time.Hour
	// The fine one is of the window, or its last day.
	recentSteps = 240
	// The long one has the same day of last week.
	longHistory, longSteps = 8 * day, 8 * 48
	// Beside the chosen instances, each has so many of those that lived longest, and of those that ended last.
	others = "2, "
)

// A life is one process in a history.
type life struct {
	// instance is the identity of its own.
	instance string
	running  bool
	levels   [gauges][]summary.Point
}

// A gauge is something that can leak.
type gauge int

const (
	heapGauge gauge = iota
	goroutineGauge
	gauges
)

const noHistory = "Some histories could not be read, so a daily rise may look like a leak, and restarts may hide a leak"

// findSlowRises is for leaks that the window's noise hides. Such a service would be advised a smaller limit.
func (c *collector) findSlowRises(ctx context.Context) error {
	for _, level := range []func(scope) string{
		func(q scope) string { return q.size("avg_over_time") },
		func(q scope) string { return q.over("avg_over_time", goroutines) },
	} {
		err := c.ofServices(c.ordered, c.atEnd(ctx), func(q scope) string { return q.worst(q.gainsDaily(level)) },
			func(s *service, row promapi.Series) {
				s.gainsDaily = true
				s.choose(s.instances[identity(row.Labels)])
			}, func(_ *service, err error) { _ = c.optional(err, noHistory) })
		if err := c.optional(err, noHistory); err != nil {
			return err
		}
	}
	return nil
}

// mayLeak picks the services whose history is worth its cost to the server.
func (s *service) mayLeak() bool {
	// A level that restarts cut down moves by swing, and one that leaks for a day by gain.
	const swing, gain = 1.25, 1.03
	for _, l := range s.lifetimes {
		for g := range gauges {
			levels, trend := g.levelsIn(l), g.trendIn(l.summary)
			if len(levels) == 0 {
				continue
			}
			n, top := len(levels), max(slices.Max(levels), [gauges]float64{s.peaks[goal].value, 0}[g])
			daily := l.end().Sub(l.start()) > day*9/10 &&
				(levels[n-1] > gain*levels[0] || mean(levels[n/2:]) > gain*mean(levels[:n/2]))
			cut := len(s.lifetimes) > 1 && top > swing*slices.Min(levels)
			late := levels[n-1] > swing*stats.Median(levels)
			if trend.Is(summary.Rising) || trend.InDoubt() || creeps(levels) || daily || cut || late {
				return true
			}
		}
	}
	return len(s.lifetimes) > 0 && (s.gainsDaily || len(s.lifetimes[0].summary.Exits.Kills) > 0)
}

// levelsIn are in proportion to the gauge.
func (g gauge) levelsIn(l *lifetime) (levels []float64) {
	if g == goroutineGauge {
		return values(l.goroutines())
	}
	for _, scrape := range l.scrapes {
		levels = append(levels, float64(height(scrape)))
	}
	return levels
}

// creeps reports a rise that is clear of the noise, though perhaps too slow to count within the window.
func creeps(levels []float64) bool {
	const least, standardErrors = 1.003, 3
	third := len(levels) / 3
	if third < lately {
		return false
	}
	var moves []float64
	for i := 1; i < len(levels); i++ {
		moves = append(moves, math.Abs(levels[i]-levels[i-1]))
	}
	// The usual move is about one standard deviation.
	noise := standardErrors * stats.Median(moves) * math.Sqrt(2/float64(third))
	return stats.Median(levels[len(levels)-third:]) > least*stats.Median(levels[:third])+noise
}

func values(points []summary.Point) []float64 {
	all := make([]float64, len(points))
	for i, p := range points {
		all[i] = p.Value
	}
	return all
}

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

func (c *collector) readHistories(ctx context.Context) error {
	suspects := slices.DeleteFunc(slices.Clone(c.ordered),
		func(s *service) bool { return s.unjudged != "" || !s.mayLeak() })
	end := c.data.end
	recent := newGrid(end.Add(-min(day, end.Sub(c.data.start()))), end, recentSteps)
	err := c.readHistory(ctx, suspects, recent, func(s *service, l *life) { s.recent = append(s.recent, l) })
	if err != nil {
		return err
	}
	long := newGrid(end.Add(-max(longHistory, c.scope.window)), end, longSteps)
	return c.readHistory(ctx, suspects, long, func(s *service, l *life) { s.long = append(s.long, l) })
}

// A track is one instance's series in a history.
type track struct {
	*instance
	of     *service
	points map[measure]promapi.Points
}

func (c *collector) readHistory(ctx context.Context, suspects []*service, g grid, keep func(*service, *life)) error {
	var instances []*instance
	tracks, measures := map[string]*track{}, []measure{counter, goroutines}
	add := func(s *service, in *instance) {
		if key := identity(in.labels); tracks[key] == nil {
			tracks[key], instances = &track{in, s, map[measure]promapi.Points{}}, append(instances, in)
		}
	}
	for _, s := range suspects {
		if m, _ := s.heapMeasure(); m != heap && !slices.Contains(measures, m) {
			measures = append(measures, m)
		}
		for _, in := range s.chosen {
			add(s, in)
		}
	}
	err := c.ofServices(suspects, c.atEnd(ctx), func(q scope) string {
		q.window = c.end.Sub(g.start())
		lastSeen := fmt.Sprintf("max_over_time((%s)[%.0fs:%.0fs])", q.taken(), q.window.Seconds(), g.step.Seconds())
		return either(q.aggregate("topk", others+q.seen()), q.aggregate("topk", others+lastSeen+" unless "+q.up()))
	}, func(s *service, row promapi.Series) {
		add(s, &instance{labels: row.Labels, up: s.instances[identity(row.Labels)].isUp()})
	}, func(_ *service, err error) { _ = c.optional(err, noHistory) })
	if err := c.optional(err, noHistory); err != nil {
		return err
	}

	matchers := map[measure]func(string) bool{}
	for _, m := range measures {
		matchers[m] = matcherOf(c.scope.of(suspects).names(m)).MatchString
	}
	err = c.ofInstances(instances, c.on(ctx, g), func(q scope) string {
		// A bare selector would repeat the last reading of a process that has ended.
		return "last_over_time(" + q.series(strings.Join(q.names(measures...), "|")) + inSeconds(g.step) + ")"
	}, func(row promapi.Series) {
		for m, matches := range matchers {
			if t := tracks[identity(row.Labels)]; t != nil && matches(row.Name) && len(row.Points) > len(t.points[m]) {
				t.points[m] = row.Points
			}
		}
	}, func(_ *instance, err error) { _ = c.optional(err, noHistory) })
	// One reading of the heap may be half garbage. The least of a step has almost none.
	byHeap := slices.DeleteFunc(slices.Clone(instances), func(in *instance) bool {
		m, _ := tracks[identity(in.labels)].of.heapMeasure()
		return m != heap
	})
	if err == nil {
		err = c.ofInstances(byHeap, c.on(ctx, g), func(q scope) string {
			q.window = g.step
			return q.over("min_over_time", heap)
		}, func(row promapi.Series) {
			if t := tracks[identity(row.Labels)]; t != nil {
				t.points[heap] = row.Points
			}
		}, func(_ *instance, err error) { _ = c.optional(err, noHistory) })
	}
	for _, in := range instances {
		t := tracks[identity(in.labels)]
		for _, l := range t.lives() {
			keep(t.of, l)
		}
	}
	return c.optional(err, noHistory)
}

func (in *instance) isUp() bool { return in != nil && in.up }

// heapMeasure is what shows the service's live heap best, and the share of it that is live.
func (s *service) heapMeasure() (measure, float64) {
	l := s.lifetimes[0]
	setting, last := l.summary.Setting(), &l.scrapes[len(l.scrapes)-1]
	// A goal that a limit holds says nothing of the live heap.
	const nearLimit = 0.8
	held := setting.GOGC == gc.Off || setting.Limit != gc.NoLimit &&
		s.peaks[goal].value > nearLimit*float64(setting.Limit)
	switch {
	case last.Marked != nil:
		return live, 1
	case last.Goal == nil, held && last.HeapAlloc != nil:
		return heap, 1
	}
	return goal, 100 / float64(100+max(0, setting.GOGC))
}

// lives splits a track where its counter falls.
func (t *track) lives() (all []*life) {
	var restarts []int64
	for i, p := range t.points[counter] {
		if i > 0 && p.Value < t.points[counter][i-1].Value {
			restarts = append(restarts, p.UnixMilli)
		}
	}
	for range len(restarts) + 1 {
		all = append(all, &life{instance: identity(t.labels)})
	}
	all[len(restarts)].running = t.up
	m, share := t.of.heapMeasure()
	for g, points := range [gauges]promapi.Points{t.points[m], t.points[goroutines]} {
		for _, p := range points {
			n, _ := slices.BinarySearch(restarts, p.UnixMilli+1)
			if p.Value < float64(gc.NoGoal) {
				level := summary.Point{Seconds: float64(p.UnixMilli) / 1000,
					Value: [gauges]float64{share, 1}[g] * p.Value}
				all[n].levels[g] = append(all[n].levels[g], level)
			}
		}
	}
	for _, l := range all {
		if m == heap {
			takeFloors(l.levels[heapGauge])
		}
	}
	return all
}

// takeFloors lowers each reading of the heap to the least of it and the next few, which has little garbage.
func takeFloors(points []summary.Point) {
	few := min(5, len(points)/summary.TrendCycles)
	for i := range points {
		for _, next := range points[i:min(i+few, len(points))] {
			points[i].Value = min(points[i].Value, next.Value)
		}
	}
}
