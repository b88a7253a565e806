package summary

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
)

// A program keeps some of what it allocates. Sizes are MiB, and times seconds of uptime.
type program struct {
	kept    func(seconds float64) float64
	garbage float64 // a second
}

// capture observes the program, as that of a URL with pprof and expvar does.
// Like the runtime's, its heap profile is that of the last cycle but one.
func (p program) capture(from, window float64) *recording.Recording {
	const tick = 0.01
	rec := &recording.Recording{}
	size := func(mib float64) *units.Bytes { return new(units.Bytes(mib * float64(units.MiB))) }
	var cycles int64
	var last, lastButOne, freed float64
	for now, taken := 0.0, 0; taken <= 3; now += tick {
		clock, goal := processStart.Add(time.Duration(now*1e9)), max(4, 2*p.kept(last))
		allocated := p.kept(now) + p.garbage*now
		if now >= from+window*float64(taken)/3 {
			heap := heapOf(0, heapAt(1, units.Bytes(p.kept(lastButOne)), units.Bytes(p.kept(lastButOne)), 1000),
				heapAt(2, units.Bytes(p.garbage*lastButOne), 0, 1000))
			heap.Taken = clock
			rec.Heaps = append(rec.Heaps, heap)
			if taken++; taken == 1 || taken == 4 {
				rec.Scrapes = append(rec.Scrapes, recording.Scrape{
					From: recording.Expvar, Taken: clock, Cycles: new(cycles), ForcedCycles: new(int64),
					LastGC:    processStart.Add(time.Duration(last * 1e9)),
					Allocated: size(allocated), HeapAlloc: size(allocated - freed), Goal: size(goal + 0.01),
				})
			}
		}
		if allocated-freed >= goal {
			cycles, last, lastButOne, freed = cycles+1, now, last, p.garbage*now
		}
	}
	return rec
}

func TestTwentySecondsTellALeakFromAFullCache(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 1))
	between := func(low, high float64) float64 { return low * math.Pow(high/low, random.Float64()) }
	for range 300 {
		garbage, size, from := between(1, 300), between(10, 400), between(15, 40)
		leak := program{func(s float64) float64 { return 8 + 4*s }, garbage}.capture(from, 20)
		s, cycles := summarise(t, leak, Options{}), *leak.Scrapes[1].Cycles-*leak.Scrapes[0].Cycles
		// With fewer cycles, the evidence may not suffice; but it never shows a level heap.
		if cycles >= 2 && !s.Growing() || s.HeapTrend == nil || s.HeapTrend.Is(Level) {
			t.Errorf("a leak beside %.0f MiB/s of garbage, from %.0f s, in %d cycles: got %+v", garbage, from, cycles, s.HeapTrend)
		}
		if s.Growing() && s.Grown[0].Line != 1 {
			t.Errorf("got the sites %+v, want line 1", s.Grown)
		}
		cache := program{func(s float64) float64 { return size * min(1, s/10) }, garbage}.capture(from, 20)
		if s := summarise(t, cache, Options{}); s.Growing() {
			t.Errorf("a full cache of %.0f MiB beside %.0f MiB/s of garbage, from %.0f s: got %+v", size, garbage, from, s.HeapTrend)
		}
	}
	filling := program{func(s float64) float64 { return 8 * min(s, 29) }, 300}.capture(20, 20)
	if s := summarise(t, filling, Options{}); !s.HeapTrend.Is(Level) {
		t.Errorf("a cache that fills up during the capture: got %+v", s.HeapTrend)
	}
}

func TestGrowthBetweenTwoProfiles(t *testing.T) {
	for name, test := range map[string]struct {
		before, after recording.HeapSample
		growing       bool
	}{
		"kept":                      {heapAt(1, 100, 100, 900), heapAt(1, 117, 117, 999), true},
		"too few bytes":             {heapAt(1, 100, 100, 900), heapAt(1, 115, 115, 999), false},
		"too small a share":         {heapAt(1, 400, 400, 900), heapAt(1, 439, 439, 999), false},
		"the sampling of a churner": {heapAt(1, 9000, 150, 900), heapAt(1, 18000, 180, 999), false},
		"more than that":            {heapAt(1, 9000, 150, 900), heapAt(1, 18000, 200, 999), true},
		"one buffer in use":         {heapAt(1, 850, 0, 0), heapAt(1, 935, 85, 1), false},
	} {
		rec := &recording.Recording{Heaps: []recording.HeapProfile{heapOf(0, test.before), heapOf(0, test.after)}}
		if s := summarise(t, rec, Options{}); s.Growing() != test.growing || s.Has(LiveGrowth) {
			t.Errorf("%s: got %+v, and without a clock the rate %+v", name, s.HeapTrend, s.Get(LiveGrowth))
		}
	}
}

