package tune

import (
	"testing"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
)

// The limit makes every high GOGC the same to the model, but in truth those from 1200
// up end just before their last cycle.
func TestFindsTheCycleThatTheModelCannotSee(t *testing.T) {
	const trials = 20
	opts := usualOptions
	opts.Memory = 80 * units.MiB
	p := typical()
	p.allocated, p.cycleCost = 120, 0.03
	p.adjust = func(s gc.Setting, values map[Metric]float64) {
		if s.GOGC >= 1200 {
			values[Cycles]--
			values[MarkCPU] -= p.cycleCost
			values[CPU] -= p.markWeight * p.cycleCost
		}
	}
	found := 0
	for seed := range uint64(trials) {
		if r := p.tune(t, seed, opts); r.Recommendation != nil && r.Recommendation.Setting.GOGC >= 1200 {
			found++
		}
	}
	if found < trials*9/10 {
		t.Errorf("%d of %d trials found it, want 90%%", found, trials)
	}
}
