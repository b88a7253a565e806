package check

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

const (
	// namedInReason bounds the checks that are named before a reason that they share.
	namedInReason = 3
	// mostRows bounds a table of the first screen.
	mostRows = 12
)

// A room is how much the first screen shows.
type room struct {
	processes, rows, reasons, notes int
	memory                          bool
}

// Document lays out the result: a first screen with the failures first, then the details.
func (r *Result) Document() document.Document {
	// These give way in turn, until it fits.
	var d document.Document
	for _, fit := range []room{
		{processes: 3, rows: mostRows, reasons: 6, notes: 3, memory: true},
		{processes: 1, rows: mostRows, reasons: 6, notes: 3, memory: true},
		{processes: 1, rows: mostRows, reasons: 4, notes: 2},
		{processes: 1, rows: 6, reasons: 2, notes: 1},
		{processes: 1, rows: 3, reasons: 1},
		{processes: 1, rows: 1},
	} {
		if d = r.layOut(fit); d.Brief().Height() <= document.ScreenLines {
			break
		}
	}
	return d
}

func (r *Result) layOut(fit room) (d document.Document) {
	var details document.Document
	processes, failed := failuresFirst(r.Processes, func(p Process) bool { return p.Passed })
	if len(processes) > 1 {
		d.Add(r.title(processes[:failed]))
	}
	for i, p := range processes {
		if i < fit.processes && (!p.Passed || r.Passed) {
			shown, rest := p.layOut(fit)
			d.Add(shown...)
			details.Add(document.Section("More on "+p.Name, rest...)...)
		} else {
			whole, _ := p.layOut(room{rows: len(p.Checks), reasons: math.MaxInt, memory: true})
			details.Add(whole...)
		}
	}
	if slices.ContainsFunc(processes, Process.brokeALimit) {
		d.Add(document.Field{Label: "Next",
			Lines: []string{"Run gctriage analyze on the same source, to find the cause."}})
	}
	notes, more := cut(r.Notes, fit.notes)
	if len(more) > 0 {
		notes = append(notes, "The full report has "+units.Plural(len(more), "other note")+" on these figures.")
	}
	d.Add(document.Field{Label: "Notes", Lines: notes})
	details.Add(document.Section("More notes", document.Bullets(more))...)
	d.Add(document.Details(details))
	return d
}

// failuresFirst keeps the order otherwise, and counts the failures.
func failuresFirst[T any](all []T, passed func(T) bool) (sorted []T, failed int) {
	sorted = slices.DeleteFunc(slices.Clone(all), passed)
	return append(sorted, slices.DeleteFunc(slices.Clone(all), func(x T) bool { return !passed(x) })...), len(sorted)
}

func cut[T any](all []T, n int) (first, rest []T) {
	n = min(n, len(all))
	return all[:n:n], all[n:]
}

func titleOf(subject string, passed bool) document.Title {
	if passed {
		return document.Title{Subject: subject, Status: "passed", Tone: document.Good}
	}
	return document.Title{Subject: subject, Status: "failed", Tone: document.Bad}
}

// title is that of several processes.
func (r *Result) title(failed []Process) document.Title {
	title := titleOf(units.Plural(len(r.Processes), "process"), r.Passed)
	var names []string
	for _, p := range failed {
		names = append(names, p.Name)
	}
	if names != nil {
		title.Sentence = fmt.Sprintf("%d did not pass: %s.", len(names), units.Some(names, namedInReason))
	}
	return title
}

// layOut gives what has room, and the rest.
func (p Process) layOut(fit room) (shown, rest document.Document) {
	checks, failed := failuresFirst(p.Checks, func(c Check) bool { return c.Passed })
	title := titleOf(p.Name, p.Passed)
	title.Sentence = p.sentence(checks[:failed])
	first, later := cut(checks, fit.rows)
	reasons, others := cut(p.reasons(checks), fit.reasons)
	if len(others) > 0 {
		reasons = append(reasons, "The full report has "+units.Plural(len(others), "other remark")+".")
	}
	shown.Add(title, p.table(first), document.Bullets(reasons))
	rest.Add(p.table(later), document.Bullets(others))
	if p.failedOnMemory() && fit.memory {
		shown.Add(layout.MemoryTable(p.Memory)...)
	} else if p.failedOnMemory() {
		rest.Add(layout.MemoryTable(p.Memory)...)
	}
	return shown, rest
}

