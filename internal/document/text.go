package document

import (
	"io"
	"strings"
	"unicode/utf8"

	"github.com/gctriage/gctriage/internal/base/safetext"
)

const (
	pageWidth  = 80
	labelWidth = 9
	columnGap  = "  "
	// narrowest is the least that a table's column is wrapped to.
	narrowest = 12
)

// Text writes the document for a terminal of 80 columns, in colour if styled.
func (d Document) Text(w io.Writer, styled bool) error {
	_, err := io.WriteString(w, d.terminal(styled))
	return err
}

// String is the text without colour.
func (d Document) String() string { return d.terminal(false) }

// Height is the number of lines that Text writes.
func (d Document) Height() int { return strings.Count(d.String(), "\n") }

func (d Document) terminal(styled bool) string {
	t := &textWriter{styled: styled}
	for i, block := range d {
		if i > 0 && !adjoins(d[i-1], block) {
			t.line("")
		}
		block.text(t)
	}
	return t.out.String()
}

func adjoins(previous, next Block) bool {
	_, heading := previous.(Heading)
	_, field := previous.(Field)
	_, nextField := next.(Field)
	return heading || field && nextField
}

type textWriter struct {
	out    strings.Builder
	styled bool
}

func (t *textWriter) line(s string) { t.out.WriteString(strings.TrimRight(s, " ") + "\n") }

var toneCodes = map[Tone]string{Plain: "1", Good: "1;32", Doubtful: "1;33", Bad: "1;31"}

func (t *textWriter) strong(s string, tone Tone) string {
	if !t.styled || s == "" {
		return s
	}
	return "\x1b[" + toneCodes[tone] + "m" + s + "\x1b[0m"
}

// hang writes text wrapped beside a lead of the given width.
func (t *textWriter) hang(lead string, indent int, text string) {
	for _, line := range wrap(text, pageWidth-indent) {
		t.line(lead + line)
		lead = strings.Repeat(" ", indent)
	}
}

func (b Title) text(t *textWriter) {
	status := strings.ToUpper(b.Status)
	head := strings.TrimPrefix(b.Subject+": "+status, ": ")
	if status == "" {
		head = b.Subject
	}
	lines := wrap(head, pageWidth)
	if both := head + ". " + b.Sentence; b.Sentence != "" && width(both) <= pageWidth {
		lines = wrap(both, pageWidth)
	} else if b.Sentence != "" {
		lines = append(lines, wrap(b.Sentence, pageWidth)...)
	}
	for _, line := range lines {
		if status != "" {
			line = strings.Replace(line, status, t.strong(status, b.Tone), 1)
		}
		t.line(line)
	}
}

func (b Heading) text(t *textWriter) {
	for _, line := range wrap(string(b), pageWidth) {
		t.line(t.strong(line, Plain))
	}
}

func (b Field) text(t *textWriter) {
	lead := t.strong(b.Label, Plain) + pad(b.Label, labelWidth)
	blank := strings.Repeat(" ", labelWidth)
	if b.Code != "" {
		t.line(lead + t.strong(safetext.Terminal(b.Code), Plain))
		lead = blank
	}
	for _, line := range b.Lines {
		t.hang(lead, labelWidth, line)
		lead = blank
	}
}

func (b Paragraph) text(t *textWriter) { t.hang("", 0, string(b)) }

func (b Bullets) text(t *textWriter) {
	for _, item := range b {
		t.hang("  - ", 4, item)
	}
}

func (b Code) text(t *textWriter) {
	for _, line := range b.Lines {
		t.line(columnGap + safetext.Terminal(line))
	}
}

func (b Table) text(t *textWriter) {
	rows := b.Rows
	if b.Header != nil {
		rows = append([][]string{b.Header}, rows...)
	}
	widths := b.columnWidths(rows)
	for _, row := range rows {
		cells, height := make([][]string, len(row)), 1
		for i, cell := range row {
			cells[i] = wrap(cell, widths[i])
			height = max(height, len(cells[i]))
		}
		for n := range height {
			var line strings.Builder
			for i, parts := range cells {
				part := ""
				if n < len(parts) {
					part = parts[n]
				}
				if b.Align[i] == 'r' {
					line.WriteString(columnGap + pad(part, widths[i]) + part)
				} else {
					line.WriteString(columnGap + part + pad(part, widths[i]))
				}
			}
			t.line(line.String())
		}
	}
}

func (b Table) columnWidths(rows [][]string) []int {
	widths := make([]int, len(b.Align))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = min(pageWidth, max(widths[i], width(safetext.Terminal(cell)), 1))
		}
	}
	excess := len(widths)*len(columnGap) - pageWidth
	for _, w := range widths {
		excess += w
	}
	for _, align := range []byte{'l', 'r'} {
		for ; excess > 0; excess-- {
			widest := -1
			for i, w := range widths {
				if b.Align[i] == align && w > narrowest && (widest < 0 || w > widths[widest]) {
					widest = i
				}
			}
			if widest < 0 {
				break
			}
			widths[widest]--
		}
	}
	return widths
}

func width(s string) int { return utf8.RuneCountInString(s) }

func pad(s string, to int) string { return strings.Repeat(" ", max(0, to-width(s))) }

// wrap makes text safe, and breaks it at spaces into one or more lines. A word
// longer than a line is cut.
func wrap(text string, limit int) (lines []string) {
	rest := []rune(safetext.Terminal(text))
	for len(rest) > limit {
		cut := limit
		for cut > 0 && (rest[cut] != ' ' || beforeUnit(rest, cut)) {
			cut--
		}
		if cut == 0 {
			lines, rest = append(lines, string(rest[:limit])), rest[limit:]
		} else {
			lines, rest = append(lines, string(rest[:cut])), rest[cut+1:]
		}
	}
	return append(lines, string(rest))
}

// beforeUnit reports whether a space stands between a number and its unit.
func beforeUnit(text []rune, space int) bool {
	if text[space-1] < '0' || text[space-1] > '9' {
		return false
	}
	next, _, _ := strings.Cut(string(text[space+1:min(len(text), space+9)]), " ")
	next = strings.TrimSuffix(strings.TrimRight(next, ".,;:)"), "/s")
	return strings.HasSuffix(next, "B") || next == "s" || next == "ms" || next == "µs" || next == "min" || next == "h"
}
