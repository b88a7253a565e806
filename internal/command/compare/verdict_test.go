package compare

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/fixture"
	timed "github.com/gctriage/gctriage/internal/latency"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

const mib = float64(units.MiB)

// A tuning that saves CPU with memory.
var (
	untuned = figures{
		summary.Requests: 1000, summary.Cycles: 400, summary.MarkCPU: 2, summary.ProcessCPU: 10,
		summary.PeakRSS: 50 * mib,
	}
	tuned = figures{
		summary.Requests: 1000, summary.Cycles: 40, summary.MarkCPU: 0.2, summary.ProcessCPU: 7.7,
		summary.PeakRSS: 170 * mib,
	}
)

func (f figures) with(key summary.Key, value float64) figures {
	f = maps.Clone(f)
	f[key] = value
	return f
}

func (f figures) without(keys ...summary.Key) figures {
	f = maps.Clone(f)
	for _, key := range keys {
		delete(f, key)
	}
	return f
}

func judged(t *testing.T, goal model.Goal, before, after Side) *Comparison {
	t.Helper()
	c, err := Compare(before, after)
	if err != nil {
		t.Fatal(err)
	}
	if goal != "" {
		c.JudgeBy(goal)
	}
	if height := c.Document().Brief().Height(); height > document.ScreenLines {
		t.Errorf("the first screen has %d lines:\n%s", height, c.Document().Brief())
	}
	return c
}

type outcome struct {
	verdict  Result
	headline string
	fails    bool
}

func (want outcome) check(t *testing.T, name string, c *Comparison) {
	t.Helper()
	if c.Verdict != want.verdict || !strings.Contains(c.Headline, want.headline) ||
		(c.Regression() != "") != want.fails {
		t.Errorf("%s: got %s, %q and the regression %q; want %+v", name, c.Verdict, c.Headline, c.Regression(), want)
	}
}

