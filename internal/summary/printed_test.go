package summary_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/summary"
)

func ofText(t *testing.T, text string) *summary.Summary {
	t.Helper()
	all, err := source.Read(t.Context(), evidence.Set{Items: []evidence.Item{evidence.Bytes("input", []byte(text))}})
	if err != nil || len(all) != 1 {
		t.Fatalf("%q: got %d processes, error %v", text, len(all), err)
	}
	return ofScrapes(t, all[0].Scrapes...)
}

func TestRoundingShowsInRanges(t *testing.T) {
	s := ofText(t, "HeapAlloc = 12 MiB HeapInuse = 15 MiB HeapSys = 45 MiB HeapReleased = 10 MiB Sys = 50 MiB")
	wantParts(t, s.Memory, summary.WholeGo, partsMiB{summary.PartIdle: 20, summary.PartFragmentation: 3}, summary.PartStacks)
	for key, want := range map[summary.Key][2]float64{summary.RuntimeMemory: {38, 42}, summary.HeapIdle: {17, 23}} {
		if q := s.Get(key); [2]float64{q.Low / mebibyte, q.High / mebibyte} != want {
			t.Errorf("%s: got %+v, want %v MiB", key, q, want)
		}
	}
}

func TestSysAloneIsNotWhatGoHolds(t *testing.T) {
	s := ofText(t, "Alloc = 12 MiB\tTotalAlloc = 40 MiB\tSys = 70 MiB\tNumGC = 9")
	wantParts(t, s.Memory, summary.WholeSys, partsMiB{summary.PartUnknown: 70}, summary.PartIdle, summary.PartLiveHeap)
	if s.Has(summary.RuntimeMemory) || s.Memory.Total.Objects.Value != 12*mebibyte {
		t.Errorf("got %+v of which objects are %+v", s.Get(summary.RuntimeMemory), s.Memory.Total.Objects)
	}
}

func TestAnySubsetOfMemStatsAddsUp(t *testing.T) {
	fields := strings.Split("Alloc=%d,TotalAlloc=%d,Sys=%d,HeapIdle=%d,HeapInuse=%d,HeapReleased=%d,StackInuse=%d,NextGC=%d", ",")
	sizes := []int{50, 900, 140, 60, 60, 10, 1, 80}
	for subset := range 1 << len(fields) {
		text := "HeapSys=120MB NumGC=9 "
		for i, field := range fields {
			if subset>>i&1 == 1 {
				text += fmt.Sprintf(field+"MB ", sizes[i])
			}
		}
		s := ofText(t, text)
		wantSound(t, s.Memory)
		if idle := s.Get(summary.HeapIdle); idle != nil && idle.Value != 50*mebibyte {
			t.Errorf("%q: got %+v idle", text, idle)
		}
	}
}

// logged is what a program prints of a heap that cycles at GOGC=100. Sizes are in MiB.
func logged(random *rand.Rand, readings int, rate float64, live func(second int) float64) (scrapes []recording.Scrape) {
	const apart = 10
	heap, allocated, cycles := live(0)*(1+random.Float64()), 1e4, int64(100)
	goal := 2 * live(0)
	for second := range readings * apart {
		more := rate * 2 * random.Float64()
		for heap, allocated = heap+more, allocated+more; heap > goal; cycles++ {
			heap, goal = heap-goal+live(second), 2*live(second)
		}
		if second%apart == 0 {
			scrapes = append(scrapes, recording.Scrape{
				From: recording.Printed, Taken: time.Unix(1.7e9+int64(second), 0), Cycles: new(cycles),
				HeapAlloc: new(units.Bytes(heap) * units.MiB), Allocated: new(units.Bytes(allocated) * units.MiB),
				Rounding: recording.Rounding{HeapAlloc: units.MiB, Allocated: units.MiB},
			})
		}
	}
	return scrapes
}

