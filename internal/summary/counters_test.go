package summary

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
)

var processStart = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// A service is a steady process, whose counters can be read at any time.
type service struct {
	live, goal units.Bytes
	pace       time.Duration // between cycles
}

var steadyService = service{live: 100*units.MiB + 1, goal: 201 * units.MiB, pace: time.Second}

// scrape is what /metrics of an old client gives, in a file: no setting, no clock.
func (p service) scrape(uptime time.Duration) recording.Scrape {
	cycles, room := int64(uptime/p.pace), float64(p.goal-p.live)*0.95
	return recording.Scrape{
		From:       recording.Prometheus,
		Started:    processStart,
		Cycles:     &cycles,
		LastGC:     processStart.Add(time.Duration(cycles) * p.pace),
		PauseTotal: new(time.Duration(cycles) * time.Millisecond),
		Allocated:  new(units.Bytes(room * float64(uptime) / float64(p.pace))),
		HeapAlloc:  new(p.live + units.Bytes(room*float64(uptime%p.pace)/float64(p.pace))),
		Goal:       &p.goal,
		ProcessCPU: new(uptime / 2),
	}
}

func (p service) pair(edit func(*recording.Scrape)) *recording.Recording {
	rec := &recording.Recording{Scrapes: []recording.Scrape{p.scrape(1000900 * time.Millisecond), p.scrape(1060900 * time.Millisecond)}}
	for i := range rec.Scrapes {
		edit(&rec.Scrapes[i])
	}
	return rec
}

