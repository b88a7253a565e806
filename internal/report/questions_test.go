package report

import (
	"testing"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

func TestMemoryIsNotRuledOutForALeakOrAKill(t *testing.T) {
	steady := fixture.Service{Live: fixture.Steady(100), Rate: 20, Cycles: 100}
	leaking := steady
	leaking.Live = func(seconds float64) float64 { return 30 + max(0, seconds-600)/2 }
	killed := steady.Recording()
	killed.Exits = []recording.Exit{{Cause: recording.OOMKilled, From: recording.Kernel}}
	for name, c := range map[string]struct {
		rec  *recording.Recording
		want bool
	}{"steady": {steady.Recording(), true}, "leaking": {leaking.Recording(), false}, "killed": {killed, false}} {
		r, err := Analyze([]*recording.Recording{c.rec}, Options{Options: summary.Options{Memory: 4 * units.GiB}})
		if err != nil {
			t.Fatal(err)
		}
		p := &r.Processes[0]
		if p.Clears(rules.RoomInBudget) {
			t.Errorf("%s: the budget is cleared without RSS", name)
		}
		p.Summary = p.Summary.With(summary.PeakRSS, quantity.Exact(float64(units.GiB), "test"))
		for _, q := range []rules.Question{rules.HeapGrowth, rules.RoomInBudget} {
			if p.Clears(q) != c.want {
				t.Errorf("%s: Clears(%s) = %v, beside %q", name, q, !c.want, p.Headline)
			}
		}
	}
}
