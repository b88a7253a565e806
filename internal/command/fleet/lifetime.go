package fleet

import (
	"cmp"
	"maps"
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

func (l *lifetime) end() time.Time { return l.scrapes[len(l.scrapes)-1].Taken }

// weight is how well a process stands for its service: by the readings that it
// has, and more so if it is still running.
func (l *lifetime) weight() int {
	if l.running {
		return 3 * len(l.scrapes)
	}
	return len(l.scrapes)
}

// lifetimes splits the service's readings at restarts, weightiest first.
func (c *collector) lifetimes(s *service, name string, options summary.Options) (all []*lifetime, err error) {
	for _, key := range slices.Sorted(maps.Keys(s.instances)) {
		in := s.instances[key]
		for _, scrapes := range recording.Lifetimes(in.scrapes(c.versions[identity(in.labels, versionLabels...)])) {
			l := &lifetime{instance: in, scrapes: scrapes}
			if l.summary, err = summary.Build(&recording.Recording{Name: name, Scrapes: scrapes}, options); err != nil {
				return nil, err
			}
			all = append(all, l)
		}
	}
	if len(all) == 0 {
		return nil, nil
	}
	end := slices.MaxFunc(all, func(a, b *lifetime) int { return a.end().Compare(b.end()) }).end()
	for i, l := range all {
		replaced := i+1 < len(all) && all[i+1].instance == l.instance
		l.running = !replaced && end.Sub(l.end()) <= max(c.data.step, time.Minute)
	}
	slices.SortStableFunc(all, func(a, b *lifetime) int { return cmp.Compare(b.weight(), a.weight()) })
	return all, nil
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
	height := func(c recording.Scrape) units.Bytes {
		if c.Goal != nil && *c.Goal < gc.NoGoal {
			return *c.Goal
		}
		return *cmp.Or(c.HeapAlloc, new(units.Bytes))
	}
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
	for series, field := range map[string]**units.Bytes{goalSeries: &top.Goal, liveSeries: &top.Marked, heapSeries: &top.HeapAlloc, rssSeries: &top.RSS} {
		if peak := units.Bytes(s.peaks[series].value); peak > 0 && (*field == nil || peak > **field) {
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
