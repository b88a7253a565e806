package gclog

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"

	"github.com/gctriage/gctriage/gctrace"
)

const (
	// maxTearRows is how many rows a record may be spread over. A thread that
	// loses its processor in mid-line lets that many of the program's pass.
	maxTearRows = 50_000
	// maxUnsureRows is the same for a mere "gc", which is most often just a word.
	maxUnsureRows = 2000
	maxTears      = 64
)

// An openTear is a tear, with what tells its lines from those of other writers.
type openTear struct {
	tear
	channel channel
	linePrefix
	at position
	// number is the cycle's; unsure says that too little has come to show that
	// this is a record at all. Its writer is unknown until then.
	number int64
	unsure bool
	// quoted says that the cycle has just been read whole. PowerShell quotes a
	// part of the first line in its error record.
	quoted bool
	// passed counts the writer's records since.
	passed int
}

// readHead starts to repair the record that begins text.
func (r *reader) readHead(c channel, prefix []byte, l label, text []byte) {
	w, known := r.writers.find(c, l)
	if !isHead(text) { // a torn scavenger's line, whose "(forced)" is no cycle's
		if known {
			r.sink.other(w, &gctrace.Record{})
		}
		return
	}
	number, sure := headNumber(text)
	if !sure && !known && (l.hint != "" && r.lines > openingLines || len(prefix) > maxPrefix) {
		return // "gc" in the middle of a sentence
	}
	t := &openTear{
		channel: c, linePrefix: newPrefix(prefix, l),
		at: position{line: r.row.line, row: r.rows}, number: number, unsure: !sure,
	}
	if sure {
		t.at.writer = r.writerOf(c, l)
		t.quoted = r.latestOrigin == t.at.origin && r.latest.Number == number
		r.overtake(t.at.writer, number)
		r.order.observe(step{t.at, number, unknownStart}, r.row.text)
	} else {
		r.dropTears(func(old *openTear) bool { return old.isBare() && old.channel == c && old.label.is(l) })
	}
	r.sampleOutput(t)
	t.tear, r.tornRow = newTear(piece{text: text}, r.numeric), true
	if len(r.tears) == maxTears {
		oldest := r.tears[max(0, slices.IndexFunc(r.tears, func(t *openTear) bool { return t.unsure }))]
		r.dropTears(func(t *openTear) bool { return t == oldest })
	}
	r.tears = append(r.tears, t)
	// Output without a newline may have torn it, with the rest on this line.
	n := t.headLength()
	limit, _ := find(new(gctrace.Record), text, max(n, 1))
	t.resume(piece{text: text[n:], offset: n, searchTo: limit - n})
	r.settle(c, text)
}

// certainHead matches enough of a record, old or new, to be sure that it is one.
var certainHead = regexp.MustCompile(`^(?i:gc)[ #]*(\d{1,10})( @|\(\d+\):)?`)

// headNumber returns the number of the cycle whose record begins text.
func headNumber(text []byte) (number int64, sure bool) {
	match := certainHead.FindSubmatch(text[:min(len(text), maxRecord)])
	if match == nil {
		return 0, false
	}
	number, _ = strconv.ParseInt(string(match[1]), 10, 64)
	return number, number > 0 && len(match[2]) > 0
}

// sampleOutput learns from the lines before a tear whether the program begins
// any like a number. Those rows were skipped, so it unwraps them now.
func (r *reader) sampleOutput(t *openTear) {
	if r.numeric || r.hidden || r.tornRow { // the parts of lines begin with anything
		return
	}
	u := unwrapper{table: r.table, messageKey: r.messageKey, visit: func(c channel, line []byte) {
		line = clean(line)
		at, _ := find(new(gctrace.Record), line, 0)
		p, ok := t.pieceOf(c, line, at)
		r.numeric = r.numeric || ok && beginsLikeNumber(p.text)
	}}
	rows := r.recent
	if len(rows) > recentBytes {
		_, rows, _ = bytes.Cut(rows[len(rows)-recentBytes:], []byte("\n"))
	}
	for row := range bytes.SplitSeq(rows, []byte("\n")) {
		u.unwrap(row)
	}
}

// pieceOf returns the part of line that may carry t on; limit is where another
// record begins. It fails for a line of another writer.
func (t *openTear) pieceOf(c channel, line []byte, limit int) (piece, bool) {
	if c != t.channel {
		return piece{}, false
	}
	n, fit := t.cut(line[:limit])
	p := piece{text: line[n:], offset: n, indented: fit == noPrefix}
	if fit == wholePrefix {
		p.searchTo = limit - n
	}
	return p, fit != otherWriter
}

