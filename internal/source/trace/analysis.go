package trace

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	xtrace "golang.org/x/exp/trace"

	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/trace/mmu"
	"github.com/gctriage/gctriage/internal/source/trace/requests"
)

// longestTrace is far above real use. A later time can only come from damage,
// and would overflow the sums of processor time.
const longestTrace = 30 * 24 * time.Hour

// An analysis follows the collector through a trace's events, in order.
type analysis struct {
	trace  recording.Trace
	origin xtrace.Time
	begun  bool
	now    time.Duration

	procs int
	// doing counts the goroutines that are running, by activity.
	doing [activities]int
	// spent is the processor time of each activity up to the time settled.
	spent        [activities]time.Duration
	settled      time.Duration
	stwOnly, all mmu.Curve

	pause       *pause // nil while the world runs
	otherPauses map[string]*recording.Pauses

	goroutines map[xtrace.GoID]*goroutine
	assisted   map[string]*recording.Assisted

	cycle        *cycle         // nil between cycles
	markingSince *time.Duration // likewise
	heap         heap
	requests     *requests.Tracker
}

// An activity is what a goroutine is doing with a processor.
type activity uint8

const (
	stopped activity = iota // it has none
	mutating
	assisting
	marking     // a dedicated or fractional worker
	idleMarking // a worker on a processor that had nothing else to do
	activities
)

type pause struct {
	start  time.Duration
	reason string
}

// isGC goes by the reasons "GC sweep termination" and "GC mark termination".
func (p *pause) isGC() bool { return p != nil && strings.HasPrefix(p.reason, "GC ") }

func newAnalysis() *analysis {
	return &analysis{
		otherPauses: map[string]*recording.Pauses{},
		goroutines:  map[xtrace.GoID]*goroutine{},
		assisted:    map[string]*recording.Assisted{},
		requests:    requests.New(),
	}
}

func (a *analysis) observe(e *xtrace.Event, kind xtrace.EventKind) error {
	if !a.begun {
		a.origin, a.begun = e.Time(), true
	}
	now := e.Time().Sub(a.origin)
	if now > longestTrace {
		return errors.New("a timestamp is out of range")
	}
	a.now = max(a.now, now)
	a.requests.Advance(a.now, a.load())
	switch kind {
	case xtrace.EventStateTransition:
		if t := e.StateTransition(); t.Resource.Kind == xtrace.ResourceGoroutine {
			a.transition(&t)
			a.requests.Transition(e, &t)
		}
	case xtrace.EventLabel:
		a.label(e.Goroutine(), e.Label().Label)
	case xtrace.EventMetric:
		a.metric(e.Metric())
	case xtrace.EventRangeBegin, xtrace.EventRangeActive, xtrace.EventRangeEnd:
		a.span(e, kind)
	case xtrace.EventTaskBegin:
		a.requests.BeginTask(e)
	case xtrace.EventTaskEnd:
		a.requests.EndTask(e)
	case xtrace.EventSync:
		a.requests.NewGeneration()
		if clock := e.Sync().ClockSnapshot; clock != nil && a.trace.Start.IsZero() {
			a.trace.Start = clock.Wall.Add(-clock.Trace.Sub(a.origin)).UTC()
		}
	}
	return nil
}

func (a *analysis) metric(m xtrace.Metric) {
	switch m.Name {
	case "/memory/classes/heap/objects:bytes":
		a.heap.setSize(a.now, m.Value.Uint64())
	case "/gc/heap/goal:bytes":
		a.heap.setGoal(a.now, m.Value.Uint64())
	case "/sched/gomaxprocs:threads":
		procs := int(min(m.Value.Uint64(), math.MaxUint16))
		a.settle()
		if a.procs == 0 {
			// It held from the start, and what came first was counted on one processor.
			a.trace.Capacity *= time.Duration(procs)
			a.trace.PauseCPU *= time.Duration(procs)
		}
		a.procs = procs
		a.plot()
	}
}

// span handles a range. One that is under way is reported as active, at the
// start of the trace and again in every generation.
func (a *analysis) span(e *xtrace.Event, kind xtrace.EventKind) {
	r := e.Range()
	ends := kind == xtrace.EventRangeEnd
	switch reason, isPause := strings.CutPrefix(r.Name, "stop-the-world ("); {
	case isPause && ends:
		a.endPause()
	case isPause:
		a.beginPause(strings.TrimSuffix(reason, ")"))
	case r.Name == "GC mark assist" && ends:
		a.endAssist(a.goroutine(r.Scope.Goroutine()))
		a.requests.EndGCWork(r.Scope.Goroutine(), recording.GCAssist)
	case r.Name == "GC mark assist":
		a.beginAssist(a.goroutine(r.Scope.Goroutine()), e.Stack())
		a.requests.BeginGCWork(r.Scope.Goroutine(), recording.GCAssist, e.Stack())
	case r.Name == "GC incremental sweep" && ends:
		a.requests.EndGCWork(e.Goroutine(), recording.GCSweep)
	case r.Name == "GC incremental sweep":
		a.requests.BeginGCWork(e.Goroutine(), recording.GCSweep, e.Stack())
	case r.Name != "GC concurrent mark phase":
	case ends:
		a.endMarking()
		a.noteMarking()
	case kind == xtrace.EventRangeBegin:
		a.markingSince = new(a.now)
		a.beginCycle(e.Stack())
	default:
		a.markingSince = cmp.Or(a.markingSince, new(time.Duration))
	}
}