func summarise(t *testing.T, rec *recording.Recording, opts Options) *Summary {
	t.Helper()
	s, err := Build(rec, opts)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// wantNear checks that the truth is within a key's range, and near its value.
func wantNear(t *testing.T, s *Summary, key Key, truth, tolerance float64, basis quantity.Basis) {
	t.Helper()
	const rounding = 1e-9
	q := s.Get(key)
	if slack := rounding * math.Abs(truth); q == nil || q.Low > truth+slack || q.High < truth-slack ||
		math.Abs(q.Value-truth) > tolerance*math.Abs(truth)+slack || q.Basis != basis {
		t.Errorf("%s: got %+v, want %v, %s", key, q, truth, basis)
	}
}

func wantUnknown(t *testing.T, s *Summary, keys ...Key) {
	t.Helper()
	for _, key := range keys {
		if q := s.Get(key); q != nil {
			t.Errorf("%s: got %+v, want unknown", key, q)
		}
	}
}

func wantNote(t *testing.T, s *Summary, part string) {
	t.Helper()
	if !slices.ContainsFunc(s.Notes, func(note string) bool { return strings.Contains(note, part) }) {
		t.Errorf("got notes %q, want one with %q", s.Notes, part)
	}
}

func TestTwoScrapes(t *testing.T) {
	s := summarise(t, steadyService.pair(func(*recording.Scrape) {}), Options{})
	wantNear(t, s, Cycles, 60, 0, quantity.Measured)
	wantNear(t, s, PauseTotal, 0.06, 0, quantity.Measured)
	wantNear(t, s, ProcessCPU, 30, 0, quantity.Measured)
	wantNear(t, s, Duration, 60, 0.02, quantity.Estimated)
	wantNear(t, s, LiveHeap, 100*mib, 0.02, quantity.Estimated)
	wantNear(t, s, GOGC, 100, 0, quantity.Assumed)
	wantUnknown(t, s, MarkCPU, CapacityShare, UsedCPUShare, ForcedCycles, CyclesRead, MemoryLimit, PeakRSS)
	if q := s.Get(Duration); q.High-q.Low > 6 || len(s.Timeline.Cycles) > 0 {
		t.Errorf("got duration %+v and %d cycles; a steady pace dates the window, but shows no cycle", q, len(s.Timeline.Cycles))
	}
}

func TestDurationOfScrapes(t *testing.T) {
	timed := steadyService.pair(func(c *recording.Scrape) { c.Taken = c.LastGC.Add(900 * time.Millisecond) })
	wantNear(t, summarise(t, timed, Options{}), Duration, 60, 0, quantity.Measured)

	// The process lay idle for 100 s, and load began as the window opened.
	woken := steadyService.pair(func(*recording.Scrape) {})
	woken.Scrapes[0].LastGC = woken.Scrapes[0].LastGC.Add(-100 * time.Second)
	s := summarise(t, woken, Options{})
	wantNear(t, s, Duration, 60, 2, quantity.Estimated)
	wantNote(t, s, "no timestamps")

	undated := steadyService.pair(func(c *recording.Scrape) { c.LastGC = time.Time{} })
	wantUnknown(t, summarise(t, undated, Options{}), Duration, AllocationRate, CycleInterval)
}

func TestOneScrapeGivesTheLifetime(t *testing.T) {
	scrape := steadyService.scrape(time.Hour)
	for _, scrapes := range [][]recording.Scrape{{scrape}, {scrape, scrape}} {
		s := summarise(t, &recording.Recording{Scrapes: scrapes}, Options{})
		wantNear(t, s, Cycles, 3600, 0, quantity.Measured)
		wantNear(t, s, Duration, 3600, 0, quantity.Estimated)
		wantNote(t, s, "one reading")
	}
}

func TestSettingAndLiveHeapFromCounters(t *testing.T) {
	const live = 100*units.MiB + 1
	for name, test := range map[string]struct {
		goal        units.Bytes
		edit        func(*recording.Scrape)
		gogc, slack float64
		basis       quantity.Basis
		limited     bool
	}{
		"GOGC exported": {5*live + units.MiB, func(c *recording.Scrape) { c.GOGC = new(400) }, 400, 0, quantity.Measured, false},
		"GOGC not":      {5*live + units.MiB, func(*recording.Scrape) {}, 400, 0.5, quantity.Estimated, false},
		"a round goal":  {200 * units.MiB, func(*recording.Scrape) {}, 100, 0, quantity.Assumed, false},
		"held by a limit": {150 * units.MiB, func(c *recording.Scrape) {
			c.GOGC, c.MemoryLimit = new(400), new(160*units.MiB)
		}, 400, 0, quantity.Measured, true},
		"thrashing under a limit that is not exported": {105*units.MiB + 7, func(*recording.Scrape) {}, 100, 0, quantity.Assumed, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := summarise(t, service{live: live, goal: test.goal, pace: time.Second}.pair(test.edit), Options{})
			wantNear(t, s, GOGC, test.gogc, test.slack, test.basis)
			wantNear(t, s, LiveHeap, 100*mib, 0.3, quantity.Estimated)
			if s.Get(MemoryLimit).Above(0) != test.limited {
				t.Errorf("got limit %s", s.Text(MemoryLimit))
			}
		})
	}
	tiny := service{live: units.MiB, goal: 16 * units.MiB, pace: time.Second}
	wantNear(t, summarise(t, tiny.pair(func(*recording.Scrape) {}), Options{}), GOGC, 400, 0, quantity.Estimated)
}

func TestProcessOutranksFlags(t *testing.T) {
	s := summarise(t, steadyService.pair(func(c *recording.Scrape) { c.GOGC = new(100) }), Options{GOGC: new(400)})
	wantNear(t, s, GOGC, 100, 0, quantity.Measured)
	wantNote(t, s, "instead of --gogc")
}

func TestCostFromCounters(t *testing.T) {
	// The lifetime share rises only from 1% to 2%, but the window's is 18.7%.
	s := summarise(t, steadyService.pair(func(c *recording.Scrape) {
		c.GCCPUFraction = new(map[int64]float64{1000: 0.01, 1060: 0.02}[*c.Cycles])
	}), Options{})
	wantNear(t, s, LifetimeShare, 0.02, 0, quantity.Measured)
	wantNear(t, s, CapacityShare, 11.2/60, 0.01, quantity.Estimated)

	s = summarise(t, steadyService.pair(func(c *recording.Scrape) {
		each := time.Duration(*c.Cycles) * 10 * time.Millisecond
		c.CPU = &recording.CPUClasses{Assist: each, Background: 2 * each, IdleMark: each, Pause: each, Total: new(200 * each)}
	}), Options{})
	wantNear(t, s, MarkCPU, 2.4, 0, quantity.Measured)
	wantNear(t, s, AssistShare, 0.25, 0, quantity.Measured)
	wantNear(t, s, CapacityShare, 0.02, 0, quantity.Measured)
	wantNear(t, s, UsedCPUShare, 0.08, 0, quantity.Estimated)
}

