package tune

import (
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

// This file holds the runs to the budget. That some runs kept to it does not make a
// setting safe: a container also pays for the kernel's pages, and the next peak may be higher.

// A run must leave this share of the budget, and no less than this size. It is half of
// the model's margin, since the limit is soft and a heap passes it by up to 4%.
const spareShare, leastSpare = 0.05, 2 * units.MiB

// tooNear reports whether a candidate's run left too little of the budget. Mapped files
// count as spare, since the kernel drops them before it kills. A setting that takes no
// more than a baseline that fits does no harm.
func (e *experiment) tooNear(o *observation) bool {
	rss := o.values[PeakRSS]
	spare := float64(e.Memory) - rss + o.summary.Get(summary.FileRSS).Or(0)
	return spare < max(spareShare*float64(e.Memory), float64(leastSpare)) &&
		(e.baselineOverBudget() || rss > slices.Max(append(e.baseline.values(PeakRSS), 0)))
}

// learnLimit asks the model for a safe limit, where a baseline over the budget gave it
// no whole run to judge by. The fixed steps know nothing of bursts or of memory
// outside Go, so those with a higher limit start again under that one.
func (e *experiment) learnLimit(s *summary.Summary) {
	if !e.baselineOverBudget() || e.safeLimit != 0 {
		return
	}
	m := model.New(s)
	if m == nil || !m.Fits(float64(e.Memory)) {
		return
	}
	e.safeLimit = m.ForTrials().HighestLimit(float64(e.Memory))
	for _, a := range e.contenders() {
		switch {
		case a.option != nil || a.setting.Limit <= e.safeLimit:
		case a.started == 0:
			a.setting.Limit = e.safeLimit
		default:
			a.drop(fmt.Sprintf("a limit of %v leaves too little room for bursts and memory "+
				"outside Go", a.setting.Limit))
			e.enterFixed(a.setting)
		}
	}
}

// filesNote says where a setting's margin is the program's mapped files.
func (e *experiment) filesNote(winner *arm) string {
	if winner.option == nil || winner.option.Ceiling() <= float64(e.Memory) {
		return ""
	}
	return fmt.Sprintf("RSS includes %s of mapped files, such as the program's code. "+
		"The limit uses them as its safety margin, because the kernel frees them before it kills a process. "+
		"If the program locks its memory, lower the limit by that amount.",
		e.pilot.summary.Text(summary.FileRSS))
}
