package demo

import (
	_ "embed"
	"io"
	"slices"

	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/report/layout"

	"github.com/gctriage/gctriage/internal/html"
)

//go:embed page.html
var pageText string

var pageTemplate = html.NewTemplate(pageText)

type demoView struct {
	*Result
	Process                  *html.ProcessView
	Holder, Tables, Compared document.Document
	// Ending is the result, and the fix that brought it.
	Ending document.Document
	Grown  *html.FlameView
	Bars   []barsView
	Sides  []html.RunView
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

// WritePage writes the page: the faulty version's analysis, with the fixed one's
// charts beside its own.
func WritePage(w io.Writer, r *Result) error {
	v := demoView{Result: r, Tables: r.stageTable()}
	v.Ending.Add(r.Conclusion())
	if r.Fix != "" {
		v.Ending.Add(document.Field{Label: "Fix", Lines: []string{r.Fix}})
	}
	if r.proof != nil {
		v.Ending.Add(r.proof.Warnings()...)
	}
	runs := []*report.Process{r.Diagnosis}
	titles := []string{"Over time"}
	if c := r.Comparison; c != nil {
		runs, titles = append(runs, &c.After.Runs[0]), []string{r.Diagnosis.Name, c.After.Runs[0].Name}
		v.Compared = c.Tables()
	}
	if sick := r.Stages[0].Heap; sick != nil {
		runs, titles = append(runs[:1], &r.Stages[1].Process), []string{r.Stages[0].Name, r.Stages[1].Name}
		v.Holder, v.Grown = r.holder(), sick.GrowthFlame("grown")
	}
	v.Sides = html.ViewRuns("side", titles, runs)
	v.Process = html.ViewProcess("sick", r.Diagnosis, chart.NewWhatIf(r.Diagnosis), v.Sides[0].Timeline)
	if r.Contrast != nil {
		v.Holder = slices.Concat(layout.Verdict(r.Contrast), layout.LatencyTables(r.Contrast))
	}
	for _, figure := range r.Figures {
		if figure.Predicted != nil {
			v.Bars = nil // the table sets predictions beside what was measured
			break
		}
		bars := barsView{Label: figure.Label}
		for i, length := range chart.Lengths(figure.Values) {
			bars.Rows = append(bars.Rows, barView{r.Stages[i].Process.Name, html.QuantityCell(figure.Unit, figure.Values[i]).Text, length})
		}
		v.Bars = append(v.Bars, bars)
	}
	return html.Page{Title: r.Title}.Write(w, pageTemplate, v)
}
