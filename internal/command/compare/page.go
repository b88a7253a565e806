package compare

import (
	_ "embed"
	"fmt"
	"io"

	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/html"
	"github.com/gctriage/gctriage/internal/report"
)

//go:embed page.html
var pageText string

var pageTemplate = html.NewTemplate(pageText)

// WritePage writes the comparison with the charts of both sides.
func WritePage(w io.Writer, c *Comparison) error {
	d := c.Document()
	return html.Page{Title: html.TitleOf(d)}.Write(w, pageTemplate, comparisonView{d, c.viewSides()})
}

type comparisonView struct {
	Document document.Document
	Sides    []html.RunView
}

// viewSides charts the first run of each side.
func (c *Comparison) viewSides() []html.RunView {
	before, after := c.Before.processes(), c.After.processes()
	if !c.OfProcesses() {
		return nil
	}
	titles := []string{"Before", "After"}
	for i, side := range []Side{before, after} {
		if len(side.Runs) > 1 {
			titles[i] += fmt.Sprintf(", the first of %d runs", len(side.Runs))
		}
	}
	return html.ViewRuns("side", titles, []*report.Process{&before.Runs[0], &after.Runs[0]})
}
