package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/capture/promapi"
	"github.com/gctriage/gctriage/internal/recording"
)

// A kill is one for lack of memory.
type kill struct {
	at   time.Time
	from recording.Witness
}

const (
	statusSeries = "kube_pod_container_status_"
	oomEvents    = "container_oom_events_total"
	oomKilled    = "OOMKilled"
	// killSteps are fine enough to tell most restarts apart.
	killSteps = 240
	// maxKills of one container in one step is far above a crash loop's. More is a broken counter.
	maxKills = 1000
)

// findKills asks which containers bear the mark of a kill, however old, and then reads those to see when it was.
func (c *collector) findKills(ctx context.Context) error {
	const missing = "Some kills could not be read, so a service may have been killed unseen"
	var marked []place
	err := c.askPods(ctx, c.places(), podQuery{
		missing: missing,
		series:  named(statusSeries+"(last_)?terminated_reason|"+oomEvents, promapi.OneOf("reason", oomKilled, "")),
		format:  "last_over_time(%s" + inSeconds(c.scope.window) + ") > 0",
		keep:    func(of *container, _ promapi.Series) { marked, of.onceKilled = append(marked, of.place), true },
	})
	if err != nil {
		return err
	}
	g, rows := newGrid(c.start(), c.end, killSteps), map[*container][]promapi.Series{}
	err = c.askPods(ctx, marked, podQuery{
		missing: missing, grid: &g, format: "last_over_time(%s" + inSeconds(g.step) + ")",
		series: named(statusSeries + "((last_)?terminated_reason|last_terminated_timestamp|restarts_total)|" +
			oomEvents),
		keep: func(of *container, row promapi.Series) { rows[of] = append(rows[of], row) },
	})
	for of, series := range rows {
		of.kills = killsIn(series, c.start())
	}
	c.findStrays()
	return err
}

// A status is kube-state-metrics' history of one container, in one pod of its name.
type status struct {
	restarts, ended promapi.Points
	// forMemory and otherwise have the steps at which the last end had such a reason.
	forMemory, otherwise map[int64]bool
}

// killsIn takes one container's series, and gives its kills since the window's start, oldest first.
func killsIn(rows []promapi.Series, start time.Time) (kills []kill) {
	byPod := map[string]*status{}
	var events []promapi.Points
	for _, row := range rows {
		uid := row.Labels["uid"]
		if byPod[uid] == nil {
			byPod[uid] = &status{forMemory: map[int64]bool{}, otherwise: map[int64]bool{}}
		}
		switch s := byPod[uid]; row.Name {
		case oomEvents:
			events = append(events, row.Points)
		case statusSeries + "restarts_total":
			s.restarts = row.Points
		case statusSeries + "last_terminated_timestamp":
			s.ended = row.Points
		default:
			for _, p := range row.Points {
				if p.Value > 0 && row.Labels["reason"] == oomKilled {
					s.forMemory[p.UnixMilli] = true
				} else if p.Value > 0 {
					s.otherwise[p.UnixMilli] = true
				}
			}
		}
	}
	for _, s := range byPod {
		kills = append(kills, s.kills(start)...)
	}
	if kills == nil {
		kills = killsOfEvents(events)
	}
	slices.SortFunc(kills, func(a, b kill) int { return a.at.Compare(b.at) })
	return kills
}

// kills goes by the time of each end, or else by the restarts: the reason stays until the next end.
func (s *status) kills(start time.Time) (kills []kill) {
	steps := s.restarts
	if len(s.ended) > len(steps) {
		steps = s.ended
	}
	for i, p := range steps {
		now, before := p.UnixMilli, steps[max(0, i-1)].UnixMilli
		// In the step in which the reason changes, both show.
		stays := i+1 < len(steps) && s.forMemory[steps[i+1].UnixMilli]
		if !s.forMemory[now] || s.otherwise[now] && s.forMemory[before] && !stays {
			continue
		}
		at, n := p.Time(), 0.0
		if len(s.restarts) > 0 {
			n = asOf(s.restarts, now) - asOf(s.restarts, before)
		}
		if ended, timed := s.ended.At(now); timed {
			earlier, seen := s.ended.At(before)
			at, n = time.Unix(int64(ended), 0).UTC(), max(1, n)
			if at.Before(start) || i > 0 && seen && earlier == ended {
				continue
			}
		}
		if s.otherwise[now] {
			n = min(n, 1)
		}
		kills = append(kills, slices.Repeat([]kill{{at, recording.KubeState}}, int(max(0, min(n, maxKills))))...)
	}
	// A container that is not started again, or not yet, only gains the reason.
	if kills == nil && len(s.forMemory) > 0 && len(s.ended) == 0 && len(steps) > 0 {
		if first := slices.Min(slices.Collect(maps.Keys(s.forMemory))); first > steps[0].UnixMilli {
			kills = []kill{{time.UnixMilli(first).UTC(), recording.KubeState}}
		}
	}
	return kills
}

