// Package paste describes evidence that may stand anywhere in a text: in a log, in a
// Markdown fence, after a shell prompt, or beside other kinds.
//
// Package gclog finds such passages while it reads the text as a log. It takes off
// envelopes, colours and a logger's prefix, and keeps the writers apart, so a [Parser]
// sees the lines as their program wrote them. It sees no empty line, since many
// loggers drop those.
package paste

import (
	"bytes"
	"fmt"
	"io"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// A Kind is one sort of passage. It has Begin and New, or ReadJSON, or all three.
type Kind struct {
	// Words let a long log be skipped through: far into one, a passage can begin only on
	// a line with one of them. Each has at least [ShortestWord] bytes, and should be rare
	// in other text. ReadJSON gets only values that have one.
	Words []string
	// Begin gives the offset in line at which a passage begins, or -1. What stands
	// before is taken for a logger's prefix.
	Begin func(line []byte) int
	New   func() Parser
	// ReadJSON gets a JSON object or array as one line. It may be cut short at its end,
	// or be the later members of an object. The result is as that of [Parser.End].
	ReadJSON func(Line) (*recording.Recording, error)
}

// A Parser reads one passage.
type Parser interface {
	// Take gets the passage's first line, then those that follow, and reports whether
	// the line is its own. One that is not may be other output, with more of the passage
	// after it. If that line begins a passage of this kind, the present one ends.
	Take(Line) bool
	// End gives what was read, or nil if it was no evidence after all. An error, as for
	// input past a limit, refuses the whole file.
	End() (*recording.Recording, error)
}

// A Long parser has passages of millions of lines. Where they have no envelope or prefix,
// it is offered the text as it stands, which is several times as fast.
type Long interface {
	// TakeLines takes whole lines from the start of text, for as long as they are surely
	// its own, and returns their length. The next line then comes to Take.
	TakeLines(text []byte) int
}

// A Line lasts only for the call that it is passed to.
type Line struct {
	// Text keeps its indentation, and has no blanks at its end.
	Text []byte
	// Prefix is the logger's, and Stamp the time that an envelope gave.
	Prefix []byte
	Stamp  string
}

// Time is when the line was logged, or zero. It takes some microseconds.
func (l Line) Time() time.Time {
	if t := clock.Find(l.Stamp); !t.IsZero() {
		return t
	}
	return clock.Find(string(l.Prefix))
}

// Gathered is a Parser for a format that is read whole.
type Gathered struct {
	// What names the format in an error, and Limit bounds the passage.
	What  string
	Limit units.Bytes
	// Belongs reports whether a line is part of the passage.
	Belongs func(line []byte) bool
	// Read gets those lines, and the time of the first.
	Read func(text io.Reader, logged time.Time) (*recording.Recording, error)

	text   bytes.Buffer
	logged time.Time
}

// Take keeps a line that belongs.
func (g *Gathered) Take(l Line) bool {
	if !g.Belongs(l.Text) {
		return false
	}
	if g.text.Len() == 0 {
		g.logged = l.Time()
	}
	if units.Bytes(g.text.Len()) <= g.Limit {
		g.text.Write(l.Text)
		g.text.WriteByte('\n')
	}
	return true
}

// End reads what was kept.
func (g *Gathered) End() (*recording.Recording, error) {
	if units.Bytes(g.text.Len()) > g.Limit {
		return nil, fmt.Errorf("more than %v of %s; cut it down to the part in question", g.Limit, g.What)
	}
	return g.Read(&g.text, g.logged)
}
