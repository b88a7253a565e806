package requests

import (
	"slices"
	"time"

	xtrace "golang.org/x/exp/trace"

	"github.com/gctriage/gctriage/internal/recording"
)

type goroutine struct {
	entry string
	state xtrace.GoState
	// since is when its present stretch began, and clocks what they showed then.
	since  time.Duration
	clocks clocks
	// at is where it stopped running, and reason why, as the runtime words it.
	at     *stack
	reason string
	// gcWork is GCAssist or GCSweep while it does that, and otherwise Running.
	gcWork recording.Use
	gcAt   int32 // the stack at which it began
	// history is its latest stretches, which end at since.
	history []recording.Stretch
	// reads says that its last wait was for the network.
	reads bool
	// woke is when it was last made runnable by something outside it.
	woke time.Duration

	server
	// worksFor is the request that is its own, or that started or last woke it. It may be nil.
	worksFor *work
	// timed says that a timer started it, as one does to cancel a context.
	timed bool
	turns turns
	// spent is all its time, and locks its waits for mutexes.
	spent recording.Split
	locks []recording.Stretch
}

// A work is one request or task.
type work struct {
	begun time.Duration
	over  bool
	// delegate runs its handler for http.TimeoutHandler. It is nil once that has returned.
	delegate *goroutine
	// helpers are the first few goroutines that were held up on its behalf. They may have moved on.
	helpers []*goroutine
}

const maxHelpers = 8

func (w *work) goesOn() bool { return w != nil && !w.over }

func (t *Tracker) goroutine(id xtrace.GoID) *goroutine {
	g := t.goroutines[id]
	if g != nil {
		return g
	}
	if n := len(t.spare); n > 0 {
		g, t.spare = t.spare[n-1], t.spare[:n-1]
	} else {
		g = &goroutine{}
	}
	*g = goroutine{since: t.now, clocks: t.clocks, at: noStack, woke: t.now, history: g.history[:0], locks: g.locks[:0]}
	t.goroutines[id] = g
	return g
}

// Transition takes a change of a goroutine's state.
func (t *Tracker) Transition(e *xtrace.Event, change *xtrace.StateTransition) {
	from, to := change.Goroutine()
	id, at := change.Resource.Goroutine(), t.stacks.of(change.Stack)
	g := t.goroutine(id)
	if g.entry == "" {
		g.entry = at.entry
	}
	switch from {
	case to, xtrace.GoUndetermined: // each generation restates every state
		if g.at == noStack && to == xtrace.GoWaiting {
			g.at = at
		}
		t.mark(g, at)
	case xtrace.GoNotExist:
		t.created(g, t.goroutines[e.Goroutine()], t.stacks.of(e.Stack()))
	case xtrace.GoWaiting:
		t.wake(g, t.goroutines[e.Goroutine()], e)
	case xtrace.GoRunning:
		// Only a preemption shows where it computed. Any other event is where it stopped.
		if g.at = noStack; to == xtrace.GoRunnable {
			g.at = at
		}
		t.cut(g)
		g.at, g.reason = at, change.Reason
		if w := g.worksFor; at.marks.has(heldUp) && w.goesOn() && !g.ownsWork() &&
			len(w.helpers) < maxHelpers && !slices.Contains(w.helpers, g) {
			w.helpers = append(w.helpers, g)
		}
		t.mark(g, at)
	default:
		t.cut(g)
		t.resumed(g)
	}
	if g.state == xtrace.GoRunnable {
		t.runnable--
	}
	switch g.state = to; to {
	case xtrace.GoRunnable:
		t.runnable++
	case xtrace.GoRunning:
		g.at = noStack
		t.running(g)
	case xtrace.GoNotExist:
		t.end(g)
		if g.isDelegate() {
			g.worksFor.delegate = nil
		}
		t.retire(g)
		delete(t.goroutines, id)
		t.spare = append(t.spare, g)
	}
}

func (t *Tracker) created(g, creator *goroutine, at *stack) {
	g.born, g.timed = true, g.entry != "" && at == noStack
	if creator != nil && !g.timed {
		t.mark(creator, at)
		if g.worksFor = creator.worksFor; creator.open && at.marks.has(delegating) {
			g.worksFor.delegate = g
		}
	}
}

func (g *goroutine) isDelegate() bool { return g.worksFor != nil && g.worksFor.delegate == g }

// awaited is the goroutine that g's request is waiting for, where no waker says so; or else g itself.
func (g *goroutine) awaited() *goroutine {
	w := g.worksFor
	if !w.goesOn() || !g.at.marks.has(onChannel) || g.at.marks.has(heldUp) {
		return g
	}
	for _, h := range w.helpers {
		if h.worksFor == w && h.state == xtrace.GoWaiting && h.at.marks.has(heldUp) {
			return h
		}
	}
	if w.delegate != nil && g.at.marks.has(delegating) {
		return w.delegate
	}
	return g
}

