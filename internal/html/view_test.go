package html

import (
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

// randomService has a live heap that is steady, falls or has spikes, and may run under a limit.
func randomService(random *rand.Rand) (fixture.Service, summary.Options) {
	between := func(low, high float64) float64 { return low * math.Pow(high/low, random.Float64()) }
	live, period := between(2, 1000), between(1, 50)
	shapes := []func(float64) float64{
		fixture.Steady(live),
		func(s float64) float64 { return live * (1 + 3*math.Exp(-s/period)) },
		func(s float64) float64 { return live * (1 + 2*math.Floor(math.Mod(s/period, 1.25))) },
	}
	service := fixture.Service{
		Live: shapes[random.IntN(len(shapes))], Rate: live * between(0.05, 10), From: 0.01, Cycles: int(between(5, 120)),
		Price: time.Duration(between(1e6, 1e8)), Noise: random.Float64() / 2, Seed: random.Uint64(),
	}
	var opts summary.Options
	if random.IntN(2) == 0 {
		service.Cap = live * between(1.5, 6)
		opts.Memory = units.Bytes(1.3*service.Cap) * units.MiB
	}
	return service, opts
}

var pathPoint = regexp.MustCompile(`[ML](\S+) ([-\d.]+)`)

func TestCurvesNeverTurnBack(t *testing.T) {
	segments := 0
	for seed := range uint64(40) {
		service, opts := randomService(rand.New(rand.NewPCG(seed, 1)))
		// The second grid is revised from the first, as a live page's is.
		grid := new(chart.WhatIf)
		for _, cycles := range []int{service.Cycles, 2 * service.Cycles} {
			service.Cycles = cycles
			rec := service.Recording()
			for i := range rec.Log.Cycles {
				rec.Log.Cycles[i].Number -= uint32(seed%2) * 99 // from the start of the run
			}
			s, err := summary.Build(rec, opts)
			if err != nil {
				t.Fatal(err)
			}
			p := report.Judge(s, report.Options{Options: opts})
			grid = grid.Revised(&p)
			data := viewExplorer("x", &p, grid).Data
			for i, curve := range data.Curves {
				lastX, lastY := math.Inf(-1), math.Inf(-1)
				for j, point := range pathPoint.FindAllStringSubmatch(curve, -1) {
					x, errX := strconv.ParseFloat(point[1], 64)
					y, errY := strconv.ParseFloat(point[2], 64)
					if errX != nil || errY != nil || !(x >= lastX && y >= lastY) {
						t.Errorf("seed %d, %d cycles, limit %s: %s does not go right and down",
							seed, cycles, data.Limits[i], curve)
						break
					}
					lastX, lastY, segments = x, y, segments+min(j, 1)
				}
			}
		}
	}
	if segments < 4000 {
		t.Errorf("the curves have only %d segments in all", segments)
	}
}

func TestFiguresThatDifferSayWhy(t *testing.T) {
	size := func(n units.Bytes) quantity.Quantity { return quantity.Exact(float64(n*units.MiB), "metrics") }
	s := (&summary.Summary{}).With(summary.LiveHeap, size(30)).With(summary.PeakRSS, size(100))
	s.Memory = summary.Memory{
		Rows:  []summary.MemoryRow{{Part: summary.PartLiveHeap, Bytes: size(30)}},
		Total: &summary.MemoryTotal{Of: summary.WholeRSS, Bytes: size(100)},
	}
	if note := otherMoments(s); note != "" {
		t.Errorf("figures that agree have the note %q", note)
	}
	s.Memory.Rows[0].Bytes, s.Memory.Total.Bytes = size(40), size(90)
	if note := otherMoments(s); !strings.Contains(note, "30 MiB") || !strings.Contains(note, "100 MiB") {
		t.Errorf("the note is %q, want both of the other figures", note)
	}
	if f := knownFigure(s, summary.LiveHeap, size(30)); f.Value != "40 MiB" || f.When == "" {
		t.Errorf("the key figure is %+v, want the table's, with its moment", f)
	}
}
