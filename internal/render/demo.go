package render

import (
	"github.com/gctriage/gctriage/internal/command/demo"
	"github.com/gctriage/gctriage/internal/document"
)

// Demo lays out a demo: its story, the diagnosis, the stages and the comparison.
func Demo(r *demo.Result) document.Document {
	d := document.Document{document.Title{Subject: r.Title}, document.Paragraph(r.Story)}
	for _, block := range FirstScreen(r.Diagnosis) {
		if field, ok := block.(document.Field); !ok || field.Label != "Unknown" {
			d.Add(block)
		}
	}
	d.Add(otherFindings(r.Diagnosis)...)
	d.Add(DemoStages(r)...)
	if r.Comparison == nil {
		return d
	}
	d.Add(ComparisonTitle(r.Comparison))
	return append(d, ComparisonTables(r.Comparison)...)
}

// DemoStages is the table of stages, and what it shows.
func DemoStages(r *demo.Result) document.Document {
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
			row = append(row, marked(figure.Unit, q))
		}
		if q := figure.Predicted; q != nil {
			row = append(row, figure.Key.Format(q.Value), (*q).Range(figure.Key))
		}
		table.Rows = append(table.Rows, row)
	}
	d := document.Document{document.Heading(heading), table}
	for _, sentence := range r.Outcome {
		d.Add(document.Paragraph(sentence))
	}
	return d
}

// Demos lists the demos.
func Demos(all []demo.Demo) document.Document {
	table := document.Table{Align: "ll"}
	for _, d := range all {
		table.Rows = append(table.Rows, []string{d.Name, d.Title})
	}
	return document.Document{table}
}
