package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
)

// The grid is every pair of these. GOGC=off saves the most where it is safe; a
// finite one keeps a small heap clear of a burst.
var (
	gridGOGC         = []int{300, gc.Off}
	gridLimitPercent = []int{50, 60, 70, 80, 90} // of the container
)

// confirmRuns is how many runs a setting must survive to be called safe.
const confirmRuns = 3

// A sample is a setting and its runs.
type sample struct {
	Setting string `json:"setting"`
	Runs    runs   `json:"runs"`
}

// An outcome is all that is known of one workload.
type outcome struct {
	Workload workload `json:"workload"`
	Default  sample   `json:"default"`
	// Advised is nil where no advice was given, or none was asked for.
	Advised *sample `json:"advised"`
	// Best is the safe setting with the fewest cycles, which may be the default.
	// It is nil without a grid.
	Best *sample `json:"best"`
	// Error is why the workload could not be judged.
	Error string `json:"error,omitzero"`
}

// judged reports whether the workload counts towards the targets.
func (o outcome) judged() bool { return o.Error == "" && o.Default.Runs.survived() }

// harmed reports whether any run on the advice was killed or stalled.
func (o outcome) harmed() bool { return o.Advised != nil && !o.Advised.Runs.survived() }

// saved is the cycles that a setting saves. One that is missing or unsafe saves none.
func (o outcome) saved(s *sample) float64 {
	if s == nil || !s.Runs.survived() {
		return 0
	}
	return o.Default.Runs.cycles() - s.Runs.cycles()
}

// judge fills in an outcome, running only what the trial has not kept.
func (t *trial) judge(ctx context.Context, opts options, o *outcome) (err error) {
	if o.Default, err = t.sample(ctx, gc.Default, 1); err != nil || o.Default.Runs[0].Ending != finished {
		return err
	}
	first := o.Default.Runs[0].Result
	if err := t.capture(ctx, first, opts.recapture); err != nil {
		return err
	}
	if t.Grid && opts.grid {
		if o.Best, err = t.bestOfGrid(ctx); err != nil {
			return err
		}
	}
	if opts.recordOnly {
		return nil
	}
	setting, err := t.advice(ctx, first)
	if err != nil || setting == nil {
		return err
	}
	advised, err := t.sample(ctx, *setting, opts.repeats)
	if err != nil {
		return err
	}
	o.Advised = &advised
	if o.harmed() {
		// The advice is to blame only if the default did not survive by luck.
		o.Default, err = t.sample(ctx, gc.Default, confirmRuns)
	}
	return err
}

func (t *trial) sample(ctx context.Context, s gc.Setting, n int) (sample, error) {
	rs, err := t.measure(ctx, s, n)
	return sample{s.String(), rs}, err
}

// bestOfGrid runs each setting once, and repeats the best until one proves safe.
func (t *trial) bestOfGrid(ctx context.Context) (*sample, error) {
	// Only first runs rank a setting, so that a resumed search takes the same path.
	firstCycles := func(s gc.Setting) int { return t.kept[s.String()][0].Result.Cycles }
	var candidates []gc.Setting
	for _, gogc := range gridGOGC {
		for _, percent := range gridLimitPercent {
			s := gc.Setting{GOGC: gogc, Limit: units.Bytes(t.ContainerMiB*percent/100) * units.MiB}
			rs, err := t.measure(ctx, s, 1)
			if err != nil {
				return nil, err
			}
			if rs.survived() && firstCycles(s) < firstCycles(gc.Default) {
				candidates = append(candidates, s)
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b gc.Setting) int { return cmp.Compare(firstCycles(a), firstCycles(b)) })
	for _, s := range candidates {
		if best, err := t.sample(ctx, s, confirmRuns); err != nil || best.Runs.survived() {
			return &best, err
		}
	}
	best, err := t.sample(ctx, gc.Default, 1)
	return &best, err
}