func (a *analysis) noteMarking() {
	if a.markingSince != nil {
		a.trace.Marking, a.markingSince = append(a.trace.Marking, recording.Span{From: *a.markingSince, To: a.now}), nil
	}
}

func (a *analysis) beginPause(reason string) {
	a.endPause()
	a.settle()
	a.pause = &pause{a.now, reason}
	a.plot()
}

func (a *analysis) endPause() {
	p := a.pause
	if p == nil {
		return
	}
	a.settle()
	a.pause = nil
	a.plot()
	tally, length := &a.trace.Pauses, a.now-p.start
	if p.isGC() {
		a.chargePause(p, length)
	} else if tally = a.otherPauses[p.reason]; tally == nil {
		tally = &recording.Pauses{Reason: p.reason}
		a.otherPauses[p.reason] = tally
	}
	tally.Count++
	tally.Total += length
	tally.Longest = max(tally.Longest, length)
}

// settle brings the processor times up to now. It must come before any change
// in what the processors are doing, and plot after.
func (a *analysis) settle() {
	elapsed, procs := a.now-a.settled, time.Duration(max(1, a.procs))
	a.settled = a.now
	a.trace.Capacity += elapsed * procs
	if a.pause.isGC() {
		a.trace.PauseCPU += elapsed * procs
		return
	}
	for doing := mutating; doing < activities; doing++ {
		a.spent[doing] += elapsed * time.Duration(a.doing[doing])
	}
}

func (a *analysis) load() requests.Load {
	collecting := a.doing[assisting] + a.doing[marking] + a.doing[idleMarking]
	return requests.Load{
		Procs: a.procs, Running: a.doing[mutating] + collecting, Collecting: collecting,
		Dedicated: a.doing[marking], Idle: a.doing[idleMarking], Paused: a.pause != nil, ForGC: a.pause.isGC(),
	}
}

func (a *analysis) plot() {
	stwOnly, all := 1.0, 1.0
	if a.pause.isGC() {
		stwOnly, all = 0, 0
	} else if taken := a.doing[assisting] + a.doing[marking]; taken > 0 && a.procs > 0 {
		all = max(0, 1-float64(taken)/float64(a.procs))
	}
	a.stwOnly.Set(a.now, stwOnly)
	a.all.Set(a.now, all)
}

func (a *analysis) finish() *recording.Trace {
	// What is still under way took at least this long.
	if a.cycle != nil {
		a.cycle.marked = false
	}
	a.endPause()
	a.noteMarking()
	for _, g := range a.goroutines {
		a.endAssist(g)
	}
	a.settle()

	t := a.trace
	t.Duration, t.Procs = a.now, a.procs
	t.AssistCPU, t.BackgroundCPU, t.IdleCPU = a.spent[assisting], a.spent[marking], a.spent[idleMarking]
	t.Running = a.spent[mutating] + t.AssistCPU + t.BackgroundCPU + t.IdleCPU
	t.Allocated, t.Heap, t.GOGCOff = a.heap.allocated(), a.heap.points(), a.heap.off
	for _, reason := range slices.Sorted(maps.Keys(a.otherPauses)) {
		t.OtherPauses = append(t.OtherPauses, *a.otherPauses[reason])
	}
	slices.SortStableFunc(t.OtherPauses, func(x, y recording.Pauses) int { return cmp.Compare(y.Total, x.Total) })
	for _, function := range slices.Sorted(maps.Keys(a.assisted)) {
		t.Assisted = append(t.Assisted, *a.assisted[function])
	}
	slices.SortStableFunc(t.Assisted, func(x, y recording.Assisted) int { return cmp.Compare(y.Total, x.Total) })
	for decade := time.Millisecond; decade <= t.Duration; decade *= 10 {
		for _, window := range []time.Duration{decade, 2 * decade, 5 * decade} {
			if window <= t.Duration {
				t.MMU = append(t.MMU, recording.Utilization{
					Window: window,
					Pauses: a.stwOnly.Minimum(window, t.Duration),
					All:    a.all.Minimum(window, t.Duration),
				})
			}
		}
	}
	return &t
}
