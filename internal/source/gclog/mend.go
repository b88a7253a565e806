package gclog

import (
	"bytes"
	"slices"

	"github.com/gctriage/gctriage/gctrace"
)

const (
	// maxTearRows is how many rows a record may be spread over. A thread that
	// loses its processor in mid-line lets that many of the program's pass.
	maxTearRows = 50_000
	// maxFaintRows is the same for a mere "gc", which is most often just a word.
	maxFaintRows = 2000
	maxTears     = 64
	// lookBack is how many rows are searched in a log that is newest first.
	lookBack = 200
)

// An openTear is a tear, with what tells its lines from those of other writers.
type openTear struct {
	tear
	channel string
	prefix  []byte
	label   label
	at      sighting
	// number is the cycle's; faint says that the head is too short to be sure of.
	number int64
	faint  bool
	// quoted says that the cycle has just been read whole. PowerShell quotes a
	// part of the first line in its error record.
	quoted bool
	rows   int
	// passed counts the writer's records since.
	passed int
}

// readHead starts to mend the record that begins text.
func (r *reader) readHead(c channel, prefix, text []byte) {
	if !isHead(text) {
		if w, ok := r.writers.known(c.origin, &r.label); ok {
			r.err = r.sink.record(sighting{writer: w, valid: either}, &gctrace.Record{})
		}
		return
	}
	number, clear := headNumber(text)
	if _, known := r.writers.known(c.origin, &r.label); !clear && !known && (len(r.label.hint) > 0 && r.lines > openingLines || len(prefix) > maxPrefix) {
		return
	}
	t := &openTear{channel: c.key(), prefix: bytes.Clone(prefix[:min(len(prefix), maxPrefix)]), number: number, faint: !clear}
	t.label.read(t.prefix)
	t.at = sighting{line: r.lines, row: r.rows, valid: forward, mended: true}
	if clear {
		r.identify(c, t)
		t.quoted = r.latest == cycleID{t.at.origin, number}
		r.overtake(t.at.writer, number)
		r.order.observe(step{t.at.writer, r.rows, number, unknownStart}, r.current)
	}
	head := piece{text: text}
	if !r.order.settledForward() {
		r.mendBackward(c, *t, head)
	}
	t.tear = newTear(head, r.printsNumbers(t))
	r.mendedTo = r.history.total + int64(len(r.current)) + 1
	if !clear {
		r.dropTears(func(old *openTear) bool {
			return old.isBare() && old.channel == t.channel && old.label.is(&t.label)
		})
	}
	if len(r.tears) == maxTears {
		oldest := r.tears[max(0, slices.IndexFunc(r.tears, func(t *openTear) bool { return t.faint }))]
		r.dropTears(func(t *openTear) bool { return t == oldest })
	}
	r.tears = append(r.tears, t)
	// Output without a newline may have torn it, with the rest on this line.
	n := t.headLength()
	limit, _ := find(new(gctrace.Record), text, max(n, 1))
	t.resume(piece{text: text[n:], offset: n, searchTo: limit - n})
	r.settle(c, text)
}

// pieceOf returns the part of line that may carry t on; limit is where another
// record begins. It fails for a line of another writer.
func (r *reader) pieceOf(t *openTear, line []byte, limit int) (piece, bool) {
	for _, prefix := range [][]byte{t.prefix, t.prefix[:t.label.bare]} {
		n := alike(prefix, line[:limit])
		if n < 0 {
			continue
		}
		r.another.read(line[:n])
		if !bytes.Equal(r.another.origin, t.label.origin) {
			return piece{}, false
		}
		if len(prefix) < len(t.prefix) {
			return piece{text: line[n:], offset: n}, true
		}
		if bytes.Equal(r.another.hint, t.label.hint) {
			return piece{text: line[n:], offset: n, searchTo: limit - n}, true
		}
	}
	// Mail and journalctl do not repeat the prefix on the lines of one entry.
	return piece{text: line, indented: true}, true
}

// feedTears offers a line to the tears of its channel, and reports whether one
// of them ended on it.
func (r *reader) feedTears(c channel, line []byte, limit int) bool {
	if text := bytes.TrimSpace(line); isElision(text) {
		r.dropTears(func(t *openTear) bool { return c.is(t.channel) })
		return false
	}
	took := false
	// A mere "gc" yields to a tear that has more to show.
	for _, bare := range []bool{false, true} {
		for _, t := range r.tears {
			if c.is(t.channel) && t.isBare() == bare && r.feed(c, t, line, limit) {
				took = true
			}
		}
		if took {
			break
		}
	}
	if !took {
		return false
	}
	r.mendedTo = r.history.total + int64(len(r.current)) + 1
	return r.settle(c, line)
}

