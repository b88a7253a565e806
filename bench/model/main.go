// Command model measures the what-if model's error. Each workload runs once at
// GOGC=100; its log alone predicts six other settings, which are then run.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/child"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/summary"
)

func main() {
	if status, ok := child.RunHelper(os.Args[1:]); ok {
		os.Exit(status)
	}
	if len(os.Args) > 1 {
		for _, w := range workloads {
			if w.name == os.Args[1] {
				must(w.run())
			}
		}
		return
	}
	var all tally
	for _, w := range workloads {
		baseline := record(w.name, gc.Default)
		baseline.Usage = nil
		s := summarize(baseline)
		model := model.New(s)
		for _, setting := range targets(s) {
			p, real := model.Predict(setting), summarize(record(w.name, setting))
			fmt.Printf("%-9s %-28v cycles %4.0f/%-4s mark CPU %8s/%-8s RSS %9v/%s\n", w.name, setting,
				p.Cycles.Value, real.Text(summary.Cycles), units.Seconds(p.MarkCPU.Value), real.Text(summary.MarkCPU),
				units.Bytes(p.PeakRSS.Value), real.Text(summary.PeakRSS))
			all.add(p, real)
		}
	}
	all.print()
}

func targets(s *summary.Summary) (settings []gc.Setting) {
	for _, gogc := range []int{50, 200, 400, 800} {
		settings = append(settings, gc.Setting{GOGC: gogc, Limit: gc.NoLimit})
	}
	var marked units.Bytes
	for _, c := range s.Timeline.Cycles {
		marked = max(marked, c.Marked)
	}
	for _, multiple := range []float64{1.5, 4} {
		limit := units.Bytes(1.05*multiple*float64(marked/units.MiB)+12) * units.MiB
		settings = append(settings, gc.Setting{GOGC: gc.Off, Limit: limit})
	}
	return settings
}

func record(workload string, setting gc.Setting) *recording.Recording {
	self, err := os.Executable()
	must(err)
	run, err := child.Run(context.Background(), child.Command{Args: []string{self, workload}, Env: setting.Env(), Stderr: os.Stderr})
	must(err)
	defer run.Close()
	must(run.Err())
	recordings, err := source.Read(context.Background(), run.Evidence)
	must(err)
	return recordings[0]
}

func summarize(rec *recording.Recording) *summary.Summary {
	s, err := summary.Build(rec, summary.Options{})
	must(err)
	return s
}

type tally struct {
	pairs, closeCycles, covered int
	rss, cpu, width             []float64
}

func (t *tally) add(p model.Prediction, real *summary.Summary) {
	cycles, rss := real.Get(summary.Cycles).Value, real.Get(summary.PeakRSS).Value
	t.pairs++
	if math.Abs(p.Cycles.Value-cycles) <= max(1, 0.2*cycles) {
		t.closeCycles++
	}
	if p.PeakRSS.High >= rss {
		t.covered++
	}
	t.rss, t.width = append(t.rss, math.Abs(p.PeakRSS.Value/rss-1)), append(t.width, p.PeakRSS.High/rss)
	if cycles > 0 {
		t.cpu = append(t.cpu, math.Abs(p.MarkCPU.Value/real.Get(summary.MarkCPU).Value-1))
	}
}

func (t *tally) print() {
	fmt.Printf("\ncycles within 20%% or 1: %d of %d\nRSS median error: %s\nmark CPU median error: %s\n",
		t.closeCycles, t.pairs, units.Percent(stats.Median(t.rss)), units.Percent(stats.Median(t.cpu)))
	fmt.Printf("RSS under the high bound: %d of %d\nmedian high bound ÷ real RSS: %.2f\n", t.covered, t.pairs, stats.Median(t.width))
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
