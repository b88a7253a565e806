package explain

import (
	"github.com/gctriage/gctriage/internal/render"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// Rules lists every rule in a line.
func Rules() render.Document {
	table := render.Table{Header: []string{"Rule", "Finding"}, Align: "ll"}
	for _, rule := range rules.All() {
		table.Rows = append(table.Rows, []string{rule.ID, rule.Headline})
	}
	return render.Document{table}
}

// Rule gives a rule's reasoning.
func Rule(rule *rules.Rule) render.Document {
	return render.Document{
		render.Title{Subject: rule.ID, Sentence: rule.Headline},
		render.Field{Label: "Fires", Lines: []string{rule.When}},
		render.Field{Label: "Why", Lines: []string{rule.Why}},
		render.Field{Label: "Cure", Lines: []string{rule.Cure}},
	}
}

// Keys lists the summary's keys.
func Keys() render.Document {
	table := render.Table{Header: []string{"Key", "Meaning"}, Align: "ll"}
	for _, info := range summary.Keys() {
		table.Rows = append(table.Rows, []string{string(info.Key), info.Meaning})
	}
	return render.Document{table}
}

// Key says what a summary key means, and where it comes from.
func Key(info summary.Info) render.Document {
	return render.Document{
		render.Title{Subject: string(info.Key), Sentence: info.Meaning + "."},
		render.Paragraph("Where it is unknown: " + info.Hint + "."),
	}
}
