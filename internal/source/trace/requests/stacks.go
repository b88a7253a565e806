package requests

import (
	"encoding/binary"
	"slices"
	"strings"

	xtrace "golang.org/x/exp/trace"

	"github.com/gctriage/gctriage/internal/recording"
)

// A stack is one that events have, with what it shows.
type stack struct {
	index int32
	// entry is the outermost function; empty where that was cut off.
	entry string
	marks marks
}

// marks are what a stack has on it.
type marks uint16

const (
	reading     marks = 1 << iota // an HTTP/1 connection, before a request's handler
	starting                      // the last step before that handler
	handling                      // within it
	finishing                     // after the handler of HTTP/1 or 2
	flushing                      // a part of a response is sent
	streaming                     // a gRPC stream, or a hijacked connection
	observing                     // pprof's and expvar's own handlers
	idleWorker                    // one of gRPC's stream workers, between requests
	inMutex                       // where the goroutine that ends the wait held a lock
	calling                       // a client of HTTP, gRPC or SQL, which may wait for its answer on a channel
	queueing                      // for a connection of a pool, a semaphore or a rate limiter
	inCollector                   // a wait for one of the collector's own locks
	delegating                    // http.TimeoutHandler, which runs the handler in a goroutine of its own
	onSocket                      // a read or write of a connection
	onChannel                     // a wait at a channel, a Cond or a WaitGroup
)

// heldUp are the waits that are never for news.
const heldUp = inMutex | calling | queueing

func (m marks) has(some marks) bool { return m&some != 0 }

// marksByName has functions by the end of their name, since HTTP/2 has several homes.
var marksByName = []struct {
	ending string
	marks  marks
}{
	{"net/http.serverHandler.ServeHTTP", handling},
	{"net/http.(*response).finishRequest", finishing},
	{"responseWriter).handlerDone", finishing},
	{"net/http.(*response).FlushError", flushing},
	{"responseWriter).FlushError", flushing},
	{"net/http.(*response).Flush", flushing}, // before Go 1.20
	{"responseWriter).Flush", flushing},
	{"net/http.(*conn).hijackLocked", streaming},
	{"grpc.(*Server).processStreamingRPC", streaming},
	{"expvar.expvarHandler", observing},
	{"sync.(*Mutex).Lock", inMutex},
	{"sync.(*Mutex).lockSlow", inMutex},
	{"sync.(*RWMutex).Lock", inMutex},
	{"sync.(*RWMutex).RLock", inMutex},
	{"net/http.(*Transport).roundTrip", calling},
	{"ClientConn).RoundTrip", calling},
	{"grpc.(*ClientConn).Invoke", calling},
	{"database/sql.withLock", calling},
	{"database/sql.(*DB).conn", queueing},
	{"semaphore.(*Weighted).Acquire", queueing},
	{"rate.(*Limiter).WaitN", queueing},
	{"net/http.(*timeoutHandler).ServeHTTP", delegating},
	{"net.(*netFD).Read", onSocket},
	{"net.(*netFD).Write", onSocket},
	{"net.(*netFD).writeBuffers", onSocket},
	{"runtime.selectgo", onChannel},
	{"runtime.chansend1", onChannel},
	{"runtime.chanrecv1", onChannel},
	{"runtime.chanrecv2", onChannel},
	{"sync.(*Cond).Wait", onChannel},
	{"sync.(*WaitGroup).Wait", onChannel},
	{"runtime.gcStart", inCollector},
	{"runtime.gcMarkDone", inCollector},
	{"runtime.gcWaitOnMark", inCollector},
}

const (
	http1Entry      = "net/http.(*conn).serve"
	grpcWorkerEntry = "google.golang.org/grpc.(*Server).serverWorker"
	// hangUpEntry waits beside an HTTP/1 handler, to cancel it when the client goes.
	hangUpEntry = "net/http.(*connReader).backgroundRead"
)

// marksOfCall is for the function that a goroutine's entry calls.
func marksOfCall(entry, callee string) marks {
	switch {
	case entry == grpcWorkerEntry && strings.HasPrefix(callee, "runtime.chanrecv"):
		return idleWorker
	case entry != http1Entry:
		return 0
	case callee == "net/http.(*connReader).startBackgroundRead":
		return starting
	case callee == "net/http.(*conn).readRequest", callee == "bufio.(*Reader).Peek",
		strings.HasPrefix(callee, "crypto/tls."):
		return reading
	}
	return 0
}

// isGRPCStream is for newer releases, which run a unary call as a wrapped stream.
func isGRPCStream(calls []xtrace.StackFrame) bool {
	has := func(part string) bool {
		return slices.ContainsFunc(calls, func(f xtrace.StackFrame) bool { return strings.Contains(f.Func, part) })
	}
	return has("grpc.(*Server).processRPC") && !has(".wrapUnaryHandler.") &&
		(has("grpc.(*serverStream).") || has("_Handler"))
}

// stacks keeps each distinct stack once.
type stacks struct {
	// byEvent holds for one generation.
	byEvent map[xtrace.Stack]*stack
	byPCs   map[string]*stack
	byPC    map[xtrace.StackFrame]*recording.Frame
	frames  [][]*recording.Frame
	marks   []marks // of each of frames
	key     []byte
}

const (
	// depth is the most frames that the runtime records.
	depth = 128
	// Past this many, stacks still mark requests, but name no line.
	maxStacks = 100_000
)

var noStack = &stack{}

func newStacks() stacks {
	return stacks{
		byEvent: map[xtrace.Stack]*stack{}, byPCs: map[string]*stack{}, byPC: map[xtrace.StackFrame]*recording.Frame{},
		frames: make([][]*recording.Frame, 1), marks: make([]marks, 1),
	}
}

func (s *stacks) of(event xtrace.Stack) *stack {
	if event == xtrace.NoStack {
		return noStack
	}
	found := s.byEvent[event]
	if found == nil {
		s.key = s.key[:0]
		for frame := range event.Frames() {
			s.key = binary.AppendUvarint(binary.AppendUvarint(s.key, frame.PC), frame.Line)
		}
		if found = s.byPCs[string(s.key)]; found == nil {
			found = s.add(slices.Collect(event.Frames()))
		}
		s.byEvent[event] = found
	}
	return found
}

func (s *stacks) add(calls []xtrace.StackFrame) *stack {
	made, whole := &stack{}, len(calls) < depth
	calls = slices.DeleteFunc(calls, func(f xtrace.StackFrame) bool {
		return f.Func == "runtime.goexit" || f.Func == "runtime.main"
	})
	if n := len(calls); n > 0 && whole {
		made.entry = calls[n-1].Func
		made.marks = marksOfCall(made.entry, calls[max(0, n-2)].Func)
	}
	for _, call := range calls {
		for _, named := range marksByName {
			if strings.HasSuffix(call.Func, named.ending) {
				made.marks |= named.marks
			}
		}
		if strings.HasPrefix(call.Func, "net/http/pprof.") {
			made.marks |= observing
		}
	}
	if isGRPCStream(calls) {
		made.marks |= streaming
	}
	if len(s.frames) == maxStacks {
		return made
	}
	frames := make([]*recording.Frame, len(calls))
	for i, call := range calls {
		if s.byPC[call] == nil {
			s.byPC[call] = &recording.Frame{Function: call.Func, File: call.File, Line: int(call.Line)}
		}
		frames[i] = s.byPC[call]
	}
	made.index, s.frames, s.marks = int32(len(s.frames)), append(s.frames, frames), append(s.marks, made.marks)
	s.byPCs[string(s.key)] = made
	return made
}
