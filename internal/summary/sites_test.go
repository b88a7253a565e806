package summary

import (
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites"
)

// heapAt is a sample from a line of main.go. Sizes are MiB.
func heapAt(line int, allocated, inUse units.Bytes, objects int64) recording.HeapSample {
	return recording.HeapSample{
		Stack:     []*recording.Frame{{Function: "main.f", File: "/app/main.go", Line: line}},
		Allocated: recording.Amount{Bytes: allocated * units.MiB, Objects: objects},
		InUse:     recording.Amount{Bytes: inUse * units.MiB, Objects: objects},
	}
}

func heapOf(window time.Duration, samples ...recording.HeapSample) recording.HeapProfile {
	return recording.HeapProfile{Window: window, Rate: 512 * units.KiB, HasAllocated: true, HasInUse: true, Samples: samples}
}

func wantSites(t *testing.T, what string, got []sites.Site, want ...sites.Site) {
	t.Helper()
	same := len(got) == len(want)
	for i := 0; same && i < len(want); i++ {
		same = got[i].Line == want[i].Line && got[i].Share == want[i].Share
	}
	if !same {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestTwoSnapshots(t *testing.T) {
	profiler := heapAt(9, 50, 0, 1)
	profiler.Stack = append([]*recording.Frame{{Function: "runtime/pprof.writeHeap"}}, profiler.Stack...)
	// Line 1 loaded a table, line 2 makes garbage, and line 3 leaks.
	before := heapOf(0, heapAt(1, 900, 900, 900), heapAt(2, 100, 1, 0), heapAt(3, 10, 10, 10))
	after := heapOf(0, heapAt(1, 900, 900, 900), heapAt(2, 400, 2, 0), heapAt(3, 110, 110, 100), profiler)
	s := summarise(t, &recording.Recording{Heaps: []recording.HeapProfile{after, before}}, Options{Requests: 100})

	wantSites(t, "allocating", s.Sites, sites.Site{Line: 2, Share: 0.75}, sites.Site{Line: 3, Share: 0.25})
	wantSites(t, "holding", s.Holders, sites.Site{Line: 1, Share: 0.9}, sites.Site{Line: 3, Share: 0.1})
	wantSites(t, "grown", s.Grown, sites.Site{Line: 3, Share: 1})
	wantNear(t, s, Allocated, 400*mib, 0, quantity.Estimated)
	wantNear(t, s, ProfilerAllocated, 50*mib, 0, quantity.Estimated)
	wantNear(t, s, LiveHeap, 1012*mib, 0, quantity.Estimated)
	wantUnknown(t, s, Cycles, Duration)
	if *s.Sites[0].BytesPerRequest != 3*mib || len(s.Stacks) != 2 || s.Stacks[0].Allocated.Bytes != 300*units.MiB {
		t.Errorf("got %v a request, and stacks %+v", *s.Sites[0].BytesPerRequest, s.Stacks)
	}
}

func TestDeltaProfile(t *testing.T) {
	delta := heapOf(10*time.Second, heapAt(1, 60, -20, 5), heapAt(2, 20, 20, 5))
	s := summarise(t, &recording.Recording{Heaps: []recording.HeapProfile{delta}}, Options{})
	wantSites(t, "grown", s.Grown, sites.Site{Line: 2, Share: 1})
	wantSites(t, "holding", s.Holders) // differences are not what is held
	wantNear(t, s, AllocationRate, 8*mib, 0, quantity.Estimated)
	wantUnknown(t, s, LiveHeap, HeapObjects)
}

func TestEmptyAndStaleProfiles(t *testing.T) {
	with := func(heaps ...recording.HeapProfile) *Summary {
		rec := steadyService.pair(func(c *recording.Scrape) { c.Taken = c.LastGC })
		rec.Heaps = heaps
		return summarise(t, rec, Options{})
	}
	s := with(heapOf(time.Minute))
	wantNote(t, s, "empty, although 5.62 GiB were allocated")
	wantUnknown(t, s, ProfileAllocated)
	if s.Sites != nil {
		t.Errorf("got sites %v, want unknown", s.Sites)
	}
	wantNote(t, with(heapOf(time.Minute, heapAt(1, 100, 0, 1))), "out of date: it holds 100 MiB of the 5.62 GiB")

	snapshot := heapOf(0, heapAt(1, 100, 0, 1))
	s = with(snapshot, snapshot)
	wantNote(t, s, "barely changed")
	wantSites(t, "allocating", s.Sites, sites.Site{Line: 1, Share: 1})

	wantUnknown(t, summarise(t, &recording.Recording{Heaps: []recording.HeapProfile{heapOf(time.Minute)}}, Options{}), Allocated, AllocationRate)
}

func TestSmallCPUProfiles(t *testing.T) {
	s := summarise(t, &recording.Recording{CPU: &recording.CPUProfile{Duration: time.Minute}}, Options{})
	wantUnknown(t, s, ProfileMarkShare, UsedCPUShare, MarkCPU)
	wantNote(t, s, "idle")

	few := &recording.CPUProfile{Duration: time.Minute, Samples: 4, Total: 40 * time.Millisecond, Workers: 20 * time.Millisecond}
	s = summarise(t, &recording.Recording{CPU: few}, Options{})
	wantUnknown(t, s, UsedCPUShare, MarkCPU)
	if q := s.Get(ProfileMarkShare); q.Value != 0.5 || q.Low > 0.2 || q.High < 0.8 {
		t.Errorf("got %+v, want a half with a wide range", q)
	}
}

func TestLargestSitesAreFunctionsByBytes(t *testing.T) {
	heap := heapOf(0, heapAt(1, 50, 25, 600), heapAt(2, 35, 35, 100), heapAt(3, 40, 40, 300))
	heap.Samples[0].Stack[0].Function = "main.g"
	s := summarise(t, &recording.Recording{Heaps: []recording.HeapProfile{heap}}, Options{})
	wantSites(t, "largest", s.Largest, sites.Site{Line: 3, Share: 0.75}, sites.Site{Line: 1, Share: 0.25})
	wantSites(t, "holding", s.Holders, sites.Site{Line: 1, Share: 0.6}, sites.Site{Line: 3, Share: 0.3},
		sites.Site{Line: 2, Share: 0.1})
}

func TestACPUProfileBetweenCyclesClearsNothing(t *testing.T) {
	unmarked := func(length time.Duration) *recording.CPUProfile {
		return &recording.CPUProfile{Duration: length, Samples: 700, Total: 7 * time.Second, Allocation: time.Second}
	}
	s := summarise(t, &recording.Recording{CPU: unmarked(119 * time.Second)}, Options{})
	wantUnknown(t, s, UsedCPUShare, MarkCPU)
	wantNote(t, s, "No collection ran in the CPU profile")

	// The runtime's timer has run one by now, and the log has one every ten seconds.
	logged := fixture.Service{}.Recording()
	logged.CPU = unmarked(30 * time.Second)
	for _, rec := range []*recording.Recording{{CPU: unmarked(121 * time.Second)}, logged} {
		if share := summarise(t, rec, Options{}).Get(UsedCPUShare); !share.AtMost(0) {
			t.Errorf("over %v: got %+v, want 0", rec.CPU.Duration, share)
		}
	}
	logged.CPU = unmarked(5 * time.Second)
	wantUnknown(t, summarise(t, logged, Options{}), UsedCPUShare)
}

// takenAfter dates a profile some minutes after a fixed time.
func takenAfter(minutes float64, p recording.HeapProfile) recording.HeapProfile {
	p.Taken = time.Unix(1_700_000_000, 0).Add(time.Duration(minutes * float64(time.Minute)))
	return p
}

func ofHeaps(t *testing.T, heaps ...recording.HeapProfile) *Summary {
	t.Helper()
	return summarise(t, &recording.Recording{Heaps: heaps}, Options{})
}

func TestGrowthHasARateForEachSite(t *testing.T) {
	s := ofHeaps(t, takenAfter(5, heapOf(0, heapAt(1, 410, 400, 400))), takenAfter(0, heapOf(0, heapAt(1, 110, 100, 100))))
	if !s.Growing() || *s.Grown[0].BytesPerSecond != mib {
		t.Errorf("got %+v and %+v, want 1 MiB a second", s.HeapTrend, s.Grown)
	}
}

func TestProfilesOfTwoRunsShowNoGrowth(t *testing.T) {
	before := heapOf(0, heapAt(1, 900, 100, 100), heapAt(2, 3, 3, 3))
	for name, after := range map[string]recording.HeapProfile{
		"a younger run":       heapOf(0, heapAt(1, 500, 400, 400), heapAt(2, 4, 4, 4)),
		"an older run":        heapOf(0, heapAt(1, 2000, 400, 400), heapAt(2, 2, 2, 2)),
		"one that frees less": heapOf(0, heapAt(1, 1000, 400, 400), heapAt(2, 3, 3, 3)),
	} {
		t.Run(name, func(t *testing.T) {
			for _, s := range []*Summary{ofHeaps(t, before, after), ofHeaps(t, takenAfter(9, after), takenAfter(0, before))} {
				wantNote(t, s, "not all of one run")
				wantNear(t, s, LiveHeap, 403*mib, 0.01, quantity.Estimated)
				if s.HeapTrend != nil || s.Grown != nil {
					t.Errorf("got %+v and %+v", s.HeapTrend, s.Grown)
				}
			}
		})
	}
}

func TestTwoProfilesDoNotClearAHeapTooEasily(t *testing.T) {
	pair := func(rise units.Bytes, minutes float64) *Trend {
		return ofHeaps(t, takenAfter(0, heapOf(0, heapAt(1, 2010, 2000, 2000), heapAt(2, 10, 0, 0))),
			takenAfter(minutes, heapOf(0, heapAt(1, 2010+rise, 2000+rise, 2100), heapAt(2, 900, 0, 0)))).HeapTrend
	}
	for rise, want := range map[units.Bytes]Course{15: Level, 17: Unsure, 199: Unsure, 201: Rising} {
		if got := pair(rise, 5); !got.Is(want) {
			t.Errorf("a rise of %d MiB: got %+v, want course %d", rise, got, want)
		}
	}
	if got := pair(0, 0.1); got != nil {
		t.Errorf("six seconds apart: got %+v, want no trend", got)
	}
}

func TestALineThatOnlyReplacesAnotherHasNotGrown(t *testing.T) {
	// Line 1 loads a cache, line 2 refreshes it, and line 3 leaks.
	at := func(minutes float64, loaded, refreshed, leaked units.Bytes) recording.HeapProfile {
		return takenAfter(minutes, heapOf(0, heapAt(1, 150, loaded, 1000),
			heapAt(2, units.Bytes(minutes*200), refreshed, 1000), heapAt(3, leaked, leaked, 1000)))
	}
	s := ofHeaps(t, at(0, 150, 0, 0), at(1, 0, 150, 30), at(2, 0, 153, 60))
	if len(s.Grown) != 1 || s.Grown[0].Line != 3 {
		t.Errorf("got %+v, want only line 3", s.Grown)
	}
	if s := ofHeaps(t, at(0, 150, 0, 0), at(1, 75, 75, 30), at(2, 0, 150, 60)); len(s.Grown) != 2 {
		t.Errorf("while the turnover goes on, got %+v, want both lines that gained", s.Grown)
	}
}
