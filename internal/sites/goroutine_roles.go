package sites

import (
	"regexp"
	"slices"

	"github.com/gctriage/gctriage/internal/recording"
)

// states are the runtime's wait reasons, by the call that parks the goroutine.
var states = map[string]string{
	"runtime.chanrecv1":              "chan receive",
	"runtime.chanrecv2":              "chan receive",
	"runtime.chansend1":              "chan send",
	"runtime.selectgo":               "select",
	"runtime.block":                  emptySelect,
	"time.Sleep":                     "sleep",
	"internal/poll.runtime_pollWait": "IO wait",
	"sync.(*Mutex).Lock":             "sync.Mutex.Lock",
	"sync.(*RWMutex).Lock":           "sync.RWMutex.Lock",
	"sync.(*RWMutex).RLock":          "sync.RWMutex.RLock",
	"sync.(*Cond).Wait":              "sync.Cond.Wait",
	"sync.(*WaitGroup).Wait":         "sync.WaitGroup.Wait",
}

// stateOf reads the runtime's own frames, outermost first, unless the traceback said more.
// Before Go 1.20 it has one word for all locks.
func stateOf(said string, inner []*recording.Frame) string {
	if said != "" && said != "semacquire" {
		return said
	}
	for _, f := range slices.Backward(inner) {
		if state, ok := states[f.Function]; ok {
			return state
		}
	}
	return said
}

// A Role is what a goroutine's stack shows it to be doing.
type Role int

// The roles. Each of the first block follows from the state alone.
const (
	// Waiting is for a value, a condition or the time, or is not known.
	Waiting Role = iota
	Busy         // running, or in a system call
	Sending
	Locking
	Forever    // on a nil channel, or in an empty select
	OnNetwork  // reading or writing a connection
	Ticking    // in a loop that a timer drives, by its name or its sleep
	Supporting // a library's companion to a connection, whose other goroutine says more

	HTTPConnection // an HTTP client's, idle or with a reply to come
	AwaitingReply
	HTTPBody // an HTTP client's connection, until its response's body is read or closed
	ReadingBody
	ContextWatch // passes on the cancelling of a context of a foreign type
	SQLRows
	SQLTx
	SQLDatabase
	GRPCConnection // a client's
	GRPCStream
	ReadingStream
)

var stateRoles = map[string]Role{
	"": Waiting, "chan receive": Waiting, "select": Waiting, "semacquire": Waiting, "coroutine": Waiting,
	"sync.Cond.Wait": Waiting, "sync.WaitGroup.Wait": Waiting,
	"chan send": Sending, "IO wait": OnNetwork, "sleep": Ticking,
	"sync.Mutex.Lock": Locking, "sync.RWMutex.Lock": Locking, "sync.RWMutex.RLock": Locking,
	"chan receive (nil chan)": Forever, "chan send (nil chan)": Forever, emptySelect: Forever,
}

// functionRoles go by the ends of names, since libraries are vendored, and HTTP/2 is in two packages.
var functionRoles = []struct {
	role Role
	name *regexp.Regexp
}{
	{HTTPConnection, regexp.MustCompile(`(net/http\.\(\*persistConn|http2(\.\(\*)?ClientConn)\)\.readLoop$`)},
	{AwaitingReply, regexp.MustCompile(`net/http\.\(\*persistConn\)\.roundTrip$`)},
	{ReadingBody, regexp.MustCompile(`net/http\.\(\*bodyEOFSignal\)\.Read$|\(\*ReverseProxy\)\.copyBuffer$|` +
		`http2\.?transportResponseBody\.Read$|http2(\.\(\*)?ClientConn\)\.[rR]oundTrip$`)},
	{HTTPBody, regexp.MustCompile(`http2(\.\(\*)?clientStream\)\.writeRequest$`)},
	{ContextWatch, regexp.MustCompile(`^context\.(\(\*cancelCtx\)\.)?propagateCancel\.func\d$`)},
	{SQLRows, regexp.MustCompile(`^database/sql\.\(\*Rows\)\.awaitDone$`)},
	{SQLTx, regexp.MustCompile(`^database/sql\.\(\*Tx\)\.awaitDone$`)},
	{SQLDatabase, regexp.MustCompile(`^database/sql\.\(\*DB\)\.connection(Opener|Resetter|Cleaner)$`)},
	{GRPCConnection, regexp.MustCompile(`grpcsync\.\(\*CallbackSerializer\)\.run$|` +
		`grpc\.\(\*(ccBalancerWrapper\)\.watcher$|addrConn\)\.resetTransport)`)},
	{GRPCStream, regexp.MustCompile(`grpc\.newClientStream(WithParams)?\.func\d$`)},
	{ReadingStream, regexp.MustCompile(`grpc\.\(\*clientStream\)\.(RecvMsg|SendMsg)$`)},
	{Supporting, regexp.MustCompile(`net/http\.\(\*persistConn\)\.writeLoop$|\)\.Accept$|` +
		`grpc/internal/transport\.\(\*(loopyWriter\)\.run|http2(Server|Client)\)\.keepalive|http2Client\)\.reader)$|` +
		`mysql\.\(\*mysqlConn\)\.startWatcher\.func1$`)},
	{Ticking, regexp.MustCompile(`[Tt]ick(er|Loop|$|\.)|(?i:janitor|heartbeat)`)},
}

// A roleFinder remembers the role that each function shows, or Waiting for none.
type roleFinder map[string]Role

func (known roleFinder) of(state string, stack []*recording.Frame) Role {
	role, waits := stateRoles[state]
	if !waits {
		return Busy
	}
	if role == Sending || role == Locking || role == Forever {
		return role
	}
	for _, f := range stack {
		switch named := known.named(f.Function); {
		case named == HTTPConnection && role == Waiting && inSelect(stack, f):
			return HTTPBody
		case named != Waiting && (named != Ticking || role == Waiting):
			return named
		}
	}
	return role
}

// inSelect reports whether f is the innermost frame outside the runtime.
func inSelect(stack []*recording.Frame, f *recording.Frame) bool {
	return slices.IndexFunc(stack, outsideRuntime) == slices.Index(stack, f)
}

func (known roleFinder) named(function string) Role {
	if _, seen := known[function]; !seen {
		known[function] = Waiting
		for _, r := range functionRoles {
			if r.name.MatchString(function) {
				known[function] = r.role
				break
			}
		}
	}
	return known[function]
}

// serverFunction knows net/http, its HTTP/2 and gRPC, and other servers by their usual names.
var serverFunction = regexp.MustCompile(`^net/http\.\(\*(conn\)\.serve|connReader\)\.backgroundRead)$|` +
	`[sS]erverConn\)\.(serve|readFrames|runHandler)$|\(\*Server\)\.(serve|serveConn|serveStreams|handleStream)$|` +
	`(?i:websocket)\.\(\*Conn\)\.|gobwas/ws`)

func serving(stack []*recording.Frame) bool {
	return slices.ContainsFunc(stack, func(f *recording.Frame) bool { return serverFunction.MatchString(f.Function) })
}

func ofConnection(stack []*recording.Frame) bool {
	return slices.ContainsFunc(stack, func(f *recording.Frame) bool { return f.Function == "net/http.(*conn).serve" })
}

const emptySelect = "select (no cases)"

// InEmptySelect reports whether the group waits in select {}.
func (g *GoroutineGroup) InEmptySelect() bool { return g.State != nil && *g.State == emptySelect }
