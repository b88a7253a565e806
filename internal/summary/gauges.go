package summary

import (
	"cmp"
	"math"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// addCounterHeap adds the sizes that scrapes give. w may be nil.
func (s *Summary) addCounterHeap(scrapes []recording.Scrape, w *counterWindow) {
	if len(scrapes) == 0 {
		return
	}
	s.addLastSizes(scrapes)
	// Cycles show the setting and the live heap better than counters do.
	if !s.Timeline.Gives(gc.HasHeap) {
		s.guessSetting(scrapes, w)
	}
	s.addLiveHeap(scrapes, w)
	s.addPeaks(scrapes, w)
	if heap, from := latest(scrapes, func(c *recording.Scrape) *units.Bytes { return c.HeapAlloc }); heap != nil && s.values[HeapObjects].From == from {
		s.countedHeap = float64(*heap)
	}
}

// ObjectsToMark is the count of heap objects as it would be at the default
// GOGC. Counters include garbage, which under a high GOGC is most of the heap,
// and costs nothing to mark.
func (s *Summary) ObjectsToMark() (quantity.Quantity, bool) {
	objects, ok := s.Lookup(HeapObjects)
	if live := s.Value(LiveHeap); live > 0 && s.countedHeap > 2*live {
		objects = objects.Times(2 * live / s.countedHeap)
		objects.Basis = quantity.Estimated
	}
	return objects, ok
}

func (s *Summary) addLastSizes(scrapes []recording.Scrape) {
	size := func(key Key, field func(*recording.Scrape) *units.Bytes) {
		if value, from := latest(scrapes, field); value != nil && *value < gc.NoGoal {
			s.fill(key, quantity.Exact(float64(*value), from))
		}
	}
	count := func(key Key, field func(*recording.Scrape) *int64) {
		if value, from := latest(scrapes, field); value != nil {
			s.fill(key, quantity.Exact(float64(*value), from))
		}
	}
	count(HeapObjects, func(c *recording.Scrape) *int64 { return c.HeapObjects })
	count(Goroutines, func(c *recording.Scrape) *int64 { return c.Goroutines })
	if goal, from := latest(scrapes, func(c *recording.Scrape) *units.Bytes { return c.Goal }); goal != nil && *goal < gc.NoGoal &&
		(!s.Timeline.Uptime || !s.Has(HeapGoal)) {
		s.Set(HeapGoal, quantity.Exact(float64(*goal), from)) // a trace ends sooner
	}
	size(MarkedLast, marked)
	size(Stacks, func(c *recording.Scrape) *units.Bytes { return c.ScanStacks })
	size(Stacks, func(c *recording.Scrape) *units.Bytes { return c.StackInUse })
	size(HeapIdle, func(c *recording.Scrape) *units.Bytes { return less(c.HeapIdle, c.HeapReleased) })
	size(RuntimeMemory, func(c *recording.Scrape) *units.Bytes { return less(c.Sys, c.HeapReleased) })
}

// marked is nil before the first cycle, when the runtime reports 0.
func marked(c *recording.Scrape) *units.Bytes {
	if c.Marked == nil || *c.Marked == 0 {
		return nil
	}
	return c.Marked
}

func less(a, b *units.Bytes) *units.Bytes {
	if a == nil || b == nil {
		return nil
	}
	return new(max(0, *a-*b))
}

func sizeOr(size *units.Bytes, fallback float64) float64 {
	if size == nil {
		return fallback
	}
	return float64(*size)
}

// perCycle is what was allocated from one cycle to the next, where enough
// cycles ran, and it was the heap's growth that started them.
func (w *counterWindow) perCycle() (float64, bool) {
	if w == nil || w.lifetime || w.cycles() < 5 {
		return 0, false
	}
	allocated, ok := rise(w.first.Allocated, w.last.Allocated)
	forced, _ := rise(w.first.ForcedCycles, w.last.ForcedCycles)
	timer := !w.first.LastGC.IsZero() && w.last.LastGC.Sub(w.first.LastGC).Seconds() > 0.8*gc.TimerSeconds*w.cycles()
	return allocated / w.cycles(), ok && forced < w.cycles()/5 && !timer
}

// roomUsed is the share of the room below its goal that the heap fills in a
// cycle: the pacer aims to finish a little early.
const roomUsed = 0.9

// markedAtMost bounds the marked heap without knowing the setting.
func markedAtMost(c *recording.Scrape) float64 {
	return min(sizeOr(c.HeapAlloc, math.Inf(1)), sizeOr(c.Goal, math.Inf(1)))
}

// guessSetting fills GOGC where no exporter gives it, as /debug/vars and
// client_golang before 1.20 do not.
func (s *Summary) guessSetting(scrapes []recording.Scrape, w *counterWindow) {
	c, from := latest(scrapes, func(c *recording.Scrape) *recording.Scrape {
		if c.Goal == nil || *c.Goal == 0 {
			return nil
		}
		return c
	})
	if c == nil || s.Has(GOGC) {
		return
	}
	goal := float64(*c.Goal)
	if *c.Goal >= gc.NoGoal {
		s.fill(GOGC, quantity.Between(gc.Off, gc.Off, gc.Off, quantity.Estimated, from))
		s.fill(MemoryLimit, quantity.Between(-1, -1, -1, quantity.Estimated, from))
		return
	}
	if gogc, ok := gogcOfSmallestGoal(c, w); ok {
		s.fill(GOGC, quantity.Between(gogc, gogc, gogc, quantity.Estimated, "the heap goal in "+from))
		return
	}
	most := markedAtMost(c)
	live := min(goal/2, most)
	if perCycle, ok := w.perCycle(); ok {
		live = clamp(goal-perCycle/roomUsed, min(goal/20, most), most)
	}
	live = sizeOr(marked(c), live)
	switch gogc := 100 * (goal - live) / (live + rootsAtMost(c)/2); {
	case gogc >= 50 && gogc <= 175:
		s.fill(GOGC, quantity.Between(gc.DefaultGOGC, gc.DefaultGOGC, gc.DefaultGOGC, quantity.Assumed, "the default"))
		s.note("These counters do not give GOGC. They are consistent with the default of 100, which is assumed; pass --gogc if it is another.")
	case gogc < 20 && !s.Runtime.Before(gc.FirstWithLimit):
		// Hardly anyone sets GOGC so low, but a limit that is too tight looks the same.
		s.fill(GOGC, quantity.Between(gc.DefaultGOGC, gc.DefaultGOGC, gc.DefaultGOGC, quantity.Assumed, "the default"))
		limit := gc.LimitForGoal(goal, sizeOr(c.StackInUse, 0))
		s.fill(MemoryLimit, quantity.Between(math.Round(limit/mib)*mib, goal/2, 1.4*limit, quantity.Estimated, "the heap goal in "+from))
		s.note("The heap goal leaves almost no room above the live heap, which is taken for a memory limit. Pass --gogc and --memlimit to be sure.")
	default:
		round := max(5, 5*math.Round(gogc/5))
		s.fill(GOGC, quantity.Between(round, math.Round(round/2), 4*round, quantity.Estimated, "the heap goal in "+from))
		s.note("These counters do not give GOGC, and the heap goal does not fit the default, so it is a rough estimate. Pass --gogc and --memlimit.")
	}
}

// gogcOfSmallestGoal recognises the goal of a tiny heap, 4 MiB × GOGC ÷ 100, by
// its being round to the byte. The heap must be tiny enough for that too.
func gogcOfSmallestGoal(c *recording.Scrape, w *counterWindow) (float64, bool) {
	goal := float64(*c.Goal)
	gogc := math.Round(100 * goal / gc.MinimumHeap)
	if goal != math.Floor(gc.MinimumHeap*gogc/100) {
		return 0, false
	}
	mostLive := goal / (1 + gogc/100)
	if perCycle, ok := w.perCycle(); ok {
		return gogc, perCycle >= 0.8*(goal-mostLive)
	}
	return gogc, gogc == gc.DefaultGOGC || markedAtMost(c) <= mostLive || c.Cycles != nil && *c.Cycles == 0
}

// rootsAtMost allows 2 MiB for globals, which no default exporter gives.
func rootsAtMost(c *recording.Scrape) float64 {
	return sizeOr(cmp.Or(c.ScanStacks, c.StackInUse), 0) + sizeOr(c.ScanGlobals, min(2*mib, markedAtMost(c)/4))
}

// liveHeap works back from a scrape's goal to the heap that the last cycle marked.
func (s *Summary) liveHeap(c *recording.Scrape, w *counterWindow) (quantity.Quantity, bool) {
	// What is allocated during marking counts as marked, reachable or not.
	const reachable = 0.6
	from, most := string(c.From), markedAtMost(c)
	if size := sizeOr(marked(c), 0); size > 0 {
		return quantity.Between(size, reachable*size, size, quantity.Estimated, from), true
	}
	if most >= float64(gc.NoGoal) {
		return quantity.Quantity{}, false
	}
	gogc, known := s.Lookup(GOGC)
	if c.GOGC != nil {
		gogc, known = quantity.Exact(float64(*c.GOGC), from), true
	}
	goal := sizeOr(c.Goal, float64(gc.NoGoal))
	if !known || goal >= float64(gc.NoGoal) || c.Cycles != nil && *c.Cycles == 0 {
		return quantity.Between(most, 0, most, quantity.Estimated, "the heap's size in "+from), true
	}
	from = "the heap goal in " + from
	// This inverts goal = marked + (marked + roots) × GOGC ÷ 100.
	invert := func(gogc, roots float64) float64 { return clamp((goal-roots*gogc/100)/(1+gogc/100), 0, most) }
	roots := rootsAtMost(c)
	switch {
	case gogc.Value < 0 || s.heldByLimit(c):
		low, value := 0.0, most
		if gogc.Value >= 0 {
			low = invert(gogc.High, roots)
		}
		if perCycle, ok := w.perCycle(); ok {
			value = clamp(goal-perCycle/roomUsed, max(low, most/20), most)
		}
		return quantity.Between(value, reachable*low, most, quantity.Estimated, from), true
	case goal <= gc.MinimumHeap*gogc.Value/100+1:
		high := invert(gogc.Value, 0)
		return quantity.Between(high/2, 0, high, quantity.Estimated, from), true
	}
	live := quantity.Between(invert(gogc.Value, roots/2), reachable*invert(gogc.High, roots), invert(gogc.Low, 0), quantity.Estimated, from)
	if gogc.From == "the default" {
		live.High = most
	}
	if live.Value == 0 {
		// The stacks are mostly unused, or the goal would be higher.
		live.Value = min(live.High, most) / 2
	}
	return live, live.Value > 0
}

// heldByLimit reports whether the limit, and not GOGC, may have set the goal.
func (s *Summary) heldByLimit(c *recording.Scrape) bool {
	limit := sizeOr(c.MemoryLimit, float64(s.Setting().Limit))
	if limit < 0 {
		return false
	}
	room := gc.GoalUnderLimit(limit, sizeOr(c.StackInUse, 0))
	if overhead := less(less(c.Sys, c.HeapIdle), c.HeapAlloc); overhead != nil {
		room = min(room, gc.LimitHeadroom*(limit-float64(*overhead)))
	}
	return float64(*c.Goal) >= 0.9*room
}

func (s *Summary) addLiveHeap(scrapes []recording.Scrape, w *counterWindow) {
	// A log shows every cycle, and a trace those of a few seconds.
	if s.Timeline.Uptime {
		return
	}
	type reading struct{ uptime, live float64 }
	var series []reading
	var last, peak quantity.Quantity
	var previous *recording.Scrape
	start := started(scrapes)
	for i := range scrapes {
		c := &scrapes[i]
		if c.Cycles != nil && *c.Cycles == 0 && i < len(scrapes)-1 {
			continue
		}
		live, ok := s.liveHeap(c, w)
		if !ok || s.Has(LiveHeap) && live.Low == 0 {
			continue
		}
		last = live
		if live.Value > peak.Value {
			peak = live
		}
		// The live heap changes only with a cycle.
		if at := cmp.Or(c.LastGC, c.Taken); !at.IsZero() && c.Cycles != nil && (previous == nil || *c.Cycles > *previous.Cycles) {
			if start.IsZero() {
				start = at
			}
			series, previous = append(series, reading{at.Sub(start).Seconds(), live.Value}), c
		}
	}
	if last.From == "" {
		return
	}
	var tracedMarked float64
	for i := range s.Timeline.Cycles {
		tracedMarked = max(tracedMarked, float64(s.Timeline.Cycles[i].Marked))
	}
	// The heap may have grown since the trace ended.
	for key, counted := range map[Key]quantity.Quantity{LiveHeap: last, LivePeak: peak} {
		if traced, ok := s.Lookup(key); !ok || counted.Low > traced.High || counted.Value > 1.1*tracedMarked {
			s.Set(key, counted)
		}
	}
	s.addGrowth(len(series), func(i int) (float64, float64) { return series[i].uptime, series[i].live }, last.From)
}

// addPeaks allows for what happened between the scrapes.
func (s *Summary) addPeaks(scrapes []recording.Scrape, w *counterWindow) {
	var heap, goal float64
	var rss quantity.Quantity
	collected := w == nil || w.cycles() > 0 // otherwise the heap only rose
	for i := range scrapes {
		c := &scrapes[i]
		heap = max(heap, sizeOr(c.HeapAlloc, 0))
		untouched := 0.0
		if c.Goal != nil && *c.Goal < gc.NoGoal {
			goal = max(goal, float64(*c.Goal))
		}
		if collected {
			untouched = max(0, goal-sizeOr(c.HeapAlloc, 0)-sizeOr(less(c.HeapIdle, c.HeapReleased), 0))
		}
		if size := sizeOr(c.PeakRSS, 0); size > rss.Value {
			rss = quantity.Exact(size, string(c.From))
		}
		if size := sizeOr(c.RSS, 0); size > rss.Value {
			rss = quantity.Between(size, size, size+untouched, quantity.Measured, string(c.From))
		}
	}
	if rss.Value > 0 {
		s.fill(PeakRSS, rss)
	}
	if heap == 0 || s.Timeline.Uptime {
		return
	}
	peak := quantity.Exact(heap, string(scrapes[len(scrapes)-1].From))
	if collected {
		peak.High = max(heap, 1.1*goal)
	}
	if perCycle, ok := w.perCycle(); ok {
		peak.Value, peak.Basis = max(heap, min(goal, s.Value(LivePeak)+perCycle)), quantity.Estimated
	}
	if traced, ok := s.Lookup(HeapPeak); !ok || peak.Value > traced.Value {
		s.Set(HeapPeak, peak)
	}
}
