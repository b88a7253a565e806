package tune

import (
	"testing"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
)

// As on Caddy, the model proposes 200 and 600, but above 400 a larger heap has a cost that it cannot see.
func TestFindsTheStepBetweenTheTwoBest(t *testing.T) {
	const trials = 20
	p, opts := typical(), usualOptions
	p.live, p.cycleCost, p.pageCost, p.noise, opts.Memory = 15, 0.006, 0.0003, 0.02, 256*units.MiB
	p.adjust = func(s gc.Setting, values map[Metric]float64) {
		if s.GOGC > 400 {
			values[CPU] *= 1.08
		}
	}
	found := 0
	for seed := range uint64(trials) {
		if r := p.tune(t, seed, opts); r.Recommendation != nil && r.Recommendation.Setting.GOGC == 400 {
			found++
		}
	}
	if found < trials*9/10 {
		t.Errorf("%d of %d trials found it, want 90%%", found, trials)
	}
}
