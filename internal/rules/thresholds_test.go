package rules

import (
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/sites"
	"github.com/gctriage/gctriage/internal/summary"
)

// facts are the bare figures that a rule needs, with no recording behind them.
type facts struct {
	keys keys
	// There are so many cycles, a second apart, which each may edit.
	cycles  float64
	each    func(i int, c *gc.Cycle)
	step    float64
	sites   []float64
	release float64
	known   func(*summary.Summary)
}

func (f facts) severity(rule string) Severity {
	release := int(math.Round(f.release))
	s := &summary.Summary{
		Runtime:  gc.Version{Releases: gc.Releases{Oldest: release, Newest: release}},
		Timeline: summary.Timeline{From: "test", Step: units.Bytes(f.step)},
	}
	for i := range int(math.Round(f.cycles)) {
		c := gc.Cycle{
			Number: uint32(100 + i), Start: time.Duration(i) * time.Second, Mark: 10 * ms, BackgroundCPU: 10 * ms, Procs: 4,
			HeapStart: 200 * units.MiB, HeapEnd: 200 * units.MiB, Goal: 200 * units.MiB, Marked: 100 * units.MiB,
			Has: gc.HasStart | gc.HasCPU | gc.HasHeap | gc.HasGoal,
		}
		f.each(i, &c)
		s.Timeline.Cycles = append(s.Timeline.Cycles, c)
	}
	for key, value := range f.keys {
		s = s.With(key, quantity.Exact(value, "test"))
	}
	for _, share := range f.sites {
		s.Sites = append(s.Sites, sites.Site{Share: share})
	}
	if f.known != nil {
		f.known(s)
	}
	if found := find(Evaluate(s, model.New(s)), rule); found != nil {
		return found.Severity
	}
	return silent
}

const silent Severity = "silent"

// given is the keys together, the later ones winning.
func given(all ...keys) facts {
	f := facts{keys: keys{}}
	for _, some := range all {
		maps.Copy(f.keys, some)
	}
	return f
}

func (f facts) over(cycles float64, each func(i int, c *gc.Cycle)) facts {
	f.cycles, f.each = cycles, each
	return f
}

// first edits only so many of the cycles.
func first(n float64, edit func(*gc.Cycle)) func(int, *gc.Cycle) {
	return func(i int, c *gc.Cycle) {
		if float64(i) < math.Round(n) {
			edit(c)
		}
	}
}

func every(edit func(*gc.Cycle)) func(int, *gc.Cycle) { return first(math.Inf(1), edit) }

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// varying sets one key to the value that is tried.
func varying(key summary.Key, others ...keys) func(float64) facts {
	return func(x float64) facts { return given(append(slices.Clone(others), keys{key: x})...) }
}

func withSpare(budget, peak float64, watched time.Duration) facts {
	f := given(keys{summary.MemoryBudget: budget, summary.PeakRSS: 40 * mib, summary.LiveHeap: 10 * mib, summary.Cycles: 100})
	f.known = inFleet(peak, func(s *summary.Service) { s.Watched = watched })
	return f
}

// An edge is a value at which a rule changes its mind. One between two counts is n.5.
type edge struct {
	what         string
	at           float64
	below, above Severity
	facts        func(x float64) facts
}

var (
	costly   = keys{summary.UsedCPUShare: 0.1}
	small    = keys{summary.Cycles: 100, summary.CycleInterval: 0.5, summary.LiveHeap: 30 * mib, summary.LivePeak: 30 * mib}
	large    = keys{summary.Cycles: 100, summary.LiveHeap: 100 * mib, summary.LivePeak: 100 * mib}
	assisted = keys{summary.Cycles: 100, summary.MarkCPU: 10, summary.AssistShare: 0.5}
	limited  = keys{summary.MemoryLimit: 1000 * mib, summary.GOGC: gc.Off, summary.CycleInterval: 1}
	// atLimit frees 10 MiB a cycle.
	atLimit = keys{summary.Cycles: 100, summary.Allocated: 1000 * mib, summary.HeapGoal: 950 * mib}
	budget  = keys{summary.MemoryBudget: 1000 * mib}
)

