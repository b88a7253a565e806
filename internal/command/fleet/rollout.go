package fleet

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/source/metrics"
	"github.com/gctriage/gctriage/internal/summary"
)

func (in *instance) versionLabel() string {
	return firstOf(in.labels, "version", "app_kubernetes_io_version", "service_version", "service.version",
		"app_version")
}

// versions are what several sources call a process's version, the most telling first. Each may be empty.
func (c *collector) versions(s *service, l *lifetime) []string {
	// The step that shows a reading comes after it.
	middle := l.scrapes[len(l.scrapes)/2]
	at, image := middle.Taken.Add(c.data.step-time.Millisecond).UnixMilli(), ""
	if own := c.pods.container(s, l.instance); own != nil {
		image = shortImage(newest(own.images, imageSeries, at).Labels["image"])
	}
	return []string{
		image, l.instance.versionLabel(), labelsOf(newest(l.instance.info, "target_info", at))("service_version"),
		metrics.GoVersion(labelsOf(newest(l.instance.info, "go_build_info", at))), middle.GoVersion,
	}
}

// differences are the first source's names for two versions; empty where all agree.
func differences(a, b []string) (from, to string) {
	for i := range a {
		if a[i] != b[i] && a[i] != "" && b[i] != "" {
			return a[i], b[i]
		}
	}
	return "", ""
}

// A rollout has the processes on either side of the last change of version, weightiest first.
type rollout struct {
	summary.Rollout
	before, after []*lifetime
}

// findRollout is nil where the newest process runs the same version as all the others.
func (c *collector) findRollout(s *service) *rollout {
	began := func(l *lifetime) time.Time { return cmp.Or(l.scrapes[0].Started, l.start()) }
	running := slices.DeleteFunc(slices.Clone(s.lifetimes), func(l *lifetime) bool { return !l.running })
	newest := c.versions(s, slices.MaxFunc(running, func(a, b *lifetime) int { return began(a).Compare(began(b)) }))
	r := &rollout{Rollout: summary.Rollout{Worse: []summary.Change{}}}
	var others []*lifetime
	for _, l := range s.lifetimes {
		if from, _ := differences(c.versions(s, l), newest); from != "" {
			others = append(others, l)
			continue
		}
		if r.after = append(r.after, l); r.At.IsZero() || began(l).Before(r.At) {
			r.At = began(l).UTC().Truncate(time.Second)
		}
	}
	if others == nil || !r.At.After(c.data.start()) {
		return nil
	}
	previous := c.versions(s, slices.MaxFunc(others, func(a, b *lifetime) int { return a.end().Compare(b.end()) }))
	r.From, r.To = differences(previous, newest)
	r.before = slices.DeleteFunc(others, func(l *lifetime) bool {
		from, _ := differences(c.versions(s, l), previous)
		return from != ""
	})
	r.compare(s)
	return r
}

// A step up of this much is more than replicas differ by, if it is also some amount.
const worseBy = 1.3

// compare goes by one process of each version.
func (r *rollout) compare(s *service) {
	before, after := r.before[0], r.after[0]
	for _, figure := range []struct {
		key    summary.Key
		least  float64
		levels func(*service, *lifetime) []float64
		// usual is the most that a slow rise may reach without being news.
		usual float64
	}{
		{summary.LiveHeap, float64(16 * units.MiB), liveLevels, r.usual(s, heapGauge)},
		{summary.Goroutines, 200, func(_ *service, l *lifetime) []float64 { return values(l.goroutines()) },
			r.usual(s, goroutineGauge)},
		{summary.AllocationRate, float64(4 * units.MiB), allocationLevels, math.Inf(1)},
	} {
		was, is, ok := stepUp(figure.levels(s, before), figure.levels(s, after), figure.usual)
		if ok && is-was >= figure.least {
			r.Worse = append(r.Worse, summary.Change{Measure: figure.key, Before: was, After: is})
		}
	}
	r.BeganLeak = !slices.ContainsFunc(r.before, func(l *lifetime) bool { return leaks(l.summary) }) &&
		before.summary.HeapTrend.Is(summary.Level)
	// An old leak that had come far looks level, but the new version is still below it.
	for g := range gauges {
		was, is := g.levelsIn(before), g.levelsIn(after)
		if g.trendIn(after.summary).Is(summary.Rising) && len(was) > 0 && stats.Median(was) > slices.Max(is) {
			r.BeganLeak = false
		}
	}
	kills := after.summary.Exits.Kills
	r.BeganKills = len(kills) > 0 && kills[0].At.After(r.At)
}

