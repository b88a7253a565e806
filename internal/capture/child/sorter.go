package child

import (
	"bytes"
	"io"
	"slices"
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

	// open holds more than one line only while several Go programs share the
	// stream. Their numbers cannot be told apart, so mixed lines are dropped.
	open  [][]byte
	mixed bool
	lost  int

	own []byte // the program's part of the present write
}

const maxOpenLines = 16

// Write sorts what one write of the program put out, or several together.
func (s *sorter) Write(data []byte) (int, error) {
	s.own = s.own[:0]
	for piece := range bytes.Lines(data) {
		if !s.continues(piece) {
			s.begin(piece)
		}
	}
	if s.echo {
		s.pass(data)
	} else {
		s.pass(s.own)
	}
	return len(data), nil
}

// pass ignores errors: the program must be able to go on when nobody listens.
func (s *sorter) pass(data []byte) {
	if len(data) > 0 {
		_, _ = s.program.Write(data)
	}
}

// continues adds piece to an open line, if it fits one.
func (s *sorter) continues(piece []byte) bool {
	if len(piece) > maxLine {
		return false
	}
	for i, line := range s.open {
		line = append(line, piece...)
		switch fitOf(line) {
		case noFit:
			continue
		case beginning:
			s.open[i] = line
		case wholeLine:
			if s.mixed {
				s.lost++
			} else {
				_, _ = s.log.Write(line) // the log keeps its own error
			}
			s.open = slices.Delete(s.open, i, i+1)
			s.mixed = s.mixed && len(s.open) > 0
		}
		return true
	}
	return false
}

// begin opens a line if piece holds the start of one.
func (s *sorter) begin(piece []byte) {
	at := lineStart(piece)
	if at < 0 {
		s.own = append(s.own, piece...)
		return
	}
	s.own = append(s.own, piece[:at]...)
	line := piece[at:]
	if fitOf(line) == wholeLine {
		_, _ = s.log.Write(line)
		return
	}
	if len(s.open) == maxOpenLines {
		s.open, s.lost = s.open[1:], s.lost+1
	}
	s.mixed = len(s.open) > 0
	s.open = append(s.open, slices.Clone(line))
}

// lineStart finds where a runtime line starts in piece, or gives -1. After
// unfinished output of the program, "gc " alone is too little to go by.
func lineStart(piece []byte) int {
	for _, first := range []string{"gc ", "GC forced", "scvg"} {
		if bytes.HasPrefix(piece, []byte(first)) && fitOf(piece) != noFit {
			return 0
		}
	}
	if at := bytes.LastIndex(piece, []byte("gc ")); at > 0 && certain(piece[at:]) && fitOf(piece[at:]) != noFit {
		return at
	}
	return -1
}

// certain reports whether an open line has come too far to be the program's.
func certain(line []byte) bool { return bytes.ContainsAny(line, "@:") }

// release gives up on lines that have stopped growing. Those that may be the
// program's own are passed on. With all, so is the rest counted as lost.
func (s *sorter) release(all bool) {
	s.open = slices.DeleteFunc(s.open, func(line []byte) bool {
		switch {
		case !certain(line):
			if !s.echo {
				s.pass(line)
			}
		case !all:
			return false
		case s.mixed:
			s.lost++
		}
		return true
	})
	s.mixed = s.mixed && len(s.open) > 0
}
