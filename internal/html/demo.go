package html

import (
	"io"

	"github.com/gctriage/gctriage/internal/command/demo"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/render"
	"github.com/gctriage/gctriage/internal/report"
)

type demoView struct {
	*demo.Result
	Process          *processView
	Tables, Compared document.Document
	Bars             []barsView
	Sides            []sideView
}

// A barsView is one figure, in each stage.
type barsView struct {
	Label string
	Rows  []barView
}

type barView struct {
	Label, Value string
	Length       float64
}

// Demo writes the page of demo: the sick version's analysis, with the cure's
// charts beside its own.
func Demo(w io.Writer, r *demo.Result) error {
	v := demoView{Result: r, Tables: render.DemoStages(r)}
	runs := []*report.Process{r.Diagnosis}
	titles := []string{"Over time"}
	if c := r.Comparison; c != nil {
		runs, titles = append(runs, &c.After.Runs[0]), []string{r.Diagnosis.Name, c.After.Runs[0].Name}
		v.Compared = render.ComparisonTables(c)
	}
	v.Sides = viewRuns("side", titles, runs)
	v.Process = viewProcess("sick", r.Diagnosis, chart.NewWhatIf(r.Diagnosis), v.Sides[0].Timeline)
	for _, figure := range r.Figures {
		if figure.Predicted != nil {
			v.Bars = nil // the table sets predictions beside what was measured
			break
		}
		bars := barsView{Label: figure.Label}
		for i, length := range chart.Lengths(figure.Values) {
			bars.Rows = append(bars.Rows, barView{r.Stages[i].Process.Name, quantityCell(figure.Unit, figure.Values[i]).Text, length})
		}
		v.Bars = append(v.Bars, bars)
	}
	return page{Title: r.Title, layout: "demo", body: v}.write(w)
}
