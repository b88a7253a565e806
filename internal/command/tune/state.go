package tune

import (
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/stats"
)

// This file looks for signs that one run leaves state behind for the next.

const (
	// driftRuns on each side lie apart by chance once in ten times, so they must also
	// differ by driftFactor. Repeats of a peak RSS differ by 13% once in ten.
	driftRuns, driftFactor = 3, 1.25
	// A first run with firstRunFactor times the collections of the rest, and at least
	// firstRunCycles more, did other work than they did.
	firstRunFactor, firstRunCycles = 2, 5
)

// stateNote is empty where the runs all seem to have started alike.
func (e *experiment) stateNote() string {
	sign := e.driftSign()
	if e.failsOnRepeat() {
		sign = "The first run worked, but not a later one."
	}
	switch {
	case sign == "":
		return ""
	case e.reset != nil:
		return sign + " Check that --reset restores all that a run changes, " +
			"and that nothing else keeps the machine busy."
	}
	return sign + " If it keeps state between runs, such as files, a lock or a database, " +
		"restore that with --reset 'COMMAND'."
}

// failsOnRepeat reports whether the baseline failed after it had worked or, where it
// did not run again, whether every later run crashed.
func (e *experiment) failsOnRepeat() bool {
	if b := e.baseline; b.started > 1 {
		return b.status == StatusDisqualified && b.failure != overBudget
	}
	return len(e.runs) > 1 &&
		!slices.ContainsFunc(e.candidates, func(a *arm) bool { return len(a.samples) > 0 || a.failure == overBudget }) &&
		slices.ContainsFunc(e.candidates, func(a *arm) bool { return a.failure == crashed })
}

// driftSign says how the baseline's later runs differ from its earlier ones, if they do.
func (e *experiment) driftSign() string {
	cycles := e.baseline.values(Cycles)
	if len(cycles) < 2 {
		return ""
	}
	first, later := cycles[0], stats.Median(cycles[1:])
	if low, high := min(first, later), max(first, later); high >= max(firstRunFactor*low, low+firstRunCycles) {
		return fmt.Sprintf("The baseline's collections went from %s in its first run to %s after that.",
			Cycles.Format(first), Cycles.Format(later))
	}
	for _, m := range []Metric{Cycles, PeakRSS, CPU} {
		values := valuesOf(e.baseline.samples[1:], m) // the pilot met cold caches
		if len(values) < 2*driftRuns {
			continue
		}
		early, late := stats.Spread(values[:len(values)/2]), stats.Spread(values[len(values)/2:])
		above := func(a, b stats.Interval) bool { return a.Low > b.High && a.Center > driftFactor*b.Center }
		if above(early, late) || above(late, early) {
			return fmt.Sprintf("The baseline's %s changed from %s in its early runs to %s in its late ones.",
				inSentence(m), m.Format(early.Center), m.Format(late.Center))
		}
	}
	return ""
}
