package layout

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/sites"
	"github.com/gctriage/gctriage/internal/sites/blame"
	"github.com/gctriage/gctriage/internal/summary"
)

// VerdictTone is the colour of a verdict.
func VerdictTone(v report.Verdict) document.Tone {
	return map[report.Verdict]document.Tone{report.Healthy: document.Good, report.Attention: document.Doubtful, report.Critical: document.Bad}[v]
}

// SeverityTone is the colour of a finding's severity.
func SeverityTone(s rules.Severity) document.Tone {
	return map[rules.Severity]document.Tone{rules.Warning: document.Doubtful, rules.Critical: document.Bad}[s]
}

// CostSentences say what the collector costs, and what that divides by.
func CostSentences(p *report.Process) []string {
	if p.Thin() {
		return nil
	}
	s := p.Summary
	lines := []string{"GC's share of the CPU is unknown."}
	if cost := p.Cost; cost != nil && cost.Negligible {
		lines[0] = "GC took almost no CPU. The process used so little that shares of it mislead."
	} else if cost != nil && cost.Guessed {
		// The middle of so wide a range would be taken for a finding.
		bounds := cmp.Or(cost.Share.Range(summary.UsedCPUShare), summary.UsedCPUShare.Format(cost.Share.High))
		lines[0] = fmt.Sprintf("GC took perhaps %s of %s: a guess from %s.", bounds, cost.Of, cost.Share.From)
	} else if cost != nil {
		basis := string(cost.Share.Basis)
		if bounds := cost.Share.Range(summary.CapacityShare); cost.Share.Basis != quantity.Measured && bounds != "" {
			basis += ", " + bounds
		}
		lines[0] = fmt.Sprintf("GC took %v: %s.", cost, basis)
	}
	var facts []string
	if s.Has(summary.Cycles) {
		fact := about(s, summary.Cycles) + " collections"
		if s.Get(summary.Cycles).Value == 1 {
			fact = "1 collection"
		}
		if s.Has(summary.Duration) {
			fact += " in " + about(s, summary.Duration)
		}
		if s.Has(summary.CycleInterval) {
			fact += ", one every " + s.Text(summary.CycleInterval)
		}
		facts = append(facts, fact)
	}
	if s.Has(summary.RequestsPerCycle) {
		facts = append(facts, s.Text(summary.RequestsPerCycle)+" requests per collection")
	}
	if s.Get(summary.PauseMax).Above(0) {
		facts = append(facts, "longest pause "+about(s, summary.PauseMax))
	} else if mean := s.MeanPause(); mean.Above(0) {
		longest := "unknown"
		if s.Get(summary.PauseBound).Below(s.Get(summary.PauseTotal).Value) {
			longest = "at most " + s.Text(summary.PauseBound)
		}
		facts = append(facts, "mean pause "+summary.PauseTotal.Format(mean.Value)+" a cycle, the longest "+longest)
	}
	if len(facts) > 0 {
		lines = append(lines, strings.Join(facts, "; ")+".")
	}
	if requests := RequestSentence(p); requests != "" {
		lines = append(lines, requests)
	}
	return lines
}

var questionNames = map[rules.Question]string{
	rules.CPUCost:         "GC's CPU",
	rules.LongPauses:      "pauses",
	rules.HeapGrowth:      "heap growth",
	rules.GoroutineGrowth: "goroutine growth",
	rules.RoomInBudget:    "room in the memory budget",
}

// CheckedSentences say which questions "healthy" answers, and which it does not.
func CheckedSentences(p *report.Process) []string {
	list := func(questions []rules.Question) string {
		var words []string
		for _, q := range questions {
			words = append(words, questionNames[q])
		}
		return strings.Join(words, ", ") + "."
	}
	if len(p.Unchecked) == 0 {
		return []string{list(p.Checked)}
	}
	return []string{list(p.Checked), "Not checked: " + list(p.Unchecked)}
}

// cyclesText prints a predicted count, which in a short window may be a fraction.
func cyclesText(cycles float64) string {
	if cycles >= 0.1 {
		cycles = math.Round(10*cycles) / 10
	}
	return summary.Cycles.Format(cycles)
}

// about prints a known value, and says so if it was not measured.
func about(s *summary.Summary, key summary.Key) string {
	if !s.Get(key).Is(quantity.Measured) {
		return "about " + s.Text(key)
	}
	return s.Text(key)
}

// GainSentence says what a setting is predicted to change.
func GainSentence(p *report.Process, to *model.Prediction) string {
	s := p.Summary
	memory := to.PeakRSS.WithRange(summary.PeakRSS)
	if s.Has(summary.PeakRSS) {
		memory = s.Text(summary.PeakRSS) + " → " + memory
	}
	mark := summary.MarkCPU.Format(p.Model.MarkCPU().Value) + " → " + summary.MarkCPU.Format(to.MarkCPU.Value)
	if p.Model.Guessed() {
		mark = "perhaps " + mark
	}
	return fmt.Sprintf("Predicted for the same work: collections %s → %s, mark CPU %s, peak memory %s.",
		s.Text(summary.Cycles), cyclesText(to.Cycles.Value), mark, memory)
}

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

// sparkline draws values as bars from zero to their largest.
func sparkline(values []float64) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	top := slices.Max(values)
	line := make([]rune, len(values))
	for i, value := range values {
		line[i] = bars[0]
		if top > 0 {
			line[i] = bars[int(value/top*float64(len(bars)-1)+0.5)]
		}
	}
	return string(line)
}

// Marked prints a quantity for a table, with ≈ before one that was not measured.
func Marked(unit quantity.Unit, q *quantity.Quantity) string {
	switch {
	case q == nil:
		return "unknown"
	case q.Basis != quantity.Measured:
		return "≈" + unit.Format(q.Value)
	}
	return unit.Format(q.Value)
}

// Site names an allocating line, and what it calls.
func Site(file string, line int, function, callee string) string {
	text := strings.TrimSpace((&sites.Site{File: file, Line: line}).Place() + " " + blame.ShortName(function))
	if callee != "" {
		text += " → " + blame.ShortName(callee)
	}
	return text
}