// sentence counts what failed. It is empty where only the reasons can say.
func (p Process) sentence(failed []Check) string {
	unknown := len(slices.DeleteFunc(slices.Clone(failed), func(c Check) bool { return c.Actual != nil }))
	var parts []string
	of := units.Plural(len(p.Checks), "limit")
	if broken := len(failed) - unknown; broken == 1 && len(p.Checks) == 1 {
		parts = append(parts, "It breaks its limit.")
	} else if broken > 0 {
		parts = append(parts, fmt.Sprintf("It breaks %d of %s.", broken, of))
	}
	if unknown > 0 {
		parts = append(parts, fmt.Sprintf("%d of %s cannot be checked.", unknown, of))
	}
	if len(failed) == 0 && len(p.Checks) > 0 {
		parts = append(parts, "It meets "+of+".")
	}
	if len(p.Findings) > 0 {
		parts = append(parts, "It has "+units.Plural(len(p.Findings), "finding")+" that the budget does not allow.")
	} else if p.Passed && len(p.Checks) == 0 {
		parts = append(parts, "No finding is severe enough to fail it.")
	}
	return strings.Join(parts, " ")
}

func (p Process) severalPackages() bool {
	return slices.ContainsFunc(p.Checks, func(c Check) bool { return c.Package != p.Checks[0].Package })
}

func (p Process) table(checks []Check) document.Table {
	table := document.Table{Header: []string{"", "Key", "Actual", "Budget", "Basis"}, Align: "llrll"}
	several := p.severalPackages()
	for _, c := range checks {
		name, f := c.describe(several)
		row := []string{"ok", name, "unknown", fmt.Sprintf("%s %s", c.Bound, f.Format(c.Value)), ""}
		if c.Actual != nil {
			row[2], row[4] = f.Format(c.Actual.Value), string(c.Actual.Basis)
		}
		if !c.Passed {
			row[0] = "FAIL"
		}
		// Rounding must not show a failure as equal to its limit.
		if !c.Passed && row[2] == f.Format(c.Value) {
			row[2] = map[Bound]string{Max: "just over ", Min: "just under "}[c.Bound] + row[2]
		}
		table.Add(row...)
	}
	return table
}

// reasons are why the process failed, and then the doubts about its checks.
func (p Process) reasons(checks []Check) (reasons []string) {
	if p.Undecided != "" {
		reasons = append(reasons, p.Undecided)
	}
	for _, f := range p.Findings {
		reasons = append(reasons, layout.Finding(f))
	}
	subjects, several := map[string][]string{}, p.severalPackages()
	var why []string
	for _, c := range checks {
		if c.Reason != "" && subjects[c.Reason] == nil {
			why = append(why, c.Reason)
		}
		name, _ := c.describe(several)
		subjects[c.Reason] = append(subjects[c.Reason], name)
	}
	for _, reason := range why {
		reasons = append(reasons, fmt.Sprintf("%s: %s.", units.Some(subjects[reason], namedInReason), reason))
	}
	return reasons
}

// broken reports whether the figure is known, and failed.
func (c Check) broken() bool { return !c.Passed && c.Actual != nil }

// brokeALimit reports whether a known figure failed, with no finding to say why.
func (p Process) brokeALimit() bool {
	return len(p.Findings) == 0 && slices.ContainsFunc(p.Checks, Check.broken)
}

// describe gives the check's name as a flag would, and how its values are printed.
func (c Check) describe(withPackage bool) (string, quantity.Formatter) {
	if c.Benchmark == "" {
		return string(c.Key), c.Key
	}
	f, _ := summary.FigureNamed(string(c.Key))
	name := recording.Benchmark{Name: c.Benchmark, Procs: max(1, c.Procs)}.Printed() + ":" + f.Label
	if withPackage && c.Package != "" {
		name = path.Base(c.Package) + "." + name
	}
	return name, f
}

// failedOnMemory reports whether the next question is where the memory went.
func (p Process) failedOnMemory() bool {
	sizes := []summary.Key{summary.PeakRSS, summary.RuntimeMemory, summary.OutsideGo}
	return slices.ContainsFunc(p.Checks, func(c Check) bool { return c.broken() && slices.Contains(sizes, c.Key) }) ||
		slices.ContainsFunc(p.Findings, func(f rules.Finding) bool { return f.ShownBy == rules.MemoryParts })
}
