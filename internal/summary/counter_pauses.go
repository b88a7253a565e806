package summary

import (
	"cmp"
	"math"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/recording"
)

const (
	// rememberedCycles is the length of the pause rings in runtime.MemStats.
	rememberedCycles = 256
	// sameRounded lets the longest of equal pauses fall short of their mean by rounding.
	sameRounded = 0.999
)

// offerPauses adds up the window's pauses, and bounds the longest. Counters add
// the two pauses of a cycle, so the longer one is from half of that to all.
func offerPauses(o *offers, w *counterWindow) {
	cycles := w.cycles()
	recent, ringFrom := w.recentPauses()
	var ringTotal, ringMax float64
	for _, p := range recent {
		ringTotal, ringMax = ringTotal+p.Pause.Seconds(), max(ringMax, p.Pause.Seconds())
	}
	var total quantity.Quantity
	if counted := riseSeconds(w.first.PauseTotal, w.last.PauseTotal); counted != nil {
		total = quantity.Exact(*counted, w.from)
	} else if len(recent) > 0 {
		total = scaleUp(quantity.Exact(ringTotal, ringFrom), cycles/float64(len(recent)))
	} else {
		return
	}
	o.over(PauseTotal, total)
	if w.idle() {
		o.over(PauseMax, quantity.Exact(0, w.from))
	}
	if cycles == 0 {
		return
	}
	seen, bound := w.recentMaxima()
	seen, mean, high, from := max(seen, ringMax), total.Value/cycles, min(total.High, bound), w.from
	if len(recent) > 0 {
		high, from = min(high, max(ringMax, total.High-ringTotal)), ringFrom
	}
	if cycles > rememberedCycles && math.IsInf(bound, 1) {
		from = "the latest cycles in " + from
	}
	// Some cycle in the window paused for sum, or longer.
	sum := max(seen, mean)
	longest := quantity.Between(min(sum, high), sum/2, high, quantity.Estimated, from)
	if low, high, ok := w.longestBucket(); ok && low <= longest.High && high >= longest.Low {
		low, high = max(low, longest.Low), min(high, longest.High)
		o.over(PauseMax, quantity.Between(clamp(longest.Value, low, high), low, high, quantity.Estimated, w.from))
	} else if seen > 0 && seen >= sameRounded*mean || cycles == 1 {
		o.over(PauseMax, longest)
	} else {
		// The longest cycle was not seen, and a mean must not stand in for it.
		o.over(PauseBound, quantity.Between(longest.High, longest.Low, longest.High, quantity.Estimated, w.from))
	}
}

// MeanPause is how long a cycle stopped the world on average, in both of its pauses.
func (s *Summary) MeanPause() *quantity.Quantity {
	return quantity.Ratio(s.Get(PauseTotal), s.Get(Cycles))
}

// pauseBound is of use only where the longest pause is unknown.
func pauseBound(c *chooser) *quantity.Quantity {
	if c.get(PauseMax) != nil || c.counted() == nil {
		return nil
	}
	return scrapes.offer(c, PauseBound).amount()
}

// recentPauses are those of the window's cycles that a pause ring remembers.
func (w *counterWindow) recentPauses() (best []recording.CyclePause, from string) {
	if w.first.Cycles == nil || w.last.Cycles == nil {
		return nil, ""
	}
	for i := range w.all {
		s := &w.all[i]
		if s.Cycles == nil {
			continue
		}
		size := int64(len(s.RecentPauses))
		forgotten := *s.Cycles - size
		low, high := max(0, *w.first.Cycles-forgotten), min(size, *w.last.Cycles-forgotten)
		if high > low && high-low >= int64(len(best)) {
			best, from = s.RecentPauses[low:high], string(s.From)
		}
	}
	return best, from
}

// recentMaxima reads each scrape's longest remembered cycle. seen is the
// longest that must lie in the window. bound is above all of the window's
// cycles, and is +Inf where the scrapes are too far apart to have seen them all.
func (w *counterWindow) recentMaxima() (seen, bound float64) {
	previous, gap := w.first, false
	for i := range w.all {
		s := &w.all[i]
		if s.RecentPauseMax == nil || s.Cycles == nil || *s.Cycles <= *previous.Cycles || *s.Cycles > *w.last.Cycles {
			continue
		}
		longest := s.RecentPauseMax.Seconds()
		rose := w.first.RecentPauseMax != nil && *s.RecentPauseMax > *w.first.RecentPauseMax
		if rose || *s.Cycles-*w.first.Cycles >= min(rememberedCycles, *s.Cycles) {
			seen = max(seen, longest)
		}
		gap = gap || *s.Cycles-*previous.Cycles > rememberedCycles
		bound, previous = max(bound, longest), s
	}
	if gap || *previous.Cycles != *w.last.Cycles || bound == 0 {
		return seen, math.Inf(1)
	}
	return seen, bound
}

// longestBucket bounds the longest single pause by the runtime's histogram.
func (w *counterWindow) longestBucket() (low, high float64, ok bool) {
	before, after := w.first.PauseBuckets, w.last.PauseBuckets
	if w.lifetime {
		before = make([]recording.PauseBucket, len(after))
	}
	if len(before) != len(after) {
		return 0, 0, false
	}
	var counted int64
	var floor time.Duration
	for i, bucket := range after {
		if count := bucket.Count - before[i].Count; count > counted {
			counted, low, high = count, floor.Seconds(), bucket.UpTo.Seconds()
		}
		floor = bucket.UpTo
	}
	return low, high, counted > 0
}

// longestPauseByTrace sharpens the counters' bounds: a trace times single
// pauses, though it sees only a part of their window.
func longestPauseByTrace(c *chooser) *quantity.Quantity {
	bounds, t := cmp.Or(scrapes.offer(c, PauseMax), scrapes.offer(c, PauseBound)), c.Trace
	if c.counted() == nil || c.counters.idle() || bounds == nil || t == nil || t.Pauses.Count == 0 {
		return nil
	}
	if traced := t.Pauses.Longest.Seconds(); traced >= bounds.Low {
		return new(quantity.Between(traced, traced, bounds.High, quantity.Measured, fromTrace))
	}
	return nil
}
