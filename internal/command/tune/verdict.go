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
	outcome Outcome
	// headline does not name the winner. next is what the user should do, where there is no winner.
	headline, next string
	winner         *arm
	// costs are what gets worse under the winner, and warnings say so after the headline.
	costs    []Change
	warnings []string
}

func verdictf(outcome Outcome, format string, args ...any) verdict {
	return verdict{outcome: outcome, headline: fmt.Sprintf(format, args...)}
}

func (v verdict) then(next string) verdict {
	v.next = next
	return v
}

// whole is the verdict as one text, for a reader who sees nothing else.
func (v verdict) whole() string {
	text := strings.Join(append([]string{v.headline}, v.warnings...), " ")
	if v.winner != nil {
		return v.winner.setting.String() + ": " + text
	}
	return text
}

// judgePilot reports whether the first run leaves anything to find out.
func (e *experiment) judgePilot(ctx context.Context) (v verdict, settled bool) {
	switch b := e.baseline; {
	case e.baselineOverBudget():
		return verdict{}, false
	case b.failure == unfinished:
		return verdictf(Inconclusive, "The first run %s, so nothing could be compared.", b.reason).
			then("Tune runs the command about 30 times, so give it less work or raise --time. " +
				"For a server, add --ready and --load-url."), true
	case b.status == StatusDisqualified:
		return e.withoutWinner(), true
	case ctx.Err() != nil:
		return verdictf(Inconclusive, "No setting had been tried yet."), true
	case e.pilot.summary.Get(summary.Cycles).Above(0), b.override() == ownGOGC:
		return verdict{}, false
	case e.Goal != model.GoalMemory && b.setting.GOGC != gc.Off:
		return verdictf(NoGain, "The program never collects, so there is nothing to tune.").
			then("If the program usually does more work, give it that work here. " +
				"Its standard input is empty, unless you redirect it from a file."), true
	}
	return verdict{}, false
}

// inSentence gives a label as it stands within a sentence.
func inSentence(m Metric) string {
	switch m {
	case CPU:
		return m.Label()
	case LatencyP99:
		return "p99 latency"
	}
	return strings.ToLower(m.Label()[:1]) + m.Label()[1:]
}

// confirmed states the gain, then its price, then anything else that got worse.
func (e *experiment) confirmed(winner *arm) verdict {
	changes := e.confirmation.Changes
	v := verdict{outcome: Confirmed, headline: worth(changes), winner: winner, costs: costsIn(changes)}
	v.warnings = costSentences(v.costs)
	return v
}

func (e *experiment) fitted(winner *arm) verdict {
	v := verdictf(Fits, "Stays within %v, measured in %s.", e.Memory, units.Plural(len(winner.samples), "run"))
	v.winner, v.costs = winner, costsIn(e.unpairedChanges(winner))
	if v.warnings = costSentences(v.costs); len(e.baseline.samples) == 0 {
		v.warnings = []string{unknownCost(winner)}
	}
	return v
}

const keepSetting = "Keep the current setting."

func (e *experiment) tooSmall(finalist *arm) verdict {
	return verdictf(Inconclusive, "The best candidate, %v, shows no gain in %s that is larger than the noise.",
		finalist.setting, inSentence(e.metric)).then(keepSetting)
}

// undecided is for an experiment that ran out of time.
func (e *experiment) undecided(ctx context.Context, finalist *arm) verdict {
	const usualRuns = 30
	if e.confirmation != nil && e.confirmation.Pairs >= leastPairs {
		return verdictf(Inconclusive, "It is not known yet whether the best candidate, %v, cuts %s.",
			finalist.setting, inSentence(e.metric)).
			then("Raise --time, or use a machine that is less busy. Four times the runs make the range half as wide.")
	}
	if ctx.Err() != nil {
		return verdictf(Inconclusive, "There were too few runs to prove anything.")
	}
	enough := max(usualRuns*e.runTime(), 2*e.Time).Round(time.Second) + time.Second
	return verdictf(Inconclusive, "A run takes %s, so --time %v allows too few runs to prove anything.",
		units.Seconds(e.runTime().Seconds()), e.Time).then(fmt.Sprintf("Try --time %v.", enough))
}

