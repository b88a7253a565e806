package tune

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
)

func wantOutcome(t *testing.T, r *Result, outcome Outcome, words string) {
	t.Helper()
	text := r.Headline + " " + strings.Join(r.Notes, " ")
	recommends := outcome == Confirmed || outcome == Fits
	if r.Outcome != outcome || !strings.Contains(text, words) || (r.Recommendation != nil) != recommends {
		t.Fatalf("outcome %s, recommendation %v, %q; want %s with %q", r.Outcome, r.Recommendation, text, outcome, words)
	}
	wantOneScreen(t, r)
	if _, err := json.Marshal(r); err != nil {
		t.Error(err)
	}
}

func TestClearGain(t *testing.T) {
	r := typical().tune(t, 1, usualOptions)
	wantOutcome(t, r, Confirmed, "of its CPU, measured")
	best := r.Recommendation
	if best.Setting.Limit <= 0 || best.Setting.Limit > usualOptions.Memory || best.Ceiling() > float64(usualOptions.Memory) {
		t.Errorf("recommendation %+v, want a limit and memory inside the budget", best)
	}
	lower := r.Candidates[0]
	if lower.Setting.GOGC >= 100 || lower.Status != StatusDropped || lower.Runs > 2 {
		t.Errorf("first candidate %+v, want a lower GOGC that was dropped early", lower)
	}
	for _, c := range r.Candidates {
		if c.Predicted[Cycles].Basis != quantity.Predicted || c.Measured[Cycles].Basis != quantity.Measured {
			t.Errorf("%v: predicted %v, measured %v; want both", c.Setting, c.Predicted, c.Measured)
		}
	}
	confirming := slices.DeleteFunc(slices.Clone(r.Runs), func(run Run) bool { return run.Phase != PhaseConfirm })
	if len(confirming) != 2*r.Confirmation.Pairs || confirming[0].Baseline == confirming[2].Baseline {
		t.Errorf("%d confirming runs for %d pairs; want two each, in alternating order", len(confirming), r.Confirmation.Pairs)
	}
	if n := len(r.Rollout); n < 2 || r.Rollout[0].Setting.GOGC != 200 || r.Rollout[n-1].Setting != best.Setting {
		t.Errorf("rollout %+v, want doublings from 200 to %v", r.Rollout, best.Setting)
	}
}

func TestRolloutSkipsStagesThatTheLimitMakesAlike(t *testing.T) {
	p, budget := typical(), 100*units.MiB
	c := newCurve(observation{summary: p.summary(t, unchanged, unchanged, budget), values: map[Metric]float64{CPU: 1}}, budget)
	var got []int
	for _, stage := range c.rollout(gc.Setting{GOGC: 3200, Limit: 80 * units.MiB}) {
		got = append(got, stage.Setting.GOGC)
	}
	if want := []int{200, 400, 3200}; !slices.Equal(got, want) {
		t.Errorf("stages %v, want %v", got, want)
	}
}

func TestCountsCanBeCertainWhileTimeIsNot(t *testing.T) {
	p := typical()
	p.markWeight, p.pageCost, p.noise = 0, 0, 0.15
	r := p.tune(t, 3, usualOptions)
	wantOutcome(t, r, Inconclusive, "best candidate")
	for _, c := range r.Confirmation.Changes {
		if (c.Metric == Cycles && !c.Certain) || (c.Metric == CPU && c.Certain) {
			t.Errorf("%s: certain is %v", c.Metric, c.Certain)
		}
	}
}

func TestMemoryGoal(t *testing.T) {
	p, opts := typical(), usualOptions
	p.live, p.allocated, p.work, opts.Goal = 100, 2000, 2, model.GoalMemory
	r := p.tune(t, 1, opts)
	wantOutcome(t, r, Confirmed, "of memory (")
	before, _, _ := p.truth(unchanged)
	if after, _, _ := p.truth(r.Recommendation.Setting); r.Recommendation.Setting.GOGC >= 100 || after > (cpuAllowance+0.05)*before {
		t.Errorf("%v costs %.2f times the CPU; want a lower GOGC within the allowance", r.Recommendation.Setting, after/before)
	}
}

func TestSettingsThatFailAreDisqualified(t *testing.T) {
	for kind, reason := range map[failure]string{crashed: "status 3", unfinished: "hung", overBudget: "memory budget"} {
		p := typical()
		p.trouble = func(s gc.Setting) failure {
			if s.GOGC > 200 {
				return kind
			}
			return noFailure
		}
		r := p.tune(t, 1, usualOptions)
		wantOutcome(t, r, Confirmed, "GOGC=200")
		last := r.Candidates[len(r.Candidates)-1]
		if last.Status != StatusDisqualified || last.Runs != 1 || !strings.Contains(last.Reason, reason) {
			t.Errorf("highest candidate %+v, want it disqualified at once with %q", last, reason)
		}
	}
}