// killsOfEvents takes cAdvisor's counters, of which each run of the container has its own.
func killsOfEvents(runs []promapi.Points) (kills []kill) {
	slices.SortFunc(runs, func(a, b promapi.Points) int { return cmp.Compare(a[0].UnixMilli, b[0].UnixMilli) })
	for _, run := range runs {
		count := 0.0
		if run[0].UnixMilli == runs[0][0].UnixMilli {
			count = run[0].Value // of unknown age
		}
		for _, p := range run {
			// One kill may count an event for each of the container's processes.
			if p.Value > count {
				kills = append(kills, kill{p.Time(), recording.CAdvisor})
			}
			count = p.Value
		}
	}
	return kills
}

// findStrays gives a service the pods that died too soon to be scraped, as those of a bad rollout may.
func (c *collector) findStrays() {
	if slices.ContainsFunc(c.scope.match, func(m promapi.Matcher) bool {
		return m.Label == "pod" || m.Label == "instance"
	}) {
		return // the others were left out on purpose
	}
	type owner struct {
		*service
		like   *instance
		shared bool
	}
	owners, scraped := map[place]*owner{}, map[place]bool{}
	for _, s := range c.ordered {
		for _, in := range s.all {
			at := c.pods.comparable(in.place)
			scraped[at] = true
			if o := owners[at.workload()]; o == nil {
				owners[at.workload()] = &owner{service: s, like: in}
			} else if o.service != s {
				o.shared = true
			}
		}
	}
	for _, containers := range c.pods.containers {
		for _, of := range containers {
			at := c.pods.comparable(of.place)
			if of.kills == nil || scraped[at] {
				continue
			}
			if o := owners[at.workload()]; o != nil && !o.shared {
				c.pods.strays[o.service], scraped[at] = append(c.pods.strays[o.service], stray{at, o.like}), true
			}
		}
	}
}

// outlived names the containers whose kill a process of their pod ran on through, so that it is not in them.
func (p *pods) outlived(s *service) map[string]bool {
	names := map[string]bool{}
	for _, l := range s.lifetimes {
		for _, of := range p.in(l.instance.place) {
			if l.instance.restarts == 0 && slices.ContainsFunc(of.kills, func(k kill) bool {
				return k.at.Sub(l.start()) > lookback && l.end().Sub(k.at) > time.Minute
			}) {
				names[of.name] = true
			}
		}
	}
	return names
}

// exits are a service's kills, oldest first. Those of its sidecars are not its own.
func (p *pods) exits(s *service) (exits []recording.Exit) {
	all, seen := slices.Clone(p.strays[s]), map[*container]bool{}
	for _, in := range s.all {
		all = append(all, stray{in.place, in})
	}
	others := p.outlived(s)
	for _, pod := range all {
		candidates := p.candidates(s, pod.like, pod.place)
		for _, of := range candidates {
			if seen[of] || len(candidates) > 1 && others[of.name] {
				continue
			}
			seen[of] = true
			for _, k := range of.kills {
				e := recording.Exit{
					Cause: recording.OOMKilled, From: k.from, OtherRun: true, At: k.at,
					Names: recording.Names{Pod: of.pod, Container: of.name},
				}
				if limit := of.limitAt(k.at.UnixMilli()); limit > 0 {
					e.Limit = &limit
				}
				exits = append(exits, e)
			}
		}
	}
	slices.SortFunc(exits, func(a, b recording.Exit) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Title(), b.Title()))
	})
	return exits
}
