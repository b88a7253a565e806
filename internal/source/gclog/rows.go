package gclog

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gcline"
)

const (
	// maxRow is the longest row that is read in one piece.
	maxRow = 4 << 20
	// maxRecord is above the length of any of the runtime's lines.
	maxRecord = 512
	// headerLines may hold a CSV header, below a title.
	headerLines = 5
	// openingLines are each looked at, to learn what kind of log this is.
	openingLines = 1000
	// recentBytes of rows are kept before each, which is some twenty lines.
	recentBytes = 2000
	// lookAhead bounds the search for a record, which begins again at each word of another kind.
	lookAhead = 16 << 10
)

// A row is held back, with its line's number, while a log is newest first.
type row struct {
	text []byte
	line int64
}

// Write takes the next bytes of the log, and divides them into rows.
func (r *reader) Write(p []byte) (int, error) {
	size := len(p)
	for len(p) > 0 && r.err == nil {
		if len(r.unended) == 0 && r.isPlain() {
			if p = r.pass(p, r.finder.takeLines(p)); r.lines >= openingLines && !r.finder.isAwake() {
				p = r.skip(p)
			}
		}
		line, _, ended := bytes.Cut(p[:min(len(p), maxRow)], []byte("\n"))
		if p = p[len(line):]; !ended {
			r.hold(line)
			continue
		}
		if p = p[1:]; len(r.unended) > 0 {
			line = append(r.unended, line...)
			r.unended = line[:0]
		}
		r.addLine(line)
	}
	return size, r.err
}

// isPlain reports whether a line can be judged by itself, as it stands.
func (r *reader) isPlain() bool {
	return !r.busy() && r.suffixRows == 0 && r.table == nil && !r.indented && !r.yaml && !r.hidden && !r.newestFirst
}

// busy reports whether any row may matter.
func (r *reader) busy() bool { return len(r.tears) > 0 || len(r.partials) > 0 }

// skip passes over the whole lines at the start of p that hold no record.
func (r *reader) skip(p []byte) []byte {
	ahead := p[:min(len(p), lookAhead)]
	end := gcline.Index(ahead)
	if end < 0 {
		end = len(ahead)
	}
	if word := r.finder.wordIn(p[:end]); word >= 0 {
		end = word
	}
	return r.pass(p, bytes.LastIndexByte(p[:end], '\n')+1)
}

// pass counts the lines before end as read, and returns the rest.
func (r *reader) pass(p []byte, end int) []byte {
	if end > 0 {
		r.lines += int64(bytes.Count(p[:end], []byte("\n")))
		r.remember(p[:end-1])
	}
	return p[end:]
}

// hold keeps the start of a line. A huge one is read in parts, cut between records.
func (r *reader) hold(part []byte) {
	r.unended = append(r.unended, part...)
	if len(r.unended) < maxRow {
		return
	}
	cut := len(r.unended) - maxRecord
	if at := gcline.Index(r.unended[cut:]); at >= 0 {
		cut += at
	} else {
		cut = len(r.unended) - len("pacer")
	}
	r.addRow(r.unended[:cut])
	r.unended = r.unended[:copy(r.unended, r.unended[cut:])]
}

// addLine gathers the lines of a row. Within one, carriage returns stand for newlines.
func (r *reader) addLine(line []byte) {
	taken := r.gatherYAML(line)
	if r.lines++; taken {
		return
	}
	text := bytes.TrimSpace(line)
	if r.lines == 1 {
		r.indented = string(text) == "{" || string(text) == "[" || string(text) == "[{"
	}
	if r.lines <= headerLines && r.table == nil && !r.indented {
		if r.table = readHeader(line); r.table != nil {
			return
		}
	}
	open := false
	switch {
	case r.table != nil:
		open = r.table.endsInCell(line, len(r.gathered) > 0) && len(r.gathered) < maxRow
	case !r.indented:
	case len(text) > 0 && !isBlank(line[0]) && !bytes.ContainsAny(text[:1], `"{}[]`):
		r.indented = false // it was the program's own output
		r.endRow()
	default:
		// A long document is cut where an element of an array begins.
		r.fieldRows = r.fieldRows || begins(text, `"field": "@`)
		opener := "{"
		if r.fieldRows {
			opener = "["
		}
		// One of the outermost array is waited for a while, since that leaves its elements whole.
		room, indent := 2*maxRow, bytes.Index(line, text)
		if string(text) == opener && indent > 0 {
			r.outermost = min(cmp.Or(r.outermost, indent), indent)
		}
		if string(text) == opener {
			if room = maxRow; indent > r.outermost {
				room += maxRow / 2
			}
		}
		if len(r.gathered) > room {
			r.endRow()
		}
		open = !begins(line, "}") && !begins(line, "]")
	}
	if !open && len(r.gathered) == 0 {
		r.addRow(line)
	} else if r.gathered = append(append(r.gathered, line...), '\r'); !open {
		r.endRow()
	}
}

func (r *reader) endRow() {
	r.entry = noEntry
	if len(r.gathered) > 0 {
		r.addRow(r.gathered)
		r.gathered = r.gathered[:0]
	}
}

func (r *reader) addRow(text []byte) {
	if r.newestFirst {
		r.held = append(r.held, row{bytes.Clone(text), r.lines})
	} else {
		r.readRow(row{text, r.lines})
	}
}

// readRow unwraps a row, unless a quick look shows that it cannot matter.
func (r *reader) readRow(row row) {
	r.row, r.tornRow = row, false
	if r.busy() || gcline.Index(row.text) >= 0 || r.mayHide(row.text) || indexSuffix(row.text) >= 0 ||
		r.finder.isAwake() || r.finder.wordIn(row.text) >= 0 || r.order.wantsDates() {
		r.unwrap(row.text)
		r.dropOldTears()
		r.finder.endRow()
	}
	r.suffixRows = max(0, r.suffixRows-1)
	if r.tornRow {
		r.recent = r.recent[:0] // the pieces of a record say nothing of the program's lines
	} else {
		r.remember(row.text)
	}
}

// remember adds rows to the recent ones, and forgets the oldest now and then.
func (r *reader) remember(rows []byte) {
	r.recent = append(append(r.recent, rows[max(0, len(rows)-recentBytes):]...), '\n')
	if len(r.recent) > 16*recentBytes {
		r.recent = r.recent[:copy(r.recent, r.recent[len(r.recent)-recentBytes:])]
	}
}

// readChunk is Write, and ends the log if the chunk is its last. A failure stays in r.err.
func (r *reader) readChunk(chunk []byte, last bool) {
	// A shell's "Killed" is too short to be searched for, so each of the last lines is looked at.
	if last && r.finder != nil {
		closing := max(0, len(chunk)-recentBytes)
		if _, err := r.Write(chunk[:closing]); err != nil {
			return
		}
		chunk, r.finder.awake = chunk[closing:], recentBytes
	}
	if _, err := r.Write(chunk); err != nil || !last {
		return
	}
	if len(r.unended) > 0 {
		r.addLine(r.unended)
	}
	r.endRow()
	r.flush()
}

// flush reads the rows that were held back, last first, and ends what is still open.
func (r *reader) flush() {
	for _, row := range slices.Backward(r.held) {
		r.readRow(row)
	}
	r.held = r.held[:0]
	for len(r.partials) > 0 {
		r.finish(0)
	}
	r.dropTears(func(*openTear) bool { return true })
}