func TestGrowthInAShortLog(t *testing.T) {
	leak := func(rate float64) func(float64) float64 { return func(s float64) float64 { return 8 + rate*s } }
	for name, test := range map[string]struct {
		live           func(float64) float64
		rate, seconds  float64
		budget         units.Bytes
		killed, growth bool
	}{
		"twenty seconds":               {live: leak(4), rate: 100, seconds: 20, growth: true},
		"in few cycles":                {live: leak(4), rate: 9, seconds: 30, growth: true},
		"a slow rise":                  {live: leak(0.5), rate: 100, seconds: 20},
		"fourteen seconds":             {live: leak(4), rate: 100, seconds: 14},
		"six that end at the budget":   {live: leak(20), rate: 500, seconds: 6, budget: 256 * units.MiB, growth: true},
		"six that end far from it":     {live: leak(20), rate: 500, seconds: 6, budget: 400 * units.MiB},
		"three that end in a kill":     {live: leak(60), rate: 2000, seconds: 3, killed: true, growth: true},
		"a load that ends in a kill":   {live: leak(130), rate: 131, seconds: 1.5, killed: true},
		"in steps":                     {live: func(s float64) float64 { return 10 + 21*math.Floor(s/6) }, rate: 60, seconds: 28, growth: true},
		"among spikes":                 {live: func(s float64) float64 { return leak(4)(s) * (1 + math.Mod(math.Floor(s/3), 2)) }, rate: 300, seconds: 90, growth: true},
		"one step":                     {live: func(s float64) float64 { return 10 + 60*min(1, math.Floor(s/20)) }, rate: 100, seconds: 30},
		"a cache that has just filled": {live: func(s float64) float64 { return 10 + 5.5*min(s, 18) }, rate: 28, seconds: 26},
		"a cache that filled":          {live: func(s float64) float64 { return leak(8)(min(s, 14)) }, rate: 200, seconds: 30, budget: 256 * units.MiB},
		"a sudden leak":                {live: func(s float64) float64 { return 30 + 5*max(0, s-200) }, rate: 100, seconds: 225, growth: true},
	} {
		rec := fixture.Service{Live: test.live, Rate: test.rate, From: 0.01, Cycles: 1000, Price: time.Millisecond, Noise: 0.01}.Recording()
		cycles, err := cyclesWithin(rec.Log.Cycles, 0, time.Duration(test.seconds*1e9))
		if err != nil {
			t.Fatal(err)
		}
		if rec.Log.Cycles, rec.Log.LastMarked = cycles, cycles[len(cycles)-1].Marked; test.killed {
			rec.Usage = &recording.Usage{Wall: 2 * time.Second, Killed: true}
		}
		if s := summarise(t, rec, Options{Memory: test.budget}); s.Growing() != test.growth {
			t.Errorf("%s: got %+v", name, s.HeapTrend)
		}
	}
}