func TestLongestPauseStaysInTheWindow(t *testing.T) {
	// Both scrapes remember a pause of 90 ms, from before the first.
	s := summarise(t, steadyService.pair(func(c *recording.Scrape) { c.RecentPauseMax = new(90 * time.Millisecond) }), Options{})
	if s.Has(PauseMax) {
		t.Errorf("got a longest pause of %s, which no scrape shows", s.Text(PauseMax))
	}
	wantNear(t, s, PauseBound, 0.06, 0, quantity.Estimated) // all of the window's pauses together

	s = summarise(t, steadyService.pair(func(c *recording.Scrape) {
		c.RecentPauseMax = new(time.Duration(*c.Cycles-980) * 500 * time.Microsecond)
		c.PauseBuckets = []recording.PauseBucket{
			{UpTo: 10 * time.Millisecond, Count: 1000}, {UpTo: 30 * time.Millisecond, Count: *c.Cycles}, {UpTo: math.MaxInt64, Count: *c.Cycles},
		}
	}), Options{})
	if q := s.Get(PauseMax); q.Low != 0.02 || q.High != 0.03 {
		t.Errorf("got %+v; two pauses make 40 ms, and neither is over 30", q)
	}
}

func TestAMeanIsNotTheLongestPause(t *testing.T) {
	const ms = time.Millisecond
	ring := func(each time.Duration) []recording.CyclePause {
		return slices.Repeat([]recording.CyclePause{{Pause: each}}, rememberedCycles)
	}
	for name, test := range map[string]struct {
		cycles         int64
		ring           []recording.CyclePause
		longest, bound float64 // 0 for unknown
	}{
		"totals alone":           {1000, nil, 0, 1},
		"one cycle":              {1, nil, 0.001, 0},
		"a ring of long pauses":  {1000, ring(2 * ms), 0.002, 0},
		"a ring of equal pauses": {1000, ring(ms), 0.001, 0},
		"a ring under the mean":  {1000, ring(ms / 2), 0, 0.872},
	} {
		scrape := steadyService.scrape(time.Duration(test.cycles) * time.Second)
		scrape.RecentPauses = test.ring
		s := summarise(t, &recording.Recording{Scrapes: []recording.Scrape{scrape}}, Options{})
		longest, bound, mean := s.Get(PauseMax).Or(0), s.Get(PauseBound).Or(0), s.MeanPause().Or(0)
		if math.Abs(longest-test.longest)+math.Abs(bound-test.bound)+math.Abs(mean-0.001) > 1e-9 {
			t.Errorf("%s: got the longest %v, bound %v and mean %v; want %v, %v and 0.001",
				name, longest, bound, mean, test.longest, test.bound)
		}
	}
}

func TestLeakInASeriesOfScrapes(t *testing.T) {
	for _, perMinute := range []units.Bytes{0, 10 * units.MiB} {
		rec := &recording.Recording{}
		for minute := range 20 {
			c := steadyService.scrape(time.Hour + time.Duration(minute)*time.Minute)
			c.Marked = new(100*units.MiB + units.Bytes(minute)*perMinute)
			rec.Scrapes = append(rec.Scrapes, c)
		}
		growth := summarise(t, rec, Options{}).Get(LiveGrowth)
		if growth == nil || growth.Low > 0 != (perMinute > 0) || math.Abs(60*growth.Value-float64(perMinute)) > 0.05*float64(perMinute) {
			t.Errorf("%v a minute: got %+v", perMinute, growth)
		}
	}
}

