package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/rules"
)

// serviceDocument is all about one service. What a scrape cannot show is the same for
// every service, and is in the survey's notes.
func serviceDocument(s *Service) document.Document {
	return append(serviceScreen(s), serviceDetails(s)...)
}

// serviceScreen is a service's verdict, and the command that looks closer.
func serviceScreen(s *Service) document.Document {
	d := layout.Verdict(&s.Process)
	if s.NextCommand != "" {
		d.Add(document.Field{Label: "Run", Code: s.NextCommand, Lines: []string{s.whereToRun()}})
	}
	return d
}

// serviceDetails has in full the findings that the verdict only names, and the env snippet.
func serviceDetails(s *Service) (d document.Document) {
	for i, f := range s.Findings {
		if i > 0 && f.Severity != rules.Info || f.Severity == rules.Info && f.Problem == rules.Memory {
			d.Add(document.Field{Label: "Finding", Lines: []string{f.Rule + ": " + f.Message, f.Advice}})
		}
	}
	if s.MemoryAdded != nil && s.Instances > 1 {
		d.Add(document.Field{Label: "Total", Lines: []string{gainSentence(s.knownCores(), s.MemoryAdded)}})
	}
	d.Add(document.Field{Label: "More notes", Lines: without(s.Notes.Remarks(), layout.Verdict(&s.Process))})
	if s.KubernetesEnv != "" {
		d.Add(document.Code{Language: "yaml", Lines: s.Recommendation.Setting.Kubernetes()})
	}
	if s.Shows(rules.MemoryParts) {
		d.Add(layout.MemoryTable(s.Memory)...)
	}
	return d
}

// without drops the lines that a document's fields have.
func without(lines []string, d document.Document) []string {
	for _, block := range d {
		if field, ok := block.(document.Field); ok {
			lines = slices.DeleteFunc(lines, func(line string) bool { return slices.Contains(field.Lines, line) })
		}
	}
	return lines
}

func (s *Service) whereToRun() string {
	instance := cmp.Or(s.Instance, "one instance")
	if s.NextCommand == heapCommand {
		return "On the host of " + instance + ". In Kubernetes, use kubectl debug."
	}
	return "That reads " + instance + ". It shows most if the URL serves pprof."
}

// spareScreen stands for the verdict of a service that needs only a smaller limit.
func spareScreen(s *Service) document.Document {
	enough := fmt.Sprintf("A container limit of %v is enough, predicted.", s.Spare.Limit)
	frees := units.Bytes(s.Spare.Bytes.Value)
	return document.Document{
		document.Title{Subject: s.Name, Sentence: enough},
		document.Field{Label: "Try", Code: s.Spare.Setting, Lines: []string{
			fmt.Sprintf("Frees about %v in all, on %s.", frees, units.Plural(s.Instances, "instance")),
			spareCaveat,
		}},
	}
}
