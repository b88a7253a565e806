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
	// longestWait is as pollLength gives it.
	longestWait time.Duration
	inTask      int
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
		g.flushes++
	}
}

func (t *Tracker) begin(g *goroutine, kind string, at time.Duration) {
	g.worksFor = &work{}
	g.server = server{open: true, kind: kind, queued: min(at, max(g.woke, g.answered)), begun: at, answered: g.answered}
	// What came before must not be summed up with the request's own time.
	t.cut(g)
	t.scratch = g.appendRecent(t.scratch[:0], t.now-g.queued)
	g.history = append(g.history[:0], t.scratch[max(0, len(t.scratch)-maxHistory):]...)
}

const (
	// A request that waits this long for news, and not for work, was meant to.
	longPoll = 500 * time.Millisecond
	// A response that is sent in so many parts, over so long, is a stream.
	streamFlushes, streamLength = 3, 250 * time.Millisecond
)

// end is for a goroutine whose request, if it has one, is over.
func (t *Tracker) end(g *goroutine) {
	if !g.open {
		return
	}
	t.cut(g)
	switch length := t.now - g.begun; {
	case g.seen.has(observing):
	case g.seen.has(streaming), g.flushes >= streamFlushes && length >= streamLength:
		t.found.Streams++
	case g.longestWait >= longPoll:
		t.found.LongPolls++
	default:
		if !slices.Contains(t.found.Servers, g.kind) {
			t.found.Servers = append(t.found.Servers, g.kind)
		}
		if g.answered > 0 && g.queued-g.answered < t.now-g.queued {
			t.found.BackToBack++
		}
		t.count(&t.served, g, g.queued, g.begun)
	}
	g.worksFor.over = true
	g.open, g.answered, g.worksFor = false, t.now, nil
}

func (t *Tracker) count(into *timings, g *goroutine, queued, begun time.Duration) {
	into.count++
	t.scratch = g.appendRecent(t.scratch[:0], t.now-begun)
	into.handler.add(begun, t.scratch)
	t.scratch = g.appendRecent(t.scratch[:0], t.now-queued)
	into.whole.add(queued, t.scratch)
}

// noteUnfinished keeps a request that is stuck at the end of the trace. It may have begun before it.
func (t *Tracker) noteUnfinished(g *goroutine) {
	const stuck, most = time.Second, 1000
	n := len(g.history)
	if n == 0 || !g.open && !g.at.marks.has(handling) || !g.at.marks.has(inMutex) || g.state != xtrace.GoWaiting {
		return
	}
	if last := g.history[n-1]; last.Length >= stuck && len(t.found.Unfinished) < most {
		t.found.Unfinished = append(t.found.Unfinished,
			recording.Request{Start: t.now - last.Length, Length: last.Length, Stretches: []recording.Stretch{last}})
	}
}

type task struct {
	*work
	begun time.Duration
	by    xtrace.GoID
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
	g.inTask, g.worksFor = g.inTask+1, &work{}
	t.tasks[begun.ID] = task{g.worksFor, t.now, e.Goroutine()}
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
	t.count(&t.tasked, g, ended.begun, ended.begun)
	if by := t.goroutines[ended.by]; by != nil {
		by.inTask--
	}
}
