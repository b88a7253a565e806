package report

import (
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// Raises reports whether a finding says that the question is a problem, or may be.
func (p *Process) Raises(q rules.Question) bool {
	return slices.ContainsFunc(p.Findings, func(f rules.Finding) bool {
		return f.Answers == q || q == rules.RoomInBudget && f.Fatal
	})
}

// Clears reports whether a question was checked, and nothing else in the report casts doubt on the answer.
func (p *Process) Clears(q rules.Question) bool {
	if !slices.Contains(p.Checked, q) || p.Raises(q) || p.excerpt() {
		return false
	}
	s := p.Summary
	found := func(problem rules.Problem) bool {
		return slices.ContainsFunc(p.Findings, func(f rules.Finding) bool {
			return f.Problem == problem && f.Severity != rules.Info
		})
	}
	// What was recorded before a kill need not show its cause.
	inDanger := s.Ended.ByKill() || summary.LastInDanger(s.Captures) || s.Exits.ForMemory != nil
	switch q {
	case rules.CPUCost:
		return (p.Cost == nil || !p.Cost.Matters && !p.Cost.Vague()) && !found(rules.CPU)
	case rules.HeapGrowth:
		return !inDanger && !found(rules.Outage)
	case rules.GoroutineGrowth:
		return !inDanger && !s.GoroutineTrend.InDoubt()
	case rules.RoomInBudget:
		return !inDanger && !found(rules.Outage) && !found(rules.Memory) && !s.HeapTrend.InDoubt() &&
			s.Get(summary.PeakRSS).Is(quantity.Measured)
	}
	return true
}

// NeedsLonger reports whether the same sources would give an answer over more time.
func (p *Process) NeedsLonger() bool {
	s := p.Summary
	return !p.Thin() && (s.HeapTrend.InDoubt() || p.excerpt() || p.Verdict == Unknown && s.GoroutineTrend.InDoubt())
}
