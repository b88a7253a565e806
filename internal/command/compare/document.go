package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/summary"
)

// Document lays out the comparison.
func (c *Comparison) Document() document.Document {
	d := append(document.Document{c.Title()}, c.Tables()...)
	if c.OnlyBefore != nil || c.OnlyAfter != nil {
		d.Add(document.Section("Notes", document.Bullets(c.Notes))...)
	} else {
		d.Add(document.Bullets(c.Notes))
	}
	return d
}

// Title says in a sentence which way things went.
func (c *Comparison) Title() document.Title {
	name := func(side Side) string {
		if runs := len(side.processes().Runs); runs > 1 && c.OfProcesses() {
			return fmt.Sprintf("%s (%d runs)", side.Name, runs)
		}
		return side.Name
	}
	title := document.Title{Subject: name(c.Before) + " → " + name(c.After)}
	better, worse := len(c.With(Better)), len(c.With(Worse))
	switch {
	case better > 0 && worse > 0:
		title.Status, title.Tone = "mixed", document.Doubtful
	case better > 0:
		title.Status, title.Tone = "better", document.Good
	case worse > 0:
		title.Status, title.Tone = "worse", document.Bad
	case len(c.With(Inconclusive)) == 0:
		title.Status = "same"
	default:
		title.Status = "inconclusive"
	}
	title.Sentence = fmt.Sprintf("Of %s, %d better and %d worse.", units.Plural(len(c.Rows), "figure"), better, worse)
	if c.sameAllocation() {
		title.Sentence += " Allocation is the same."
	}
	for _, row := range c.Rows {
		if row.Suspect && row.Key != summary.Duration {
			title.Tone = max(title.Tone, document.Doubtful)
			title.Sentence += fmt.Sprintf(" %s is %s, but unconfirmed: repeat the runs.",
				row.Label(), changeText(row.Change))
			break
		}
	}
	return title
}

// sameAllocation reports whether every benchmark's counts are known, and unchanged.
func (c *Comparison) sameAllocation() bool {
	same := 0
	for _, row := range c.With(Same) {
		if row.Benchmark != "" && row.Key != summary.SecondsPerRequest {
			same++
		}
	}
	return same > 0 && same == 2*c.Benchmarks
}

// Label names the row for a reader.
func (r Row) Label() string {
	if f, _ := summary.FigureNamed(string(r.Key)); r.Benchmark != "" {
		return r.Benchmark + " " + f.Label
	}
	return r.Key.Info().Label
}

func (r Row) resultText() string {
	if r.P == nil || r.Result == Same {
		return string(r.Result)
	}
	return string(r.Result) + strings.Replace(fmt.Sprintf(" p=%.3f", *r.P), "=0.000", "<0.001", 1)
}

// Tables are the rows, the benchmarks of one side only, and the allocation sites that changed.
func (c *Comparison) Tables() document.Document {
	return slices.Concat(c.benchmarkTables(), c.processTables(), c.unpairedLists())
}

func (c *Comparison) processTables() (d document.Document) {
	table := document.Table{Header: []string{"", "Before", "After", "Change", "Result"}, Align: "lrrrl"}
	estimates := false
	for _, row := range c.Rows {
		if row.Benchmark != "" {
			continue
		}
		info := row.Key.Info()
		table.Add(info.Label, layout.Marked(info.Unit, row.Before), layout.Marked(info.Unit, row.After),
			changeText(row.Change), row.resultText())
		estimates = estimates || row.Before.Is(quantity.Estimated) || row.After.Is(quantity.Estimated)
	}
	d.Add(table)
	if estimates {
		d.Add(document.Paragraph("≈ is estimated; the rest is measured. Capacity is wall time × GOMAXPROCS."))
	}
	if len(c.Sites) == 0 {
		return d
	}
	sites := document.Table{Header: []string{"Before", "After", "Line"}, Align: "rrl"}
	size := func(bytes *float64) string {
		if bytes == nil {
			return "not seen"
		}
		return units.Bytes(*bytes).String()
	}
	for _, site := range c.Sites {
		sites.Add(size(site.Before), size(site.After), layout.Site(site.File, site.Line, site.Function, site.Callee))
	}
	heading := "Allocation sites that changed (estimated bytes)"
	if c.Sites[0].PerRequest {
		heading = "Allocation sites that changed (estimated bytes a request)"
	}
	return append(d, document.Heading(heading), sites)
}

func changeText(change *float64) string {
	switch {
	case change == nil:
		return ""
	case math.Abs(*change) < 0.005:
		return "0%"
	case *change >= 1:
		return "×" + units.Number(1+*change)
	case *change <= -0.9 && *change > -1:
		return "÷" + units.Number(1/(1+*change))
	}
	return fmt.Sprintf("%+.0f%%", 100**change)
}
