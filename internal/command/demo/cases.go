package demo

import (
	"context"
	"errors"
	"fmt"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/command/demo/service"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

// A step is a stage yet to run.
type step struct {
	name    string
	variant service.Variant
	gogc    int // 0 for the default
}

// stages runs each step in a process of its own, under the same load.
func (l *lab) stages(ctx context.Context, r *Result, p plan, steps ...step) error {
	for _, s := range steps {
		p.spec.Variant, p.setting = s.variant, gc.Default
		if s.gogc != 0 {
			p.setting.GOGC = s.gogc
		}
		if _, err := l.stage(ctx, r, s.name, p); err != nil {
			return err
		}
	}
	return nil
}

var allocations = Demo{
	Name:  "allocations",
	Title: "Needless allocation in an inner loop",
	Story: "A news search lower-cases every article, and the term, on every search. " +
		"From William Kennedy's \"Garbage Collection in Go\".",
	Goal: model.GoalCPU,
	run: func(ctx context.Context, l *lab, r *Result) error {
		// With the collector off these requests fill some 400 MiB.
		err := l.stages(ctx, r, plan{requests: 5000, batch: 1},
			step{"GC off", service.NewsSick, gc.Off},
			step{name: "Before", variant: service.NewsSick}, step{name: "After", variant: service.NewsCured})
		if err != nil {
			return err
		}
		r.addKeys(summary.RequestRate, summary.Cycles, summary.RequestsPerCycle, summary.MarkCPU, summary.PeakRSS)
		before, after := r.Stages[1], r.Stages[2]
		r.Fix = "Lower-case each text once. No setting is changed."
		r.Outcome = []string{fmt.Sprintf("Requests per collection rose %s×; the published fix gave 1.8×.",
			ratio(summary.RequestsPerCycle, after, before))}
		return r.conclude(before, after)
	},
}

var objects = Demo{
	Name:  "objects",
	Title: "Millions of objects to mark",
	Story: "A game server holds 30,000 players' items in linked lists.",
	Goal:  model.GoalCPU,
	run: func(ctx context.Context, l *lab, r *Result) error {
		err := l.stages(ctx, r, plan{spec: service.Spec{Players: 30_000}, requests: 100_000, batch: 100},
			step{name: "Lists", variant: service.Lists}, step{name: "Slices", variant: service.Slices},
			step{name: "Bytes", variant: service.Serialised},
			step{name: "flat", variant: service.Flat}, step{name: "Off heap", variant: service.FlatOffHeap})
		if err != nil {
			return err
		}
		r.addKeys(summary.HeapObjects, summary.Cycles, summary.MarkCPU)
		r.addFigure(summary.ProcessCPU, "Process CPU", quantity.Seconds, (*Stage).usedCPU)
		r.addKeys(summary.HeapPeak)
		lists, flat := r.Stages[0], r.Stages[3]
		r.Fix = "Use fewer pointers: slices, players stored as bytes, or the flat package, on or off the heap."
		r.Outcome = []string{
			fmt.Sprintf("flat has %s× fewer objects than the lists, and takes %s× less mark CPU; "+
				"the published fixes gave 13× and 13×.",
				ratio(summary.HeapObjects, lists, flat), ratio(summary.MarkCPU, lists, flat)),
			"With the table off the heap, the heap is small, so GC runs far more often.",
		}
		return r.conclude(lists, flat)
	},
}

var redis = Demo{
	Name:  "redis",
	Title: "Garbage from a Redis client",
	Story: "A comment service reads 20 hashes of 35 fields for each request, " +
		"with a slice for every key and value.",
	Goal: model.GoalCPU,
	run: func(ctx context.Context, l *lab, r *Result) (err error) {
		data, err := openRedis(ctx, l.Redis)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, data.close()) }()
		spec := service.Spec{RedisAddress: data.address, RedisPrefix: data.prefix}
		err = l.stages(ctx, r, plan{spec: spec, requests: 20_000, batch: 500},
			step{name: "Slices", variant: service.RedisSlices}, step{name: "sync.Pool", variant: service.RedisPooled},
			step{name: "resp", variant: service.RedisResp})
		if err != nil {
			return err
		}
		r.addFigure("objects_per_request", "Objects a request", quantity.Count, func(s *Stage) *quantity.Quantity {
			return measured(float64(s.after.MemStats.Mallocs-s.before.MemStats.Mallocs)/float64(s.requests), "MemStats")
		})
		r.addKeys(summary.Cycles, summary.MarkCPU, summary.ProcessCPU, summary.RequestRate)
		counts := r.Figures[0].Values
		r.Fix = "Reuse buffers from a sync.Pool, or decode with the resp package."
		r.Outcome = []string{fmt.Sprintf("A request went from %s objects to %s. "+
			"The sync.Pool version reads only the three fields that it needs; resp fills all 35.",
			units.Number(counts[0].Value), units.Number(counts[2].Value))}
		return r.conclude(r.Stages[0], r.Stages[2])
	},
}

var spikes = Demo{
	Name:  "spikes",
	Title: "CPU spikes from a large heap",
	Story: "A lightly loaded server with a large heap of pointers collects rarely, " +
		"and each cycle is a burst of CPU.",
	Goal: model.GoalCPU,
	run: func(ctx context.Context, l *lab, r *Result) error {
		// The rate is the same throughout. The first stage is longer, to see its rare cycles repeat.
		p := plan{spec: service.Spec{Players: 30_000}, requests: 16_000, batch: 50, callRate: 17}
		if err := l.stages(ctx, r, p, step{name: "GOGC=100", variant: service.Lists}); err != nil {
			return err
		}
		p.requests /= 2
		err := l.stages(ctx, r, p, step{"GOGC=30", service.Lists, 30}, step{name: "Fewer pointers",
			variant: service.Flat})
		if err != nil {
			return err
		}
		r.addFigure("busiest_second_capacity_share", "CPU, busiest second", quantity.Share, (*Stage).peakCPU)
		r.addFigure("mean_capacity_share", "CPU, mean", quantity.Share, (*Stage).meanCPU)
		r.addKeys(summary.CycleInterval, summary.RequestsPerCycle, summary.HeapPeak)
		r.Fix = "Use fewer pointers. GOGC=30 is often advised instead, so it is tried too."
		r.Outcome = []string{"CPU is the whole process's, as a share of its two processors."}
		if peak, mean := r.Figures[0].Values, r.Figures[1].Values; peak[0] != nil && peak[1] != nil && peak[2] != nil {
			for i, name := range []string{"GOGC=30", "Fewer pointers"} {
				r.Outcome = append(r.Outcome, fmt.Sprintf(
					"%s took the busiest second from %s to %s, and the mean from %s to %s.", name,
					units.Percent(peak[0].Value), units.Percent(peak[i+1].Value),
					units.Percent(mean[0].Value), units.Percent(mean[i+1].Value)))
			}
		}
		return r.conclude(r.Stages[0], r.Stages[2])
	},
}
