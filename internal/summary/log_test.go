package summary_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/summary"
)

func summarizeLog(t *testing.T, item evidence.Item, opts summary.Options) *summary.Summary {
	t.Helper()
	recordings, err := source.Read(t.Context(), evidence.Set{Items: []evidence.Item{item}})
	if err != nil {
		t.Fatal(err)
	}
	return mustBuild(t, recordings[0], opts)
}

func mustBuild(t *testing.T, rec *recording.Recording, opts summary.Options) *summary.Summary {
	t.Helper()
	s, err := summary.Build(rec, opts)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func wantNear(t *testing.T, s *summary.Summary, key summary.Key, want, tolerance float64) {
	t.Helper()
	if q := s.Get(key); q == nil || math.Abs(q.Value-want) > tolerance*math.Abs(want) {
		t.Errorf("%s: %s = %+v, want %v within %v", s.Name, key, q, want, tolerance)
	}
}

func hasNote(s *summary.Summary, text string) bool {
	return slices.ContainsFunc(s.Notes, func(note string) bool { return strings.Contains(note, text) })
}

func TestLogsMatchTheProgramsOwnCounters(t *testing.T) {
	truths, _ := filepath.Glob("../../gctrace/testdata/*.truth.json")
	if len(truths) == 0 {
		t.Fatal("no logs with a truth")
	}
	for _, path := range truths {
		var truth struct{ NumGC, PauseTotalNs, TotalAlloc float64 }
		data, _ := os.ReadFile(path)
		if err := json.Unmarshal(data, &truth); err != nil {
			t.Fatal(err)
		}
		s := summarizeLog(t, evidence.File(strings.Replace(path, ".truth.json", ".log", 1)), summary.Options{})
		wantNear(t, s, summary.Cycles, truth.NumGC, 0)
		wantNear(t, s, summary.PauseTotal, truth.PauseTotalNs/1e9, 0.05)
		wantNear(t, s, summary.Allocated, truth.TotalAlloc, 0.05)
		wantNear(t, s, summary.GOGC, 100, 0)
	}
}

func TestElidedLog(t *testing.T) {
	const text = `gc 3 @3.182s 0%: 0.015+0.59+0.096 ms clock, 0.19+0.10/1.3/3.0+1.1 ms cpu, 4->4->2 MB, 5 MB goal, 12 P
...
gc 2553 @8.452s 14%: 0.004+0.33+0.051 ms clock, 0.056+0.12/0.56/0.94+0.61 ms cpu, 4->4->2 MB, 5 MB goal, 12 P
`
	s := summarizeLog(t, evidence.Bytes("elided", []byte(text)), summary.Options{Requests: 10000})
	wantNear(t, s, summary.CyclesRead, 2, 0)
	wantNear(t, s, summary.Cycles, 2551, 0)
	wantNear(t, s, summary.Duration, 5.270, 1e-6)
	wantNear(t, s, summary.CycleInterval, 0.00207, 0.002)
	wantNear(t, s, summary.RequestsPerCycle, 3.92, 0.001)
	wantNear(t, s, summary.LifetimeShare, 0.14, 0)
	// All of the 14% of 8.45 s was spent in these 5.27 s.
	wantNear(t, s, summary.CapacityShare, 0.23, 0.03)
	if q := s.Get(summary.PauseTotal); q.Basis != quantity.Estimated {
		t.Errorf("a total over missing cycles is %s", q.Basis)
	}
	for _, key := range []summary.Key{summary.Allocated, summary.PeakRSS, summary.UsedCPUShare, summary.HeapObjects} {
		if s.Has(key) {
			t.Errorf("%s = %v, want unknown", key, s.Get(key).Value)
		}
	}
}

func TestInferredSetting(t *testing.T) {
	for _, c := range []struct {
		file           string
		gogc, limitMiB float64
	}{
		{"gogc50.log", 50, 0}, {"gogc400.log", 400, 0}, {"go1.19.stacks.log", 100, 0}, {"go1.27.stacks.log", 100, 0},
		{"go1.17.gogc-off.log", -1, 0}, {"limit64.log", 100, 64}, {"off-limit337.log", -1, 337}, {"off-limit1089.log", -1, 1089},
	} {
		s := summarizeLog(t, evidence.File(filepath.Join("testdata", c.file)), summary.Options{})
		wantNear(t, s, summary.GOGC, c.gogc, 0)
		if c.limitMiB == 0 {
			wantNear(t, s, summary.MemoryLimit, -1, 0)
		} else {
			wantNear(t, s, summary.MemoryLimit, c.limitMiB*float64(units.MiB), 0.1)
		}
	}
}

func TestInferenceOverManyServices(t *testing.T) {
	for seed, gogc := range []float64{10, 25, 50, 75, 100, 150, 200, 400, 800, 1600} {
		for _, live := range []float64{30, 500, 20000} {
			service := fixture.Service{Live: fixture.Steady(live), GOGC: gogc, Rate: live, Noise: 0.05, Seed: uint64(seed), Stacks: 3}
			s := mustBuild(t, service.Recording(), summary.Options{})
			wantNear(t, s, summary.GOGC, gogc, 0)
			wantNear(t, s, summary.MemoryLimit, -1, 0)
		}
	}
}

func TestASettingThatChanges(t *testing.T) {
	rec := fixture.Service{Cycles: 60, Noise: 0.1}.Recording()
	later := fixture.Service{Cycles: 12, GOGC: 400, From: 5000, Noise: 0.1}.Recording().Log.Cycles
	for i := range later {
		later[i].Number += 60
	}
	rec.Log.Cycles = append(rec.Log.Cycles, later...)
	s := mustBuild(t, rec, summary.Options{})
	wantNear(t, s, summary.GOGC, 400, 0)
	if !hasNote(s, "no single setting") {
		t.Errorf("no note of the change in %q", s.Notes)
	}
}

func TestGoalsOutrankTheEnvironment(t *testing.T) {
	for env, selfTuned := range map[string]bool{"400": false, "": true, "off": true} {
		rec := fixture.Service{GOGC: 400, Noise: 0.2}.Recording()
		rec.Usage = &recording.Usage{Wall: time.Hour, CPU: time.Minute, GOGC: env, Traced: true}
		s := mustBuild(t, rec, summary.Options{})
		wantNear(t, s, summary.GOGC, 400, 0)
		if s.SelfTuned != selfTuned {
			t.Errorf("GOGC=%q: SelfTuned = %v", env, s.SelfTuned)
		}
	}
}

func TestLiveHeapLeavesOutAllocationDuringMarking(t *testing.T) {
	s := summarizeLog(t, evidence.File("testdata/go1.27.stacks.log"), summary.Options{Until: 760 * time.Millisecond})
	wantNear(t, s, summary.MarkedLast, 14*float64(units.MiB), 0)
	wantNear(t, s, summary.LiveHeap, float64(units.MiB), 0)
}

func TestWindow(t *testing.T) {
	rec := fixture.Service{}.Recording() // a cycle every 10 s, from 610 s
	s := mustBuild(t, rec, summary.Options{Since: 705 * time.Second, Until: 805 * time.Second})
	wantNear(t, s, summary.Cycles, 10, 0)
	wantNear(t, s, summary.AllocationRate, 10*float64(units.MiB), 0.02)
	if _, err := summary.Build(rec, summary.Options{Since: time.Hour}); err == nil || !strings.Contains(err.Error(), "runs from 10m10") {
		t.Errorf("an empty window gives %v", err)
	}
	if _, err := summary.Build(rec, summary.Options{Since: 613 * time.Second, Until: 615 * time.Second}); err == nil || !strings.Contains(err.Error(), "none between 10m10") {
		t.Errorf("a window between two cycles gives %v", err)
	}
}

func TestAChildThatNeverCollected(t *testing.T) {
	for _, traced := range []bool{true, false} {
		s := mustBuild(t, &recording.Recording{Usage: &recording.Usage{Wall: time.Second, Traced: traced}}, summary.Options{})
		if s.Has(summary.Cycles) != traced {
			t.Errorf("traced %v: cycles known = %v", traced, s.Has(summary.Cycles))
		}
	}
}

func TestGOGCOfAnOlderGoThatAllocatesMuchWhileMarking(t *testing.T) {
	for _, gogc := range []float64{200, 400, 800} {
		rec := fixture.Service{GOGC: gogc, Rate: 600, Price: 100 * time.Millisecond, Noise: 0.05}.Recording()
		rec.Log.Releases = gc.Releases{Oldest: 6, Newest: 17}
		for i := range rec.Log.Cycles {
			rec.Log.Cycles[i].Has &^= gc.HasRoots
		}
		wantNear(t, mustBuild(t, rec, summary.Options{}), summary.GOGC, gogc, 0)
	}
}

// logOf prints 100 cycles. line gives a cycle's uptime, and its clock and cpu times.
func logOf(t *testing.T, line func(i int) (uptime float64, times string)) *summary.Summary {
	t.Helper()
	var text []byte
	for i := range 100 {
		uptime, times := line(i)
		text = fmt.Appendf(text, "gc %d @%.3fs 0%%: %s ms cpu, 4->4->2 MB, 5 MB goal, 4 P\n", i+1, uptime, times)
	}
	return summarizeLog(t, evidence.Bytes("log", text), summary.Options{})
}

func wantAbsent(t *testing.T, s *summary.Summary, keys ...summary.Key) {
	t.Helper()
	for _, key := range keys {
		if q := s.Get(key); q != nil {
			t.Errorf("%s = %+v, want unknown", key, q)
		}
	}
}

const zeroTimes, usualTimes = "0+0+0 ms clock, 0+0/0/0+0", "0.010+1.0+0.010 ms clock, 0.040+0/1.0/0+0.040"

func TestACoarseClocksZerosAreUnknown(t *testing.T) {
	s := logOf(t, func(i int) (float64, string) { return float64(i+1) / 100, zeroTimes })
	wantAbsent(t, s, summary.PauseMax, summary.PauseTotal, summary.MarkCPU, summary.CapacityShare, summary.LifetimeShare)
	wantNear(t, s, summary.CycleInterval, 0.01, 1e-6)
	if !hasNote(s, "too coarse") {
		t.Errorf("notes %q", s.Notes)
	}

	s = logOf(t, func(i int) (float64, string) {
		if i == 50 {
			return 0.51, "0+15+0 ms clock, 0+0/15/0+0"
		}
		return float64(i+1) / 100, zeroTimes
	})
	if q := s.Get(summary.MarkCPU); q.Basis != quantity.Estimated || q.Low > 0 || q.High < 0.04 {
		t.Errorf("one tick of marking gives %+v", q)
	}
}

func TestAnAbsurdUptimeGivesNoShares(t *testing.T) {
	s := logOf(t, func(i int) (float64, string) { return 18446741350 + float64(i), usualTimes })
	wantAbsent(t, s, summary.CapacityShare, summary.LifetimeShare, summary.Duration, summary.AllocationRate)
	wantNear(t, s, summary.MarkCPU, 0.1, 1e-6)
}

func TestTheWaitForTheFirstCycleDilutesNoRate(t *testing.T) {
	s := logOf(t, func(i int) (float64, string) { return 300 + float64(i)/100, usualTimes })
	wantNear(t, s, summary.CapacityShare, 0.027, 0.01)
	wantNear(t, s, summary.AllocationRate, 200*float64(units.MiB), 0.01)
}

func TestASampledLogKeepsItsShare(t *testing.T) {
	rec := fixture.Service{Cycles: 400}.Recording()
	whole := mustBuild(t, rec, summary.Options{}).Get(summary.CapacityShare).Value
	rec.Log.Cycles = slices.DeleteFunc(rec.Log.Cycles, func(c gc.Cycle) bool { return c.Number%10 != 0 })
	wantNear(t, mustBuild(t, rec, summary.Options{}), summary.CapacityShare, whole, 0.02)
}

func TestWaitingDiscountsOnlyLongCycles(t *testing.T) {
	for price, kept := range map[time.Duration]float64{time.Millisecond: 1, 100 * time.Millisecond: 0.5} {
		rec := fixture.Service{Price: price}.Recording()
		rec.Usage = &recording.Usage{Wall: time.Hour, CPU: 400 * price, WaitShare: new(0.5), Traced: true}
		wantNear(t, mustBuild(t, rec, summary.Options{}), summary.UsedCPUShare, 0.1*kept, 0.06)
	}
}
