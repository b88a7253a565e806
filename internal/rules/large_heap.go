package rules

import (
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/sites"
	"github.com/gctriage/gctriage/internal/sites/blame"
	"github.com/gctriage/gctriage/internal/summary"
)

var largeHeap = Rule{
	ID:       "large-heap",
	Headline: "The live heap is large for the memory that the process may use.",
	When: "There is a heap profile, and the live heap with its garbage needs 90% of the budget, " +
		"or is two thirds of GOMEMLIMIT. It is critical where the live heap alone is 90% of the budget. " +
		"Where the budget is unknown, a live heap of 64 MiB is noted.",
	Why: "The live heap is what the program still refers to, and at GOGC=100 garbage doubles it. " +
		"A profile shows where those objects were allocated. It does not show what keeps them, nor whether they grow.",
	Cure: "Take a second profile some minutes later, and give both: a leak grows, and a working set does not. " +
		"gctriage heap PID shows what keeps the objects. Keep fewer of them, or raise the container's limit.",
	Traits: Traits{Problem: Memory, ShownBy: LiveBytes},
	needs: []need{{
		met:  func(in *input) bool { return in.InUse != nil && in.Has(summary.LiveHeap) },
		hint: "add a heap profile (/debug/pprof/heap), or give the service's pprof URL",
	}},
	check:     checkLargeHeap,
	otherwise: noteModestHeap,
}

const (
	// With its garbage, a smaller heap fits 128 MiB, the least that services are commonly given.
	notableHeap = float64(64 * units.MiB)
	// So many functions are named, if each has this share. With half of the heap they are the place to start.
	namedHolders, namedShare, mostOfHeap = 3, 0.1, 0.5
	// A profile that differs from the live heap by more than this factor is of another moment.
	sameMoment = 1.5
)

func checkLargeHeap(in *input) *Finding {
	severity, fit := in.heapInBudget()
	if severity == Info && (in.Has(summary.MemoryBudget) || in.Get(summary.LiveHeap).Below(notableHeap)) {
		return nil
	}
	f := &Finding{
		Severity: severity,
		Message:  fit + describeLevel(in) + describeHolders(in),
		Evidence: in.evidence(summary.LiveHeap, summary.HeapObjects, summary.MemoryBudget, summary.MemoryLimit),
		Advice:   in.heapCommand("what keeps the objects"),
	}
	if !in.Growing() && !in.HeapTrend.Is(summary.Level) {
		f.Advice = "To learn whether it leaks, save /debug/pprof/heap twice, some minutes apart, " +
			"and give both files. " + f.Advice
	}
	f.Advice += in.cureForLargeHeap(severity)
	return f
}

// cureForLargeHeap is a sentence to append, unless another finding has the cure.
func (in *input) cureForLargeHeap(severity Severity) string {
	budget, cure := in.Get(summary.MemoryBudget), " Keep less in memory, or raise the limit."
	switch {
	case severity == Info:
		return " Pass --memory to learn whether it fits."
	case in.Growing() || slices.Contains(in.fired, &oomRisk) || slices.Contains(in.fired, &outOfMemory):
		return ""
	case budget == nil || severity == Critical || in.Setting().Limit != gc.NoLimit || in.Runtime.Before(gc.FirstWithLimit):
		return cure
	case !in.tightUnder(model.UnmeasuredLimit(budget.Value)):
		cure = " If it does not grow, GOMEMLIMIT can keep the garbage within the budget."
	}
	if in.LimitUnknown() {
		cure += " If GOMEMLIMIT is set already, pass --memlimit."
	}
	return cure
}

// describeLevel is a sentence to append, where the heap was seen not to keep growing.
func describeLevel(in *input) string {
	switch t := in.HeapTrend; {
	case !t.Is(summary.Level):
		return ""
	case t.Seconds > 0:
		return " It shows no lasting growth in " + units.Seconds(t.Seconds) + "; a slow leak needs longer to show."
	}
	return " It shows no lasting growth between the readings."
}

