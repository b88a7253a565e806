package model

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/summary"
)

var seeds = flag.Int("seeds", 12, "how many recordings of each kind the properties are checked on")

// forEachModel checks real and generated recordings of every kind of source.
func forEachModel(t *testing.T, check func(*testing.T, *Model, *rand.Rand)) {
	all := scenes(t)
	for name, files := range map[string][]string{
		"real scrapes":           {"caddy126.metrics0.txt", "caddy126.metrics1.txt"},
		"real variables":         {"caddy126.vars0.json", "caddy126.vars1.json"},
		"one real scrape":        {"caddy126.metrics1.txt"},
		"real trace":             {"lab126.trace.gz"},
		"real trace and scrapes": {"caddy126.metrics0.txt", "caddy126.metrics1.txt", "caddy126.trace.gz"},
	} {
		var set evidence.Set
		for _, file := range files {
			set.Items = append(set.Items, evidence.File(fixture.Path(t, file)))
		}
		recordings, err := source.Read(t.Context(), set)
		if err != nil {
			t.Fatal(err)
		}
		all[name] = summarize(t, recordings[0], 0)
	}
	for seed := range uint64(*seeds) {
		random := rand.New(rand.NewPCG(seed, 3))
		all[fmt.Sprint("log ", seed)] = summarize(t, randomLog(random), 0)
		all[fmt.Sprint("child ", seed)] = summarize(t, randomChild(random), 0)
		all[fmt.Sprint("trace ", seed)] = summarize(t, randomTrace(random), 0)
		all[fmt.Sprint("counters ", seed)] = randomCounters(random)
	}
	for i, name := range slices.Sorted(maps.Keys(all)) {
		t.Run(name, func(t *testing.T) {
			m := New(all[name])
			if m == nil {
				t.Fatal("no model")
			}
			check(t, m, rand.New(rand.NewPCG(uint64(i), 4)))
		})
	}
}

// between is spread evenly over the orders of magnitude.
func between(random *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, random.Float64())
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomLog is of a live heap that is steady, grows, collapses or spikes. Some of
// its cycles may be forced, or missing.
func randomLog(random *rand.Rand) *recording.Recording {
	live, period := between(random, 1, 2000), between(random, 1, 100)
	rec := fixture.Service{
		Live: oneOf(random,
			fixture.Steady(live),
			func(s float64) float64 { return live * (1 + min(s/period, 20)) },
			func(s float64) float64 { return live * (1 + 20*math.Exp(-s/period)) },
			func(s float64) float64 { return live * (1 + 4*math.Floor(math.Mod(s/period, 1.25))) },
		),
		Rate: live * between(random, 0.005, 10), From: 0.01, Cycles: int(between(random, 2, 150)),
		GOGC: oneOf[float64](random, 30, 100, 100, 400), Cap: oneOf(random, 0, 0, 1.1*live, 3*live),
		Price: time.Duration(between(random, 1e5, 1e8)), Assists: random.Float64() / 2,
		Noise: random.Float64() / 2, Seed: random.Uint64(),
	}.Recording()
	number, forced, gaps := oneOf[uint32](random, 1, 100), oneOf(random, 0, 0, 0.2, 1), oneOf(random, 0, 0, 0.1)
	for i := range rec.Log.Cycles {
		c := &rec.Log.Cycles[i]
		if c.Number, number = number, number+1; i > 0 && random.Float64() < gaps {
			number++
		}
		if random.Float64() < forced {
			c.Trigger = gc.Forced
		}
	}
	return rec
}

// randomChild may have more resident than its heap explains, or less.
func randomChild(random *rand.Rand) *recording.Recording {
	rec := randomLog(random)
	last := rec.Log.Cycles[len(rec.Log.Cycles)-1]
	wall := time.Duration(float64(last.End()) * between(random, 1, 2))
	rss := units.Bytes(float64(last.HeapEnd+8*units.MiB) * between(random, 0.3, 5))
	rec.Usage = &recording.Usage{Wall: wall, CPU: 4 * wall, PeakRSS: &rss, FileRSS: new(rss / 10), Traced: true}
	return rec
}

func randomTrace(random *rand.Rand) *recording.Recording {
	cycles := randomLog(random).Log.Cycles
	for i := range cycles {
		cycles[i].Has &^= gc.HasRoots
	}
	return &recording.Recording{Trace: &recording.Trace{Cycles: cycles, Ended: len(cycles), Duration: cycles[len(cycles)-1].End()}}
}

