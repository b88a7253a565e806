package rules

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/latency"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites"
	"github.com/gctriage/gctriage/internal/summary"
)

const (
	mib = float64(units.MiB)
	ms  = time.Millisecond
)

// A scene is a service, and what else is known of it.
type scene struct {
	fixture.Service
	each    func(i int, c *gc.Cycle)
	keys    map[summary.Key]float64
	sites   []float64
	newest  int
	scrapes []recording.Scrape
	exits   []recording.Exit
	// known edits what no key holds.
	known func(*summary.Summary)
}

func (sc scene) evaluate(t *testing.T) Result {
	t.Helper()
	rec := sc.Recording()
	rec.Scrapes, rec.Exits = sc.scrapes, sc.exits
	if sc.newest > 0 {
		rec.Log.Releases = gc.Releases{Oldest: sc.newest, Newest: sc.newest}
	}
	for i := range rec.Log.Cycles {
		if sc.each != nil {
			sc.each(i, &rec.Log.Cycles[i])
		}
	}
	s, err := summary.Build(rec, summary.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for key, value := range sc.keys {
		s = s.With(key, quantity.Exact(value, "test"))
	}
	for _, share := range sc.sites {
		s.Sites = append(s.Sites, sites.Site{File: "app/main.go", Line: 7, Callee: "github.com/redis/go-redis/v9.Read", Share: share})
	}
	if sc.known != nil {
		sc.known(s)
	}
	return Evaluate(s, model.New(s))
}

func ended(how summary.Ending) func(*summary.Summary) {
	return func(s *summary.Summary) { s.Ended = how }
}

// piling adds so many goroutines in 20 s.
func piling(course summary.Course, more float64) func(*summary.Summary) {
	return func(s *summary.Summary) {
		s.GoroutineTrend = &summary.Trend{Course: course, Last: more, Seconds: 20, Readings: 4}
		s.Piling = []sites.GoroutineGroup{{Growth: new(int64(more)), Place: sites.Place{Function: "main.wait", File: "app/main.go", Line: 7}}}
	}
}

// holding is a heap profile whose lines have these shares of the live heap.
func holding(shares ...float64) func(*summary.Summary) {
	return func(s *summary.Summary) {
		s.InUse = s.Get(summary.LiveHeap)
		for _, share := range shares {
			s.Largest = append(s.Largest, sites.Site{
				Function: "main.keep", File: "app/main.go", Line: 7, Bytes: units.Bytes(share * 100 * mib), Objects: 1000, Share: share,
			})
		}
	}
}

type (
	service = fixture.Service
	keys    = map[summary.Key]float64
)

func rising(perSecond float64) func(float64) float64 {
	return func(seconds float64) float64 { return 100 + perSecond*max(0, seconds-600) }
}

func pauseOnce(d time.Duration) func(int, *gc.Cycle) {
	return func(i int, c *gc.Cycle) {
		if i == 2 {
			c.MarkTermination = d
		}
	}
}

func forceEvery(n int, trigger gc.Trigger) func(int, *gc.Cycle) {
	return func(i int, c *gc.Cycle) {
		if i%n == 0 {
			c.Trigger = trigger
		}
	}
}

func overshootBy(factor float64) func(int, *gc.Cycle) {
	return func(_ int, c *gc.Cycle) { c.HeapEnd = units.Bytes(factor * float64(c.Goal)) }
}

var churning = service{Live: fixture.Steady(30), Rate: 55, Price: 33 * ms, Procs: 2}

// inFleet is a service whose heap is level, and whose peak of the week is so many MiB.
func inFleet(peak float64, edit func(*summary.Service)) func(*summary.Summary) {
	return func(s *summary.Summary) {
		s.HeapTrend = &summary.Trend{}
		s.Service = &summary.Service{Watched: time.Hour, Settled: true, WeekPeak: units.Bytes(peak * mib)}
		if edit != nil {
			edit(s.Service)
		}
	}
}

func rolledOut(worse ...summary.Change) func(*summary.Service) {
	return func(s *summary.Service) { s.Rollout = &summary.Rollout{From: "v1", To: "v2", Worse: worse} }
}

var roomy = keys{summary.MemoryBudget: 4096 * mib, summary.PeakRSS: 80 * mib}

var cases = map[string]struct {
	fires  scene
	says   string
	misses []scene
}{
	"out-of-memory": {scene{known: ended(summary.KilledForMemory), keys: keys{summary.MemoryBudget: 200 * mib}}, "Set GOMEMLIMIT", []scene{
		{known: ended(summary.Exited), keys: keys{summary.MemoryBudget: 200 * mib, summary.PeakRSS: 199 * mib}},
		{known: ended(summary.Killed), keys: keys{summary.MemoryBudget: 900 * mib, summary.PeakRSS: 220 * mib}},
	}},
	"goroutine-leak": {scene{known: piling(summary.Rising, 900)}, "900 more wait in main.wait at main.go:7", []scene{
		{known: piling(summary.Level, 0), keys: keys{summary.Goroutines: 50000}},
	}},
	"gc-latency":    {scene{known: traced(latency.GC, nil)}, "lock that is released at a.go:2", []scene{{known: traced(latency.Lock, nil)}}},
	"other-latency": {scene{known: traced(latency.Lock, nil)}, "at a.go:1 (get), released at a.go:2", []scene{{known: traced(latency.GC, nil)}}},
	"small-heap-churn": {scene{Service: churning}, "29 MiB", []scene{
		{Service: service{Live: fixture.Steady(30), Rate: 55, Price: 2 * ms, Procs: 2}},
		{Service: service{Live: fixture.Steady(900), Rate: 1000, Price: 100 * ms}},
		{Service: churning, each: forceEvery(1, gc.Forced)},
	}},
	"allocation-hotspot": {scene{Service: churning, sites: []float64{0.47, 0.2}}, "resp package", []scene{
		{Service: churning, sites: []float64{0.18, 0.17, 0.16, 0.1}},
		{Service: churning, sites: []float64{0.3, 0.05, 0.05}},
	}},
	"costly-mark": {scene{Service: service{Live: fixture.Steady(900), Rate: 100, Price: 2000 * ms}}, "flat package", []scene{
		{Service: service{Live: fixture.Steady(9000), Rate: 100, Price: 40 * ms}},
		{Service: service{Live: fixture.Steady(4), Rate: 40, Price: 80 * ms}},
		// Most of this price is waiting for a CPU.
		{Service: service{Live: fixture.Steady(60), Rate: 200, Price: 120 * ms}, keys: keys{summary.CPUWaitShare: 0.85}},
	}},
	"assist-pressure": {scene{Service: service{Live: fixture.Steady(400), Rate: 600, Price: 160 * ms, Assists: 0.5, Procs: 24}}, "50%", []scene{
		{Service: service{Price: 160 * ms, Assists: 0.2}},
		{Service: service{Price: ms / 2, Assists: 0.9}},
		{each: func(i int, c *gc.Cycle) { c.AssistCPU = time.Duration(i/39) * 5 * time.Second }},
	}},
	"long-pause": {scene{Service: service{Cycles: 3}, each: pauseOnce(60 * ms)}, "mark termination (the second pause) of cycle 102", []scene{
		{each: pauseOnce(6 * ms)},
		{Service: service{Price: 3000 * ms}},
	}},
	"cpu-spikes": {scene{Service: service{Live: fixture.Steady(2000), Rate: 150, Price: 6000 * ms, Procs: 24}}, "total CPU rises", []scene{
		{Service: service{Live: fixture.Steady(2000), Rate: 150, Price: 500 * ms, Procs: 24}},
		{Service: service{Live: fixture.Steady(2000), Rate: 1500, Price: 6000 * ms, Procs: 24}},
	}},
	"limit-thrash": {scene{Service: service{Live: fixture.Steady(950), Cap: 940, Rate: 50, Price: 500 * ms}}, "raise GOMEMLIMIT", []scene{
		{Service: service{Live: fixture.Steady(550), Cap: 940, Rate: 200, Price: 500 * ms, Noise: 0.1}},
		{Service: service{Live: fixture.Steady(950), GOGC: 10, Rate: 100, Price: 500 * ms, Noise: 0.02}},
	}},
	"oom-risk": {scene{keys: keys{summary.MemoryBudget: 210 * mib}}, "GOMEMLIMIT", []scene{
		{keys: keys{summary.MemoryBudget: 300 * mib}},
		{Service: service{GOGC: -1, Cap: 420, Noise: 0.2}, keys: keys{summary.MemoryBudget: 500 * mib, summary.PeakRSS: 460 * mib}},
	}},
	"heap-growth": {scene{Service: service{Live: rising(0.5), Cycles: 8}, keys: keys{summary.MemoryBudget: 4096 * mib}}, "in about 58", []scene{
		{Service: service{Noise: 0.3}},
		{Service: service{Live: func(s float64) float64 { return min(rising(1)(s), 250) }}},
		{Service: service{Live: func(s float64) float64 { return 400 - 300*math.Exp((600-s)/100) }}},
		{Service: service{Live: func(s float64) float64 { return 100 + 90*math.Floor(min(s/800, 1)) }, Noise: 0.02}},
		{Service: service{Live: func(s float64) float64 { return 5 + 40*s }, From: 0.01, Rate: 400, Cycles: 14}},
	}},
	"large-heap": {scene{known: holding(0.6, 0.05)}, "main.keep (60 MiB in 1,000 objects, 60%; see main.go:7)", []scene{
		{Service: service{Live: fixture.Steady(12)}, known: holding(0.9)},
		{keys: keys{summary.MemoryBudget: 4096 * mib}, known: holding(0.9)},
	}},
	"goal-overshoot": {scene{each: overshootBy(1.5)}, "40 of 40", []scene{
		{each: overshootBy(1.1)},
		{Service: service{Live: fixture.Steady(2)}, each: overshootBy(1.5)},
	}},
	"forced-cycles": {scene{Service: churning, each: forceEvery(2, gc.Forced)}, "20 of 40", []scene{
		{Service: churning, each: forceEvery(10, gc.Forced)},
		{each: forceEvery(1, gc.Periodic)},
	}},
	"big-stacks": {scene{Service: service{Stacks: 120}}, "120 MiB", []scene{
		{Service: service{Stacks: 20}},
		{Service: service{Live: fixture.Steady(2), Stacks: 4}},
	}},
	"unexplained-rss": {scene{scrapes: scrapes{resident(900, 0, 0, 0)}}, "680 MiB is outside the Go", []scene{
		{keys: keys{summary.PeakRSS: 260 * mib}},
		// Memory creeps up to a raised goal, which is no fault.
		{Service: service{Live: fixture.Steady(65), GOGC: 1600}, keys: keys{summary.PeakRSS: 1200 * mib, summary.HeapIdle: 900 * mib}},
	}},
	"cpu-contention": {scene{keys: keys{summary.ThrottledShare: 0.8, summary.CPUQuota: 0.5}}, "quota of 0.5 cores", []scene{
		{keys: keys{summary.ThrottledShare: 0.05, summary.CPUWaitShare: 0.15}},
	}},
	"worse-after-rollout": {
		fires:  scene{Service: churning, known: inFleet(80, rolledOut(summary.Change{Measure: summary.Goroutines, Before: 10, After: 900}))},
		says:   "goroutines went from 10 to 900",
		misses: []scene{{Service: churning, known: inFleet(80, rolledOut())}},
	},
	"spare-memory": {
		fires: scene{Service: churning, keys: roomy, known: inFleet(400, nil)},
		says:  "A limit of 640 MiB is predicted to be enough, with GOGC=100 GOMEMLIMIT=",
		misses: []scene{
			{Service: churning, keys: roomy},
			{Service: churning, keys: roomy, known: inFleet(0, nil)},
			{Service: churning, keys: roomy, known: inFleet(400, func(s *summary.Service) { s.Settled = false })},
			{Service: churning, keys: roomy, known: inFleet(400, func(s *summary.Service) { s.WorkingSet = 3 * units.GiB })},
		},
	},
	"old-runtime": {scene{each: pauseOnce(60 * ms), newest: 12}, "Go 1.14 preempts", []scene{
		{newest: 12},
		{each: pauseOnce(60 * ms), newest: 22},
		{each: pauseOnce(60 * ms)},
	}},
}

func find(r Result, id string) *Finding {
	if i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Rule == id }); i >= 0 {
		return &r.Findings[i]
	}
	return nil
}

