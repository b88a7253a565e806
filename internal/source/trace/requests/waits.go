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
	// A request that timed out, or lost its client, was waiting for the work that is still not done.
	if waker == nil || waker.timed || waker.entry == hangUpEntry {
		if h := g.awaited(); h != g && (g.ownsWork() || g.isDelegate()) {
			waker, at = h, noStack
		}
	}
	if waker != nil && waker.isDelegate() && waker.worksFor == g.worksFor { // its long poll is the request's
		g.longestWait = max(g.longestWait, waker.longestWait, pollLength(waker, t.now-waker.since))
		g.newsAt = waker.newsAt
	}
	switch {
	case use == recording.Lock && waker != nil && waker.entry != hangUpEntry:
		t.cut(waker)
		queued := waker.turns.next(g.since, t.now)
		if t.explain(g, waker, at, length) && !queued {
			wait := pollLength(g, length)
			if g.longestWait = max(g.longestWait, wait); wait >= leastNews {
				g.newsAt = g.at.index
			}
		}
		g.since, g.clocks = t.now, t.clocks
		handOver(waker, g)
	case use == recording.Lock && !g.at.marks.has(inMutex|queueing):
		g.longestWait = max(g.longestWait, pollLength(g, length))
		if g.at.marks.has(calling) {
			g.reason = "network"
		} else if waker == nil { // a timer's channel
			g.reason = "sleep"
		}
		t.cut(g)
	default:
		t.cut(g)
	}
	if use != recording.Runnable && !use.IsGC() {
		g.woke, g.reads = t.now, use == recording.Network
	}
}

// turns tells a worker with a backlog from a goroutine that brings news. Either may do no more
// than sleep, but only the worker ends waits one at a time, in the order in which they began.
type turns struct {
	inOrder      int
	began, ended time.Duration // the last wait that it ended
}

// next takes a wait that the goroutine ends, and reports whether that was one in a queue.
func (q *turns) next(began, ended time.Duration) bool {
	// News comes in such order by chance once in 720 times.
	const enough, apart = 5, time.Millisecond
	if q.inOrder++; began < q.began || began > q.ended || ended-q.ended < apart {
		q.inOrder = 0
	}
	q.began, q.ended = began, ended
	return q.inOrder >= enough
}

// handOver follows work through a channel, to a goroutine that has no request of its own.
func handOver(waker, woken *goroutine) {
	from, to := waker, woken
	if woken.reason == "chan send" {
		from, to = woken, waker
	}
	// A goroutine that is at work for one request may well be woken by another's.
	free := !to.worksFor.goesOn() || from.ownsWork() || from.isDelegate()
	if free && from.worksFor.goesOn() && !to.ownsWork() && !to.isDelegate() && !woken.at.marks.has(heldUp) {
		to.worksFor = from.worksFor
	}
}

func (g *goroutine) ownsWork() bool { return g.open || g.inTask > 0 }

// explain records a wait as what its waker did meanwhile. It reports whether the wait was
// for news from an unrelated goroutine, as a long poll's is.
func (t *Tracker) explain(g, waker *goroutine, released *stack, length time.Duration) (forNews bool) {
	inTurn := g.at.marks.has(inMutex | queueing)
	helps := !inTurn && g.worksFor != nil && waker.worksFor == g.worksFor
	timed := !inTurn && waker.timed
	serves := !inTurn && !waker.ownsWork() && !waker.isDelegate()
	// A client's read loop waits for the network on behalf of all its callers.
	relays := serves && waker.reads
	var busy time.Duration
	t.scratch = waker.appendRecent(t.scratch[:0], length)
	for _, did := range t.scratch {
		s := recording.Stretch{Length: did.Length, Use: recording.Lock, Stack: g.at.index, Other: released.index}
		if did.Use == recording.Lock && t.stacks.marks[did.Stack]&(calling|inMutex) == calling { // not yet answered
			did.Use = recording.Network
		}
		switch {
		case did.Use == recording.Frozen:
			s.Use, s.Other = did.Use, 0
		case timed && did.Use == recording.UnknownUse: // before it began
			s.Use, s.Other = recording.Sleep, 0
		case helps || timed, serves && !relays && did.Use == recording.Network:
			if s.Use, s.Other = did.Use, did.Stack; did.Use == recording.Lock {
				s.Stack, s.Other = did.Stack, did.Other
			}
		case did.Use.IsGC() && !relays:
			s.Use = recording.GCHolder
		case did.Use.IsGC():
			s.Use, s.Other = did.Use, 0
		case relays:
			s.Use, s.Other = recording.Network, 0
		}
		switch {
		case g.at.marks.has(inMutex):
			// In a queue for a lock, the one before only passes it on.
			if (did.Use == recording.Lock || did.Use == recording.GCHolder) && t.stacks.marks[did.Stack].has(inMutex) {
				s.Other = did.Other
			}
		case g.at.marks.has(calling) && isIdle(s.Use): // a call that timed out, or was given up
			s.Use, s.Stack, s.Other = recording.Network, g.at.index, 0
		}
		// A goroutine that requests give work to has a channel to be idle at, so its sleep is a part of that work.
		slept := did.Use == recording.Sleep && waker.worksFor != nil && !t.stacks.marks[did.Stack].has(onChannel)
		if slept || !isIdle(did.Use) {
			busy += did.Length
		}
		t.record(g, s)
	}
	// Whoever has news was idle, or has only just come. One that ends a queue was at work all along.
	if waker.open || waker.isDelegate() {
		busy = t.now - waker.worksFor.begun
	}
	return !inTurn && !helps && !relays && 2*busy < length
}

func isIdle(use recording.Use) bool {
	return use == recording.Lock || use == recording.Sleep || use == recording.UnknownUse
}

// pollLength is the length of a wait that could be a long poll's, or else 0. A poll
// selects, since it must notice that its client has gone; any other wait counts for less.
func pollLength(g *goroutine, length time.Duration) time.Duration {
	if g.state != xtrace.GoWaiting || g.at.marks.has(heldUp|delegating) {
		return 0
	}
	switch g.reason {
	case "select":
		return length
	case "chan receive", "sync.(*Cond).Wait":
		return length / 2
	}
	return 0
}
