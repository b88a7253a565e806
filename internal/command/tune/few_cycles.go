package tune

import (
	"slices"

	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/model"
)

// This file is for a command that collects only a few times under a good setting.
// Whether a cycle falls just before its end or not at all is then beyond the model,
// which allows one more or less, and yet may be worth more than the least gain.

const (
	// Up to fewCycles, one more or less is past the model's usual error of a fifth.
	fewCycles = 4
	// A cycle below this share of the CPU time is not worth more runs.
	costlyCycle = 0.02
)

// collectsSeldom is never true of a server, whose cycles go on after the measured requests.
func (e *experiment) collectsSeldom(a *arm) bool {
	return e.pilot.requests == 0 && a.option != nil && len(a.samples) > 0 && stats.Median(a.values(Cycles)) <= fewCycles
}

// optionAsRun is an arm's option, with what such runs marked in place of the prediction.
// That is a small part of their CPU time, and so tells them apart with far less noise.
func (e *experiment) optionAsRun(a *arm) *option {
	usual := e.baseline.values(MarkCPU)
	if !e.collectsSeldom(a) || len(usual) == 0 || slices.Contains(usual, 0) {
		return a.option
	}
	p := a.option.Prediction
	p.MarkCPU = e.curve.now.MarkCPU.Times(stats.Median(a.values(MarkCPU)) / stats.Median(usual))
	return e.curve.option(p)
}

// proposeNeighbours enters, after the first round, the step below the model's best
// setting and the one at twice its GOGC, though the model may take them to be alike.
func (e *experiment) proposeNeighbours() {
	best := e.candidates[0]
	if e.round != 1 || e.Goal == model.GoalMemory || e.baselineOverBudget() || !e.collectsSeldom(best) {
		return
	}
	run := best.latest().values
	if run[MarkCPU] <= costlyCycle*run[CPU]*run[Cycles] {
		return
	}
	options := e.curve.options
	above := slices.IndexFunc(options, func(o *option) bool { return o.Setting.GOGC >= 2*best.setting.GOGC })
	for _, i := range []int{slices.Index(options, best.option) - 1, above} {
		if i >= 0 && !e.ruledOut(options[i]) &&
			!slices.ContainsFunc(e.arms(), func(a *arm) bool { return a.setting.GOGC == options[i].Setting.GOGC }) {
			e.enter(options[i])
		}
	}
}
