package tune

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

// A verdict ends an experiment.
type verdict struct {
	outcome  Outcome
	headline string
	winner   *arm
	// costs are what gets worse under the winner, and warnings say so after the headline.
	costs    []Change
	warnings []string
}

func verdictf(outcome Outcome, format string, args ...any) verdict {
	return verdict{outcome: outcome, headline: fmt.Sprintf(format, args...)}
}

// judgePilot reports whether the first run leaves anything to find out.
func (e *experiment) judgePilot(ctx context.Context) (v verdict, settled bool) {
	switch b := e.baseline; {
	case e.baselineOverBudget():
		return verdict{}, false
	case b.failure == unfinished:
		e.note("tune repeats the command about thirty times. Give it less work or raise --time; for a server, add --ready and --load-url.")
		return verdictf(Inconclusive, "The baseline %s, so nothing could be compared.", b.reason), true
	case b.status == StatusDisqualified:
		return e.withoutWinner(), true
	case ctx.Err() != nil:
		return verdictf(Inconclusive, "No setting had been tried yet."), true
	case e.pilot.summary.Get(summary.Cycles).Above(0), b.override() == ownGOGC:
		return verdict{}, false
	case e.Goal != model.GoalMemory && b.setting.GOGC != gc.Off:
		e.note("If the program usually does more work, give it that work here. Its standard input is empty, unless that is a file.")
		return verdictf(NoGain, "The program never collects, so there is nothing to tune."), true
	}
	return verdict{}, false
}

// inSentence gives a label as it stands within a sentence.
func inSentence(m Metric) string {
	switch m {
	case CPU:
		return m.Label()
	case Throughput:
		return "throughput in requests/s"
	}
	return strings.ToLower(m.Label()[:1]) + m.Label()[1:]
}

// confirmed states the gain, then its price, then anything else that got worse.
func (e *experiment) confirmed(winner *arm) verdict {
	ratio := e.confirmation.Changes[0].Ratio
	v := verdictf(Confirmed, "%v cuts %s by %s (%s to %s, with %s confidence).", winner.setting, inSentence(e.metric),
		units.Percent(1-ratio.Value), units.Percent(1-ratio.High), units.Percent(1-ratio.Low), units.Percent(e.confirmation.Confidence))
	v.winner, v.costs = winner, costsIn(e.confirmation.Changes)
	v.warnings = costSentences(v.costs)
	price := PeakRSS
	if e.metric == PeakRSS {
		price = CPU
	}
	for _, c := range e.confirmation.Changes {
		if c.Metric == price && !slices.Contains(v.costs, c) {
			v.headline += fmt.Sprintf(" %s goes from %s to %s.", price.Label(), price.Format(c.Before.Value), price.Format(c.After.Value))
		}
	}
	return v
}

func (e *experiment) fitted(winner *arm) verdict {
	v := verdictf(Fits, "The baseline %s. %v kept to it in all of %s.", e.baseline.reason, winner.setting, units.Plural(len(winner.samples), "run"))
	v.winner, v.costs = winner, costsIn(e.unpairedChanges(winner))
	if v.warnings = costSentences(v.costs); len(e.baseline.samples) == 0 {
		v.warnings = []string{unknownCost(winner)}
	}
	return v
}

func (e *experiment) tooSmall(finalist *arm) verdict {
	return verdictf(Inconclusive, "The best candidate, %v, shows no gain in %s that stands out from the noise.", finalist.setting, inSentence(e.metric))
}

// undecided is for an experiment that ran out of time.
func (e *experiment) undecided(ctx context.Context, finalist *arm) verdict {
	const usualRuns = 30
	if e.confirmation != nil && e.confirmation.Pairs >= leastPairs {
		if e.resetFailure == "" {
			e.note("Four times the pairs would halve the interval: raise --time, or use a quieter machine.")
		}
		return verdictf(Inconclusive, "The best candidate, %v, cannot be told apart from the baseline in %s.", finalist.setting, inSentence(e.metric))
	}
	if ctx.Err() != nil {
		return verdictf(Inconclusive, "Too few runs had been made to prove anything.")
	}
	enough := max(usualRuns*e.runTime(), 2*e.Time).Round(time.Second) + time.Second
	return verdictf(Inconclusive, "A run takes %s, so --time %v allows too few to prove anything. Try --time %v.",
		units.Seconds(e.runTime().Seconds()), e.Time, enough)
}

// withoutWinner is for an experiment that has no contender left, or has halted.
func (e *experiment) withoutWinner() verdict {
	survived := slices.ContainsFunc(e.candidates, func(a *arm) bool { return a.status != StatusDisqualified })
	switch b := e.baseline; {
	case e.baselineOverBudget():
		e.note("No setting makes live data smaller. Raise --memory, or see what holds it with gctriage analyze and a heap profile.")
		return verdictf(Failed, "The baseline %s, and no setting that was tried ran safely within it.", b.reason)
	case b.status == StatusDisqualified:
		return verdictf(Failed, "With its settings unchanged, the command %s.", strings.TrimSuffix(b.reason, "."))
	case e.environmentIgnored() && e.pilot.values[Cycles] == 0:
		return verdictf(NoEffect, "The program never collects, under any setting: the environment has no effect.")
	case e.environmentIgnored():
		return verdictf(NoEffect, "The program collects alike under every setting: it sets its own, so the environment has no effect.")
	case !survived:
		return verdictf(NoGain, "Every other setting was disqualified. Keep the present one.")
	case e.Goal == model.GoalMemory:
		return verdictf(NoGain, "No setting that was tried cuts peak RSS by %s or more, for at most %s more CPU time. Keep the present one.",
			units.Percent(e.leastGain()), units.Percent(cpuAllowance-1))
	}
	return verdictf(NoGain, "No setting that was tried cuts %s by %s or more. Keep the present one.",
		inSentence(e.metric), units.Percent(e.leastGain()))
}

