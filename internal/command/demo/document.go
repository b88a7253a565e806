package demo

import (
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report/layout"
)

// Document lays out a demo: its story, the diagnosis, the fix, the stages and, last, the result.
func (r *Result) Document() document.Document {
	// A title and its evidence say what was found. The demo itself shows what to do.
	const mostBlocks = 2
	diagnosis := *r.Diagnosis
	diagnosis.Period = nil // it was just now
	verdict := layout.Verdict(&diagnosis)
	for n := min(mostBlocks, len(verdict)); ; n-- {
		if d := r.layOut(verdict[:n], verdict[n:]); d.Brief().Height() <= document.ScreenLines || n == 1 {
			return d
		}
	}
}

func (r *Result) layOut(diagnosis, rest document.Document) document.Document {
	d := document.Document{document.Title{Subject: r.Title, Sentence: r.Story}}
	d.Add(diagnosis...)
	d.Add(document.Details(rest), document.Field{Label: "Holder", Lines: r.holderLines()})
	if r.Fix != "" {
		d.Add(document.Field{Label: "Fix", Lines: []string{r.Fix}})
	}
	if r.Contrast != nil {
		contrast := layout.Verdict(r.Contrast)
		d.Add(contrast[0], document.Details(contrast[1:]))
	}
	d.Add(r.figureTable(), document.Details(r.details()), r.Conclusion())
	if r.proof != nil {
		d.Add(r.proof.Warnings()...)
	}
	return d
}

func (r *Result) details() (d document.Document) {
	for _, sentence := range r.Outcome {
		d.Add(document.Paragraph(sentence))
	}
	d.Add(r.holder()...)
	d.Add(layout.OtherFindings(r.Diagnosis)...)
	if r.Comparison != nil {
		d.Add(document.Section("Before and after", r.Comparison.Tables()...)...)
	}
	return d
}

// Conclusion is the demo's result, as gctriage compare gives it for the demo's goal.
func (r *Result) Conclusion() document.Title {
	if r.proof == nil {
		return document.Title{Subject: "Result", Status: string(r.Verdict), Sentence: r.Headline}
	}
	return r.proof.Title()
}

func (r *Result) holderLines() []string {
	if heap := r.Stages[0].Heap; heap != nil && len(heap.Findings) > 0 {
		return []string{heap.Findings[0].Path}
	}
	if r.noHolder != "" {
		return []string{r.noHolder}
	}
	return nil
}

// holder is what heap says of the faulty version, in the demo that asks it.
func (r *Result) holder() document.Document {
	if heap := r.Stages[0].Heap; heap != nil {
		return heap.Growth("What holds it, as gctriage heap --duration shows")
	}
	return nil
}

// stageTable is the table of stages, and what it shows.
func (r *Result) stageTable() document.Document {
	heading := "Stages, as measured"
	if r.Figures[0].Predicted != nil {
		heading = "Measured, beside predicted"
	}
	d := document.Section(heading, r.figureTable())
	for _, sentence := range r.Outcome {
		d.Add(document.Paragraph(sentence))
	}
	return d
}

func (r *Result) figureTable() document.Table {
	table := document.Table{Header: []string{""}, Align: "l"}
	for _, stage := range r.Stages {
		table.Header, table.Align = append(table.Header, stage.Name), table.Align+"r"
	}
	if r.Figures[0].Predicted != nil {
		table.Header, table.Align = append(table.Header, "Predicted", "Predicted range"), table.Align+"rl"
	}
	for _, figure := range r.Figures {
		row := []string{figure.Label}
		for _, q := range figure.Values {
			row = append(row, layout.Marked(figure.Unit, q))
		}
		if q := figure.Predicted; q != nil {
			row = append(row, figure.Key.Format(q.Value), q.Range(figure.Key))
		}
		table.Add(row...)
	}
	return table
}

// List names the demos.
func List() document.Document {
	table := document.Table{Align: "ll"}
	for _, d := range All() {
		table.Add(d.Name, d.Title)
	}
	return document.Document{table}
}
