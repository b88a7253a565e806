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

const shownSites, sparkWidth = 5, 40

// Process is the whole report on a process: a first screen, then the details.
func Process(p *report.Process) document.Document {
	var asked, ladder document.Document
	if ladder = WhatIfs(p); p.WhatIfAsked {
		asked, ladder = ladder, nil
	}
	s := firstScreen(p, asked)
	d, tables := s.document(), tables(p)
	// Without a finding, a profile's own table is the answer.
	if p.Thin() && lead(p) == nil && len(tables) > 0 && slices.Concat(d, tables[0]).Height() <= fullScreen {
		d, tables = append(d, tables[0]...), tables[1:]
	}
	d.Add(document.Details(slices.Concat(
		document.Section("More on the verdict", fields(s.rest)...),
		document.Section("Notes", document.Bullets(slices.DeleteFunc(p.Notes.Remarks(), s.says))),
		OtherFindings(p), settingDetails(p), slices.Concat(tables...), ladder, sparklines(p.Summary.Timeline),
		Measurements(p.Summary), document.Section("Unknown, and how to get it", document.Bullets(UnknownSentences(p))),
	)))
	return d
}

// tables are those that the sources fill, the most useful first.
func tables(p *report.Process) []document.Document {
	all := []document.Document{BenchmarkTable(p), LatencyTables(p)}
	for _, list := range SiteLists(p) {
		all = append(all, siteTable(list))
	}
	all = append(all, GoroutineTable(p), MemoryTable(p.Memory), ProfileSplit(p.Summary), TraceTables(p), CaptureList(p))
	return slices.DeleteFunc(all, func(d document.Document) bool { return len(d) == 0 })
}

// OtherFindings lists the findings that Verdict does not give in full.
func OtherFindings(p *report.Process) document.Document {
	var items document.Bullets
	for _, f := range otherFindings(p) {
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
		warnings = append(warnings, "No source gives mark CPU, so it is a guess from "+p.Model.MarkCPU().From+
			". The ratios between rows are more reliable.")
	}
	heading, limit := "What if (predicted for the same work)", p.Model.Setting().Limit
	keepsLimit := limit != gc.NoLimit &&
		!slices.ContainsFunc(p.Predictions, func(row model.Prediction) bool { return row.Setting.Limit != limit })
	if keepsLimit && !p.Summary.LimitIsFar() {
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
		table.Add(name, CyclesText(row.Cycles.Value), summary.MarkCPU.Format(row.MarkCPU.Value),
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
