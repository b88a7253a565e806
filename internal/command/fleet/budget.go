package fleet

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

var (
	// A proxy serves another container's metrics, and any other sidecar its own.
	proxy = regexp.MustCompile(`^(istio-proxy|linkerd-proxy|envoy(-sidecar)?|kube-rbac-proxy.*|` +
		`oauth2?-proxy|consul-dataplane)$`)
	sidecar = regexp.MustCompile(`^(istio-\w+|linkerd-\w+|vault-agent|cloud-?sql-proxy|` +
		`config-reloader|fluent-?(bit|d))$`)
)

// behindProxy is false for a proxy that is the workload itself, whose pods are named after it.
func (in *instance) behindProxy() bool {
	name := containerOf(in.labels)
	return proxy.MatchString(name) && !strings.Contains(in.place.pod, name)
}

// candidates are the containers of a pod that an instance's process may be in, by rising limit. Those with none
// come last.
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
			return !proxy.MatchString(c.name) && !sidecar.MatchString(c.name) &&
				(c.from == "" || c.largestLimit() >= least)
		})
	}
	room := func(c *container) units.Bytes { return cmp.Or(c.limit(), math.MaxInt64) }
	slices.SortFunc(all, func(a, b *container) int {
		return cmp.Or(cmp.Compare(room(a), room(b)), cmp.Compare(a.name, b.name))
	})
	return all
}

// container is the likeliest one of an instance, or nil. Too small a guess costs some gain, while too large a
// one costs a kill.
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

// fitToBudget gives each process the service's smallest limit and its worst peaks. But where those peaks were
// reached under a larger limit, and do not fit the smallest, the service is uneven: each keeps its own.
func (c *collector) fitToBudget(s *service, limit budget, r *summary.Rollout) (uneven bool, err error) {
	const near = 0.8
	facts := summary.Service{
		Watched: c.data.end.Sub(c.data.start()), Rollout: r, WeekPeak: s.weekPeak,
		Settled: limit.candidates == 1 && limit.largest == limit.size,
	}
	if n := len(s.running); n > 0 {
		facts.Watched = s.running[n-1].Time().Sub(s.running[0].Time())
	}
	for _, in := range s.all {
		if own := c.pods.container(s, in); own != nil {
			facts.WorkingSet = max(facts.WorkingSet, own.workingSet)
			facts.Settled = facts.Settled && !own.onceKilled &&
				own.limitAt(c.data.start().Add(c.data.step).UnixMilli()) == limit.size &&
				own.largestLimit() == limit.size
			uneven = uneven || limit.container != "" && own.largestLimit() > limit.size &&
				float64(in.size) > near*float64(limit.size)
		}
	}
	if !uneven {
		err = sizeByPeaks(s, s.lifetimes)
	}
	for _, l := range s.lifetimes {
		size := limit.size
		if own := c.pods.container(s, l.instance); uneven && own != nil && own.from != "" {
			if size = own.limit(); !l.running {
				size = own.largestLimit()
			}
		}
		if l.summary = l.summary.Within(facts); size > 0 {
			l.summary = l.summary.With(summary.MemoryBudget, quantity.Exact(float64(size), limit.from))
		}
	}
	return uneven, err
}

func (out *Service) describeBudget(limit budget, uneven bool) {
	const whose = "the budget is that of container %s"
	switch {
	case limit.candidates > 1:
		out.Notes.Add(report.OnInput, "The metrics do not say which container the process is in, so "+whose+
			", the smallest that could hold it.", limit.container)
	case limit.viaProxy != "":
		out.Notes.Add(report.OnInput, "Its metrics come through %s, so "+whose+".", limit.viaProxy, limit.container)
	}
	if uneven && out.Recommendation != nil {
		out.Withhold("No single setting fits all of its pods.")
	}
	if uneven {
		out.Notes.Add(report.OnInput, "Its pods had different limits, and some used more than the smallest one, %v. "+
			"Each is judged by its own limit. Separate them with --by, such as --by cluster,job, "+
			"or with a shorter --window.", limit.size)
	}
}