func (r *reader) feed(c channel, t *openTear, line []byte, limit int) bool {
	p, ok := r.pieceOf(t, line, limit)
	if !ok || !t.feed(p) {
		return false
	}
	r.numeric[forward] = r.numeric[forward] || isBareNumber(p.text) && !r.hidden
	if t.faint && t.isClear() {
		t.faint = false
		r.identify(c, t)
	}
	return true
}

// isBare reports whether nothing but "gc" has come.
func (t *openTear) isBare() bool { return t.faint && t.headLength() <= len("gc ") }

func isElision(line []byte) bool {
	line = bytes.Trim(line, "[]<>() ")
	return len(line) > 1 && len(bytes.Trim(line, ".…⋮ ")) == 0 || string(line) == "snip" || string(line) == "--"
}

// settle ends the tears that are over after line, and reports whether that
// gave a record.
func (r *reader) settle(c channel, line []byte) bool {
	var record gctrace.Record
	winner, whole := r.soleResult()
	if whole != nil && record.Parse([]byte(whole.text)) == nil {
		t := r.tears[winner]
		// The program's own "gc" may have taken the same lines, and must take no more.
		r.tears = slices.DeleteFunc(r.tears, func(other *openTear) bool {
			g, _ := other.result()
			_, known := r.writers.known(c.origin, &other.label)
			return g != nil || other.faint && other.channel == t.channel && (other.label.is(&t.label) || !known && len(t.label.hint)+len(t.label.origin) == 0)
		})
		t.at.text = []byte(whole.text)
		r.takeMended(c, t, &record, line[whole.end:])
	}
	r.dropTears(func(t *openTear) bool { return t.over() })
	return whole != nil
}

// soleResult returns the tear that has just ended in a record. Where two have,
// with different records, nothing says whose end it was.
func (r *reader) soleResult() (winner int, whole *guess) {
	for i, t := range r.tears {
		g, _ := t.result()
		if g != nil && whole != nil && g.text != whole.text {
			return 0, nil
		}
		if g != nil {
			winner, whole = i, g
		}
	}
	return winner, whole
}

func (r *reader) takeMended(c channel, t *openTear, record *gctrace.Record, rest []byte) {
	r.identify(c, t)
	r.take(t.at, record, rest, false)
}

// identify sets the writer of a tear, once that is known to be a record.
func (r *reader) identify(c channel, t *openTear) {
	w, err := r.writers.of(c.origin, &t.label)
	if t.at.writer = w; err != nil {
		r.err = err
	}
}

// tornPrefix gives the logger's part of line[:at], where a tear took the rest.
func (r *reader) tornPrefix(c channel, line []byte, at int) []byte {
	for _, t := range r.tears {
		if p, ok := r.pieceOf(t, line, at); ok && c.is(t.channel) {
			return line[:p.offset]
		}
	}
	return line[:at]
}

// overtake gives up the tears that a writer's cycle shows to be dead. Another
// process on the same stream may well print a few records meanwhile.
func (r *reader) overtake(w writer, number int64) {
	const maxPassed = 4
	r.dropTears(func(t *openTear) bool {
		if t.at.row == r.rows || !t.faint && t.at.origin != w.origin {
			return false
		}
		t.passed++
		return t.passed > maxPassed || t.number > 0 && t.at.hint == w.hint && number >= t.number && number <= t.number+smallGap
	})
}

func (r *reader) ageTears() {
	if len(r.tears) > 0 {
		r.dropTears(func(t *openTear) bool {
			t.rows++
			return t.rows > maxTearRows || t.faint && t.rows > maxFaintRows
		})
	}
}

func (r *reader) dropTears(dead func(*openTear) bool) {
	r.tears = slices.DeleteFunc(r.tears, func(t *openTear) bool {
		if !dead(t) {
			return false
		}
		r.countDamaged(t)
		return true
	})
}

// countDamaged reports a tear that was given up, unless nothing shows that it
// was a record.
func (r *reader) countDamaged(t *openTear) {
	if !t.faint && !t.quoted {
		r.sink.damaged(t.at, t.number)
	}
}
