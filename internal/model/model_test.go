package model

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/summary"
)

func summarize(t *testing.T, rec *recording.Recording, memory units.Bytes) *summary.Summary {
	t.Helper()
	s, err := summary.Build(rec, summary.Options{Memory: memory})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func modelOf(t *testing.T, program string) *Model {
	t.Helper()
	recordings, err := source.Read(t.Context(), evidence.Set{Items: []evidence.Item{evidence.File("testdata/" + program + ".log")}})
	if err != nil {
		t.Fatal(err)
	}
	return New(summarize(t, recordings[0], 0))
}

func gogc(percent int) gc.Setting { return gc.Setting{GOGC: percent, Limit: gc.NoLimit} }

// Each log in testdata is of a real program at GOGC=100, and runs.json holds
// what the same program did under other settings.
func TestPredictsRealRuns(t *testing.T) {
	var programs map[string][]struct {
		GOGC    int
		Limit   units.Bytes `json:"limit_bytes"`
		Cycles  float64
		MarkCPU float64 `json:"mark_cpu_ms"`
		RSS     float64 `json:"rss_bytes"`
	}
	data, _ := os.ReadFile("testdata/runs.json")
	if err := json.Unmarshal(data, &programs); err != nil {
		t.Fatal(err)
	}
	var rss, cpu, width []float64
	closeCycles := 0
	for name, runs := range programs {
		model := modelOf(t, name)
		for _, run := range runs {
			p := model.Predict(gc.Setting{GOGC: run.GOGC, Limit: run.Limit})
			if p.PeakRSS.High < run.RSS {
				t.Errorf("%s under %v took %v, above the bound of %v", name, p.Setting, units.Bytes(run.RSS), units.Bytes(p.PeakRSS.High))
			}
			if math.Abs(p.Cycles.Value-run.Cycles) <= max(1, 0.2*run.Cycles) {
				closeCycles++
			}
			rss, width = append(rss, math.Abs(p.PeakRSS.Value/run.RSS-1)), append(width, p.PeakRSS.High/run.RSS)
			if run.Cycles > 0 {
				cpu = append(cpu, math.Abs(p.MarkCPU.Value*1e3/run.MarkCPU-1))
			}
		}
	}
	if share := float64(closeCycles) / float64(len(rss)); share < 0.85 {
		t.Errorf("cycles were within 20%% or 1 in %.2f of runs", share)
	}
	if r, c, w := stats.Median(rss), stats.Median(cpu), stats.Median(width); r > 0.10 || c > 0.25 || w > 1.45 {
		t.Errorf("median errors: RSS %.2f, mark CPU %.2f; median high bound %.2f× the truth", r, c, w)
	}
}

func TestPredictsSimulatedLoads(t *testing.T) {
	for name, live := range map[string]func(float64) float64{
		"steady":  fixture.Steady(60),
		"stepped": func(s float64) float64 { return 60 + 40*math.Floor(min(s/1000, 1)) },
		"spiking": func(s float64) float64 { return 60 + 50*math.Floor(math.Mod(s, 200)/160) },
	} {
		base := fixture.Service{Live: live, Rate: 100, Cycles: 1200, Noise: 0.05}
		s := summarize(t, base.Recording(), 0)
		model, end := New(s), s.Timeline.Last().Start
		for _, c := range []struct {
			setting gc.Setting
			goalCap float64
		}{{gogc(50), 0}, {gogc(400), 0}, {gc.Setting{GOGC: 800, Limit: 300 * units.MiB}, 275}, {gc.Setting{GOGC: -1, Limit: units.GiB}, 950}} {
			other := base
			other.GOGC, other.Cap, other.Cycles = float64(c.setting.GOGC), c.goalCap, 4000
			real, err := summary.Build(other.Recording(), summary.Options{Until: end})
			if err != nil {
				t.Fatal(err)
			}
			p, cycles := model.Predict(c.setting), real.Get(summary.Cycles).Value
			if math.Abs(p.Cycles.Value/cycles-1) > 0.15 || p.PeakRSS.High < real.Get(summary.HeapPeak).Value {
				t.Errorf("%s under %v: predicted %v cycles and at most %v; got %v and %s",
					name, c.setting, p.Cycles.Value, units.Bytes(p.PeakRSS.High), cycles, real.Text(summary.HeapPeak))
			}
		}
	}
}

func TestGOGCDoesNotThinForcedCycles(t *testing.T) {
	rec := fixture.Service{}.Recording()
	for i := range rec.Log.Cycles {
		rec.Log.Cycles[i].Trigger = gc.Forced
	}
	if p := New(summarize(t, rec, 0)).Predict(gogc(800)); p.Cycles.Value < 36 {
		t.Errorf("40 forced cycles became %v", p.Cycles.Value)
	}
}

func TestAForcedCycleRunsOnce(t *testing.T) {
	rec := fixture.Service{Cycles: 1, Price: time.Microsecond}.Recording()
	rec.Log.Cycles[0].Number, rec.Log.Cycles[0].Start, rec.Log.Cycles[0].Trigger = 1, time.Second, gc.Forced
	if p := New(summarize(t, rec, 0)).Predict(gogc(100_000)); p.Cycles.Value != 1 {
		t.Errorf("one forced cycle became %v", p.Cycles.Value)
	}
}

func TestNoSettingShrinksTheLiveHeap(t *testing.T) {
	model := modelOf(t, "bigheap")
	for _, percent := range []int{0, 5, 25} {
		if p := model.Predict(gogc(percent)); p.PeakRSS.Value < 190*mib || percent == 25 && p.Cycles.Value > 70 {
			t.Errorf("190 MiB live under %v: %v cycles in %v", p.Setting, p.Cycles.Value, units.Bytes(p.PeakRSS.Value))
		}
	}
}

func TestPageFaultsEndTheCurve(t *testing.T) {
	s := modelOf(t, "bigheap").summary
	s = s.With(summary.MemoryBudget, quantity.Exact(64<<30, "test"))
	// This program was fastest at GOGC=200, and slower than the default at 400.
	if best := New(s).Recommend(GoalCPU, true).Best; best == nil || best.Setting.GOGC > 300 {
		t.Errorf("with memory to spare: %+v", best)
	}
}

func TestTheTimerBoundsTheInterval(t *testing.T) {
	s := summarize(t, fixture.Service{Rate: 2}.Recording(), 0) // a cycle every 50 s
	p := New(s).Predict(gogc(1600))
	if interval := s.Get(summary.Duration).Value / p.Cycles.Value; interval < 100 || interval > 130 {
		t.Errorf("a cycle every %.0f s, want about 120", interval)
	}
}

func TestATraceStandsForItsLongerWindow(t *testing.T) {
	s := summarize(t, fixture.Service{Cycles: 11}.Recording(), 0)
	s = s.With(summary.Cycles, quantity.Exact(55, "metrics"))
	if p := New(s).Predict(gogc(400)); math.Abs(p.Cycles.Value-55.0/4) > 1.5 {
		t.Errorf("55 cycles at GOGC=100 became %v at 400", p.Cycles.Value)
	}
}

func TestCountersOfCyclesThatEndEarly(t *testing.T) {
	// A real service: its cycles freed 5.9 MiB of the 7.4 that GOGC=100 allows.
	// At GOGC=2400 it ran 0.64 cycles a second.
	s := &summary.Summary{Name: "counters"}
	for key, value := range map[summary.Key]float64{
		summary.Cycles: 2043, summary.Duration: 100, summary.Allocated: 12000 * mib, summary.LiveHeap: 7.4 * mib, summary.LivePeak: 7.4 * mib,
	} {
		s = s.With(key, quantity.Exact(value, "metrics"))
	}
	if p := New(s).Predict(gogc(2400)); math.Abs(p.Cycles.Value/64-1) > 0.15 {
		t.Errorf("predicted %v cycles, want about 64", p.Cycles.Value)
	}
}

func TestWarnsOfATightLimit(t *testing.T) {
	model := New(summarize(t, fixture.Service{}.Recording(), 0))
	for limit, tight := range map[units.Bytes]bool{0: true, 90 * units.MiB: true, 145 * units.MiB: true, 200 * units.MiB: false} {
		p := model.Predict(gc.Setting{GOGC: 100, Limit: limit})
		if p.Tight != tight || (len(p.Warnings) > 0) != tight || p.PeakRSS.High < 100*mib {
			t.Errorf("100 MiB live under %v: %+v", limit, p)
		}
	}
}

func TestRecommendationsAreSafe(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	given := 0
	for i := range 400 {
		live := math.Exp(9 * random.Float64())
		service := fixture.Service{
			Live: fixture.Steady(live), Rate: live * (0.2 + 5*random.Float64()), Noise: 0.4 * random.Float64(), Seed: uint64(i),
			GOGC: []float64{50, 100, 100, 300}[i%4], Price: time.Duration(1+random.IntN(80)) * time.Millisecond,
		}
		rec := service.Recording()
		if rec.Log.Releases.Oldest = 18 + i%2*8; i%5 == 0 {
			rec.Log.Releases = gc.Releases{Oldest: 6, Newest: 17}
		}
		budget := units.Bytes((16 + live*(1+12*random.Float64())) * mib)
		s := summarize(t, rec, budget)
		for _, goal := range []Goal{GoalCPU, GoalMemory, GoalLatency} {
			advice := New(s).Recommend(goal, true)
			best := advice.Best
			if best == nil {
				continue
			}
			given++
			if best.PeakRSS.High > float64(budget) || best.Setting.Limit <= 0 || best.Setting.Limit >= budget || best.Setting.GOGC <= 0 {
				t.Fatalf("service %d, %s: %v may take %v of %v", i, goal, best.Setting, units.Bytes(best.PeakRSS.High), budget)
			}
			if s.Runtime.Since(19) {
				continue
			}
			// The limit may do nothing, so run the service without it.
			alone := service
			alone.GOGC, alone.Cycles = float64(best.Setting.GOGC), 200
			if heap := summarize(t, alone.Recording(), 0).Get(summary.HeapPeak).Value; heap > float64(budget) || !strings.Contains(strings.Join(slices.Concat(advice.Notes, advice.Reserves), " "), "GOGC alone") {
				t.Fatalf("service %d, %s: GOGC=%d alone takes %v of %v; notes %q", i, goal, best.Setting.GOGC, units.Bytes(heap), budget, advice.Notes)
			}
		}
	}
	if given < 300 {
		t.Errorf("only %d recommendations were given", given)
	}
}

func TestRecommendsTheKnee(t *testing.T) {
	service := fixture.Service{Live: fixture.Steady(30), Rate: 55, Price: 33 * time.Millisecond, Procs: 2}
	recommend := func(memory units.Bytes, goal Goal) Advice {
		return New(summarize(t, service.Recording(), memory)).Recommend(goal, true)
	}
	if best := recommend(64*units.GiB, GoalCPU).Best; best == nil || best.Setting.GOGC < 400 || best.Setting.GOGC > 1600 {
		t.Errorf("with memory to spare: %+v", best)
	}
	if advice := recommend(0, GoalCPU); advice.Best == nil || advice.Best.PeakRSS.High > 200*mib || !strings.Contains(advice.Notes[0], "Pass --memory") {
		t.Errorf("without a budget: %+v", advice)
	}
	if best := recommend(0, GoalMemory).Best; best == nil || best.Setting.GOGC >= 100 || best.Setting.Limit != gc.NoLimit {
		t.Errorf("for memory: %+v", best)
	}
	if advice := recommend(40*units.MiB, GoalCPU); advice.Best != nil || !strings.Contains(advice.Notes[0], "too little room") {
		t.Errorf("in too small a budget: %+v", advice)
	}
}

func TestRelievesThrashingOnlyWithinAKnownBudget(t *testing.T) {
	rec := fixture.Service{Live: fixture.Steady(950), Cap: 940, Rate: 50, Price: 500 * time.Millisecond}.Recording()
	if best := New(summarize(t, rec, 0)).Recommend(GoalCPU, true).Best; best != nil {
		t.Errorf("without a budget: %+v", best)
	}
	if best := New(summarize(t, rec, 4*units.GiB)).Recommend(GoalCPU, true).Best; best == nil || best.Setting.Limit < 2*units.GiB || best.Cycles.Value > 10 {
		t.Errorf("in 4 GiB: %+v", best)
	}
}

func TestForcedCyclesKeepTheHeapSmall(t *testing.T) {
	rec := fixture.Service{}.Recording()
	for i := range rec.Log.Cycles {
		rec.Log.Cycles[i].Number, rec.Log.Cycles[i].Trigger = uint32(i+1), gc.Forced
	}
	if p := New(summarize(t, rec, 0)).Predict(gogc(800)); p.PeakRSS.Value > 400*mib {
		t.Errorf("a cycle every 100 MiB, with 100 MiB live: got %v", units.Bytes(p.PeakRSS.Value))
	}
}

// Most of these programs' RSS, given in MiB, is their code, which no log shows.
func TestTheBoundCoversLargeExecutables(t *testing.T) {
	for program, runs := range map[string]map[gc.Setting]float64{
		"caddy":    {gogc(50): 36.6, gogc(200): 41.3, gogc(800): 63.7, {GOGC: gc.Off, Limit: 24 * units.MiB}: 40.1},
		"golangci": {gogc(50): 58.0, gogc(200): 75.0, gogc(800): 96.2, {GOGC: gc.Off, Limit: 58 * units.MiB}: 83.2},
		"promtool": {gogc(50): 47.3, gogc(200): 61.3, gogc(800): 71.7, {GOGC: gc.Off, Limit: 54 * units.MiB}: 67.2},
	} {
		model := modelOf(t, program)
		for setting, rss := range runs {
			if high := model.Predict(setting).PeakRSS.High / mib; high < rss || high > 1.5*rss {
				t.Errorf("%s under %v took %v MiB: got a bound of %.1f", program, setting, rss, high)
			}
		}
	}
}

func TestATinyHeapRulesOutALargeExecutable(t *testing.T) {
	for live, want := range map[float64]float64{0.5: 15 * mib, 2.5: 35 * mib, 3.5: 40 * mib, 100: 40 * mib} {
		if got := New(summarize(t, fixture.Service{Live: fixture.Steady(live)}.Recording(), 0)).largestExecutable(); got != want {
			t.Errorf("%v MiB live: got %v, want %v", live, units.Bytes(got), units.Bytes(want))
		}
	}
}

func BenchmarkPredictALongLog(b *testing.B) {
	s, err := summary.Build(fixture.Service{Cycles: 100_000, Noise: 0.2}.Recording(), summary.Options{})
	if err != nil {
		b.Fatal(err)
	}
	model := New(s)
	for b.Loop() {
		model.Predict(gogc(50))
	}
}

func TestWarnsOfASmallLimit(t *testing.T) {
	model := modelOf(t, "caddy")
	for limit, tight := range map[units.Bytes]bool{16 * units.MiB: true, 24 * units.MiB: false} {
		if p := model.Predict(gc.Setting{GOGC: gc.Off, Limit: limit}); p.Tight != tight {
			t.Errorf("under %v: %+v", limit, p)
		}
	}
}
