package rules

import (
	"github.com/gctriage/gctriage/internal/summary"
)

var outOfMemory = Rule{
	ID:       "out-of-memory",
	Headline: "The process was killed for lack of memory.",
	When: "A command that gctriage ran, or a process that it read by --pid, ended by SIGKILL, " +
		"and the kernel counted a kill for memory in its container, " +
		"or its RSS had reached four fifths of the budget. It is always critical.",
	Why: "The kernel kills a process whose container, or host, has no memory left. " +
		"The collector knows nothing of that limit, so garbage can get a process killed as surely as a leak.",
	Cure: "Where the live heap fits and the rest is garbage, set GOMEMLIMIT. " +
		"Where the live heap grows or does not fit, or the memory is outside Go, no setting helps.",
	Traits: Traits{Problem: Outage, ShownBy: Heap, Setting: Urgent, Fatal: true},
	needs: []need{{
		met: func(in *input) bool {
			return in.Ended != summary.NotSeen || in.Window == summary.OfScrapes || in.PID != 0
		},
		hint: summary.CPUWaitShare.Info().Hint,
	}},
	explains: []*Rule{&oomRisk},
	check:    checkOutOfMemory,
}

const (
	// The container also holds the kernel's own pages, and other processes.
	killedNear = 0.8
	// With this much of RSS outside Go, garbage was a sixth of it at most.
	mostlyOutside = 2.0 / 3
)

func checkOutOfMemory(in *input) *Finding {
	rss, budget := in.Get(summary.PeakRSS), in.Get(summary.MemoryBudget)
	f := &Finding{Severity: Critical}
	switch {
	case in.Ended == summary.KilledForMemory:
		f.Message = "The kernel killed it"
	case in.Ended == summary.Killed && budget != nil && rss.AtLeast(killedNear*budget.Value):
		f.Message = "SIGKILL ended it, most likely from the kernel"
	default:
		return nil
	}
	f.Evidence = in.evidence(summary.PeakRSS, summary.MemoryBudget, summary.LivePeak, summary.OutsideGo, summary.Duration)
	f.Advice = cureForMemory(in)
	switch {
	case in.PID != 0: // the window is not its life
	case in.Ended == summary.Killed:
		f.Message += ", after " + in.Text(summary.Duration)
	default:
		f.Message += " after " + in.Text(summary.Duration)
	}
	if rss != nil {
		f.Message += ", at an RSS of " + in.Text(summary.PeakRSS)
	}
	if budget != nil {
		f.Message += ", with a budget of " + in.Text(summary.MemoryBudget)
	}
	f.Message += "."
	if outside := in.Get(summary.OutsideGo); rss != nil && outside.AtLeast(mostlyOutside*rss.Value) && !in.leaking() && in.Get(summary.Cycles).Above(0) {
		f.Advice = "About " + in.Text(summary.OutsideGo) + " of it was not in the heap at any collection. " +
			"Look for cgo, mapped memory, or one last large allocation."
		f.WhyNoSetting = "No GC setting frees that memory, and the kill hides how much more it needed."
	}
	return f
}
