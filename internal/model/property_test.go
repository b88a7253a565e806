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
		all[fmt.Sprint("blocks ", seed)] = summarize(t, randomBlocks(random), 0)
		all[fmt.Sprint("MemStats ", seed)] = summarize(t, &recording.Recording{Scrapes: randomScrapes(random)}, 0)
		both := randomLog(random)
		both.Scrapes = randomScrapes(random)
		all[fmt.Sprint("log and MemStats ", seed)] = summarize(t, both, 0)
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

// randomBlocks is a short run that allocates large blocks, and keeps the last.
func randomBlocks(random *rand.Rand) *recording.Recording {
	size := between(random, 20, 30_000)
	return fixture.Blocks{
		Base: oneOf(random, 0, size*random.Float64()), Size: size, Noise: oneOf(random, 0, 0.3),
		Cycles: 2 + random.IntN(8), Seed: random.Uint64(),
	}.Recording()
}

// randomScrapes may have much fragmentation, idle heap and stack, a limit, and an RSS above or below all that.
func randomScrapes(random *rand.Rand) (scrapes []recording.Scrape) {
	live := between(random, 4*mib, 20_000*mib)
	some := func(low, high float64) units.Bytes { return units.Bytes(live * between(random, low, high)) }
	limit, rssShare := oneOf(random, nil, nil, new(some(1.2, 6))), oneOf(random, 0, between(random, 0.5, 2))
	for i := range int64(1 + random.IntN(3)) {
		heap, stacks, released := some(1, 2), some(0.001, 1), some(0.01, 2)
		inUse, idle := heap+some(0.01, 3), released+some(0.01, 5)
		s := recording.Scrape{
			From: recording.Expvar, Cycles: new(300 + 50*i), Allocated: new(units.Bytes(live) * units.Bytes(300+50*i)),
			HeapAlloc: &heap, Goal: new(units.Bytes(2 * live)),
			HeapInUse: &inUse, HeapIdle: &idle, HeapReleased: &released,
			StackInUse: &stacks, Sys: new(inUse + idle + stacks + some(0.02, 0.5)), MemoryLimit: limit,
		}
		if rssShare > 0 {
			s.RSS = new(units.Bytes(rssShare * float64(*s.Sys-released)))
		}
		scrapes = append(scrapes, s)
	}
	return scrapes
}

// checkOrder takes two predictions, of which the second has as much room or more.
func checkOrder(t *testing.T, less, more Prediction) {
	t.Helper()
	const rounding = 1 + 1e-9
	if more.Cycles.Value > less.Cycles.Value*rounding {
		t.Fatalf("%v gives %v cycles, but %v only %v", more.Setting, more.Cycles.Value, less.Setting, less.Cycles.Value)
	}
	if more.PeakRSS.Value*rounding < less.PeakRSS.Value || more.PeakRSS.Low*rounding < less.PeakRSS.Low ||
		more.SustainedRSS.Below(less.SustainedRSS.Or(0)/rounding) {
		t.Fatalf("%v needs %+v, but %v only %+v", less.Setting, less.PeakRSS, more.Setting, more.PeakRSS)
	}
}

// checkFalling takes settings that each leave more room than the one before.
func checkFalling(t *testing.T, m *Model, settings []gc.Setting) {
	t.Helper()
	before := m.Predict(settings[0])
	for _, setting := range settings {
		p := m.Predict(setting)
		if !p.Cycles.Finite() || !p.MarkCPU.Finite() || !p.PeakRSS.Finite() || p.Cycles.Value < 0 {
			t.Fatalf("%v: got %+v", setting, p)
		}
		if setting.Unbounded() && !m.work.whole {
			p.PeakRSS = before.PeakRSS // it has no peak: its figure is only how far it grows in the window
		}
		if checkOrder(t, before, p); p.PeakRSS.High*(1+1e-9) < before.PeakRSS.High {
			t.Fatalf("%v may need %v, but %v only %v", before.Setting, before.PeakRSS.High, setting, p.PeakRSS.High)
		}
		before = p
	}
}

func TestMoreGOGCNeverPredictsMoreCyclesOrLessMemory(t *testing.T) {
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

func TestAHigherLimitNeverPredictsMoreCyclesOrLessMemory(t *testing.T) {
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
		predicted := figures{summary.Cycles: p.Cycles.Value, summary.MarkCPU: p.MarkCPU.Value / m.OnCPU()}
		if m.summary.MostHeld == nil { // else Go may have held more at another moment
			predicted[summary.PeakRSS] = p.PeakRSS.Value
		}
		for key, got := range predicted {
			if want := m.summary.Get(key); want != nil && !(math.Abs(got-want.Value) <= 1e-12*want.Value) {
				t.Errorf("%v under %v: got %v, want %v", key, p.Setting, got, want.Value)
			}
		}
	})
}

func TestTheCurrentSettingNeverPredictsLessMemoryThanWasMeasured(t *testing.T) {
	forEachModel(t, func(t *testing.T, m *Model, _ *rand.Rand) {
		s, now := m.summary, m.Predict(m.Setting())
		var absent float64
		if s.Memory.Total != nil {
			absent = s.Memory.Total.NotResident.Or(0)
		}
		for what, measured := range map[string]float64{
			"RSS":              s.Get(summary.PeakRSS).Or(0),
			"Go's last memory": s.Get(summary.RuntimeMemory).Or(0) - absent,
			"Go's most memory": s.MostHeld.Or(0) - absent,
			"the heap":         s.Get(summary.HeapPeak).Or(0) - absent,
		} {
			if now.PeakRSS.Low < measured-1 {
				t.Errorf("%v: got %+v, but %s was %v", now.Setting, now.PeakRSS, what, measured)
			}
		}
		// The measurement is part of the curve, and no step in it.
		for _, change := range []int{-1, 1} {
			near := gc.Setting{GOGC: now.Setting.GOGC + change, Limit: now.Setting.Limit}
			got, most := m.Predict(near).PeakRSS.Value, 0.05*max(now.PeakRSS.Value, m.memory.modelled)
			if now.Setting.GOGC > 1 && math.Abs(got-now.PeakRSS.Value) > most {
				t.Errorf("%v needs %v, and %v %v", now.Setting, now.PeakRSS.Value, near, got)
			}
		}
	})
}

func TestARecommendationKeepsTheLaddersOrderAndLeavesRoomForABurst(t *testing.T) {
	forEachModel(t, func(t *testing.T, m *Model, random *rand.Rand) {
		budget := m.RoomyLimit(between(random, 1.2, 12))
		s := with(m.summary, figures{summary.MemoryBudget: budget})
		s.Runtime = oneOf(random, s.Runtime, gc.ParseVersion("go1.26"))
		m = New(s)
		atMost := func(a, b gc.Setting) bool { // off and no limit are negative, and so the largest
			return uint(a.GOGC) <= uint(b.GOGC) && uint64(a.Limit) <= uint64(b.Limit)
		}
		for _, goal := range []Goal{GoalCPU, GoalLatency, GoalMemory} {
			best := m.Recommend(goal, true).Best
			if best == nil {
				continue
			}
			if need := m.liveHeld + s.Get(summary.Burst).Or(0); need > budget {
				t.Errorf("%v is advised in %v, though live heap and burst take %v", best.Setting, budget, need)
			}
			for _, p := range slices.Concat(m.Ladder(), m.SafeSettings(budget)) {
				if atMost(p.Setting, best.Setting) {
					checkOrder(t, p, *best)
				} else if atMost(best.Setting, p.Setting) {
					checkOrder(t, *best, p)
				}
			}
		}
	})
}
