package compare

import (
	"cmp"
	"slices"

	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/summary"
)

// benchmarkTables has a table for each package, and in it the rows of each benchmark.
func (c *Comparison) benchmarkTables(some []Row) (d document.Document) {
	several := slices.ContainsFunc(c.Rows, func(r Row) bool {
		return r.Benchmark != "" && r.Package != c.Rows[0].Package
	})
	var packages []string
	rows := map[string][]Row{}
	for _, row := range some {
		if row.Benchmark == "" {
			continue
		}
		if rows[row.Package] == nil {
			packages = append(packages, row.Package)
		}
		rows[row.Package] = append(rows[row.Package], row)
	}
	for _, pkg := range packages {
		if several {
			d.Add(document.Heading(cmp.Or(pkg, "Unknown package")))
		}
		d.Add(benchmarkTable(rows[pkg]))
	}
	return d
}

func benchmarkTable(rows []Row) document.Table {
	table := document.Table{Header: []string{"Benchmark", "", "Before", "After", "Change", "Result"}, Align: "llrrrl"}
	for i, row := range rows {
		name := row.Benchmark
		if i > 0 && rows[i-1].Name == row.Name {
			name = ""
		}
		f, _ := summary.FigureNamed(string(row.Key))
		before, after := row.printed()
		table.Add(name, f.Label, before.text, after.text, row.changeText(), row.resultText())
	}
	return table
}

// shownUnpaired bounds the names of one side on the first screen.
const shownUnpaired = 2

// unpairedLines name the first few benchmarks that only one side has results of.
func (c *Comparison) unpairedLines() (lines []string) {
	for i, names := range [][]Name{c.OnlyBefore, c.OnlyAfter} {
		if names != nil {
			lines = append(lines, []string{"Only before: ", "Only after: "}[i]+some(names, shownUnpaired)+".")
		}
	}
	return lines
}

// unpairedLists names the benchmarks that only one side has results of.
func (c *Comparison) unpairedLists() document.Document {
	list := func(heading string, names []Name) document.Document {
		var items document.Bullets
		for _, name := range names {
			items = append(items, name.String())
		}
		return document.Section(heading, items)
	}
	return slices.Concat(list("Only before", c.OnlyBefore), list("Only after", c.OnlyAfter))
}

// String is the benchmark with its package, where that is known.
func (n Name) String() string {
	if n.Package == "" {
		return n.Benchmark
	}
	return n.Benchmark + " in " + n.Package
}
