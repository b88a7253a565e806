package explain

import (
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// Rules lists every rule in a line.
func Rules() document.Document {
	table := document.Table{Header: []string{"Rule", "Finding"}, Align: "ll"}
	for _, rule := range rules.All() {
		table.Add(rule.ID, rule.Headline)
	}
	return document.Document{table}
}

// Rule gives a rule's reasoning.
func Rule(rule *rules.Rule) document.Document {
	return document.Document{
		document.Title{Subject: rule.ID, Sentence: rule.Headline},
		document.Field{Label: "Fires", Lines: []string{rule.When}},
		document.Field{Label: "Why", Lines: []string{rule.Why}},
		document.Field{Label: "Cure", Lines: []string{rule.Cure}},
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
		document.Paragraph("Where it is unknown: " + info.Hint + "."),
	}
}
