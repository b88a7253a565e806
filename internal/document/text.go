package document

import (
	"io"
	"regexp"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/gctriage/gctriage/internal/base/safetext"
)

// Widths are in a terminal's cells: two for a CJK character or an emoji, and
// none for a combining mark.
const (
	pageWidth  = 80
	labelWidth = 11
	columnGap  = "  "
	// narrowest is the least that a table's column is wrapped to.
	narrowest = 12
)

// ScreenLines is the most that a brief report may take, so that all of it is in view.
const ScreenLines = 30

// Under an East Asian locale the library would count → ≈ × and their like as two
// cells. A report is often read on another machine, so it must not vary by locale.
func init() { text.OverrideRuneWidthEastAsianWidth(false) }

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
	Details(d).text(t)
	return t.out.String()
}

func (b Details) text(t *textWriter) {
	d := Document(b).Whole()
	for i, block := range d {
		if i > 0 && !adjoins(d[i-1], block) {
			t.lines("")
		}
		block.text(t)
	}
}

// adjoins reports whether two blocks stand without a blank line between.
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

// lines writes text that is already safe, without spaces at the ends of its lines.
func (t *textWriter) lines(s string) {
	for line := range strings.SplitSeq(s, "\n") {
		t.out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

var toneCodes = map[Tone]string{Plain: "1", Good: "1;32", Doubtful: "1;33", Bad: "1;31"}

// strong makes s safe, and bold in the tone's colour.
func (t *textWriter) strong(s string, tone Tone) string {
	if s = safetext.Terminal(s); !t.styled || s == "" {
		return s
	}
	return "\x1b[" + toneCodes[tone] + "m" + s + "\x1b[0m"
}

// hang writes safe text, wrapped to the right of a lead.
func (t *textWriter) hang(lead, s string) {
	indent := width(lead)
	t.lines(lead + strings.ReplaceAll(wrap(s, pageWidth-indent), "\n", "\n"+strings.Repeat(" ", indent)))
}

func (b Title) text(t *textWriter) {
	head := Title{Subject: safetext.Terminal(b.Subject), Status: t.strong(strings.ToUpper(b.Status), b.Tone)}.Short()
	switch sentence := safetext.Terminal(b.Sentence); {
	case sentence == "":
		t.hang("", head)
	case width(head+". "+sentence) <= pageWidth:
		t.lines(head + ". " + sentence)
	default:
		t.hang("", head)
		t.hang("", sentence)
	}
}

func (b Heading) text(t *textWriter) { t.hang("", t.strong(string(b), Plain)) }

func (b Field) text(t *textWriter) {
	lead, blank := text.Pad(t.strong(b.Label, Plain), labelWidth, ' '), strings.Repeat(" ", labelWidth)
	if b.Code != "" {
		for _, line := range foldCommand(b.Code, pageWidth-labelWidth) {
			t.lines(lead + t.strong(line, Plain))
			lead = blank
		}
	}
	for _, line := range b.Lines {
		t.hang(lead, safetext.Terminal(line))
		lead = blank
	}
}

// shellWord matches a word of a command, with its quoted spaces.
var shellWord = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|\\.|[^ ])+`)

// foldCommand continues a long command on further lines, as a shell reads them.
func foldCommand(code string, limit int) (lines []string) {
	if width(code) <= limit {
		return []string{code}
	}
	line := ""
	for _, word := range shellWord.FindAllString(code, -1) {
		if line != "" && width(line+word+` \`) > limit {
			lines, line = append(lines, line+`\`), "  "
		}
		line += word + " "
	}
	return append(lines, strings.TrimSuffix(line, " "))
}

func (b Paragraph) text(t *textWriter) { t.hang("", safetext.Terminal(string(b))) }

func (b Bullets) text(t *textWriter) {
	for _, item := range b {
		t.hang("  - ", safetext.Terminal(item))
	}
}

func (b Code) text(t *textWriter) {
	for _, line := range b.Lines {
		t.lines(columnGap + safetext.Terminal(line))
	}
}

var alignments = map[byte]text.Align{'l': text.AlignLeft, 'r': text.AlignRight}

func (b Table) text(t *textWriter) {
	w := table.NewWriter()
	w.SetStyle(table.Style{Box: table.BoxStyle{PaddingLeft: columnGap}})
	columns := make([]table.ColumnConfig, len(b.Align))
	for _, cells := range append([][]string{b.Header}, b.Rows...) {
		var row table.Row
		for i, cell := range cells {
			cell = safetext.Terminal(cell)
			row, columns[i].WidthMax = append(row, cell), min(pageWidth, max(columns[i].WidthMax, width(cell), 1))
		}
		if row != nil {
			w.AppendRow(row)
		}
	}
	for i := range columns {
		columns[i].Number, columns[i].Align, columns[i].WidthMaxEnforcer = i+1, alignments[b.Align[i]], wrap
	}
	w.SetColumnConfigs(fit(columns))
	t.lines(w.Render())
}

// fit narrows the widest columns until the table fits the page: those of words
// first, and those of numbers only if it must.
func fit(columns []table.ColumnConfig) []table.ColumnConfig {
	excess := -pageWidth
	for _, c := range columns {
		excess += len(columnGap) + c.WidthMax
	}
	for _, align := range []text.Align{text.AlignLeft, text.AlignRight} {
		for ; excess > 0; excess-- {
			widest := &table.ColumnConfig{WidthMax: narrowest}
			for i, c := range columns {
				if c.Align == align && c.WidthMax > widest.WidthMax {
					widest = &columns[i]
				}
			}
			if widest.WidthMax == narrowest {
				break
			}
			widest.WidthMax--
		}
	}
	return columns
}

func width(s string) int { return text.StringWidthWithoutEscSequences(s) }

// Clip makes s one safe line of at most so many cells.
func Clip(s string, cells int) string { return text.Trim(safetext.Terminal(s), cells) }

// beforeUnit matches the space between a number and its unit.
var beforeUnit = regexp.MustCompile(`(\d) ((?:\w{0,3}B|s|ms|µs|min|h)(?:/s)?[.,;:)]*(?: |$))`)

// unbroken stands in for a space at which no line may end. The library breaks
// even at a no-break space, but not at this, the blank Braille pattern.
const unbroken = "\u2800"

// command matches one of ours in running text, with its flags and their plain values.
var command = regexp.MustCompile(`\bgctriage [a-z]+(?: (?:--?[\w-]*|[A-Z_]{2,}|\d\w*|'[^' ]*'))*`)

// wrap breaks safe text at spaces, but not within a command that fits a line, so that
// it can be copied. It cuts a word that is longer than a line.
func wrap(s string, limit int) string {
	s = command.ReplaceAllStringFunc(s, func(words string) string {
		if width(words) >= limit {
			return words
		}
		return strings.ReplaceAll(words, " ", unbroken)
	})
	wrapped := text.WrapSoft(beforeUnit.ReplaceAllString(s, "$1"+unbroken+"$2"), limit)
	return strings.ReplaceAll(wrapped, unbroken, " ")
}
