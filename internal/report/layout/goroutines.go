package layout

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// GoroutineTable is the largest groups, where a finding turns on them or they are all
// that is known.
func GoroutineTable(p *report.Process) document.Document {
	if len(p.Goroutines) == 0 || !p.Shows(rules.Goroutines) && p.Summary.Has(summary.Cycles) {
		return nil
	}
	table := document.Table{Header: []string{"Count", "Change", "Waiting in"}, Align: "rrl"}
	for _, g := range p.Goroutines[:min(shownSites, len(p.Goroutines))] {
		where, change := Site(g.File, g.Line, g.Function, ""), "unknown"
		if g.State != nil {
			where += " (" + *g.State + ")"
		}
		if g.Growth != nil {
			change = fmt.Sprintf("%+d", *g.Growth)
		}
		table.Add(units.Count(g.Count), change, where)
		if c := g.Caller; c != nil {
			table.Add("", "", "under "+Site(c.File, c.Line, c.Function, ""))
		}
	}
	return document.Section("Goroutines, by where they wait (measured)", table)
}
