//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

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

// A timing is one run, in seconds. It is zero if the run failed or went over the budget.
type timing struct{ CPU, Wall float64 }

// rounds has each setting's runs. Those of one index were made close together.
type rounds map[string][]timing

// add runs each setting once, in a random order.
func (r rounds) add(ctx context.Context, w workload, settings []string) error {
	settings = slices.Compact(slices.Sorted(slices.Values(settings)))
	random := rand.New(rand.NewPCG(uint64(len(r[unchanged])), 0))
	for _, i := range random.Perm(len(settings)) {
		t, err := measure(ctx, w, settings[i])
		if err != nil {
			return fmt.Errorf("%s under %s: %w", w.name, settings[i], err)
		}
		r[settings[i]] = append(r[settings[i]], t)
	}
	return nil
}

func (r rounds) failed(setting string) bool { return slices.Contains(r[setting], timing{}) }

// best is the setting with the least CPU time, of those that never failed.
func (r rounds) best() string {
	best := unchanged
	for setting := range r {
		if !r.failed(setting) && geometricMean(r.times(cpuTime, setting)) < geometricMean(r.times(cpuTime, best)) {
			best = setting
		}
	}
	return best
}

func cpuTime(t timing) float64  { return t.CPU }
func wallTime(t timing) float64 { return t.Wall }

// times has one figure for each round: the geometric mean over the settings.
func (r rounds) times(of func(timing) float64, settings ...string) (times []float64) {
	for round := range r[unchanged] {
		var values []float64
		for _, setting := range settings {
			values = append(values, of(r[setting][round]))
		}
		times = append(times, geometricMean(values))
	}
	return times
}

func geometricMean(values []float64) float64 {
	mean := 0.0
	for _, value := range values {
		mean += math.Log(value) / float64(len(values))
	}
	return math.Exp(mean)
}

func measure(ctx context.Context, w workload, setting string) (t timing, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	c := child.Command{Args: w.args, Env: w.env, MaxRSS: w.budget}
	if setting != unchanged {
		c.Env = strings.Fields(setting)
	}
	p, err := child.Start(ctx, c)
	if err != nil {
		return timing{}, err
	}
	if w.url != "" {
		t = underLoad(ctx, w, p)
		p.Kill()
	}
	r, err := p.Wait()
	if err != nil {
		return timing{}, err
	}
	defer r.Close()
	switch u := r.Programs[0].Usage; {
	case r.Err() != nil || *u.PeakRSS > w.budget:
		return timing{}, nil
	case w.url == "":
		return timing{u.CPU.Seconds(), u.Wall.Seconds()}, nil
	}
	return t, nil
}

func underLoad(ctx context.Context, w workload, p *child.Process) timing {
	driver, err := load.New(load.Spec{URL: w.url})
	if err != nil || load.WaitReady(ctx, w.url) != nil {
		return timing{}
	}
	defer driver.Close()
	driver.Send(ctx, w.requests/4)
	before, _ := p.CPU()
	result := driver.Send(ctx, w.requests)
	after, known := p.CPU()
	if !known || result.Errors > 0 {
		return timing{}
	}
	return timing{(after - before).Seconds(), result.Elapsed.Seconds()}
}
