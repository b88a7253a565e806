// Package memstats reads runtime.MemStats as programs print it: with fmt, as JSON, as
// names and values, and at the end of heap?debug=1, which holds a heap profile as well.
package memstats

import (
	"bytes"

	"github.com/gctriage/gctriage/internal/source/paste"
)

// Kind finds them all. A passage is one reading, so that each has its own time and
// its own place among a log's cycles.
var Kind = paste.Kind{
	Words: append(words(), heapHeader, "Alloc = ", unnamedWord),
	Begin: func(line []byte) int {
		if at := bytes.Index(line, []byte(heapHeader)); at >= 0 && headerLine.Match(line[at:]) {
			return at
		}
		if at, _ := findUnnamed(line); at >= 0 {
			return at
		}
		if p, ok := nextPair(line, 0); ok && (p.field.telling() || line[p.start] < 'a' || countPairs(line) > 1) {
			return len(bytes.TrimSuffix(line[:p.start], []byte("{")))
		}
		return -1
	},
	New:      func() paste.Parser { return &passage{} },
	ReadJSON: readJSON,
}

// A passage is of the form that its first line shows. A heap profile's text and MemStats
// are one kind, or else the one would take the other's last lines.
type passage struct{ paste.Parser }

func (p *passage) Take(l paste.Line) bool {
	if p.Parser == nil {
		if p.Parser = (&printed{}); Sniff(l.Text) {
			p.Parser = newHeapText()
		}
	}
	return p.Parser.Take(l)
}
