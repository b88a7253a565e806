// Package analyze gives the verdict on some recordings, as a document or a page.
package analyze

import (
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/rules"
)

const (
	// A crash loop's log has hundreds of processes. Only the worst are listed at first, and shown whole.
	listedFirst, wholeInText = 20, 8
	// nameCells leaves a row's other columns room in one line.
	nameCells = 45
)

// Document lays out a report: a line for each of several processes, then the worst in full.
func Document(r report.Report) (d document.Document) {
	worstFirst := slices.SortedStableFunc(slices.Values(r.Processes), func(a, b report.Process) int {
		return report.WorstFirst(a.Verdict, b.Verdict)
	})
	count := len(worstFirst)
	if count > 1 {
		d.Add(document.Title{Subject: units.Plural(count, "process") + ", the worst first"},
			overview(worstFirst[:min(listedFirst, count)]))
	}
	if count > listedFirst {
		d.Add(document.Paragraph(fmt.Sprintf("The other %s are no worse.", units.Count(int64(count-listedFirst)))),
			document.Details{overview(worstFirst[listedFirst:])})
	}
	for i := range worstFirst[:min(wholeInText, count)] {
		if i == 0 {
			d.Add(layout.Process(&worstFirst[i])...)
		} else {
			d.Add(document.Details(layout.Process(&worstFirst[i])))
		}
	}
	if count > wholeInText {
		d.Add(document.Details{document.Paragraph(
			fmt.Sprintf("Only the worst %d are shown whole. --format json has them all.", wholeInText))})
	}
	return d
}

func overview(processes []report.Process) document.Table {
	table := document.Table{Header: []string{"Process", "Verdict", "Main finding"}, Align: "lll"}
	for _, p := range processes {
		finding := ""
		if len(p.Findings) > 0 && p.Findings[0].Severity != rules.Info {
			finding = p.Findings[0].Rule
		}
		// Paths and restarts differ at the end.
		name := []rune(p.Name)
		if len(name) > nameCells {
			name = append([]rune("…"), name[len(name)-nameCells+1:]...)
		}
		table.Add(string(name), string(p.Verdict), finding)
	}
	return table
}
