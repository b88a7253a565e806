package summary

import (
	"cmp"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
)

// maxAssisted bounds the list of goroutines; the rest paid less than any in it.
const maxAssisted = 20

// Tracing is what only an execution trace shows. All of it is of the trace's
// own window, OfTrace, which is seldom the summary's.
type Tracing struct {
	MMU []MMU
	// Assisted are the goroutines that were held up by assists, most first.
	Assisted []Assisted
	// AssistCPU is the part of their delay in which they ran, and TracedMarkCPU all
	// the marking in the trace. These are the figures to show beside Assisted.
	AssistCPU, TracedMarkCPU time.Duration
	// OtherPauses stopped the world for something other than a cycle, longest
	// total first.
	OtherPauses []OtherPause
	// HeapSeries follows the heap and its goal, on the trace's own clock. It is nil
	// where the timeline is a log's.
	HeapSeries []recording.HeapPoint
}

// An MMU is the least share of the processors that the program had in any
// window of one length.
type MMU struct {
	WindowSeconds float64 `json:"window_seconds"`
	STW           float64 `json:"stw"` // counting pauses alone
	All           float64 `json:"all"` // with background workers and assists
}

// Assisted is the assist time of the goroutines that began in one function. It
// is wall time within the trace, waiting included: the delay that they felt.
type Assisted struct {
	Function       string  `json:"function"`
	Goroutines     int     `json:"goroutines"`
	Seconds        float64 `json:"seconds"`
	Assists        int     `json:"assists"`
	LongestSeconds float64 `json:"longest_seconds"`
}

// An OtherPause is the times that the world stopped for one reason.
type OtherPause struct {
	Reason         string  `json:"reason"`
	Count          int     `json:"count"`
	Seconds        float64 `json:"seconds"`
	LongestSeconds float64 `json:"longest_seconds"`
}

// tracingOf is empty without a trace.
func tracingOf(t *recording.Trace, timeline Timeline) (seen Tracing) {
	if t == nil {
		return seen
	}
	seen.AssistCPU, seen.TracedMarkCPU = t.AssistCPU, markingIn(t)
	if !timeline.Uptime {
		seen.HeapSeries = t.Heap
	}
	for _, u := range t.MMU {
		seen.MMU = append(seen.MMU, MMU{u.Window.Seconds(), u.Pauses, u.All})
	}
	for _, p := range t.Assisted[:min(len(t.Assisted), maxAssisted)] {
		name := cmp.Or(p.Function, "(unknown)")
		seen.Assisted = append(seen.Assisted, Assisted{name, p.Goroutines, p.Total.Seconds(), p.Assists, p.Longest.Seconds()})
	}
	if t.Releases.Since(firstWithOtherPauses) {
		for _, p := range t.OtherPauses {
			seen.OtherPauses = append(seen.OtherPauses, OtherPause{p.Reason, p.Count, p.Total.Seconds(), p.Longest.Seconds()})
		}
	}
	return seen
}