// marked adds a time of marking, in 100 s on so many processors.
func TestOneCycleInAQuietTraceCostsNothing(t *testing.T) {
	f := given(costly, marked(0.1, 2), keys{summary.Cycles: 1})
	f.known = func(s *summary.Summary) {
		if cost := assess(s, nil); cost.Matters || !cost.Negligible {
			t.Errorf("got %+v, want a negligible cost", cost)
		}
	}
	f.severity("small-heap-churn")
}

func marked(cpu, procs float64) keys {
	return keys{summary.MarkCPU: cpu, summary.Duration: 100, summary.Procs: procs}
}

// squeezed leaves room above the marked heap, and marks for a share of the time.
func squeezed(room, marking float64) func(*gc.Cycle) {
	return func(c *gc.Cycle) { c.Goal, c.Mark = units.Bytes((1+room)*100*mib), seconds(marking) }
}

func spiking(price, interval, procs float64) facts {
	return given(keys{summary.CycleInterval: interval, summary.Procs: procs}).
		over(3, every(func(c *gc.Cycle) { c.BackgroundCPU = seconds(price) }))
}

func overshoot(c *gc.Cycle) { c.HeapEnd = 2 * c.Goal }

func pauseOf12ms(c *gc.Cycle) { c.MarkTermination = 12 * ms }

func onRelease(all ...keys) func(float64) facts {
	return func(x float64) facts {
		f := given(all...)
		f.release = x
		return f
	}
}

// profiled varies the live heap of a heap profile.
func profiled(others ...keys) func(float64) facts {
	return func(x float64) facts {
		f := varying(summary.LiveHeap, others...)(x)
		f.known = holding(0.6)
		return f
	}
}