// prefixOf gives the logger's part of line[:at]: a tear may have taken the rest.
func (r *reader) prefixOf(c channel, line []byte, at int) []byte {
	for i := 0; r.tornRow && i < len(r.tears); i++ {
		if p, ok := r.tears[i].pieceOf(c, line, at); ok {
			return line[:p.offset]
		}
	}
	return line[:at]
}

// feedTears offers a line to the tears of its channel, and reports whether one
// of them ended on it.
func (r *reader) feedTears(c channel, line []byte, limit int) bool {
	if isElision(bytes.TrimSpace(line)) {
		r.dropTears(func(t *openTear) bool { return t.channel == c })
		return false
	}
	// A mere "gc" yields to a tear that has more to show.
	for _, bare := range []bool{false, true} {
		took := false
		for _, t := range r.tears {
			took = t.isBare() == bare && r.feed(c, t, line, limit) || took
		}
		if took {
			r.tornRow = true
			return r.settle(c, line)
		}
	}
	return false
}

func (r *reader) feed(c channel, t *openTear, line []byte, limit int) bool {
	p, ok := t.pieceOf(c, line, limit)
	if !ok || !t.feed(p) {
		return false
	}
	r.numeric = r.numeric || isBareNumber(p.text) && !r.hidden
	if t.unsure && t.isRecord() {
		t.unsure, t.at.writer = false, r.writerOf(c, t.label)
	}
	return true
}

// isBare reports whether nothing but "gc" has come.
func (t *openTear) isBare() bool { return t.unsure && t.headLength() <= len("gc ") }

// isElision reports whether a line stands for others that somebody left out.
func isElision(line []byte) bool {
	line = bytes.Trim(line, "[]<>() ")
	return len(line) > 1 && len(bytes.Trim(line, ".…⋮ ")) == 0 || string(line) == "snip" || string(line) == "--"
}

// settle ends the tears that are over after line, and reports whether that
// gave a record.
func (r *reader) settle(c channel, line []byte) bool {
	var record gctrace.Record
	t, whole := r.soleResult()
	if whole != nil && record.Parse([]byte(whole.text)) == nil {
		// The program's own "gc" may have taken the same lines, and must take no more.
		r.tears = slices.DeleteFunc(r.tears, func(other *openTear) bool {
			_, known := r.writers.find(c, other.label)
			sameLines := other.channel == c && (other.label.is(t.label) || !known && t.label.is(label{}))
			return other.result() != nil || other.unsure && sameLines
		})
		f := found{writer: r.writerOf(c, t.label), record: &record, text: []byte(whole.text), repaired: true}
		r.take(f, line[whole.end:], false)
	}
	r.dropTears((*openTear).over)
	return whole != nil
}

// soleResult returns the tear that has just ended in a record. Where two have,
// with different records, nothing says whose end it was.
func (r *reader) soleResult() (winner *openTear, whole *guess) {
	for _, t := range r.tears {
		if g := t.result(); g != nil && whole != nil && g.text != whole.text {
			return nil, nil
		} else if g != nil {
			winner, whole = t, g
		}
	}
	return winner, whole
}

// overtake gives up the tears that a writer's cycle shows to be dead. Another
// process on the same stream may well print a few records meanwhile.
func (r *reader) overtake(w writer, number int64) {
	const maxPassed = 4
	r.dropTears(func(t *openTear) bool {
		if t.at.row == r.rows || !t.unsure && t.at.origin != w.origin {
			return false
		}
		t.passed++
		succeeded := t.number > 0 && t.at.hint == w.hint && number >= t.number && number <= t.number+smallGap
		return succeeded || t.passed > maxPassed
	})
}

func (r *reader) dropOldTears() {
	r.dropTears(func(t *openTear) bool {
		age := r.rows - t.at.row
		return age >= maxTearRows || t.unsure && age >= maxUnsureRows
	})
}

// dropTears gives tears up. Each counts as damaged, unless nothing shows that it
// was a record.
func (r *reader) dropTears(dead func(*openTear) bool) {
	r.tears = slices.DeleteFunc(r.tears, func(t *openTear) bool {
		if !dead(t) {
			return false
		}
		if !t.unsure && !t.quoted {
			r.lose(t.at, t.number)
		}
		return true
	})
}
