// Package gclog reads GC logs as people have them: wrapped, torn and mixed.
//
// Bytes become rows (rows.go), rows lose their envelopes (envelope.go) and
// prefixes (prefix.go), torn records are mended (mend.go), and cycles are dealt
// to processes (lanes.go). A [Stream] reports them as they come. A [Collector]
// keeps them, and can therefore also undo a wrong order (stitch.go).
package gclog

import (
	"bytes"
	"errors"

	"github.com/gctriage/gctriage/gctrace"
	"github.com/gctriage/gctriage/internal/base/gcword"
)

// A sink receives what a reader finds.
type sink interface {
	// record takes a whole record. It has no Kind if it is a damaged line
	// about something other than a cycle.
	record(at sighting, r *gctrace.Record) error
	// suffix takes a "(forced)" that was parted from its record.
	suffix(at sighting)
	// damaged takes a cycle that could not be mended.
	damaged(at sighting, number int64)
}

// A sighting says where something was found.
type sighting struct {
	writer
	line int64
	// row differs between the entries of a log.
	row int64
	// valid gives the orders of the log in which this holds.
	valid  direction
	mended bool
	// text is the runtime's own, and lasts only for the call.
	text []byte
}

// A reader finds the runtime's records in one file.
type reader struct {
	unwrapper
	sink    sink
	writers *writers
	err     error

	unended []byte // the start of a line
	cell    []byte // the lines of a CSV row so far
	current []byte // the row being read
	lines   int64
	rows    int64
	history history

	order order
	tears []*openTear
	// mendedTo is history's total after the last row that a tear had a part in.
	mendedTo int64
	// suffixWatch is for how many more rows a "(forced)" may yet come.
	suffixWatch int
	// numeric says that the program prints lines that begin like a number, for
	// each order that the log may be in.
	numeric [either]bool
	// The latest cycle, and its GOMAXPROCS.
	latest cycleID
	procs  int

	record         gctrace.Record
	label, another label
	cleaned        []byte
}

type cycleID struct {
	origin uint16
	number int64
}

func newReader(s sink, w *writers) *reader {
	r := &reader{sink: s, writers: w}
	r.visit = r.readLine
	r.nextRow = func() { r.rows++ }
	return r
}

const forcedSuffix = "(forced)"

// readLine reads one line of a program's output, with any prefix.
func (r *reader) readLine(c channel, line []byte) {
	line = clean(line, &r.cleaned)
	at, whole := find(&r.record, line, 0)
	if len(r.tears) > 0 && r.feedTears(c, line, at) && at == len(line) {
		return
	}
	if at == len(line) {
		r.readSuffix(c, line)
		return
	}
	// What follows a tear on its line is not a logger's prefix.
	prefix := line[:at]
	if r.mendedTo > r.history.total {
		prefix = r.tornPrefix(c, line, at)
	}
	r.label.read(prefix)
	for first := true; at < len(line) && r.err == nil; first = false {
		end := at + 1
		if whole {
			end = r.record.End
			here := r.sight(c)
			here.text = line[at:end]
			r.take(here, &r.record, line[end:], first)
		} else {
			r.readHead(c, prefix, line[at:])
		}
		at, whole = find(&r.record, line, end)
	}
}

// find returns the offset, from line[from] on, of the next record or the head
// of one, or len(line). A whole record is left in record.
func find(record *gctrace.Record, line []byte, from int) (at int, whole bool) {
	for at = from; at < len(line); at++ {
		found := gcword.Index(line[at:])
		if found < 0 {
			break
		}
		at += found
		if parseAt(record, line, at) {
			return at, true
		}
		if isHead(line[at:]) || fits(line[at:], "scav 0") {
			return at, false
		}
	}
	return len(line), false
}

// parseAt parses the record that begins at line[at], if one does.
func parseAt(r *gctrace.Record, line []byte, at int) bool {
	if r.Parse(line[at:min(len(line), at+maxRecord)]) != nil || r.Offset != 0 {
		return false
	}
	r.Offset, r.End = at, at+r.End
	return true
}

// isHead reports whether text may begin a cycle's record, torn at any point.
func isHead(text []byte) bool {
	if lower(text[0]) != 'g' {
		return false
	}
	return len(text) == len("gc") || text[2] == ' ' || isDigit(text[2])
}

// headNumber returns the number of the cycle whose record begins text, where
// enough of it is there to be sure that it is one.
func headNumber(text []byte) (number int64, ok bool) {
	text = text[:min(len(text), maxRecord)]
	rest := bytes.TrimLeft(text[len("gc"):], " #")
	for ; len(rest) > 0 && isDigit(rest[0]) && number < 1<<32; rest = rest[1:] {
		number = number*10 + int64(rest[0]-'0')
	}
	if number > 0 && fits(rest, " @") {
		return number, true
	}
	var r gctrace.Record
	return number, number > 0 && errors.Is(r.Parse(text[:min(len(text), len(text)-len(rest)+len("(1024):"))]), gctrace.ErrDamaged)
}

// sight gives the present position, for the prefix in r.label.
func (r *reader) sight(c channel) sighting {
	w, err := r.writers.of(c.origin, &r.label)
	if err != nil {
		r.err = err
	}
	return sighting{writer: w, line: r.lines, row: r.rows, valid: either}
}

// take hands on a whole record, which rest follows on its line. If it is the
// first on its line, it may show that earlier tears will never end.
func (r *reader) take(at sighting, record *gctrace.Record, rest []byte, first bool) {
	if r.err != nil {
		return
	}
	if record.Kind != gctrace.KindCycle {
		r.err = r.sink.record(at, record)
		return
	}
	c := &record.Cycle
	// What looks like the end of the record may be the program's "3 Pods".
	if len(rest) > 0 && isLetter(rest[0]) && r.procs != 0 && r.procs != c.Procs && c.Fields.Has(gctrace.HasCPU) && gcword.Index(rest) != 0 {
		r.sink.damaged(at, c.Number)
		return
	}
	rest = bytes.TrimSpace(rest)
	// A terminal may have wrapped the line within the suffix.
	if n := min(len(rest), len(forcedSuffix)); n > 0 && bytes.EqualFold(rest[:n], []byte(forcedSuffix[:n])) {
		c.Forced = true
	}
	r.suffixWatch = max(r.suffixWatch, 2)
	if len(rest) > 0 && rest[0] != '"' && rest[0] != '\\' && c.Fields.Has(gctrace.HasCPU) {
		r.suffixWatch = maxTearRows
	}
	if first && len(r.tears) > 0 {
		r.overtake(at.writer, c.Number)
	}
	r.latest, r.procs = cycleID{at.origin, c.Number}, c.Procs
	if !at.mended { // a torn one counted at its head
		r.order.observe(step{at.writer, at.row, c.Number, c.Start}, r.current)
	}
	r.err = r.sink.record(at, record)
}

// indexSuffix returns the offset of "(forced)" in line, in either case, or -1.
func indexSuffix(line []byte) int {
	for at := 0; ; at++ {
		found := bytes.IndexByte(line[at:], '(')
		if at += found; found < 0 || len(line)-at < len(forcedSuffix) {
			return -1
		}
		if bytes.EqualFold(line[at:at+len(forcedSuffix)], []byte(forcedSuffix)) {
			return at
		}
	}
}

// readSuffix looks for a "(forced)" with nothing but a prefix before it.
func (r *reader) readSuffix(c channel, line []byte) {
	if at := indexSuffix(line); at >= 0 {
		r.label.read(line[:at])
		if w, ok := r.writers.known(c.origin, &r.label); ok {
			r.sink.suffix(sighting{writer: w})
		}
	}
}
