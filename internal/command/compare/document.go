package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/summary"
)

const (
	// The first screen has at most this many rows, and notes.
	mostRows, mostNotes = 12, 3
	// Rows give way to notes until this many are left.
	fewRows = 5
)

// Document lays out the comparison: a first screen, then the details.
func (c *Comparison) Document() document.Document {
	main, doubts := c.mainRows(), c.doubts()
	for rows, notes := min(mostRows, len(main)), min(mostNotes, len(doubts)); ; {
		switch d := c.layOut(main[:rows], doubts[:notes]); {
		case d.Brief().Height() <= document.ScreenLines || rows+notes == 0:
			return d
		case rows > fewRows || notes == 0:
			rows--
		default:
			notes--
		}
	}
}

// layOut has some rows and notes on the first screen, and the others in the details.
func (c *Comparison) layOut(main []Row, notes []string) document.Document {
	var shown, rest []Row
	for _, r := range c.Rows {
		if slices.ContainsFunc(main, r.is) {
			shown = append(shown, r)
		} else {
			rest = append(rest, r)
		}
	}
	d := slices.Concat(document.Document{c.Title()}, c.tables(shown))
	d.Add(c.Warnings()...)
	d.Add(document.Field{Label: "Settings", Lines: c.settings()})
	if c.Next != "" {
		d.Add(document.Field{Label: "Next", Lines: []string{c.Next}})
	}
	lines := slices.Concat(notes, c.unpairedLines())
	if more := len(c.doubts()) - len(notes); more > 0 {
		lines = append(lines, "The full report has "+units.Plural(more, "other note")+" on these figures.")
	}
	if worse := len(having(Worse, rest)); worse > 0 {
		lines = append(lines, "The full report has "+units.Plural(worse, "other worse figure")+".")
	}
	d.Add(document.Field{Label: "Notes", Lines: lines})

	others := slices.DeleteFunc(slices.Clone(c.Notes), func(note string) bool { return slices.Contains(notes, note) })
	var unpaired document.Document
	if max(len(c.OnlyBefore), len(c.OnlyAfter)) > shownUnpaired {
		unpaired = c.unpairedLists()
	}
	d.Add(document.Details(slices.Concat(document.Section("Other figures", c.tables(rest)...), c.siteTable(), unpaired,
		document.Section("More notes", document.Bullets(others)))))
	return d
}

// mainRows are those that may stand on the first screen, the most important first.
func (c *Comparison) mainRows() (rows []Row) {
	var leads []Row
	for _, a := range aspects {
		leads = slices.Concat(leads, c.allShared(a.direct), c.leads(a))
	}
	leads = slices.Concat(leads, c.allShared([]summary.Key{summary.Cycles, summary.MarkCPU, summary.BytesPerRequest}))
	if shares := c.allShared([]summary.Key{summary.UsedCPUShare, summary.CapacityShare}); shares != nil {
		leads = append(leads, shares[0]) // what the collector's CPU is worth
	}
	ofProcesses := slices.DeleteFunc(leads, func(r Row) bool { return r.Benchmark != "" })
	ofBenchmarks := slices.DeleteFunc(slices.Clone(c.Rows), func(r Row) bool { return r.Benchmark == "" })
	slices.SortStableFunc(ofBenchmarks, func(a, b Row) int { return cmp.Compare(b.size(), a.size()) })
	if len(ofBenchmarks) > mostRows {
		ofBenchmarks = slices.DeleteFunc(ofBenchmarks, func(r Row) bool { return r.Result == Same })
	}
	all := slices.Concat(c.named(Worse), c.named(Better), ofProcesses, having(Worse, ofBenchmarks), having(Worse,
		c.Rows),
		having(Better, ofBenchmarks), ofBenchmarks)
	if r := c.suspect(); r != nil {
		all = slices.Insert(all, 0, *r)
	}
	for _, r := range all {
		if len(rows) < mostRows && !r.byChance && !slices.ContainsFunc(rows, r.is) {
			rows = append(rows, r)
		}
	}
	return rows
}

// doubts are the notes that a reader of the figures needs.
func (c *Comparison) doubts() []string {
	return slices.DeleteFunc(slices.Clone(c.Notes), func(note string) bool { return slices.Contains(c.method, note) })
}

