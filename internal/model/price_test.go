package model

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/summary"
)

func TestAGuessTooDearKeepsItsDoubt(t *testing.T) {
	for _, used := range []float64{0.01, 0.1, 1, 10, 100} {
		s := summarize(t, fixture.Service{}.Recording(), 0)
		s = s.With(summary.Cycles, quantity.Exact(10, "metrics"))
		s = s.With(summary.HeapObjects, quantity.Exact(1e6, "metrics"))
		s = s.With(summary.ProcessCPU, quantity.Exact(used, "metrics"))
		if q := New(s).guessPrice(100 * mib).Times(10); q.High > 1.001*used || q.High < 1.99*q.Value || q.Low > q.Value/4.99 {
			t.Errorf("of %v s of CPU, marking is guessed at %+v", used, q)
		}
	}
}

func TestPredictionsLeaveOutWaitingForACPU(t *testing.T) {
	for price, busy := range map[time.Duration]float64{time.Millisecond: 1, 50 * time.Millisecond: 0.2} {
		s := summarize(t, fixture.Service{Price: price}.Recording(), 0)
		logged := New(s).Predict(gogc(400))
		for wait, want := range map[float64]float64{0.1: 1, 0.8: busy} {
			s = s.With(summary.CPUWaitShare, quantity.Exact(wait, "schedstat"))
			model := New(s)
			p := model.Predict(gogc(400))
			if got := p.MarkCPU.Value / logged.MarkCPU.Value; math.Abs(got-want) > 0.01 || p.Cycles != logged.Cycles || model.OnCPU() < 1 != (want < 1) {
				t.Errorf("%v a cycle, waiting %v: mark CPU is %v of the log's, want %v; cycles %v, want %v", price, wait, got, want, p.Cycles, logged.Cycles)
			}
		}
	}
}

func TestSaysWhenGOGCIsUnsafeWithoutItsLimit(t *testing.T) {
	rec := fixture.Service{Live: fixture.Steady(40), Rate: 300, Price: 50 * time.Millisecond, Procs: 2}.Recording()
	rec.Log.Releases.Oldest = 26
	for budget, want := range map[units.Bytes]bool{256 * units.MiB: true, 64 * units.GiB: false} {
		advice := New(summarize(t, rec, budget)).Recommend(GoalCPU, true)
		if got := strings.Contains(strings.Join(advice.Notes, " "), "Set both"); advice.Best == nil || got != want {
			t.Errorf("in %v: %+v", budget, advice)
		}
	}
}

func TestFaultsMayCancelASmallSaving(t *testing.T) {
	m := modelOf(t, "gofmt")
	m.summary = m.summary.With(summary.ProcessCPU, quantity.Exact(1, "rusage"))
	run := func(markSeconds, rssMiB float64) Prediction {
		return Prediction{MarkCPU: quantity.Exact(markSeconds, ""), PeakRSS: quantity.Exact(rssMiB*mib, "")}
	}
	for _, c := range []struct {
		now, then Prediction
		want      bool
	}{
		{run(0.215, 162), run(0.085, 209), true}, // measured: no CPU saved at all
		{run(2.15, 162), run(0.85, 209), false},
		{run(0.02, 16), run(0.01, 24), false},
	} {
		if got := m.marginal(c.now, c.then); got != c.want {
			t.Errorf("from %+v to %+v: marginal is %v", c.now, c.then, got)
		}
	}
}