// afterFailedReset keeps a winner, since every run that proved it began with a good reset.
func (e *experiment) afterFailedReset(v verdict) verdict {
	stopped := "Tuning stopped early: " + strings.TrimSuffix(e.resetFailure, ".") + "."
	if v.winner == nil {
		return verdict{outcome: Failed, headline: stopped}
	}
	e.note("%s", stopped)
	return v
}

// result settles the status of each candidate, and leaves out those that a winner made
// needless.
func (e *experiment) result(v verdict) *Result {
	r := &Result{
		Schema: report.Schema, Name: e.name, Goal: e.Goal, Metric: e.metric, Memory: e.Memory,
		Outcome: v.outcome, Headline: strings.Join(append([]string{v.headline}, v.warnings...), " "),
		Costs: append([]Change{}, v.costs...), Confirmation: e.confirmation,
		Baseline: e.baseline.candidate(), Candidates: []Candidate{}, Rollout: []Stage{},
		Runs: append([]Run{}, e.runs...), Elapsed: time.Since(e.begin).Seconds(), ResetFailure: e.resetFailure,
	}
	if v.winner != nil {
		r.Recommendation = e.recommend(v.winner)
		r.Recommendation.Warnings = append(slices.Clip(r.Recommendation.Warnings), v.warnings...)
		if e.curve != nil {
			r.Rollout = append(r.Rollout, e.curve.rollout(v.winner.setting)...)
		}
	}
	for _, a := range e.candidates {
		switch {
		case a == v.winner:
			a.status = StatusWinner
		case a.started == 0 && v.winner != nil:
			continue
		case a.started == 0:
			a.reason = "not run"
		case a.status == StatusUnproven && v.outcome == NoEffect:
			a.drop("had no effect")
		case a.status == StatusUnproven && v.winner != nil:
			a.drop("ranked below the winner")
		}
		r.Candidates = append(r.Candidates, a.candidate())
	}
	slices.SortStableFunc(r.Candidates, func(a, b Candidate) int { return a.Setting.GOGC - b.Setting.GOGC })
	r.Notes = append(e.caveats(v.winner), e.notes...)
	return r
}

func (a *arm) candidate() Candidate {
	c := Candidate{
		Setting: a.setting, Status: a.status, Reason: a.reason, Runs: a.started,
		Predicted: a.predicted, Measured: map[Metric]quantity.Quantity{},
	}
	for _, info := range metrics {
		if values := a.values(info.metric); len(values) > 0 {
			c.Measured[info.metric] = measured(values)
		}
	}
	return c
}

// recommend keeps the model's warnings, but puts measured figures in place of its
// predictions.
func (e *experiment) recommend(winner *arm) *model.Prediction {
	p := model.Prediction{Setting: winner.setting, Warnings: []string{}}
	if winner.option != nil {
		p = winner.option.Prediction
	}
	p.Cycles, p.MarkCPU = measured(winner.values(Cycles)), measured(winner.values(MarkCPU))
	if rss := winner.values(PeakRSS); len(rss) > 0 {
		p.PeakRSS = measured(rss)
	}
	return &p
}

const (
	// busyMachine is the share of runnable time spent waiting from which
	// timings say as much about the neighbours as about the program.
	busyMachine = 0.3
	// steadyCycles is the fewest from which a server's window shows its usual pace.
	steadyCycles = 3
)

// caveats are what a reader should know before acting on the result.
func (e *experiment) caveats(winner *arm) []string {
	notes := []string{}
	if note := e.overrideNote(); note != "" {
		notes = append(notes, note)
	}
	if note := e.stateNote(); note != "" {
		notes = append(notes, note)
	}
	s := e.pilot.summary
	if s == nil {
		return notes
	}
	notes = append(notes, s.Notes...)
	if s.Get(summary.CPUWaitShare).Above(busyMachine) && e.confirmation != nil {
		notes = append(notes, fmt.Sprintf("The program waited for a processor for %s of the time that it could run. Timings may differ on a machine that is less busy.", s.Text(summary.CPUWaitShare)))
	}
	if errs := e.pilot.values[Errors]; errs > 0 && e.pilot.failure == noFailure {
		notes = append(notes, fmt.Sprintf("Even the baseline failed %s of %s.", units.Number(errs), units.Plural(e.pilot.requests, "request")))
	}
	if winner == nil {
		return notes
	}
	if winner.option != nil {
		notes = append(notes, winner.option.Warnings...)
	}
	if note := e.filesNote(winner); note != "" {
		notes = append(notes, note)
	}
	if e.baselineOverBudget() {
		notes = append(notes, "The budget is tight for this program. If its live heap grows, it will collect more and more often, and then pass the budget.")
	}
	if s.Growing() {
		notes = append(notes, "The live heap was still growing at the end of a run. If it keeps growing, no setting holds it to the budget.")
	}
	if e.pilot.requests > 0 && measured(winner.values(Cycles)).Value < steadyCycles {
		notes = append(notes, "Under this setting the measured requests span hardly any collections, so a long-running server may gain less or more. Raise --requests to see.")
	}
	return notes
}
