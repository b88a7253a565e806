package requests

import (
	"slices"
	"strings"
	"time"

	xtrace "golang.org/x/exp/trace"

	"github.com/gctriage/gctriage/internal/recording"
)

// The names of what requests are found in.
const (
	http1Server = "HTTP/1"
	http2Server = "HTTP/2"
	grpcServer  = "gRPC"
	taskServer  = "trace.Task"
)

// server is the state of a goroutine that may serve requests.
type server struct {
	// born says that it began within the trace, and has not yet run.
	born bool
	// ready says that it waits for a request, and readUntil when it last did so.
	ready     bool
	readUntil time.Duration
	// answered is when its last request ended; 0 before that.
	answered time.Duration

	open          bool
	kind          string
	queued, begun time.Duration
	seen          marks
	flushes       int
	firstFlush    time.Duration
	// longestWait is as pollLength gives it.
	longestWait time.Duration
	// newsAt is the stack at which it got news, however soon; 0 if it got none.
	newsAt int32
	inTask int
}

// running is for a goroutine that has just got a processor.
func (t *Tracker) running(g *goroutine) {
	born := g.born
	switch g.born = false; {
	case born && strings.HasSuffix(g.entry, "erverConn).runHandler"):
		t.begin(g, http2Server, t.now)
	case born && strings.HasPrefix(g.entry, "google.golang.org/grpc.(*Server).serveStreams.func"),
		g.entry == grpcWorkerEntry && g.ready:
		t.begin(g, grpcServer, t.now)
	}
}

// resumed is for a goroutine whose system call, or wait for a processor, is over.
func (t *Tracker) resumed(g *goroutine) {
	if g.ready && g.at.marks.has(reading) {
		g.readUntil = t.now
	}
}

// mark takes a stack that a goroutine is seen on now.
func (t *Tracker) mark(g *goroutine, at *stack) {
	if g.entry == "" {
		g.entry = at.entry
	}
	switch m := at.marks; {
	case m.has(reading | idleWorker):
		t.end(g)
		g.ready, g.readUntil = true, t.now
	case m.has(starting) && g.open && g.seen == starting: // the same step again, after a preemption
	case m.has(starting):
		t.end(g)
		t.begin(g, http1Server, t.now)
	case m.has(handling|finishing) && g.ready && g.entry == http1Entry:
		// With a body to read first, nothing marks the start of the handler.
		t.begin(g, http1Server, g.readUntil)
	}
	g.seen |= at.marks
	if at.marks.has(finishing) {
		t.end(g)
	} else if at.marks.has(flushing) && g.state == xtrace.GoRunning {
		if g.flushes++; g.flushes == 1 {
			g.firstFlush = t.now
		}
	}
}

func (t *Tracker) begin(g *goroutine, kind string, at time.Duration) {
	g.worksFor = &work{begun: at}
	g.server = server{open: true, kind: kind, queued: min(at, max(g.woke, g.answered)), begun: at, answered: g.answered}
	// What came before must not be summed up with the request's own time.
	t.cut(g)
	t.scratch = g.appendRecent(t.scratch[:0], t.now-g.queued)
	g.history = append(g.history[:0], t.scratch[max(0, len(t.scratch)-maxHistory):]...)
}

const (
	// A request that waits this long for news, and not for work, was meant to.
	longPoll = 500 * time.Millisecond
	// A shorter wait for news cannot make a tail.
	leastNews = 2 * time.Millisecond
	// A response that is sent in so many parts, over so long, is a stream.
	streamFlushes, streamLength = 3, 250 * time.Millisecond
)