func TestEachRule(t *testing.T) {
	absent := Evaluate(&summary.Summary{Name: "nothing"}, nil)
	for _, rule := range All() {
		t.Run(rule.ID, func(t *testing.T) {
			c, ok := cases[rule.ID]
			if !ok {
				t.Fatal("the rule has no cases")
			}
			if f := find(c.fires.evaluate(t), rule.ID); f == nil {
				t.Error("it did not fire")
			} else if !strings.Contains(f.Message+" "+f.Advice, c.says) {
				t.Errorf("it says %q %q, want %q", f.Message, f.Advice, c.says)
			}
			for i, miss := range c.misses {
				if f := find(miss.evaluate(t), rule.ID); f != nil {
					t.Errorf("near miss %d fired: %s", i, f.Message)
				}
			}
			// The rules of fleet alone have nothing to ask of other commands.
			if len(rule.needs) > 0 && !slices.ContainsFunc(absent.Skipped, func(s Skip) bool { return s.Rule == rule.ID && s.Hint != "" }) {
				t.Error("without input, it is not skipped with a hint")
			}
		})
	}
}

func TestHealthyServicesRaiseNothing(t *testing.T) {
	for seed := range uint64(300) {
		sc := scene{Service: service{Noise: 0.05 * float64(seed%8), Seed: seed, Cycles: 8 + int(seed)}}
		if r := sc.evaluate(t); len(r.Findings) > 0 || r.Cost.Matters {
			t.Errorf("seed %d: cost %v, findings %+v", seed, r.Cost, r.Findings)
		}
	}
}