// randomCounters may count no cycle, or a fraction of one, as a Prometheus rate does.
func randomCounters(random *rand.Rand) *summary.Summary {
	live := between(random, mib, 2000*mib)
	cycles := oneOf(random, 0, 1, between(random, 1, 30), math.Round(between(random, 10, 1e6)))
	return with(&summary.Summary{Runtime: gc.ParseVersion("go1.26")}, figures{
		summary.Cycles: cycles, summary.ForcedCycles: oneOf(random, 0, math.Floor(cycles*random.Float64())),
		summary.Allocated: max(cycles, 1) * live * between(random, 0.05, 3), summary.Duration: between(random, 1, 1e5),
		summary.LiveHeap: live, summary.LivePeak: live * between(random, 1, 2), summary.PeakRSS: live * between(random, 1, 6),
		summary.MarkCPU: cycles * between(random, 1e-4, 1), summary.GOGC: oneOf[float64](random, 50, 100, 800),
		summary.MemoryLimit: oneOf(random, float64(gc.NoLimit), math.Round(live*between(random, 1, 5))),
	})
}

// checkFalling takes settings that each leave more room than the one before.
func checkFalling(t *testing.T, m *Model, settings []gc.Setting) {
	t.Helper()
	const rounding = 1e-9
	before := m.Predict(settings[0])
	for _, setting := range settings {
		p := m.Predict(setting)
		if !p.Cycles.Finite() || !p.MarkCPU.Finite() || !p.PeakRSS.Finite() || p.Cycles.Value < 0 {
			t.Fatalf("%v: got %+v", setting, p)
		}
		if p.Cycles.Value > before.Cycles.Value*(1+rounding) {
			t.Fatalf("%v gives %v cycles, but %v only %v", setting, p.Cycles.Value, before.Setting, before.Cycles.Value)
		}
		before = p
	}
}

func TestMoreGOGCNeverPredictsMoreCycles(t *testing.T) {
	forEachModel(t, func(t *testing.T, m *Model, random *rand.Rand) {
		percents := []int{0, 1, math.MaxInt32}
		for _, near := range []int{max(m.Setting().GOGC, 10), int(between(random, 10, 1000))} {
			for i := range 20 {
				percents = append(percents, near+i-10, int(between(random, 1, 20_000)))
			}
		}
		slices.Sort(percents)
		for _, limit := range []units.Bytes{m.Setting().Limit, gc.NoLimit, units.Bytes(m.RoomyLimit(between(random, 0.8, 6)))} {
			var settings []gc.Setting
			for _, percent := range append(percents, gc.Off) {
				settings = append(settings, gc.Setting{GOGC: percent, Limit: limit})
			}
			checkFalling(t, m, settings)
		}
	})
}

func TestAHigherLimitNeverPredictsMoreCycles(t *testing.T) {
	forEachModel(t, func(t *testing.T, m *Model, random *rand.Rand) {
		limits := []units.Bytes{0, 1 << 60}
		for i := range units.Bytes(30) {
			limits = append(limits, max(0, m.Setting().Limit+(i-15)*units.MiB/4), units.Bytes(m.RoomyLimit(between(random, 0.1, 20))))
		}
		slices.Sort(limits)
		for _, percent := range []int{m.Setting().GOGC, gc.Off, int(between(random, 10, 2000))} {
			var settings []gc.Setting
			for _, limit := range append(limits, gc.NoLimit) {
				settings = append(settings, gc.Setting{GOGC: percent, Limit: limit})
			}
			checkFalling(t, m, settings)
		}
	})
}

func TestTheCurrentSettingPredictsWhatWasMeasured(t *testing.T) {
	forEachModel(t, func(t *testing.T, m *Model, _ *rand.Rand) {
		p := m.Predict(m.Setting())
		// Long waits for a CPU are left out of every prediction.
		for key, got := range (figures{
			summary.Cycles: p.Cycles.Value, summary.MarkCPU: p.MarkCPU.Value / m.OnCPU(), summary.PeakRSS: p.PeakRSS.Value,
		}) {
			if want := m.summary.Get(key); want != nil && !(math.Abs(got-want.Value) <= 1e-12*want.Value) {
				t.Errorf("%v under %v: got %v, want %v", key, p.Setting, got, want.Value)
			}
		}
	})
}
