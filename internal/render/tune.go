package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/experiment"
	"github.com/gctriage/gctriage/internal/summary"
	"github.com/gctriage/gctriage/internal/units"
)

// OutcomeTone is the colour of an experiment's outcome.
func OutcomeTone(o experiment.Outcome) Tone {
	switch o {
	case experiment.Confirmed, experiment.Fits:
		return Good
	case experiment.Failed:
		return Bad
	case experiment.Inconclusive, experiment.NoEffect:
		return Doubtful
	}
	return Plain
}

// Tuning lays out what tune found.
func Tuning(r *experiment.Result) Document {
	d := Document{Title{
		Subject: r.Name, Status: strings.ReplaceAll(string(r.Outcome), "-", " "),
		Tone: OutcomeTone(r.Outcome), Sentence: r.Headline,
	}}
	if c := r.Confirmation; c != nil {
		d.Add(Heading(fmt.Sprintf("Baseline against %v, on %s of fresh runs", c.Setting, units.Plural(c.Pairs, "pair"))), changeTable(c))
	}
	if len(r.Candidates) > 0 {
		tried := append([]experiment.Candidate{r.Baseline}, r.Candidates...)
		d.Add(Heading(fmt.Sprintf("Predicted / measured, from %s in %s", units.Plural(len(r.Runs), "run"), units.Seconds(r.Elapsed))), candidateTable(tried))
		if table := loadTable(tried); len(table.Rows) > 0 {
			d.Add(Heading("Under load, after warm-up (medians of the runs)"), table)
		}
		d.Add(fates(r.Candidates))
	}
	if r.Recommendation != nil {
		for _, snippet := range Snippets(r.Recommendation.Setting) {
			d.Add(Heading(snippet.Name), snippet.Code)
		}
	}
	if len(r.Rollout) > 0 {
		d.Add(Heading("Roll it out in stages (predicted)"), rolloutTable(r.Rollout), Paragraph(RolloutAdvice))
	}
	if len(r.Notes) > 0 {
		d.Add(Heading("Notes"), Bullets(r.Notes))
	}
	return d
}

// RolloutAdvice goes with the stages of a rollout.
const RolloutAdvice = "Set the limit with the first stage, and hold each until it has met your heaviest load. " +
	"RSS creeps up for a while after a step, which is no leak. " +
	"Stop at the stage where the gain ends, and go back if RSS passes its range."

func changeTable(c *experiment.Confirmation) Table {
	t := Table{Header: []string{"", "Baseline", "Tuned", "Change", units.Percent(c.Confidence) + " interval", ""}, Align: "lrrrrl"}
	for _, change := range c.Changes {
		size, interval, trust := "", "", "not certain"
		if ratio := change.Ratio; ratio != nil {
			size, interval = signedPercent(ratio.Value), signedPercent(ratio.Low)+" to "+signedPercent(ratio.High)
		}
		switch {
		case change.Certain:
			trust = "certain"
		case change.Before == change.After:
			size, interval, trust = "", "", "same"
		}
		m := change.Metric
		t.Rows = append(t.Rows, []string{m.Label(), m.Format(change.Before.Value), m.Format(change.After.Value), size, interval, trust})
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

func gogcOf(c experiment.Candidate, isBaseline bool) string {
	if isBaseline {
		return "baseline"
	}
	return summary.GOGC.Format(float64(c.Setting.GOGC))
}

// candidateTable has the baseline in its first row.
func candidateTable(tried []experiment.Candidate) Table {
	columns := []experiment.Metric{experiment.Cycles, experiment.CPU, experiment.PeakRSS}
	t := Table{Header: []string{"GOGC", "Limit", "Runs"}, Align: "lrrrrr"}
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
		t.Rows = append(t.Rows, row)
	}
	return t
}

func figure(m experiment.Metric, figures map[experiment.Metric]summary.Quantity) string {
	if q, ok := figures[m]; ok {
		return m.Format(q.Value)
	}
	return "-"
}

func loadTable(tried []experiment.Candidate) Table {
	columns := []experiment.Metric{experiment.Throughput, experiment.Errors, experiment.LatencyP50, experiment.LatencyP99, experiment.LatencyMax}
	columns = slices.DeleteFunc(columns, func(m experiment.Metric) bool {
		return !slices.ContainsFunc(tried, func(c experiment.Candidate) bool { return figure(m, c.Measured) != "-" })
	})
	t := Table{Header: []string{"GOGC"}, Align: "l" + strings.Repeat("r", len(columns))}
	for _, m := range columns {
		t.Header = append(t.Header, m.Label())
	}
	for i, c := range tried {
		if figure(experiment.Throughput, c.Measured) == "-" {
			continue
		}
		row := []string{gogcOf(c, i == 0)}
		for _, m := range columns {
			row = append(row, figure(m, c.Measured))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func fates(candidates []experiment.Candidate) (lines Bullets) {
	for _, c := range candidates {
		line := fmt.Sprintf("GOGC=%d: %s", c.Setting.GOGC, c.Status)
		if c.Reason != "" {
			line += ", " + strings.TrimSuffix(c.Reason, ".")
		}
		lines = append(lines, line+".")
	}
	return lines
}

func rolloutTable(stages []experiment.Stage) Table {
	t := Table{Header: []string{"Stage", "GOGC", "Time between collections", "Mark CPU", "RSS once settled"}, Align: "lrrrr"}
	for i, stage := range stages {
		spacing, mark := "too long to predict", "-"
		if stage.Spacing != nil && stage.MarkShare != nil {
			spacing, mark = fmt.Sprintf("%.1f × today's", *stage.Spacing), signedPercent(*stage.MarkShare)
		}
		t.Rows = append(t.Rows, []string{
			fmt.Sprint(i + 1), fmt.Sprint(stage.Setting.GOGC), spacing, mark, WithRange(summary.PeakRSS, stage.RSS),
		})
	}
	return t
}
