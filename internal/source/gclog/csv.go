package gclog

import (
	"bytes"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gcword"
)

// A table is a log exported as CSV, as its header describes it.
type table struct {
	separator byte
	columns   int
	message   int
	names     []nameColumn

	cells        [][]byte // scratch
	origin, text []byte
}

// A nameColumn holds one of originFields.
type nameColumn struct{ column, field int }

// readHeader returns the table that line is the header of, or nil.
func readHeader(line []byte) *table {
	const maxHeader = 8 << 10
	if len(line) > maxHeader || isJSON(line) || bytes.ContainsAny(bytes.TrimSpace(line), "\r%") {
		return nil
	}
	for _, separator := range []byte(",;\t") {
		t := &table{separator: separator, message: -1}
		t.split(bytes.TrimSpace(line))
		t.columns = len(t.cells)
		for i, cell := range t.cells {
			if cell = bytes.Trim(cell, "\" \ufeff"); bytes.ContainsAny(cell, " /=") {
				continue // "writing to app.log" names no column
			}
			name := string(fieldName(nil, cell))
			// CloudWatch has a column "@log" beside "@message".
			if name == "message" || messageFields[name] && t.message < 0 {
				t.message = i
			} else if field, ok := originField[name]; ok {
				t.names = append(t.names, nameColumn{i, field})
			}
		}
		if t.message >= 0 {
			slices.SortStableFunc(t.names, func(a, b nameColumn) int { return a.field - b.field })
			return t
		}
	}
	return nil
}

// split sets t.cells to the cells of row, with their quotes.
func (t *table) split(row []byte) {
	t.cells = t.cells[:0]
	start, quoted := 0, false
	for i, b := range row {
		if b == '"' {
			quoted = !quoted
		} else if b == t.separator && !quoted {
			t.cells, start = append(t.cells, row[start:i]), i+1
		}
	}
	t.cells = append(t.cells, row[start:])
}

// read returns a row's origin and message. It fails where the row does not fit
// the header, or has a record elsewhere.
func (t *table) read(row []byte) (origin, message []byte, ok bool) {
	row = bytes.TrimRight(row, "\r")
	t.split(row)
	extra := len(t.cells) - t.columns
	if extra < 0 {
		return nil, nil, false
	}
	// Extra cells are a message whose commas nobody quoted.
	t.text = t.text[:0]
	for i, cell := range t.cells[t.message : t.message+extra+1] {
		if i > 0 {
			t.text = append(t.text, t.separator)
		}
		t.text = appendUnquoted(t.text, cell)
	}
	if gcword.Index(t.text) < 0 && bytes.Contains(row, []byte(" ms clock")) && !bytes.Contains(t.text, []byte(" ms clock")) {
		return nil, nil, false
	}
	t.origin = t.origin[:0]
	for _, name := range t.names {
		if name.column > t.message {
			name.column += extra
		}
		t.origin = appendName(t.origin, name.field, bytes.Trim(t.cells[name.column], `" `))
	}
	return t.origin, t.text, true
}

func appendUnquoted(out, cell []byte) []byte {
	inner, quoted := bytes.CutPrefix(cell, []byte(`"`))
	if !quoted {
		return append(out, cell...)
	}
	inner = bytes.TrimSuffix(inner, []byte(`"`))
	for {
		before, after, found := bytes.Cut(inner, []byte(`""`))
		if out = append(out, before...); !found {
			return out
		}
		out, inner = append(out, '"'), after
	}
}
