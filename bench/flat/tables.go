//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
)

type column struct{ title, step, figure string }

var (
	sizes = []column{
		{"Objects", "memory", "objects"},
		{"GC CPU, ms", "memory", "gc ms"},
		{"RSS, MiB", "memory", "rss MiB"},
		{"RSS after rewrites, MiB", "end", "rss MiB"},
		{"That ÷ payload", "end", "rss / payload"},
		{"TotalBytes ÷ LiveBytes", "end", "total / live"},
		{"Lost, %", "end", "lost %"},
	}
	pauses = []column{
		{"Slowest insert, ms", "load", "slowest ms"},
		{"Slowest rewrite, ms", "slowest", "slowest ms"},
	}
	// times are in nanoseconds a call.
	times = []column{
		{"Get", "get", "cpu ns"},
		{"Get, strings unread", "numbers", "cpu ns"},
		{"Get by two", "get2", "wall ns"},
		{"Put", "put", "cpu ns"},
		{"Put by two", "put2", "wall ns"},
	}
	allocations = []column{{"Allocations in Get", "get", "allocs"}}
)

// values returns a column's figure from each round that has one.
func (c *child) values(col column) []float64 {
	var values []float64
	for _, round := range c.results[col.step] {
		if v, ok := round[col.figure]; ok {
			values = append(values, v)
		}
	}
	return values
}

// measured returns the columns whose steps the stores have taken.
func measured(children []*child, columns []column) []column {
	skipped := func(col column) bool { return children[0].results[col.step] == nil }
	return slices.DeleteFunc(slices.Clone(columns), skipped)
}

func printHeader(corner string, columns []column) {
	printRow(corner, columns, func(col column) string { return col.title })
	fmt.Printf("|---|%s\n", strings.Repeat("--:|", len(columns)))
}

func printRow(name string, columns []column, cell func(column) string) {
	fmt.Printf("| %s |", name)
	for _, col := range columns {
		fmt.Printf(" %s |", cell(col))
	}
	fmt.Println()
}

func printMedians(children []*child, columns []column) {
	if columns = measured(children, columns); len(columns) == 0 {
		return
	}
	printHeader("Store", columns)
	for _, c := range children {
		printRow(c.name, columns, func(col column) string { return median(c.values(col)) })
	}
	fmt.Println()
}

func median(values []float64) string {
	if len(values) == 0 {
		return "–"
	}
	if v := stats.Median(values); v >= 0.005 {
		return units.Number(v)
	}
	return "0"
}

// printRatios pairs the rounds, which cancels the machine's drift.
func printRatios(children []*child, columns []column) {
	if columns = measured(children, columns); len(columns) == 0 {
		return
	}
	printHeader("Ratio (95% interval)", columns)
	for _, ours := range children {
		for _, peer := range children {
			if !ours.isFlat() || peer.isFlat() {
				continue
			}
			printRow(ours.name+" ÷ "+peer.name, columns, func(col column) string {
				r := stats.Ratio(peer.values(col), ours.values(col), stats.Alpha)
				return fmt.Sprintf("%.2f (%.2f–%.2f)", r.Center, r.Low, r.High)
			})
		}
	}
}

func (c contender) isFlat() bool { return strings.HasPrefix(c.name, "`flat.") }
