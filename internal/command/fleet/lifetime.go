package fleet

import (
	"cmp"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/summary"
)

// A lifetime is one process of a chosen instance.
type lifetime struct {
	instance *instance
	scrapes  []recording.Scrape
	summary  *summary.Summary
	// running says that it lasted as long as any of the service's did.
	running bool
}

func (l *lifetime) start() time.Time { return l.scrapes[0].Taken }
func (l *lifetime) end() time.Time   { return l.scrapes[len(l.scrapes)-1].Taken }

// weight is how well a process stands for its service: by the readings that it
// has, and more so if it is still running.
func (l *lifetime) weight() int {
	if l.running {
		return 3 * len(l.scrapes)
	}
	return len(l.scrapes)
}

func (s *service) splitAtRestarts(step time.Duration) {
	var all []*lifetime
	for _, in := range s.chosen {
		for _, scrapes := range recording.Lifetimes(in.scrapes()) {
			all = append(all, &lifetime{instance: in, scrapes: scrapes})
		}
	}
	if len(all) == 0 {
		return
	}
	end := slices.MaxFunc(all, func(a, b *lifetime) int { return a.end().Compare(b.end()) }).end()
	anyUp := slices.ContainsFunc(all, func(l *lifetime) bool { return l.instance.up })
	for i, l := range all {
		replaced := i+1 < len(all) && all[i+1].instance == l.instance
		l.running = !replaced && (l.instance.up || !anyUp && end.Sub(l.end()) <= max(step, time.Minute))
	}
	slices.SortStableFunc(all, func(a, b *lifetime) int { return cmp.Compare(b.weight(), a.weight()) })
	s.lifetimes = all
}

// summarise builds each process's summary, with the service's kills and its own container's mapped files.
func (c *collector) summarise(s *service, options summary.Options) (err error) {
	exits := c.pods.exits(s)
	for _, l := range s.lifetimes {
		if own := c.pods.container(s, l.instance); own != nil && len(own.mapped) > 0 {
			for i := range l.scrapes {
				if scrape := &l.scrapes[i]; scrape.FileRSS == nil && scrape.RSS != nil {
					step := scrape.Taken.Add(c.data.step / 2).UnixMilli()
					scrape.FileRSS = new(min(*scrape.RSS, units.Bytes(asOf(own.mapped, step))))
				}
			}
		}
		if l.summary, err = summary.Build(&recording.Recording{Name: c.nameOf(s), Scrapes: l.scrapes, Exits: exits},
			options); err != nil {
			return err
		}
		l.summary = l.summary.WithTrends(l.summary.HeapTrend, summary.FitGoroutines(l.goroutines(), fromMetrics))
	}
	return nil
}

const fromMetrics = string(recording.Prometheus)

func (l *lifetime) goroutines() (counts []summary.Point) {
	for _, s := range l.scrapes {
		if s.Goroutines != nil {
			counts = append(counts, summary.Point{Seconds: float64(s.Taken.UnixMilli()) / 1000,
				Value: float64(*s.Goroutines)})
		}
	}
	return counts
}

// height is the heap goal or, without one, the heap.
func height(s recording.Scrape) units.Bytes {
	if s.Goal != nil && *s.Goal < gc.NoGoal {
		return *s.Goal
	}
	return *cmp.Or(s.HeapAlloc, new(units.Bytes))
}

// allocationRate is between the first and the last of some readings; 0 where unknown.
func allocationRate(scrapes []recording.Scrape) float64 {
	first, last := scrapes[0], scrapes[len(scrapes)-1]
	if first.Allocated == nil || last.Allocated == nil || !last.Taken.After(first.Taken) {
		return 0
	}
	return float64(*last.Allocated-*first.Allocated) / last.Taken.Sub(first.Taken).Seconds()
}

// sameSetting reports whether two processes ran under one GOGC and limit. Where
// those are inferred, only a wide difference counts.
func sameSetting(a, b *summary.Summary) bool {
	if a.Governed || b.Governed || a.SelfTuned || b.SelfTuned {
		return a.Governed == b.Governed
	}
	for _, key := range []summary.Key{summary.GOGC, summary.MemoryLimit} {
		x, y := a.Get(key), b.Get(key)
		exact := x.Is(quantity.Measured) && y.Is(quantity.Measured)
		if x != nil && y != nil && x.Value != y.Value && (exact || max(x.Value, y.Value) > 2*min(x.Value, y.Value)) {
			return false
		}
	}
	return true
}

// peakSummary is the process that came nearest to the service's peaks, with one
// reading lifted to them. They may have fallen between two steps, or on an
// instance that was not read; this way the summary works out what they mean
// under that process's own setting.
func peakSummary(s *service, all []*lifetime) (*lifetime, *summary.Summary, error) {
	owner, highest := all[0], 0
	for _, l := range all {
		for i, scrape := range l.scrapes {
			if height(scrape) > height(owner.scrapes[highest]) {
				owner, highest = l, i
			}
		}
	}
	scrapes := slices.Clone(owner.scrapes)
	top := &scrapes[highest]
	for m, field := range map[measure]**units.Bytes{goal: &top.Goal, live: &top.Marked, heap: &top.HeapAlloc,
		rss: &top.RSS} {
		if peak := units.Bytes(s.peaks[m].value); peak > 0 && (*field == nil || peak > **field) {
			*field = &peak
		}
	}
	lifted, err := summary.Build(&recording.Recording{Scrapes: scrapes}, summary.Options{})
	return owner, lifted, err
}

// raised is a summary with another's value of a key, if that is higher.
func raised(s, by *summary.Summary, key summary.Key) *summary.Summary {
	if q := by.Get(key); q != nil && !s.Get(key).AtLeast(q.Value) {
		return s.With(key, *q)
	}
	return s
}

// sizeByPeaks makes every process answer for the worst peaks of its service,
// since one setting and one container size will serve them all. The live heap, the
// bursts and memory outside Go are the program's own; the rest carries over only under the same setting.
func sizeByPeaks(s *service, all []*lifetime) error {
	owner, lifted, err := peakSummary(s, all)
	if err != nil {
		return err
	}
	own := []summary.Key{summary.LivePeak, summary.Burst, summary.OutsideGo}
	for _, l := range all {
		for _, key := range own {
			lifted = raised(lifted, l.summary, key)
		}
	}
	for _, l := range all {
		keys := own
		if sameSetting(l.summary, owner.summary) {
			keys = append(keys, summary.HeapPeak, summary.PeakRSS, summary.RuntimeMemory)
		}
		for _, key := range keys {
			l.summary = raised(l.summary, lifted, key)
		}
	}
	return nil
}
