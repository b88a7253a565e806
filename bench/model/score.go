package main

import (
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
)

// A pair is a prediction and the run that it is of.
type pair struct {
	predicted model.Prediction
	real      truth
}

// score prints the errors of each program from its logs alone, then those of all,
// also with the usage that analyze has of a command that it runs.
func score(ctx context.Context, dirs []string, verbose bool) error {
	fmt.Printf(columns, "", "pairs", "cycles close", "RSS error", "CPU error", "under bound", "bound/real")
	var logged, measured []pair
	for _, dir := range dirs {
		runs, err := openStore(dir)
		if err != nil {
			return err
		}
		if len(runs.runs) == 0 {
			return fmt.Errorf("%s has no runs; record some first", dir)
		}
		for _, program := range slices.Sorted(maps.Keys(runs.runs)) {
			alone, err := runs.predict(ctx, program, logFile)
			if err != nil {
				return err
			}
			withUsage, err := runs.predict(ctx, program, logFile, usageFile)
			if err != nil {
				return err
			}
			logged, measured = append(logged, alone...), append(measured, withUsage...)
			if printErrors(program, alone); verbose {
				printPairs(alone)
			}
		}
	}
	printErrors("all, by log", logged)
	printErrors("with usage", measured)
	return nil
}

// predict has each baseline that has the files predict each other setting.
func (s *store) predict(ctx context.Context, program string, endings ...string) (pairs []pair, err error) {
	names := slices.Sorted(maps.Keys(s.runs[program]))
	for _, from := range names {
		if _, missing := os.Stat(s.path(program, from, endings[len(endings)-1])); kind(from) != baseline || missing != nil {
			continue
		}
		recorded, err := s.summarize(ctx, program, from, endings...)
		if err != nil {
			return nil, err
		}
		m := model.New(recorded)
		if m == nil {
			return nil, fmt.Errorf("%s: too few cycles for a model", s.path(program, from, logFile))
		}
		for _, name := range names {
			if real := s.runs[program][name]; scored(kind(name)) {
				pairs = append(pairs, pair{m.Predict(real.setting()), real})
			}
		}
	}
	return pairs, nil
}

// kind is a run's name without the mark of its repeat.
func kind(name string) string {
	kind, _, _ := strings.Cut(name, "_")
	return kind
}

// scored leaves out any run that record would not make.
func scored(kind string) bool {
	return slices.ContainsFunc(raised, func(t trial) bool { return t.name == kind }) ||
		slices.ContainsFunc(limitMultiples, func(multiple float64) bool { return withLimit(multiple, 0).name == kind })
}

const columns = "%-12s %5v %13s %10s %10s %12s %11s\n"

// printErrors gives medians, and the shares of pairs that pass.
func printErrors(name string, pairs []pair) {
	const closeShare = 0.2 // or one cycle
	if len(pairs) == 0 {
		return
	}
	var near, covered float64
	var rss, cpu, width []float64
	for _, p := range pairs {
		peak := p.predicted.PeakRSS
		if math.Abs(p.predicted.Cycles.Value-p.real.Cycles) <= max(1, closeShare*p.real.Cycles) {
			near++
		}
		if peak.High >= p.real.RSS {
			covered++
		}
		rss, width = append(rss, math.Abs(peak.Value/p.real.RSS-1)), append(width, peak.High/p.real.RSS)
		if p.real.MarkCPU > 0 {
			cpu = append(cpu, math.Abs(1e3*p.predicted.MarkCPU.Value/p.real.MarkCPU-1))
		}
	}
	percent := func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
	n := float64(len(pairs))
	fmt.Printf(columns, name, len(pairs), percent(near/n), percent(stats.Median(rss)), percent(stats.Median(cpu)),
		percent(covered/n), fmt.Sprintf("%.2f", stats.Median(width)))
}

func printPairs(pairs []pair) {
	for _, pair := range pairs {
		p, real := pair.predicted, pair.real
		fmt.Printf("  %-28v cycles %4.0f/%-4.0f mark CPU %8s/%-8s RSS %9v/%-9v bound %v\n",
			p.Setting, p.Cycles.Value, real.Cycles, units.Seconds(p.MarkCPU.Value), units.Seconds(real.MarkCPU/1e3),
			units.Bytes(p.PeakRSS.Value), units.Bytes(real.RSS), units.Bytes(p.PeakRSS.High))
	}
}
