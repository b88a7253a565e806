package summary

import (
	"cmp"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// A counterWindow is the time between two scrapes.
type counterWindow struct {
	first, last *recording.Scrape
	// all are the process's scrapes, among which other exporters' may tell what
	// these two do not.
	all []recording.Scrape
	// lifetime says that there is one reading, and first stands for the start
	// of the process.
	lifetime bool
	from     string
}

// chooseCounterWindow prefers two scrapes from one exporter, since those have
// the same fields, and Prometheus text among exporters, since it has process CPU.
func chooseCounterWindow(scrapes []recording.Scrape) *counterWindow {
	ends := func(keep func(*recording.Scrape) bool) *counterWindow {
		w := &counterWindow{all: scrapes}
		for i := range scrapes {
			if s := &scrapes[i]; keep(s) && (s.Cycles != nil || s.Allocated != nil) {
				w.first, w.last, w.from = cmp.Or(w.first, s), s, string(s.From)
			}
		}
		return w
	}
	widest := ends(func(*recording.Scrape) bool { return true })
	if widest.last == nil {
		return nil
	}
	whole, _ := rise(widest.first.Allocated, widest.last.Allocated)
	var single *recording.Scrape
	for _, exporter := range []recording.Exporter{recording.Prometheus, recording.Expvar, recording.HeapText} {
		w := ends(func(s *recording.Scrape) bool { return s.From == exporter })
		single = cmp.Or(single, w.last)
		if w.first == w.last {
			continue
		}
		if part, _ := rise(w.first.Allocated, w.last.Allocated); part >= whole/2 && !w.empty() {
			return w
		}
	}
	// Different exporters read one after another are one reading, not a window.
	if cycles, _ := rise(widest.first.Cycles, widest.last.Cycles); cycles >= 3 {
		widest.from = string(widest.first.From) + ", " + widest.from
		return widest
	}
	origin := &recording.Scrape{
		Taken: started(scrapes), Cycles: new(int64), ForcedCycles: new(int64), PauseTotal: new(time.Duration),
		Allocated: new(units.Bytes), ProcessCPU: new(time.Duration), GCCPUFraction: new(float64),
		CPU: &recording.CPUClasses{Total: new(time.Duration), Idle: new(time.Duration)},
	}
	return &counterWindow{first: origin, last: single, all: scrapes, lifetime: true, from: string(single.From)}
}

// empty reports whether the two scrapes are one reading, given twice.
func (w *counterWindow) empty() bool {
	allocated, _ := rise(w.first.Allocated, w.last.Allocated)
	return allocated == 0 && w.cycles() == 0 && !w.last.Taken.After(w.first.Taken)
}

func (w *counterWindow) cycles() float64 {
	cycles, _ := rise(w.first.Cycles, w.last.Cycles)
	return cycles
}

// rise is how far a counter rose, if both readings have it.
func rise[T ~int64](before, after *T) (float64, bool) {
	if before == nil || after == nil || *after < *before {
		return 0, false
	}
	return float64(*after - *before), true
}

func riseSeconds(before, after *time.Duration) (float64, bool) {
	nanos, ok := rise(before, after)
	return nanos / 1e9, ok
}

// having is the window between the first and the last scrape that have a field.
// It is nil unless that covers much the same cycles as w.
func (w *counterWindow) having(has func(*recording.Scrape) bool) *counterWindow {
	if has(w.first) && has(w.last) {
		return w
	}
	other := &counterWindow{all: w.all, lifetime: w.lifetime}
	if w.lifetime {
		other.first = w.first
	}
	for i := range w.all {
		if s := &w.all[i]; has(s) {
			other.first, other.last, other.from = cmp.Or(other.first, s), s, string(s.From)
		}
	}
	if other.last == nil || other.first == other.last || other.cycles() < 0.8*w.cycles()-1 || other.cycles() > 1.25*w.cycles()+1 {
		return nil
	}
	return other
}

// latest is the newest value of a field, and the exporter that gave it.
func latest[T any](scrapes []recording.Scrape, field func(*recording.Scrape) *T) (*T, string) {
	for i := range slices.Backward(scrapes) {
		if value := field(&scrapes[i]); value != nil {
			return value, string(scrapes[i].From)
		}
	}
	return nil, ""
}

// started is when the process began; zero where no scrape says.
func started(scrapes []recording.Scrape) time.Time {
	for i := range scrapes {
		if !scrapes[i].Started.IsZero() {
			return scrapes[i].Started
		}
	}
	return time.Time{}
}

// recentPauses are those of the window's cycles that a pause ring remembers.
func (w *counterWindow) recentPauses() (best []recording.CyclePause, from string) {
	if w.first.Cycles == nil || w.last.Cycles == nil {
		return nil, ""
	}
	for i := range w.all {
		s := &w.all[i]
		if s.Cycles == nil {
			continue
		}
		size := int64(len(s.RecentPauses))
		forgotten := *s.Cycles - size
		low, high := max(0, *w.first.Cycles-forgotten), min(size, *w.last.Cycles-forgotten)
		if high > low && high-low >= int64(len(best)) {
			best, from = s.RecentPauses[low:high], string(s.From)
		}
	}
	return best, from
}

// ringPace is the mean time between the window's cycles, by a pause ring.
func (w *counterWindow) ringPace() (pace, span float64, ok bool) {
	pauses, _ := w.recentPauses()
	if len(pauses) < 2 || pauses[0].End.IsZero() {
		return 0, 0, false
	}
	span = pauses[len(pauses)-1].End.Sub(pauses[0].End).Seconds()
	return span / float64(len(pauses)-1), span, span > 0
}

// duration is the window's length. Files carry no clock, so it is then worked
// out from when cycles ended. guess is what the rates in other sources suggest,
// or 0; procs is 0 where unknown.
func (w *counterWindow) duration(guess, procs float64) (quantity.Quantity, bool) {
	if !w.first.Taken.IsZero() && w.last.Taken.After(w.first.Taken) {
		seconds := w.last.Taken.Sub(w.first.Taken).Seconds()
		if w.lifetime { // the start time is good to a second
			return quantity.Between(seconds, max(seconds/2, seconds-1), seconds+1, quantity.Measured, w.from), true
		}
		return quantity.Exact(seconds, w.from), true
	}
	cycles := w.cycles()
	pace, span, ringed := w.ringPace()
	// The window opened after this time, and before the next cycle ended.
	opened := cmp.Or(w.first.LastGC, started(w.all))
	if cycles == 0 || w.last.LastGC.IsZero() {
		return quantity.Roughly(guess, 1.5, "rates in other sources"), guess > 0
	}
	if opened.IsZero() {
		// Only the ring tells, and it may not reach back to the start.
		high := span + (cycles-span/pace+1)*min(gc.TimerSeconds, 10*pace)
		return quantity.Between(cycles*pace, span, high, quantity.Estimated, "times of cycles in "+w.from), ringed
	}
	between := w.last.LastGC.Sub(opened).Seconds()
	if between <= 0 {
		return quantity.Quantity{}, false
	}
	mean := between / cycles
	value, low, high := between, span, between+min(gc.TimerSeconds, 3*mean)
	if cpu, ok := riseSeconds(w.first.ProcessCPU, w.last.ProcessCPU); ok && procs > 0 {
		low = max(low, cpu/procs)
	}
	switch {
	case w.lifetime:
		// The process may have been quiet since, until the timer was due.
		low, high = max(low, between/2, between-1), between+gc.TimerSeconds
	case ringed && span >= (cycles-1.5)*pace:
		value = min(cycles*pace, high)
	case w.keptPace(mean):
		low = max(low, between-min(gc.TimerSeconds, 3*mean))
	default:
		// Load may have begun only as the window opened, long after the last cycle.
		low = max(low, between-gc.TimerSeconds)
		value = cmp.Or(guess, value)
	}
	if low <= 0 {
		low = min(value, between) / 10
	}
	high = max(high, low)
	return quantity.Between(clamp(value, low, high), low, high, quantity.Estimated, "times of cycles in "+w.from), true
}

// keptPace reports whether the process had been collecting at much the window's
// pace before it.
func (w *counterWindow) keptPace(pace float64) bool {
	start := started(w.all)
	if start.IsZero() || w.first.LastGC.IsZero() || *w.first.Cycles < 20 {
		return false
	}
	before := w.first.LastGC.Sub(start).Seconds() / float64(*w.first.Cycles)
	return before > pace/1.5 && before < pace*1.5
}