// end is for a goroutine whose request, if it has one, is over.
func (t *Tracker) end(g *goroutine) {
	if !g.open {
		return
	}
	t.cut(g)
	switch {
	case g.seen.has(observing):
	case g.seen.has(streaming), g.flushes >= streamFlushes && t.now-g.firstFlush >= streamLength:
		t.found.Streams++
	case g.longestWait >= longPoll:
		t.scratch = g.appendRecent(t.scratch[:0], t.now-g.begun)
		t.notePoll(slices.MaxFunc(t.scratch, byLength))
	default:
		if !slices.Contains(t.found.Servers, g.kind) {
			t.found.Servers = append(t.found.Servers, g.kind)
		}
		if g.answered > 0 && g.queued-g.answered < t.now-g.queued {
			t.found.BackToBack++
		}
		if r := t.timed(g, g.queued, g.begun); g.newsAt != 0 && t.held < maxHeld {
			t.hold(g.newsAt, r)
		} else {
			t.served.add(r)
		}
	}
	*g.worksFor = work{over: true}
	g.open, g.answered, g.worksFor = false, t.now, nil
}

// timed is a request that ends now. Its stretches are in scratch.
func (t *Tracker) timed(g *goroutine, queued, begun time.Duration) timed {
	t.scratch = g.appendRecent(t.scratch[:0], t.now-begun)
	n := len(t.scratch)
	t.scratch = g.appendRecent(t.scratch, t.now-queued)
	return timed{queued: queued, begun: begun, handler: t.scratch[:n], whole: t.scratch[n:]}
}

// noteUnfinished is for a request that has long been waiting at the end of the trace. Of one that
// began before the trace only the stack is known, and it may be a stream.
func (t *Tracker) noteUnfinished(g *goroutine) {
	const stuck, most, fewRequests = time.Second, 1000, 100
	h := g.awaited()
	m, wait := h.at.marks, recording.Stretch{Length: t.now - h.since, Use: h.use(), Stack: h.at.index}
	if m.has(calling) && !m.has(inMutex) {
		wait.Use = recording.Network
	} else if m.has(queueing) {
		wait.Use = recording.Lock
	} else if h.reason == "sync" && m.has(onChannel) { // a WaitGroup
		wait.Use = recording.UnknownUse
	}
	switch {
	case h.state != xtrace.GoWaiting, wait.Length < stuck, wait.Use.IsGC():
	case !g.open && !g.at.marks.has(handling), (g.seen | m).has(observing):
	case !m.has(inMutex) && (g.seen.has(streaming|flushing) || m.has(streaming)):
	case m.has(heldUp), g.open && pollLength(h, wait.Length) == 0:
		if len(t.found.Unfinished) < most {
			t.found.Unfinished = append(t.found.Unfinished,
				recording.Request{Start: h.since, Length: wait.Length, Stretches: []recording.Stretch{wait}})
		}
	case g.open, m.has(onChannel) && t.served.count+t.held < fewRequests: // the old ones would outnumber any traffic
		t.notePoll(wait)
	}
}

type task struct {
	*work
	by xtrace.GoID
}

// maxTasks bounds those that a program begins and never ends.
const maxTasks = 1 << 20

// BeginTask counts a task as a request, unless it is a part of one or of another task.
func (t *Tracker) BeginTask(e *xtrace.Event) {
	g, begun := t.goroutines[e.Goroutine()], e.Task()
	if g == nil || len(t.tasks) == maxTasks || begun.Parent != xtrace.NoTask && begun.Parent != xtrace.BackgroundTask {
		return
	}
	if t.mark(g, t.stacks.of(e.Stack())); g.open {
		return
	}
	g.inTask, g.worksFor = g.inTask+1, &work{begun: t.now}
	t.tasks[begun.ID] = task{g.worksFor, e.Goroutine()}
}

// EndTask goes by the stretches of the goroutine that ends the task.
func (t *Tracker) EndTask(e *xtrace.Event) {
	id := e.Task().ID
	ended, known := t.tasks[id]
	g := t.goroutines[e.Goroutine()]
	if !known || g == nil {
		return
	}
	delete(t.tasks, id)
	ended.over = true
	t.cut(g)
	t.tasked.add(t.timed(g, ended.begun, ended.begun))
	if by := t.goroutines[ended.by]; by != nil {
		by.inTask--
	}
}
