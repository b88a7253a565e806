package summary

import (
	"math"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
)

const (
	// A log rounds times down to two digits, which loses about this much in a sum.
	logTimeLoss = 1.04
	// coarsestTick is the default step of the clock on Windows.
	coarsestTick = 15625 * time.Microsecond
)

// allowForClock recognises a clock that steps more slowly than a pause lasts.
// No real cycle pauses for no time, so its zeros are unknowns.
func (s *Summary) allowForClock(t *Timeline) {
	tick, zeros, marked := coarsestTick, 0, false
	for i := range t.Cycles {
		c := &t.Cycles[i]
		if c.Pause() == 0 {
			zeros++
		}
		marked = marked || c.MarkCPU() > 0
		for _, d := range [...]time.Duration{c.SweepTermination, c.Mark, c.MarkTermination} {
			if d > 0 {
				tick = min(tick, d)
			}
		}
	}
	if !t.Gives(gc.HasCPU) || 4*zeros < len(t.Cycles) {
		return
	}
	t.Tick = tick
	s.note("The log's clock is too coarse for the collector, as on Windows: %s of %s show no pause. Times are rough or unknown; counts and sizes hold. A CPU profile shows the cost.",
		units.Count(int64(zeros)), units.Plural(len(t.Cycles), "cycle"))
	if !marked {
		t.Cycles = slices.Clone(t.Cycles)
		for i := range t.Cycles {
			t.Cycles[i].Has &^= gc.HasCPU | gc.HasPercent
		}
	}
}

// timed is a sum of the cycles' times.
func (t Timeline) timed(seconds float64) quantity.Quantity {
	switch {
	case t.Tick > 0:
		// It counts the ticks that happened to fall in those phases.
		doubt := 2 * math.Sqrt(seconds*t.Tick.Seconds())
		return quantity.Between(seconds, max(0, seconds-doubt), seconds*logTimeLoss+doubt, quantity.Estimated, t.From)
	case t.Step == 0:
		return quantity.Exact(seconds, t.From)
	}
	return quantity.Between(seconds, seconds, seconds*logTimeLoss, quantity.Measured, t.From)
}

// timedOnce is the time of a single phase.
func (t Timeline) timedOnce(seconds float64) quantity.Quantity {
	if tick := t.Tick.Seconds(); tick > 0 {
		return quantity.Between(seconds, max(0, seconds-tick), seconds+tick, quantity.Estimated, t.From)
	}
	return t.timed(seconds)
}
