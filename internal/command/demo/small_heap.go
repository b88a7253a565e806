package demo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/command/demo/service"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

const apiStory = "An API service has a small live heap, and makes about 50 KB of garbage for each request."

var quick = Demo{
	Name:  "quick",
	Title: "A diagnosis, a setting, and its proof",
	Story: apiStory + " It may use 512 MiB.",
	Goal:  model.GoalCPU,
	run:   runQuick,
}

// runQuick follows the report's own advice, and sets what it predicted beside what
// happened.
func runQuick(ctx context.Context, l *lab, r *Result) error {
	// With fewer requests, or one to a call, page faults and HTTP would hide the CPU that is saved.
	p := plan{
		spec: service.Spec{Variant: service.API}, setting: gc.Default, requests: 60_000, batch: 50,
		budget: 512 * units.MiB,
	}
	before, err := l.stage(ctx, r, "Before", p)
	if err != nil {
		return err
	}
	advice := before.Process.Recommendation
	if advice == nil {
		r.addKeys(summary.Cycles, summary.MarkCPU, summary.PeakRSS)
		r.withoutAdvice(before)
		return nil
	}
	p.setting = advice.Setting
	after, err := l.stage(ctx, r, "After", p)
	if err != nil {
		return err
	}
	r.addKeys(summary.Cycles, summary.MarkCPU, summary.PeakRSS)
	for i, predicted := range []*quantity.Quantity{&advice.Cycles, &advice.MarkCPU, &advice.PeakRSS} {
		r.Figures[i].Predicted = predicted
	}
	r.Fix = fmt.Sprintf("Run it with %v, as recommended.", p.setting)
	r.Outcome = []string{fmt.Sprintf("The same %s took %s collections instead of %s.", units.Plural(p.requests,
		"request"),
		after.Process.Summary.Text(summary.Cycles), before.Process.Summary.Text(summary.Cycles))}
	return r.conclude(before, after)
}

var smallHeap = Demo{
	Name:  "small-heap",
	Title: "A small heap, collected too often",
	Story: apiStory,
	Goal:  model.GoalCPU,
	run:   runSmallHeap,
}

// runSmallHeap keeps one process running, and changes its setting through the
// governor's file.
func runSmallHeap(ctx context.Context, l *lab, r *Result) error {
	dir, err := os.MkdirTemp("", "gctriage-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "governor.json")
	configure := func(config string) error { return atomicfile.WriteBytes(file, []byte(config)) }
	fixed := func(gogc int) string { return fmt.Sprintf(`{"gogc": %d, "memory_limit": "460MiB"}`, gogc) }
	if err := configure(fixed(gc.DefaultGOGC)); err != nil {
		return err
	}
	p := plan{
		spec: service.Spec{Variant: service.API, GovernorFile: file}, requests: 20_000, batch: 1,
		budget: 512 * units.MiB,
	}
	err = l.with(ctx, p, func(s *subject) ([]*Stage, error) {
		for gogc := 100; gogc <= 3200; gogc *= 2 {
			name, config := fmt.Sprint(gogc), fixed(gogc)
			if gogc > 1600 {
				name, config = "adaptive", `{"mode": "adaptive"}`
			}
			if err := configure(config); err != nil {
				return nil, err
			}
			time.Sleep(250 * time.Millisecond) // some readings of the file
			stage, err := s.measure(ctx, name)
			if err != nil {
				return nil, err
			}
			r.Stages = append(r.Stages, stage)
		}
		return r.Stages, nil
	})
	if err != nil {
		return err
	}
	r.addKeys(summary.Cycles, summary.CycleInterval)
	r.addFigure("pause_seconds_per_minute", "Pause a minute", quantity.Seconds, func(s *Stage) *quantity.Quantity {
		paused := time.Duration(s.after.MemStats.PauseTotalNs - s.before.MemStats.PauseTotalNs)
		return measured(paused.Seconds()/s.load.Elapsed.Minutes(), "MemStats")
	})
	r.addFigure("latency_p99_seconds", "Latency, p99", quantity.Seconds, func(s *Stage) *quantity.Quantity {
		return measured(s.load.P99.Seconds(), "the load")
	})
	r.addKeys(summary.HeapPeak)
	first, last := r.Stages[0], r.Stages[len(r.Stages)-2]
	first.Process.Name, last.Process.Name = "GOGC=100", "GOGC=1600"
	r.Fix = "Raise GOGC while it runs, through the governor's file and under a memory limit. " +
		"Each column is a GOGC; in the last, the governor chooses it."
	r.Outcome = []string{fmt.Sprintf("At GOGC=1600 the same requests took %s× fewer collections than at 100; "+
		"the published service saw 23×.", ratio(summary.Cycles, first, last))}
	return r.conclude(first, last)
}
