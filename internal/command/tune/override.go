package tune

import (
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

// An override is what a run showed of a program that does not obey its environment.
type override int

const (
	unseen   override = iota // too few cycles to tell
	obeyed                   // the heap goals follow the setting
	replaced                 // a script gave the program another setting
	ownGOGC                  // the heap goals follow another GOGC
	ownLimit                 // they stop at another limit
)

// heldGoal is the share of the expected heap goal below which something else
// holds it down. The runtime's own memory has taken up to 41% of a limit.
const heldGoal = 0.5

// overrideIn compares a run's heap goals with those that its setting would give.
func overrideIn(o observation, wanted gc.Setting) override {
	s := o.summary
	switch {
	case o.declared.GOGC != wanted.GOGC:
		return replaced
	case o.declared.Limit != wanted.Limit:
		return ownLimit
	case s.Get(summary.Cycles).AtMost(0) && collectorOff(o, wanted):
		return ownGOGC
	case !s.Get(summary.Cycles).AtLeast(2) || !s.Timeline.Gives(gc.HasHeap|gc.HasGoal):
		return unseen
	case s.SelfTuned && s.Setting().GOGC != wanted.GOGC:
		return ownGOGC
	case s.SelfTuned:
		return ownLimit
	}
	var shares []float64
	half := float64(s.Timeline.Step) / 2
	for previous, c := range s.Timeline.Pairs() {
		expected := wanted.Goal(float64(previous.Marked)+half, float64(previous.Stacks+previous.Globals), float64(previous.Stacks))
		shares = append(shares, (float64(c.Goal)+half)/expected)
	}
	if len(shares) > 0 && stats.Median(shares) < heldGoal {
		return ownLimit
	}
	return obeyed
}

// collectorOff reports whether a run without cycles held so much memory that
// the setting would have started one.
func collectorOff(o observation, wanted gc.Setting) bool {
	const otherMemory = 24 * units.MiB
	held := o.values[PeakRSS] - o.summary.Get(summary.FileRSS).Or(0)
	return held > 2*wanted.Goal(0, 0, 0)+float64(otherMemory)
}

// override is what most of the arm's runs showed.
func (a *arm) override() override {
	votes := map[override]int{}
	for _, s := range a.samples {
		if votes[s.override]++; 2*votes[s.override] > len(a.samples) {
			return s.override
		}
	}
	return unseen
}

// environmentIgnored needs two signs: a candidate that plainly did not run as
// it was set, and no candidate that collects more or less often than another.
func (e *experiment) environmentIgnored() bool {
	ran := slices.DeleteFunc(slices.Clone(e.candidates), func(a *arm) bool { return len(a.samples) == 0 })
	// On a busy machine, a handful of cycles can be alike or far off by chance.
	const handful = 5
	many, slack := e.pilot.values[Cycles] >= handful, 0.0
	if many || e.pilot.values[Cycles] == 0 { // with the collector off, a limit may add one
		slack = 1
	}
	if !slices.ContainsFunc(ran, func(a *arm) bool { return a.override() > obeyed || many && a.missesPrediction() }) {
		return false
	}
	// The baseline may differ from them all through its lack of a limit, so it
	// joins only where they are too few, or show nothing of GOGC.
	if len(ran) == 1 || !e.saw(ownGOGC) && !e.saw(replaced) {
		ran = append(ran, e.baseline)
	}
	return !slices.ContainsFunc(ran, func(a *arm) bool { return !similar(ran[0], a, Cycles, 0.2, slack) })
}

// missesPrediction reports whether the count of cycles is far outside its predicted range.
func (a *arm) missesPrediction() bool {
	const margin = 1.2
	predicted, known := a.predicted[Cycles]
	cycles := stats.Median(a.values(Cycles))
	return known && (margin*cycles+1 < predicted.Low || cycles > margin*predicted.High+1)
}

// saw reports whether any candidate showed the given override.
func (e *experiment) saw(kind override) bool {
	return slices.ContainsFunc(e.candidates, func(a *arm) bool { return a.override() == kind })
}

// changesNothing reports whether a setting leaves the collector's work as it
// is. Whatever else differs is then not its doing.
func (e *experiment) changesNothing(a *arm) bool {
	return similar(e.baseline, a, Cycles, 0.05, 0) && similar(e.baseline, a, PeakRSS, 0.05, 0)
}

// similar compares the medians of a metric, within a share or else an amount.
func similar(a, b *arm, m Metric, share, amount float64) bool {
	xs, ys := a.values(m), b.values(m)
	if len(xs) == 0 || len(ys) == 0 {
		return len(xs) == len(ys)
	}
	x, y := stats.Median(xs), stats.Median(ys)
	return math.Abs(x-y) <= max(share*max(x, y), amount)
}

// overrideNote says what the program does to its environment, if anything.
func (e *experiment) overrideNote() string {
	switch {
	case e.saw(replaced):
		return "The script that starts the program sets GOGC. Change it to keep a GOGC that is already set, " +
			"and tune again."
	case e.environmentIgnored(), !e.saw(obeyed) && e.saw(ownGOGC):
		return "The program seems to set its own GOGC. Look for debug.SetGCPercent, or a library or option that " +
			"calls it. Skip that call when GOGC is set, and tune again."
	case e.saw(ownLimit), e.saw(ownGOGC): // a flat heap under a limit mimics a lower GOGC
		return "The program seems to set its own memory limit. If so, GOMEMLIMIT has no effect. " +
			"Look for debug.SetMemoryLimit or a start-up script, and check that its limit fits the budget."
	case e.saw(obeyed) && e.baseline.override() == ownGOGC:
		return "The program tunes the collector itself when GOGC is not set. Setting GOGC turns that off."
	}
	return ""
}
