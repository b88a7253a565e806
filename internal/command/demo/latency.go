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
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

var tails = Demo{
	Name:  "latency",
	Title: "Two slow services, and only one because of GC",
	Story: "A route planner runs with GOGC=10, to save memory. A price service reloads its list under a lock. " +
		"Both have about the same p99.",
	Goal: model.GoalLatency,
	run:  runTails,
}

func runTails(ctx context.Context, l *lab, r *Result) error {
	routes := plan{
		spec: service.Spec{Variant: service.Routes}, setting: gc.Setting{GOGC: 10, Limit: gc.NoLimit},
		budget: 512 * units.MiB, requests: 1400, batch: 1, callRate: 200, traced: 5 * time.Second,
	}
	faulty, err := l.stage(ctx, r, "Routes", routes)
	if err != nil {
		return err
	}
	// The lock is held for as long as it takes to match. It is held a fifth of the time,
	// so the request at p99 waits for 95% of that.
	prices, p99 := routes, faulty.Process.Summary.Get(summary.P99).Or(0)
	hold := min(max(time.Duration(p99/0.95*float64(time.Second)), 10*time.Millisecond), 400*time.Millisecond)
	prices.spec, prices.setting = service.Spec{Variant: service.Prices, Hold: hold}, gc.Default
	locked, err := l.stage(ctx, r, "Prices", prices)
	if err != nil {
		return err
	}
	r.Contrast = &locked.Process
	if advice := faulty.Process.Recommendation; advice == nil {
		r.withoutAdvice(faulty)
	} else {
		// The larger heap must have been touched once before the trace.
		routes.setting, routes.requests = advice.Setting, 3000
		fixed, err := l.stage(ctx, r, "Routes, fixed", routes)
		if err != nil {
			return err
		}
		r.Fix = fmt.Sprintf("Run Routes with %v, as recommended.", advice.Setting)
		r.Outcome = []string{"No setting helps the price service: it must download outside the lock."}
		if err := r.conclude(faulty, fixed); err != nil {
			return err
		}
	}
	r.addKeys(summary.P50, summary.P99)
	for _, row := range []struct {
		key   summary.Key
		label string
		cause latency.Cause
	}{
		{"tail_gc_share", "Slow requests' time in GC", latency.GC},
		{"tail_lock_share", "Slow requests' time on a lock", latency.Lock},
	} {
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
