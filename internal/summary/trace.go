package summary

import (
	"cmp"
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

const fromTrace = "trace"

// maxAssisted bounds the list of goroutines; the rest paid less than any in it.
const maxAssisted = 20

// Tracing is what only an execution trace shows.
type Tracing struct {
	MMU []MMU
	// Assisted are the goroutines that paid for assists, most first.
	Assisted []Assisted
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

// addTraceTotals makes the trace the window. It counts the cycles that ended in
// it, as the runtime's counter does.
func (s *Summary) addTraceTotals(t *recording.Trace, cpu *recording.CPUProfile) {
	seconds, forced := t.Duration.Seconds(), forcedIn(t)
	s.fill(Duration, quantity.Exact(seconds, fromTrace))
	s.fill(Cycles, quantity.Exact(float64(t.Ended), fromTrace))
	s.fill(ForcedCycles, quantity.Between(forced, forced, forced+float64(t.Ended-len(t.Cycles)), quantity.Measured, fromTrace))
	s.fill(PauseMax, quantity.Exact(t.Pauses.Longest.Seconds(), fromTrace))
	s.fill(PauseTotal, quantity.Exact(t.Pauses.Total.Seconds(), fromTrace))
	s.fill(MarkCPU, quantity.Exact((t.AssistCPU+t.BackgroundCPU+t.IdleCPU).Seconds(), fromTrace))
	s.fill(CapacityShare, quantity.Exact((t.PauseCPU+t.AssistCPU+t.BackgroundCPU).Seconds()/t.Capacity.Seconds(), fromTrace).Capped(1))
	if t.Allocated != nil {
		// The heap is counted a span at a time, as processors take them.
		size := float64(*t.Allocated)
		s.fill(Allocated, quantity.Between(size, 0.95*size, 1.05*size, quantity.Measured, fromTrace))
	}
	if telling(cpu) && cpu.Duration > 0 {
		s.fill(ProcessCPU, coresUsed(cpu).Times(seconds))
	}
	if t.Ended < fewCycles {
		s.note("The trace holds %s in %s, too few to show the collector's pace. Record for longer, or add /metrics.",
			units.Plural(t.Ended, "cycle"), units.Seconds(seconds))
	}
}

func forcedIn(t *recording.Trace) (forced float64) {
	for i := range t.Cycles {
		if t.Cycles[i].Trigger == gc.Forced {
			forced++
		}
	}
	return forced
}

// addTrace adds what holds whichever source gave the window.
func (s *Summary) addTrace(t *recording.Trace) {
	if t == nil {
		return
	}
	s.fill(Procs, quantity.Exact(float64(t.Procs), fromTrace))
	if marking := t.AssistCPU + t.BackgroundCPU + t.IdleCPU; marking > 0 {
		s.fill(AssistShare, quantity.Exact(t.AssistCPU.Seconds()/marking.Seconds(), fromTrace))
	}
	if len(s.Timeline.Cycles) == 0 && len(t.Cycles) > 0 {
		s.Timeline = Timeline{Cycles: t.Cycles, From: fromTrace}
		if s.Timeline.Gives(gc.HasHeap) {
			s.addHeap(s.Timeline)
			s.fill(MarkedLast, quantity.Exact(float64(s.Timeline.Last().Marked), fromTrace))
		}
	}
	s.addTraceHeap(t)

	s.MMU = []MMU{}
	for _, u := range t.MMU {
		s.MMU = append(s.MMU, MMU{u.Window.Seconds(), u.Pauses, u.All})
	}
	s.Assisted = []Assisted{}
	for _, p := range t.Payers[:min(len(t.Payers), maxAssisted)] {
		s.Assisted = append(s.Assisted, Assisted{cmp.Or(p.Function, "(unknown)"), p.Goroutines, p.Total.Seconds(), p.Assists, p.Longest.Seconds()})
	}
	s.addOtherPauses(t)
}

func (s *Summary) addTraceHeap(t *recording.Trace) {
	if len(t.Heap) == 0 {
		return
	}
	if !s.Timeline.Uptime {
		s.HeapSeries = t.Heap
		peak := slices.MaxFunc(t.Heap, func(a, b recording.HeapPoint) int { return cmp.Compare(a.Heap, b.Heap) })
		s.Set(HeapPeak, quantity.Exact(float64(peak.Heap), fromTrace))
	}
	goal := t.Heap[len(t.Heap)-1].Goal
	if goal > 0 && goal < gc.NoGoal {
		s.fill(HeapGoal, quantity.Exact(float64(goal), fromTrace))
	}
	if !t.GOGCOff {
		return
	}
	s.fill(GOGC, quantity.Exact(gc.Off, fromTrace))
	// With GOGC off, only a limit starts a cycle of its own accord.
	var ends []float64
	for i := range t.Cycles {
		if c := &t.Cycles[i]; c.Trigger == gc.Paced && c.Gives(gc.HasHeap) {
			ends = append(ends, float64(c.HeapEnd))
		}
	}
	if len(ends) > 0 {
		end := stats.Median(ends)
		limit := gc.LimitForGoal(end, 0)
		s.fill(MemoryLimit, quantity.Between(math.Round(limit/mib)*mib, 0.9*end, 1.5*limit, quantity.Estimated, fromTrace))
	}
}

// addOtherPauses needs Go 1.21, before which a trace shows only the collector's.
func (s *Summary) addOtherPauses(t *recording.Trace) {
	if t.Releases.Oldest < 21 {
		return
	}
	s.OtherPauses = []OtherPause{}
	var total, longest float64
	for _, p := range t.OtherPauses {
		s.OtherPauses = append(s.OtherPauses, OtherPause{p.Reason, p.Count, p.Total.Seconds(), p.Longest.Seconds()})
		total, longest = total+p.Total.Seconds(), max(longest, p.Longest.Seconds())
	}
	s.fill(OtherPauseTotal, quantity.Exact(total, fromTrace))
	s.fill(OtherPauseMax, quantity.Exact(longest, fromTrace))
	// Under a thousandth of the time, they are nobody's problem.
	if total > t.Pauses.Total.Seconds() && total > t.Duration.Seconds()/1000 {
		worst := s.OtherPauses[0]
		s.note("In the trace, the world stopped longer for other reasons than for the collector: %s for %q, %s in all. No GC setting changes those.",
			units.Plural(worst.Count, "time"), worst.Reason, units.Seconds(worst.Seconds))
	}
}