func TestGrowthShowsThroughNoiseAndAfterALongCalm(t *testing.T) {
	late := func(seconds float64) float64 { return 100 + 0.2*max(0, seconds-8000) }
	for name, s := range map[string]service{
		"noisy": {Live: rising(0.05), Noise: 0.15, Cycles: 200},
		"late":  {Live: late, Noise: 0.05, Cycles: 880},
	} {
		if find(scene{Service: s}.evaluate(t), "heap-growth") == nil {
			t.Errorf("the %s leak went unseen", name)
		}
	}
}

func TestIdleHoursDoNotHideABusyMinute(t *testing.T) {
	busy := churning
	busy.Cycles = 200
	r := scene{Service: busy, each: func(i int, c *gc.Cycle) {
		c.Start += time.Duration(max(0, i-169)) * 2 * time.Minute
	}}.evaluate(t)
	if f := find(r, "small-heap-churn"); f == nil || !strings.Contains(r.Cost.Of, "busy period") {
		t.Errorf("cost %v, findings %+v", r.Cost, r.Findings)
	}
}

func TestThrottlingComesBeforeThePausesThatItCauses(t *testing.T) {
	for quota, want := range map[float64]string{0.5: "set GOMAXPROCS=1,", 64: "or use less CPU"} {
		found := scene{each: pauseOnce(150 * ms), keys: keys{summary.ThrottledShare: 0.8, summary.CPUQuota: quota}}.
			evaluate(t).Findings
		if len(found) < 2 || found[0].Rule != "cpu-contention" || found[1].Rule != "long-pause" ||
			!strings.Contains(found[0].Advice, want) {
			t.Errorf("with a quota of %v: got %+v, want %q", quota, found, want)
		}
	}
}

