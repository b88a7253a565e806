package summary

import (
	"fmt"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

const fromLog = "gctrace"

func (s *Summary) addLog(log *recording.Log, opts Options) error {
	if log == nil || len(log.Cycles) == 0 {
		return nil
	}
	cycles, err := selectWindow(log.Cycles, opts)
	if err != nil {
		return err
	}
	s.Runtime = s.Runtime.Within(log.Releases)
	t := Timeline{Cycles: cycles, From: fromLog, Step: recording.LogStep, Uptime: true}
	if wall, ok := s.Lookup(Duration); ok {
		t.TailSeconds = new(max(0, wall.Value-t.Last().End().Seconds()))
	}
	s.allowForClock(&t)
	s.Timeline = t
	s.fill(CyclesRead, quantity.Exact(float64(len(cycles)), fromLog))
	s.addTimeline(t)
	s.addUsedShare(t)
	s.addBusyStretch(t)

	marked := t.Last().Marked
	if &cycles[len(cycles)-1] == &log.Cycles[len(log.Cycles)-1] {
		marked = log.LastMarked
		s.addLogEnd(log)
	}
	s.fill(MarkedLast, t.rounded(marked))
	s.fill(LiveHeap, t.live(marked))
	// The percentage divides by the uptime, so it is no better than that.
	if t.Gives(gc.HasPercent | gc.HasStart) {
		share := float64(t.Last().LifetimePercent) / 100
		s.fill(LifetimeShare, quantity.Between(share, share, share+0.01, quantity.Measured, fromLog).Capped(1))
	}
	s.noteWideMachine()
	if missing := t.Span() - len(cycles); missing > 0 {
		s.note("The log lacks %s of its %s. Totals are scaled up from the rest, and the longest pause may be among the missing.",
			units.Count(int64(missing)), units.Plural(t.Span(), "cycle"))
	}
	return nil
}

// noteWideMachine speaks up where a small share of many processors is much CPU.
func (s *Summary) noteWideMachine() {
	const muchCores, smallShare = 0.25, 0.02
	if cores := s.MarkCores(); cores >= muchCores && s.Value(CapacityShare) < smallShare && !s.Has(ProcessCPU) {
		s.note("Marking keeps %.2g cores busy. That is little of %s processors, but much if the process uses, or is allowed, only a few. A CPU profile shows which.",
			cores, s.Text(Procs))
	}
}

// MarkCores is how many processors marking keeps busy on average; 0 where unknown.
func (s *Summary) MarkCores() float64 {
	if s.Value(Duration) <= 0 || s.Value(Cycles) < TrendCycles {
		return 0
	}
	return s.Value(MarkCPU) / s.Value(Duration)
}

// addLogEnd adds what a log tells only of its last moment.
func (s *Summary) addLogEnd(log *recording.Log) {
	if log.Objects != nil {
		s.fill(HeapObjects, quantity.Exact(float64(*log.Objects), fromLog))
	}
	if held := log.Retained; held != nil {
		s.fill(HeapIdle, s.Timeline.rounded(held.Idle))
		s.fill(RuntimeMemory, s.Timeline.rounded(held.InUse+held.Idle))
	}
}

// selectWindow keeps the cycles that began within --since and --until.
func selectWindow(cycles []gc.Cycle, opts Options) ([]gc.Cycle, error) {
	if !opts.windowed() {
		return cycles, nil
	}
	if !cycles[0].Gives(gc.HasStart) {
		return nil, fmt.Errorf("this log has no usable uptimes, as before Go 1.5; leave out --since and --until")
	}
	firstFrom := func(at time.Duration) int {
		if i := slices.IndexFunc(cycles, func(c gc.Cycle) bool { return c.Start >= at }); i >= 0 {
			return i
		}
		return len(cycles)
	}
	from, to := firstFrom(opts.Since), len(cycles)
	if opts.Until > 0 {
		to = firstFrom(opts.Until + 1)
	}
	if from >= to && from > 0 && from < len(cycles) {
		return nil, fmt.Errorf("no cycle in the window; the log has none between %v and %v of uptime, so widen --since and --until",
			cycles[from-1].Start, cycles[from].Start)
	}
	if from >= to {
		return nil, fmt.Errorf("no cycle in the window; the log runs from %v to %v of uptime, so choose --since and --until within that",
			cycles[0].Start, cycles[len(cycles)-1].Start)
	}
	return cycles[from:to], nil
}
