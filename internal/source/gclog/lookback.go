package gclog

import (
	"bytes"

	"github.com/gctriage/gctriage/gctrace"
)

// replay calls visit with the earlier lines of t's channel, newest first, up to
// the channel's last record or while visit returns true.
func (r *reader) replay(t *openTear, since int64, rows int, visit func(line []byte, p piece) bool) {
	var probe reader
	more := true
	u := unwrapper{apart: true, messageKey: r.messageKey, nextRow: func() {}}
	if r.table != nil {
		u.table = &table{separator: r.table.separator, columns: r.table.columns, message: r.table.message, names: r.table.names}
	}
	u.visit = func(c channel, line []byte) {
		if !more || !c.is(t.channel) {
			return
		}
		line = clean(line, &probe.cleaned)
		at, whole := find(&probe.record, line, 0)
		if p, ok := probe.pieceOf(t, line, at); ok {
			more = visit(line, p) && (at != p.offset || at == len(line) || !whole && !isHead(line[at:]))
		}
	}
	r.history.back(since, rows, func(row []byte) bool {
		u.row(row)
		return more
	})
}

// numberSample is how many of the program's lines near a tear are looked at, to
// learn whether they begin like numbers.
const numberSample = 20

// mendBackward mends a record from the rows before its head, in case the log
// proves to be newest first.
func (r *reader) mendBackward(c channel, t openTear, head piece) {
	t.at.valid = backward
	t.tear = newTear(head, r.numeric[backward])
	var record gctrace.Record
	var rest []byte
	beyond := 0
	r.replay(&t, 0, lookBack, func(line []byte, p piece) bool {
		if record.Kind != 0 { // these lines are the program's
			r.numeric[backward] = r.numeric[backward] || !r.hidden && beginsLikeNumber(p.text)
			beyond++
			return beyond < numberSample
		}
		t.feed(p)
		t.faint = t.faint && !t.isClear()
		whole, over := t.result()
		if whole != nil && record.Parse([]byte(whole.text)) == nil {
			rest = bytes.Clone(line[whole.end:])
			return true
		}
		return !over
	})
	switch {
	case r.numeric[backward] != t.numeric:
		r.mendBackward(c, t, head)
	case record.Kind != 0:
		r.takeMended(c, &t, &record, rest)
	case !t.faint:
		r.identify(c, &t)
		r.countDamaged(&t)
	}
}

// printsNumbers reports whether the program has been seen to begin a line like
// a number. It looks at the lines before t.
func (r *reader) printsNumbers(t *openTear) bool {
	if r.hidden { // the parts of lines begin with anything
		return r.numeric[forward]
	}
	r.replay(t, r.mendedTo, numberSample, func(_ []byte, p piece) bool {
		r.numeric[forward] = r.numeric[forward] || beginsLikeNumber(p.text)
		return !r.numeric[forward]
	})
	return r.numeric[forward]
}

// history holds the latest rows, for a look back from a torn record.
type history struct {
	text  []byte // each row with a newline
	total int64  // bytes ever added
}

const historyBytes = 64 << 10

// add appends one or more rows, or as many of the last as fit in limit bytes.
func (h *history) add(rows []byte, limit int) {
	h.total += int64(len(rows)) + 1
	if len(rows) > limit {
		h.text = h.text[:0]
		_, rows, _ = bytes.Cut(rows[len(rows)-limit:], []byte("\n"))
	}
	if len(h.text) > 4*historyBytes {
		_, kept, _ := bytes.Cut(h.text[len(h.text)-historyBytes:], []byte("\n"))
		h.text = h.text[:copy(h.text, kept)]
	}
	h.text = append(append(h.text, rows...), '\n')
}

// back calls visit with up to limit rows, newest first, while it returns true.
// It stops where total was since.
func (h *history) back(since int64, limit int, visit func(row []byte) bool) {
	text := h.text[int64(len(h.text))-min(int64(len(h.text)), max(0, h.total-since)):]
	for ; len(text) > 0 && limit > 0; limit-- {
		start := bytes.LastIndexByte(text[:len(text)-1], '\n') + 1
		if !visit(text[start : len(text)-1]) {
			return
		}
		text = text[:start]
	}
}
