package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

// Document lays out a survey: a line for each of the first top services that need
// something, the worst in full, then the details. A top of 0 is no limit.
func (r Result) Document(top int) document.Document {
	listed := first(r.needing(), top)
	d := r.overview(listed)
	var details document.Document
	var worst *Service
	switch {
	case len(listed) == 0:
	case listed[0].standing() < oversized:
		worst, details = listed[0], serviceDetails(listed[0])
		d.Add(serviceScreen(worst)...)
	default:
		d.Add(spareScreen(listed[0])...)
	}
	d.Add(document.Details(append(details, r.details(top, worst)...)))
	return d
}

func first[T any](list []T, top int) []T { return list[:min(len(list), cmp.Or(top, len(list)))] }

func (r Result) where(holds func(*Service) bool) (services []*Service) {
	for i := range r.Services {
		if holds(&r.Services[i]) {
			services = append(services, &r.Services[i])
		}
	}
	return services
}

// details names every service at risk, and stops each other list after top. It then has
// those services in full, except the worst, which the first screen has.
func (r Result) details(top int, worst *Service) (d document.Document) {
	risky, tunable, spare := r.where((*Service).AtRisk), r.where((*Service).ToTune), r.withSpare()
	worse := r.where(func(s *Service) bool { return s.standing() == worseSinceRollout })
	others := r.where(func(s *Service) bool { return s.standing() > toTune && s.standing() != notJudged })
	section := func(heading string, table document.Table, all int) {
		d.Add(document.Section(heading, table)...)
		if more := all - len(table.Rows); more > 0 {
			d.Add(document.Paragraph(andMore(more)))
		}
	}
	section("At risk: look at these first", riskTable(risky), len(risky))
	section("Worse since a rollout", rolloutTable(first(worse, top)), len(worse))
	section("To tune, largest gain first (predicted, over all instances)", tuneTable(first(tunable, top)), len(tunable))
	section(spareHeading, spareTable(first(spare, top)), len(spare))
	if spare != nil {
		d.Add(document.Paragraph(spareCaveat))
	}
	section("No setting to change", othersTable(first(others, top)), len(others))
	section(unjudgedHeading, unjudgedTable(first(r.Unjudged, top)), len(r.Unjudged))
	d.Add(outlierList(r.Services, top)...)
	_, shown := r.firstNotes()
	d.Add(document.Section("More notes", document.Bullets(r.Notes[shown:]))...)
	troubled := slices.DeleteFunc(others, func(s *Service) bool { return s.Verdict == report.Healthy })
	done := map[*Service]bool{worst: true}
	for _, s := range slices.Concat(first(risky, top), first(worse, top), first(tunable, top), first(troubled, top)) {
		if !done[s] {
			done[s] = true
			d.Add(serviceDocument(s)...)
		}
	}
	return d
}

func andMore(n int) string {
	return fmt.Sprintf("And %s more; --top 0 shows them.", units.Count(int64(n)))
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
		table.Add(s.Name, s.Rollout.From, s.Rollout.To, strings.Join(rises(s), ", "))
	}
	return table
}

// rises says what a rollout made worse.
func rises(s *Service) (rose []string) {
	for _, c := range s.Rollout.Worse {
		rose = append(rose, fmt.Sprintf("%s ×%s", c.Measure.Info().Label, units.Number(c.After/c.Before)))
	}
	return rose
}

const (
	spareHeading = "Memory that a smaller limit would free (predicted)"
	spareCaveat  = "Change the container's limit and the setting together, instead of any other setting for that " +
		"service. They fit its peaks in the last 8 days, or in as much of that as the server has. " +
		"Check that this includes your busiest hour."
	unjudgedHeading = "Found, but not judged"
)

// withSpare has the most first.
func (r Result) withSpare() []*Service {
	spare := r.where(func(s *Service) bool { return s.Spare != nil })
	slices.SortStableFunc(spare, moreSpare)
	return spare
}

func moreSpare(a, b *Service) int { return cmp.Compare(b.Spare.Bytes.Value, a.Spare.Bytes.Value) }

func spareTable(services []*Service) document.Table {
	table := document.Table{Header: []string{"Service", "Limit", "New limit", "Frees", "With"}, Align: "lrrrl"}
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
		cores := "not known"
		if s.knownCores() != nil {
			cores = units.Number(s.CoresSaved.Value)
		}
		table.Add(s.Name, cores, units.Bytes(s.MemoryAdded.Value).String(), s.Recommendation.Setting.String())
	}
	return table
}

func othersTable(services []*Service) document.Table {
	table := document.Table{Header: []string{"Service", "Verdict", "Instances", "GC every", "Live heap (estimated)"},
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
		items = append(items[:top], andMore(len(items)-top))
	}
	return document.Section("Instances that differ from the others", items)
}
