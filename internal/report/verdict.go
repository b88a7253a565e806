package report

import (
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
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

// decide takes the verdict from the worst finding. Without one, it is healthy only
// where the cost is known to be small.
func (p *Process) decide() {
	s := p.Summary
	read := len(s.Timeline.Cycles)
	if read > 0 && read < summary.TrendCycles && s.Timeline.Uptime {
		p.Notes.Add(OnInput, "Only %s read: enough to show a long pause, but too few for a trend.",
			units.Plural(read, "cycle"))
	}
	switch {
	case len(p.Findings) > 0 && p.Findings[0].Severity == rules.Critical:
		p.Verdict, p.Headline = Critical, p.Findings[0].Headline
	case len(p.Findings) > 0 && p.Findings[0].Severity == rules.Warning:
		p.Verdict, p.Headline = Attention, p.Findings[0].Headline
	case p.Cost == nil && s.Get(summary.Cycles).AtMost(0):
		p.Verdict, p.Headline = Healthy, "GC is not your problem: no collection ran in this window."
	case p.excerpt():
		p.Verdict, p.Headline = Unknown, "Too few collections were recorded to judge."
	case p.Cost == nil:
		p.Verdict, p.Headline = Unknown, "These sources do not show what the collector costs."
	case p.Cost.Unsure:
		p.Verdict, p.Headline = Unknown, "GC may take real CPU; these sources allow only a guess."
	case p.Cost.Matters:
		p.Verdict, p.Headline = Attention, "GC takes real CPU, but these sources show no single cause."
	default:
		p.Verdict, p.Headline = Healthy, "GC is not your problem."
	}
}

// excerpt reports whether all that is known is a few cycles, with nothing to
// say how much time they stand for.
func (p *Process) excerpt() bool {
	s := p.Summary
	return len(s.Timeline.Cycles) > 0 && !s.Get(summary.Cycles).AtLeast(fewestToJudge) &&
		!s.Has(summary.UsedCPUShare) && !s.Has(summary.ProcessCPU)
}
