package model

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/summary"
)

var update = flag.Bool("update", false, "rewrite testdata/golden.txt")

type figures = map[summary.Key]float64

func with(s *summary.Summary, known figures) *summary.Summary {
	for key, value := range known {
		s = s.With(key, quantity.Exact(value, "test"))
	}
	return s
}

// scenes are a recording of each kind that the model treats in its own way.
func scenes(t *testing.T) map[string]*summary.Summary {
	all := map[string]*summary.Summary{}
	for _, program := range []string{"bigheap", "bufs", "esbuild", "gofmt", "jsonsvc"} {
		all[program] = modelOf(t, program).summary
	}
	child := func(program string, known figures) *summary.Summary {
		s := with(all[program], known)
		s.Timeline.TailSeconds, s.Runtime = new(0.02), gc.ParseVersion("go1.26")
		return s
	}
	all["gofmt as a child"] = child("gofmt", figures{summary.PeakRSS: 36 * mib, summary.FileRSS: 3 * mib, summary.ProcessCPU: 1})
	all["esbuild, hardly waiting"] = child("esbuild", figures{summary.CPUWaitShare: 0.28, summary.ProcessCPU: 4})
	all["esbuild, waiting"] = child("esbuild", figures{summary.CPUWaitShare: 0.32, summary.ProcessCPU: 4})
	all["bigheap as a child"] = child("bigheap", figures{summary.PeakRSS: 100 * mib, summary.ProcessCPU: 9})
	all["bigheap as a child"].Memory.Total = &summary.MemoryTotal{NotResident: new(quantity.Exact(400*mib, "test"))}

	service := func(s fixture.Service) *summary.Summary {
		rec := s.Recording()
		rec.Log.Releases.Oldest = 26
		return summarize(t, rec, 0)
	}
	all["small service"] = service(fixture.Service{Live: fixture.Steady(8), Rate: 100, Price: 4 * time.Millisecond, Cycles: 200})
	all["assisted service"] = service(fixture.Service{Rate: 400, Price: 200 * time.Millisecond, Assists: 0.8, Noise: 0.2})
	all["large service"] = service(fixture.Service{Live: fixture.Steady(900), Rate: 300, Price: 900 * time.Millisecond, GOGC: 300})
	all["limited service"] = service(fixture.Service{Rate: 200, GOGC: -1, Cap: 400, Noise: 0.2})

	counters := figures{
		summary.Cycles: 600, summary.Duration: 60, summary.Allocated: 12000 * mib, summary.LiveHeap: 20 * mib, summary.LivePeak: 24 * mib,
	}
	all["counters"] = with(&summary.Summary{Runtime: gc.ParseVersion("go1.26")}, counters)
	all["counters with objects"] = with(all["counters"], figures{summary.HeapObjects: 2e5, summary.PeakRSS: 70 * mib, summary.ProcessCPU: 12})
	all["counters with objects alone"] = with(all["counters"], figures{summary.HeapObjects: 2e5})
	all["counters at a limit"] = with(all["counters"], figures{summary.MemoryLimit: 22 * mib})
	all["two cycles"] = service(fixture.Service{Live: fixture.Steady(8), Rate: 100, Price: 40 * time.Millisecond, Cycles: 2})
	return all
}

// The other tests say that the model is good enough. This one shows all that a
// change to it does, constants included: read the diff, then run with -update.
func TestGolden(t *testing.T) {
	var out strings.Builder
	line := func(what string, p *Prediction) {
		span := func(q quantity.Quantity, unit float64) string {
			return fmt.Sprintf("%.4g (%.4g to %.4g)", q.Value/unit, q.Low/unit, q.High/unit)
		}
		fmt.Fprintf(&out, "  %s%v: %s cycles, %s s, %s MiB\n", what, p.Setting, span(p.Cycles, 1), span(p.MarkCPU, 1), span(p.PeakRSS, mib))
	}
	all := scenes(t)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		m := New(all[name])
		fmt.Fprintln(&out, name)
		ladder := m.Ladder()
		line("", &ladder[0])
		line("", &ladder[len(ladder)-1])
		for _, room := range []float64{1.3, 3} {
			line("", new(m.Predict(gc.Setting{GOGC: gc.Off, Limit: units.Bytes(m.RoomyLimit(room)/mib) * units.MiB})))
		}
		for _, c := range []struct {
			goal Goal
			room float64 // the budget, in live heaps; 0 for none
		}{{GoalCPU, 0}, {GoalCPU, 1.5}, {GoalCPU, 2.2}, {GoalCPU, 4}, {GoalCPU, 40}, {GoalLatency, 40}, {GoalMemory, 0}} {
			s, what := all[name], fmt.Sprintf("for %s: ", c.goal)
			if budget := math.Round(m.RoomyLimit(c.room)/mib) * mib; c.room > 0 {
				s, what = with(s, figures{summary.MemoryBudget: budget}), fmt.Sprintf("for %s in %v: ", c.goal, units.Bytes(budget))
			}
			switch advice := New(s).Recommend(c.goal, true); {
			case advice.Best == nil:
				fmt.Fprintf(&out, "  %s%s\n", what, advice.Notes[0])
			case advice.Marginal:
				line(what+"marginally ", advice.Best)
			default:
				line(what, advice.Best)
			}
		}
	}
	const path = "testdata/golden.txt"
	if *update {
		if err := os.WriteFile(path, []byte(out.String()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	stored, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	got, want := strings.Split(out.String(), "\n"), strings.Split(strings.ReplaceAll(string(stored), "\r", ""), "\n")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s:%d:\n got %s\nwant %s", path, i+1, got[i], want[i])
		}
	}
}

func TestAbsurdSizesEnd(t *testing.T) {
	s := with(&summary.Summary{}, figures{summary.Cycles: 1e9, summary.LiveHeap: 1e18, summary.Allocated: 9e18, summary.Duration: 1e15})
	if p := New(s).Predict(gc.Setting{GOGC: 100, Limit: units.GiB}); !p.Tight {
		t.Errorf("an exabyte under a limit of 1 GiB: got %+v, want it called tight", p)
	}
}