func TestGoroutinesThatPileUp(t *testing.T) {
	stack := func(functions ...string) (frames []*recording.Frame) {
		for i, function := range functions {
			frames = append(frames, &recording.Frame{Function: function, File: "x.go", Line: i})
		}
		return frames
	}
	waiting := stack("runtime.gopark", "runtime.chanrecv", "runtime.chanrecv1", "main.wait", "runtime.goexit")
	pooled := stack("runtime.gopark", "runtime.selectgo", "main.worker")
	for name, test := range map[string]struct {
		waiting, pooled []int64
		leak            bool
	}{
		"a leak beside a pool":  {[]int64{10, 30, 45, 61}, []int64{9000, 9000, 9000, 9000}, true},
		"too few":               {[]int64{10, 30, 45, 59}, []int64{9000, 9000, 9000, 9000}, false},
		"clients that connect":  {[]int64{10, 900, 905, 910}, []int64{1, 1, 1, 1}, false},
		"one late jump":         {[]int64{10, 10, 12, 900}, []int64{1, 1, 1, 1}, false},
		"a pool that gets busy": {[]int64{0, 300, 600, 900}, []int64{900, 600, 300, 1}, false},
		"two profiles":          {[]int64{1000, 1201}, []int64{1, 1}, true},
		"two, and too few":      {[]int64{1000, 1199}, []int64{1, 1}, false},
	} {
		rec := &recording.Recording{}
		for i := range test.waiting {
			rec.Goroutines = append(rec.Goroutines, recording.GoroutineProfile{
				Taken:   processStart.Add(time.Duration(i) * 7 * time.Second),
				Total:   new(test.waiting[i] + test.pooled[i]),
				Samples: []recording.GoroutineSample{{Stack: waiting, Count: test.waiting[i]}, {Stack: pooled, Count: test.pooled[i]}},
			})
		}
		s := summarise(t, rec, Options{})
		if s.GoroutineTrend.Is(Rising) != test.leak {
			t.Errorf("%s: got %+v", name, s.GoroutineTrend)
		} else if test.leak && (len(s.Piling) != 1 || s.Piling[0].Function != "main.wait" || *s.Piling[0].State != "chan receive") {
			t.Errorf("%s: got the groups %+v", name, s.Piling)
		}
	}
}

func TestBursts(t *testing.T) {
	const size = 85 * units.MiB
	for name, test := range map[string]struct {
		edit func(cycles []gc.Cycle)
		want units.Bytes
	}{
		"none": {func([]gc.Cycle) {}, 0},
		"one that starts a cycle": {func(cycles []gc.Cycle) {
			c := &cycles[len(cycles)-1]
			c.HeapStart, c.HeapEnd, c.Marked = c.HeapStart+size, c.HeapEnd+size, c.Marked+size
			c.Goal = c.HeapStart
		}, size},
		"one during marking":    {func(cycles []gc.Cycle) { cycles[9].HeapEnd += size; cycles[9].Marked += size }, size},
		"one below the goal":    {func(cycles []gc.Cycle) { cycles[9].Marked += size / 2 }, size / 2},
		"goroutines that start": {func(cycles []gc.Cycle) { cycles[9].Stacks = 21 * units.MiB }, 40 * units.MiB},
	} {
		rec := fixture.Service{Rate: 200}.Recording()
		test.edit(rec.Log.Cycles)
		if got := summarise(t, rec, Options{}).Get(Burst); math.Abs(got.Value-float64(test.want)) > 2*mib {
			t.Errorf("%s: got %v, want %v", name, units.Bytes(got.Value), test.want)
		}
	}

	passing, table := heapAt(1, 850, 0, 10), heapAt(2, 200, 200, 1)
	passing.InUse.Objects = 0
	s := summarise(t, &recording.Recording{Heaps: []recording.HeapProfile{heapOf(0, passing, table)}}, Options{})
	if got := s.Get(Burst).Value; got != float64(size) {
		t.Errorf("in a profile: got %v, want the buffer's %v and not the table's size", units.Bytes(got), size)
	}
}

