package summary

import (
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/recording"
)

// addCounterCost finds the collector's processor time in a window of counters.
// Default Prometheus metrics have none, so it may have to come from a profile
// or a trace, or stay unknown.
func (s *Summary) addCounterCost(w *counterWindow, rec *recording.Recording) {
	if s.Has(Cycles) && w.cycles() == 0 {
		s.fill(MarkCPU, quantity.Exact(0, w.from))
		s.fill(CapacityShare, quantity.Exact(0, w.from))
		return
	}
	s.addCPUClasses(w)
	used, hasUsed := s.Lookup(ProcessCPU)
	if duration, ok := s.Lookup(Duration); !hasUsed && ok && !w.lifetime && telling(rec.CPU) && rec.CPU.Duration > 0 {
		used, hasUsed = quantity.Product(duration, coresUsed(rec.CPU), fromCPUProfile), true
		s.fill(ProcessCPU, used)
	}
	if hasUsed && !w.lifetime && telling(rec.CPU) && rec.CPU.Marking() > 0 {
		s.fill(MarkCPU, quantity.Product(profileShare(rec.CPU, rec.CPU.Marking()), used, fromCPUProfile+", "+w.from))
	}

	busy, hasBusy := w.busyByFraction()
	if t := rec.Trace; t != nil && len(t.Cycles) > 0 {
		var mark, taken float64
		for i := range t.Cycles {
			mark, taken = mark+t.Cycles[i].MarkCPU().Seconds(), taken+t.Cycles[i].BusyCPU().Seconds()
		}
		scale, from := w.cycles()/float64(len(t.Cycles)), fromTrace+", "+w.from
		traced := quantity.Roughly(mark*scale, 1.3, from)
		// Waiting for a CPU inflates the trace's times, but not their ratio.
		if hasUsed && t.Running > 0 && len(t.Cycles) >= fewCycles {
			onCPU := min(traced.Value, used.Value*mark/t.Running.Seconds())
			traced = quantity.Between(onCPU, onCPU/1.5, min(traced.High, 1.5*onCPU), quantity.Estimated, from)
		}
		s.fill(MarkCPU, traced)
		if !hasBusy {
			busy, hasBusy = quantity.Roughly(taken*scale/float64(t.Procs), 1.3, from), true
		}
		if forced := forcedIn(t); forced > 0 {
			s.fill(ForcedCycles, quantity.Between(forced*scale, forced, w.cycles(), quantity.Estimated, from))
		}
	}
	procs := s.Value(Procs)
	if mark, ok := s.Lookup(MarkCPU); ok && !hasBusy && procs > 0 {
		// Some of it may have been idle marking, which takes nothing from the program.
		busy, hasBusy = quantity.Between(mark.Value/procs, mark.Low/procs/2, mark.High/procs+s.Value(PauseTotal), quantity.Estimated, mark.From), true
	}
	if share, ok := s.Lookup(LifetimeShare); ok && w.lifetime {
		s.fill(CapacityShare, share)
	}
	if !hasBusy {
		return
	}
	if duration, ok := s.Lookup(Duration); ok {
		s.fill(CapacityShare, busy.Over(duration).Capped(1))
	}
	if procs > 0 {
		// Idle marking comes on top, and can be several times as much.
		mark := max(busy.Value-s.Value(PauseTotal), busy.Value/10) * procs
		s.fill(MarkCPU, quantity.Between(mark, mark/2, 4*mark, quantity.Estimated, busy.From))
	}
}

// addCPUClasses uses the runtime's own account, where it is exported.
func (s *Summary) addCPUClasses(w *counterWindow) {
	a, b := w.first.CPU, w.last.CPU
	if a == nil || b == nil {
		return
	}
	assist, background := (b.Assist - a.Assist).Seconds(), (b.Background - a.Background).Seconds()
	idle, pause := (b.IdleMark - a.IdleMark).Seconds(), (b.Pause - a.Pause).Seconds()
	mark := assist + background + idle
	if min(assist, background, idle, pause) < 0 || mark == 0 {
		return
	}
	s.fill(MarkCPU, quantity.Exact(mark, w.from))
	s.fill(AssistShare, quantity.Exact(assist/mark, w.from))
	busy := quantity.Exact(assist+background+pause, w.from)
	// The classes stop at the last cycle, so a timed window is the better divisor.
	duration, timed := s.Lookup(Duration)
	if timed && duration.Basis == quantity.Measured && s.Has(Procs) {
		s.fill(CapacityShare, busy.Over(duration.Times(s.Value(Procs))).Capped(1))
	} else if total, ok := riseSeconds(a.Total, b.Total); ok {
		s.fill(CapacityShare, busy.Times(1/total).Capped(1))
	}
}

