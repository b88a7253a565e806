package layout

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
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

// costSentence says what the collector costs, and what that divides by. The cost must be known.
func costSentence(p *report.Process) string {
	switch {
	case p.Cost.Negligible:
		return "GC took almost no CPU."
	case p.Cost.Vague():
		return "GC's share of the CPU is not known yet: add a CPU profile."
	}
	return "GC took " + shareText(p.Cost) + "."
}

func shareText(cost *rules.Cost) string {
	if cost.Guessed { // the middle of so wide a range would be taken for a finding
		return fmt.Sprintf("at most %s of %s, estimated", units.Percent(cost.Share.High), cost.Of)
	}
	return fmt.Sprintf("%v, %s", cost, cost.Share.Basis)
}

// cycleSentences say how often the collector ran and, where only totals are known, how long it paused.
func cycleSentences(s *summary.Summary) (lines []string) {
	if cycles := s.Get(summary.Cycles); cycles.Above(0) {
		text := about(s, summary.Cycles) + " collections ran"
		if cycles.Value == 1 {
			text = "1 collection ran"
		}
		if s.Has(summary.Duration) {
			text += " in " + about(s, summary.Duration)
		}
		lines = append(lines, capital(text)+".")
	}
	if mean := s.MeanPause(); mean.Above(0) && !s.Has(summary.PauseMax) {
		lines = append(lines, "The mean pause was "+units.Seconds(mean.Value)+" a cycle; the longest is unknown.")
	}
	return lines
}

// CyclesText prints a predicted count, which in a short window may be a fraction.
func CyclesText(cycles float64) string {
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
