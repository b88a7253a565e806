package tune

import (
	"cmp"
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

const (
	// memoryPrice is the share of CPU time that a doubling of RSS must save, so
	// that of two equal settings the smaller wins.
	memoryPrice = 0.005
	// cpuAllowance is the most CPU time, ÷ the baseline's, that saving memory may cost.
	cpuAllowance = 1.3
	// maxCandidates bounds the first three and those that refits add.
	maxCandidates = 6
)

// score ranks settings, lowest first, from the logarithms of their goal's
// metric, CPU time and RSS, each ÷ the baseline's.
func (e *experiment) score(metric, cpu, rss float64) float64 {
	if e.Goal == model.GoalMemory {
		// Past the allowance, no saving makes up for the CPU.
		return metric + 20*max(0, cpu-math.Log(cpuAllowance))
	}
	return metric + memoryPrice*rss/math.Ln2
}

// expectedScore is the score that the curve expects. The model knows nothing of
// latency, which is taken to follow CPU time.
func (e *experiment) expectedScore(o *option) float64 {
	cpu, rss := math.Log(e.curve.cpuRatio(o)), math.Log(o.PeakRSS.Value/e.curve.now.PeakRSS.Value)
	if e.Goal == model.GoalMemory {
		return e.score(rss, cpu, rss)
	}
	return e.score(cpu, cpu, rss)
}

// propose enters the first candidates, the most promising first.
func (e *experiment) propose() {
	if !e.baselineOverBudget() {
		e.curve = newCurve(e.pilot, e.Memory)
	}
	if e.curve == nil || len(e.untried()) == 0 {
		e.proposeFixed()
		return
	}
	e.baseline.option = &option{Prediction: e.curve.now}
	first := e.best(e.untried())
	e.enter(first)
	// The next two are well apart from the first, to show the curve's shape. One
	// is always below the baseline: smaller heaps sometimes run faster.
	now, gogc := effectiveGOGC(e.curve.now.Setting), first.Setting.GOGC
	targets := []int{gogc * 2 / 5, now / 2}
	if e.Goal == model.GoalMemory {
		targets = []int{gogc * 3 / 2, gogc * 2 / 3}
	} else if gogc <= 3*now {
		targets[0] = 2 * max(gogc, now)
	}
	for _, target := range targets {
		if options := e.untried(); len(options) > 0 {
			distance := func(o *option) float64 { return math.Abs(math.Log(float64(o.Setting.GOGC) / float64(max(target, 1)))) }
			e.enter(slices.MinFunc(options, func(a, b *option) int { return cmp.Compare(distance(a), distance(b)) }))
		}
	}
}

// proposeFixed enters fixed steps, where there is no model to ask.
func (e *experiment) proposeFixed() {
	// Twice, four times and half the present GOGC show which way the gain lies.
	limit, now := e.fixedLimit(), e.baseline.setting.GOGC
	if now <= 0 {
		now = gc.DefaultGOGC
	}
	settings := []gc.Setting{{GOGC: 2 * now, Limit: limit}, {GOGC: 4 * now, Limit: limit}, {GOGC: now / 2, Limit: limit}}
	if e.baselineOverBudget() || e.Goal == model.GoalMemory || e.curve != nil {
		// The lower limits allow for memory that the runtime does not count.
		settings = []gc.Setting{
			{GOGC: now, Limit: limit},
			{GOGC: now / 2, Limit: wholeMiB(0.85 * float64(limit))},
			{GOGC: now / 4, Limit: wholeMiB(0.65 * float64(limit))},
		}
	}
	for _, setting := range settings {
		e.enterFixed(setting)
	}
}

// enterFixed enters a setting without a prediction, unless it has been entered before.
func (e *experiment) enterFixed(setting gc.Setting) {
	setting.GOGC = max(setting.GOGC, 1)
	if e.safeLimit != 0 {
		setting.Limit = min(setting.Limit, e.safeLimit)
	}
	if !slices.ContainsFunc(e.candidates, func(a *arm) bool { return a.setting == setting }) {
		e.candidates = append(e.candidates, &arm{setting: setting, status: StatusUnproven})
	}
}

// fixedLimit leaves room for the program's own code, but not most of the budget.
func (e *experiment) fixedLimit() units.Bytes {
	budget, files := float64(e.Memory), 0.0
	if s := e.pilot.summary; s != nil {
		files = s.Get(summary.FileRSS).Or(0)
	}
	return max(model.UsualLimit(budget, files), model.UsualLimit(budget/2, 0), units.MiB)
}

func wholeMiB(size float64) units.Bytes { return max(units.Bytes(size)/units.MiB, 1) * units.MiB }

func (e *experiment) enter(o *option) {
	e.candidates = append(e.candidates, &arm{
		setting: o.Setting, status: StatusUnproven, option: o,
		predicted: e.curve.predicted(o, stats.Median(e.baseline.values(CPU))),
	})
}

func (e *experiment) best(options []*option) *option {
	return slices.MinFunc(options, func(a, b *option) int { return cmp.Compare(e.expectedScore(a), e.expectedScore(b)) })
}

// untried lists the options that differ from all that have run, and that do
// not lie beyond a setting that failed. Of those that the limit makes alike,
// the lowest GOGC stands for all.
func (e *experiment) untried() (options []*option) {
	previous := &option{}
	for _, o := range e.curve.options {
		repeats := o.Cycles.Value == previous.Cycles.Value && o.PeakRSS.Value == previous.PeakRSS.Value
		previous = o
		tried := slices.ContainsFunc(e.candidates, func(a *arm) bool { return a.option != nil && alike(a.option, o) })
		if !repeats && !tried && !e.ruledOut(o) && !alike(o, &option{Prediction: e.curve.now}) {
			options = append(options, o)
		}
	}
	return options
}

// ruledOut reports whether an option lies at or beyond a setting that failed.
func (e *experiment) ruledOut(o *option) bool {
	now := effectiveGOGC(e.curve.now.Setting)
	return slices.ContainsFunc(e.candidates, func(a *arm) bool {
		failed, gogc := a.setting.GOGC, o.Setting.GOGC
		return a.status == StatusDisqualified && (failed > now && gogc >= failed || failed < now && gogc <= failed)
	})
}

// worthTrying is how much better than every contender an option must promise
// to be, to be added.
const worthTrying = 0.005

// proposeAgain adds the best untried option of the refitted curve, if it
// promises more than those in the race.
func (e *experiment) proposeAgain() {
	if e.curve == nil || e.baselineOverBudget() || len(e.candidates) >= maxCandidates || len(e.untried()) == 0 {
		return
	}
	next, bar := e.best(e.untried()), math.Log(1-e.leastGain())
	for _, a := range e.contenders() {
		if a.option != nil {
			bar = min(bar, e.expectedScore(a.option)-worthTrying)
		}
	}
	if e.expectedScore(next) < bar {
		e.enter(next)
	} else if next := cmp.Or(e.nextBetween(), e.nextHigher()); next != nil {
		e.enter(next)
	}
}

// nextBetween proposes a step in the gap below the leader, if that is more than a doubling.
// A larger heap has costs that the curve does not know, as in the CPU's caches, so a step
// that it puts within its own error of the leader may be the better one.
func (e *experiment) nextBetween() *option {
	ranked := e.standings()
	if e.Goal == model.GoalMemory || len(ranked) == 0 || ranked[0].arm.option == nil {
		return nil
	}
	leader, below := ranked[0].arm, 0
	for _, a := range e.arms() {
		if gogc := effectiveGOGC(a.setting); gogc < leader.setting.GOGC {
			below = max(below, gogc)
		}
	}
	between := slices.DeleteFunc(e.untried(), func(o *option) bool {
		return o.Setting.GOGC <= below || o.Setting.GOGC >= leader.setting.GOGC ||
			e.expectedScore(o) > min(e.expectedScore(leader.option)+misfit, math.Log(1-e.leastGain()))
	})
	if len(between) == 0 || leader.setting.GOGC <= 2*below {
		return nil
	}
	return between[len(between)/2]
}

// nextHigher proposes a higher GOGC where the leader is the highest so far.
// Runs up to there say little about the price of more memory, so the curve may
// turn up too early. It gives nil unless cheap memory would gain a fair amount.
func (e *experiment) nextHigher() *option {
	const cheapMemory, fairGain = 0.1, 0.03
	ranked := e.standings()
	if e.Goal == model.GoalMemory || len(ranked) == 0 || ranked[0].arm.option == nil {
		return nil
	}
	leader := ranked[0].arm
	if slices.ContainsFunc(e.candidates, func(a *arm) bool { return a.setting.GOGC > leader.setting.GOGC }) {
		return nil
	}
	hopeful, curve := *e, *e.curve
	curve.faultWeight *= cheapMemory
	hopeful.curve = &curve
	next := hopeful.best(e.untried())
	if next.Setting.GOGC < leader.setting.GOGC || hopeful.expectedScore(next) > hopeful.expectedScore(leader.option)-fairGain {
		return nil
	}
	return next
}