// Title is the verdict and its reason.
func (c *Comparison) Title() document.Title {
	name := func(side Side) string {
		if runs := len(side.processes().Runs); runs > 1 && c.OfProcesses() {
			return fmt.Sprintf("%s (%d runs)", side.Name, runs)
		}
		return side.Name
	}
	tone := map[Result]document.Tone{Better: document.Good, Mixed: document.Doubtful, Worse: document.Bad}[c.Verdict]
	if c.danger() != nil {
		tone = document.Bad
	} else if len(c.Warnings()) > 0 {
		tone = max(tone, document.Doubtful)
	}
	return document.Title{
		Subject: name(c.Before) + " → " + name(c.After), Status: string(c.Verdict), Tone: tone, Sentence: c.Headline,
	}
}

// Warnings are the fields that must go wherever the title does: dangers, and a rise that may be one.
func (c *Comparison) Warnings() (d document.Document) {
	var lines []string
	for i, danger := range c.Dangers {
		switch {
		case i == 0 && danger.bars(): // the headline names it
			if danger.evidence != "" {
				lines = append(lines, danger.evidence)
			}
		case danger.New:
			lines = append(lines, danger.Message)
		default:
			lines = append(lines, "On both sides: "+danger.Message)
		}
	}
	d.Add(document.Field{Label: "Danger", Lines: lines})
	if r := c.suspect(); r != nil {
		d.Add(document.Field{Label: "Unsure", Lines: []string{fmt.Sprintf("%s is %s, but that is not confirmed.",
			r.Label(), r.changeText())}})
	}
	return d
}

// settings gives those that are known to differ.
func (c *Comparison) settings() []string {
	var changed []string
	for key, sides := range map[summary.Key][2]*quantity.Quantity{
		summary.GOGC: {c.Before.GOGC, c.After.GOGC}, summary.MemoryLimit: {c.Before.Limit, c.After.Limit},
	} {
		b, a := sides[0], sides[1]
		if b == nil || a == nil || key.Format(b.Value) == key.Format(a.Value) {
			continue
		}
		text := fmt.Sprintf("%s %s → %s", key.Info().Label, key.Format(b.Value), key.Format(a.Value))
		if b.Is(quantity.Estimated) || a.Is(quantity.Estimated) {
			text += " (inferred)"
		}
		changed = append(changed, text)
	}
	if slices.Sort(changed); changed == nil {
		return nil
	}
	return []string{strings.Join(changed, ", ")}
}

// Label names the row for a reader.
func (r Row) Label() string {
	if f, _ := summary.FigureNamed(string(r.Key)); r.Benchmark != "" {
		return r.Benchmark + " " + f.Label
	}
	if r.BeforePerRequest != nil {
		return r.Key.Info().Label + " per request"
	}
	return r.Key.Info().Label
}

func (r Row) resultText() string {
	if r.P == nil || r.Result == Same {
		return string(r.Result)
	}
	return string(r.Result) + strings.Replace(fmt.Sprintf(" p=%.3f", *r.P), "=0.000", "<0.001", 1)
}

// Tables are all the rows, the allocation sites that changed, and the benchmarks of one side only.
func (c *Comparison) Tables() document.Document {
	return slices.Concat(c.tables(c.Rows), c.siteTable(), c.unpairedLists())
}

func (c *Comparison) tables(rows []Row) document.Document {
	d := c.benchmarkTables(rows)
	table := document.Table{Header: []string{"", "Before", "After", "Change", "Result"}, Align: "lrrrl"}
	estimates := false
	for _, row := range rows {
		twin := c.shared(summary.BytesPerRequest)
		repeats := row.Key == summary.Allocated && row.BeforePerRequest != nil && twin != nil &&
			twin.Result == row.Result
		if row.Benchmark != "" || repeats {
			continue
		}
		before, after := row.printed()
		table.Add(row.Label(), before.text, after.text, row.changeText(), row.resultText())
		estimates = estimates || row.Before.Is(quantity.Estimated) || row.After.Is(quantity.Estimated)
	}
	if estimates {
		table.Header[0] = "(≈ is estimated)"
	}
	d.Add(table)
	return d
}

func (c *Comparison) siteTable() document.Document {
	sites := document.Table{Header: []string{"Before", "After", "Line"}, Align: "rrl"}
	size := func(bytes *float64) string {
		if bytes == nil {
			return "not seen"
		}
		return units.Bytes(*bytes).String()
	}
	heading := "Allocation sites that changed (estimated bytes)"
	for _, site := range c.Sites {
		sites.Add(size(site.Before), size(site.After), layout.Site(site.File, site.Line, site.Function, site.Callee))
		if site.PerRequest {
			heading = "Allocation sites that changed (estimated bytes per request)"
		}
	}
	return document.Section(heading, sites)
}
