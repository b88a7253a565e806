package compare

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/sites"
	"github.com/gctriage/gctriage/internal/summary"
)

type figures map[summary.Key]float64

func side(runs ...figures) (s Side) {
	for _, run := range runs {
		sum := &summary.Summary{Name: "run"}
		for key, value := range run {
			sum = sum.With(key, quantity.Exact(value, "test"))
		}
		s.Runs = append(s.Runs, report.Process{Summary: sum})
	}
	return s
}

func rowOf(t *testing.T, before, after Side, key summary.Key) Row {
	t.Helper()
	c, err := Compare(before, after)
	if err != nil {
		t.Fatal(err)
	}
	return c.Rows[slices.IndexFunc(c.Rows, func(r Row) bool { return r.Key == key })]
}

func TestOneRunASide(t *testing.T) {
	const cycles, cpu, requests, seconds = summary.Cycles, summary.MarkCPU, summary.Requests, summary.Duration
	const pause = summary.PauseTotal
	for name, c := range map[string]struct {
		before, after figures
		key           summary.Key
		want          Result
	}{
		"fewer cycles for the same work": {
			figures{cycles: 2551, requests: 1e4}, figures{cycles: 1402, requests: 1e4}, cycles, Better,
		},
		"more cycles for more work": {
			figures{cycles: 100, requests: 1e4}, figures{cycles: 200, requests: 2e4}, cycles, Same,
		},
		"as many cycles for less work": {
			figures{cycles: 100, requests: 2e4}, figures{cycles: 100, requests: 1e4}, cycles, Worse,
		},
		"a longer recording": {
			figures{cycles: 100, seconds: 10}, figures{cycles: 600, seconds: 60}, cycles, Inconclusive,
		},
		"a log that was left running": {
			figures{cycles: 100, seconds: 10, summary.Allocated: 1e9}, figures{cycles: 105, seconds: 600,
				summary.Allocated: 1e9}, seconds, Inconclusive,
		},
		"a cycle more or less": {
			figures{cycles: 4, requests: 1}, figures{cycles: 6, requests: 1}, cycles, Inconclusive,
		},
		"a time alone": {
			figures{cycles: 30, cpu: 1, requests: 1}, figures{cycles: 30, cpu: 2, requests: 1}, cpu, Inconclusive,
		},
		"a vast change in a time alone": {
			figures{cycles: 30, cpu: 1, requests: 1}, figures{cycles: 30, cpu: 9, requests: 1}, cpu, Worse,
		},
		"a time that a count explains": {
			figures{cycles: 30, cpu: 1, requests: 1}, figures{cycles: 70, cpu: 2, requests: 1}, cpu, Worse,
		},
		"pauses from counters alone": {
			figures{cycles: 30, pause: 1, requests: 1}, figures{cycles: 30, pause: 9, requests: 1}, pause, Inconclusive,
		},
		"a figure that one side lacks": {figures{cycles: 30, cpu: 1}, figures{cycles: 30}, cpu, Inconclusive},
	} {
		if row := rowOf(t, side(c.before), side(c.after), c.key); row.Result != c.want || row.P != nil {
			t.Errorf("%s: %s with p %v, want %s without", name, row.Result, row.P, c.want)
		}
	}
}

func TestALargeUnconfirmedRiseIsSuspect(t *testing.T) {
	before := side(figures{summary.Cycles: 100, summary.MarkCPU: 1, summary.Requests: 1})
	after := side(figures{summary.Cycles: 50, summary.MarkCPU: 3, summary.Requests: 1})
	if row := rowOf(t, before, after, summary.MarkCPU); row.Result != Inconclusive || !row.Suspect {
		t.Errorf("three times the marking in half the cycles: %+v", row)
	}
}

func noisyRuns(random *rand.Rand, cpu float64) Side {
	runs := make([]figures, 5)
	for i := range runs {
		runs[i] = figures{summary.Requests: 1000}
		for _, m := range measures {
			runs[i][m.key] = 1e9 * math.Exp(0.01*random.NormFloat64())
			if m.noise.timed {
				runs[i][m.key] = math.Exp(0.05 * random.NormFloat64())
			}
		}
		runs[i][summary.MarkCPU] *= cpu
	}
	return side(runs...)
}

func TestSeveralRunsFindAChangeButRarelyNoise(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	const trials = 200
	alarms, found := 0, 0
	for range trials {
		c, err := Compare(noisyRuns(random, 1), noisyRuns(random, 1))
		if err != nil {
			t.Fatal(err)
		}
		alarms += min(1, len(c.With(Worse)))
		if row := rowOf(t, noisyRuns(random, 1), noisyRuns(random, 1.3), summary.MarkCPU); row.Result == Worse &&
			row.P != nil {
			found++
		}
	}
	if alarms > trials/20 || found < trials*9/10 {
		t.Errorf("in %d trials: %d false regressions, and 30%% more CPU found %d times", trials, alarms, found)
	}
}

func TestSitesAreMatchedAcrossMovedLines(t *testing.T) {
	before, after := side(figures{summary.Requests: 10}), side(figures{summary.Requests: 20})
	before.Runs[0].Sites = []sites.Site{{Function: "search", Line: 5, Bytes: 80 * units.MiB}, {Function: "render",
		Line: 9, Bytes: 20 * units.MiB}}
	after.Runs[0].Sites = []sites.Site{{Function: "render", Line: 12, Bytes: 40 * units.MiB}}
	c, err := Compare(side(figures{summary.Requests: 10}), after)
	if err == nil {
		t.Fatalf("sides with nothing in common gave %+v", c)
	}
	changes := changedSites(before, after, true)
	if len(changes) != 1 || changes[0].Function != "search" || *changes[0].Before != float64(8*units.MiB) ||
		changes[0].After != nil {
		t.Errorf("changes %+v", changes)
	}
}

func TestOneRunsPausesCountOnlyIfTheUsualOneGrew(t *testing.T) {
	pausing := func(cycles int) Side {
		rec := fixture.Service{}.Recording()
		for i := range cycles {
			rec.Log.Cycles[i].MarkTermination = 40 * time.Millisecond
		}
		s, err := summary.Build(rec, summary.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return Side{Runs: []report.Process{{Summary: s}}}
	}
	for cycles, want := range map[int]Result{3: Inconclusive, 40: Worse} {
		if row := rowOf(t, pausing(0), pausing(cycles), summary.PauseMax); row.Result != want {
			t.Errorf("%d long pauses: %s, want %s", cycles, row.Result, want)
		}
	}
}

func TestRoundingOfTheLogsPercentageIsNoRegression(t *testing.T) {
	printing := func(share float64) Side {
		s := side(make([]figures, 5)...)
		for i, run := range s.Runs {
			s.Runs[i].Summary = run.Summary.With(summary.LifetimeShare, quantity.Between(share, share, share+0.01,
				quantity.Measured, "test"))
		}
		return s
	}
	for share, want := range map[float64]Result{0.02: Inconclusive, 0.03: Worse} {
		if row := rowOf(t, printing(0.01), printing(share), summary.LifetimeShare); row.Result != want {
			t.Errorf("from 1%% to %v: %s, want %s", share, row.Result, want)
		}
	}
}
