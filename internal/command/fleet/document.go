package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// Document lays out a survey. Every service at risk is named; otherwise each
// list stops after top services, unless top is 0.
func (r Result) Document(top int) (d document.Document) {
	var atRisk, rolledOut, toTune, others []*Service
	for i := range r.Services {
		s := &r.Services[i]
		switch {
		case s.AtRisk():
			atRisk = append(atRisk, s)
		case s.Rollout.MadeItWorse():
			rolledOut = append(rolledOut, s)
		case s.ToTune():
		case s.unjudged == "":
			others = append(others, s)
		}
		if s.ToTune() {
			toTune = append(toTune, s)
		}
	}
	spare := r.withSpare()
	shown := func(services []*Service) []*Service {
		return services[:min(len(services), cmp.Or(top, len(services)))]
	}
	section := func(heading string, table document.Table, all int) {
		d.Add(document.Section(heading, table)...)
		if more := all - len(table.Rows); more > 0 {
			d.Add(document.Paragraph(fmt.Sprintf("And %s more; --top 0 shows them.", units.Count(int64(more)))))
		}
	}

	d.Add(document.Title{Subject: r.Server, Sentence: r.headline()})
	if gain := gainSentence(r.Totals.CoresSaved, r.Totals.MemoryAdded); gain != "" {
		d.Add(document.Field{Label: "Total", Lines: []string{gain}})
	}
	section("At risk: look at these first", riskTable(atRisk), len(atRisk))
	section("Worse since a rollout", rolloutTable(shown(rolledOut)), len(rolledOut))
	section("To tune, most to gain first (predicted, over all instances)", tuneTable(shown(toTune)), len(toTune))
	section(spareHeading, spareTable(shown(spare)), len(spare))
	if spare != nil {
		d.Add(document.Paragraph(spareCaveat))
	}
	section("No setting to change", othersTable(shown(others)), len(others))
	section(unjudgedHeading, unjudgedTable(r.Unjudged[:min(len(r.Unjudged), cmp.Or(top, len(r.Unjudged)))]),
		len(r.Unjudged))
	d.Add(outlierList(r.Services, top)...)
	d.Add(document.Section("Notes", document.Bullets(r.Notes))...)
	troubled := slices.DeleteFunc(slices.Clone(shown(others)),
		func(s *Service) bool { return s.Verdict == report.Healthy })
	onlyToTune := slices.DeleteFunc(slices.Clone(shown(toTune)),
		func(s *Service) bool { return slices.Contains(shown(rolledOut), s) })
	for _, s := range slices.Concat(shown(atRisk), shown(rolledOut), onlyToTune, troubled) {
		d.Add(serviceDocument(s)...)
	}
	return d
}

// headline counts what a survey found.
func (r Result) headline() string {
	t := r.Totals
	text := fmt.Sprintf("%s, %s, over %s: %s at risk, %s to tune", units.Plural(t.Services, "service"),
		units.Plural(t.Instances, "instance"), units.Seconds(r.WindowSeconds), units.Count(int64(t.AtRisk)),
		units.Count(int64(t.ToTune)))
	if n := len(r.Unjudged); n > 0 {
		text += ", " + units.Count(int64(n)) + " not judged"
	}
	return text + "."
}

// gainSentence says what settings are predicted to change; empty without any.
func gainSentence(cores, memory *quantity.Quantity) string {
	var parts []string
	say := func(q *quantity.Quantity, key summary.Key, rising, falling string) {
		switch {
		case q == nil:
		case q.Value >= 0:
			parts = append(parts, fmt.Sprintf(rising, q.WithRange(key)))
		default:
			parts = append(parts, fmt.Sprintf(falling,
				quantity.Quantity{Value: -q.Value, Low: -q.High, High: -q.Low}.WithRange(key)))
		}
	}
	say(cores, summary.CPUQuota, "saves %s cores", "costs %s cores")
	say(memory, summary.PeakRSS, "costs %s of memory", "frees %s of memory")
	if parts == nil {
		return ""
	}
	return "Predicted: tuning " + strings.Join(parts, ", and ") + "."
}

// serviceDocument is one service's verdict, setting and env snippet.
func serviceDocument(s *Service) document.Document {
	// What a scrape cannot show is the same for every service, and is in the notes.
	d := layout.Verdict(&s.Process)
	// The verdict only names the other findings.
	d = slices.DeleteFunc(d, func(b document.Block) bool {
		f, ok := b.(document.Field)
		return ok && f.Label == "Also"
	})
	for i, f := range s.Findings {
		if i > 0 && f.Severity != rules.Info || f.Severity == rules.Info && f.Problem == rules.Memory {
			d.Add(document.Field{Label: "Also", Lines: []string{f.Rule + ": " + f.Message, f.Advice}})
		}
	}
	if s.NextCommand != "" {
		d.Add(document.Field{Label: "Next", Code: s.NextCommand, Lines: []string{s.whereToRun()}})
	}
	if gain := gainSentence(s.CoresSaved, s.MemoryAdded); gain != "" {
		d.Add(document.Field{Label: "Total", Lines: []string{gain}})
	}
	d.Add(document.Field{Label: "Notes", Lines: s.Notes.Remarks()})
	if s.KubernetesEnv != "" {
		d.Add(document.Code{Language: "yaml", Lines: s.Recommendation.Setting.Kubernetes()})
	}
	if s.Shows(rules.MemoryParts) {
		d.Add(layout.MemoryTable(s.Memory)...)
	}
	return d
}

