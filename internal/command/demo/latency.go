package demo

import (
	"context"
	"fmt"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/command/demo/service"
	"github.com/gctriage/gctriage/internal/latency"
	"github.com/gctriage/gctriage/internal/summary"
)

var tails = Demo{
	Name:  "latency",
	Title: "Two slow tails, and only one is the collector's",
	Story: "A route planner runs with GOGC=10, to save memory. A price service reloads its list under a lock. " +
		"Their callers see the same p99. A trace of each says why, and the first gets the recommended setting.",
	run: runTails,
}

func runTails(ctx context.Context, l *lab, r *Result) error {
	routes := plan{
		spec: service.Spec{Variant: service.Routes}, setting: gc.Setting{GOGC: 10, Limit: gc.NoLimit}, budget: 512 * units.MiB,
		requests: 1400, batch: 1, callRate: 200, traced: 5 * time.Second,
	}
	sick, err := l.stage(ctx, r, "Routes", routes)
	if err != nil {
		return err
	}
	// The lock is held for as long as it takes to match. It is held a fifth of the time,
	// so the request at p99 waits for 95% of that.
	prices, p99 := routes, sick.Process.Summary.Get(summary.P99).Or(0)
	hold := min(max(time.Duration(p99/0.95*float64(time.Second)), 10*time.Millisecond), 400*time.Millisecond)
	prices.spec, prices.setting = service.Spec{Variant: service.Prices, Hold: hold}, gc.Default
	locked, err := l.stage(ctx, r, "Prices", prices)
	if err != nil {
		return err
	}
	r.Diagnosis, r.Contrast = &sick.Process, &locked.Process
	r.Outcome = []string{"No setting was recommended on this machine, so there is nothing to prove."}
	if advice := sick.Process.Recommendation; advice != nil {
		// The larger heap must have been touched once before the trace.
		routes.setting, routes.requests = advice.Setting, 3000
		cured, err := l.stage(ctx, r, "Routes, cured", routes)
		if err != nil {
			return err
		}
		r.Outcome = []string{fmt.Sprintf("With %v, the route planner's p99 went from %s to %s. "+
			"No setting was offered for the price service: its cure is to download outside the lock.",
			advice.Setting, sick.Process.Summary.Text(summary.P99), cured.Process.Summary.Text(summary.P99))}
	}
	r.addKeys(summary.P50, summary.P99)
	for _, row := range []struct {
		key   summary.Key
		label string
		cause latency.Cause
	}{{"tail_gc_share", "Collector, of the tail", latency.GC}, {"tail_lock_share", "Lock, of the tail", latency.Lock}} {
		r.addFigure(row.key, row.label, quantity.Share, func(s *Stage) *quantity.Quantity {
			if s.Process.Latency == nil {
				return nil
			}
			return measured(latency.ShareOf(s.Process.Latency.Tail, row.cause), "trace")
		})
	}
	r.addKeys(summary.PeakRSS)
	return nil
}
