package summary

import (
	"cmp"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
)

// vagueDuration is the ratio of a range's ends beyond which it says nothing.
const vagueDuration = 50

// durationOfScrapes is the length of their window. Scrapes in files carry no
// clock, so it is then worked out from when cycles ended.
func durationOfScrapes(c *chooser) *quantity.Quantity {
	w := c.counted()
	if w == nil {
		return nil
	}
	q := w.timed()
	if q == nil {
		// The process cannot have used its CPU time in less than this.
		shortest := quantity.Ratio(scrapes.offer(c, ProcessCPU).amount(), c.get(Procs))
		q = w.datedByCycles(durationByRates(c), shortest.Or(0))
	}
	if q == nil || q.High > vagueDuration*q.Low {
		return nil
	}
	return q
}

// durationByRates is how long the window's work takes at the rate that a
// profile or a trace saw; 0 without one.
func durationByRates(c *chooser) float64 {
	allocated, a, t := c.counters.allocated(), c.profiled.Allocations, c.Trace
	switch {
	case c.counters.lifetime:
		return 0
	case a != nil && a.Length > 0 && allocated > 0 && float64(a.All()) > allocated/2:
		return a.Length.Seconds() * allocated / float64(a.All())
	case t != nil && t.Allocated != nil && *t.Allocated > 0:
		return t.Duration.Seconds() * allocated / float64(*t.Allocated)
	case enoughSamples(c.CPU):
		return c.CPU.Duration.Seconds() * scrapes.offer(c, ProcessCPU).amount().Or(0) / c.CPU.Total.Seconds()
	}
	return 0
}

// timed is the window's length by the clock of a capture, a log or the exporter, or nil.
func (w *counterWindow) timed() *quantity.Quantity {
	seconds := secondsSince(w.first.Taken, w.last.Taken)
	if up := riseSeconds(w.first.Uptime, w.last.Uptime); up != nil && seconds <= 0 {
		seconds = *up
	}
	if seconds <= 0 {
		return nil
	}
	// The figures are older than the scrape only if another scraper came first, and the two ages partly cancel.
	if stale := w.last.Refresh.Seconds(); stale > 0 {
		return new(quantity.Between(seconds, max(seconds/2, seconds-stale), seconds+stale, quantity.Estimated, w.from))
	}
	if w.lifetime { // the start time is good to a second
		return new(quantity.Between(seconds, max(seconds/2, seconds-1), seconds+1, quantity.Measured, w.from))
	}
	return new(quantity.Exact(seconds, w.from))
}

// datedByCycles estimates the window's length. guess is what the rates in other
// sources suggest, or 0, and shortest is a lower bound.
func (w *counterWindow) datedByCycles(guess, shortest float64) *quantity.Quantity {
	cycles, from := w.cycles(), "times of cycles in "+w.from
	if cycles == 0 || w.last.LastGC.IsZero() {
		if guess <= 0 {
			return nil
		}
		return new(quantity.Roughly(guess, rough, "rates in other sources"))
	}
	pace, span := w.ringPace()
	// The window opened after this time, and before the next cycle ended.
	opened := cmp.Or(w.first.LastGC, started(w.all))
	if opened.IsZero() && span > 0 {
		// Only the ring tells, and it may not reach back to the start.
		const slowestUnseen = 10
		high := span + (cycles-span/pace+1)*min(gc.TimerSeconds, slowestUnseen*pace)
		return new(quantity.Between(cycles*pace, span, high, quantity.Estimated, from))
	}
	between := w.last.LastGC.Sub(opened).Seconds()
	if opened.IsZero() || between <= 0 {
		return nil
	}
	// A scrape may come a few usual intervals after a cycle, but no later than the timer.
	lag := min(gc.TimerSeconds, fewCycles*between/cycles)
	value, low, high := between, max(span, shortest), between+lag
	switch {
	case w.lifetime:
		// The process may have been quiet since, until the timer was due.
		low, high = max(low, between/2, between-1), between+gc.TimerSeconds
	case span > 0 && span >= (cycles-1.5)*pace: // the ring holds all of the cycles
		value = min(cycles*pace, high)
	case w.keptPace(between / cycles):
		low = max(low, between-lag)
	default:
		// Load may have begun only as the window opened, long after the last cycle.
		low = max(low, between-gc.TimerSeconds)
		value = cmp.Or(guess, value)
	}
	if low <= 0 {
		low = min(value, between) / 10 // plainly wide
	}
	high = max(high, low)
	return new(quantity.Between(clamp(value, low, high), low, high, quantity.Estimated, from))
}

// ringPace is the mean time between the window's cycles by a pause ring, and
// the time from the first of those to the last. Both are 0 without a ring.
func (w *counterWindow) ringPace() (pace, span float64) {
	pauses, _ := w.recentPauses()
	if len(pauses) < 2 || pauses[0].End.IsZero() {
		return 0, 0
	}
	span = pauses[len(pauses)-1].End.Sub(pauses[0].End).Seconds()
	return span / float64(len(pauses)-1), span
}

// keptPace reports whether the process had been collecting at much the window's
// pace before it.
func (w *counterWindow) keptPace(pace float64) bool {
	start := started(w.all)
	if start.IsZero() || w.first.LastGC.IsZero() || *w.first.Cycles < settledCycles {
		return false
	}
	before := w.first.LastGC.Sub(start).Seconds() / float64(*w.first.Cycles)
	return before > pace/rough && before < pace*rough
}