func TestLittleCPUMattersUnderASmallQuota(t *testing.T) {
	for quota, want := range map[float64]bool{0.2: true, 2: false} {
		sc := scene{Service: service{Live: fixture.Steady(10), Rate: 10, Price: 5 * ms},
			keys: keys{summary.UsedCPUShare: 0.1, summary.CPUQuota: quota}}
		if cost := sc.evaluate(t).Cost; cost.Matters != want {
			t.Errorf("with a quota of %v: got %+v", quota, cost)
		}
	}
}

func TestWasteComesBeforeSettings(t *testing.T) {
	r := scene{Service: churning, sites: []float64{0.6}}.evaluate(t)
	if len(r.Findings) != 2 || r.Findings[0].Rule != "allocation-hotspot" {
		t.Errorf("findings %+v", r.Findings)
	}
}

func TestARiseThatStoppedIsNoLeak(t *testing.T) {
	for name, c := range map[string]struct {
		live func(seconds float64) float64
		leak bool
	}{
		"a long warm-up":       {func(s float64) float64 { return 20 + min(s, 300) }, false},
		"a cache that refills": {func(s float64) float64 { return 100 + math.Mod(s, 230) }, false},
		"a leak in steps":      {func(s float64) float64 { return 50 + 40*math.Floor(s/75) }, true},
		"a steady leak":        {func(s float64) float64 { return 20 + s }, true},
	} {
		rec := service{Live: c.live, Rate: 100, From: 1, Cycles: 2000, Noise: 0.02}.Recording()
		s, err := summary.Build(rec, summary.Options{Until: 449 * time.Second})
		if err != nil {
			t.Fatal(err)
		}
		if f := find(Evaluate(s, model.New(s)), "heap-growth"); (f != nil) != c.leak {
			t.Errorf("%s: found %+v", name, f)
		}
	}
}

