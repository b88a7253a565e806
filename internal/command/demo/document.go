package demo

import (
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report/layout"
)

// Document lays out a demo: its story, the diagnosis, the stages and the comparison.
func (r *Result) Document() document.Document {
	d := document.Document{document.Title{Subject: r.Title}, document.Paragraph(r.Story)}
	d.Add(layout.Verdict(r.Diagnosis)...)
	if holder := r.holder(); holder != nil {
		d.Add(holder...)
	} else if r.Contrast != nil {
		d.Add(layout.Verdict(r.Contrast)...)
	} else {
		d.Add(layout.OtherFindings(r.Diagnosis)...)
	}
	d.Add(r.stageTable()...)
	if r.Comparison == nil {
		return d
	}
	d.Add(r.Comparison.Title())
	return append(d, r.Comparison.Tables()...)
}

// holder is what heap says of the sick version, in the demo that asks it.
func (r *Result) holder() document.Document {
	if sick := r.Stages[0].Heap; sick != nil {
		return sick.Growth("What holds it, as gctriage heap --duration shows")
	}
	return nil
}

// stageTable is the table of stages, and what it shows.
func (r *Result) stageTable() document.Document {
	table := document.Table{Header: []string{""}, Align: "l"}
	for _, stage := range r.Stages {
		table.Header, table.Align = append(table.Header, stage.Name), table.Align+"r"
	}
	heading := "Stages, as measured"
	if r.Figures[0].Predicted != nil {
		heading = "Measured, beside predicted"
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
	d := document.Document{document.Heading(heading), table}
	for _, sentence := range r.Outcome {
		d.Add(document.Paragraph(sentence))
	}
	return d
}

// List names the demos.
func List() document.Document {
	table := document.Table{Align: "ll"}
	for _, d := range All() {
		table.Add(d.Name, d.Title)
	}
	return document.Document{table}
}
