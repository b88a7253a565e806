package document

import (
	"io"
	"regexp"
	"strings"

	"github.com/gctriage/gctriage/internal/base/safetext"
)

// Markdown writes the document as GitHub reads it.
func (d Document) Markdown(w io.Writer) error {
	m := &markdownWriter{}
	Details(d).markdown(m)
	_, err := io.WriteString(w, m.out.String())
	return err
}

func (b Details) markdown(m *markdownWriter) {
	for i, block := range Document(b).Whole() {
		if i > 0 {
			m.line("")
		}
		block.markdown(m)
	}
}

type markdownWriter struct{ out strings.Builder }

func (m *markdownWriter) line(s string) { m.out.WriteString(s + "\n") }

var listMarker = regexp.MustCompile(`^(\d*)([-+=.)])( |$|[-=])`)

// prose escapes text that begins a line, where it could also open a list.
func prose(s string) string {
	return listMarker.ReplaceAllString(safetext.Markdown(strings.TrimSpace(s)), `$1\$2$3`)
}

func (b Title) markdown(m *markdownWriter) {
	m.line("## " + safetext.Markdown(b.Short()))
	if b.Sentence != "" {
		m.line("\n**" + safetext.Markdown(b.Sentence) + "**")
	}
}

func (b Heading) markdown(m *markdownWriter) { m.line("### " + safetext.Markdown(string(b))) }

func (b Field) markdown(m *markdownWriter) {
	label, text := "**"+safetext.Markdown(b.Label)+":**", strings.Join(b.Lines, " ")
	if b.Code == "" {
		m.line(label + " " + safetext.Markdown(text))
		return
	}
	m.line(label + "\n")
	Code{Lines: []string{b.Code}}.markdown(m)
	if text != "" {
		m.line("\n" + prose(text))
	}
}

func (b Paragraph) markdown(m *markdownWriter) { m.line(prose(string(b))) }

func (b Bullets) markdown(m *markdownWriter) {
	for _, item := range b {
		m.line("- " + prose(item))
	}
}

func (b Code) markdown(m *markdownWriter) {
	fence := "```"
	for all := strings.Join(b.Lines, "\n"); strings.Contains(all, fence); {
		fence += "`"
	}
	m.line(fence + b.Language)
	for _, line := range b.Lines {
		m.line(safetext.Terminal(line))
	}
	m.line(fence)
}

func (b Table) markdown(m *markdownWriter) {
	row := func(cells []string) {
		escaped := make([]string, len(b.Align))
		for i, cell := range cells {
			escaped[i] = safetext.Markdown(cell)
		}
		m.line("| " + strings.Join(escaped, " | ") + " |")
	}
	row(b.Header)
	m.line("|" + strings.NewReplacer("l", "---|", "r", "--:|").Replace(b.Align))
	for _, cells := range b.Rows {
		row(cells)
	}
}
