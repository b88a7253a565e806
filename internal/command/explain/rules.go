package explain

import (
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// Rules lists rules, a line each.
func Rules(list []*rules.Rule) document.Document {
	table := document.Table{Header: []string{"Rule", "Finding"}, Align: "ll"}
	for _, rule := range list {
		table.Add(rule.ID, rule.Headline)
	}
	return document.Document{table}
}

// Rule gives a rule's reasoning.
func Rule(rule *rules.Rule) document.Document {
	return document.Document{
		document.Title{Subject: rule.ID, Sentence: rule.Headline},
		document.Field{Label: "When", Lines: []string{rule.When}},
		document.Field{Label: "Why", Lines: []string{rule.Why}},
		document.Field{Label: "Fix", Lines: []string{rule.Cure}},
	}
}

// Keys lists the summary's keys.
func Keys() document.Document {
	table := document.Table{Header: []string{"Key", "Meaning"}, Align: "ll"}
	for _, info := range summary.Keys() {
		table.Add(string(info.Key), info.Meaning)
	}
	return document.Document{table}
}

// Key says what a summary key means, and where it comes from.
func Key(info summary.Info) document.Document {
	return document.Document{
		document.Title{Subject: string(info.Key), Sentence: info.Meaning + "."},
		document.Paragraph("If it is unknown, " + info.Hint + "."),
	}
}
