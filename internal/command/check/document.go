package check

import (
	"fmt"
	"path"
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// namedInReason bounds the checks that are named before a reason that they share.
const namedInReason = 3

// Document lays out the result.
func (r *Result) Document() (d document.Document) {
	for _, p := range r.Processes {
		title := document.Title{Subject: p.Name, Status: "passed", Tone: document.Good}
		if !p.Passed {
			title.Status, title.Tone = "failed", document.Bad
		}
		table := document.Table{Header: []string{"", "Key", "Actual", "Budget", "Basis"}, Align: "llrll"}
		var reasons document.Bullets
		several := slices.ContainsFunc(p.Checks, func(c Check) bool { return c.Package != p.Checks[0].Package })
		subjects := map[string][]string{}
		var why []string
		for _, c := range p.Checks {
			name, f := c.describe(several)
			row := []string{"ok", name, "unknown", fmt.Sprintf("%s %s", c.Bound, f.Format(c.Value)), ""}
			if !c.Passed {
				row[0] = "FAIL"
			}
			if c.Actual != nil {
				row[2], row[4] = f.Format(c.Actual.Value), string(c.Actual.Basis)
			}
			table.Add(row...)
			if c.Reason != "" && subjects[c.Reason] == nil {
				why = append(why, c.Reason)
			}
			subjects[c.Reason] = append(subjects[c.Reason], name)
		}
		for _, reason := range why {
			reasons = append(reasons, fmt.Sprintf("%s: %s.", units.Some(subjects[reason], namedInReason), reason))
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

// describe gives the check's name as a flag would, and how its values are printed.
func (c Check) describe(withPackage bool) (string, quantity.Formatter) {
	if c.Benchmark == "" {
		return string(c.Key), c.Key
	}
	f, _ := summary.FigureNamed(string(c.Key))
	name := recording.Benchmark{Name: c.Benchmark, Procs: max(1, c.Procs)}.Printed() + ":" + f.Label
	if withPackage && c.Package != "" {
		name = path.Base(c.Package) + "." + name
	}
	return name, f
}

// failedOnMemory reports whether the next question is where the memory went.
func (p *Process) failedOnMemory() bool {
	sizes := []summary.Key{summary.PeakRSS, summary.RuntimeMemory, summary.OutsideGo}
	return slices.ContainsFunc(p.Checks, func(c Check) bool { return !c.Passed && slices.Contains(sizes, c.Key) }) ||
		slices.ContainsFunc(p.Findings, func(f rules.Finding) bool { return f.ShownBy == rules.MemoryParts })
}
