package report

import (
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Verdict answers whether the collector is the problem.
type Verdict string

// The verdicts.
const (
	Healthy   Verdict = "healthy"
	Attention Verdict = "attention"
	Critical  Verdict = "critical"
	Unknown   Verdict = "unknown"
)

// WorstFirst orders verdicts: critical, attention, healthy, unknown.
func WorstFirst(a, b Verdict) int {
	order := []Verdict{Unknown, Healthy, Attention, Critical}
	return slices.Index(order, b) - slices.Index(order, a)
}

// fewestToJudge is how many cycles out of a longer life can stand for it.
const fewestToJudge = 4

// decide takes the verdict from the worst finding, and the headline from the most
// threatening. Without one, it is healthy only where the question was answered.
func (p *Process) decide(goal model.Goal) {
	s := p.Summary
	read := len(s.Timeline.Cycles)
	if read > 0 && read < summary.TrendCycles && s.Timeline.Uptime {
		p.Notes.Add(OnInput, "Only %s read: enough to show a long pause, but too few for a trend.",
			units.Plural(read, "cycle"))
	}
	worst, doubt := rules.Worst(p.Findings), p.doubt(goal)
	switch {
	case worst == rules.Critical:
		p.Verdict, p.Headline = Critical, p.Findings[0].Headline
	case worst == rules.Warning:
		p.Verdict, p.Headline = Attention, p.Findings[0].Headline
	case p.Cost != nil && p.Cost.Matters && !p.excerpt():
		p.Verdict, p.Headline = Attention, "GC takes a noticeable share of the CPU, but these sources show no "+
			"single cause."
	case doubt != "":
		p.Verdict, p.Headline = Unknown, doubt
	case s.Get(summary.Cycles).AtMost(0):
		p.Verdict, p.Headline = Healthy, "GC is not your problem: no collection ran in this window."
	default:
		p.Verdict, p.Headline = Healthy, "GC is not your problem."
	}
	if s.Ended.ByKill() && (len(p.Findings) == 0 || !p.Findings[0].Fatal) {
		p.Headline = "The process was killed, by SIGKILL. " + p.Headline
	} else if s.Ended == summary.Crashed {
		p.Headline = "The process crashed. " + p.Headline
	} else if s.Ended == summary.Unexplained && summary.LastSeen(s.Captures) == recording.OnSilence {
		p.Headline = "The process stopped answering while it was watched. " + p.Headline
	} else if (s.PID != 0 || summary.LastSeen(s.Captures) != "") && s.Ended != summary.NotSeen && !s.Ended.ByKill() {
		p.Headline = "The process ended while it was read. " + p.Headline
	} else if s.Ended == summary.NotSeen && summary.LastInDanger(s.Captures) {
		p.Headline = "Its last capture was taken as memory neared the budget. " + p.Headline
		p.Notes.Add(OnInput, "No later capture shows that it recovered, so it is still in danger or was killed. "+
			"kubectl describe pod, or docker inspect, shows which.")
	}
}

// doubt says which question the sources leave open, if one stands in the way of "healthy".
func (p *Process) doubt(goal model.Goal) string {
	s := p.Summary
	collected := !s.Get(summary.Cycles).AtMost(0)
	switch {
	case s.Ended.ByKill() && s.Exits.Own != nil && s.Exits.Own.Cause == recording.KilledOtherwise:
		return "The record gives another reason than memory."
	case s.Ended.ByKill() && p.Thin():
		return "Nothing says who sent it, so it may or may not be lack of memory."
	case s.Ended.ByKill():
		return "Nothing shows that memory was the cause: see the kernel's log, or pass --memory."
	case s.Ended == summary.Crashed:
		return "Lack of memory was not the reason."
	case s.Ended == summary.Unexplained:
		return "Nothing shows why: see its output, and the kernel's log."
	case s.PID != 0 && !s.Has(summary.Cycles):
		return "Its memory could not be read, and /proc alone does not show the collector: see the notes."
	case rules.TailDoubt(s) != "":
		return rules.TailDoubt(s)
	case summary.LastInDanger(s.Captures):
		return "The captures do not show why."
	case summary.Stalled(s.Captures):
		return "It stalled while it was watched, and the captures do not show why."
	case s.HeapTrend.InDoubt():
		return "The heap is rising, and these sources cannot tell whether it leaks."
	case p.OnlyBenchmarks():
		return p.benchmarkHeadline()
	case s.GoroutineTrend.InDoubt() && len(s.Piling) > 0:
		return "Goroutines rise with the server's connections, and these sources cannot tell load from a leak."
	case p.excerpt():
		return "Too few collections were recorded to judge."
	case p.Thin() && s.Has(summary.LiveHeap, summary.Goroutines):
		return fmt.Sprintf("The live heap is %s, with %s goroutines. These sources do not show whether either is a problem.",
			s.Text(summary.LiveHeap), s.Text(summary.Goroutines))
	case p.Thin() && s.Has(summary.LiveHeap):
		return "The live heap is " + s.Text(summary.LiveHeap) + ". These sources do not show whether that is a problem."
	case p.Thin() && s.Has(summary.Goroutines):
		return "It has " + units.Plural(int(s.Get(summary.Goroutines).Value), "goroutine") + ", and nothing shows that they leak."
	case p.Thin() && s.Goroutines != nil && s.Goroutines.Leaked != nil:
		return "The runtime found no leaked goroutine, though it cannot see every kind."
	case p.Thin() && s.Goroutines != nil:
		return "This part of a goroutine dump shows no leak."
	case p.Thin() && s.Has(summary.MemoryBudget) && !s.Has(summary.PeakRSS):
		return "These sources give its memory limit, and show no kill for memory in this run."
	case p.Cost == nil && collected && s.Has(summary.RuntimeMemory, summary.HeapIdle):
		return fmt.Sprintf("Go holds %s, of which %s is idle. These sources do not show what the collector costs.",
			s.Text(summary.RuntimeMemory), s.Text(summary.HeapIdle))
	case p.Cost == nil && collected:
		return "These sources do not show what the collector costs."
	case p.Cost != nil && p.Cost.Unsure && !s.Has(summary.ProcessCPU):
		return "GC may be expensive, but these sources do not show how much CPU the process uses."
	case p.Cost != nil && p.Cost.Unsure:
		return "GC may be expensive, but these sources allow only a guess."
	case goal == model.GoalLatency && slices.Contains(p.Unchecked, rules.LongPauses):
		return "GC takes little CPU, but these sources do not show its pauses."
	case goal == model.GoalMemory && slices.Contains(p.Unchecked, rules.HeapGrowth) && s.Ended == summary.NotSeen:
		return "GC takes little CPU, but these sources do not show whether memory grows."
	case p.heapAtOneMoment():
		return "GC takes little CPU, but these sources do not show whether the live heap of " + s.Text(summary.LiveHeap) + " grows."
	case s.Has(summary.MemoryBudget) && slices.Contains(p.Unchecked, rules.RoomInBudget):
		return "GC takes little CPU, but these sources do not show whether the process fits its budget."
	}
	return ""
}

// excerpt reports whether all that is known is a few cycles, with nothing to
// say how much time they stand for.
func (p *Process) excerpt() bool {
	s := p.Summary
	return len(s.Timeline.Cycles) > 0 && !s.Get(summary.Cycles).AtLeast(fewestToJudge) &&
		!s.Has(summary.UsedCPUShare) && !s.Has(summary.ProcessCPU)
}

// heapAtOneMoment reports whether a heap profile was given, which people take when memory is
// the trouble, with nothing that watches the heap over time.
func (p *Process) heapAtOneMoment() bool {
	s := p.Summary
	return s.InUse != nil && slices.Contains(p.Unchecked, rules.HeapGrowth) &&
		s.Window != summary.OfRun && s.Window != summary.OfScrapes
}

// Thin reports whether the sources show nothing of the collector's work, as a profile
// or a kill record does. A report then gives what they do show, and one next step.
func (p *Process) Thin() bool {
	return p.Cost == nil && !p.Summary.Has(summary.Cycles) && p.Summary.PID == 0
}