func TestTheOnlyCollectionsAreNotAdvisedAway(t *testing.T) {
	r := scene{keys: keys{summary.MemoryBudget: 1024 * mib}, each: func(_ int, c *gc.Cycle) {
		c.Trigger, c.Goal = gc.Forced, gc.NoGoal
	}}.evaluate(t)
	if f := find(r, "forced-cycles"); f == nil || !strings.Contains(f.Advice, "before you remove") || find(r, "oom-risk") != nil {
		t.Errorf("findings %+v", r.Findings)
	}
}

func TestTheCureForABlockThatDoesNotFit(t *testing.T) {
	for budget, says := range map[units.Bytes]string{
		180: "about 100 MiB is allocated at once, on top of 100 MiB", 90: "No setting " +
			"can fit", 0: "is allocated at once",
	} {
		rec := fixture.Blocks{Size: 100, Cycles: 30}.Recording()
		s, err := summary.Build(rec, summary.Options{Memory: budget * units.MiB})
		if err != nil {
			t.Fatal(err)
		}
		if got := cureForMemory(&input{Summary: s, model: model.New(s)}); !strings.Contains(got, says) {
			t.Errorf("in %d MiB: got %q, want %q", budget, got, says)
		}
	}
}

func TestATickOfACoarseClockIsNoLongPause(t *testing.T) {
	for pause, long := range map[time.Duration]bool{15 * ms: false, 62 * ms: true} {
		r := scene{each: func(i int, c *gc.Cycle) {
			c.SweepTermination, c.MarkTermination = 0, 0
			pauseOnce(pause)(i, c)
		}}.evaluate(t)
		if f := find(r, "long-pause"); (f != nil) != long {
			t.Errorf("%v: found %+v", pause, f)
		}
	}
}

func TestManyProcessorsDoNotHideChurn(t *testing.T) {
	r := scene{Service: service{Live: fixture.Steady(30), Rate: 600, Price: 35 * ms, Procs: 64}}.evaluate(t)
	if find(r, "small-heap-churn") == nil {
		t.Errorf("cost %v, findings %+v", r.Cost, r.Findings)
	}
}

func TestTheGreatestThreatLeads(t *testing.T) {
	leaking := churning
	leaking.Live, leaking.Price = func(s float64) float64 { return 30 + s - 600 }, 900*ms
	for want, sc := range map[string]scene{
		"long-pause small-heap-churn":          {Service: churning, each: pauseOnce(60 * ms)},
		"heap-growth long-pause":               {Service: leaking, each: pauseOnce(200 * ms)},
		"out-of-memory heap-growth long-pause": {Service: leaking, each: pauseOnce(200 * ms), known: ended(summary.KilledForMemory)},
	} {
		var got []string
		for _, f := range sc.evaluate(t).Findings {
			got = append(got, f.Rule)
		}
		if !strings.HasPrefix(strings.Join(got, " "), want) {
			t.Errorf("got %q, want %s first", got, want)
		}
	}
}

