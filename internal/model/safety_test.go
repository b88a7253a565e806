package model

import (
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/summary"
)

// These tests hold the sums. Whether they keep a process alive is for the kernel to
// say, in e2e/safety and bench/safety.

const container = 256 * units.MiB

func inContainer(t *testing.T, live float64, cycles int, known map[summary.Key]float64) *Model {
	t.Helper()
	rec := fixture.Service{Live: fixture.Steady(live), Rate: 300, Price: 20 * time.Millisecond, Procs: 2, Cycles: cycles}.Recording()
	rec.Log.Releases.Oldest = 26
	s := summarize(t, rec, container)
	for key, size := range known {
		s = s.With(key, quantity.Exact(size*mib, "test"))
	}
	return New(s)
}

func TestTheLimitLeavesRoom(t *testing.T) {
	type known = map[summary.Key]float64
	for name, test := range map[string]struct {
		model *Model
		limit units.Bytes // MiB
		says  string
	}{
		"a quarter outside Go": {inContainer(t, 10, 1000, nil), 172, "at most 64 MiB outside Go"},
		"a little, measured":   {inContainer(t, 10, 1000, known{summary.OutsideGo: 4, summary.PeakRSS: 30}), 226, ""},
		"much, measured":       {inContainer(t, 10, 1000, known{summary.OutsideGo: 100, summary.PeakRSS: 130}), 131, "100 MiB outside Go"},
		"a burst":              {inContainer(t, 10, 1000, known{summary.Burst: 60}), 112, "a burst of 60 MiB"},
		"a burst, survived":    {inContainer(t, 10, 1000, known{summary.Burst: 85, summary.HeapPeak: 210}), 125, "It leaves only"},
		"a peak from " +
			"elsewhere": {inContainer(t, 10, 1000, known{summary.HeapPeak: 300}), 172, "at most 64 MiB"},
		"ten cycles":                    {inContainer(t, 10, 10, nil), 157, "Record for longer"},
		"four cycles":                   {inContainer(t, 10, 4, nil), 121, "Record for longer"},
		"a heap that needs the quarter": {inContainer(t, 135, 1000, nil), 204, "It leaves only"},
	} {
		advice := test.model.Recommend(GoalCPU, true)
		advice.Notes = append(advice.Notes, advice.Reserves...)
		if advice.Best == nil {
			t.Errorf("%s: no advice: %q", name, advice.Notes)
		} else if got := advice.Best.Setting.Limit; got != test.limit*units.MiB || !strings.Contains(strings.Join(advice.Notes, " "), test.says) {
			t.Errorf("%s: got %v and %q, want %d MiB and %q", name, got, advice.Notes, test.limit, test.says)
		}
	}
}

func TestEveryCallerSharesTheJudgement(t *testing.T) {
	m := inContainer(t, 10, 1000, map[summary.Key]float64{summary.Burst: 60})
	best := m.Recommend(GoalCPU, true).Best
	for _, p := range m.SafeSettings(float64(container)) {
		if p.Setting.Limit != best.Setting.Limit || len(p.Warnings) > 0 {
			t.Errorf("tune would try %v, with %q, beside the advice of %v", p.Setting, p.Warnings, best.Setting)
		}
	}
	slider := m.Predict(gc.Setting{GOGC: gc.Off, Limit: best.Setting.Limit + 16*units.MiB})
	if len(slider.Warnings) != 1 || !strings.Contains(slider.Warnings[0], "not safe") {
		t.Errorf("%v: got the warnings %q", slider.Setting, slider.Warnings)
	}
}

func TestTrialsTakeMappedFilesAsTheMargin(t *testing.T) {
	for name, test := range map[string]struct {
		outside, files, burst float64
		advised, tried        units.Bytes // MiB
	}{
		"no files":                        {60, 0, 0, 171, 171},
		"a few files are not all of it":   {60, 10, 0, 171, 180},
		"many files must stay resident":   {60, 60, 0, 171, 196},
		"so they must beside a burst too": {60, 60, 40, 131, 156},
	} {
		m := inContainer(t, 10, 1000, map[summary.Key]float64{
			summary.OutsideGo: test.outside, summary.FileRSS: test.files, summary.Burst: test.burst, summary.PeakRSS: 85,
		})
		tried, advised := m.ForTrials().SafeSettings(float64(container)), m.Recommend(GoalCPU, true).Best
		last := tried[len(tried)-1]
		if advised.Setting.Limit != test.advised*units.MiB || last.Setting.Limit != test.tried*units.MiB ||
			len(last.Warnings) > 0 {
			t.Errorf("%s: advised %v and tried %v with %q, want %d and %d MiB",
				name, advised.Setting, last.Setting, last.Warnings, test.advised, test.tried)
		}
	}
}

func TestNoSettingHoldsBackABlock(t *testing.T) {
	for budget, want := range map[units.Bytes]bool{100: false, 180: true, 400: false} {
		m := New(summarize(t, fixture.Blocks{Size: 100, Cycles: 30}.Recording(), budget*units.MiB))
		if _, _, overruns := m.BurstOverruns(float64(budget * units.MiB)); overruns != want {
			t.Errorf("blocks of 100 MiB in %d MiB: got overruns %v", budget, overruns)
		}
		if p := m.Predict(gc.Setting{GOGC: 25, Limit: 130 * units.MiB}); p.PeakRSS.Value < 200*mib {
			t.Errorf("%v: two blocks of 100 MiB take %v", p.Setting, units.Bytes(p.PeakRSS.Value))
		}
	}
}

func TestALimitReturnsIdlePagesButNotFragmentation(t *testing.T) {
	// Both have 100 MiB live, a goal of 200, and 300 MiB more.
	under := func(inUse, idle units.Bytes) Prediction {
		size := func(n units.Bytes) *units.Bytes { return new(n * units.MiB) }
		m := New(summarize(t, &recording.Recording{Scrapes: []recording.Scrape{{
			From: recording.Expvar, Cycles: new(int64(500)), Allocated: size(50_000),
			HeapAlloc: size(150), Goal: size(200),
			HeapInUse: size(inUse), HeapIdle: size(idle), HeapReleased: size(0), StackInUse: size(1), Sys: size(510),
		}}}, 0))
		if p := m.Predict(gogc(50)); p.PeakRSS.Value < 440*mib {
			t.Errorf("510 MiB became %v under %v", units.Bytes(p.PeakRSS.Value), p.Setting)
		}
		return m.Predict(gc.Setting{GOGC: 100, Limit: 250 * units.MiB})
	}
	if p := under(200, 300); p.Tight || p.PeakRSS.Value > 260*mib {
		t.Errorf("with idle pages: got %+v", p)
	}
	if p := under(500, 0); !p.Tight || p.PeakRSS.Value < 400*mib {
		t.Errorf("with fragmentation: got %+v", p)
	}
}
