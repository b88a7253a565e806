package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/promapi"
	"github.com/gctriage/gctriage/internal/summary"
)

const (
	// steps readings of an instance show a trend, even after a restart half way.
	steps = 30
	// The search for data ends after maxZooms queries, or at steps this fine.
	maxZooms, finestZoom = 4, 2 * time.Second
)

// A collector runs the queries. Their number does not depend on the fleet's
// size, unless the server refuses one as too big.
type collector struct {
	client *promapi.Client
	scope  scope
	end    time.Time
	// data is the part of the window that has any.
	data     grid
	services map[string]*service
	ordered  []*service
	// tooMany says that the server would not even count all instances at once.
	tooMany bool
	pods    pods
	notes   []string
	// progress is never nil.
	progress func(status string)
}

// collect takes the budget of the services that have none.
func (c *collector) collect(ctx context.Context, memory units.Bytes) error {
	stages := []struct {
		what string
		take func(context.Context) error
	}{
		{"finding services", c.takeCensus}, {"finding the time that has data", c.findData},
		{"listing instances", c.listInstances}, {"finding peaks", c.measure},
		{"looking for slow growth", c.findSlowRises}, {"reading memory limits", c.findLimits},
		{"looking for kills", c.findKills}, {"reading instances", c.read}, {"reading containers", c.readContainers},
		{"reading the last days' peaks", c.findWeekPeaks},
		{"summarising", func(context.Context) error { return c.summariseAll(memory) }},
		{"reading histories", c.readHistories},
	}
	for i, stage := range stages {
		c.progress(fmt.Sprintf("Step %d of %d: %s", i+1, len(stages), stage.what))
		if err := stage.take(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) summariseAll(memory units.Bytes) error {
	for _, s := range c.ordered {
		if err := c.summarise(s, summary.Options{Memory: cmp.Or(c.pods.budget(s).size, memory)}); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) start() time.Time { return c.end.Add(-c.scope.window) }

// takeCensus finds the services, and their exporters.
func (c *collector) takeCensus(ctx context.Context) error {
	for _, e := range append(slices.Clone(exporters), filtered, signsOfGo) {
		q := c.scope
		q.exporters = []*exporter{e}
		rows, err := c.count(ctx, q, nil)
		if err != nil {
			return err
		}
		for _, row := range rows {
			// The server's clock decides what "now" is.
			c.end = cmp.Or(c.end, row.Points[0].Time())
			s := c.services[c.serviceKey(row.Labels)]
			// Every process has the last two's series as well, so they count only for what they add.
			if s != nil && (e == filtered || e == signsOfGo) {
				continue
			} else if s == nil {
				s = c.addService(row.Labels)
			}
			if s.seen = max(s.seen, int(row.Points[0].Value)); e == signsOfGo {
				s.unjudged = "It exports too few Go metrics. Keep all of go_* and process_* in its scrape."
			} else {
				s.exporters = append(s.exporters, e)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c.services)) {
		c.ordered = append(c.ordered, c.services[key])
	}
	if len(c.ordered) == 0 {
		return c.nothingFound()
	}
	for _, label := range c.scope.by {
		if !slices.ContainsFunc(c.ordered, func(s *service) bool { return s.labels[label] != "" }) {
			return fmt.Errorf("no series of %s has the label %q; give --by a label that names the service",
				c.selector(), label)
		}
	}
	return nil
}

// count takes the census of one exporter, among the series that have some of the labels' values. Where
// the server will not look at so many, it goes by the values of the next label.
func (c *collector) count(ctx context.Context, q scope, fixed map[string]string) ([]promapi.Series, error) {
	rows, err := c.atEnd(ctx)(q.census())
	if !errors.Is(err, promapi.ErrTooBig) {
		return rows, err
	}
	c.tooMany, c.end = true, cmp.Or(c.end, time.Now().Truncate(time.Second))
	label := q.by[len(fixed)]
	values, listErr := c.client.LabelValues(ctx, label, c.start(), c.end)
	if listErr != nil {
		return nil, err
	}
	err = inBatches(c, append(values, ""), func(string) int { return 1 }, func(batch []string) (err error) {
		var some []promapi.Series
		part := q
		part.match = q.match.And(promapi.OneOf(label, batch...))
		if len(batch) == 1 && len(fixed)+1 < len(q.by) {
			some, err = c.count(ctx, part, with(fixed, label, batch[0]))
		} else {
			some, err = c.atEnd(ctx)(part.census())
		}
		rows = append(rows, some...)
		return err
	}, func(value string, err error) {
		if labels := with(fixed, label, value); c.services[c.serviceKey(labels)] == nil {
			c.addService(labels).giveUp(err)
		}
	})
	return rows, err
}

func with(labels map[string]string, name, value string) map[string]string {
	more := map[string]string{name: value}
	maps.Copy(more, labels)
	return more
}

func (c *collector) addService(labels map[string]string) *service {
	s := &service{labels: map[string]string{}, peaks: map[measure]extreme{}, instances: map[string]*instance{}}
	for _, label := range c.scope.by {
		s.labels[label] = labels[label]
	}
	c.services[c.serviceKey(labels)] = s
	return s
}

func (c *collector) serviceKey(labels map[string]string) string {
	var key strings.Builder
	for _, label := range c.scope.by {
		key.WriteString(labels[label] + "\x00")
	}
	return key.String()
}

func (c *collector) selector() string {
	return strings.TrimSuffix(c.scope.series(exporters[0].names[present][0]), "{}")
}

func (c *collector) nothingFound() error {
	next := "check that the server scrapes Go services that use client_golang or OpenTelemetry, and check --tenant"
	if len(c.scope.match) > 0 {
		next = "check --match, or try a longer --window"
	}
	if warnings := c.client.Warnings; len(warnings) > 0 {
		next = "the server warned: " + strings.Join(warnings, "; ")
	}
	return fmt.Errorf("the selector %s found nothing in the window of %s; %s",
		c.selector(), units.Seconds(c.scope.window.Seconds()), next)
}

// findData narrows the steps to the part of the window that has data, so that
// a young server's few minutes do not fall between two of them.
func (c *collector) findData(ctx context.Context) error {
	c.data = newGrid(c.start(), c.end, steps)
	for range maxZooms {
		g := c.data
		if g.step <= finestZoom {
			return nil
		}
		// Each point counts the instances seen since the step before it.
		first, last := g.end.UnixMilli(), g.start().UnixMilli()
		err := c.eachService(c.on(ctx, g), func(q scope) string {
			q.window = g.step
			return q.census()
		}, func(_ *service, row promapi.Series) {
			first, last = min(first, row.Points[0].UnixMilli), max(last, row.Points.Last().UnixMilli)
		})
		covered := time.Duration(last-first)*time.Millisecond + g.step
		if err != nil || last < first || covered > g.end.Sub(g.start())*2/3 {
			return err
		}
		end := time.UnixMilli(last)
		c.data = newGrid(end.Add(-covered), end, steps)
	}
	return nil
}

// listInstances takes one row for each, which is how their pods are known.
func (c *collector) listInstances(ctx context.Context) error {
	err := c.eachService(c.atEnd(ctx), scope.roster, func(s *service, row promapi.Series) {
		s.instance(row.Labels).size = units.Bytes(row.Points[0].Value)
	})
	if err == nil {
		err = c.eachService(c.atEnd(ctx), scope.up,
			func(s *service, row promapi.Series) { s.instance(row.Labels).up = true })
	}
	if err != nil {
		return err
	}
	for _, s := range c.ordered {
		s.list()
	}
	return c.eachService(c.on(ctx, c.data), scope.running,
		func(s *service, row promapi.Series) { s.running = row.Points })
}

// measure asks for what is taken over all instances.
func (c *collector) measure(ctx context.Context) error {
	type question struct {
		query func(scope) string
		keep  func(*service, extreme)
	}
	choose := func(s *service, e extreme) { s.choose(e.instance) }
	questions := []question{
		{func(q scope) string { return q.worst(join("%s and %s", q.weight(), q.up())) }, choose},
		{func(q scope) string { return q.worst(join("%s unless %s", q.weight(), q.up())) }, choose},
		{func(q scope) string { return q.worst(q.rising(q.size)) }, choose},
		{func(q scope) string {
			return q.worst(q.rising(func(function string) string { return q.over(function, goroutines) }))
		}, choose},
		{func(q scope) string { return join("%s > 0", q.over("resets", counter)) }, func(s *service, e extreme) {
			if e.instance != nil {
				e.instance.restarts = e.value
			}
		}},
		{func(q scope) string { return q.worst(join("%s and %s", q.size("last_over_time"), q.up())) },
			func(s *service, e extreme) { s.fullest = e.instance }},
		{func(q scope) string { return q.median(q.peak(goal)) },
			func(s *service, e extreme) { s.medianGoal = e.value }},
		{func(q scope) string { return q.worst(q.pace()) }, func(s *service, e extreme) { s.fastest = e }},
		{func(q scope) string { return q.median(q.pace()) }, func(s *service, e extreme) { s.medianPace = e.value }},
		{func(q scope) string { return q.worst(q.pause()) }, func(s *service, e extreme) { s.slowest = e }},
		{func(q scope) string { return q.median(q.pause()) }, func(s *service, e extreme) { s.medianPause = e.value }},
		{func(q scope) string { return q.total(allocated) }, func(s *service, e extreme) { s.allocated = e.value }},
		{func(q scope) string { return q.total(cycles) }, func(s *service, e extreme) { s.cycles = e.value }},
	}
	for _, m := range []measure{goal, live, heap, rss} {
		questions = append(questions, question{func(q scope) string {
			if m == rss { // programs in other languages have it too
				return q.worst(join("%s and %s", q.peak(m), q.seen()))
			}
			return q.worst(q.peak(m))
		}, func(s *service, e extreme) { s.peaks[m] = e }})
	}
	for _, question := range questions {
		err := c.eachService(c.atEnd(ctx), question.query, func(s *service, row promapi.Series) {
			question.keep(s, extreme{s.instances[identity(row.Labels)], row.Points[0].Value})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// optional turns a refusal into a note on what is missing.
func (c *collector) optional(err error, missing string) error {
	if !errors.Is(err, promapi.ErrTooBig) && !errors.Is(err, promapi.ErrRejected) {
		return err
	}
	if !slices.ContainsFunc(c.notes, func(note string) bool { return strings.HasPrefix(note, missing) }) {
		c.note("%s: %v.", missing, err)
	}
	return nil
}

func (c *collector) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(c.notes, note) {
		c.notes = append(c.notes, note)
	}
}