// heapInBudget says how large the live heap is, for its budget where that is known.
func (in *input) heapInBudget() (Severity, string) {
	live, budget, setting := in.Get(summary.LiveHeap).Value, in.Get(summary.MemoryBudget), in.Setting()
	size := "The live heap is " + in.Text(summary.LiveHeap)
	if budget != nil {
		size += fmt.Sprintf(", %s of the %s budget", units.Percent(live/budget.Value), in.Text(summary.MemoryBudget))
	}
	switch {
	case budget.AtMost(live / nearBudget):
		return Critical, size + ", before any garbage."
	case setting.Limit != gc.NoLimit && in.tightUnder(setting.Limit):
		return Warning, size + fmt.Sprintf(". GOMEMLIMIT=%v leaves little room for garbage.", setting.Limit)
	case in.guarded() || setting.Unbounded():
		return Info, size + "."
	}
	goal := in.Get(summary.HeapGoal).Or(setting.Goal(live, in.stacks(), in.stacks()))
	needed, severity := gc.LimitForGoal(goal, in.stacks()), Info
	if budget.AtMost(needed / nearBudget) {
		severity = Warning
	}
	garbage := "its garbage"
	if !in.Has(summary.GOGC) && !in.Has(summary.HeapGoal) {
		garbage += " at the default GOGC=100"
	}
	return severity, size + fmt.Sprintf(". With %s it needs about %v.", garbage, units.Bytes(needed))
}

// tightUnder reports whether a limit leaves so little room that the collector would run all the time.
func (in *input) tightUnder(limit units.Bytes) bool {
	return in.Get(summary.LiveHeap).Above(float64(limit) / model.TightLimit)
}

// describeHolders is sentences to append, on where the live heap was allocated.
func describeHolders(in *input) (text string) {
	if live := in.Get(summary.LiveHeap); in.InUse.High*sameMoment < live.Low || in.InUse.Low > live.High*sameMoment {
		text = fmt.Sprintf(" The heap profile has %v, and may be from another time.", units.Bytes(in.InUse.Value))
	}
	var named []string
	share := 0.0
	for i, site := range in.Largest[:min(namedHolders, len(in.Largest))] {
		if i == 0 || site.Share >= namedShare {
			named, share = append(named, describeHolder(site)), share+site.Share
		}
	}
	switch {
	case share >= mostOfHeap:
		text += " Most was allocated by " + units.All(named) + "."
	case named == nil:
	case in.Largest[0].Uncounted: // a listing may have left out larger ones
		text += " The largest in the listing: " + units.All(named) + "."
	default:
		text += " It is spread over many places. The largest: " + units.All(named) + "."
	}
	if in.Caller != nil {
		text += " Counting what it calls, the first place to look is " + describeHolder(*in.Caller) + "."
	}
	return text
}

func describeHolder(site sites.Site) string {
	detail := site.Bytes.String()
	if !site.Uncounted {
		detail += " in " + units.Plural(int(site.Objects), "object")
	}
	detail += ", " + units.Percent(site.Share)
	if site.Function == "" {
		return site.Place() + " (" + detail + ")"
	}
	if site.File != "" {
		detail += "; see " + site.Place()
	}
	if site.Callee != "" {
		detail += ", which calls " + blame.ShortName(site.Callee)
	}
	return blame.ShortName(site.Function) + " (" + detail + ")"
}

// noteModestHeap answers those who took a heap profile because the process is large.
// Where its size is known, the memory table does.
func noteModestHeap(in *input) string {
	const elsewhere = " If the process is large, the memory is elsewhere: in stacks, idle heap or outside Go. " +
		"gctriage analyze --pid PID shows where."
	switch {
	case in.InUse == nil || !in.Has(summary.LiveHeap) || in.Growing() || in.Setting().Unbounded():
		return ""
	case in.Has(summary.RuntimeMemory) || in.Has(summary.HeapGoal):
		return ""
	case in.Has(summary.MemoryBudget):
		_, fit := in.heapInBudget()
		return fit + " The heap fits, unless it has grown since." + describeLevel(in) + elsewhere
	}
	return "The Go heap is only " + in.Text(summary.LiveHeap) + "." + describeLevel(in) + elsewhere
}
