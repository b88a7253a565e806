package fleet

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

func (g gauge) trendIn(s *summary.Summary) *summary.Trend {
	return [gauges]*summary.Trend{s.HeapTrend, s.GoroutineTrend}[g]
}

func (g gauge) fit(points []summary.Point) *summary.Trend {
	if g == heapGauge {
		return summary.FitHeap(points, fromMetrics)
	}
	return summary.FitGoroutines(points, fromMetrics)
}

// A leakJudge weighs one gauge of a service against its histories.
type leakJudge struct {
	*service
	gauge
	// changed is when its version last did, and end that of its data. The first may be zero.
	changed, end time.Time
	killed       bool
}

// judgeLeaks replaces each process's trends by those that the histories bear out. It returns notes
// on a rise that they explain.
func (s *service) judgeLeaks(rollout *summary.Rollout, end time.Time) (notes []string) {
	if s.recent == nil && s.long == nil {
		return nil
	}
	for _, l := range s.lifetimes {
		var trends [gauges]*summary.Trend
		for g := range gauges {
			j := leakJudge{service: s, gauge: g, end: end, killed: len(l.summary.Exits.Kills) > 0}
			if rollout != nil {
				j.changed = rollout.At
			}
			var note string
			if trends[g], note = j.trendOf(l); note != "" && len(notes) < int(gauges) {
				notes = append(notes, note)
			}
		}
		l.summary = l.summary.WithTrends(trends[heapGauge], trends[goroutineGauge])
	}
	return notes
}

// trendOf also raises the process's peak live heap to one that the history shows.
func (j leakJudge) trendOf(l *lifetime) (_ *summary.Trend, note string) {
	t, instance := j.trendIn(l.summary), identity(l.instance.labels)
	if !l.running { // what it showed counts through the ones that run
		if t.Is(summary.Rising) || t.InDoubt() {
			return nil, ""
		}
		return t, ""
	}
	// The window's few readings miss a rise that is late or noisy, and the bend of one that is ending.
	if fine := j.runningIn(j.recent, instance); len(fine) >= 2*summary.TrendCycles {
		if closer := j.fit(fine); closer.Is(summary.Rising) && (!t.Is(summary.Rising) || closer.Seconds < t.Seconds/2) {
			t = closer
		}
		if t.Is(summary.Rising) && !j.killed && levelsOff(fine, t) && j.clearOfLimits(l.summary, t.Last) {
			ended := *t
			ended.Course, t = summary.Level, &ended
		}
	}
	for _, lives := range [][]*life{j.recent, j.long} {
		own := slices.DeleteFunc(slices.Clone(lives), func(other *life) bool { return other.instance != instance })
		if again := cmp.Or(j.recurring(own), j.recurring(lives)); again != nil {
			t = again
			break
		}
	}
	// No daily wave rises for so long.
	const longRise = 13 * 3600
	lasted := false
	if long := j.runningIn(j.long, instance); long != nil {
		if daily := j.dayOnDay(long); daily != nil {
			return daily, ""
		}
		slow := j.fit(long)
		if lasted = slow.Is(summary.Rising) && slow.Seconds > longRise; lasted && !t.Is(summary.Rising) &&
			creeps(j.levelsIn(l)) {
			t = slow
		}
	}
	if j.killed || !t.Is(summary.Rising) && !t.InDoubt() {
		return t, ""
	}
	what, format := "The live heap", func(v float64) string { return units.Bytes(v).String() }
	if j.gauge == goroutineGauge {
		what, format = "The number of goroutines", func(v float64) string { return units.Count(int64(v)) }
	}
	explained := *t
	// Noise can pass for a pause in a long, slow rise, so that is no precedent for itself.
	earlier := slices.DeleteFunc(slices.Clone(j.long), func(other *life) bool { return lasted && other.running })
	if level := j.precedent(t, earlier); level > 0 && j.clearOfLimits(l.summary, level) {
		if explained.Course = summary.Level; j.gauge == heapGauge && l.summary.Get(summary.LivePeak).Below(level) {
			l.summary = l.summary.With(summary.LivePeak, quantity.Point(level, quantity.Estimated, "earlier metrics"))
		}
		return &explained, fmt.Sprintf("%s rose to %s, but it has reached %s before and stopped there. "+
			"So this is probably load, or a cache that fills.", what, format(t.Last), format(level))
	}
	if t.Runs == 0 && !lasted && j.followsLoad(l, t) {
		explained.Course = summary.Unsure
		return &explained, what + " rose with the load, and the server's history does not show whether it falls again."
	}
	return t, ""
}

