package report

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/summary"
)

func TestAnIncidentThatHasPassed(t *testing.T) {
	// The heap grew for ten minutes, and then stayed level for far longer.
	rec := fixture.Service{Live: func(seconds float64) float64 { return 100 + min(seconds-600, 600)/2 },
		Cycles: 400}.Recording()
	early := &recording.Recording{Log: &recording.Log{Cycles: rec.Log.Cycles[:20]}}
	judge := func(opts summary.Options) (p Process, growth []string) {
		r, err := Analyze([]*recording.Recording{rec}, Options{Options: opts})
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range r.Processes[0].Findings {
			if f.Rule == "heap-growth" {
				growth = append(growth, f.Message)
			}
		}
		return r.Processes[0], growth
	}
	if _, growth := judge(summary.Options{}); growth != nil {
		t.Fatalf("the whole recording shows %q", growth)
	}
	taken := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	rec.Captures = slices.Repeat([]recording.Capture{{Taken: taken, Alone: early,
		MemoryBudget: new(64 * units.GiB)}}, 2)
	p, growth := judge(summary.Options{})
	if len(growth) != 1 || !strings.Contains(growth[0], "capture of 2026-01-02 03:04:05") ||
		!strings.HasPrefix(p.Headline, "At 2026-01-02 03:04:05") || p.Summary.Text(summary.MemoryBudget) != "64 GiB" {
		t.Errorf("got %q, %q and a budget of %s", p.Headline, growth, p.Summary.Text(summary.MemoryBudget))
	}
	p, growth = judge(summary.Options{Memory: 8 * units.GiB, Since: time.Hour})
	if growth != nil || p.Summary.Text(summary.MemoryBudget) != "8 GiB" {
		t.Errorf("with flags, got %q and a budget of %s", growth, p.Summary.Text(summary.MemoryBudget))
	}
}

func TestAProcessThatLastCapturedItselfNearAKillIsNotHealthy(t *testing.T) {
	for last, want := range map[recording.Trigger]Verdict{recording.OnMemory: Unknown, recording.OnSurvival: Healthy} {
		rec := fixture.Service{Live: fixture.Steady(100), Cycles: 400}.Recording()
		for _, why := range []recording.Trigger{recording.OnMemory, last} {
			rec.Captures = append(rec.Captures, recording.Capture{
				Inside: true, Alone: &recording.Recording{Log: rec.Log}, Reasons: []recording.Reason{{Trigger: why}},
			})
		}
		r, err := Analyze([]*recording.Recording{rec}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if p := r.Processes[0]; p.Verdict != want || strings.Contains(p.Headline, "last capture") != (want == Unknown) {
			t.Errorf("after a capture for %s: got %s, %q", last, p.Verdict, p.Headline)
		}
	}
}
