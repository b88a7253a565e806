package fleet

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/promapi"
	"github.com/gctriage/gctriage/internal/recording"
)

// limitSources are in order of trust.
var limitSources = []struct {
	name   string
	series promapi.Selector
}{
	{"kube-state-metrics", named("kube_pod_container_resource_limits(_memory_bytes)?", promapi.OneOf("resource", "memory", ""))},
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
			missing: "Some memory limits could not be read from " + source.name + ", so check each setting against its container",
			series:  source.series, format: "last_over_time(%s" + inSeconds(c.scope.window) + ")" + isLimit,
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
	const missing = "The last days' peaks could not be read, so some spare memory goes unreported"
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

func (c *container) limit() units.Bytes { return c.limitAt(1 << 62) }

func (c *container) largestLimit() (most units.Bytes) {
	for _, series := range c.limits {
		for _, p := range series {
			most = max(most, units.Bytes(p.Value))
		}
	}
	return most
}

var (
	// A proxy serves another container's metrics, and any other sidecar its own.
	proxy   = regexp.MustCompile(`^(istio-proxy|linkerd-proxy|envoy(-sidecar)?|kube-rbac-proxy.*|oauth2?-proxy|consul-dataplane)$`)
	sidecar = regexp.MustCompile(`^(istio-\w+|linkerd-\w+|vault-agent|cloud-?sql-proxy|config-reloader|fluent-?(bit|d))$`)
)

func (in *instance) behindProxy() bool { return proxy.MatchString(containerOf(in.labels)) }

// candidates are the containers of a pod that an instance's process may be in, by rising limit. Those with none come last.
func (p *pods) candidates(s *service, in *instance, at place) []*container {
	all := p.in(at)
	only := func(keep func(*container) bool) []*container {
		return slices.DeleteFunc(slices.Clone(all), func(c *container) bool { return !keep(c) })
	}
	namesService := func(c *container) bool {
		return !proxy.MatchString(c.name) && slices.Contains(slices.Collect(maps.Values(s.labels)), c.name)
	}
	switch name := containerOf(in.labels); {
	case name != "" && !in.behindProxy() && (!in.relayed() || name != in.labels["container"]):
		all = only(func(c *container) bool { return c.name == name })
	case slices.ContainsFunc(all, namesService):
		all = only(namesService)
	default:
		// What Go holds is a little more than is resident.
		least := units.Bytes(0.9 * float64(s.leastHeld()))
		all = only(func(c *container) bool {
			return !proxy.MatchString(c.name) && !sidecar.MatchString(c.name) && (c.from == "" || c.largestLimit() >= least)
		})
	}
	slices.SortFunc(all, func(a, b *container) int {
		return cmp.Or(cmp.Compare(uint64(a.limit()-1), uint64(b.limit()-1)), cmp.Compare(a.name, b.name))
	})
	return all
}

// container is the likeliest one of an instance, or nil. Too small a guess costs some gain, while too large a one costs a kill.
func (p *pods) container(s *service, in *instance) *container {
	if candidates := p.candidates(s, in, in.place); len(candidates) > 0 {
		return candidates[0]
	}
	return nil
}

// leastHeld is memory that each of the running processes surely has, files aside; 0 before they are read.
func (s *service) leastHeld() (least units.Bytes) {
	for _, l := range s.lifetimes {
		if held := heldAt(&l.scrapes[len(l.scrapes)-1]); l.running && (least == 0 || held < least) {
			least = held
		}
	}
	return least
}

func heldAt(s *recording.Scrape) units.Bytes {
	held := *cmp.Or(s.Held, s.HeapAlloc, new(units.Bytes))
	if s.Sys != nil && s.HeapReleased != nil {
		held = *s.Sys - *s.HeapReleased
	}
	return min(held, *cmp.Or(s.RSS, &held))
}

// A budget is the smallest limit among a service's current pods. Its size is 0 where none is known.
type budget struct {
	size units.Bytes
	from string
	// container has that limit, and is one of so many that the process may be in.
	container  string
	candidates int
	viaProxy   string
	// largest is the highest limit of a current pod. It is 0 where one of them has none.
	largest units.Bytes
}

func (p *pods) budget(s *service) (b budget) {
	// A governor has read its own cgroup, so it needs no guess.
	for _, in := range s.chosen {
		if points := in.series[governorBudget]; len(points) > 0 {
			if size := units.Bytes(points.Last().Value); size > 0 && (b.size == 0 || size < b.size) {
				b = budget{size: size, from: "the governor"}
			}
		}
	}
	if b.size > 0 {
		return b
	}
	var limits []units.Bytes
	for _, in := range s.current() {
		candidates := p.candidates(s, in, in.place)
		if len(candidates) == 0 || candidates[0].from == "" {
			limits = append(limits, 0)
			continue
		}
		own := candidates[0]
		if limits = append(limits, own.limit()); b.size == 0 || own.limit() < b.size {
			b = budget{size: own.limit(), from: own.from, container: own.name, candidates: len(candidates)}
			if in.behindProxy() {
				b.viaProxy = containerOf(in.labels)
			}
		}
	}
	if b.size > 0 && slices.Min(limits) > 0 {
		b.largest = slices.Max(limits)
	}
	return b
}

// telling are the instances that their pods make worth reading: the last that was killed and, where
// limits differ, the fullest for its own limit and the fullest under the smallest.
func (p *pods) telling(s *service) []*instance {
	var killed, fullest, tightest *instance
	var last kill
	var fullness float64
	var least, most units.Bytes
	for _, in := range s.all {
		own := p.container(s, in)
		if own == nil {
			continue
		}
		if n := len(own.kills); n > 0 && own.kills[n-1].at.After(last.at) {
			killed, last = in, own.kills[n-1]
		}
		limit := own.limit()
		if most = max(most, own.largestLimit()); limit == 0 || !in.up {
			continue
		}
		if share := float64(in.size) / float64(limit); share > fullness {
			fullest, fullness = in, share
		}
		if tightest == nil || limit < least || limit == least && in.size > tightest.size {
			tightest, least = in, limit
		}
	}
	if least == most {
		return []*instance{killed}
	}
	return []*instance{killed, fullest, tightest}
}