// runningIn gives the levels of an instance's present process in a history, or nil.
func (j leakJudge) runningIn(lives []*life, instance string) []summary.Point {
	for _, l := range lives {
		if l.instance == instance && l.running {
			return l.levels[j.gauge]
		}
	}
	return nil
}

// A rise is one life with its trend, which may be nil.
type rise struct {
	*life
	*summary.Trend
	began, ended float64
}

// lately is how many of the last lives say what the service does now.
const lately = 3

// recurring is the trend of a leak that restarts cut into a sawtooth, or nil.
func (j leakJudge) recurring(lives []*life) *summary.Trend {
	var all, rising []rise
	var lengths, slopes []float64
	for _, l := range lives {
		if points := l.levels[j.gauge]; len(points) > 0 {
			all = append(all, rise{l, j.fit(points), points[0].Seconds, points[len(points)-1].Seconds})
		}
	}
	slices.SortStableFunc(all, func(a, b rise) int { return cmp.Compare(a.ended, b.ended) })
	for i, r := range all {
		// So few readings are never sure by themselves.
		few := len(r.levels[j.gauge]) < summary.TrendCycles
		if (r.Is(summary.Rising) || r.Is(summary.Unsure) && few) &&
			(r.running || risesToTheEnd(r.levels[j.gauge]) && j.startsLowAfter(r, all[i+1:])) {
			rising, lengths = append(rising, r), append(lengths, r.ended-r.began)
		}
	}
	if rising == nil {
		return nil
	}
	// A life of half the usual length would have shown the rise.
	usual, rose := stats.Median(lengths), func(r rise) bool { return slices.Contains(rising, r) }
	telling := slices.DeleteFunc(all, func(r rise) bool {
		return !rose(r) && (r.Trend == nil || r.ended-r.began < usual/2)
	})
	// A young cache rises too, so the lives that have ended must agree among themselves.
	ended := slices.DeleteFunc(slices.Clone(telling), func(r rise) bool { return r.running })
	ended, telling = ended[max(0, len(ended)-lately):], telling[max(0, len(telling)-lately):]
	if all := len(ended); 2*len(slices.DeleteFunc(ended, rose)) >= all {
		return nil
	}
	last, runs, sure := telling[len(telling)-1], 0, 0
	for _, r := range rising {
		if !r.running {
			runs++
		}
		if slices.Contains(telling, r) {
			slopes = append(slopes, (r.Last-r.First)/max(r.Seconds, 1))
			if r.Is(summary.Rising) {
				sure++
			}
		}
	}
	replaced := last.began < float64(j.changed.Unix()) && !last.running
	stale := float64(j.end.Unix())-last.ended > 2*usual
	if !rose(last) || replaced || stale || 2*len(slopes) <= len(telling) || sure == 0 && len(slopes) < lately {
		return nil
	}
	top := 0.0
	for _, r := range telling {
		top = max(top, r.Last)
	}
	return &summary.Trend{
		Course: summary.Rising, First: top - stats.Median(slopes)*usual, Last: top, Seconds: usual,
		Readings: summary.TrendCycles, From: fromMetrics, Runs: runs,
	}
}

// risesToTheEnd tells a leak from a cache, which fills ever more slowly.
func risesToTheEnd(points []summary.Point) bool {
	const keptSlope = 0.45
	n, sixth := len(points), max(1, len(points)/6)
	slope := func(from, to int) float64 {
		gain := stats.Median(values(points[to:to+sixth])) - stats.Median(values(points[from:from+sixth]))
		return gain / (points[to].Seconds - points[from].Seconds)
	}
	return slope(min(n/2, n-sixth-1), n-sixth) >= keptSlope*slope(0, n-sixth)
}

// levelsOff reports whether a trend has slowed as a cache does, both over the whole life and over its own part of it.
func levelsOff(points []summary.Point, t *summary.Trend) bool {
	const keptGain = 0.3
	since := points[len(points)-1].Seconds - t.Seconds
	from := sort.Search(len(points), func(i int) bool { return points[i].Seconds >= since })
	own := values(points[from:])
	quarter := func(i int) float64 { return mean(own[i*len(own)/4 : (i+1)*len(own)/4]) }
	return len(own) >= summary.TrendCycles && !risesToTheEnd(points) &&
		quarter(3)-quarter(2) < keptGain*(quarter(1)-quarter(0))
}