func TestALimitThatNoSourceShowsIsNotAbsent(t *testing.T) {
	// The last cycle found twice the heap, so the next goal would pass the budget.
	sc := scene{Service: service{Live: fixture.Steady(20), GOGC: 800}, each: func(i int, c *gc.Cycle) { c.Marked *= units.Bytes(1 + i/39) }}
	for limit, want := range map[bool]Severity{false: Warning, true: Critical} {
		if sc.keys = (keys{summary.MemoryBudget: 256 * mib}); limit {
			sc.keys[summary.MemoryLimit] = float64(gc.NoLimit)
		}
		if f := find(sc.evaluate(t), "oom-risk"); f == nil || f.Severity != want {
			t.Errorf("known to have no limit: %v; got %+v, want %s", limit, f, want)
		}
	}
}

func TestThrashingInATraceWithoutGoals(t *testing.T) {
	r := scene{
		Service: service{Live: fixture.Steady(58), GOGC: -1, Cap: 58, Rate: 50, Price: 30 * ms},
		each:    func(_ int, c *gc.Cycle) { c.Has &^= gc.HasGoal },
		keys:    keys{summary.GOGC: gc.Off, summary.MemoryLimit: 64 * mib},
	}.evaluate(t)
	if find(r, "limit-thrash") == nil || find(r, "small-heap-churn") != nil {
		t.Errorf("findings %+v", r.Findings)
	}
}

func TestARaisedLimitIsAboveThePresentOne(t *testing.T) {
	r := scene{
		Service: service{Live: fixture.Steady(3), GOGC: -1, Cap: 3, Rate: 50, Price: 3 * ms},
		keys:    keys{summary.GOGC: gc.Off, summary.MemoryLimit: 14 * mib},
	}.evaluate(t)
	if f := find(r, "limit-thrash"); f == nil || !strings.Contains(f.Advice, "to 18 MiB") {
		t.Errorf("findings %+v", r.Findings)
	}
}

func TestBurstsPastALimitAreNoThrash(t *testing.T) {
	r := scene{Service: service{Live: fixture.Steady(22), GOGC: 800, Cap: 110, Rate: 300, Price: 10 * ms}, each: func(i int, c *gc.Cycle) {
		if i%3 == 0 {
			c.Marked = 110 * units.MiB
		}
	}}.evaluate(t)
	if f := find(r, "limit-thrash"); f != nil {
		t.Errorf("found %+v", f)
	}
}

func TestNoSettingForAKillByMemoryOutsideGo(t *testing.T) {
	for outside, want := range map[float64]Remedy{590: Urgent, 610: RuledOut} {
		sc := scene{known: ended(summary.KilledForMemory), keys: keys{summary.PeakRSS: 900 * mib, summary.OutsideGo: outside * mib}}
		if f := find(sc.evaluate(t), "out-of-memory"); f.Setting != want {
			t.Errorf("%v of 900 MiB outside Go: got %+v", outside, f)
		}
	}
}

func TestWhatIsSaidOfAHeapProfile(t *testing.T) {
	for want, f := range map[string]facts{
		"Most was allocated by":   {keys: large, known: holding(0.4, 0.11)},
		"spread over many places": {keys: large, known: holding(0.38, 0.11, 0.09)},
		"no lasting growth in 5": {keys: large, known: func(s *summary.Summary) {
			s.InUse, s.HeapTrend = s.Get(summary.LiveHeap), &summary.Trend{Course: summary.Level, Seconds: 300}
		}},
		"The Go heap is only 12 MiB":      {keys: keys{summary.LiveHeap: 12 * mib}, known: holding(0.1)},
		"The heap fits":                   {keys: given(large, budget).keys, known: holding(0.6)},
		"GOMEMLIMIT can keep the garbage": {keys: given(budget, keys{summary.LiveHeap: 450 * mib}).keys, known: holding(0.6)},
		"Keep less in memory":             {keys: given(budget, keys{summary.LiveHeap: 700 * mib}).keys, known: holding(0.6)},
		"has 66 MiB, and may be from":     {keys: large, known: func(s *summary.Summary) { s.InUse = new(quantity.Exact(66*mib, "")) }},
	} {
		s := &summary.Summary{}
		for key, value := range f.keys {
			s = s.With(key, quantity.Exact(value, "test"))
		}
		f.known(s)
		if r := Evaluate(s, nil); !strings.Contains(fmt.Sprint(r.Findings, r.Notes), want) {
			t.Errorf("no %q in %v %v", want, r.Findings, r.Notes)
		}
	}
}
