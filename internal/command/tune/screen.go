package tune

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
)

const (
	// Screening ends after this many rounds, or half of the time. Settings that
	// are still level by then are near enough to each other.
	maxRounds = 6
	// enoughRuns is what each contender gets where the choice is close.
	enoughRuns = 3
	// dropDoubts is how many standard errors behind the leader a loser must be.
	dropDoubts = 2.5
)

// screen runs the contenders in rounds with the baseline, until one stands out.
func (e *experiment) screen(ctx context.Context) error {
	for !e.halted() {
		arms := e.nextRound(ctx)
		if len(arms) == 0 {
			return nil
		}
		e.round++
		for i := range arms {
			// The order turns, so that no arm always follows the same one.
			if a := arms[(i+e.round)%len(arms)]; e.fits(ctx, 1) {
				if err := e.try(ctx, a, PhaseScreen); err != nil {
					return err
				}
			}
		}
		e.dropLosers()
		e.proposeNeighbours()
		e.proposeAgain()
	}
	return nil
}

// nextRound lists the arms to run, or none if screening is over.
func (e *experiment) nextRound(ctx context.Context) []*arm {
	if e.baselineOverBudget() && len(e.contenders()) == 0 {
		e.proposeFixed()
	}
	arms := e.contenders()
	isNew := func(a *arm) bool { return len(a.samples) == 0 }
	fresh := slices.ContainsFunc(arms, isNew)
	if len(arms) == 0 || !e.fits(ctx, 1) {
		return nil
	}
	if !fresh && (len(arms) == 1 || e.round >= maxRounds || time.Since(e.begin) > e.Time/2 || e.choiceIsClear()) {
		return nil
	}
	if !e.baselineOverBudget() {
		arms = append(arms, e.baseline)
	}
	if e.fits(ctx, len(arms)+2*firstLook) {
		return arms
	}
	// Short of time, proving one setting matters more than finding the best.
	if e.round > 0 && !e.baselineOverBudget() {
		return nil
	}
	arms = slices.DeleteFunc(e.contenders(), func(a *arm) bool { return !isNew(a) })
	for len(arms) > 1 && !e.fits(ctx, len(arms)+2*leastPairs) {
		arms = arms[:len(arms)-1]
	}
	if len(arms) == 1 && !e.baselineOverBudget() && e.fits(ctx, 2) {
		return nil // there is nothing to choose between
	}
	return arms
}

// A standing is what the runs so far say of an arm. Figures are logarithms of
// ratios to the baseline.
type standing struct {
	arm *arm
	// measured is the score by the runs alone, and doubt its standard error.
	measured, doubt float64
	// expected blends in the refitted curve, which draws on all arms' runs.
	expected float64
}

// standings ranks the contenders that have run, best first.
func (e *experiment) standings() (ranked []standing) {
	metric, cpu, rss := e.estimate(e.metric), e.estimate(CPU), e.estimate(PeakRSS)
	blended := e.blend(cpu)
	for _, a := range e.contenders() {
		if len(a.samples) == 0 {
			continue
		}
		s := standing{arm: a, doubt: metric.noise / math.Sqrt(float64(len(a.samples)))}
		s.measured = e.score(metric.effect[a], blended[a], rss.effect[a])
		if s.expected = s.measured; e.metric == CPU {
			s.expected = e.score(blended[a], blended[a], rss.effect[a])
		}
		ranked = append(ranked, s)
	}
	slices.SortStableFunc(ranked, func(a, b standing) int { return cmp.Compare(a.expected, b.expected) })
	return ranked
}

// blend refits the curve, and weighs each arm's CPU time between that and its runs.
func (e *experiment) blend(cpu estimate) map[*arm]float64 {
	var points []point
	var arms []*arm
	for _, a := range e.arms() {
		if effect, ran := cpu.effect[a]; ran && a.option != nil && a.status != StatusDisqualified {
			arms = append(arms, a)
			variance := cpu.noise * cpu.noise / float64(len(a.samples))
			points = append(points, point{e.optionAsRun(a), math.Exp(effect), variance})
		}
	}
	if len(points) < 2 || e.baselineOverBudget() {
		return cpu.effect
	}
	level, blended := e.curve.refit(points), map[*arm]float64{}
	for i, p := range points {
		trust := misfit * misfit / (misfit*misfit + p.variance)
		blended[arms[i]] = trust*math.Log(p.cpu/level) + (1-trust)*math.Log(e.curve.cpuRatio(p.option))
	}
	return blended
}

func (e *experiment) arms() []*arm { return append([]*arm{e.baseline}, e.candidates...) }

// dropLosers takes out contenders that cannot beat the baseline or the leader.
func (e *experiment) dropLosers() {
	ranked := e.standings()
	for _, s := range ranked {
		leader := ranked[0]
		behind := func(score, doubt float64) bool { return s.measured-score > dropDoubts*math.Hypot(s.doubt, doubt) }
		switch {
		case len(s.arm.samples) == 1 && s.arm.option != nil && e.expectedScore(s.arm.option) < math.Log(1-e.leastGain()):
			// One slow run may be the machine's doing, and the model is in favour.
		case !e.baselineOverBudget() && len(s.arm.samples) >= 2 && e.changesNothing(s.arm):
			s.arm.drop("collects the same as the baseline")
		case !e.baselineOverBudget() && behind(math.Log(1-e.leastGain()), e.baselineDoubt()):
			s.arm.drop(e.lossReason(s.arm))
		case behind(leader.measured, leader.doubt), len(s.arm.samples) >= 2 && s.expected-leader.expected > dropDoubts*max(s.doubt, misfit):
			s.arm.drop(fmt.Sprintf("not as good as GOGC=%d", leader.arm.setting.GOGC))
		}
	}
}

func (a *arm) drop(reason string) { a.status, a.reason = StatusDropped, reason }

func (e *experiment) lossReason(a *arm) string {
	if e.Goal == model.GoalMemory && e.estimate(PeakRSS).effect[a] < math.Log(1-e.leastGain()) {
		return "saves memory, but costs over " + units.Percent(cpuAllowance-1) + " more CPU time"
	}
	return "no better than the baseline"
}

func (e *experiment) baselineDoubt() float64 {
	return e.estimate(e.metric).noise / math.Sqrt(float64(max(len(e.baseline.samples), 1)))
}

// choiceIsClear reports whether more rounds could hardly change what is gained.
func (e *experiment) choiceIsClear() bool {
	const regret = 0.02
	ranked := e.standings()
	for _, s := range ranked[1:] {
		// The most by which this one may yet turn out better than the leader.
		could := ranked[0].expected - s.expected + math.Hypot(min(s.doubt, misfit), min(ranked[0].doubt, misfit))
		if could > regret || len(s.arm.samples) < enoughRuns {
			return false
		}
	}
	return true
}

// finalist is the contender to confirm, or nil.
func (e *experiment) finalist() *arm {
	if ranked := e.standings(); len(ranked) > 0 {
		return ranked[0].arm
	}
	if contenders := e.contenders(); len(contenders) > 0 {
		return contenders[0] // there was no time to screen it
	}
	return nil
}