func TestRequestsFromTheServersCounter(t *testing.T) {
	rec := steadyService.pair(func(c *recording.Scrape) {
		c.Requests = []recording.RequestCounter{{Series: "http_requests_total", Count: 1}, {Series: "grpc_server_handled_total", Count: 50 * *c.Cycles}}
	})
	wantNear(t, summarise(t, rec, Options{}), RequestsPerCycle, 50, 0, quantity.Estimated)
	wantNear(t, summarise(t, rec, Options{Requests: 600}), RequestsPerCycle, 10, 0, quantity.Measured)
}

func TestTraceWithinCounters(t *testing.T) {
	rec := steadyService.pair(func(c *recording.Scrape) { c.Taken = c.LastGC })
	rec.Trace = &recording.Trace{Duration: 5 * time.Second, Procs: 2, Capacity: 10 * time.Second}
	s := summarise(t, rec, Options{})
	wantNear(t, s, Cycles, 60, 0, quantity.Measured)
	wantUnknown(t, s, MarkCPU, CapacityShare, UsedCPUShare) // a trace without a cycle does not make them 0

	for i := range 5 {
		rec.Trace.Cycles = append(rec.Trace.Cycles, gc.Cycle{
			Number: uint32(i + 1), Start: time.Duration(i) * time.Second, BackgroundCPU: 100 * time.Millisecond,
			Procs: 2, Has: gc.HasStart | gc.HasCPU,
		})
	}
	// The system counted 2.5 s of CPU for a twelfth of the work.
	rec.Trace.Running, rec.Trace.Allocated = 5*time.Second, new((*rec.Scrapes[1].Allocated-*rec.Scrapes[0].Allocated)/12)
	s = summarise(t, rec, Options{})
	wantNear(t, s, MarkCPU, 3, 0, quantity.Estimated) // 6 s by the wall clock
	wantNear(t, s, CapacityShare, 0.05, 0, quantity.Estimated)
	wantNear(t, s, CPUWaitShare, 0.5, 0.001, quantity.Estimated)
}

func TestGarbageIsNotCountedAsObjectsToMark(t *testing.T) {
	roomy := service{live: 100*units.MiB + 1, goal: 1701 * units.MiB, pace: time.Second}
	s := summarise(t, roomy.pair(func(c *recording.Scrape) {
		c.GOGC, c.HeapObjects = new(1600), new(int64(*c.HeapAlloc/100))
	}), Options{})
	if q := s.ObjectsToMark(); !q.AtLeast(1e6) || q.Value > 2.2e6 {
		t.Errorf("of %v objects, a million of them live, got %+v", s.Get(HeapObjects).Value, q)
	}
}

func TestUnusedStacksDoNotHideTheLiveHeap(t *testing.T) {
	s := summarise(t, steadyService.pair(func(c *recording.Scrape) { c.GOGC, c.StackInUse = new(100), new(500*units.MiB) }), Options{})
	wantNear(t, s, LiveHeap, 90*mib, 0.5, quantity.Estimated)
}

func TestALimitThatIsNotExportedShowsInTheGoal(t *testing.T) {
	for goal, limited := range map[units.Bytes]bool{210 * units.MiB: true, 561 * units.MiB: false} {
		rec := service{live: 80 * units.MiB, goal: goal, pace: 20 * time.Second}.pair(func(*recording.Scrape) {})
		rec.Heaps = []recording.HeapProfile{heapOf(0, heapAt(1, 9000, 80, 1000))}
		s := summarise(t, rec, Options{GOGC: new(600)})
		if limit := s.Get(MemoryLimit); limit.Above(0) != limited || s.LimitUnknown() == limited {
			t.Errorf("a goal of %v over 80 MiB at GOGC=600: got the limit %+v", goal, limit)
		}
		wantNear(t, s, LiveHeap, 80*mib, 0.05, quantity.Estimated)
	}
}

func TestAHighGOGCIsNotGuessedHigher(t *testing.T) {
	for _, gogc := range []units.Bytes{400, 800, 1600, 3200} {
		const live = 10*units.MiB + 1
		s := summarise(t, service{live, live * (100 + gogc) / 100, time.Second}.pair(func(*recording.Scrape) {}), Options{})
		if got := s.Get(GOGC); got.Value > 1.1*float64(gogc) || got.High < float64(gogc) {
			t.Errorf("GOGC=%d: got %+v", gogc, got)
		}
	}
}

