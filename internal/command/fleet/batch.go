package fleet

import (
	"cmp"
	"context"
	"errors"

	"github.com/gctriage/gctriage/internal/capture/promapi"
)

// maxBatches bounds the splitting of one query that passes the server's sample limit.
const maxBatches = 256

// An asker runs a query for the services of a scope.
type asker func(scope) ([]promapi.Series, error)

// instant runs a query at the window's end, and hands each row to its service.
func (c *collector) instant(ctx context.Context, query func(scope) string, keep func(*service, extreme)) error {
	ask := func(q scope) ([]promapi.Series, error) { return c.client.Instant(ctx, query(q), c.end) }
	return c.each(ask, func(s *service, row promapi.Series) { keep(s, extreme{row.Labels, row.Points[0].Value}) })
}

func (c *collector) ranged(ctx context.Context, g grid, query func(scope) string) asker {
	return func(q scope) ([]promapi.Series, error) {
		return c.client.Range(ctx, query(q), g.start(), g.end, g.step)
	}
}

// each hands every row to its service. It asks for all services at once, and
// for ever smaller batches while the server refuses.
func (c *collector) each(ask asker, keep func(*service, promapi.Series)) error {
	size := len(c.ordered)
	for rest := c.ordered; len(rest) > 0; {
		batch, q := rest[:min(size, len(rest))], c.scope
		if len(batch) < len(c.ordered) {
			q = q.narrowed(batch)
		}
		rows, err := ask(q)
		if errors.Is(err, promapi.ErrTooBig) && len(batch) > 1 && size*maxBatches/2 > len(c.ordered) {
			size = (len(batch) + 1) / 2
			continue
		}
		if err != nil {
			return err
		}
		if len(batch) < len(c.ordered) {
			c.note("Some queries passed the server's sample limit, and were asked again in parts.")
		}
		c.deal(rows, batch, keep)
		rest = rest[len(batch):]
	}
	return nil
}

// deal passes over the rows of services outside the batch, which a selector of several
// labels lets through.
func (c *collector) deal(rows []promapi.Series, batch []*service, keep func(*service, promapi.Series)) {
	asked := make(map[*service]bool, len(batch))
	for _, s := range batch {
		asked[s] = true
	}
	for _, row := range rows {
		if row.Name == infoSeries {
			key := identity(row.Labels, versionLabels...)
			name := cmp.Or(row.Labels["exported_version"], row.Labels["version"])
			c.versions[key] = append(c.versions[key], goVersion{name, row.Points[0].UnixMilli})
		} else if s := c.services[serviceKey(c.valuesOf(row.Labels))]; asked[s] {
			keep(s, row)
		}
	}
}
