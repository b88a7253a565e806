package summary

import (
	"cmp"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/recording"
)

// momentOf orders and spaces the scrapes of one exporter. It is zero where they carry no clock.
func momentOf(s *recording.Scrape) time.Time {
	if at := cmp.Or(s.LastGC, s.Taken); !at.IsZero() || s.Uptime == nil {
		return at
	}
	return time.Unix(0, 0).Add(*s.Uptime)
}

// collectedBetween is false where two scrapes show that no cycle ended between them.
func collectedBetween(a, b *recording.Scrape) bool {
	w := counterWindow{first: a, last: b}
	switch {
	case a.Cycles != nil && b.Cycles != nil:
		return *b.Cycles > *a.Cycles
	case a.Goal != nil && b.Goal != nil:
		return *a.Goal != *b.Goal || w.allocated() > float64(*a.Goal)
	case a.Allocated != nil && b.Allocated != nil:
		return w.freed() > 2*float64(b.Rounding.Allocated+b.Rounding.HeapAlloc)
	}
	return true
}

const (
	// Readings that are some cycles apart catch the heap at any point on its way to the goal.
	// Among so many, the lowest follow the live heap.
	manyReadings, cyclesApart = 24, 3
	// At the default GOGC, garbage alone can double a heap, and a little more.
	pastGarbage = 2.2
)

// trendOfHeapSizes is for scrapes that lack the heap goal or a clock, as those that programs
// log mostly do. It follows the heap, garbage included, at the first reading after each cycle.
func trendOfHeapSizes(c *chooser) *Trend {
	var r liveReadings
	var first, previous *recording.Scrape
	var allocated []float64 // between readings, which bounds the garbage in them
	timed := true
	for i := range c.Scrapes {
		s := &c.Scrapes[i]
		if s.HeapAlloc == nil || s.Goal != nil && !momentOf(s).IsZero() {
			continue
		}
		if first = cmp.Or(first, s); previous == nil || collectedBetween(previous, s) {
			timed = timed && !momentOf(s).IsZero()
			r.uptimes = append(r.uptimes, secondsSince(momentOf(first), momentOf(s)))
			r.sizes = append(r.sizes, float64(*s.HeapAlloc))
			if more := rise(cmp.Or(previous, first).Allocated, s.Allocated); more != nil {
				allocated = append(allocated, *more+float64(s.Rounding.Allocated))
			}
		}
		previous = s
	}
	n := len(r.sizes)
	if n < fewCycles || c.timeline.Uptime {
		return nil
	}
	from := "the heap's size in " + string(first.From)
	t := fitGrowth(n, r.at, shortestRise, from)
	if !timed {
		t = fitFloors(0, n, func(i int) (float64, float64) { return float64(i), r.sizes[i] }, from)
	}
	// Garbage hides the shape of a rise in few readings, but not that there was one.
	third := n / 3
	early, late := slices.Min(r.sizes[:third]), slices.Min(r.sizes[n-third:])
	if (t == nil || t.Is(Level)) && third < manyReadings && late > pastGarbage*early && fastRise.passed(early, late) {
		t = &Trend{Course: Unsure, First: early, Last: late, Seconds: r.uptimes[n-third], Readings: n, From: from}
	}
	if t == nil {
		return nil
	}
	cycles := rise(first.Cycles, previous.Cycles)
	sure := t.Last > pastGarbage*t.First || len(allocated) > 0 && t.Last-t.First > stats.Median(allocated) ||
		n >= manyReadings && cycles != nil && *cycles >= cyclesApart*float64(n)
	if t.InDoubt() && !sure {
		return nil // garbage alone does that
	}
	// Without a clock, a leak cannot be told from the loading of data.
	if t.doubtIf(!sure || !timed); !timed {
		t.Seconds = 0
	}
	return t
}
