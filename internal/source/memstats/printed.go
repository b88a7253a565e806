package memstats

import (
	"bytes"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

// printed is a reading in text, on one line or many.
type printed struct {
	readings
	from   recording.Exporter
	logged time.Time
}

// oneReading is the longest that a program takes to log the lines of a reading, by stamps in seconds.
const oneReading = time.Second

func (p *printed) Take(l paste.Line) bool {
	switch {
	case p.all == nil:
		if p.from, p.logged = recording.Printed, l.Time(); bytes.HasSuffix(l.Prefix, []byte("# ")) {
			p.from = recording.HeapText
		}
	case p.ring != nil && p.readRing(l.Text):
		return true
	case !p.goesOn(l):
		return false
	}
	p.scan(l.Text)
	return true
}

// goesOn reports whether a line has more of this reading.
func (p *printed) goesOn(l paste.Line) bool {
	s := p.current()
	first, ok := nextPair(l.Text, 0)
	switch {
	case !ok:
		return false
	// Alloc is nearly always printed first, so what came before it is the end of another reading.
	case first.field == alloc && (s.has(totalAlloc) || s.has(mallocs) || s.has(numGC)):
		return false
	case !first.field.telling() && slices.ContainsFunc(l.Text[:first.start], isLetter) && countPairs(l.Text) == 1:
		return false // as in "user=0.3 sys=0.1"
	}
	for next := first; ok; next, ok = nextPair(l.Text, next.end) {
		if s.has(next.field) && (next.field.isSize() || next.field == numGC) {
			return false
		}
	}
	if p.logged.IsZero() {
		return true
	}
	now := l.Time()
	return now.IsZero() || clock.Sub(now, p.logged).Abs() <= oneReading
}

func (p *printed) End() (*recording.Recording, error) { return p.recording(p.logged, p.from) }
