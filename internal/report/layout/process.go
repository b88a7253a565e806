// Package layout puts one analysed process into words and tables, for every
// command that shows one. It formats numbers, and derives none.
package layout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

const (
	// The first screen has this many lines, and at most this many unknowns.
	screenLines, firstUnknowns = 24, 2
	shownSites                 = 5
	sparkWidth                 = 40
)

// Process is the whole report on a process: a first screen, then the details.
func Process(p *report.Process) document.Document {
	screen, unknown := firstScreen(p)
	screen.Add(document.Details(details(p, unknown)))
	return screen
}

// Verdict is a process's title, then its cost, cause and setting as fields.
func Verdict(p *report.Process) (d document.Document) {
	d.Add(document.Title{Subject: p.Name, Status: string(p.Verdict), Tone: VerdictTone(p.Verdict), Sentence: p.Headline})
	for _, field := range Circumstances(p) {
		d.Add(field)
	}
	d.Add(document.Field{Label: "Cost", Lines: CostSentences(p)})
	if leads(p) {
		f, labels := p.Findings[0], [2]string{"Cause", "Fix"}
		if f.Severity == rules.Info {
			labels = [2]string{"Found", "Next"}
		}
		d.Add(document.Field{Label: labels[0], Lines: []string{f.Rule + ": " + f.Message}},
			document.Field{Label: labels[1], Lines: []string{f.Advice}})
	}
	d.Add(NextStep(p))
	if p.Verdict == report.Healthy {
		d.Add(document.Field{Label: "Checked", Lines: CheckedSentences(p)})
	}
	var also []string
	for _, f := range p.Findings[min(1, len(p.Findings)):] {
		if f.Severity != rules.Info {
			also = append(also, f.Rule)
		}
	}
	if also != nil {
		d.Add(document.Field{Label: "Also", Lines: []string{strings.Join(also, ", ") + ": see below."}})
	}
	if best := p.Recommendation; best != nil {
		lines := append([]string{GainSentence(p, best)}, p.Notes.Caveats()...)
		d.Add(document.Field{Label: "Try", Code: best.Setting.String(), Lines: lines})
	} else if len(p.Notes.Caveats()) > 0 {
		d.Add(document.Field{Label: "Setting", Lines: p.Notes.Caveats()})
	} else if p.Verdict == report.Healthy {
		d.Add(document.Field{Label: "Setting", Lines: []string{"Leave the collector's settings as they are."}})
	}
	return d
}

// firstScreen is the verdict and the unknowns that fit. It also returns the rest.
func firstScreen(p *report.Process) (d document.Document, unknown []string) {
	d, unknown = Verdict(p), UnknownSentences(p)
	for n := min(firstUnknowns, len(unknown)); n > 0; n-- {
		if with := slices.Concat(d, document.Document{document.Field{Label: "Unknown", Lines: unknown[:n]}}); with.Height() <= screenLines {
			return with, unknown[n:]
		}
	}
	return d, unknown
}

// leads reports whether the first finding is the reason for the verdict, or else all
// that can be said of memory.
func leads(p *report.Process) bool {
	if len(p.Findings) == 0 {
		return false
	}
	f := p.Findings[0]
	return f.Severity != rules.Info || p.Verdict == report.Unknown && f.Problem == rules.Memory && p.Summary.Ended == summary.NotSeen
}

// details is all that follows the first screen, the most useful first.
func details(p *report.Process, unknown []string) (d document.Document) {
	d.Add(document.Section("Notes", document.Bullets(p.Notes.Remarks()))...)
	d.Add(OtherFindings(p)...)
	d.Add(BenchmarkTable(p)...)
	d.Add(LatencyTables(p)...)
	d.Add(MemoryTable(p.Memory)...)
	for _, list := range SiteLists(p) {
		d.Add(siteTable(list)...)
	}
	d.Add(GoroutineTable(p)...)
	d.Add(ProfileSplit(p.Summary)...)
	d.Add(TraceTables(p)...)
	d.Add(CaptureList(p)...)
	d.Add(WhatIfs(p)...)
	d.Add(sparklines(p.Summary.Timeline)...)
	d.Add(Measurements(p.Summary)...)
	d.Add(document.Section("Also unknown", document.Bullets(unknown))...)
	return d
}

// OtherFindings lists the findings that Verdict does not give in full.
func OtherFindings(p *report.Process) document.Document {
	others := p.Findings
	if leads(p) {
		others = others[1:]
	}
	var items document.Bullets
	for _, f := range others {
		items = append(items, Finding(f))
	}
	return document.Section("Also found", items)
}

// Finding is a finding and its advice, as one item of a list.
func Finding(f rules.Finding) string {
	return fmt.Sprintf("%s (%s): %s %s", f.Rule, f.Severity, f.Message, f.Advice)
}

// WhatIfs is the table of predictions, with their warnings.
func WhatIfs(p *report.Process) document.Document {
	if len(p.Predictions) == 0 {
		return nil
	}
	table := document.Table{Header: []string{"Setting", "Collections", "Mark CPU", "Peak memory", "Range"}, Align: "lrrrl"}
	var warnings document.Bullets
	if p.Model.Guessed() {
		warnings = append(warnings, "No source gives mark CPU, so it is a guess from "+p.Model.MarkCPU().From+". The ratios between rows are sounder.")
	}
	heading, limit := "What if (predicted for the same work)", p.Model.Setting().Limit
	keepsLimit := limit != gc.NoLimit && !slices.ContainsFunc(p.Predictions, func(row model.Prediction) bool { return row.Setting.Limit != limit })
	if keepsLimit {
		heading = fmt.Sprintf("What if (predicted for the same work, under the limit of %v)", limit)
	}
	for _, row := range p.Predictions {
		name := row.Setting.String()
		if keepsLimit {
			name = row.Setting.Env()[0]
		}
		if row.Setting == p.Model.Setting() {
			name += " (now)"
		}
		table.Add(name, cyclesText(row.Cycles.Value), summary.MarkCPU.Format(row.MarkCPU.Value),
			summary.PeakRSS.Format(row.PeakRSS.Value), row.PeakRSS.Range(summary.PeakRSS))
		for _, warning := range row.Warnings {
			if !slices.ContainsFunc(warnings, func(w string) bool { return strings.HasSuffix(w, warning) }) {
				warnings = append(warnings, name+": "+warning)
			}
		}
	}
	return document.Section(heading, table, warnings)
}

// sparklines draws the peaks of each stretch, so that one bad cycle still shows.
func sparklines(t summary.Timeline) document.Document {
	if len(t.Cycles) < summary.TrendCycles {
		return nil
	}
	table := document.Table{Align: "lll"}
	for _, row := range []struct {
		label   string
		needs   gc.Fields
		unit    quantity.Unit
		measure func(*gc.Cycle) float64
	}{
		{"Live heap", gc.HasHeap, quantity.Bytes, func(c *gc.Cycle) float64 { return float64(c.Live()) }},
		{"Mark CPU", gc.HasCPU, quantity.Seconds, func(c *gc.Cycle) float64 { return c.MarkCPU().Seconds() }},
		{"Longest pause", 0, quantity.Seconds, func(c *gc.Cycle) float64 { return c.LongestPause().Seconds() }},
	} {
		if t.Gives(row.needs) {
			peaks := t.Peaks(sparkWidth, row.measure)
			table.Add(row.label, sparkline(peaks), "up to "+row.unit.Format(slices.Max(peaks)))
		}
	}
	return document.Document{document.Heading("Cycle by cycle (measured)"), table}
}