func TestGrowthInTheHeapsSize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const runs = 40
	for _, readings := range []int{5, 10, 30, 200} {
		for _, rate := range []float64{0.5, 5, 20, 200} {
			found := 0
			for range runs {
				steady := logged(random, readings, rate, func(int) float64 { return 200 })
				if trend := ofScrapes(t, steady...).HeapTrend; trend.Is(summary.Rising) {
					t.Errorf("%d readings at %v MiB/s: a steady heap gave %+v", readings, rate, trend)
				}
				leak := logged(random, readings, rate, func(second int) float64 { return 50 + 25*float64(second)/float64(readings) })
				if trend := ofScrapes(t, leak...).HeapTrend; trend.Is(summary.Rising) || trend.InDoubt() && readings < 200 {
					found++
				}
			}
			if readings >= 30 && rate >= 5 && found < runs*9/10 {
				t.Errorf("%d readings at %v MiB/s: found %d leaks of %d", readings, rate, found, runs)
			}
		}
	}
}

func TestARiseWithoutTimesIsOnlyADoubt(t *testing.T) {
	scrapes := logged(rand.New(rand.NewPCG(1, 2)), 60, 20, func(second int) float64 { return 50 + float64(second) })
	for i := range scrapes {
		scrapes[i].Taken = time.Time{}
	}
	if s := ofScrapes(t, scrapes...); !s.HeapTrend.Is(summary.Unsure) || s.Has(summary.LiveGrowth) {
		t.Errorf("got %+v", s.HeapTrend)
	}
}

// otelAt is OpenTelemetry's default scrape of a heap of 50 MiB that allocates 100 MiB a second.
func otelAt(second, refreshed int64) recording.Scrape {
	return recording.Scrape{
		From: recording.Prometheus, Taken: time.Unix(1.7e9+second, 0), Refresh: 15 * time.Second,
		Allocated: new(units.Bytes(1000+100*refreshed) * units.MiB), Goal: new(100 * units.MiB), Held: new(110 * units.MiB),
		GOGC: new(100), MemoryLimit: new(gc.NoLimit),
	}
}

func TestRepeatedFiguresAreOneReading(t *testing.T) {
	if s := ofScrapes(t, otelAt(0, 0), otelAt(5, 0), otelAt(10, 0)); s.Window != summary.OfLifetime {
		t.Errorf("got the window of %v, and %+v allocated", s.Window, s.Get(summary.Allocated))
	}
	s := ofScrapes(t, otelAt(0, 0), otelAt(8, 0), otelAt(16, 16), otelAt(24, 16))
	cycles := s.Get(summary.Cycles)
	if s.Get(summary.Duration).Value != 16 || cycles.Value != 32 || cycles.Basis != quantity.Estimated ||
		math.Abs(s.Get(summary.LiveHeap).Value/mebibyte-50) > 1 {
		t.Errorf("got %+v cycles in %+v", cycles, s.Get(summary.Duration))
	}
}

func TestAGoalUnderALimitGivesNoCycles(t *testing.T) {
	for limit, want := range map[units.Bytes]bool{157 * units.MiB: false, 158 * units.MiB: true} {
		a, b := otelAt(0, 0), otelAt(16, 16)
		a.MemoryLimit, b.MemoryLimit = &limit, &limit
		if s := ofScrapes(t, a, b); s.Has(summary.Cycles) != want {
			t.Errorf("under %v: got %+v", limit, s.Get(summary.Cycles))
		}
	}
}

func TestRepeatedFiguresBesideFreshOnes(t *testing.T) {
	vars := func(second int64) recording.Scrape {
		s := otelAt(second, second)
		return recording.Scrape{From: recording.Expvar, Taken: s.Taken, Allocated: s.Allocated, Cycles: new(2 * second)}
	}
	lifetimes := recording.Lifetimes([]recording.Scrape{otelAt(0, 0), vars(1), otelAt(8, 0), otelAt(16, 16), vars(20), otelAt(21, 16)})
	if len(lifetimes) != 1 {
		t.Fatalf("got %d processes", len(lifetimes))
	}
	if cycles := ofScrapes(t, lifetimes[0]...).Get(summary.Cycles); cycles.Value != 38 || cycles.Basis != quantity.Measured {
		t.Errorf("got %+v", cycles)
	}
}