// BeginGCWork is for a goroutine that begins to assist or sweep.
func (t *Tracker) BeginGCWork(id xtrace.GoID, work recording.Use, where xtrace.Stack) {
	if g := t.goroutines[id]; g != nil && g.gcWork == recording.Running {
		t.cut(g)
		at := t.stacks.of(where)
		g.gcWork, g.gcAt = work, at.index
		t.mark(g, at)
	}
}

// EndGCWork ends it.
func (t *Tracker) EndGCWork(id xtrace.GoID, work recording.Use) {
	if g := t.goroutines[id]; g != nil && g.gcWork == work {
		t.cut(g)
		g.gcWork = recording.Running
	}
}

// cut ends a goroutine's present stretch, which then goes on as a new one.
func (t *Tracker) cut(g *goroutine) {
	length, before := t.now-g.since, g.clocks
	g.since, g.clocks = t.now, t.clocks
	if length <= 0 {
		return
	}
	add := func(use recording.Use, d time.Duration) {
		s := recording.Stretch{Length: min(d, length), Use: use, Stack: g.at.index}
		if use == g.gcWork && use != recording.Running {
			s.Stack = g.gcAt
		}
		t.record(g, s)
		length -= s.Length
	}
	switch use := g.use(); {
	case use == recording.Running, use == recording.Runnable, use.IsGC():
		add(recording.Frozen, t.clocks.frozen-before.frozen)
		add(recording.GCPause, t.clocks.gcPause-before.gcPause)
		add(recording.Runnable, t.clocks.otherPause-before.otherPause)
		if use == recording.Runnable {
			add(recording.GCProcessors, t.clocks.crowded-before.crowded)
		}
		add(use, length)
	default:
		// What it waited for may have come at any time in a stall that it was woken right after.
		s := t.lastStall
		late := t.now - max(s.start, t.now-length)
		if s.end == 0 || t.now-s.end > wakeDelay || s.end < t.now-length {
			late = 0
		}
		add(use, length-late)
		add(s.use, late)
	}
}

// wakeDelay is how long the runtime may take to hand out what became ready during a stall.
const wakeDelay = time.Millisecond

// use is what the goroutine's state shows by itself.
func (g *goroutine) use() recording.Use {
	switch {
	case g.gcWork != recording.Running:
		return g.gcWork
	case g.state == xtrace.GoRunning:
		return recording.Running
	case g.state == xtrace.GoRunnable:
		return recording.Runnable
	case g.state == xtrace.GoSyscall && g.at.marks.has(onSocket):
		return recording.Network
	case g.state == xtrace.GoSyscall:
		return recording.Syscall
	case g.at.marks.has(inCollector):
		return recording.GCAssist
	case g.at.marks.has(inMutex):
		return recording.Lock
	}
	if use, known := useOfReason[g.reason]; known {
		return use
	}
	return recording.UnknownUse
}

// useOfReason has the runtime's traceBlockReasonStrings.
var useOfReason = map[string]recording.Use{
	"network": recording.Network, "sleep": recording.Sleep,
	"select": recording.Lock, "sync": recording.Lock, "sync.(*Cond).Wait": recording.Lock,
	"chan send": recording.Lock, "chan receive": recording.Lock,
	"GC mark assist wait for work": recording.GCAssist, "wait until GC ends": recording.GCAssist,
	"GC weak to strong wait": recording.GCAssist,
	"preempted":              recording.Runnable,
}

// maxHistory bounds a goroutine's stretches. A wait that is longer than those of the
// goroutine that ends it is explained only in part.
const maxHistory = 128

func (t *Tracker) record(g *goroutine, s recording.Stretch) {
	if s.Length <= 0 {
		return
	}
	if s.Use == recording.Running && g.worksFor != nil {
		t.found.Serving += s.Length
	}
	if g.state != xtrace.GoWaiting || s.Use.IsGC() && g.use().IsGC() {
		g.spent[s.Use] += s.Length
	} else if g.at.marks.has(inMutex) {
		g.locks = addTo(g.locks, s)
	}
	if n := len(g.history); n > 0 && alike(g.history[n-1], s) {
		g.history[n-1].Length += s.Length
		return
	}
	if len(g.history) == maxHistory {
		older, newer := g.history[:maxHistory/2], g.history[maxHistory/2:]
		if g.open || g.inTask > 0 {
			g.history = append(g.history[:copy(g.history, summed(older, maxHistory/4))], newer...)
		} else {
			g.history = append(g.history[:0], newer...)
		}
	}
	g.history = append(g.history, s)
}

func alike(a, b recording.Stretch) bool {
	return a.Use == b.Use && a.Stack == b.Stack && a.Other == b.Other
}

// appendRecent adds the last so much time before since to all. What is forgotten has no known use.
func (g *goroutine) appendRecent(all []recording.Stretch, length time.Duration) []recording.Stretch {
	i := len(g.history)
	for ; i > 0 && length > 0; i-- {
		length -= g.history[i-1].Length
	}
	if length > 0 {
		all = append(all, recording.Stretch{Length: length, Use: recording.UnknownUse})
	}
	first := len(all)
	if all = append(all, g.history[i:]...); length < 0 {
		all[first].Length += length
	}
	return all
}