func TestGoroutinesInCountersAlone(t *testing.T) {
	for name, test := range map[string]struct {
		first, step int64
		apart       time.Duration
		leak        bool
	}{
		"a leak":            {100, 56, 2 * time.Second, true},
		"too few":           {100, 55, 2 * time.Second, false},
		"too small a share": {1100, 60, 2 * time.Second, false},
		"too short":         {100, 500, time.Second, false},
	} {
		rec := &recording.Recording{}
		for i := range 10 {
			s := steadyService.scrape(time.Hour + time.Duration(i)*test.apart)
			s.Taken, s.Goroutines = s.LastGC, new(test.first+int64(i)*test.step)
			rec.Scrapes = append(rec.Scrapes, s)
		}
		if got := summarise(t, rec, Options{}).GoroutineTrend; got.Is(Rising) != test.leak {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAShortCaptureLeavesGrowthInDoubt(t *testing.T) {
	for window, want := range map[float64]Course{8.5: Unsure, 9.5: Rising} {
		rec := program{func(s float64) float64 { return 8 + 4*s }, 300}.capture(20, window)
		if got := summarise(t, rec, Options{}).HeapTrend; !got.Is(want) {
			t.Errorf("in %v s: got %+v, want the course %v", window, got, want)
		}
	}
}

// shortRise reaches an RSS of 100 MiB in 8 s.
func shortRise(captures ...recording.Capture) *recording.Recording {
	rec := &recording.Recording{Captures: captures}
	for second := range 9 {
		live := units.Bytes(4+10*second) * units.MiB
		rec.Scrapes = append(rec.Scrapes, recording.Scrape{
			From: recording.Expvar, Taken: processStart.Add(time.Duration(second) * time.Second),
			Cycles: new(int64(3 * second)), Goal: new(2 * live), RSS: new(live + 16*units.MiB),
		})
	}
	return rec
}

func TestAShortRiseIsALeakWhereTheProcessWentSilentNearItsBudget(t *testing.T) {
	for budget, want := range map[units.Bytes]bool{120 * units.MiB: true, 130 * units.MiB: false} {
		rec := shortRise(recording.Capture{Reasons: []recording.Reason{{Trigger: recording.OnSilence}}})
		if s := summarise(t, rec, Options{Memory: budget}); s.Growing() != want {
			t.Errorf("with 100 MiB of %v: got %+v", budget, s.HeapTrend)
		}
	}
}

func TestAShortRiseIsALeakWhereTheProcessLastCapturedItselfNearAKill(t *testing.T) {
	capture := func(inside bool, why recording.Trigger) recording.Capture {
		return recording.Capture{Inside: inside, Reasons: []recording.Reason{{Trigger: why}}}
	}
	near := capture(true, recording.OnMemory)
	for name, test := range map[string]struct {
		captures []recording.Capture
		want     bool
	}{
		"near":          {[]recording.Capture{near}, true},
		"then a stall":  {[]recording.Capture{near, capture(true, recording.OnScheduling)}, true},
		"then survived": {[]recording.Capture{near, capture(true, recording.OnSurvival)}, false},
		"by a watch, which would have seen an end": {[]recording.Capture{capture(false, recording.OnMemory)}, false},
	} {
		s := summarise(t, shortRise(test.captures...), Options{Memory: 120 * units.MiB})
		if s.Growing() != test.want {
			t.Errorf("%s: got %+v", name, s.HeapTrend)
		}
	}
}

func TestABriefRiseIsADoubt(t *testing.T) {
	for seconds, doubt := range map[time.Duration]bool{3 * time.Second: false, 8 * time.Second: true} {
		rec := fixture.Service{Live: func(s float64) float64 { return 8 + 10*s }, Rate: 300, From: 0.01, Cycles: 99}.Recording()
		if got := summarise(t, rec, Options{Until: seconds}).HeapTrend; got.Is(Brief) != doubt || got.Is(Rising) || got.Is(Level) {
			t.Errorf("after %v: got %+v", seconds, got)
		}
	}
}

func TestAProfileFromBeforeAnyCycleIsNoBase(t *testing.T) {
	heaps := []recording.HeapProfile{
		heapOf(0, heapAt(1, 20, 20, 900), heapAt(2, 130, 130, 900)),
		heapOf(0, heapAt(1, 50, 50, 999), heapAt(2, 300, 0, 0)),
		heapOf(0, heapAt(1, 77, 77, 999), heapAt(2, 400, 0, 0)),
	}
	if got := summarise(t, &recording.Recording{Heaps: heaps}, Options{}).HeapTrend; !got.Is(Rising) || got.First != 50*mib {
		t.Errorf("got %+v, want a rise from 50 MiB", got)
	}
}

func TestSmallRisesInProfiles(t *testing.T) {
	for _, test := range []struct {
		levels []units.Bytes
		want   Course
	}{
		{[]units.Bytes{50, 51, 52, 53}, Level},
		{[]units.Bytes{50, 52, 54, 57}, Brief},
		{[]units.Bytes{50, 53, 56, 59}, Rising},
		{[]units.Bytes{50, 50, 50, 57}, Level},
		{[]units.Bytes{50, 50, 50, 65}, Brief},
		{[]units.Bytes{50, 50, 50, 67}, Unsure},
		{[]units.Bytes{50, 70, 90, 91}, Level},
	} {
		rec := &recording.Recording{}
		for i, level := range test.levels {
			rec.Heaps = append(rec.Heaps, heapOf(0, heapAt(1, level, level, int64(level)), heapAt(2, units.Bytes(100+100*i), 0, 0)))
		}
		if got := summarise(t, rec, Options{}).HeapTrend; !got.Is(test.want) {
			t.Errorf("%d MiB: got %+v, want the course %v", test.levels, got, test.want)
		}
	}
}
