// Package tune finds a GC setting by running a program, and proves it.
//
// A pilot run feeds the model, which proposes candidates. Screening runs them
// in turn with the baseline, drops the losers and refits the model. The best
// is then confirmed against the baseline on fresh runs, so that the luck which
// helped it to be chosen cannot also count as its gain.
package tune

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

// Options say what to look for, and for how long.
type Options struct {
	Goal   model.Goal
	Memory units.Bytes
	Time   time.Duration
	// Progress, if set, is told of each run as it starts.
	Progress func(Step)
}

// A Step is the run that an experiment is making.
type Step struct {
	Number   int
	Phase    Phase
	Setting  string // or "baseline"
	Deadline time.Time
}

// A trial asks for one run.
type trial struct {
	// setting is nil for the baseline, whose environment stays as it is.
	setting *gc.Setting
	pilot   bool
}

// An observation is what one run showed.
type observation struct {
	name    string
	values  map[Metric]float64
	failure failure
	reason  string
	// summary covers the whole life of the process that collected most. It may
	// be nil after a failure.
	summary *summary.Summary
	// declared is the setting in the program's environment.
	declared gc.Setting
	// requests is how many were measured; 0 for a batch program.
	requests int
}

type failure int

const (
	noFailure failure = iota
	overBudget
	crashed
	// unfinished is a run that was stopped from outside. Its reason, if any,
	// says how far it had come.
	unfinished
)

// A runner makes one run, and stops it when ctx is done. An error means that
// no run can be made.
type runner func(ctx context.Context, t trial) (observation, error)

// A subject is the program that an experiment is made on.
type subject struct {
	name  string
	run   runner
	reset resetter // nil without --reset
}

// An arm is a setting and its runs.
type arm struct {
	setting gc.Setting
	status  Status
	reason  string
	failure failure
	// option is the model's view of it; nil where there is no model.
	option    *option
	predicted map[Metric]quantity.Quantity
	samples   []sample
	started   int
}

// A sample is one finished run. Runs of one round were made close together.
type sample struct {
	round    int
	values   map[Metric]float64
	override override
}

// An experiment is the state of one search, from the pilot to the verdict.
type experiment struct {
	Options
	subject
	begin    time.Time
	deadline time.Time
	// stop ends the search early, and resetFailure then says why.
	stop         context.CancelFunc
	resetFailure string

	metric     Metric
	pilot      observation
	baseline   *arm
	candidates []*arm
	curve      *curve // nil where the pilot allows no model
	// safeLimit bounds the fixed steps; 0 until a run has shown it.
	safeLimit units.Bytes

	round int
	runs  []Run
	// spent is the time that the finished runs took with their resets, and slowest
	// is the baseline's longest without.
	spent, slowest time.Duration
	finished       int

	confirmation *Confirmation
	notes        []string
}

// Tune runs an experiment on a target. When ctx is done, it reports what it has.
func Tune(ctx context.Context, target Target, opts Options) (*Result, error) {
	b, err := newLauncher(ctx, target, opts.Memory)
	if err != nil {
		return nil, err
	}
	return runExperiment(ctx, subject{filepath.Base(target.Args[0]), b.run, shellReset(target.Reset)}, opts)
}

func runExperiment(ctx context.Context, s subject, opts Options) (*Result, error) {
	e := &experiment{Options: opts, subject: s, begin: time.Now(), baseline: &arm{status: StatusBaseline}}
	e.deadline, e.baseline.setting = e.begin.Add(opts.Time), settingInEnvironment()
	e.metric = e.goalMetric()
	ctx, e.stop = context.WithCancel(ctx)
	defer e.stop()
	v, err := e.search(ctx)
	switch {
	case err != nil:
		return nil, err
	case e.resetFailure != "":
		v = e.afterFailedReset(v)
	case ctx.Err() != nil:
		e.note("Tuning was interrupted. This report covers the runs until then.")
	}
	return e.result(v), nil
}

// search screens and confirms until a finalist is proved or ruled out, or time runs
// out.
func (e *experiment) search(ctx context.Context) (verdict, error) {
	if err := e.try(ctx, e.baseline, PhasePilot); err != nil {
		return verdict{}, err
	}
	if v, settled := e.judgePilot(ctx); settled {
		return v, nil
	}
	if err := e.checkMetric(); err != nil {
		return verdict{}, err
	}
	e.propose()
	for {
		if err := e.screen(ctx); err != nil {
			return verdict{}, err
		}
		finalist := e.finalist()
		if finalist == nil || e.halted() {
			return e.withoutWinner(), nil
		}
		v, err := e.confirm(ctx, finalist)
		if err != nil || v.outcome != "" {
			return v, err
		}
		// One of the pair was disqualified, so the choice is open again.
	}
}

// checkMetric says what the goal or the budget lacks in the pilot's figures.
func (e *experiment) checkMetric() error {
	_, timed := e.pilot.values[LatencyP99]
	_, sized := e.pilot.values[PeakRSS]
	switch {
	case e.baselineOverBudget():
	case e.Goal == model.GoalMemory && !sized:
		return fmt.Errorf("the peak RSS of %s cannot be measured: it ends too soon, or this system does not "+
			"report it; "+
			"use --goal cpu", e.name)
	case !sized:
		e.note("Peak RSS could not be measured, so only the model says that a setting fits the budget.")
	case e.Goal == model.GoalLatency && !timed:
		e.note("Without --load-url there are no request latencies, so the goal was judged by wall time.")
	}
	return nil
}

