package compare

import (
	"cmp"
	"slices"

	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/summary"
)

// benchmarkTables has a table for each package, and in it the rows of each benchmark.
func (c *Comparison) benchmarkTables() (d document.Document) {
	var packages []string
	rows := map[string][]Row{}
	for _, row := range c.Rows {
		if row.Benchmark == "" {
			continue
		}
		if rows[row.Package] == nil {
			packages = append(packages, row.Package)
		}
		rows[row.Package] = append(rows[row.Package], row)
	}
	for _, pkg := range packages {
		if len(packages) > 1 {
			d.Add(document.Heading(cmp.Or(pkg, "Of an unknown package")))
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
		change := changeText(row.Change)
		if row.Before.AtMost(0) && row.After.Above(0) {
			change = "from 0"
		}
		table.Add(name, f.Label, f.Text(row.Before), f.Text(row.After), change, row.resultText())
	}
	return table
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
