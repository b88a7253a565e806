package summary

import (
	"iter"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
)

// A Timeline is the window's cycles, from the source that shows them best. It
// is empty where there are only counters: cycles are never invented.
type Timeline struct {
	Cycles []gc.Cycle
	From   string
	// Step is how far sizes may have been rounded down.
	Step units.Bytes
	// MostRoots bounds the stacks and globals of cycles that do not give them; 0
	// where no source does.
	MostRoots float64
	// Tick is the step of a clock that is too coarse to time a pause; otherwise 0.
	Tick time.Duration
	// Uptime says that the cycles' Start and Number count from process start.
	Uptime bool
	// Started is the time of day of that start; zero where it is unknown.
	Started time.Time
	// TailSeconds is how long the process is known to have run after the last
	// cycle; nil where the recording's end is unknown.
	TailSeconds *float64
}

// Gives reports whether there are cycles, and they have the fields.
func (t Timeline) Gives(fields gc.Fields) bool {
	return len(t.Cycles) > 0 && t.Last().Gives(fields)
}

// Last is the last cycle of a timeline that is not empty.
func (t Timeline) Last() *gc.Cycle { return &t.Cycles[len(t.Cycles)-1] }

// FromStart reports whether the timeline begins with the process's first cycle.
func (t Timeline) FromStart() bool {
	return t.Uptime && len(t.Cycles) > 0 && t.Cycles[0].Number == 1
}

// Span is the number of cycles from the first to the last, gaps included.
func (t Timeline) Span() int {
	if len(t.Cycles) == 0 {
		return 0
	}
	return max(len(t.Cycles), int(t.Last().Number)-int(t.Cycles[0].Number)+1)
}

// Pairs yields each cycle whose predecessor is known, after that predecessor.
// It bridges no gap. The process's first cycle follows an empty one at time 0.
func (t Timeline) Pairs() iter.Seq2[*gc.Cycle, *gc.Cycle] {
	return func(yield func(previous, cycle *gc.Cycle) bool) {
		if t.FromStart() && !yield(&gc.Cycle{Has: t.Cycles[0].Has}, &t.Cycles[0]) {
			return
		}
		for i := 1; i < len(t.Cycles); i++ {
			if t.Cycles[i].Number == t.Cycles[i-1].Number+1 && !yield(&t.Cycles[i-1], &t.Cycles[i]) {
				return
			}
		}
	}
}

// ratePairs are the Pairs that rates come from. A long wait for the first cycle,
// as in a server before its load, is no part of a window that begins with it.
func (t Timeline) ratePairs() iter.Seq2[*gc.Cycle, *gc.Cycle] {
	waited := t.FromStart() && t.TailSeconds == nil && len(t.Cycles) >= TrendCycles &&
		t.Cycles[0].Start > (t.Last().Start-t.Cycles[0].Start)/4
	t.Uptime = t.Uptime && !waited
	return t.Pairs()
}

// Recent is the timeline's last n cycles.
func (t Timeline) Recent(n int) Timeline {
	t.Cycles = t.Cycles[max(0, len(t.Cycles)-n):]
	return t
}

// Median is the middle value of a measure over a timeline that is not empty.
func (t Timeline) Median(measure func(*gc.Cycle) float64) float64 {
	values := make([]float64, len(t.Cycles))
	for i := range t.Cycles {
		values[i] = measure(&t.Cycles[i])
	}
	return stats.Median(values)
}

// Peaks cuts the cycles into at most n equal runs, and gives the largest value
// of a measure in each.
func (t Timeline) Peaks(n int, measure func(*gc.Cycle) float64) []float64 {
	peaks := make([]float64, min(n, len(t.Cycles)))
	for i := range t.Cycles {
		run := i * len(peaks) / len(t.Cycles)
		peaks[run] = max(peaks[run], measure(&t.Cycles[i]))
	}
	return peaks
}

// Allocation is what the program allocated between the ends of two cycles in
// a row. Rounding cancels out, but for the first cycle of all.
func (t Timeline) Allocation(previous, cycle *gc.Cycle) units.Bytes {
	if t.Uptime && cycle.Number == 1 {
		return cycle.HeapEnd + t.Step/2
	}
	return max(0, cycle.HeapEnd-previous.Marked)
}
