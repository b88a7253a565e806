// Package document holds headings, tables and paragraphs, and writes them as
// text or Markdown. It knows nothing of what they say: each command builds its own.
package document

// A Document is a report's content. All of its strings are plain text, and may
// come from users' files: the writers escape them.
type Document []Block

// A Block is a Title, Heading, Field, Paragraph, Bullets, Code or Table.
type Block interface {
	text(*textWriter)
	markdown(*markdownWriter)
}

// A Tone colours a word that already says the same.
type Tone int

// The tones.
const (
	Plain Tone = iota
	Good
	Doubtful
	Bad
)

// A Title opens a report: "Subject: STATUS. Sentence".
type Title struct {
	Subject, Status string
	Tone            Tone
	Sentence        string
}

// A Heading opens a section.
type Heading string

// A Field is a few lines under a short label. Code comes first, never wrapped.
type Field struct {
	Label string
	Code  string
	Lines []string
}

// A Paragraph is running text.
type Paragraph string

// Bullets are a list.
type Bullets []string

// Code is lines to copy, which are never wrapped.
type Code struct {
	Language string
	Lines    []string
}

// A Table is rows of cells. Align has an l or an r for each column. As text,
// the widest left-aligned column wraps where the table would pass 80 columns.
type Table struct {
	Header []string
	Align  string
	Rows   [][]string
}

// Add appends blocks.
func (d *Document) Add(blocks ...Block) { *d = append(*d, blocks...) }