// usual is the highest level in the history before the change. It has no bound where the load has risen since.
func (r *rollout) usual(s *service, g gauge) (highest float64) {
	was, is := allocationLevels(s, r.before[0]), allocationLevels(s, r.after[0])
	if _, _, stepped := stepUp(was, is, math.Inf(1)); !stepped && len(was) > 0 && len(is) > 0 &&
		stats.Median(is) > worseBy*stats.Median(was) {
		return math.Inf(1)
	}
	for _, l := range s.long {
		if points := l.levels[g]; len(points) > 0 && points[0].Seconds < float64(r.At.Unix()) {
			highest = max(highest, slices.Max(values(points)))
		}
	}
	return highest
}

func leaks(s *summary.Summary) bool { return s.Growing() || s.GoroutineTrend.Is(summary.Rising) }

// stepUp reports a rise that came with the change, and lasted. A daily wave moves as much
// from one reading to the next on either side of it.
func stepUp(before, after []float64, usual float64) (was, is float64, ok bool) {
	const few, beyondAll = 3, 1.5
	if len(before) < few || len(after) < few {
		return 0, 0, false
	}
	after = after[1:] // it may be of the start-up
	late, early := before[len(before)-few:], after[:min(few, len(after))]
	was, is = stats.Median(late), stats.Median(after)
	drift := max(slices.Max(late)-slices.Min(late), slices.Max(early)-slices.Min(early))
	jump := stats.Median(early) - was
	// The two medians are up to six readings apart, over which the slope on either side goes on.
	ramp := 1.5 * max(0, late[few-1]-late[0]+early[len(early)-1]-early[0])
	distinct := jump > 2*drift || slices.Min(early)-ramp >= beyondAll*slices.Max(late)
	sudden := distinct && stats.Median(early)-ramp >= worseBy*was && is >= worseBy*stats.Median(before)
	// A cache takes a while to fill, but then stays above all that came before.
	settled := after[len(after)/2:]
	slow := slices.Min(settled) >= beyondAll*slices.Max(before) && slices.Max(before) < worseBy*slices.Min(before) &&
		stats.Median(settled) > worseBy*usual
	return was, is, sudden || slow
}

// liveLevels are under the process's own GOGC, so that a new setting is not taken for a larger heap.
func liveLevels(_ *service, l *lifetime) (levels []float64) {
	last := float64(height(l.scrapes[len(l.scrapes)-1]))
	for _, s := range l.scrapes {
		switch setting := l.summary.Setting(); {
		case s.Marked != nil:
			levels = append(levels, float64(*s.Marked))
		case s.Goal != nil && setting.GOGC > 0:
			levels = append(levels, float64(height(s))*100/float64(100+setting.GOGC))
		case last > 0 && l.summary.Has(summary.LiveHeap):
			levels = append(levels, float64(height(s))/last*l.summary.Get(summary.LiveHeap).Value)
		}
	}
	return levels
}

// allocationLevels are for the usual number of replicas: fewer have more work each.
func allocationLevels(s *service, l *lifetime) (levels []float64) {
	for i := 1; i < len(l.scrapes) && len(s.running) > 0; i++ {
		sharing := asOf(s.running, l.scrapes[i].Taken.UnixMilli())
		levels = append(levels, allocationRate(l.scrapes[i-1:i+1])*sharing/float64(s.replicas()))
	}
	return levels
}