func TestMaxRSSIsOnlyAnUpperBound(t *testing.T) {
	s := summarise(t, steadyService.pair(func(c *recording.Scrape) {
		c.Sys, c.PeakRSS = new(220*units.MiB), new(600*units.MiB)
	}), Options{})
	if q := s.Get(PeakRSS); q.Value != 220*mib || q.High != 600*mib || q.Basis != quantity.Estimated || s.Has(OutsideGo) {
		t.Errorf("got the peak %+v, and outside Go %+v", q, s.Get(OutsideGo))
	}
	wantNote(t, s, "launched")
}

func TestStacksThatATraceLacksAreNoHigherGOGC(t *testing.T) {
	rec := service{live: 28 * units.MiB, goal: 92 * units.MiB, pace: time.Second}.pair(func(c *recording.Scrape) {
		c.StackInUse = new(86 * units.MiB)
	})
	rec.Trace = &recording.Trace{Duration: 5 * time.Second, Procs: 2, Ended: 5}
	for _, c := range (fixture.Service{Live: fixture.Steady(28), Stacks: 36, Cycles: 5}).Recording().Log.Cycles {
		c.Stacks, c.Has = 0, c.Has&^gc.HasRoots
		rec.Trace.Cycles = append(rec.Trace.Cycles, c)
	}
	wantNear(t, summarise(t, rec, Options{}), GOGC, 100, 0, quantity.Estimated)
}

func TestCountersShowAPastBurst(t *testing.T) {
	for space, want := range map[units.Bytes]float64{250 * units.MiB: 0, 460 * units.MiB: 100 * mib} {
		s := summarise(t, steadyService.pair(func(c *recording.Scrape) { c.HeapInUse, c.HeapIdle = new(space/2), new(space/2) }), Options{})
		if got := s.Get(Burst).Value; math.Abs(got-want) > mib {
			t.Errorf("a goal of 201 MiB in an address space of %v: got a burst of %v", space, units.Bytes(got))
		}
	}
}

func TestMemoryOutsideGo(t *testing.T) {
	rec := steadyService.pair(func(c *recording.Scrape) {
		c.Sys, c.HeapReleased, c.RSS = new(240*units.MiB), new(20*units.MiB), new(280*units.MiB)
	})
	wantNear(t, summarise(t, rec, Options{}), OutsideGo, 60*mib, 0, quantity.Estimated)
	rec.Scrapes[1].RSS = new(290 * units.MiB)
	if q := summarise(t, rec, Options{}).Get(OutsideGo); q.Value != 70*mib || q.High < 100*mib {
		t.Errorf("while it rises: got %+v", q)
	}

	// The heap peaks at 200 MiB, in the first half of the run.
	child := fixture.Service{Live: func(s float64) float64 { return 100 - 50*min(1, math.Floor(s/700)) }}.Recording()
	child.Usage = &recording.Usage{Wall: child.Log.Cycles[39].End(), PeakRSS: new(280 * units.MiB)}
	if q := summarise(t, child, Options{}).Get(OutsideGo); math.Abs(q.Value-60*mib) > 5*mib || q.High < 160*mib {
		t.Errorf("of a child: got %+v", q)
	}
}

func TestAGoalThatDoublesIsNoLimit(t *testing.T) {
	reading := func(second, cycles int64, heap, goal units.Bytes) recording.Scrape {
		return recording.Scrape{
			From: recording.Expvar, Taken: time.Unix(1e9+second, 0), Cycles: &cycles,
			Allocated: new(heap + units.MiB), HeapAlloc: &heap, Goal: &goal,
		}
	}
	s, err := Build(&recording.Recording{Scrapes: []recording.Scrape{
		reading(0, 1, 3*units.MiB, 5*units.MiB), reading(20, 6, 155*units.MiB, 161*units.MiB),
	}}, Options{})
	if err != nil || s.Has(MemoryLimit) || s.Setting().GOGC != gc.DefaultGOGC {
		t.Errorf("got %v, with the setting %v", err, s.Setting())
	}
}
