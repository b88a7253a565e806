//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/child"
	"github.com/gctriage/gctriage/internal/capture/load"
)

const unchanged = "unchanged"

// grid is the default, and every step of GOGC under a limit just inside the budget.
func grid(w workload) []string {
	settings := []string{unchanged}
	for gogc := range strings.FieldsSeq("50 100 150 200 300 400 600 800 1200 1600 2400 3200 off") {
		settings = append(settings, fmt.Sprintf("GOGC=%s GOMEMLIMIT=%dMiB", gogc, w.budget*85/100/units.MiB))
	}
	return settings
}

// gridRound runs each setting once, in a random order. Tune's choices run
// among them, so they are judged on runs that tune never saw.
func (s *state) gridRound(ctx context.Context, w workload) error {
	settings := grid(w)
	for _, t := range s.Tunings[w.name] {
		if !slices.Contains(settings, t.Setting) {
			settings = append(settings, t.Setting)
		}
	}
	if s.Grids[w.name] == nil {
		s.Grids[w.name] = map[string][]float64{}
	}
	results := s.Grids[w.name]
	round := len(results[unchanged]) + 1
	rand.New(rand.NewPCG(uint64(round), 0)).Shuffle(len(settings), func(i, j int) { settings[i], settings[j] = settings[j], settings[i] })
	for _, setting := range settings {
		cpu, err := measure(ctx, w, setting)
		if err != nil {
			return fmt.Errorf("%s under %s: %w", w.name, setting, err)
		}
		results[setting] = append(results[setting], cpu.Seconds())
	}
	log.Printf("%s: round %d of %d", w.name, round, gridRounds)
	return nil
}

// measure gives one run's CPU time, or 0 if it failed or went over the budget.
func measure(ctx context.Context, w workload, setting string) (cpu time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	c := child.Command{Args: w.args, Env: w.env, MaxRSS: w.budget}
	if setting != unchanged {
		c.Env = strings.Fields(setting)
	}
	p, err := child.Start(ctx, c)
	if err != nil {
		return 0, err
	}
	if w.url != "" {
		cpu = underLoad(ctx, w, p)
		p.Kill()
	}
	r, err := p.Wait()
	if err != nil {
		return 0, err
	}
	defer r.Close()
	switch u := r.Programs[0].Usage; {
	case r.Err() != nil || *u.PeakRSS > w.budget:
		return 0, nil
	case w.url == "":
		return u.CPU, nil
	}
	return cpu, nil
}

func underLoad(ctx context.Context, w workload, p *child.Process) time.Duration {
	driver, err := load.New(load.Spec{URL: w.url})
	if err != nil || load.WaitReady(ctx, w.url) != nil {
		return 0
	}
	defer driver.Close()
	driver.Send(ctx, w.requests/4)
	before, _ := p.CPU()
	result := driver.Send(ctx, w.requests)
	after, known := p.CPU()
	if !known || result.Errors > 0 {
		return 0
	}
	return after - before
}

func (s *state) print(out io.Writer, workloads []workload, null workload) {
	fmt.Fprintln(out, "| Program, budget | Default | Best of the grid | Tune's choice | Against the best (95% interval) | Noise | Runs, tune / grid | Time |")
	fmt.Fprintln(out, "|---|--:|---|---|--:|--:|--:|--:|")
	for _, w := range workloads {
		results := s.Grids[w.name]
		mean := func(setting string) float64 { return math.Exp(logMean(results[setting])) }
		best := unchanged
		var noises []float64
		for _, setting := range grid(w) {
			if slices.Contains(results[setting], 0) {
				continue
			}
			noises = append(noises, deviation(results[setting]))
			if mean(setting) < mean(best) {
				best = setting
			}
		}
		for _, t := range s.Tunings[w.name] {
			gap := "over the budget"
			if !slices.Contains(results[t.Setting], 0) {
				r := stats.Ratio(results[best], results[t.Setting], stats.Alpha)
				gap = fmt.Sprintf("%+.1f%% (%+.1f to %+.1f)", 100*(r.Center-1), 100*(r.Low-1), 100*(r.High-1))
			}
			fmt.Fprintf(out, "| %s, %v | %s | %s: %s | %s: %s | %s | %s | %d / %d | %.0f s |\n", w.name, w.budget,
				units.Seconds(mean(unchanged)), knob(best), units.Seconds(mean(best)), knob(t.Setting), units.Seconds(mean(t.Setting)),
				gap, units.Percent(stats.Median(noises)), t.Runs, len(grid(w))*gridRounds, t.Seconds)
		}
	}
	outcomes := map[string]int{}
	for _, t := range s.Tunings[null.name] {
		outcomes[t.Outcome]++
	}
	fmt.Fprintf(out, "\nWhere there is nothing to gain: %d of %d trials claimed a gain %v.\n", outcomes["confirmed"], nullTrials, outcomes)
}

func knob(setting string) string { return strings.Fields(setting)[0] }

func logMean(values []float64) (mean float64) {
	for _, value := range values {
		mean += math.Log(value) / float64(len(values))
	}
	return mean
}

// deviation is the relative standard deviation of one run.
func deviation(values []float64) float64 {
	mean, squares := logMean(values), 0.0
	for _, value := range values {
		squares += (math.Log(value) - mean) * (math.Log(value) - mean)
	}
	return math.Sqrt(squares / float64(len(values)-1))
}
