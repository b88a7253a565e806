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
	// fewCycles is the fewest over which a share is more than the luck of where a
	// recording began and ended.
	fewCycles = 3
)

// withClock recognises a clock that steps more slowly than a pause lasts. No
// real cycle pauses for no time, so where a quarter seem to, zeros are unknowns.
func (t Timeline) withClock() Timeline {
	if !t.Gives(gc.HasCPU) || 4*countUnpaused(t.Cycles) < len(t.Cycles) {
		return t
	}
	t.Tick = coarsestTick
	for i := range t.Cycles {
		c := &t.Cycles[i]
		for _, d := range [...]time.Duration{c.SweepTermination, c.Mark, c.MarkTermination} {
			if d > 0 {
				t.Tick = min(t.Tick, d)
			}
		}
	}
	if !slices.ContainsFunc(t.Cycles, func(c gc.Cycle) bool { return c.MarkCPU() > 0 }) {
		t.Cycles = slices.Clone(t.Cycles)
		for i := range t.Cycles {
			t.Cycles[i].Has &^= gc.HasCPU | gc.HasPercent
		}
	}
	return t
}

func countUnpaused(cycles []gc.Cycle) (n int) {
	for i := range cycles {
		if cycles[i].Pause() == 0 {
			n++
		}
	}
	return n
}

func countForced(cycles []gc.Cycle) (n float64) {
	for i := range cycles {
		if cycles[i].Trigger == gc.Forced {
			n++
		}
	}
	return n
}

// timed is a sum of a log's times.
func (t Timeline) timed(seconds float64) quantity.Quantity {
	if t.Tick == 0 {
		return quantity.Between(seconds, seconds, seconds*logTimeLoss, quantity.Measured, t.From)
	}
	// It counts the ticks that happened to fall in those phases, so two standard
	// deviations of that count are allowed.
	doubt := 2 * math.Sqrt(seconds*t.Tick.Seconds())
	return quantity.Between(seconds, max(0, seconds-doubt), seconds*logTimeLoss+doubt, quantity.Estimated, t.From)
}

// timedOnce is the time of a single phase.
func (t Timeline) timedOnce(seconds float64) quantity.Quantity {
	if t.Tick > 0 {
		return quantity.Around(seconds, t.Tick.Seconds(), t.From)
	}
	return t.timed(seconds)
}

// rounded is a size as the timeline's source gives it.
func (t Timeline) rounded(size units.Bytes) quantity.Quantity {
	return quantity.Between(float64(size), float64(size), float64(size+t.Step), quantity.Measured, t.From)
}

// live is a live heap worked out from three rounded sizes. It is never nothing.
func (t Timeline) live(size units.Bytes) quantity.Quantity {
	low, high := float64(max(0, size-t.Step)), float64(size+2*t.Step)
	return quantity.Between(float64(max(size, t.Step/2)), low, high, quantity.Estimated, t.From)
}

// scaleUp extends a sum to parts that were not seen. They may have added
// nothing, or twice their share.
func scaleUp(sum quantity.Quantity, factor float64) quantity.Quantity {
	if factor <= 1 {
		return sum
	}
	return quantity.Between(sum.Value*factor, sum.Low, sum.High*(2*factor-1), quantity.Estimated, sum.From)
}

// offerHeap offers the sizes of a timeline that has them, whatever its source.
func offerHeap(o *offers, t Timeline) {
	var live, heap units.Bytes
	for i := range t.Cycles {
		live, heap = max(live, t.Cycles[i].Live()), max(heap, t.Cycles[i].HeapEnd)
	}
	last := t.Last()
	o.at(LiveHeap, t.live(last.Live()))
	o.at(LivePeak, t.live(live))
	o.at(HeapPeak, t.rounded(heap))
	if last.Gives(gc.HasGoal) && last.Goal < gc.NoGoal {
		o.at(HeapGoal, t.rounded(last.Goal))
	}
	if last.Gives(gc.HasRoots) {
		o.at(Stacks, t.rounded(last.Stacks))
	}
}

// capacityShare charges each cycle of a log to the time since the one before
// it ended. It is nil where no such time is known.
func (t Timeline) capacityShare() *quantity.Quantity {
	if !t.Gives(gc.HasStart) {
		return nil
	}
	var busy, capacity, covered float64
	for previous, c := range t.ratePairs() {
		elapsed := max(0, c.End()-previous.End()).Seconds()
		busy += c.BusyCPU().Seconds()
		capacity += elapsed * float64(c.Procs)
		covered += elapsed
	}
	if t.TailSeconds != nil {
		capacity += *t.TailSeconds * float64(t.Last().Procs)
	}
	window := (t.Last().End() - t.Cycles[0].End()).Seconds()
	if covered < window/2 {
		if share := t.shareAcrossGaps(window); share != nil {
			return share
		}
	}
	if capacity <= 0 {
		return nil
	}
	share := t.timed(busy).Times(1 / capacity)
	if t.Span() > len(t.Cycles) {
		unseen := 1 - min(1, covered/window)
		share = quantity.Between(share.Value, share.Low*(1-unseen/2), share.High*(1+unseen), quantity.Estimated, t.From)
	}
	return &share
}

// shareAcrossGaps is the capacity share where most cycles are missing. Those
// that were read give a cycle's price, and the runtime's running percentage,
// which counts them all, bounds the result.
func (t Timeline) shareAcrossGaps(window float64) *quantity.Quantity {
	var price float64
	for i := range t.Cycles {
		c := &t.Cycles[i]
		price += c.BusyCPU().Seconds() / float64(max(1, c.Procs)) / float64(len(t.Cycles))
	}
	share := quantity.Roughly(price*float64(t.Span()-1)/window, 2, t.From)
	priced := len(t.Cycles) >= TrendCycles
	spent := func(c *gc.Cycle, roundedOff float64) float64 {
		return (float64(c.LifetimePercent) + roundedOff) / 100 * c.End().Seconds()
	}
	first, last := &t.Cycles[0], t.Last()
	low, high := max(0, spent(last, 0)-spent(first, 1))/window, (spent(last, 1)-spent(first, 0))/window
	// Each end is rounded to a percent, so two points is the narrowest usual range.
	const narrow = 0.02
	switch bounded := t.Gives(gc.HasPercent) && high > 0 && high-low <= max(narrow, low/2); {
	case bounded && priced:
		return new(quantity.Between(clamp(share.Value, low, high), low, high, quantity.Estimated, t.From))
	case bounded:
		return new(quantity.Between((low+high)/2, low, high, quantity.Estimated, t.From))
	case priced:
		return &share
	}
	return nil
}
