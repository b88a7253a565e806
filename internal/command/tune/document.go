package tune

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/summary"
)

// Document lays out what tune found: a first screen with the notes that fit, then the details.
func (r *Result) Document() (d document.Document) {
	notes := slices.DeleteFunc(slices.Clone(r.Notes), func(note string) bool {
		return note == r.verdict.next || slices.Contains(r.background, note)
	})
	for n := len(notes); ; n-- {
		d = r.firstScreen()
		d.Add(notesField(notes, n), r.details(slices.Concat(notes[n:], r.background)))
		if n == 0 || d.Brief().Height() <= document.ScreenLines {
			return d
		}
	}
}

func (r *Result) details(notes []string) document.Details {
	d := document.Section("More notes", document.Bullets(notes))
	if c := r.Confirmation; c != nil {
		heading := fmt.Sprintf("Baseline against %v, in %s of new runs", c.Setting, units.Plural(c.Pairs, "pair"))
		d.Add(document.Heading(heading), changeTable(c))
	}
	if len(r.Candidates) > 0 {
		tried := append([]Candidate{r.Baseline}, r.Candidates...)
		d.Add(document.Heading("Each setting (predicted / measured)"), candidateTable(tried))
		d.Add(document.Section("Under load, after warm-up (medians of the runs)", loadTable(tried))...)
		d.Add(statusList(r.Candidates))
	}
	if r.Recommendation != nil {
		for _, snippet := range snippets(r.Recommendation.Setting) {
			d.Add(document.Heading(snippet.Name), snippet.Code)
		}
	}
	if len(r.Rollout) > 0 {
		d.Add(document.Heading("The stages in production (predicted)"), rolloutTable(r.Rollout),
			document.Paragraph(rolloutAdvice))
	}
	return document.Details(d)
}

// rolloutAdvice goes with the stages of a rollout.
const rolloutAdvice = "RSS rises slowly for some time after each stage begins. That is not a leak. " +
	"Stop at the stage where the gain ends, and go back if RSS rises above its range."

// changeTable marks each change as certain or not, since a difference that is only
// noise reads like a gain.
func changeTable(c *Confirmation) document.Table {
	t := document.Table{Header: []string{"", "Baseline", "Tuned", "Change", units.Percent(c.Confidence) + " interval", ""}, Align: "lrrrrl"}
	for _, change := range c.Changes {
		size, bounds, trust := "", "", "not certain"
		if ratio := change.Ratio; ratio != nil {
			size, bounds = signedPercent(ratio.Value), interval(ratio)
		}
		switch {
		case change.Certain:
			trust = "certain"
		case change.Before == change.After:
			size, bounds, trust = "", "", "same"
		}
		m := change.Metric
		t.Add(m.Label(), m.Format(change.Before.Value), m.Format(change.After.Value), size, bounds, trust)
	}
	return t
}

// signedPercent prints a ratio as a change, such as "-12%".
func signedPercent(ratio float64) string {
	if ratio < 1 {
		return "-" + units.Percent(1-ratio)
	}
	return "+" + units.Percent(ratio-1)
}

func interval(ratio *quantity.Quantity) string {
	return signedPercent(ratio.Low) + " to " + signedPercent(ratio.High)
}

func gogcOf(c Candidate, isBaseline bool) string {
	if isBaseline {
		return "baseline"
	}
	return summary.GOGC.Format(float64(c.Setting.GOGC))
}

// candidateTable has the baseline in its first row.
func candidateTable(tried []Candidate) document.Table {
	columns := []Metric{Cycles, CPU, PeakRSS}
	t := document.Table{Header: []string{"GOGC", "Limit", "Runs"}, Align: "lrrrrr"}
	for _, m := range columns {
		t.Header = append(t.Header, m.Label())
	}
	for i, c := range tried {
		row := []string{gogcOf(c, i == 0), summary.MemoryLimit.Format(float64(c.Setting.Limit)), units.Count(int64(c.Runs))}
		for _, m := range columns {
			cell := figure(m, c.Measured)
			if c.Predicted != nil {
				predicted := figure(m, c.Predicted)
				if _, unit, ok := strings.Cut(cell, " "); ok {
					predicted = strings.TrimSuffix(predicted, " "+unit)
				}
				cell = predicted + " / " + cell
			}
			row = append(row, cell)
		}
		t.Add(row...)
	}
	return t
}

func figure(m Metric, figures map[Metric]quantity.Quantity) string {
	if q, ok := figures[m]; ok {
		return m.Format(q.Value)
	}
	return "-"
}

func (c Candidate) has(m Metric) bool {
	_, measured := c.Measured[m]
	return measured
}

// loadTable has no rows for a batch program, and no columns that no run measured.
func loadTable(tried []Candidate) document.Table {
	columns := []Metric{Throughput, Errors, LatencyP50, LatencyP99, LatencyMax}
	columns = slices.DeleteFunc(columns, func(m Metric) bool {
		return !slices.ContainsFunc(tried, func(c Candidate) bool { return c.has(m) })
	})
	t := document.Table{Header: []string{"GOGC"}, Align: "l" + strings.Repeat("r", len(columns))}
	for _, m := range columns {
		t.Header = append(t.Header, m.Label())
	}
	for i, c := range tried {
		if !c.has(Throughput) {
			continue
		}
		row := []string{gogcOf(c, i == 0)}
		for _, m := range columns {
			row = append(row, figure(m, c.Measured))
		}
		t.Add(row...)
	}
	return t
}

func statusList(candidates []Candidate) (lines document.Bullets) {
	for _, c := range candidates {
		line := fmt.Sprintf("GOGC=%d: %s", c.Setting.GOGC, c.Status)
		if c.Reason != "" {
			line += ", " + strings.TrimSuffix(c.Reason, ".")
		}
		lines = append(lines, line+".")
	}
	return lines
}

func rolloutTable(stages []Stage) document.Table {
	t := document.Table{
		Header: []string{"Stage", "GOGC", "Time between collections", "Mark CPU", "RSS when stable"}, Align: "lrrrr",
	}
	for i, stage := range stages {
		spacing, mark := "too long to predict", "-"
		if stage.Spacing != nil && stage.MarkShare != nil {
			spacing, mark = fmt.Sprintf("%.1f × baseline", *stage.Spacing), signedPercent(*stage.MarkShare)
		}
		t.Add(fmt.Sprint(i+1), fmt.Sprint(stage.Setting.GOGC), spacing, mark, stage.RSS.WithRange(summary.PeakRSS))
	}
	return t
}
