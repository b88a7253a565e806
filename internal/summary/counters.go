package summary

import (
	"math"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// addCounterSettings takes the runtime's word over the user's: a program can
// override its environment.
func (s *Summary) addCounterSettings(scrapes []recording.Scrape) {
	setting := func(key Key, value float64, from string) {
		if given, ok := s.Lookup(key); ok && math.Abs(given.Value-value) > 0.01*math.Abs(value) {
			s.note("The process itself reports %s=%s, so that is used in place of %s.", key.Info().Label, key.Format(value), given.From)
		}
		s.Set(key, quantity.Exact(value, from))
	}
	s.Governed = s.Governed || slices.ContainsFunc(scrapes, func(c recording.Scrape) bool { return c.Governed })
	if gogc, from := latest(scrapes, func(c *recording.Scrape) *int { return c.GOGC }); gogc != nil {
		setting(GOGC, float64(*gogc), from)
		if !s.Governed && slices.ContainsFunc(scrapes, func(c recording.Scrape) bool { return c.GOGC != nil && *c.GOGC != *gogc }) {
			s.SelfTuned = true
			s.note("GOGC changed between the scrapes, so the program sets it itself. The report shows the last value.")
		}
	}
	if limit, from := latest(scrapes, func(c *recording.Scrape) *units.Bytes { return c.MemoryLimit }); limit != nil {
		setting(MemoryLimit, float64(*limit), from)
	}
	if budget, from := latest(scrapes, func(c *recording.Scrape) *units.Bytes { return c.Budget }); budget != nil && *budget > 0 {
		s.fill(MemoryBudget, quantity.Exact(float64(*budget), "the governor's "+from))
	}
	if procs, from := latest(scrapes, func(c *recording.Scrape) *int { return c.Procs }); procs != nil {
		s.fill(Procs, quantity.Exact(float64(*procs), from))
	}
	if share, from := latest(scrapes, func(c *recording.Scrape) *float64 { return c.GCCPUFraction }); share != nil {
		s.Set(LifetimeShare, quantity.Exact(*share, from)) // a log rounds it down to a percent
	}
	if c, from := latest(scrapes, func(c *recording.Scrape) *recording.CPUClasses { return c.CPU }); c != nil && c.Total != nil {
		s.fill(LifetimeShare, quantity.Exact((c.Assist+c.Background+c.Pause).Seconds()/c.Total.Seconds(), from).Capped(1))
	}
}

func (s *Summary) addCounterTotals(w *counterWindow, rec *recording.Recording, allocs *allocations) {
	if cycles, ok := rise(w.first.Cycles, w.last.Cycles); ok {
		s.fill(Cycles, quantity.Exact(cycles, w.from))
	}
	if allocated, ok := rise(w.first.Allocated, w.last.Allocated); ok {
		s.fill(Allocated, quantity.Exact(allocated, w.from))
	}
	if cpu, ok := riseSeconds(w.first.ProcessCPU, w.last.ProcessCPU); ok {
		s.fill(ProcessCPU, quantity.Exact(cpu, w.from))
	}
	if other := w.having(func(c *recording.Scrape) bool { return c.ForcedCycles != nil }); other != nil {
		if forced, ok := rise(other.first.ForcedCycles, other.last.ForcedCycles); ok {
			s.fill(ForcedCycles, quantity.Exact(min(forced, w.cycles()), other.from))
		}
	}
	if rec.Trace != nil {
		s.fill(Procs, quantity.Exact(float64(rec.Trace.Procs), fromTrace))
	}
	s.addCountedRequests(w)
	s.addCounterDuration(w, s.durationByRates(rec, allocs))
	s.addCounterPauses(w, rec.Trace)
	s.addCounterCost(w, rec)
	if cycle := w.last.LimiterCycle; cycle != nil && w.first.Cycles != nil && *cycle > *w.first.Cycles {
		s.note("The runtime's GC CPU limiter was on in cycle %d: collection had passed half of the CPU, and the heap was let past its goal.", *cycle)
	}
}

// addCountedRequests takes the server's own count, where the user gave none.
func (s *Summary) addCountedRequests(w *counterWindow) {
	// Fewer may be no more than health checks, beside other work.
	const fewest = 100
	for _, after := range w.last.Requests {
		// A counter with labels is absent until its first request.
		count := after.Count
		for _, before := range w.first.Requests {
			if before.Series == after.Series {
				count -= before.Count
			}
		}
		if count >= fewest && !s.Has(Requests) && !w.lifetime && w.first.From == w.last.From && (w.first.Requests != nil || !w.first.Taken.IsZero()) {
			s.fill(Requests, quantity.Between(float64(count), float64(count), float64(count), quantity.Estimated, after.Series))
			s.note("Requests are counted by the service's %s. If that is not all of its work, pass --requests.", after.Series)
		}
	}
}

// durationByRates is how long the window's work takes at the rate that a
// profile or a trace saw; 0 without one.
func (s *Summary) durationByRates(rec *recording.Recording, allocs *allocations) float64 {
	allocated := s.Value(Allocated)
	switch t, cpu := rec.Trace, rec.CPU; {
	case allocs != nil && allocs.seconds > 0 && allocated > 0 && allocs.bytes() > allocated/2:
		return allocs.seconds * allocated / allocs.bytes()
	case t != nil && t.Allocated != nil && *t.Allocated > 0:
		return t.Duration.Seconds() * allocated / float64(*t.Allocated)
	case telling(cpu):
		return cpu.Duration.Seconds() * s.Value(ProcessCPU) / cpu.Total.Seconds()
	}
	return 0
}

// vagueDuration is the ratio of a range's ends beyond which it says nothing.
const vagueDuration = 50

func (s *Summary) addCounterDuration(w *counterWindow, guess float64) {
	if w.lifetime {
		guess = 0
		s.note("There is one reading of the counters, so totals run from the start of the process. Two readings, some time apart, show how it runs now.")
	}
	duration, ok := w.duration(guess, s.Value(Procs))
	switch {
	case ok && duration.High <= vagueDuration*duration.Low:
		s.fill(Duration, duration)
		if !w.lifetime && duration.High > 2*duration.Low {
			s.note("Scrapes in files carry no clock: these may be anywhere from %s to %s apart, and rates are as unsure. Counts and sizes hold. Give the service's URL to have the window timed.",
				units.Seconds(duration.Low), units.Seconds(duration.High))
		}
	case !w.lifetime:
		s.note("Scrapes in files carry no clock, and their cycles do not date these, so rates are unknown. Give the service's URL to have the window timed.")
	}
}

// addCounterPauses bounds the longest pause. Counters add the two pauses of a
// cycle, and remember only the last 256 cycles.
func (s *Summary) addCounterPauses(w *counterWindow, t *recording.Trace) {
	cycles := w.cycles()
	recent, ringFrom := w.recentPauses()
	var ringTotal, ringMax float64
	for _, p := range recent {
		ringTotal, ringMax = ringTotal+p.Pause.Seconds(), max(ringMax, p.Pause.Seconds())
	}
	if total, ok := riseSeconds(w.first.PauseTotal, w.last.PauseTotal); ok {
		s.fill(PauseTotal, quantity.Exact(total, w.from))
	} else if len(recent) > 0 {
		s.fill(PauseTotal, scaleUp(quantity.Exact(ringTotal, ringFrom), cycles/float64(len(recent))))
	}
	total, ok := s.Lookup(PauseTotal)
	if !ok || !s.Has(Cycles) {
		return
	}
	if cycles == 0 {
		s.fill(PauseMax, quantity.Exact(0, w.from))
		return
	}
	// sum is the longest cycle known to lie in the window.
	sum, high, from := total.Value/cycles, total.High, w.from
	if len(recent) > 0 {
		sum, from = max(sum, ringMax), ringFrom
		high = max(ringMax, total.High-ringTotal)
	}
	if seen, covered := w.recentMaxima(); seen > 0 || covered > 0 {
		sum = max(sum, seen)
		if covered > 0 {
			high = min(high, covered)
		}
	}
	longest := quantity.Between(min(sum, high), sum/2, high, quantity.Estimated, from)
	if low, high, ok := w.longestBucket(); ok && low <= longest.High && high >= longest.Low {
		low, high = max(low, longest.Low), min(high, longest.High)
		longest = quantity.Between(clamp(longest.Value, low, high), low, high, quantity.Estimated, from)
	}
	// A trace times single pauses, but sees only part of the window.
	if t != nil && t.Pauses.Count > 0 && t.Pauses.Longest.Seconds() >= longest.Low {
		traced := t.Pauses.Longest.Seconds()
		longest = quantity.Between(traced, traced, longest.High, quantity.Measured, fromTrace)
	}
	s.fill(PauseMax, longest)
}

// recentMaxima reads each scrape's longest of the last 256 cycles. seen is the
// longest that must lie in the window. covered bounds all of the window's
// cycles, or is 0 where the scrapes are too far apart for that.
func (w *counterWindow) recentMaxima() (seen, covered float64) {
	const remembered = 256
	previous, gap := w.first, false
	for i := range w.all {
		c := &w.all[i]
		if c.RecentPauseMax == nil || c.Cycles == nil || *c.Cycles <= *previous.Cycles || *c.Cycles > *w.last.Cycles {
			continue
		}
		longest := c.RecentPauseMax.Seconds()
		rose := w.first.RecentPauseMax != nil && *c.RecentPauseMax > *w.first.RecentPauseMax
		if rose || *c.Cycles-*w.first.Cycles >= min(remembered, *c.Cycles) {
			seen = max(seen, longest)
		}
		gap = gap || *c.Cycles-*previous.Cycles > remembered
		covered, previous = max(covered, longest), c
	}
	if gap || *previous.Cycles != *w.last.Cycles {
		return seen, 0
	}
	return seen, covered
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