func TestGoals(t *testing.T) {
	const cpu, rss, cycles = summary.ProcessCPU, summary.PeakRSS, summary.Cycles
	quiet := figures{summary.Requests: 1, cycles: 0, summary.MarkCPU: 0, summary.PauseTotal: 0, rss: 50 * mib}
	for name, c := range map[string]struct {
		goal          model.Goal
		before, after figures
		want          outcome
	}{
		"a tuning": {
			model.GoalCPU, untuned, tuned, outcome{Better, "It uses 23% less CPU, for 120 MiB more memory.", false},
		},
		"no goal": {
			"", untuned, tuned, outcome{Mixed, "GC uses 90% less CPU, but it uses 120 MiB more memory.", true},
		},
		"the other goal": {model.GoalMemory, untuned, tuned, outcome{Worse, "It uses 120 MiB more memory.", true}},
		"undone for memory": {
			model.GoalMemory, tuned, untuned, outcome{Better, "It uses 120 MiB less memory, but GC uses 10 times",
				false},
		},
		"a price in doubt": {
			model.GoalCPU, untuned, tuned.with(rss, 70*mib), outcome{Better, "for perhaps 20 MiB more memory.", false},
		},
		"a slight price": {
			model.GoalCPU, untuned, tuned.with(rss, 53*mib), outcome{Better, "It uses 23% less CPU.", false},
		},
		"an unknown price": {
			model.GoalCPU, untuned, tuned.without(rss), outcome{Better, "Its price in memory is not known.", false},
		},
		"only the collector's CPU": {
			model.GoalCPU, untuned.without(cpu), tuned, outcome{Better, "GC uses 90% less CPU, for 120 MiB", false},
		},
		"a price for nothing": {
			model.GoalCPU, untuned, untuned.with(rss, 170*mib), outcome{Worse, "no change in CPU", true},
		},
		"one run's equal CPU": {
			model.GoalCPU, untuned, tuned.with(cpu, 10), outcome{Inconclusive, "cannot show", true},
		},
		"more CPU, less of it in GC": {
			model.GoalCPU, untuned, tuned.with(cpu, 11), outcome{Inconclusive, "10% more CPU, but that may be chance",
				true},
		},
		"a fall of under 5%": {
			model.GoalCPU, untuned, tuned.with(cpu, 9.6), outcome{Better, "GC uses 90% less", false},
		},
		"a fall that GC does not explain": {
			model.GoalCPU, untuned.with(summary.MarkCPU, 0.9), tuned, outcome{Better, "GC uses 78% less", false},
		},
		"marking that mostly waited": {
			model.GoalCPU, untuned.with(summary.CPUWaitShare, 0.8), tuned, outcome{Better, "GC uses 90% less", false},
		},
		"a saving too small to show": {
			model.GoalCPU, untuned.with(summary.MarkCPU, 0.1), tuned.with(summary.MarkCPU, 0.01).with(rss, 50*mib),
			outcome{Inconclusive, "may be chance", false},
		},
		"collections alone": {
			model.GoalCPU, untuned.without(cpu, summary.MarkCPU, rss), tuned, outcome{Inconclusive,
				"do not measure CPU", true},
		},
		"pauses are not latency": {
			model.GoalLatency, untuned.with(summary.PauseMax, 0.1), tuned.with(summary.PauseMax, 0.001).with(rss,
				50*mib),
			outcome{Inconclusive, "do not measure request latency", true},
		},
		"latency": {
			model.GoalLatency, untuned.with(summary.P99, 0.03), tuned.with(summary.P99, 0.001),
			outcome{Better, "Request p99 is 1 ms instead of 30 ms, for 120 MiB more memory.", false},
		},
		"equal totals of unequal recordings": {
			model.GoalCPU, figures{cpu: 10, summary.Duration: 10}, figures{cpu: 10, summary.Duration: 60},
			outcome{Inconclusive, "cannot show", false},
		},
		"a shorter recording": {
			model.GoalCPU, figures{cycles: 6000, cpu: 60, summary.Duration: 60}, figures{cycles: 100, cpu: 5,
				summary.Duration: 10},
			outcome{Better, "It uses 50% less CPU per second.", false},
		},
		"a first collection": {
			"", quiet, quiet.with(cycles, 1).with(summary.MarkCPU, 0.01), outcome{Inconclusive,
				"No change is confirmed.", true},
		},
		"a first collection, with a goal": {
			model.GoalMemory, quiet, quiet.with(cycles, 1), outcome{Same, "no change", false},
		},
		"four collections": {"", quiet, quiet.with(cycles, 4), outcome{Worse, "4 instead of 0", true}},
	} {
		got := judged(t, c.goal, side(c.before), side(c.after))
		c.want.check(t, name, got)
		if got.Verdict == Inconclusive && got.Next == "" {
			t.Errorf("%s: no next step", name)
		}
	}
}

func TestLessLoadIsNoGain(t *testing.T) {
	under := func(f figures, requests float64) Side {
		s := side(f.without(summary.Requests).with(summary.Allocated, 100*mib))
		s.Runs[0].Latency = &timed.Latency{Length: 5 * time.Second, Requests: new(quantity.Exact(requests, "trace"))}
		return s
	}
	for requests, want := range map[float64]Result{1300: Inconclusive, 2400: Better, 5000: Better} {
		c := judged(t, model.GoalCPU, under(untuned, 2500), under(tuned, requests))
		if c.Verdict != want || strings.Contains(c.Headline, "from 500 to 260 requests a second") != (want != Better) {
			t.Errorf("with %v requests: got %s, %q", requests, c.Verdict, c.Headline)
		}
	}
}

