package gclog

import (
	"bytes"

	"github.com/gctriage/gctriage/internal/base/gcword"
)

// A channel is one program's output within a log.
type channel struct {
	// origin holds the names that envelopes gave, each followed by a NUL.
	origin []byte
	// path has a letter for each envelope, and tells stdout from stderr. It
	// keeps a program's own JSON apart from JSON that wraps its output.
	path []byte
}

func (c channel) key() string { return string(c.origin) + string(c.path) }

func (c channel) is(key string) bool {
	return len(key) == len(c.origin)+len(c.path) && key[:len(c.origin)] == string(c.origin) && key[len(c.origin):] == string(c.path)
}

const (
	maxDepth    = 4        // envelopes within envelopes
	maxPartial  = 64 << 10 // a line in parts, before it is read as it stands
	maxPartials = 256
)

// An unwrapper takes the envelopes off rows, and hands on the lines inside.
type unwrapper struct {
	visit func(channel, []byte)
	// nextRow is called between the entries of a row that has several.
	nextRow func()

	table  *table // nil unless the log is CSV
	pretty bool   // the log is JSON with a field to a line
	levels [maxDepth]object
	// messageKey is a JSON key, beyond the well-known ones, that has held a record.
	messageKey string

	// apart leaves the parts of a line as lines, for a log that is newest first.
	apart bool
	// terminated says that "log" fields end in newlines, as Docker's do, so
	// that one without is a part.
	terminated bool
	// hidden says that the log has rows in which a search misses the runtime's words.
	hidden   bool
	partials []partial
}

// A partial is a line whose last part has not come yet.
type partial struct {
	channel
	depth int
	text  []byte
}

func (u *unwrapper) row(row []byte) {
	if u.pretty {
		if text := bytes.TrimSpace(row); len(text) == 0 || bytes.IndexByte([]byte(`"{}[]`), text[0]) >= 0 {
			u.walk(channel{}, 0, text)
			return
		}
		u.flush(channel{}, 0)
		u.pretty = false
	}
	if u.table != nil {
		if origin, message, ok := u.table.read(row); ok {
			u.lines(channel{origin: origin, path: []byte("t")}, 0, message)
			return
		}
	}
	u.lines(channel{}, 0, row)
}

// lines unwraps each line of text. A lone carriage return ends one too.
func (u *unwrapper) lines(c channel, depth int, text []byte) {
	for line := range bytes.SplitSeq(text, []byte("\n")) {
		for line := range bytes.SplitSeq(line, []byte("\r")) {
			if len(line) > 0 {
				u.line(c, depth, line)
			}
		}
	}
}

func (u *unwrapper) line(c channel, depth int, line []byte) {
	if depth == maxDepth {
		u.visit(c, line)
		return
	}
	level := &u.levels[depth]
	if stream, text, whole, ok := cutCRI(line); ok {
		level.path = append(append(level.path[:0], c.path...), 'c', stream)
		u.part(channel{c.origin, level.path}, depth+1, text, whole)
		return
	}
	if isJSON(line) {
		level.reset()
		line = u.walk(c, depth, line)
		u.flush(c, depth)
	}
	if len(line) > 0 {
		u.visit(c, line)
	}
}

// cutCRI splits "TIME stderr F TEXT", as container runtimes write for
// Kubernetes. In place of F, P marks a part of a line.
func cutCRI(line []byte) (stream byte, text []byte, whole, ok bool) {
	if !fits(line, "0000-00-00T") {
		return 0, nil, false, false
	}
	_, rest, _ := bytes.Cut(line, []byte(" "))
	const tag = len("stderr ")
	if len(rest) <= tag || !fits(rest, "stderr ") && !fits(rest, "stdout ") {
		return 0, nil, false, false
	}
	flags, text, _ := bytes.Cut(rest[tag:], []byte(" "))
	flags, _, _ = bytes.Cut(flags, []byte(":"))
	whole = string(flags) == "F"
	return rest[len("std")], text, whole, whole || string(flags) == "P"
}

// mayHide cheaply spots the rows in which a record's first word may be split or encoded.
func (u *unwrapper) mayHide(row []byte) bool {
	if fits(row, `{"log":`) {
		ended := bytes.Contains(row, []byte(`\n"`))
		u.terminated = u.terminated || ended
		return !ended && bytes.Contains(row, []byte(`g",`))
	}
	if fits(row, "{") {
		if _, value, ok := bytes.Cut(row, []byte(`"MESSAGE"`)); ok && fits(bytes.TrimLeft(value, " :"), "[") {
			u.hidden = true
			return true
		}
	}
	_, _, whole, ok := cutCRI(row)
	return ok && !whole
}

// part takes the next part of a line; whole says that it is the last.
func (u *unwrapper) part(c channel, depth int, text []byte, whole bool) {
	u.hidden = u.hidden || !whole
	for i := range u.partials {
		p := &u.partials[i]
		if bytes.Equal(p.origin, c.origin) && bytes.Equal(p.path, c.path) {
			p.text = append(p.text, text...)
			if whole || len(p.text) > maxPartial && gcword.Index(p.text[len(p.text)-maxRecord:]) < 0 || len(p.text) > 2*maxPartial {
				u.finish(i)
			}
			return
		}
	}
	if whole || u.apart || len(u.partials) == maxPartials {
		u.lines(c, depth, text)
		return
	}
	u.partials = append(u.partials, partial{channel{bytes.Clone(c.origin), bytes.Clone(c.path)}, depth, bytes.Clone(text)})
}

func (u *unwrapper) finish(i int) {
	p := u.partials[i]
	u.partials = append(u.partials[:i], u.partials[i+1:]...)
	u.lines(p.channel, p.depth, p.text)
}

// close hands on whatever is held back.
func (u *unwrapper) close() {
	if u.pretty {
		u.flush(channel{}, 0)
	}
	for len(u.partials) > 0 {
		u.finish(0)
	}
}
