package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"sync"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/gcline"
	"github.com/gctriage/gctriage/internal/base/units"
)

// A trial is a setting, with the name that its run is stored under. Repeats
// differ after an underscore.
type trial struct {
	name    string
	setting gc.Setting
}

const baseline = "gogc100"

var (
	baselines = []trial{{baseline + "_a", gc.Default}, {baseline + "_b", gc.Default}}
	raised    = []trial{withGOGC(50), withGOGC(200), withGOGC(400), withGOGC(800)}
	// limitMultiples of the largest marked heap are tried with GOGC off.
	limitMultiples = []float64{1.5, 4}
)

func withGOGC(percent int) trial {
	return trial{fmt.Sprint("gogc", percent), gc.Setting{GOGC: percent, Limit: gc.NoLimit}}
}

func withLimit(multiple float64, marked units.Bytes) trial {
	const overhead, baseMiB = 1.05, 12 // room for the runtime's own memory
	limit := units.Bytes(overhead*multiple*float64(marked/units.MiB)+baseMiB) * units.MiB
	return trial{fmt.Sprintf("lim%vx", multiple), gc.Setting{GOGC: gc.Off, Limit: limit}}
}

// record makes the runs that a directory lacks. Commands have the machine to
// themselves; servers, which mostly wait, then run side by side.
func record(ctx context.Context, set []program, cache, dir string) error {
	runs, err := openStore(dir)
	if err != nil {
		return err
	}
	r, err := prepare(ctx, set, cache)
	if err != nil {
		return err
	}
	var commands, servers []func() error
	for _, p := range set {
		job := func() error { return r.recordProgram(ctx, p, runs) }
		if p.load == nil {
			commands = append(commands, job)
		} else {
			servers = append(servers, job)
		}
	}
	return errors.Join(inTurn(commands), together(servers))
}

func (r *runner) recordProgram(ctx context.Context, p program, runs *store) error {
	if err := r.recordTrials(ctx, p, runs, slices.Concat(baselines, raised)); err != nil {
		return err
	}
	s, err := runs.summarize(ctx, p.name, baselines[0].name, logFile)
	if err != nil {
		return err
	}
	var marked units.Bytes
	for _, c := range s.Timeline.Cycles {
		marked = max(marked, c.Marked)
	}
	var limits []trial
	for _, multiple := range limitMultiples {
		limits = append(limits, withLimit(multiple, marked))
	}
	return r.recordTrials(ctx, p, runs, limits)
}

func (r *runner) recordTrials(ctx context.Context, p program, runs *store, trials []trial) error {
	var jobs []func() error
	for _, t := range trials {
		if runs.has(p.name, t.name) {
			continue
		}
		jobs = append(jobs, func() error {
			log.Println(p.name, t.setting)
			c, err := r.run(ctx, p, t.setting)
			if err != nil {
				return err
			}
			return runs.add(ctx, p.name, t.name, t.setting, c)
		})
	}
	if p.load != nil {
		return together(jobs)
	}
	return inTurn(jobs)
}

// check runs each program once, a server for a part of its time. It shows no
// figure, so it leaves a held-out set unseen.
func check(ctx context.Context, set []program, cache string) error {
	// Start-up takes a few cycles; the rest of a server's, five times over, are dozens.
	const part, leastOfCommand, leastOfServerPart = 5, 5, 14
	r, err := prepare(ctx, set, cache)
	if err != nil {
		return err
	}
	var jobs []func() error
	for _, p := range set {
		least := leastOfCommand
		if p.load != nil {
			short := *p.load
			short.seconds /= part
			p.load, least = &short, leastOfServerPart
		}
		jobs = append(jobs, func() error {
			c, err := r.run(ctx, p, gc.Default)
			if err != nil {
				return err
			}
			if gcline.CountCycles(c.log) < least {
				return fmt.Errorf("%s collects too seldom; give it more work", p.name)
			}
			log.Println(p.name, "runs")
			return nil
		})
	}
	return inTurn(jobs)
}

func inTurn(jobs []func() error) (err error) {
	for _, job := range jobs {
		err = errors.Join(err, job())
	}
	return err
}

func together(jobs []func() error) error {
	errs := make([]error, len(jobs))
	var all sync.WaitGroup
	for i, job := range jobs {
		all.Go(func() { errs[i] = job() })
	}
	all.Wait()
	return errors.Join(errs...)
}
