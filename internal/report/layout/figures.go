package layout

import (
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

type profilePart struct {
	key   summary.Key
	label string
}

// profileParts are the kinds of memory work in a CPU profile, and their sum.
var profileParts = []profilePart{
	{summary.ProfileWorkerShare, "Marking in the background"},
	{summary.ProfileAssistShare, "Marking in assists"},
	{summary.ProfileSweepShare, "Sweeping"},
	{summary.ProfileScavengeShare, "Returning memory to the system"},
	{summary.ProfileBarrierShare, "Write barriers"},
	{summary.ProfileAllocationShare, "Allocating"},
	{summary.ProfileMemoryShare, "All memory work"},
}

// ProfileSplit shows what a CPU profile spent on each kind of memory work.
func ProfileSplit(s *summary.Summary) document.Document {
	table := document.Table{Header: []string{"Work", "Share", "Range"}, Align: "lrl"}
	for _, part := range profileParts {
		if q := s.Get(part.key); q != nil {
			table.Add(part.label, part.key.Format(q.Value), q.Range(part.key))
		}
	}
	return document.Section("Memory work, as shares of the CPU profile (from samples)", table)
}

// TraceTables are what only an execution trace shows. Each names the trace as its
// window, which is seldom that of the other figures.
func TraceTables(p *report.Process) (d document.Document) {
	within := ", in " + p.Summary.Describe(summary.OfTrace) + " (measured)"
	mmu := document.Table{Header: []string{"Window", "Counting pauses", "With workers and assists"}, Align: "rrr"}
	for _, point := range p.MMU {
		if slices.Contains([]float64{0.001, 0.01, 0.1, 1, 10}, point.WindowSeconds) {
			mmu.Add(units.Seconds(point.WindowSeconds), units.Percent(point.STW), units.Percent(point.All))
		}
	}
	d.Add(document.Section("Least share left to the program (MMU)"+within, mmu)...)
	if len(p.Assisted) > 0 {
		delays := document.Table{Header: []string{"Delay", "Goroutines", "Started in"}, Align: "rrl"}
		for _, group := range p.Assisted[:min(shownSites, len(p.Assisted))] {
			delays.Add(units.Seconds(group.Seconds), units.Count(int64(group.Goroutines)), group.Function)
		}
		d.Add(document.Heading("Who was delayed by assists"+within), delays, document.Paragraph(fmt.Sprintf(
			"A delay includes waiting, and goroutines wait side by side. The assists ran for %s, of %s of marking in the trace.",
			units.Seconds(p.Summary.AssistCPU.Seconds()), units.Seconds(p.Summary.TracedMarkCPU.Seconds()))))
	}
	pauses := document.Table{Header: []string{"Time", "Pauses", "Reason"}, Align: "rrl"}
	for _, pause := range p.OtherPauses {
		pauses.Add(units.Seconds(pause.Seconds), units.Count(int64(pause.Count)), pause.Reason)
	}
	return append(d, document.Section("Pauses that were not the collector's"+within, pauses)...)
}

// Measurements lists every known quantity that ProfileSplit does not, with its
// basis. Those of another window than the summary's stand apart, under its name.
func Measurements(s *summary.Summary) (d document.Document) {
	windows, rows := []summary.Window{s.Window}, map[summary.Window][][]string{}
	for _, info := range summary.Keys() {
		q, window := s.Get(info.Key), s.WindowOf(info.Key)
		if q == nil || slices.ContainsFunc(profileParts, func(part profilePart) bool { return part.key == info.Key }) {
			continue
		}
		basis := fmt.Sprintf("%s, %s", q.Basis, q.From)
		if bounds := q.Range(info.Key); bounds != "" && q.Basis != quantity.Measured {
			basis += "; " + bounds
		}
		if rows[window] = append(rows[window], []string{info.Label, info.Key.Format(q.Value), basis}); !slices.Contains(windows, window) {
			windows = append(windows, window)
		}
	}
	for _, window := range windows {
		heading := "Figures"
		if window != s.Window {
			heading += " of another window: " + s.Describe(window)
		} else if s.Runtime.Known() {
			heading += " (" + s.Runtime.String() + ")"
		}
		table := document.Table{Header: []string{"Quantity", "Value", "Basis"}, Align: "lrl", Rows: rows[window]}
		d.Add(document.Section(heading, table)...)
	}
	return d
}
