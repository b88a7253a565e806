package metrics

import "github.com/gctriage/gctriage/internal/recording"

// FromValues makes a scrape from series that a Prometheus server has parsed
// already. For go_gc_duration_seconds, value gives the quantile 1.
func FromValues(value func(series string) (float64, bool)) recording.Scrape { return convert(value) }
