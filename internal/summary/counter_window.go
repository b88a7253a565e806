package summary

import (
	"cmp"
	"math"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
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
// the same fields, and Prometheus text among exporters, since it has process CPU
// and counts requests.
func chooseCounterWindow(all []recording.Scrape) *counterWindow {
	// An exporter that repeats its figures yields to any that does not.
	fresh := latest(all, func(s *recording.Scrape) bool { return s.Refresh == 0 && s.Cycles != nil }) != nil
	counts := func(s *recording.Scrape) bool {
		return (s.Cycles != nil || s.Allocated != nil) && (s.Refresh == 0 || !fresh)
	}
	widest := across(all, counts)
	if widest.last == nil {
		return nil
	}
	var single *recording.Scrape
	for _, exporter := range []recording.Exporter{
		recording.Prometheus, recording.Process, recording.Expvar, recording.HeapText, recording.Printed,
	} {
		w := across(all, func(s *recording.Scrape) bool { return s.From == exporter && counts(s) })
		single = cmp.Or(single, w.last)
		// A reading that is given twice makes no window.
		moved := w.first != w.last && (w.allocated() > 0 || w.cycles() > 0 || w.last.Taken.After(w.first.Taken))
		if moved && w.allocated() >= widest.allocated()/2 {
			return w
		}
	}
	// Different exporters read one after another are one reading, not a window.
	if widest.cycles() >= fewCycles {
		widest.from = string(widest.first.From) + ", " + widest.from
		return widest
	}
	origin := &recording.Scrape{
		Taken: started(all), Cycles: new(int64), ForcedCycles: new(int64), PauseTotal: new(time.Duration),
		Allocated: new(units.Bytes), ProcessCPU: new(time.Duration), GCCPUFraction: new(float64),
		Uptime: new(time.Duration), GCCPU: new(time.Duration), AllCPU: new(time.Duration),
		AssistCPU: new(time.Duration),
		CPU:       &recording.CPUClasses{Total: new(time.Duration), Idle: new(time.Duration)},
	}
	if !clock.Exact(single.Taken) {
		origin.Taken = time.Time{} // a log's clock may be in any zone
	}
	return &counterWindow{first: origin, last: single, all: all, lifetime: true, from: string(single.From)}
}

// across runs from the first scrape that has something to the last. Both are
// nil where none has.
func across(all []recording.Scrape, has func(*recording.Scrape) bool) *counterWindow {
	w := &counterWindow{all: all}
	for i := range all {
		if s := &all[i]; has(s) {
			w.first, w.last, w.from = cmp.Or(w.first, s), s, string(s.From)
		}
	}
	return w
}

// having is the window between the first and the last scrape that have a field.
// It is nil unless that covers much the same cycles as w.
func (w *counterWindow) having(has func(*recording.Scrape) bool) *counterWindow {
	const fewer, more = 0.8, 1.25
	if has(w.first) && has(w.last) {
		return w
	}
	other := across(w.all, has)
	if other.lifetime = w.lifetime; w.lifetime {
		other.first = w.first
	}
	if other.last == nil || other.first == other.last ||
		other.cycles() < fewer*w.cycles()-1 || other.cycles() > more*w.cycles()+1 {
		return nil
	}
	return other
}

// rise is how far a counter rose; nil unless both readings have it.
func rise[T ~int64](before, after *T) *float64 {
	if before == nil || after == nil || *after < *before {
		return nil
	}
	return new(float64(*after - *before))
}

func riseSeconds(before, after *time.Duration) *float64 {
	if nanos := rise(before, after); nanos != nil {
		return new(*nanos / float64(time.Second))
	}
	return nil
}

// cycles and allocated are how many are known to have been counted.
func (w *counterWindow) cycles() float64 {
	return *cmp.Or(rise(w.first.Cycles, w.last.Cycles), new(0.0))
}

func (w *counterWindow) allocated() float64 {
	return *cmp.Or(rise(w.first.Allocated, w.last.Allocated), new(0.0))
}

// cyclesByGoal estimates the cycles that an exporter does not count: each frees about
// the room between the live heap and its goal. It is nil where they are counted.
func (w *counterWindow) cyclesByGoal() *quantity.Quantity {
	s, goal := w.last, goalOr(w.last, 0)
	if s.Cycles != nil || s.GOGC == nil || *s.GOGC <= 0 || goal == 0 || w.allocated() == 0 {
		return nil
	}
	// Where a limit sets the goal, the room may be next to nothing.
	const nearLimit = 0.7
	if limit := sizeOr(s.MemoryLimit, -1); limit >= 0 && max(goal, sizeOr(heldByGo(s), 0)) >= nearLimit*limit {
		return nil
	}
	room := float64(*s.GOGC) / float64(100+*s.GOGC)
	earlier := goalOr(w.first, goal)
	// A young process's heap may have been small for most of its cycles.
	smallest := min(earlier, goal)
	if w.lifetime {
		smallest = min(goal, gc.MinimumHeap*float64(*s.GOGC)/100)
	}
	cycles := func(goal float64) float64 { return w.allocated() / (room * goal) }
	return new(quantity.Between(math.Ceil(cycles((earlier+goal)/2)), math.Floor(cycles(max(earlier, goal))),
		math.Ceil(cycles(leastRoomUsed*smallest)), quantity.Estimated, "allocation and the heap goal in "+w.from))
}

// idle reports whether the counters show that no cycle ran.
func (w *counterWindow) idle() bool {
	return rise(w.first.Cycles, w.last.Cycles) != nil && w.cycles() == 0
}

// collected reports whether the heap may have fallen between the scrapes. w may be nil.
func (w *counterWindow) collected() bool { return w == nil || !w.idle() }

// freed is what was allocated, less the heap's rise where that is known.
func (w *counterWindow) freed() float64 {
	if w.first.HeapAlloc == nil || w.last.HeapAlloc == nil {
		return w.allocated()
	}
	return max(0, w.allocated()-float64(*w.last.HeapAlloc-*w.first.HeapAlloc))
}

// keptGoal reports whether cycles ran and left the goal much as it was. w may be nil.
func (w *counterWindow) keptGoal() bool {
	return w != nil && w.cycles() > 0 && w.first.Goal != nil && goalOr(w.last, 0) <= (1+gc.Overshoot)*goalOr(w.first, 0)
}

// outgrewGoals reports whether each cycle raised the goal by much, as no limit lets it. Such cycles
// free little because the heap grows, and not for lack of room. w may be nil.
func (w *counterWindow) outgrewGoals() bool {
	return w != nil && w.cycles() > 0 && goalOr(w.first, 0) > 0 &&
		goalOr(w.last, 0) > goalOr(w.first, 0)*math.Pow(1+gc.Overshoot, w.cycles())
}

// perCycle is what a cycle freed on average, where enough
// cycles ran, and it was the heap's growth that started them. w may be nil.
func (w *counterWindow) perCycle() (float64, bool) {
	// With five, a cycle more or less is a fifth, and so are the forced ones allowed.
	const enough, nearTimer = 5, 0.8 * gc.TimerSeconds
	if w == nil || w.lifetime || w.cycles() < enough || rise(w.first.Allocated, w.last.Allocated) == nil {
		return 0, false
	}
	forced := rise(w.first.ForcedCycles, w.last.ForcedCycles)
	timer := !w.first.LastGC.IsZero() && w.last.LastGC.Sub(w.first.LastGC).Seconds() > nearTimer*w.cycles()
	return w.freed() / w.cycles(), !timer && !w.outgrewGoals() &&
		(forced == nil || *forced < w.cycles()/enough)
}

// classes is the rise in the runtime's own account of its processors. It is nil
// where that is not exported, or shows no marking.
func (w *counterWindow) classes() *recording.CPUClasses {
	if w = w.having(func(s *recording.Scrape) bool { return s.CPU != nil }); w == nil {
		return nil
	}
	a, b := w.first.CPU, w.last.CPU
	spent := &recording.CPUClasses{
		Assist: b.Assist - a.Assist, Background: b.Background - a.Background,
		IdleMark: b.IdleMark - a.IdleMark, Pause: b.Pause - a.Pause,
	}
	if rise(a.Total, b.Total) != nil {
		spent.Total = new(*b.Total - *a.Total)
	}
	marking := spent.Assist + spent.Background + spent.IdleMark
	if marking == 0 || min(spent.Assist, spent.Background, spent.IdleMark, spent.Pause) < 0 {
		return nil
	}
	return spent
}

// busyIn is the processor seconds that the collector took from the program.
func busyIn(spent *recording.CPUClasses) float64 {
	return (spent.Assist + spent.Background + spent.Pause).Seconds()
}

// busyByFraction is the collector's non-idle time ÷ GOMAXPROCS in the window.
// GCCPUFraction divides that by uptime, so two readings give the difference.
func (w *counterWindow) busyByFraction() *quantity.Quantity {
	w = w.having(func(s *recording.Scrape) bool { return s.GCCPUFraction != nil })
	if w == nil || w.last.LastGC.IsZero() {
		return nil
	}
	// The start is known to a second, or is up to some seconds before the first cycle.
	const beforeFirstCycle = 10
	start, doubt := started(w.all), 1.0
	for i := range w.all {
		if s := &w.all[i]; start.IsZero() && len(s.RecentPauses) > 0 && *s.Cycles == int64(len(s.RecentPauses)) {
			start, doubt = s.RecentPauses[0].End, beforeFirstCycle
		}
	}
	spent := func(s *recording.Scrape, earlier float64) float64 {
		if s.LastGC.IsZero() {
			return 0
		}
		return *s.GCCPUFraction * max(0, s.LastGC.Sub(start).Seconds()+earlier)
	}
	at := func(earlier float64) float64 { return spent(w.last, earlier) - spent(w.first, earlier) }
	if start.IsZero() || at(0) <= 0 {
		return nil
	}
	low, high := max(0, min(at(-1), at(doubt))), max(at(-1), at(doubt))
	return new(quantity.Between(at(0), low, high, quantity.Estimated, "GCCPUFraction in "+w.from))
}

// started is when the process began; zero where no scrape says.
func started(all []recording.Scrape) time.Time {
	for i := range all {
		if !all[i].Started.IsZero() {
			return all[i].Started
		}
	}
	return time.Time{}
}