func (s *Service) whereToRun() string {
	instance := cmp.Or(s.Instance, "one instance")
	if s.NextCommand == heapCommand {
		return "Run it beside " + instance + "; in Kubernetes, through kubectl debug."
	}
	return "That asks " + instance + ", and says most where the URL serves pprof."
}

// KillsText is empty without any.
func (s *Service) KillsText() string {
	if s.kills() == 0 {
		return ""
	}
	return units.Count(int64(s.kills()))
}

// TimeLeftText is empty where that is unknown.
func (s *Service) TimeLeftText() string {
	if left := s.timeLeft(); left != nil {
		return "≈" + units.Seconds(left.Value)
	}
	return ""
}

func riskTable(services []*Service) document.Table {
	table := document.Table{Header: []string{"Service", "Risk", "Kills", "Time left", "Peak RSS", "Budget"},
		Align: "llrrrr"}
	for _, s := range services {
		table.Add(s.Name, strings.Join(s.Risks, ", "), s.KillsText(), s.TimeLeftText(),
			s.Summary.Text(summary.PeakRSS), s.Summary.Text(summary.MemoryBudget))
	}
	return table
}

func rolloutTable(services []*Service) document.Table {
	table := document.Table{Header: []string{"Service", "From", "To", "What rose"}, Align: "llll"}
	for _, s := range services {
		var rose []string
		for _, c := range s.Rollout.Worse {
			rose = append(rose, fmt.Sprintf("%s ×%s", c.Measure.Info().Label, units.Number(c.After/c.Before)))
		}
		table.Add(s.Name, s.Rollout.From, s.Rollout.To, strings.Join(rose, ", "))
	}
	return table
}

const (
	spareHeading = "Memory that could be given back (predicted)"
	spareCaveat  = "Change the limit and the setting together, in place of any other setting in this report. " +
		"They fit the peaks of the last eight days, as far as the server has those: make sure that it has the " +
		"busiest hour."
	unjudgedHeading = "Seen, but not judged"
)

// withSpare has the most first.
func (r Result) withSpare() (spare []*Service) {
	for i := range r.Services {
		if r.Services[i].Spare != nil {
			spare = append(spare, &r.Services[i])
		}
	}
	slices.SortStableFunc(spare, func(a, b *Service) int {
		return cmp.Compare(b.Spare.Bytes.Value, a.Spare.Bytes.Value)
	})
	return spare
}

func spareTable(services []*Service) document.Table {
	table := document.Table{Header: []string{"Service", "Limit", "Would do", "Frees", "With"}, Align: "lrrrl"}
	for _, s := range services {
		table.Add(s.Name, s.Summary.Text(summary.MemoryBudget), s.Spare.Limit.String(),
			units.Bytes(s.Spare.Bytes.Value).String(), s.Spare.Setting)
	}
	return table
}

func unjudgedTable(services []Unjudged) document.Table {
	table := document.Table{Header: []string{"Service", "Why"}, Align: "ll"}
	for _, s := range services {
		table.Add(s.Name, s.Reason)
	}
	return table
}

func tuneTable(services []*Service) document.Table {
	table := document.Table{Header: []string{"Service", "Cores saved", "Memory added", "Setting"}, Align: "lrrl"}
	for _, s := range services {
		cores := "unknown"
		if s.CoresSaved != nil {
			cores = units.Number(s.CoresSaved.Value)
		}
		table.Add(s.Name, cores, units.Bytes(s.MemoryAdded.Value).String(), s.Recommendation.Setting.String())
	}
	return table
}

func othersTable(services []*Service) document.Table {
	table := document.Table{Header: []string{"Service", "Verdict", "Instances", "Cycle every", "Live heap (estimated)"},
		Align: "llrrr"}
	for _, s := range services {
		table.Add(s.Name, string(s.Verdict), units.Count(int64(s.Instances)), paceText(s.Summary),
			s.Summary.Text(summary.LiveHeap))
	}
	return table
}

func paceText(s *summary.Summary) string {
	if s.Get(summary.Cycles).AtMost(0) {
		return "none ran"
	}
	return s.Text(summary.CycleInterval)
}

func outlierList(services []Service, top int) document.Document {
	var items document.Bullets
	for i := range services {
		for _, o := range services[i].Outliers {
			items = append(items, services[i].Name+": "+o.String())
		}
	}
	if top > 0 && len(items) > top {
		items = append(items[:top], fmt.Sprintf("And %s more; --top 0 shows them.", units.Count(int64(len(items)-top))))
	}
	return document.Section("Instances that stand out", items)
}
