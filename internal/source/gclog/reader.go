package gclog

import (
	"bytes"
	"cmp"

	"github.com/gctriage/gctriage/gctrace"
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/gcline"
	"github.com/gctriage/gctriage/internal/source/paste"
)

// A sink receives what a reader finds, oldest first.
type sink interface {
	cycle(c found) error
	// other takes any other record. It has no Kind if it is damaged.
	other(w writer, r *gctrace.Record)
	// forced takes a "(forced)" that was parted from its record.
	forced(w writer)
	// damaged takes a cycle that could not be repaired.
	damaged(at position, number int64)
}

// A position says where something was found.
type position struct {
	writer
	line, row int64
}

// found is a cycle as a reader found it. Its record and text last only for the call.
type found struct {
	writer
	gc.Cycle
	record *gctrace.Record
	// text is the runtime's own.
	text     []byte
	repaired bool
	// logged has what the logger added, and before the rows that came before.
	logged paste.Line
	before []byte
}

// A reader finds the runtime's records in one log.
type reader struct {
	unwrapper
	sink    sink
	writers *writers
	order   *order // if set, is told of each cycle
	finder  *finder
	err     error

	lines    int64
	indented bool // the log is JSON with a field to a line
	yaml     bool // the log has entries in YAML
	// outermost is the least indentation of an array's element in it.
	outermost int
	// fieldRows says that each entry of that JSON is an array of fields.
	fieldRows  bool
	atDocument bool // the last line began a YAML document
	entry      yamlEntry

	unended  []byte // the start of a line
	gathered []byte // the lines of a row so far
	held     []row
	row      row    // the one being read
	tornRow  bool   // a tear has a part in it
	recent   []byte // the rows before it, each with a newline

	tears []*openTear
	// numeric says that the program prints lines that begin like a number.
	numeric bool
	// suffixRows is for how many more rows a "(forced)" may yet come.
	suffixRows int
	// timer has the origins that have printed "GC forced" since their last cycle.
	timer map[uint16]bool
	// latest is the last cycle, from latestOrigin.
	latest       gctrace.Cycle
	latestOrigin uint16
	record       gctrace.Record
}

func newReader(s sink, w *writers) *reader {
	r := &reader{sink: s, writers: w, timer: map[uint16]bool{}}
	r.visit = r.readLine
	return r
}

const forcedSuffix = "(forced)"

// readLine reads one line of a program's output, with any prefix.
func (r *reader) readLine(c channel, line []byte) {
	line = clean(line)
	r.finder.readLine(c, line)
	if r.order.wantsDates() {
		r.order.add(paste.Line{Prefix: line, Stamp: r.stamp}.Time())
	}
	at, whole := find(&r.record, line, 0)
	if len(r.tears) > 0 && r.feedTears(c, line, at) && at == len(line) {
		return
	}
	if at == len(line) {
		// A suffix counts only with nothing but a known prefix before it.
		if at = indexSuffix(line); at >= 0 {
			if w, ok := r.writers.find(c, readLabel(line[:at])); ok {
				r.sink.forced(w)
			}
		}
		return
	}
	prefix := r.prefixOf(c, line, at)
	l := readLabel(prefix)
	for first := true; at < len(line) && r.err == nil; first = false {
		end := at + 1
		if whole {
			end = r.record.End
			f := found{writer: r.writerOf(c, l), record: &r.record, text: line[at:end], before: r.recent}
			f.logged = paste.Line{Prefix: prefix, Stamp: r.stamp}
			r.take(f, line[end:], first)
		} else {
			r.readHead(c, prefix, l, line[at:])
		}
		at, whole = find(&r.record, line, end)
	}
}

// find returns the offset, from line[from] on, of the next record or the head
// of one, or len(line). A whole record is left in record.
func find(record *gctrace.Record, line []byte, from int) (at int, whole bool) {
	for at = from; at < len(line); at++ {
		found := gcline.Index(line[at:])
		if found < 0 {
			break
		}
		at += found
		if record.Parse(line[at:min(len(line), at+maxRecord)]) == nil && record.Offset == 0 {
			record.End += at
			return at, true
		}
		if isHead(line[at:]) || begins(line[at:], "scav 0") {
			return at, false
		}
	}
	return len(line), false
}

// isHead reports whether text, which begins with one of the runtime's words, may
// begin a cycle's record that is torn at any point.
func isHead(text []byte) bool {
	return text[0]|0x20 == 'g' && (len(text) == len("gc") || text[2] == ' ' || isDigit(text[2]))
}

func (r *reader) writerOf(c channel, l label) writer {
	w, err := r.writers.add(c, l)
	r.err = cmp.Or(r.err, err)
	return w
}

// take hands on a whole record, which rest follows on its line. If it is the
// first on its line, it may show that earlier tears will never end.
func (r *reader) take(f found, rest []byte, first bool) {
	if r.err != nil {
		return
	}
	if f.record.Kind != gctrace.KindCycle {
		r.timer[f.origin] = r.timer[f.origin] || f.record.Kind == gctrace.KindPeriodic
		r.sink.other(f.writer, f.record)
		return
	}
	c, at := &f.record.Cycle, position{f.writer, r.row.line, r.rows}
	endsInProcs := c.Fields.Has(gctrace.HasCPU)
	// What looks like the end of the record may be the program's "3 Pods".
	changed := endsInProcs && r.latest.Procs != 0 && r.latest.Procs != c.Procs
	if changed && len(rest) > 0 && isLetter(rest[0]) && gcline.Index(rest) != 0 {
		r.lose(at, c.Number)
		return
	}
	rest = bytes.TrimSpace(rest)
	// A terminal may have wrapped the line within the suffix.
	if n := min(len(rest), len(forcedSuffix)); n > 0 && bytes.EqualFold(rest[:n], []byte(forcedSuffix[:n])) {
		c.Forced = true
	}
	r.suffixRows = max(r.suffixRows, 2)
	if len(rest) > 0 && rest[0] != '"' && rest[0] != '\\' && endsInProcs {
		r.suffixRows = maxTearRows // the program's output came before the newline
	}
	if first {
		r.overtake(f.writer, c.Number)
	}
	if !f.repaired { // a torn one counted at its head
		r.order.observe(step{at, c.Number, c.Start}, r.row.text)
	}
	if f.Cycle = convert(c); r.timer[f.origin] && !c.Forced {
		f.Trigger = gc.Periodic
	}
	delete(r.timer, f.origin)
	r.latest, r.latestOrigin = *c, f.origin
	r.err = r.sink.cycle(f)
}

// lose reports a cycle as damaged. A timer's notice before it was its own.
func (r *reader) lose(at position, number int64) {
	delete(r.timer, at.origin)
	r.sink.damaged(at, number)
}

// indexSuffix returns the offset of "(forced)" in line, in any case, or -1.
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
