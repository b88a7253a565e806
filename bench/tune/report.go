//go:build linux

package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/stats"
)

// report prints a row for the default, for each tuning, and for the tunings together.
func report(out io.Writer, workloads []workload, all []*results) {
	fmt.Fprintln(out, "| Program, budget | Best of the grid | Setting | CPU against the best | "+
		"Wall time against the default | Costs stated | Runs | Time |")
	fmt.Fprintln(out, "|---|---|---|--:|--:|---|--:|--:|")
	for i, w := range workloads {
		r := all[i]
		if w.name == nullMode {
			r.reportClaims(out)
			continue
		}
		fmt.Fprintf(out, "| %s, %v | %s | Default | %s | | "+
			"| |\n", w.name, w.budget, r.Grid.best(), r.changes(unchanged))
		for _, t := range r.Tunings {
			fmt.Fprintf(out, "| | | %s | %s | %s | %d | %.0f s |\n",
				t.Setting, r.changes(t.Setting), cmp.Or(strings.Join(t.Costs, ", "), "none"), t.Runs, t.Seconds)
		}
		fmt.Fprintf(out, "| | | Mean of the tunings | %s | | | |\n", r.changes(r.choices()...))
	}
}

// changes gives the cells for CPU and wall time, each with its 95% interval.
func (r *results) changes(settings ...string) string {
	change := func(of func(timing) float64, from string) string {
		if r.Fresh.failed(from) || slices.ContainsFunc(settings, r.Fresh.failed) {
			return "a run failed, or went over the budget"
		}
		ratio := stats.Ratio(r.Fresh.times(of, from), r.Fresh.times(of, settings...), stats.Alpha)
		return fmt.Sprintf("%+.1f%% (%+.1f to %+.1f)", 100*(ratio.Center-1), 100*(ratio.Low-1), 100*(ratio.High-1))
	}
	return change(cpuTime, r.Grid.best()) + " | " + change(wallTime, unchanged)
}

func (r *results) reportClaims(out io.Writer) {
	outcomes := map[string]int{}
	for _, t := range r.Tunings {
		outcomes[t.Outcome]++
	}
	fmt.Fprintf(out, "\nWhere there is nothing to gain: %d of %d trials claimed a gain %v.\n",
		outcomes["confirmed"], len(r.Tunings), outcomes)
}
