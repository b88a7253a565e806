package summary

import (
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/recording"
)

// Readings are a process's counters over time, for charts.
type Readings struct {
	// Scrapes are those of the exporter that was read most often, each later
	// than the last. There are none unless two or more can be dated.
	Scrapes []*recording.Scrape
	// Origin is time zero: the process's start where Uptime is set, and the
	// first reading otherwise.
	Origin time.Time
	Uptime bool
	// Pauses are the cycles since the first reading that MemStats remembered.
	Pauses []recording.CyclePause
	// PauseCounts has the single pauses since the first reading: in each bucket,
	// only those that are in no earlier one.
	PauseCounts []recording.PauseBucket
}

// Seconds places a moment on the readings' clock.
func (r Readings) Seconds(at time.Time) float64 { return at.Sub(r.Origin).Seconds() }

func readingsOf(scrapes []recording.Scrape) (r Readings) {
	r.Pauses, r.PauseCounts = rememberedPauses(scrapes), countedPauses(scrapes)
	series := map[recording.Exporter][]*recording.Scrape{}
	for i := range scrapes {
		s, earlier := &scrapes[i], series[scrapes[i].From]
		if s.Taken.IsZero() || len(earlier) > 0 && !s.Taken.After(earlier[len(earlier)-1].Taken) {
			continue
		}
		series[s.From] = append(earlier, s)
		if len(series[s.From]) > max(1, len(r.Scrapes)) {
			r.Scrapes = series[s.From]
		}
	}
	if r.Scrapes == nil {
		return r
	}
	first := r.Scrapes[0]
	r.Origin = first.Started
	r.Uptime = !first.Started.IsZero() && clock.Exact(first.Taken) && first.Started.Before(first.Taken)
	if !r.Uptime {
		r.Origin = first.Taken
	}
	return r
}

// rememberedPauses joins the pause rings. A lone ring is taken whole.
func rememberedPauses(scrapes []recording.Scrape) (pauses []recording.CyclePause) {
	var seen *int64
	rings := 0
	for i := range scrapes {
		s := &scrapes[i]
		if s.Cycles == nil || len(s.RecentPauses) == 0 && *s.Cycles > 0 {
			continue
		}
		fresh := int64(len(s.RecentPauses))
		if seen != nil {
			fresh = min(fresh, max(0, *s.Cycles-*seen))
		}
		if rings++; rings == 2 {
			pauses = nil
		}
		pauses, seen = append(pauses, s.RecentPauses[int64(len(s.RecentPauses))-fresh:]...), s.Cycles
	}
	return pauses
}

// countedPauses takes the first histogram from the last. A lone one is taken whole.
func countedPauses(scrapes []recording.Scrape) (counts []recording.PauseBucket) {
	var first, last []recording.PauseBucket
	for i := range scrapes {
		if buckets := scrapes[i].PauseBuckets; len(buckets) > 0 {
			if first == nil {
				first = last
			}
			last = buckets
		}
	}
	var below int64
	for i, bucket := range last {
		if len(first) == len(last) {
			bucket.Count -= first[i].Count
		}
		counts = append(counts, recording.PauseBucket{UpTo: bucket.UpTo, Count: max(0, bucket.Count-below)})
		below = max(below, bucket.Count)
	}
	return counts
}