// withoutWinner is for an experiment that has no contender left, or has halted.
func (e *experiment) withoutWinner() verdict {
	survived := slices.ContainsFunc(e.candidates, func(a *arm) bool { return a.status != StatusDisqualified })
	switch b := e.baseline; {
	case e.baselineOverBudget():
		return verdictf(Failed, "The program %s, and no setting that was tried ran safely within it.", b.reason).
			then("No setting makes live data smaller. Raise --memory, or see what holds the memory while the " +
				"program runs: gctriage heap PID")
	case b.status == StatusDisqualified:
		return verdictf(Failed, "With its settings unchanged, the command %s.", strings.TrimSuffix(b.reason, "."))
	case e.environmentIgnored() && e.pilot.values[Cycles] == 0:
		return verdictf(NoEffect, "The program never collects, under any setting: the environment has no effect.")
	case e.environmentIgnored():
		return verdictf(NoEffect, "The program collects the same under every setting: the environment has no effect.")
	case !survived:
		return verdictf(NoGain, "Every other setting failed, or used too much memory.").then(keepSetting)
	case e.Goal == model.GoalMemory:
		return verdictf(NoGain, "No setting that was tried saves %s of its memory, for at most %s more CPU.",
			units.Percent(e.leastGain()), units.Percent(cpuAllowance-1)).then(keepSetting)
	}
	return verdictf(NoGain, "No setting that was tried cuts %s by %s or more.",
		inSentence(e.metric), units.Percent(e.leastGain())).then(keepSetting)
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
		Outcome: v.outcome, Headline: v.whole(), verdict: v,
		Costs: append([]Change{}, v.costs...), Confirmation: e.confirmation,
		Baseline: e.baseline.candidate(), Candidates: []Candidate{}, Rollout: []Stage{},
		Runs: append([]Run{}, e.runs...), Elapsed: time.Since(e.begin).Seconds(), ResetFailure: e.resetFailure,
	}
	if v.winner != nil {
		r.Recommendation = e.recommend(v.winner)
		r.Recommendation.Warnings = append(slices.Clip(r.Recommendation.Warnings), v.warnings...)
		if note := e.filesNote(v.winner); note != "" {
			r.background = []string{note}
		}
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
			a.drop("not as good as the winner")
		}
		r.Candidates = append(r.Candidates, a.candidate())
	}
	slices.SortStableFunc(r.Candidates, func(a, b Candidate) int { return a.Setting.GOGC - b.Setting.GOGC })
	r.Notes = slices.Concat([]string{v.next}, e.notes, e.caveats(v.winner), r.background)
	r.Notes = slices.DeleteFunc(r.Notes, func(note string) bool { return note == "" })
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

// recommend keeps the model's warnings, but puts measured figures instead of its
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

// caveats are what a reader should know before acting on the result, the most important first.
func (e *experiment) caveats(winner *arm) []string {
	notes := []string{e.overrideNote(), e.stateNote()}
	s := e.pilot.summary
	if s == nil {
		return notes
	}
	if winner != nil {
		notes = append(notes, e.winnerCaveats(winner)...)
	}
	if errs := e.pilot.values[Errors]; errs > 0 && e.pilot.failure == noFailure {
		notes = append(notes, fmt.Sprintf("Even with its settings unchanged, the server failed %s of %s.",
			units.Number(errs), units.Plural(e.pilot.requests, "request")))
	}
	if s.Get(summary.CPUWaitShare).Above(busyMachine) && e.confirmation != nil {
		notes = append(notes, fmt.Sprintf("The program waited for a CPU for %s of the time that it was ready to run. "+
			"Times may differ on a machine that is less busy.", s.Text(summary.CPUWaitShare)))
	}
	return append(notes, s.Notes...)
}

func (e *experiment) winnerCaveats(winner *arm) (notes []string) {
	if e.pilot.summary.Growing() {
		notes = append(notes, "The live heap was still growing at the end of a run. "+
			"If that continues, no setting keeps it within the budget.")
	}
	if e.baselineOverBudget() {
		notes = append(notes, "The budget is small for this program. "+
			"If its live heap grows, it will collect more and more often, and then go over the budget.")
	}
	if winner.option != nil {
		notes = append(notes, winner.option.Warnings...)
	}
	if e.pilot.requests > 0 && measured(winner.values(Cycles)).Value < steadyCycles {
		notes = append(notes, "With this setting, very few collections ran during the measured requests, "+
			"so the gain over a long run may differ. Raise --requests to check.")
	}
	return notes
}
