package gclog

import (
	"bytes"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gcline"
	"github.com/gctriage/gctriage/internal/source/paste"
)

// A channel is one program's output within a log.
type channel struct {
	// origin holds the names that envelopes gave, each followed by a NUL.
	origin string
	// path names each envelope, and tells stdout from stderr. It keeps a
	// program's own JSON apart from JSON that wraps its output.
	path string
}

const (
	maxDepth    = 4        // envelopes within envelopes
	maxPartial  = 64 << 10 // a line in parts, before it is read as it stands
	maxPartials = 256
)

// An unwrapper takes the envelopes off rows, and hands on the lines inside.
type unwrapper struct {
	visit func(channel, []byte)
	// visitValue, if set, gets each JSON value before it is taken for an envelope.
	visitValue func(channel, string)
	// passageWords, if set, mark a field of many lines as a message, whatever its key.
	passageWords *paste.Searcher
	// stamp is the time that an envelope gave to what is being visited, as it wrote it.
	stamp string
	// rows counts the rows that were looked at. A row of many entries counts as many.
	rows        int64
	newestFirst bool

	table *table // nil unless the log is CSV
	// messageKey is a JSON key, beyond the well-known ones, that has held a record.
	messageKey *string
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

func (u *unwrapper) unwrap(row []byte) {
	u.rows, u.stamp = u.rows+1, ""
	if u.table != nil {
		if fields, message, ok := u.table.read(row); ok {
			u.stamp = stampOf(fields)
			u.lines(channel{originOf(fields), "csv"}, 0, message)
			return
		}
	}
	if text, ok := yamlAsJSON(row); ok {
		row = text
	}
	if isJSON(row) { // indented JSON is one value over many lines
		row = u.json(channel{}, 0, row)
	}
	u.lines(channel{}, 0, row)
}

// lines unwraps each line of text. A lone carriage return ends one too.
func (u *unwrapper) lines(c channel, depth int, text []byte) {
	for line := range bytes.SplitSeq(text, []byte("\n")) {
		for line := range bytes.SplitSeq(line, []byte("\r")) {
			if stream, text, whole, ok := cutCRI(line); ok && depth < maxDepth {
				u.stamp = string(line[:bytes.IndexByte(line, ' ')])
				u.part(channel{c.origin, c.path + string(stream)}, depth+1, text, whole)
				continue
			}
			if depth < maxDepth && isJSON(line) {
				line = u.json(c, depth, line)
			}
			if len(line) > 0 {
				u.visit(c, line)
			}
		}
	}
}

// cutCRI splits "TIME stderr F TEXT", as container runtimes write for
// Kubernetes. In place of F, P marks a part of a line.
func cutCRI(line []byte) (stream, text []byte, whole, ok bool) {
	if !begins(line, "0000-00-00T") {
		return nil, nil, false, false
	}
	_, rest, _ := bytes.Cut(line, []byte(" "))
	stream, rest, _ = bytes.Cut(rest, []byte(" "))
	flags, text, _ := bytes.Cut(rest, []byte(" "))
	flags, _, _ = bytes.Cut(flags, []byte(":"))
	whole = string(flags) == "F"
	return stream, text, whole, (whole || string(flags) == "P") && (string(stream) == "stderr" || string(stream) == "stdout")
}

// mayHide cheaply spots the rows in which a record's first word may be split or encoded.
func (u *unwrapper) mayHide(row []byte) bool {
	if begins(row, `{"log":`) {
		ended := bytes.Contains(row, []byte(`\n"`))
		u.terminated = u.terminated || ended
		return !ended && bytes.Contains(row, []byte(`g",`))
	}
	if begins(row, "{") {
		if _, value, ok := bytes.Cut(row, []byte(`"MESSAGE"`)); ok && begins(bytes.TrimLeft(value, " :"), "[") {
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
	switch i := slices.IndexFunc(u.partials, func(p partial) bool { return p.channel == c }); {
	case i >= 0:
		text = append(u.partials[i].text, text...)
		u.partials[i].text = text
		// A long line is cut between records, if that is possible soon.
		if whole || len(text) > maxPartial && gcline.Index(text[len(text)-maxRecord:]) < 0 || len(text) > 2*maxPartial {
			u.finish(i)
		}
	case whole || len(u.partials) == maxPartials:
		u.lines(c, depth, text)
	default:
		u.partials = append(u.partials, partial{c, depth, bytes.Clone(text)})
	}
}

func (u *unwrapper) finish(i int) {
	p := u.partials[i]
	u.partials = slices.Delete(u.partials, i, i+1)
	u.lines(p.channel, p.depth, p.text)
}