// goalMetric is what the goal is judged by. Wall time stands in for latency where no
// request was timed.
func (e *experiment) goalMetric() Metric {
	_, timed := e.pilot.values[LatencyP99]
	switch {
	case e.Goal == model.GoalMemory:
		return PeakRSS
	case e.Goal == model.GoalLatency && timed:
		return LatencyP99
	case e.Goal == model.GoalLatency:
		return Duration
	}
	return CPU
}

// A run that takes this much longer than the baseline has hung, or thrashes.
const hangFactor, hangSlack = 4, 2 * time.Second

// patience is how long an arm's run may take.
func (e *experiment) patience(phase Phase) time.Duration {
	switch {
	case phase == PhasePilot:
		return e.Time
	case e.slowest == 0: // the baseline never finished
		return e.Time / 3
	}
	return hangFactor*e.slowest + hangSlack
}

// try makes one run of an arm, and books it.
func (e *experiment) try(ctx context.Context, a *arm, phase Phase) error {
	t, label := trial{pilot: phase == PhasePilot}, "baseline"
	if a != e.baseline {
		t.setting, label = &a.setting, a.setting.String()
	}
	if e.Progress != nil {
		e.Progress(Step{Number: len(e.runs) + 1, Phase: phase, Setting: label, Deadline: e.deadline})
	}
	resetBegin := time.Now()
	if ready, err := e.resetState(ctx); !ready {
		return err
	}
	patience, begin := e.patience(phase), time.Now()
	limit := min(patience, time.Until(e.deadline))
	runCtx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	o, err := e.run(runCtx, t)
	if err != nil {
		return err
	}
	took := time.Since(begin)
	if t.pilot {
		e.pilot, e.name, a.setting = o, cmp.Or(o.name, e.name), o.declared
		e.metric = e.goalMetric()
	}
	e.check(a, &o)
	a.started++
	switch {
	case o.failure == noFailure:
		a.samples = append(a.samples, sample{e.round, o.values, overrideIn(o, a.setting)})
		e.spent, e.finished = e.spent+time.Since(resetBegin), e.finished+1
		if a == e.baseline {
			e.slowest = max(e.slowest, took)
		}
		e.learnLimit(o.summary)
	case o.failure == unfinished && ctx.Err() != nil:
		o.reason = "was interrupted"
	case o.failure == unfinished && limit < patience && !t.pilot:
		o.reason = "was stopped when the time ran out"
	default:
		if o.failure == unfinished {
			o.reason = e.hangReason(o.reason, patience)
		}
		a.status, a.failure, a.reason = StatusDisqualified, o.failure, o.reason
	}
	e.runs = append(e.runs, Run{Setting: a.setting, Baseline: a == e.baseline, Phase: phase, Failure: o.reason, Values: o.values})
	return nil
}

// hangReason says how long a run was given and, for a server, how far it had come.
func (e *experiment) hangReason(progress string, patience time.Duration) string {
	reason := "did not finish within " + units.Seconds(patience.Seconds())
	if e.slowest > 0 {
		reason = "hung: it " + reason + ", but the baseline takes " + units.Seconds(e.slowest.Seconds())
	}
	if progress != "" {
		reason += " (" + progress + ")"
	}
	return reason
}

// check fails a run that ended well, but at too high a price.
func (e *experiment) check(a *arm, o *observation) {
	rss, errs := units.Bytes(o.values[PeakRSS]), o.values[Errors]
	switch {
	case o.failure == overBudget || (o.failure == noFailure && rss > e.Memory):
		o.failure, o.reason = overBudget, fmt.Sprintf("went over the memory budget of %v", e.Memory)
		if rss > e.Memory {
			o.reason += fmt.Sprintf(", reaching %v", rss)
		}
	case o.failure == noFailure && a != e.baseline && e.tooNear(o):
		o.failure = overBudget
		o.reason = fmt.Sprintf("came too near the memory budget of %v, reaching %v", e.Memory, rss)
	case o.failure == noFailure && a != e.baseline && errs > 0:
		// Twice the baseline's worst, and one in a thousand, allow for chance.
		usual := slices.Max(append(e.baseline.values(Errors), 0))
		if errs > 2*usual+0.001*float64(o.requests) {
			o.failure = crashed
			o.reason = fmt.Sprintf("failed %s of %s, while the baseline fails %s",
				units.Number(errs), units.Plural(o.requests, "request"), units.Number(usual))
		}
	}
}

// fits reports whether there is time for some more runs.
func (e *experiment) fits(ctx context.Context, runs int) bool {
	return ctx.Err() == nil && time.Until(e.deadline) > time.Duration(runs)*e.runTime()
}

func (e *experiment) runTime() time.Duration { return e.spent / time.Duration(max(e.finished, 1)) }

// baselineOverBudget reports whether the baseline passes the budget, so that any setting
// that keeps to it is better.
func (e *experiment) baselineOverBudget() bool { return e.baseline.failure == overBudget }

// halted reports whether more runs would be pointless.
func (e *experiment) halted() bool {
	return !e.baselineOverBudget() && (e.baseline.status == StatusDisqualified || e.environmentIgnored())
}

// contenders are the candidates that may still win.
func (e *experiment) contenders() []*arm {
	return slices.DeleteFunc(slices.Clone(e.candidates), func(a *arm) bool { return a.status != StatusUnproven })
}

// values lists a metric for each of the arm's runs that measured it.
func (a *arm) values(m Metric) []float64 { return valuesOf(a.samples, m) }

func valuesOf(samples []sample, m Metric) (values []float64) {
	for _, s := range samples {
		if value, ok := s.values[m]; ok {
			values = append(values, value)
		}
	}
	return values
}

func (e *experiment) note(format string, args ...any) {
	e.notes = append(e.notes, fmt.Sprintf(format, args...))
}
