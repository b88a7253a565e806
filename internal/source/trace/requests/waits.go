package requests

import (
	"time"

	xtrace "golang.org/x/exp/trace"

	"github.com/gctriage/gctriage/internal/recording"
)

// wake ends a goroutine's wait. The waker is nil for a timer, or the network.
func (t *Tracker) wake(g, waker *goroutine, e *xtrace.Event) {
	use, length := g.use(), t.now-g.since
	at := t.stacks.of(e.Stack())
	if waker != nil && waker.state != xtrace.GoRunning || at == noStack {
		waker = nil // it only ran the scheduler
	}
	if waker != nil {
		t.mark(waker, at)
	}
	switch {
	case use == recording.Lock && waker != nil:
		t.cut(waker)
		if t.explain(g, waker, at, length) {
			g.longestWait = max(g.longestWait, pollLength(g, length))
		}
		g.since, g.clocks = t.now, t.clocks
	case use == recording.Lock && !g.at.marks.has(inMutex):
		g.longestWait = max(g.longestWait, pollLength(g, length))
		g.reason = "sleep" // a timer's channel
		t.cut(g)
	case use == recording.Sleep:
		g.longestWait = max(g.longestWait, pollLength(g, length))
		t.cut(g)
	default:
		t.cut(g)
	}
	if use != recording.Runnable && !use.IsGC() {
		g.woke, g.reads = t.now, use == recording.Network
	}
	// One that is woken to do something, and is in no request, does it for its waker.
	if waker != nil && !g.open && g.inTask == 0 && !g.at.marks.has(inMutex) && waker.worksFor != 0 && use == recording.Lock {
		g.worksFor = waker.worksFor
	}
}

// explain records a wait as what its waker did meanwhile. It reports whether the wait was
// for news from an unrelated goroutine, as a long poll's is.
func (t *Tracker) explain(g, waker *goroutine, released *stack, length time.Duration) (forNews bool) {
	mutex := g.at.marks.has(inMutex)
	helps := !mutex && g.worksFor != 0 && waker.worksFor == g.worksFor
	// A client's read loop waits for the network on behalf of all its callers.
	relays := !mutex && waker.reads && !waker.open
	t.scratch = waker.appendRecent(t.scratch[:0], length)
	for _, did := range t.scratch {
		s := recording.Stretch{Length: did.Length, Use: recording.Lock, Stack: g.at.index, Other: released.index}
		switch {
		case did.Use == recording.Frozen:
			s.Use, s.Other = did.Use, 0
		case helps && did.Use != recording.UnknownUse:
			if s.Use, s.Other = did.Use, did.Stack; did.Use == recording.Lock {
				s.Stack, s.Other = did.Stack, did.Other
			}
		case did.Use.IsGC() && !relays:
			s.Use = recording.GCHolder
		case did.Use.IsGC():
			s.Use, s.Other = did.Use, 0
		case relays:
			s.Use, s.Other = recording.Network, 0
		case helps: // the time before its helper began
			s.Use, s.Other = recording.UnknownUse, 0
		}
		// In a queue for a lock, the one before only passes it on.
		if mutex && (did.Use == recording.Lock || did.Use == recording.GCHolder) && t.stacks.marks[did.Stack].has(inMutex) {
			s.Other = did.Other
		}
		t.record(g, s)
	}
	return !mutex && !helps && !relays
}

// pollLength is the length of a wait that could be a long poll's, or else 0. A poll
// selects, since it must notice that its client has gone; any other wait counts for less.
func pollLength(g *goroutine, length time.Duration) time.Duration {
	switch g.reason {
	case "select":
		return length
	case "sleep", "chan receive", "sync.(*Cond).Wait":
		return length / 2
	}
	return 0
}
