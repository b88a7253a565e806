package gclog

import (
	"bytes"

	"github.com/gctriage/gctriage/internal/base/gcword"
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
)

// write takes the next bytes of the log, and divides them into rows: lines, or
// in CSV the lines of one entry.
func (r *reader) write(p []byte) {
	for len(p) > 0 && r.err == nil {
		if len(r.unended) == 0 && r.canSkip() {
			p = r.skip(p)
		}
		line, rest, ended := bytes.Cut(p[:min(len(p), maxRow)], []byte("\n"))
		if !ended {
			r.hold(line)
			p = p[len(line):]
			continue
		}
		p = p[min(len(p), maxRow)-len(rest):]
		if len(r.unended) > 0 {
			line = append(r.unended, line...)
			r.unended = line[:0]
		}
		r.physicalLine(line)
	}
}

// canSkip reports whether only lines with one of the runtime's words matter.
func (r *reader) canSkip() bool {
	return r.lines >= openingLines && !r.busy() && r.suffixWatch == 0 && r.table == nil && !r.hidden && !r.order.reversed()
}

// busy reports whether any row may matter.
func (r *reader) busy() bool { return len(r.tears) > 0 || len(r.partials) > 0 || r.pretty }

// skip passes over the whole lines at the start of p that hold no record.
func (r *reader) skip(p []byte) []byte {
	end := gcword.Index(p)
	if end < 0 {
		end = len(p)
	}
	end = bytes.LastIndexByte(p[:end], '\n') + 1
	if end > 0 {
		r.lines += int64(bytes.Count(p[:end], []byte("\n")))
		keep := historyBytes
		if r.order.settledForward() {
			keep = numberSample * 100 // no record will be mended from these rows
		}
		r.history.add(p[:end-1], keep)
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
	if at := gcword.Index(r.unended[cut:]); at >= 0 {
		cut += at
	} else {
		cut = len(r.unended) - len("pacer")
	}
	r.takeRow(r.unended[:cut])
	r.unended = r.unended[:copy(r.unended, r.unended[cut:])]
}

func (r *reader) physicalLine(line []byte) {
	r.lines++
	if r.lines <= headerLines && r.table == nil && !r.pretty {
		if text := string(bytes.TrimSpace(line[:min(len(line), maxRecord)])); r.lines == 1 && (text == "{" || text == "[" || text == "[{") {
			r.pretty = true
		} else if r.table = readHeader(line); r.table != nil {
			return
		}
	}
	if r.table != nil {
		odd := bytes.Count(line, []byte(`"`))%2 == 1
		if len(r.cell) > 0 || odd {
			// A carriage return stands for the newline, to keep the row one line.
			closed := len(r.cell) > 0 && odd
			if r.cell = append(append(r.cell, line...), '\r'); !closed && len(r.cell) < maxRow {
				return
			}
			line, r.cell = r.cell, r.cell[:0]
		}
	}
	r.takeRow(line)
}

func (r *reader) takeRow(row []byte) {
	if r.busy() || gcword.Index(row) >= 0 || r.mayHide(row) || indexSuffix(row) >= 0 {
		r.nextRow()
		r.apart = r.order.reversed()
		r.current = row
		r.row(row)
		r.ageTears()
	}
	r.suffixWatch = max(0, r.suffixWatch-1)
	r.history.add(row, historyBytes)
}

// close ends the log.
func (r *reader) close() {
	if len(r.unended) > 0 {
		r.physicalLine(r.unended)
	}
	if len(r.cell) > 0 {
		r.takeRow(r.cell)
	}
	r.unended, r.cell, r.current = nil, nil, nil
	r.unwrapper.close()
	r.dropTears(func(*openTear) bool { return true })
}
