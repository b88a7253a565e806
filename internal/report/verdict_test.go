package report

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

func TestHealthyOnlyWhereTheQuestionWasAnswered(t *testing.T) {
	logOf := func(service fixture.Service, edit func(*summary.Summary)) *summary.Summary {
		s, err := summary.Build(service.Recording(), summary.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if edit != nil {
			edit(s)
		}
		return s
	}
	profile := new(summary.Summary).With(summary.UsedCPUShare, quantity.Exact(0.01, "cpu profile"))
	wide := fixture.Service{Live: fixture.Steady(900), Rate: 6000, Price: 45 * time.Millisecond, Procs: 64}
	for name, test := range map[string]struct {
		s    *summary.Summary
		goal model.Goal
		want Verdict
		says string
	}{
		"a calm log":           {logOf(fixture.Service{}, nil), "", Healthy, "not your problem"},
		"a CPU profile":        {profile, "", Healthy, "not your problem"},
		"asked about latency":  {profile, model.GoalLatency, Unknown, "pauses"},
		"asked about memory":   {profile, model.GoalMemory, Unknown, "grows"},
		"asked about a budget": {profile.With(summary.MemoryBudget, quantity.Exact(1<<30, "test")), "", Unknown, "budget"},
		"a third of a core":    {logOf(wide, nil), "", Unknown, "may be expensive"},
		"killed":               {logOf(fixture.Service{}, func(s *summary.Summary) { s.Ended = summary.Killed }), "", Unknown, "was killed"},
		"a doubtful rise":      {logOf(fixture.Service{}, func(s *summary.Summary) { s.HeapTrend.Course = summary.Unsure }), "", Unknown, "rising"},
	} {
		if p := Judge(test.s, Options{Goal: test.goal}); p.Verdict != test.want || !strings.Contains(p.Headline, test.says) {
			t.Errorf("%s: got %s, %q; want %s, with %q", name, p.Verdict, p.Headline, test.want, test.says)
		}
	}
	if p := Judge(profile, Options{}); !slices.Equal(p.Checked, []rules.Question{rules.CPUCost}) || !slices.Contains(p.Unchecked, rules.HeapGrowth) {
		t.Errorf("a CPU profile checked %q, and left %q", p.Checked, p.Unchecked)
	}
}

func TestWhatMayBeALeakGetsNoHigherGOGC(t *testing.T) {
	few := func(s *summary.Summary) {
		s.GoroutineTrend = &summary.Trend{Course: summary.Rising, Last: 80, Seconds: 20}
	}
	for name, test := range map[string]struct {
		budget  units.Bytes
		edit    func(*summary.Summary)
		setting bool
	}{
		"a doubtful rise":                  {units.GiB, func(s *summary.Summary) { s.HeapTrend.Course = summary.Unsure }, false},
		"a few goroutines":                 {units.GiB, few, false},
		"those, and garbage at the budget": {230 * units.MiB, few, true},
		"a kill":                           {320 * units.MiB, func(s *summary.Summary) { s.Ended = summary.KilledForMemory }, true},
	} {
		s, err := summary.Build(fixture.Service{Rate: 300, Price: 40 * time.Millisecond}.Recording(), summary.Options{Memory: test.budget, GoVersion: "go1.26"})
		if err != nil {
			t.Fatal(err)
		}
		test.edit(s)
		if best := Judge(s, Options{}).Recommendation; (best != nil) != test.setting || best != nil && best.Setting.GOGC > 100 {
			t.Errorf("%s: got %+v", name, best)
		}
	}
}
