package check

import (
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// Document lays out the result.
func (r *Result) Document() (d document.Document) {
	for _, p := range r.Processes {
		title := document.Title{Subject: p.Name, Status: "passed", Tone: document.Good}
		if !p.Passed {
			title.Status, title.Tone = "failed", document.Bad
		}
		table := document.Table{Header: []string{"", "Key", "Actual", "Budget", "Basis"}, Align: "llrll"}
		var reasons document.Bullets
		for _, c := range p.Checks {
			row := []string{"ok", string(c.Key), "unknown", fmt.Sprintf("%s %s", c.Bound, c.Key.Format(c.Value)), ""}
			if !c.Passed {
				row[0] = "FAIL"
			}
			if c.Actual != nil {
				row[2], row[4] = c.Key.Format(c.Actual.Value), string(c.Actual.Basis)
			}
			table.Add(row...)
			if c.Reason != "" {
				reasons = append(reasons, fmt.Sprintf("%s: %s.", c.Key, c.Reason))
			}
		}
		for _, f := range p.Findings {
			reasons = append(reasons, layout.Finding(f))
		}
		if p.Undecided != "" {
			reasons = append(reasons, p.Undecided)
		}
		d.Add(title, table, reasons)
		if p.failedOnMemory() {
			d.Add(layout.MemoryTable(p.Memory)...)
		}
	}
	d.Add(document.Bullets(r.Notes))
	return d
}

// failedOnMemory reports whether the next question is where the memory went.
func (p *Process) failedOnMemory() bool {
	sizes := []summary.Key{summary.PeakRSS, summary.RuntimeMemory, summary.OutsideGo}
	return slices.ContainsFunc(p.Checks, func(c Check) bool { return !c.Passed && slices.Contains(sizes, c.Key) }) ||
		slices.ContainsFunc(p.Findings, func(f rules.Finding) bool { return f.ShownBy == rules.MemoryParts })
}
