package fleet

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/capture/promapi"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/metrics"
)

// An instance stands out at this multiple of its service's median. Replicas
// behind one balancer commonly differ by a quarter.
const (
	largerHeap   = 1.5
	fasterCycles = 2
	longerPauses = 2
	// slowPause, in seconds, is ten times what a healthy cycle takes.
	slowPause = 0.001
)

// chooseOutliers adds to the instances that the server chose. Most services have none of these.
func (c *collector) chooseOutliers(s *service) {
	var restarted *instance
	for _, in := range s.all {
		if in.restarts > 0 && (restarted == nil || in.restarts > restarted.restarts) {
			restarted = in
		}
	}
	// Replicas that leak are out of phase, and the fullest is killed next.
	if restarted != nil {
		s.choose(restarted)
		s.choose(s.fullest)
	}
	large := s.peaks[goal].value > largerHeap*s.medianGoal
	// After a rollout, the largest may be the first of the new version.
	if large || s.seen > s.replicas() {
		s.choose(s.peaks[goal].instance)
	}
	// Beside one that large, the rest may well be the ones that churn.
	if large || s.fastest.value > fasterCycles*s.medianPace {
		s.choose(s.fastest.instance)
	}
	if s.slowest.value > max(longerPauses*s.medianPause, slowPause) {
		s.choose(s.slowest.instance)
	}
	for _, in := range c.pods.telling(s) {
		s.choose(in)
	}
	// A canary runs beside the rest.
	for _, in := range s.current() {
		sameVersion := func(other *instance) bool { return other.versionLabel() == in.versionLabel() }
		if len(s.chosen) < maxChosen && !slices.ContainsFunc(s.chosen, sameVersion) {
			s.choose(in)
		}
	}
}

const maxChosen = 10

// read fetches the chosen instances' readings, and splits them at restarts.
func (c *collector) read(ctx context.Context) error {
	var chosen []*instance
	byIdentity, byTarget := map[string]*instance{}, map[string][]*instance{}
	for _, s := range c.ordered {
		if s.unjudged != "" {
			continue
		}
		c.chooseOutliers(s)
		for _, in := range s.chosen {
			in.series = map[string]promapi.Points{}
			byIdentity[identity(in.labels)], chosen = in, append(chosen, in)
			byTarget[targetOf(in.labels)] = append(byTarget[targetOf(in.labels)], in)
		}
	}
	tooBig := func(in *instance, err error) { c.services[c.serviceKey(in.labels)].giveUp(err) }
	keep := func(row promapi.Series) {
		if strings.HasSuffix(row.Name, "_info") {
			for _, in := range byTarget[targetOf(row.Labels)] {
				in.info = append(in.info, row)
			}
		} else if in := byIdentity[identity(row.Labels)]; in != nil {
			in.series[cmp.Or(metrics.Key(row.Name, labelsOf(row)), row.Name)] = row.Points
		}
	}
	var refused []*instance
	err := c.ofInstances(chosen, c.on(ctx, c.data), func(q scope) string { return q.readings(q.readNames()...) }, keep,
		func(in *instance, _ error) { refused = append(refused, in) })
	if errors.Is(err, promapi.ErrTooBig) {
		refused, err = chosen, nil
	}
	// Where even one instance's series are too many, they come a few at a time.
	for _, names := range c.scope.of(c.ordered).readNames() {
		if err == nil {
			err = c.ofInstances(refused, c.on(ctx, c.data), func(q scope) string { return q.readings(names) }, keep,
				tooBig)
		}
	}
	if err != nil {
		return err
	}
	err = c.ofInstances(chosen, c.on(ctx, c.data), scope.taken, func(row promapi.Series) {
		if in := byIdentity[identity(row.Labels)]; in != nil {
			in.taken = row.Points
		}
	}, tooBig)
	for _, s := range c.ordered {
		s.splitAtRestarts(c.data.step)
	}
	return err
}

// targetOf finds the instance of an info series, whose own labels hide its identity.
func targetOf(labels map[string]string) string {
	return strings.Join([]string{labels["cluster"], labels["job"], labels["instance"], labels["exported_instance"]},
		"\xff")
}

// labelsOf also finds a label that has kept OpenTelemetry's dots.
func labelsOf(row promapi.Series) func(name string) string {
	return func(name string) string {
		if value, ok := row.Labels[name]; ok {
			return value
		}
		for dotted, value := range row.Labels {
			if strings.ReplaceAll(dotted, ".", "_") == name {
				return value
			}
		}
		return ""
	}
}

// newest is the row of a name that appeared last by some time: the series of an old version lingers
// beside the new one's for a while. It has no labels if there is none.
func newest(rows []promapi.Series, name string, unixMilli int64) (found promapi.Series) {
	for _, row := range rows {
		since := row.Points[0].UnixMilli
		if row.Name == name && since <= unixMilli && (found.Points == nil || since > found.Points[0].UnixMilli) {
			found = row
		}
	}
	return found
}

// scrapes are the instance's readings, oldest first. A step repeats the last
// reading until the next one comes, and the repeats are dropped.
func (in *instance) scrapes() (scrapes []recording.Scrape) {
	var previous time.Time
	for _, step := range in.taken {
		taken := time.UnixMilli(int64(math.Round(step.Value * 1000))).UTC()
		if !taken.After(previous) {
			continue
		}
		known := false
		scrape := metrics.FromValues(func(key string) (float64, bool) {
			value, ok := in.series[key].At(step.UnixMilli)
			known = known || ok
			return value, ok
		})
		if !known {
			continue
		}
		scrape.Taken, previous = taken, taken
		scrape.GoVersion = metrics.GoVersion(labelsOf(newest(in.info, "go_info", step.UnixMilli)))
		attribute := labelsOf(newest(in.info, "target_info", step.UnixMilli))
		if v := attribute("process_runtime_version"); strings.HasPrefix(v, "go") {
			scrape.GoVersion = cmp.Or(scrape.GoVersion, v)
		}
		scrapes = append(scrapes, scrape)
	}
	return scrapes
}
