package summary

import (
	"time"

	"github.com/gctriage/gctriage/internal/recording"
)

// Readings are a process's counters over time, from the exporter that was read
// most often. They are empty unless two or more readings can be dated.
type Readings struct {
	Scrapes []*recording.Scrape // oldest first, each later than the last
	// Origin is time zero: the process's start where Uptime is set, and the
	// first reading otherwise.
	Origin time.Time
	Uptime bool
}

// Seconds places a moment on the readings' clock.
func (r Readings) Seconds(at time.Time) float64 { return at.Sub(r.Origin).Seconds() }

func readingsOf(scrapes []recording.Scrape) (r Readings) {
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
	r.Origin, r.Uptime = first.Started, !first.Started.IsZero() && first.Started.Before(first.Taken)
	if !r.Uptime {
		r.Origin = first.Taken
	}
	return r
}
