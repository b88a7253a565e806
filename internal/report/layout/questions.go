package layout

import (
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// A question is one of those that people bring to a report.
type question struct {
	id   rules.Question
	name string
	// hint says how to get it checked.
	hint string
	// answer gives the figure that rules it out.
	answer func(*report.Process) string
}

var questions = []question{
	{rules.CPUCost, "GC's CPU", "add a GC log or a CPU profile", cheapAnswer},
	{rules.LongPauses, "long GC pauses", "add a GC log or an execution trace", pauseAnswer},
	{rules.HeapGrowth, "heap growth", "record for longer, or add two heap profiles", heapAnswer},
	{rules.GoroutineGrowth, "goroutine growth", "give the pprof URL, or two goroutine profiles", goroutineAnswer},
	{rules.RoomInBudget, "lack of memory", "pass --memory with the container's limit", budgetAnswer},
}

func cheapAnswer(p *report.Process) string {
	switch cost := p.Cost; {
	case cost == nil || p.Summary.Get(summary.Cycles).AtMost(0):
		return "no collection ran"
	case cost.Negligible:
		return "too little to matter, since the process uses little CPU"
	}
	return shareText(p.Cost)
}

func pauseAnswer(p *report.Process) string {
	if s := p.Summary; !s.Has(summary.PauseMax) {
		return "none was over " + s.Text(summary.PauseBound)
	}
	return "the longest was " + about(p.Summary, summary.PauseMax)
}

// levelAnswer gives the time too, since a slow leak does not show in a short one.
func levelAnswer(t *summary.Trend) string {
	if t != nil && t.Seconds > 0 {
		return "no steady rise in " + units.Seconds(t.Seconds)
	}
	return "no steady rise"
}

func heapAnswer(p *report.Process) string { return levelAnswer(p.Summary.HeapTrend) }

func goroutineAnswer(p *report.Process) string {
	if s := p.Summary; s.Has(summary.Goroutines) {
		return levelAnswer(s.GoroutineTrend) + "; there are " + s.Text(summary.Goroutines)
	}
	return levelAnswer(p.Summary.GoroutineTrend)
}

func budgetAnswer(p *report.Process) string {
	s := p.Summary
	return "RSS reached " + s.Text(summary.PeakRSS) + " of " + s.Text(summary.MemoryBudget)
}

// ruledOut has a sentence for each question that was checked, and is not the problem.
func ruledOut(p *report.Process) (lines []string) {
	noCycles := p.Summary.Get(summary.Cycles).AtMost(0)
	for _, q := range questions {
		if p.Clears(q.id) && (q.id != rules.LongPauses || !noCycles) {
			lines = append(lines, capital(q.name)+": "+q.answer(p)+".")
		}
	}
	if l := p.Latency; rules.TailIsShort(p.Summary) {
		lines = append(lines, "Slow requests: p99 is "+units.Seconds(l.P99.Value)+", of "+
			units.Plural(int(l.Requests.Value), "request")+".")
	}
	return lines
}

// hinted is how many open questions get a line each.
const hinted = 2

// unchecked names the questions that the sources leave open.
func unchecked(p *report.Process, costShown bool) (lines []string) {
	if p.OnlyBenchmarks() {
		return nil
	}
	var open []question
	for _, q := range questions {
		if q.hint = whyOpen(p, q, costShown); q.hint != "" {
			open = append(open, q)
		}
	}
	switch {
	case died(p):
	case p.Latency == nil:
		open = append(open, question{name: "slow requests", hint: "there is no execution trace"})
	case p.Latency.Requests == nil && !p.Shows(rules.Requests):
		open = append(open, question{name: "slow requests", hint: "the trace has no requests"})
	}
	var names []string
	for _, q := range open {
		names, lines = append(names, q.name), append(lines, capital(q.name)+": "+q.hint+".")
	}
	if len(open) > hinted || len(open) > 0 && p.Thin() {
		return []string{capital(strings.Join(names, ", ")) + "."}
	}
	return lines
}

// whyOpen says how to get a question answered. It is empty where the screen has its answer, or needs none.
func whyOpen(p *report.Process, q question, costShown bool) string {
	s, open := p.Summary, slices.Contains(p.Unchecked, q.id)
	switch {
	case p.Raises(q.id), q.id == rules.CPUCost && costShown:
	case died(p) && (q.id == rules.CPUCost || q.id == rules.LongPauses):
	case q.id == rules.CPUCost && p.Cost != nil && p.Cost.Vague() && !p.Cost.Negligible:
		return "it is not known yet; take a long CPU profile, under load"
	case q.id == rules.RoomInBudget && !open && lead(p) != nil && lead(p).Problem == rules.Outage:
	case q.id == rules.RoomInBudget && !open && !s.Get(summary.PeakRSS).Is(quantity.Measured):
		return "RSS was not measured; add /metrics or --pid"
	case !open:
	case q.id == rules.GoroutineGrowth && s.Goroutines != nil:
		return "record for longer, or add a later goroutine profile"
	case q.id == rules.RoomInBudget && p.Recommendation != nil: // its caveat asks for the budget
	default:
		return q.hint
	}
	return ""
}

func capital(s string) string { return strings.ToUpper(s[:1]) + s[1:] }

// UnknownSentences say what was not measured or checked, and how to get it,
// the most useful first.
func UnknownSentences(p *report.Process) (lines []string) {
	if p.Thin() {
		return []string{"All about the collector: its CPU, its pauses and its settings."}
	}
	var hints []string
	lacking := map[string][]string{}
	add := func(what, hint string) {
		if lacking[hint] == nil {
			hints = append(hints, hint)
		}
		lacking[hint] = append(lacking[hint], what)
	}
	for _, gap := range []struct {
		key  summary.Key
		what string
	}{{summary.MarkCPU, "GC CPU time"}, {summary.ProcessCPU, "process CPU"}, {summary.PeakRSS, "RSS"}} {
		if !p.Summary.Has(gap.key) {
			add(gap.what, gap.key.Info().Hint)
		}
	}
	for _, skip := range p.Skipped {
		add(skip.Rule, skip.Hint)
	}
	for _, hint := range hints {
		lines = append(lines, strings.Join(slices.Compact(lacking[hint]), ", ")+": "+hint+".")
	}
	return lines
}
