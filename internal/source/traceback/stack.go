package traceback

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
)

// maxStackText is some ten times the hundred frames that the runtime prints. The rest is passed over.
const maxStackText = 256 << 10

// The first byte of a row of stackText.rows.
const callRow, creatorRow = 'c', 'g'

// A stackText is one goroutine while it is read. Its rows leave out all that differs
// between goroutines that wait in one place, so that they can be counted by their text.
type stackText struct {
	id, parent int64
	waited     time.Duration
	leaked     bool
	// rows has the state, and then "\nKINDfunction file:line" for each frame.
	rows []byte
	// pending is the start of a row whose place has yet to come.
	pending, pendingArgs []byte
	// args has an element for each call, if keepArgs is set.
	args     []string
	keepArgs bool
	// created says that its go statement was read. What follows is of its ancestors.
	created bool
}

// A call is a frame, with its arguments as they were printed.
type call struct {
	recording.Frame
	args string
}

// printed is one stack, with the arguments of its calls.
type printed struct {
	state string
	calls []call
}

// index finds the innermost call of one of the functions, or is -1. p may be nil.
func (p *printed) index(functions ...string) int {
	if p == nil {
		return -1
	}
	return slices.IndexFunc(p.calls, func(c call) bool { return slices.Contains(functions, c.Function) })
}

func (p *printed) has(functions ...string) bool { return p.index(functions...) >= 0 }

func (s *stackText) begin(h header, keepArgs bool) {
	*s = stackText{
		id: h.id, waited: h.waited, leaked: h.leaked, keepArgs: keepArgs,
		rows: append(s.rows[:0], h.state...), pending: s.pending[:0],
	}
}

// take reports whether a line is part of a stack.
func (s *stackText) take(text []byte) bool {
	if len(s.pending) > 0 {
		if place, ok := cutPlace(text); ok {
			s.endRow(place)
			return true
		}
	}
	if function, args, ok := cutCall(text); ok {
		if s.pend(callRow, function); s.keepArgs {
			s.pendingArgs = append(s.pendingArgs[:0], args...)
		}
		return true
	}
	if function, parent, ok := cutCreator(text); ok {
		if s.pend(creatorRow, function); !s.created {
			s.parent = parent
		}
		return true
	}
	return bytes.HasSuffix(text, []byte(" frames elided...")) ||
		hasAnyPrefix(text, "goroutine running on other thread", "[originating from goroutine ", "non-Go function")
}

func (s *stackText) pend(kind byte, function []byte) {
	s.pending = append(append(s.pending[:0], kind), function...)
}

func (s *stackText) endRow(place []byte) {
	if !s.created && len(s.rows)+len(s.pending)+len(place) <= maxStackText {
		s.rows = append(append(append(append(s.rows, '\n'), s.pending...), ' '), place...)
		if s.keepArgs {
			s.args = append(s.args, string(s.pendingArgs))
		}
	}
	s.created = s.created || s.pending[0] == creatorRow
	s.pending = s.pending[:0]
}

func (s *stackText) state() string {
	state, _, _ := bytes.Cut(s.rows, []byte("\n"))
	return string(state)
}

// finished reports whether its last line has come. No go statement starts the main goroutine.
func (s *stackText) finished() bool { return s.created || s.id == 1 }

// beginsAtEnd reports whether a line after the header is the place that ends a stack.
func (s *stackText) beginsAtEnd(text []byte) bool {
	_, ok := cutPlace(text)
	return ok && bytes.IndexByte(s.rows, '\n') < 0
}

// calls needs keepArgs.
func (s *stackText) calls() (calls []call) {
	for i, row := range strings.Split(string(s.rows), "\n")[1:] {
		if row[0] == callRow && i < len(s.args) {
			calls = append(calls, call{frameOf(row[1:]), s.args[i]})
		}
	}
	return calls
}

// frameOf reads "function file:line".
func frameOf(row string) recording.Frame {
	function, place, _ := strings.Cut(row, " ")
	if function == "panic" {
		function = "runtime.gopanic"
	}
	colon := strings.LastIndexByte(place, ':')
	line, _ := strconv.Atoi(place[colon+1:])
	return recording.Frame{Function: function, File: place[:max(0, colon)], Line: line}
}
