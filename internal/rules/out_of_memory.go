package rules

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/summary"
)

var outOfMemory = Rule{
	ID:       "out-of-memory",
	Headline: "The process was killed for lack of memory.",
	When: "A record of the kernel, Kubernetes, Docker or systemd says that the process was killed for memory, " +
		"or the runtime died with \"out of memory\". SIGKILL or exit status 137 alone counts only where " +
		"memory had reached four fifths of the budget, or had just grown by half. " +
		"It is critical, unless the kill was of another run and over a day earlier.",
	Why: "The kernel kills a process whose container, or host, has no memory left. " +
		"The collector does not know that limit, so garbage can get a process killed, just like a leak.",
	Cure: "Where the live heap fits and the rest is garbage, set GOMEMLIMIT. " +
		"Where the live heap grows or does not fit, one allocation is too large, or the memory is outside Go, " +
		"no setting helps.",
	Traits: Traits{Problem: Outage, ShownBy: Heap, Setting: Urgent, Fatal: true},
	needs: []need{{
		met: func(in *input) bool {
			return in.Ended != summary.NotSeen || in.Window == summary.OfScrapes || in.PID != 0 || len(in.Exits.All) > 0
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
	var f *Finding
	switch e := in.Exits.ForMemory; {
	case e != nil && e.Cause == recording.OutOfMemory:
		f = refusedMemory(in, e)
	case e != nil:
		f = recordedKill(in, e)
	case in.Exits.Own != nil && in.Exits.Own.Cause == recording.KilledOtherwise:
	default:
		f = cmp.Or(watchedKill(in), suspectedKill(in))
	}
	if f != nil {
		maps.Copy(f.Evidence, in.evidence(summary.PeakRSS, summary.MemoryBudget, summary.LivePeak, summary.OutsideGo, summary.Duration))
	}
	return f
}

// watchedKill is of a process that gctriage ran, or read by its id.
func watchedKill(in *input) *Finding {
	rss, budget := in.Get(summary.PeakRSS), in.Get(summary.MemoryBudget)
	f := &Finding{Severity: Critical, Evidence: Evidence{}}
	switch {
	case in.Ended == summary.KilledForMemory:
		f.Message = "The kernel killed it"
	case in.Ended == summary.Killed && budget != nil && rss.AtLeast(killedNear*budget.Value):
		f.Message = "SIGKILL ended it, most likely from the kernel"
	default:
		return nil
	}
	f.Advice = cureForMemory(in)
	switch {
	case in.PID != 0 || !in.Has(summary.Duration): // the window is not its life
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

const (
	// A heap that grew by half in its last cycle was on its way up, if it is large enough to meet a limit.
	lastJump, leastToSuspect = 1.5, 256 * units.MiB
)

// suspectedKill is a SIGKILL with no reason, after a log that points to memory.
func suspectedKill(in *input) *Finding {
	t := in.Timeline
	if in.Exits.Own == nil || in.Ended != summary.Killed || !t.Gives(gc.HasHeap) {
		return nil
	}
	f := &Finding{Severity: Critical, Evidence: Evidence{}, Headline: "The process was killed, most likely for lack of memory."}
	last, before := t.Last().HeapEnd, t.Cycles[max(0, len(t.Cycles)-2)].HeapEnd
	f.Message = "SIGKILL ended it" + atTime(in.Exits.Own)
	switch budget := in.Get(summary.MemoryBudget); {
	case in.heapFillsBudget():
		f.Message += fmt.Sprintf(", when its heap was at %v, with a budget of %s.", last, in.Text(summary.MemoryBudget))
	case budget != nil || last < leastToSuspect:
		return nil
	case float64(last) >= lastJump*float64(before):
		f.Message += fmt.Sprintf(", right after its heap had grown from %v to %v.", before, last)
	case in.Growing():
		f.Message += fmt.Sprintf(", when its heap had grown to %v.", last)
	default:
		return nil
	}
	f.Message += " The log does not say who sent the signal."
	if f.Advice = cureForMemory(in); !in.Has(summary.MemoryBudget) {
		f.Advice = "Add the kernel's record, which has the reason and the limit. " +
			"Save the output of dmesg -T, or of kubectl describe pod."
		f.WhyNoSetting = "No setting can be chosen without the limit. If you know it, pass --memory."
	}
	return f
}

// heapFillsBudget reports whether the heap that was seen, or the one that it was allowed next,
// is enough to explain a kill.
func (in *input) heapFillsBudget() bool {
	heap := max(in.Get(summary.HeapPeak).Or(0), in.Get(summary.HeapGoal).Or(0))
	if marked := in.Get(summary.MarkedLast); marked != nil {
		heap = max(heap, in.Setting().Goal(marked.Value, in.stacks(), in.stacks()))
	}
	return heap > 0 && in.Get(summary.MemoryBudget).AtMost(gc.LimitForGoal(heap, in.stacks())/killedNear)
}
