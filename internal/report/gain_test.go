package report

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

func TestGainIsAShareOfTheCostThatIsShown(t *testing.T) {
	service := fixture.Service{Live: fixture.Steady(10), Rate: 300, Price: 20 * time.Millisecond, Procs: 2, Cycles: 500}
	opts := Options{Options: summary.Options{Memory: units.GiB}}
	s, err := summary.Build(service.Recording(), opts.Options)
	if err != nil {
		t.Fatal(err)
	}
	costing := func(low, value, high float64) Process {
		return Judge(s.With(summary.UsedCPUShare, quantity.Between(value, low, high, quantity.Estimated, "test")), opts)
	}
	p := costing(0.18, 0.2, 0.22)
	want := 0.2 * (p.Recommendation.MarkCPU.Value/p.Model.MarkCPU().Value - 1)
	if g := p.Gain; math.Abs(g.CPUShare.Or(0)-want) > 0.005 || want > -0.1 || g.CPUCores != nil ||
		g.Memory.Value <= 0 || g.Goal != model.GoalCPU {
		t.Errorf("at a cost of 20%%: got %+v and %+v, want a share of %v", g, g.CPUShare, want)
	}
	if g := costing(0.06, 0.3, 0.9).Gain; g.CPUShare != nil || g.CPUCores != nil || g.Collections.Value > -0.5 {
		t.Errorf("at 6%% to 90%%: got %+v, want only fewer collections", g)
	}
	p = Judge(s, opts)
	if cores := p.Gain.CPUCores; p.Gain.CPUShare != nil || !cores.Below(0) || cores.Value < -2*p.Cost.Share.Value {
		t.Errorf("without the process's CPU: got %+v, at a cost of %v", cores, p.Cost)
	}
	p.Notes.Add(OnReserve, "It leaves room.")
	if p.Withhold("No."); p.Recommendation != nil || p.Gain != nil || !slices.Equal(p.Notes.Caveats(), []string{"No."}) {
		t.Errorf("once withheld: got %+v and %q", p.Gain, p.Notes.Caveats())
	}
}
