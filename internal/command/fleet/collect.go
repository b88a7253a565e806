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
)

const (
	// steps readings of an instance show a trend, even after a restart half way.
	steps = 30
	// fewestSteps is the last resort under a server's sample limit.
	fewestSteps = 10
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
	// versions are by the identity of an instance, less its versionLabels.
	versions map[string][]goVersion
	notes    []string
}

// A grid is the steps of a range query.
type grid struct {
	end   time.Time
	step  time.Duration
	steps int
}

// newGrid has whole seconds for steps, and begins no earlier than start.
func newGrid(start, end time.Time, steps int) grid {
	step := max(time.Second, (end.Sub(start) / time.Duration(steps)).Round(time.Second))
	return grid{end, step, int(end.Sub(start) / step)}
}

func (g grid) start() time.Time { return g.end.Add(-time.Duration(g.steps) * g.step) }

func (c *collector) collect(ctx context.Context) error {
	for _, stage := range []func(context.Context) error{c.takeCensus, c.findData, c.countRunning, c.read, c.measure, c.findLimits} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) takeCensus(ctx context.Context) error {
	rows, err := c.client.Instant(ctx, c.scope.census(), c.end)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return c.nothingFound()
	}
	// The server's clock decides what "now" is.
	c.end = cmp.Or(c.end, rows[0].Points[0].Time())
	for _, row := range rows {
		values := c.valuesOf(row.Labels)
		c.services[serviceKey(values)] = &service{
			values: values, seen: int(row.Points[0].Value), peaks: map[string]extreme{}, instances: map[string]*instance{},
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c.services)) {
		c.ordered = append(c.ordered, c.services[key])
	}
	for i, label := range c.scope.by {
		if !slices.ContainsFunc(c.ordered, func(s *service) bool { return s.values[i] != "" }) {
			return fmt.Errorf("no series of %s has the label %q; give --by a label that names the service", c.selector(), label)
		}
	}
	return nil
}

func (c *collector) selector() string { return strings.TrimSuffix(c.scope.series(cyclesSeries), "{}") }

func (c *collector) nothingFound() error {
	next := "are Go services with client_golang scraped there, and is the tenant right?"
	if len(c.scope.match) > 0 {
		next = "check --match, or try a longer --window"
	}
	if warnings := c.client.Warnings; len(warnings) > 0 {
		next = "the server warned: " + strings.Join(warnings, "; ")
	}
	return fmt.Errorf("the selector %s found nothing in the window of %s; %s", c.selector(), units.Seconds(c.scope.window.Seconds()), next)
}

func (c *collector) valuesOf(labels map[string]string) []string {
	values := make([]string, len(c.scope.by))
	for i, label := range c.scope.by {
		values[i] = labels[label]
	}
	return values
}

func serviceKey(values []string) string { return strings.Join(values, "\xff") }

// findData narrows the steps to the part of the window that has data, so that
// a young server's few minutes do not fall between two of them.
func (c *collector) findData(ctx context.Context) error {
	c.data = newGrid(c.end.Add(-c.scope.window), c.end, steps)
	for range maxZooms {
		g := c.data
		if g.step <= finestZoom {
			return nil
		}
		// Each point counts the instances seen since the step before it.
		first, last := g.end.UnixMilli(), g.start().UnixMilli()
		err := c.each(c.ranged(ctx, g, func(q scope) string {
			q.window = g.step
			return q.census()
		}), func(_ *service, row promapi.Series) {
			first, last = min(first, row.Points[0].UnixMilli), max(last, row.Points[len(row.Points)-1].UnixMilli)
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

func (c *collector) countRunning(ctx context.Context) error {
	return c.each(c.ranged(ctx, c.data, scope.running), func(s *service, row promapi.Series) { s.running = row.Points })
}

// read fetches the chosen instances' readings, falling back on what an old or
// a tightly limited server can do.
func (c *collector) read(ctx context.Context) error {
	choose := true
	err := c.readOn(ctx, c.data, choose)
	if errors.Is(err, promapi.ErrRejected) {
		c.note("All instances were read, because choosing among them needs the @ modifier of Prometheus 2.33: %v.", err)
		choose = false
		err = c.readOn(ctx, c.data, choose)
	}
	if errors.Is(err, promapi.ErrTooBig) {
		c.note("To stay under the server's sample limit, each instance was read only %d times.", fewestSteps+1)
		err = c.readOn(ctx, newGrid(c.data.start(), c.data.end, fewestSteps), choose)
	}
	return err
}

func (c *collector) readOn(ctx context.Context, g grid, choose bool) error {
	for _, s := range c.ordered {
		clear(s.instances)
	}
	for _, all := range []func(scope) string{scope.readings, scope.taken} {
		query := all
		if choose {
			query = func(q scope) string { return q.ofChosen(all(q), c.end) }
		}
		if err := c.each(c.ranged(ctx, g, query), (*service).addSeries); err != nil {
			return err
		}
	}
	return nil
}

// measure asks for what is taken over all instances.
func (c *collector) measure(ctx context.Context) error {
	type question struct {
		about string
		query func(scope) string
		keep  func(*service, extreme)
	}
	questions := []question{
		{"the median heap", func(q scope) string { return q.median(q.peak(goalSeries)) }, func(s *service, e extreme) { s.medianGoal = e.value }},
		{"the fastest pace", func(q scope) string { return q.worst(q.pace()) }, func(s *service, e extreme) { s.fastest = e }},
		{"the median pace", func(q scope) string { return q.median(q.pace()) }, func(s *service, e extreme) { s.medianPace = e.value }},
		{"all allocation", func(q scope) string { return q.total(allocatedSeries) }, func(s *service, e extreme) { s.allocated = e.value }},
		{"all cycles", func(q scope) string { return q.total(cyclesSeries) }, func(s *service, e extreme) { s.cycles = e.value }},
	}
	for _, series := range []string{goalSeries, liveSeries, heapSeries, rssSeries} {
		questions = append(questions, question{
			"the peak of " + series,
			func(q scope) string { return q.worst(q.peak(series)) },
			func(s *service, e extreme) { s.peaks[series] = e },
		})
	}
	// Advice that lacked a peak could be unsafe, so none of these is optional.
	for _, question := range questions {
		if err := c.instant(ctx, question.query, question.keep); err != nil {
			return fmt.Errorf("asking for %s: %w", question.about, err)
		}
	}
	return nil
}

func (c *collector) findLimits(ctx context.Context) error {
	for _, source := range budgetSources {
		err := c.instant(ctx, func(q scope) string { return q.limits(source.series) }, func(s *service, e extreme) {
			if len(s.limits) == 0 || s.limits[0].from == source.name {
				s.limits = append(s.limits, containerLimit{e.labels["container"], units.Bytes(e.value), source.name})
			}
		})
		if errors.Is(err, promapi.ErrTooBig) || errors.Is(err, promapi.ErrRejected) {
			c.note("Memory limits could not be read from %s, so check each setting against its container: %v.", source.name, err)
		} else if err != nil {
			return fmt.Errorf("asking for memory limits: %w", err)
		}
	}
	return nil
}

func (c *collector) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(c.notes, note) {
		c.notes = append(c.notes, note)
	}
}
