package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/capture/promapi"
)

const (
	// maxBatches bounds the splitting of one query.
	maxBatches = 2048
	// After so many single items in a row are refused, it is the query that is too much.
	maxRefused = 3
)

// inBatches asks for all items at once, and for ever smaller batches while the server refuses.
// An item that is too big alone goes to tooBig. Weights keep one such from making all batches small.
func inBatches[T any](c *collector, items []T, weight func(T) int, ask func([]T) error, tooBig func(T, error)) error {
	sum := func(items []T) (total int) {
		for _, item := range items {
			total += max(1, weight(item))
		}
		return total
	}
	most, refused := sum(items), 0
	for rest, batches := items, 0; len(rest) > 0; batches++ {
		n := 1
		for size := sum(rest[:1]); n < len(rest) && size+sum(rest[n:n+1]) <= most; n++ {
			size += sum(rest[n : n+1])
		}
		err := ask(rest[:n])
		switch {
		case err == nil:
			rest, refused = rest[n:], 0
		case !errors.Is(err, promapi.ErrTooBig), batches > maxBatches:
			return err
		case n > 1:
			most = sum(rest[:n]) / 2
			c.note("Some queries were over one of the server's limits, and were sent again in parts.")
		default:
			if refused++; refused == min(maxRefused, len(items)) {
				return err
			}
			tooBig(rest[0], err)
			rest = rest[1:]
		}
	}
	return nil
}

// An asker runs a query. One that is empty has no rows.
type asker func(query string) ([]promapi.Series, error)

func (c *collector) atEnd(ctx context.Context) asker {
	return func(query string) ([]promapi.Series, error) {
		if query == "" {
			return nil, nil
		}
		return c.client.Instant(ctx, query, c.end)
	}
}

func (c *collector) on(ctx context.Context, g grid) asker {
	return func(query string) ([]promapi.Series, error) {
		return c.client.Range(ctx, query, g.start(), g.end, g.step)
	}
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

// eachService hands every row to its service. A service that the server refuses even alone is given up:
// advice that lacked a peak could be unsafe.
func (c *collector) eachService(ask asker, query func(scope) string, keep func(*service, promapi.Series)) error {
	return c.ofServices(c.ordered, ask, query, keep, (*service).giveUp)
}

func (c *collector) ofServices(some []*service, ask asker, query func(scope) string,
	keep func(*service, promapi.Series), tooBig func(*service, error),
) error {
	some = slices.DeleteFunc(slices.Clone(some), func(s *service) bool { return s.unjudged != "" })
	return inBatches(c, some, func(s *service) int { return s.seen }, func(batch []*service) error {
		q, asked := c.scope.of(batch), make(map[*service]bool, len(batch))
		labels := make([]map[string]string, len(batch))
		for i, s := range batch {
			asked[s], labels[i] = true, s.labels
		}
		if len(batch) < len(c.ordered) || c.tooMany {
			q = q.narrowed(q.by, labels)
		}
		rows, err := ask(query(q))
		for _, row := range rows {
			// A selector of several labels lets others through.
			if s := c.services[c.serviceKey(row.Labels)]; asked[s] {
				keep(s, row)
			}
		}
		return err
	}, tooBig)
}

// ofInstances runs a query for some instances alone. Rows of others may come too.
func (c *collector) ofInstances(some []*instance, ask asker, query func(scope) string,
	keep func(promapi.Series), tooBig func(*instance, error),
) error {
	return inBatches(c, some, func(*instance) int { return 1 }, func(batch []*instance) error {
		labels, services := make([]map[string]string, len(batch)), make([]*service, len(batch))
		for i, in := range batch {
			labels[i], services[i] = in.labels, c.services[c.serviceKey(in.labels)]
		}
		q := c.scope.of(services).narrowed(append([]string{"instance", "exported_instance"}, c.scope.by...), labels)
		rows, err := ask(query(q))
		for _, row := range rows {
			keep(row)
		}
		return err
	}, tooBig)
}
