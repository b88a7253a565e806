package gctrace

import (
	"errors"

	"github.com/gctriage/gctriage/internal/base/gcline"
)

// The errors of [Record.Parse].
var (
	// ErrNoRecord means that the line holds none of the runtime's output.
	ErrNoRecord = errors.New("gctrace: not a line of the runtime's GC output")
	// ErrDamaged means that a cycle's record begins but does not continue in any
	// known form. Most often the program's own output has split the line.
	ErrDamaged = errors.New("gctrace: incomplete or unknown cycle record")
)

// Parse sets r to the first whole record in line, which it does not keep. After
// an error, r is zero.
func (r *Record) Parse(line []byte) error {
	*r = Record{}
	err := ErrNoRecord
	for at := 0; ; at++ {
		found := gcline.Index(line[at:])
		if found < 0 {
			if r.readFinalizers(line) {
				return nil
			}
			return err
		}
		at += found
		c := cursor{line: line, at: at}
		r.Offset = at
		r.read(&c)
		if r.Kind != 0 && !c.failed {
			r.End = c.at
			return nil
		}
		if r.Kind == KindCycle {
			err = ErrDamaged
		}
		*r = Record{}
	}
}

// read sets Kind as soon as the line's opening shows it.
func (r *Record) read(c *cursor) {
	switch {
	case c.accept("gc"):
		r.readGC(c)
	case c.accept("pacer:"):
		r.readPacer(c)
	case c.accept("scav"):
		r.Kind = KindScavenge
		r.Scavenge.read(c)
	case c.accept("scan:"):
		r.Kind = KindScan
		r.Scan.read(c)
	case c.accept("scvg"):
		r.Kind = KindScavenge
		r.Scavenge.readLegacy(c)
		const word = "forced "
		if start := r.Offset - len(word); start >= 0 {
			if before := (cursor{line: c.line[start:r.Offset]}); before.accept("forced") {
				r.Offset, r.Scavenge.Forced = start, true
			}
		}
	}
}

func (r *Record) readGC(c *cursor) {
	if c.accept("forced") {
		// These are everyday words, so they count only where no sentence goes on.
		rest := cursor{line: c.line, at: c.next()}
		if rest.at == len(c.line) || c.line[rest.at] < ' ' || rest.accept(`"`) || rest.accept(`\`) || rest.accept("gc") || rest.accept("pacer:") || rest.accept("scvg") {
			r.Kind = KindPeriodic
		}
		return
	}
	c.accept("#") // before the release of Go 1.5
	r.Cycle.Number = c.whole()
	switch {
	case c.failed:
	case c.accept(" @"):
		if c.atDigit() {
			r.Kind = KindCycle
			r.Cycle.readConcurrent(c)
		}
	case c.accept("("):
		r.Cycle.Procs = c.small()
		if c.accept("):") && !c.failed {
			r.Kind = KindCycle
			r.Cycle.readOnePause(c)
		}
	}
}