var edges = map[string][]edge{
	"gc-latency":    gcLatencyEdges,
	"other-latency": otherLatencyEdges,
	"out-of-memory": {
		{"RSS at a SIGKILL", 800 * mib, silent, Critical, func(x float64) facts {
			f := given(budget, keys{summary.PeakRSS: x})
			f.known = ended(summary.Killed)
			return f
		}},
	},
	"goroutine-leak": {
		{"time left", 3600, Critical, Warning, func(x float64) facts {
			f := given(large, limited, keys{summary.Goroutines: 100})
			f.known = piling(summary.Rising, 20*(gc.GoalUnderLimit(1000*mib, 0)-100*mib)/x/2560)
			return f
		}},
	},
	"small-heap-churn": {
		{"live heap", 128 * mib, Warning, silent, varying(summary.LiveHeap, small, costly)},
		{"interval", 2, Warning, silent, varying(summary.CycleInterval, small, costly)},
		{"cycles", 8, silent, Warning, varying(summary.Cycles, small, costly)},
		{"forced cycles", 50, Warning, silent, varying(summary.ForcedCycles, small, costly)},
		// The rest are the edges of the cost, which every rule about CPU shares.
		{"share of used CPU", 0.05, silent, Warning, varying(summary.UsedCPUShare, small)},
		{"severe share of used CPU", 0.4, Warning, Critical, varying(summary.UsedCPUShare, small)},
		{"share of capacity", 0.02, silent, Warning, varying(summary.CapacityShare, small)},
		{"severe share of capacity", 0.3, Warning, Critical, varying(summary.CapacityShare, small)},
		{"lifetime share", 0.02, silent, Warning, varying(summary.LifetimeShare, small)},
		{"used CPU beside capacity", 0.025, silent, Warning, varying(summary.UsedCPUShare, small, keys{summary.CapacityShare: 0.03})},
		{"memory work", 0.2, silent, Warning, varying(summary.ProfileMemoryShare, small, keys{summary.UsedCPUShare: 0.03})},
		{"share with idle marking", 0.05, silent, Warning, func(x float64) facts {
			return given(small, keys{summary.CapacityShare: 0.01}, marked(200*x, 2))
		}},
		{"cores on a wide machine", 0.5, silent, Warning, func(x float64) facts {
			return given(small, keys{summary.CapacityShare: 0.01}, marked(100*x, 64))
		}},
		{"much memory work", 0.3, silent, Warning, varying(summary.ProfileMemoryShare, small, keys{summary.UsedCPUShare: 0.01})},
		{"CPU of an idle process in 100 s", 2, silent, Warning, varying(summary.ProcessCPU, small, costly, marked(5, 2))},
		{"negligible cores", 0.01, silent, Warning, func(x float64) facts { return given(small, costly, marked(100*x, 2)) }},
	},
	"allocation-hotspot": {
		{"share of the hot lines", 0.5, silent, Info, func(x float64) facts { return facts{sites: []float64{0.3, x - 0.3}} }},
		{"share of the hottest", 0.2, silent, Info, func(x float64) facts { return facts{sites: []float64{x, 0.17, 0.17}} }},
		{"lines", 3.5, Info, silent, func(x float64) facts {
			others := math.Round(x) - 1
			return facts{sites: append([]float64{0.25}, slices.Repeat([]float64{0.26 / others}, int(others))...)}
		}},
	},
	"assist-pressure": {
		{"share of marking", 0.4, silent, Warning, varying(summary.AssistShare, assisted)},
		{"cycles", 3, silent, Warning, varying(summary.Cycles, assisted)},
		{"time a cycle", 0.002, silent, Warning, func(x float64) facts { return given(assisted, keys{summary.MarkCPU: 200 * x}) }},
		{"share of capacity", 0.03, silent, Warning, func(x float64) facts {
			return given(assisted, marked(400*x, 2), keys{summary.Cycles: 1e6})
		}},
		{"share of a CPU profile", 0.1, silent, Warning, varying(summary.ProfileMarkShare, keys{summary.AssistShare: 0.5})},
		{"share in each cycle", 1.0 / 3, silent, Warning, func(x float64) facts {
			return given(assisted).over(9, every(func(c *gc.Cycle) { c.AssistCPU, c.BackgroundCPU = seconds(x), seconds(1-x) }))
		}},
		{"share of the cycles", 2.0 / 3, silent, Warning, func(x float64) facts {
			return given(assisted).over(900, first(900*x, func(c *gc.Cycle) { c.AssistCPU = time.Second }))
		}},
	},
	"big-stacks": {
		{"size", 16 * mib, silent, Info, varying(summary.Stacks, keys{summary.LiveHeap: 10 * mib})},
		{"size beside the live heap", 50 * mib, silent, Info, varying(summary.Stacks, large)},
	},
	"costly-mark": {
		{"100 cycles' marking", 50, silent, Info, varying(summary.MarkCPU, large)},
		{"the same, where it matters", 5, silent, Warning, varying(summary.MarkCPU, large, costly)},
		{"objects", 5e6, silent, Info, varying(summary.HeapObjects, large)},
		{"objects, where it matters", 1e6, silent, Warning, varying(summary.HeapObjects, large, costly)},
		{"live heap", 32 * mib, silent, Info, varying(summary.LivePeak, large, keys{summary.MarkCPU: 90})},
	},
	"cpu-contention": {
		{"throttling", 0.2, silent, Warning, varying(summary.ThrottledShare)},
		{"waiting", 0.3, silent, Info, varying(summary.CPUWaitShare, costly)},
		{"much waiting", 0.5, Info, Warning, varying(summary.CPUWaitShare, costly)},
	},
	"cpu-spikes": {
		{"peak", 0.1, silent, Info, func(x float64) facts { return spiking(4*x, 10, 4) }},
		{"high peak", 0.2, Info, Warning, func(x float64) facts { return spiking(4*x, 10, 4) }},
		{"interval", 4, silent, Warning, func(x float64) facts { return spiking(1, x, 4) }},
		{"price", 0.15, silent, Info, func(x float64) facts { return spiking(x, 10, 1) }},
	},
	"forced-cycles": {
		{"count", 3, silent, Info, varying(summary.ForcedCycles, keys{summary.Cycles: 5})},
		{"count of 100", 30, silent, Info, varying(summary.ForcedCycles, keys{summary.Cycles: 100})},
	},
	"goal-overshoot": {
		{"ratio", 1.2, silent, Warning, func(x float64) facts {
			return facts{}.over(5, every(func(c *gc.Cycle) { c.HeapEnd = units.Bytes(x * float64(c.Goal)) }))
		}},
		{"size", 8 * mib, silent, Warning, func(x float64) facts {
			return facts{}.over(5, every(func(c *gc.Cycle) { c.Goal, c.HeapEnd = 10*units.MiB, units.Bytes(10*mib+x) }))
		}},
		{"count", 2.5, silent, Warning, func(x float64) facts { return facts{}.over(5, first(x, overshoot)) }},
		{"count of 1,000", 200, silent, Warning, func(x float64) facts { return facts{}.over(1000, first(x, overshoot)) }},
	},
	"heap-growth": {
		{"time left", 3600, Critical, Warning, func(x float64) facts {
			return given(large, limited, keys{summary.LiveGrowth: (gc.GoalUnderLimit(1000*mib, 0) - 100*mib) / x})
		}},
	},
	"limit-thrash": {
		{"little room", 0.25, Critical, silent, func(x float64) facts { return given(limited).over(9, every(squeezed(x, 0.9))) }},
		{"marking in it", 0.5, silent, Critical, func(x float64) facts { return given(limited).over(9, every(squeezed(0.2, x))) }},
		{"no room", 0.05, Critical, silent, func(x float64) facts { return given(limited).over(9, every(squeezed(x, 0.1))) }},
		{"marking in that", 0.05, silent, Critical, func(x float64) facts { return given(limited).over(9, every(squeezed(0.02, x))) }},
		// The first cycle has none before it, and does not count.
		{"cycles", 5.5, silent, Critical, func(x float64) facts { return given(limited).over(9, first(x, squeezed(0.1, 0.9))) }},
		{"cycles of 1,000, then recovery", 251, Warning, Critical, func(x float64) facts {
			return given(limited).over(1000, first(x, squeezed(0.1, 0.9)))
		}},
		{"room at GOGC=20", 0.1, Critical, silent, func(x float64) facts {
			return given(limited, keys{summary.GOGC: 20}).over(9, every(squeezed(x, 0.9)))
		}},
		{"room with no limit in sight", 0.01, Critical, silent, func(x float64) facts {
			return given(limited, keys{summary.GOGC: 100, summary.MemoryLimit: -1}).over(9, every(squeezed(x, 0.9)))
		}},
		{"heap in a log's steps", 16, silent, Critical, func(x float64) facts {
			f := given(limited, keys{summary.GOGC: 100, summary.MemoryLimit: -1}).over(9, every(squeezed(0, 0.9)))
			f.step = 100 * mib / x
			return f
		}},
		{"goal, in totals", 0.75 * gc.GoalUnderLimit(1000*mib, 0), silent, Critical, varying(summary.HeapGoal, limited, atLimit)},
		{"Go's memory", 900 * mib, silent, Critical, varying(summary.RuntimeMemory, limited, atLimit, keys{summary.HeapGoal: 500 * mib})},
		{"interval", 10, Critical, silent, varying(summary.CycleInterval, limited, atLimit)},
		{"freed by 100 cycles", 19000 * mib, Critical, silent, varying(summary.Allocated, limited, atLimit)},
	},
	"long-pause": {
		{"longest", 0.010, silent, Info, varying(summary.PauseMax)},
		{"long", 0.025, Info, Warning, varying(summary.PauseMax)},
		{"critical", 0.100, Warning, Critical, varying(summary.PauseMax)},
		{"total in 100 s", 10, silent, Warning, varying(summary.PauseTotal, large, marked(1, 2), keys{summary.PauseMax: 0.005})},
		{"cycles that share 20 s", 20_000, Warning, silent, varying(summary.Cycles, marked(1, 2), keys{summary.PauseMax: 0.005, summary.PauseTotal: 20})},
		{"count of 2,000", 100, Info, Warning, func(x float64) facts {
			return given(keys{summary.PauseMax: 0.012}).over(2000, first(x, pauseOf12ms))
		}},
	},
	"oom-risk": {
		{"RSS", 900 * mib, silent, Warning, varying(summary.PeakRSS, budget)},
		{"critical RSS", 980 * mib, Warning, Critical, varying(summary.PeakRSS, budget)},
		{"mapped files", 50 * mib, Warning, silent, varying(summary.FileRSS, budget, keys{summary.PeakRSS: 950 * mib})},
		{"a limit that guards", 950 * mib, silent, Warning, varying(summary.MemoryLimit, budget, large, keys{summary.PeakRSS: 930 * mib})},
	},
	"large-heap": {
		{"live heap without a budget", 64 * mib, silent, Info, profiled()},
		{"live heap that doubles", gc.GoalUnderLimit(900*mib, 0) / 2, silent, Warning, profiled(budget)},
		{"live heap at GOGC=300", gc.GoalUnderLimit(900*mib, 0) / 4, silent, Warning, profiled(budget, keys{summary.GOGC: 300})},
		{"live heap under a limit", 600 * mib, silent, Warning, profiled(budget, keys{summary.MemoryLimit: 900 * mib})},
		{"live heap that fills the budget", 900 * mib, Warning, Critical, profiled(budget)},
	},
	"unexplained-rss": {
		{"RSS over a goal of 200 MiB", 350 * mib, silent, Warning, varying(summary.PeakRSS, keys{summary.HeapGoal: 200 * mib})},
		{"RSS over a goal of 10 MiB", 74 * mib, silent, Warning, varying(summary.PeakRSS, keys{summary.HeapGoal: 10 * mib})},
		{"stacks", 50 * mib, Warning, silent, varying(summary.Stacks, keys{summary.HeapGoal: 100 * mib, summary.PeakRSS: 350 * mib})},
	},
	"worse-after-rollout": {
		{"figures that rose", 0.5, silent, Warning, func(n float64) facts {
			return facts{known: inFleet(0, rolledOut(slices.Repeat([]summary.Change{{Measure: summary.LiveHeap}}, int(math.Round(n)))...))}
		}},
	},
	"spare-memory": {
		{"twice the smaller limit", 1280 * mib, silent, Info, func(x float64) facts { return withSpare(x, 400, time.Hour) }},
		{"enough to give back", 384 * mib, silent, Info, func(x float64) facts { return withSpare(x, 50, time.Hour) }},
		{"time watched", 1800, silent, Info, func(x float64) facts { return withSpare(4096*mib, 400, seconds(x)) }},
	},
	"old-runtime": {
		{"pauses", 13.5, Info, silent, onRelease(keys{summary.PauseMax: 0.05})},
		{"RSS", 15.5, Info, silent, onRelease(keys{summary.HeapGoal: 10 * mib, summary.PeakRSS: 900 * mib})},
		{"assists", 17.5, Info, silent, onRelease(assisted)},
		{"churn", 18.5, Info, silent, onRelease(small, costly)},
		{"throttling", 24.5, Info, silent, onRelease(keys{summary.ThrottledShare: 0.5})},
		{"marking", 25.5, Info, silent, onRelease(large, keys{summary.MarkCPU: 90})},
	},
}

func TestEachSideOfEveryThreshold(t *testing.T) {
	for _, rule := range All() {
		if len(edges[rule.ID]) == 0 {
			t.Errorf("%s has no edges", rule.ID)
		}
		for _, e := range edges[rule.ID] {
			for x, want := range map[float64]Severity{0.99 * e.at: e.below, 1.01 * e.at: e.above} {
				if got := e.facts(x).severity(rule.ID); got != want {
					t.Errorf("%s, %s at %.4g: got %s, want %s", rule.ID, e.what, x, got, want)
				}
			}
		}
	}
}
