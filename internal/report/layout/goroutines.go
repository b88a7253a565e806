package layout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/sites"
	"github.com/gctriage/gctriage/internal/summary"
)

// GoroutineTable is the largest groups, where a finding turns on them or they are all
// that is known.
func GoroutineTable(p *report.Process) document.Document {
	if len(p.Goroutines) == 0 || !p.Shows(rules.Goroutines) && p.Summary.Has(summary.Cycles) {
		return nil
	}
	shown := p.Goroutines[:min(shownSites, len(p.Goroutines))]
	changes := shown[0].Growth != nil
	waits := slices.ContainsFunc(shown, func(g sites.GoroutineGroup) bool { return g.LongestWaitSeconds != nil })
	// A column that is unknown in every row is left out.
	row := func(count, change, wait, where string) []string {
		cells := []string{count}
		if changes {
			cells = append(cells, change)
		}
		if waits {
			cells = append(cells, wait)
		}
		return append(cells, where)
	}
	table := document.Table{
		Header: row("Count", "Change", "Longest wait", "Waiting in"), Align: strings.Join(row("r", "r", "r", "l"), ""),
	}
	for _, g := range shown {
		where, change, wait := Site(g.File, g.Line, g.Function, ""), "", "unknown"
		if g.State != nil {
			where += " (" + *g.State + ")"
		}
		if g.Leaked != nil {
			where += ", " + units.Count(*g.Leaked) + " leaked"
		}
		if g.Growth != nil {
			change = fmt.Sprintf("%+d", *g.Growth)
		}
		if g.LongestWaitSeconds != nil {
			wait = units.Seconds(*g.LongestWaitSeconds)
		}
		table.Add(row(units.Count(g.Count), change, wait, where)...)
		if c := g.Caller; c != nil {
			table.Add(row("", "", "", "under "+Site(c.File, c.Line, c.Function, ""))...)
		}
		if c := g.GoStatement; c != nil {
			table.Add(row("", "", "", "started at "+Site(c.File, c.Line, c.Function, ""))...)
		}
	}
	return document.Section("Goroutines, by where they wait (measured)", table)
}