// startsLowAfter reports whether a restart undid a rise. A process under more load begins where the last one ended.
func (j leakJudge) startsLowAfter(r rise, later []rise) bool {
	var next *rise
	for i := range later {
		// A new pod may start a little before the old one ends.
		if l := &later[i]; l.began > (r.began+r.ended)/2 &&
			(next == nil || math.Abs(l.began-r.ended) < math.Abs(next.began-r.ended)) {
			next = l
		}
	}
	if next == nil {
		return true
	}
	// Both begin cold, so they are compared at the same age.
	own, points := r.levels[j.gauge], next.levels[j.gauge]
	i := min(len(points)-1, len(own)/4)
	return points[i].Value-own[i].Value < (r.Last-r.First)/3
}

// dayOnDay finds a leak beneath a daily wave: at every hour, the level is above yesterday's. It is nil without one.
func (j leakJudge) dayOnDay(points []summary.Point) *summary.Trend {
	const (
		aDay = 24 * 3600.0
		// One step up shows for a day too, so nearly a day must be compared.
		leastCompared, mostCompared, leastGain = 0.9 * aDay, 3 * aDay, 0.03
		// Nearly all hours, and the last ones, keep this share of the usual gain.
		steady = 0.4
	)
	if len(points) == 0 || points[len(points)-1].Seconds-points[0].Seconds < aDay+leastCompared {
		return nil
	}
	var gains []float64
	last := points[len(points)-1]
	for _, p := range points {
		i := sort.Search(len(points), func(i int) bool { return points[i].Seconds >= p.Seconds-aDay })
		if p.Seconds-aDay >= points[0].Seconds && last.Seconds-p.Seconds <= mostCompared {
			gains = append(gains, p.Value-points[i].Value)
		}
	}
	usual, late := stats.Median(gains), stats.Median(gains[len(gains)*7/8:])
	least := [gauges]float64{float64(4 * units.MiB), 200}[j.gauge]
	if usual < max(least, leastGain*last.Value) ||
		min(late, slices.Sorted(slices.Values(gains))[len(gains)/10]) < steady*usual {
		return nil
	}
	return &summary.Trend{
		Course: summary.Rising, First: last.Value - usual, Last: last.Value, Seconds: aDay, Readings: len(points),
		From: fromMetrics,
	}
}

// precedent is a level as high as a rise has come, at which some process stopped rising and lived on; or 0.
func (j leakJudge) precedent(t *summary.Trend, lives []*life) (level float64) {
	const (
		asHigh = 0.93
		// It stopped if it then gained under this share of what the present rise would, for some hours.
		stopped, leastStop, mostStop = 0.25, 2 * 3600.0, 12 * 3600.0
	)
	span := min(max(t.Seconds, leastStop), mostStop)
	slope := (t.Last - t.First) / max(t.Seconds, 1)
	for _, l := range lives {
		points, top := l.levels[j.gauge], -1
		// The median of three ignores a spike.
		at := func(i int) float64 { return stats.Median(values(points[max(0, i-1):min(i+2, len(points))])) }
		for i := 1; i < len(points) && points[i].Seconds+span <= points[len(points)-1].Seconds; i++ {
			if top < 0 || at(i) > at(top) {
				top = i
			}
		}
		if top < 0 || at(top) < asHigh*t.Last {
			continue
		}
		highest := at(top)
		for i := top; i < len(points) && points[i].Seconds <= points[top].Seconds+span; i++ {
			highest = max(highest, at(i))
		}
		if highest-at(top) < stopped*slope*span {
			level = max(level, highest)
		}
	}
	return level
}

// clearOfLimits is for a level at which a rise stops. A leak stops at a limit too, while the collector thrashes.
func (j leakJudge) clearOfLimits(s *summary.Summary, live float64) bool {
	const most = 0.7
	if j.gauge != heapGauge {
		return true
	}
	limit := s.Setting().Limit
	_, share := j.heapMeasure() // a goal stops at the limit sooner
	return (limit == gc.NoLimit || live/share < most*float64(limit)) && !s.Get(summary.MemoryBudget).Below(live/most)
}

// followsLoad reports whether the allocation rate rose at least a third as much as a level did. A heap that
// would fill the budget as soon as it took is a risk whatever its cause.
func (g gauge) followsLoad(l *lifetime, t *summary.Trend) bool {
	const leastRise = 0.05
	third := max(2, len(l.scrapes)/3)
	if len(l.scrapes) <= third || t.First <= 0 {
		return false
	}
	early, late := allocationRate(l.scrapes[:third]), allocationRate(l.scrapes[len(l.scrapes)-third:])
	peak := l.summary.Get(summary.PeakRSS).Or(l.summary.Get(summary.RuntimeMemory).Or(0))
	full := g == heapGauge && l.summary.Get(summary.MemoryBudget).Below(peak*min(2, t.Last/t.First))
	return early > 0 && !full && late/early-1 >= max(leastRise, (t.Last/t.First-1)/3)
}
