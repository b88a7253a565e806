// Package analyze gives the verdict on some recordings, as a document or a page.
package analyze

import (
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/summary"
)

// Beyond this many processes, only the worst are shown whole.
const wholeInText = 8

// Document lays out a report.
func Document(r report.Report) (d document.Document) {
	shown := r.Processes
	if len(shown) > 1 {
		overview := document.Table{Header: []string{"Process", "Verdict", "Collections", "Main finding"}, Align: "llrl"}
		for _, p := range shown {
			finding := ""
			if len(p.Findings) > 0 {
				finding = p.Findings[0].Rule
			}
			overview.Add(p.Name, string(p.Verdict), p.Summary.Text(summary.Cycles), finding)
		}
		d.Add(document.Title{Subject: units.Plural(len(shown), "process")}, overview)
	}
	if len(shown) > wholeInText {
		shown = slices.Clone(shown)
		slices.SortStableFunc(shown, func(a, b report.Process) int { return report.WorstFirst(a.Verdict, b.Verdict) })
		shown = shown[:wholeInText]
		d.Add(document.Paragraph(fmt.Sprintf("The %d with the worst verdicts follow. --format json has them all.", wholeInText)))
	}
	for i := range shown {
		d.Add(layout.Process(&shown[i])...)
	}
	return d
}
