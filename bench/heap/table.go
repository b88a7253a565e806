//go:build linux

package main

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
)

// A measure is a row's name.
type measure string

const (
	seenStop      measure = "Stop, as the process saw it"
	reportedStop  measure = "Stop, as reported"
	predictedStop measure = "Stop, as predicted"
	ownCPU        measure = "gctriage's CPU"
	ownRSS        measure = "gctriage's peak RSS"
	totalError    measure = "Error of the total"
	holderError   measure = "Error of the worst holder"
	typedShare    measure = "Bytes typed"
	gcoreGap      measure = "Stop by gcore, as the process saw it"
	gcoreCPU      measure = "gcore's CPU, with no analysis"
	quietGap      measure = "Longest gap with no tool"
)

// A row has at most one bound. The targets are set for 1 GB in 10 million objects.
type row struct {
	measure
	format      func(float64) string
	least, most float64
}

var rows = []row{
	{measure: seenStop, format: units.Seconds, most: 0.3},
	{measure: reportedStop, format: units.Seconds, most: 0.3},
	{measure: predictedStop, format: units.Seconds},
	{measure: ownCPU, format: units.Seconds, most: 6},
	{measure: ownRSS, format: megabytes, most: 1e9},
	{measure: totalError, format: smallShare, most: 0.001},
	{measure: holderError, format: smallShare, most: 0.01},
	{measure: typedShare, format: units.Percent, least: 0.9},
	{measure: gcoreGap, format: units.Seconds},
	{measure: gcoreCPU, format: units.Seconds},
	{measure: quietGap, format: units.Seconds},
}

func megabytes(bytes float64) string  { return units.Count(int64(bytes/1e6+0.5)) + " MB" }
func smallShare(share float64) string { return fmt.Sprintf("%.3f%%", share*100) }

func (r row) target() string {
	switch {
	case r.most > 0:
		return "≤ " + r.format(r.most)
	case r.least > 0:
		return "≥ " + r.format(r.least)
	}
	return ""
}

func (r row) cell(values []float64) string {
	median := stats.Median(values)
	if median < r.least || r.most > 0 && median > r.most {
		return "**" + r.format(median) + "**"
	}
	return r.format(median)
}

// printTable takes the columns in pairs: a tenth of a heap, and the whole.
func printTable(columns []column, rounds int) {
	fmt.Printf("%s on %s, under load; medians of %s. Missed targets are bold.\n\n",
		runtime.Version(), units.Plural(runtime.NumCPU(), "core"), units.Plural(rounds, "round"))
	line := func(name, target string, cell func(i int, c column) string) {
		fmt.Printf("| %s | %s |", name, target)
		for i, c := range columns {
			fmt.Printf(" %s |", cell(i, c))
		}
		fmt.Println()
	}
	line("", "Target", func(_ int, c column) string { return c.shape + ", " + megabytes(c.truth.Live) })
	fmt.Println("|---|" + strings.Repeat("--:|", 1+len(columns)))
	line("Objects", "", func(_ int, c column) string { return units.Count(int64(c.truth.Objects)) })
	for _, r := range rows {
		line(string(r.measure), r.target(), func(_ int, c column) string { return r.cell(c.values[r.measure]) })
	}
	line("CPU for ten times the heap", "about 10×", func(i int, c column) string {
		if i%2 == 0 {
			return ""
		}
		return fmt.Sprintf("%.1f×", stats.Median(c.values[ownCPU])/stats.Median(columns[i-1].values[ownCPU]))
	})
}