func TestADangerIsNeverASuccess(t *testing.T) {
	ended := func(f figures, how summary.Ending) Side {
		s := side(f)
		s.Runs[0].Summary.Ended = how
		return s
	}
	budget := func(size float64) Side { return side(tuned.with(summary.MemoryBudget, size*mib)) }
	leaking := func(f figures) Side {
		s := side(f)
		s.Runs[0].Findings = analysed(t, leak).Runs[0].Findings
		return s
	}
	for name, c := range map[string]struct {
		before, after Side
		want          outcome
	}{
		"killed": {
			side(untuned), ended(tuned, summary.KilledForMemory), outcome{Worse, "killed for lack of memory", true},
		},
		"crashed": {side(untuned), ended(tuned, summary.Crashed), outcome{Worse, "crashed", true}},
		"crashed as before": {
			ended(untuned, summary.Crashed), ended(tuned, summary.Crashed), outcome{Mixed, "crashed", true},
		},
		"over the budget": {
			side(untuned), budget(169), outcome{Mixed, "170 MiB of memory, and its budget is 169 MiB", true},
		},
		"at the budget": {side(untuned), budget(170), outcome{Better, "23% less CPU", false}},
		"a new leak":    {side(untuned), leaking(tuned), outcome{Mixed, "It is not safe.", true}},
		"an old leak":   {leaking(untuned), leaking(tuned), outcome{Better, "23% less CPU", false}},
		"killed before": {ended(tuned, summary.Killed), side(untuned), outcome{Inconclusive, "more work", true}},
	} {
		got := judged(t, model.GoalCPU, c.before, c.after)
		c.want.check(t, name, got)
		if len(got.Dangers) > 0 && got.Title().Tone == document.Good {
			t.Errorf("%s: the title has the colour of a success", name)
		}
	}
	// The gate without a goal goes by rows alone.
	outcome{Worse, "crashed", false}.check(t, "no goal", judged(t, "", side(tuned), ended(tuned, summary.Crashed)))
}

var leak = fixture.Service{Live: func(seconds float64) float64 { return 100 + seconds }, Rate: 200, Cycles: 100}

func analysed(t *testing.T, service fixture.Service) Side {
	t.Helper()
	r, err := report.Analyze([]*recording.Recording{service.Recording()}, report.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return Side{Runs: r.Processes}
}

func TestALeakIsGoneOnlyIfItWouldHaveShown(t *testing.T) {
	for cycles, want := range map[int]bool{100: true, 2: false} {
		fixed := fixture.Service{Live: fixture.Steady(100), Rate: 200, Cycles: cycles}
		c := judged(t, model.GoalMemory, analysed(t, leak), analysed(t, fixed))
		if strings.Contains(c.Headline, "The leak is gone.") != want || want && c.Verdict != Better {
			t.Errorf("%d cycles after: %s, %q", cycles, c.Verdict, c.Headline)
		}
	}
}

func benchmarks(n int, make func(i int) recording.Benchmark) Side {
	s := side(figures{})
	for i := range n {
		b := make(i)
		b.Name, b.Package, b.Procs = fmt.Sprint("Benchmark", i), fmt.Sprint("p", i%7), 1
		s.Runs[0].Summary.Benchmarks = append(s.Runs[0].Summary.Benchmarks, b)
	}
	return s
}

func TestGoalsOfBenchmarks(t *testing.T) {
	all := func(n int, seconds float64, bytes ...float64) Side {
		return benchmarks(n, func(i int) recording.Benchmark {
			b := recording.Benchmark{SecondsPerOp: runs{seconds, seconds * 1.001, seconds * 1.002, seconds * 1.003}}
			if bytes != nil {
				b.BytesPerOp = runs{bytes[i%len(bytes)]}
			}
			return b
		})
	}
	for name, c := range map[string]struct {
		goal          model.Goal
		before, after Side
		want          outcome
	}{
		"faster": {
			model.GoalCPU, all(1, 2, 100), all(1, 1, 150),
			outcome{Better, "Benchmark0 takes 50% less time, but allocates 50% more bytes.", false},
		},
		"larger": {model.GoalMemory, all(1, 2, 100), all(1, 1, 150), outcome{Worse, "50% more bytes", true}},
		"both ways": {
			model.GoalMemory, all(60, 1, 100), all(60, 1, 50, 150), outcome{Mixed, "30 got better and 30 worse", true},
		},
		"no -benchmem": {model.GoalMemory, all(1, 2), all(1, 1), outcome{Inconclusive, "do not measure memory", true}},
	} {
		c.want.check(t, name, judged(t, c.goal, c.before, c.after))
	}
}
