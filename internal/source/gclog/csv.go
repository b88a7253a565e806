package gclog

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/gcline"
)

// A table is a log exported as CSV, as its header describes it.
type table struct {
	separator rune
	columns   []string // as fieldName gives them
	message   int
}

// readHeader returns the table that line is the header of, or nil.
func readHeader(line []byte) *table {
	const maxHeader = 8 << 10
	if line = bytes.TrimSpace(line); len(line) > maxHeader || isJSON(line) || bytes.ContainsAny(line, "\r%") {
		return nil
	}
	for _, separator := range ",;\t" {
		t := &table{separator: separator, message: -1}
		for i, cell := range t.cells(line) {
			name := fieldName(strings.Trim(cell, `" `))
			if strings.ContainsAny(strings.TrimSpace(cell), " /=") {
				name = "" // "writing to app.log" names no column
			}
			// CloudWatch has a column "@log" beside "@message".
			if name == "message" || t.message < 0 && slices.Contains(messageFields, name) {
				t.message = i
			}
			t.columns = append(t.columns, name)
		}
		if t.message >= 0 {
			return t
		}
	}
	return nil
}

// endsInCell reports whether a line ends within a quoted cell, given whether it began in one.
func (t *table) endsInCell(line []byte, began bool) bool {
	if bytes.Count(line, []byte(`"`))%2 == 0 {
		return began
	}
	return !began && (line[0] == '"' || bytes.Contains(line, []byte(string(t.separator)+`"`)))
}

// cells gives none for a row that is empty.
func (t *table) cells(row []byte) []string {
	r := csv.NewReader(bytes.NewReader(row))
	r.Comma, r.LazyQuotes = t.separator, true
	cells, _ := r.Read()
	return cells
}

// read returns a row's fields and message. It fails where the row does not fit
// the header, or has a record elsewhere.
func (t *table) read(row []byte) (fields map[string]string, message []byte, ok bool) {
	cells := t.cells(bytes.TrimRight(row, "\r"))
	extra := len(cells) - len(t.columns)
	if extra < 0 {
		return nil, nil, false
	}
	// Extra cells are a message whose commas nobody quoted.
	message = []byte(strings.Join(cells[t.message:t.message+extra+1], string(t.separator)))
	if gcline.Index(message) < 0 && gcline.HasCycle(row) && !gcline.HasCycle(message) {
		return nil, nil, false
	}
	fields = map[string]string{}
	for i, cell := range slices.Delete(cells, t.message, t.message+extra) {
		fields[t.columns[i]] = strings.Trim(cell, `" `)
	}
	return fields, message, true
}
