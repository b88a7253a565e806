package child

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/gcline"
)

// A sorter tells the runtime's GC lines from the program's own standard error.
//
// The runtime prints a line in some forty small writes, and the program's
// output can fall between any two. So the sorter holds the line that is being
// written, and gives each piece to it if the piece continues it. Everything
// else is the program's, and passes at once, finished line or not.
type sorter struct {
	program, log io.Writer
	// echo passes the GC lines on to the program's stream as well.
	echo bool

	open []byte
	// tangled counts the lines that several Go programs are writing at once.
	// Their numbers cannot be told apart, so they are dropped.
	tangled int
	// lost counts lines that were tangled, or that their program did not finish.
	lost int
}

// sort takes one write of the program, or several together, and reports
// whether any of it was the runtime's.
func (s *sorter) sort(data []byte) (found bool) {
	if len(s.open) == 0 && s.tangled == 0 && !slices.ContainsFunc(openings, func(o []byte) bool { return bytes.Contains(data, o) }) {
		s.pass(data)
		return false
	}
	from, at := 0, 0 // data[from:at] is the program's, and not yet passed on
	for piece := range bytes.Lines(data) {
		own := 0
		if !s.continues(piece) {
			own = s.begin(piece)
		}
		if own < len(piece) {
			found = true
			if !s.echo {
				s.pass(data[from : at+own])
				from = at + len(piece)
			}
		}
		at += len(piece)
	}
	s.pass(data[from:])
	return found
}

// pass ignores errors: the program must be able to go on when nobody listens.
func (s *sorter) pass(data []byte) {
	if len(data) > 0 {
		_, _ = s.program.Write(data)
	}
}

// continues takes piece if it belongs to a line that has begun.
func (s *sorter) continues(piece []byte) bool {
	if s.tangled > 0 {
		if lineStart(piece) >= 0 || !isRuntimePiece(piece) {
			return false
		}
		if isWhole(piece) {
			s.tangled--
		}
		return true
	}
	return len(s.open) > 0 && len(piece) <= maxLine && s.hold(append(s.open, piece...))
}

// hold keeps line, or logs it if it is whole. It refuses one that fits no shape.
func (s *sorter) hold(line []byte) bool {
	if !isRuntimeStart(line) {
		return false
	}
	if isWhole(line) {
		_, _ = s.log.Write(line) // the log keeps its own error
		line = line[:0]
	}
	s.open = line
	return true
}

// begin takes the start of a line from piece, and says how much comes before it.
func (s *sorter) begin(piece []byte) (own int) {
	own = lineStart(piece)
	switch {
	case own < 0:
		return len(piece)
	case isWhole(piece[own:]):
		_, _ = s.log.Write(piece[own:])
	case len(s.open) > 0:
		s.open, s.tangled, s.lost = s.open[:0], 2, s.lost+2
	case s.tangled > 0:
		s.tangled, s.lost = s.tangled+1, s.lost+1
	default:
		s.open = append(s.open, piece[own:]...)
	}
	return own
}

// lineStart finds where a runtime line starts in piece, or gives -1. After
// unfinished output of the program, "gc " alone is too little to go by.
func lineStart(piece []byte) int {
	for _, first := range openings {
		if bytes.HasPrefix(piece, first) && isRuntimeStart(piece) {
			return 0
		}
	}
	if at := bytes.LastIndex(piece, []byte("gc ")); at > 0 && certain(piece[at:]) && isRuntimeStart(piece[at:]) {
		return at
	}
	return -1
}

// openings are the runtime's first writes of each kind of line.
var openings = [][]byte{[]byte("gc "), []byte("GC forced"), []byte("scvg")}

// maxLine is several times the longest line that the runtime prints.
const maxLine = 1024

// isRuntimeStart reports whether text is one of the runtime's lines, or the start of one.
func isRuntimeStart(text []byte) bool {
	return len(text) <= maxLine && slices.ContainsFunc(gcline.Traced, func(s gcline.Shape) bool {
		_, n := s.Start().Read(text)
		return n == len(text)
	})
}

func isWhole(line []byte) bool { return bytes.HasSuffix(line, []byte("\n")) }

// isRuntimePiece reports whether piece is a number, or text that the runtime
// prints between two.
func isRuntimePiece(piece []byte) bool {
	const texts = "| @|s |%|%: |: |+|/| ms clock, | ms cpu, |->| MB, | MB goal, | MB stacks, | MB globals, | P| (forced)|\n| P\n|"
	return len(piece) < 32 && (len(bytes.Trim(piece, "0123456789.")) == 0 || strings.Contains(texts, "|"+string(piece)+"|"))
}

// certain reports whether an open line has come too far to be the program's.
func certain(line []byte) bool { return bytes.ContainsAny(line, "@:") }

// release passes on an open line that has stopped growing, if it may be the
// program's own.
func (s *sorter) release() {
	if !certain(s.open) {
		if !s.echo {
			s.pass(s.open)
		}
		s.open = s.open[:0]
	}
}

// abandon drops what was being written by a program that has ended. The
// runtime does not finish its line when main returns.
func (s *sorter) abandon() {
	if len(s.open) > 0 {
		s.lost++
	}
	s.open, s.tangled = s.open[:0], 0
}