// busyByFraction is the collector's non-idle time ÷ GOMAXPROCS in the window.
// GCCPUFraction divides that by uptime, so two readings give the difference.
func (w *counterWindow) busyByFraction() (quantity.Quantity, bool) {
	w = w.having(func(c *recording.Scrape) bool { return c.GCCPUFraction != nil })
	if w == nil || w.last.LastGC.IsZero() {
		return quantity.Quantity{}, false
	}
	start, doubt := started(w.all), 1.0
	for i := range w.all {
		// Most programs first collect as they start.
		if c := &w.all[i]; start.IsZero() && len(c.RecentPauses) > 0 && *c.Cycles == int64(len(c.RecentPauses)) {
			start, doubt = c.RecentPauses[0].End, 10
		}
	}
	if start.IsZero() {
		return quantity.Quantity{}, false
	}
	spent := func(c *recording.Scrape, earlier float64) float64 {
		if c.LastGC.IsZero() {
			return 0
		}
		return *c.GCCPUFraction * max(0, c.LastGC.Sub(start).Seconds()+earlier)
	}
	at := func(earlier float64) float64 { return spent(w.last, earlier) - spent(w.first, earlier) }
	if at(0) <= 0 {
		return quantity.Quantity{}, false
	}
	return quantity.Between(at(0), max(0, min(at(-1), at(doubt))), max(at(-1), at(doubt)), quantity.Estimated, "GCCPUFraction in "+w.from), true
}

// addUsedShareOfTotals stands in where there is no CPU profile. The runtime
// times marking by the wall clock, so waiting for a CPU inflates it.
func (s *Summary) addUsedShareOfTotals(t *recording.Trace) {
	mark, ok := s.Lookup(MarkCPU)
	switch used := s.Value(ProcessCPU); {
	case t != nil && len(t.Cycles) >= fewCycles && t.Running > 0:
		// Both sides of this are wall time, so contention largely cancels.
		share := (t.AssistCPU + t.BackgroundCPU + t.IdleCPU).Seconds() / t.Running.Seconds()
		s.fill(UsedCPUShare, quantity.Roughly(share, 1.5, fromTrace).Capped(1))
	case ok && used > 0:
		s.fill(UsedCPUShare, quantity.Between(mark.Value, mark.Low/2, mark.High, quantity.Estimated, mark.From).Times(1/used).Capped(1))
	case t != nil && t.Running > 0 && t.Ended > 0 && s.values[Cycles].From == fromTrace:
		s.fill(UsedCPUShare, quantity.Roughly(mark.Value/t.Running.Seconds(), 3, fromTrace).Capped(1))
	}
}

// addWaitShare compares a trace, which times goroutines by the wall clock, with
// the CPU that the system counted. Bytes allocated stand for work done, so that
// a change of load between the two does not pass for waiting.
func (s *Summary) addWaitShare(t *recording.Trace, w *counterWindow) {
	if t == nil || w == nil || w.lifetime || t.Allocated == nil || len(t.Cycles) < fewCycles || t.Running < time.Second/2 {
		return
	}
	cpu, _ := riseSeconds(w.first.ProcessCPU, w.last.ProcessCPU)
	allocated, _ := rise(w.first.Allocated, w.last.Allocated)
	// With a much smaller part of the work, the trace may have caught another kind.
	part := float64(*t.Allocated) / allocated
	if cpu < 1 || part < 0.05 || part > 2 {
		return
	}
	onCPU := cpu * part / t.Running.Seconds()
	waiting := func(onCPU float64) float64 { return clamp(1-onCPU, 0, 1) }
	s.fill(CPUWaitShare, quantity.Between(waiting(onCPU), waiting(1.3*onCPU), waiting(onCPU/1.3), quantity.Estimated, fromTrace+", "+w.from))
}

// fewCycles is the fewest over which a share is more than the luck of where a
// recording began and ended.
const fewCycles = 3
