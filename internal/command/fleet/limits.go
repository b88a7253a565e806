package fleet

import (
	"context"
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/promapi"
)

// limitSources are in order of trust.
var limitSources = []struct {
	name   string
	series promapi.Selector
}{
	{"kube-state-metrics", named("kube_pod_container_resource_limits(_memory_bytes)?",
		promapi.OneOf("resource", "memory", ""))},
	{"cAdvisor", named("container_spec_memory_limit_bytes", promapi.Matcher{Label: "container", Op: "!="})},
}

// cAdvisor writes 0 or a huge number for no limit.
const isLimit = " > 0 < 1e18"

// findLimits takes each pod's limits from the first source that has any.
func (c *collector) findLimits(ctx context.Context) error {
	places := c.places()
	c.pods.targetsName = slices.ContainsFunc(places, func(at place) bool { return at.cluster != "" })
	rest := slices.Clone(places)
	for _, source := range limitSources {
		limited := func(at place, other bool) bool {
			return slices.ContainsFunc(c.pods.in(at), func(of *container) bool {
				return of.from != "" && (!other || of.from != source.name && of.cluster == at.cluster)
			})
		}
		var changed []place
		q := podQuery{
			missing: "Some memory limits could not be read from " + source.name +
				", so check each setting against its container",
			series: source.series, format: "last_over_time(%s" + inSeconds(c.scope.window) + ")" + isLimit,
			keep: func(of *container, row promapi.Series) {
				if limited(of.place, true) {
					return
				}
				if len(of.limits) > 0 && of.limits[0][0].Value != row.Points[0].Value {
					changed = append(changed, of.place)
				}
				of.limits, of.from = append(of.limits, row.Points), source.name
			},
		}
		if err := c.askPods(ctx, rest, q); err != nil {
			return err
		}
		// A pod that is made anew under its old name has two series, and only their history says which is newer.
		histories := map[*container][]promapi.Points{}
		q.grid, q.format = &c.data, "last_over_time(%s"+inSeconds(c.data.step)+")"+isLimit
		q.keep = func(of *container, row promapi.Series) { histories[of] = append(histories[of], row.Points) }
		if err := c.askPods(ctx, changed, q); err != nil {
			return err
		}
		for of, history := range histories {
			if of.from == source.name {
				of.limits = history
			}
		}
		rest = slices.DeleteFunc(rest, func(at place) bool { return limited(at, false) })
	}
	return c.askPods(ctx, places, podQuery{
		missing: "Some working sets could not be read from cAdvisor",
		series:  named("container_memory_working_set_bytes", promapi.Matcher{Label: "container", Op: "!="}),
		format:  "max_over_time(%s" + inSeconds(c.scope.window) + ")",
		keep: func(of *container, row promapi.Series) {
			of.workingSet = max(of.workingSet, units.Bytes(row.Points[0].Value))
		},
	})
}

// findWeekPeaks is for the services that seem to have memory to spare. The window may be a quiet hour.
func (c *collector) findWeekPeaks(ctx context.Context) error {
	const missing = "The last days' peaks could not be read, so some spare memory is not reported"
	roomy := slices.DeleteFunc(slices.Clone(c.ordered), func(s *service) bool {
		return c.pods.budget(s).largest <= 2*units.Bytes(max(s.peaks[rss].value, s.peaks[goal].value))
	})
	return c.optional(c.ofServices(roomy, c.atEnd(ctx), func(q scope) string {
		q.window = max(q.window, longHistory)
		return q.aggregate("max", either(q.peak(rss), q.size("max_over_time")))
	}, func(s *service, row promapi.Series) {
		s.weekPeak = units.Bytes(row.Points[0].Value)
	}, func(_ *service, err error) { _ = c.optional(err, missing) }), missing)
}

// limitAt is the newest limit by some time, or 0 for none. Of several that held side by side, it is the smallest.
func (c *container) limitAt(unixMilli int64) units.Bytes {
	var newest promapi.Points
	for _, series := range c.limits {
		if n := slices.IndexFunc(series, func(p promapi.Point) bool { return p.UnixMilli > unixMilli }); n >= 0 {
			series = series[:n]
		}
		switch {
		case len(series) == 0:
		case newest == nil || follows(series, newest):
			newest = series
		case !follows(newest, series) && series.Last().Value < newest.Last().Value:
			newest = series
		}
	}
	if newest == nil {
		return c.largestLimit()
	}
	return units.Bytes(newest.Last().Value)
}

// follows reports whether one series outlasts another, or begins at the other's last step.
func follows(a, b promapi.Points) bool {
	return a.Last().UnixMilli > b.Last().UnixMilli || len(b) > 1 && a[0].UnixMilli == b.Last().UnixMilli
}

func (c *container) limit() units.Bytes { return c.limitAt(math.MaxInt64) }

func (c *container) largestLimit() (most units.Bytes) {
	for _, series := range c.limits {
		for _, p := range series {
			most = max(most, units.Bytes(p.Value))
		}
	}
	return most
}