func TestWinnerThatFailsLateIsReplaced(t *testing.T) {
	p := typical()
	first := p.tune(t, 1, usualOptions)
	runs := 0
	p.trouble = func(s gc.Setting) failure {
		if runs++; runs >= len(first.Runs)-2 && s == first.Recommendation.Setting {
			return crashed
		}
		return noFailure
	}
	r := p.tune(t, 1, usualOptions)
	if r.Recommendation == nil || r.Recommendation.Setting == first.Recommendation.Setting {
		t.Errorf("recommendation %v after %v failed: %s", r.Recommendation, first.Recommendation.Setting, r.Headline)
	}
}

func TestBaselineThatFails(t *testing.T) {
	p := typical()
	p.trouble = func(gc.Setting) failure { return crashed }
	r := p.tune(t, 1, usualOptions)
	wantOutcome(t, r, Failed, "exited with status 3")
	if len(r.Runs) != 1 {
		t.Errorf("%d runs, want 1", len(r.Runs))
	}
}

func TestBaselineOverBudget(t *testing.T) {
	p, opts := typical(), usualOptions
	p.live, opts.Memory = 100, 180*units.MiB
	wantOutcome(t, p.tune(t, 1, opts), Fits, "Stays within")
	opts.Memory = 80 * units.MiB
	wantOutcome(t, p.tune(t, 1, opts), Failed, "no setting that was tried")
}

func TestProgramsThatSetTheirOwn(t *testing.T) {
	for _, gogc := range []int{50, 100, 400, gc.Off} {
		p := typical()
		p.allocated = 300
		p.own = func(s gc.Setting) gc.Setting { return gc.Setting{GOGC: gogc, Limit: s.Limit} }
		for _, goal := range []model.Goal{model.GoalCPU, model.GoalMemory} {
			opts := usualOptions
			opts.Goal = goal
			r := p.tune(t, 1, opts)
			wantOutcome(t, r, NoEffect, "environment has no effect")
			if len(r.Runs) > 5 {
				t.Errorf("own GOGC=%d, goal %s: %d runs, want one round", gogc, goal, len(r.Runs))
			}
		}
	}
	p := typical()
	p.own = func(s gc.Setting) gc.Setting { return gc.Setting{GOGC: s.GOGC, Limit: 40 * units.MiB} }
	wantOutcome(t, p.tune(t, 1, usualOptions), Confirmed, "its own memory limit")
}

// These counts came from a program that obeys its setting, on a very busy machine.
func TestAHandfulOfCyclesShowsNoOverride(t *testing.T) {
	ran := func(cycles, low, high float64) *arm {
		return &arm{
			samples:   []sample{{values: map[Metric]float64{Cycles: cycles}}},
			predicted: map[Metric]quantity.Quantity{Cycles: {Low: low, High: high}},
		}
	}
	e := &experiment{baseline: ran(3, 3, 3), candidates: []*arm{ran(2, 8, 14), ran(2, 1, 4), ran(1, 0, 2)}}
	e.pilot.values = e.baseline.samples[0].values
	if e.environmentIgnored() {
		t.Error("the program was said to ignore its environment")
	}
}

func TestProgramThatNeverCollects(t *testing.T) {
	p := typical()
	p.live, p.allocated = 1, 1
	wantOutcome(t, p.tune(t, 1, usualOptions), NoGain, "never collects")
}

func TestShortOfTime(t *testing.T) {
	for _, c := range []struct {
		work    float64
		outcome Outcome
		words   string
	}{
		{200, Inconclusive, "did not finish within"},
		{70, Inconclusive, "Try --time"},
		{20, Inconclusive, "Try --time"},
		{5, Confirmed, "Saves"},
	} {
		p := typical()
		p.work, p.cycleCost, p.noise = c.work, 0.1, 0.01
		wantOutcome(t, p.tune(t, 1, usualOptions), c.outcome, c.words)
	}
}

func TestInterruptionAtAnyPointGivesAReport(t *testing.T) {
	p := typical()
	for after := 100 * time.Millisecond; after < 15*time.Second; after += 700 * time.Millisecond {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), after)
			defer cancel()
			r, err := runExperiment(ctx, subject{run: p.runner(t, 1, usualOptions.Memory)}, usualOptions)
			if err != nil {
				t.Fatal(err)
			}
			wantOutcome(t, r, Inconclusive, "interrupted")
			if r.Elapsed > after.Seconds() {
				t.Errorf("went on for %v s after an interrupt at %v", r.Elapsed, after)
			}
		})
	}
}

func TestLastWords(t *testing.T) {
	for output, want := range map[string]string{
		"":                                       "",
		"starting\nno such table\n":              ": no such table",
		"bad input\nexit status 1\n":             ": bad input",
		"panic: boom\n\ngoroutine 1:\n\tmain.go": ": panic: boom",
		strings.Repeat("x\n", 1<<20) + "end":     ": end",
	} {
		var l outputTail
		_, _ = l.Write([]byte(output))
		if got := l.quote(); got != want {
			t.Errorf("%.30q: got %q, want %q", output, got, want)
		}
	}
}
