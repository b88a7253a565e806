// Package document holds headings, tables and paragraphs, and writes them as
// text or Markdown. It knows nothing of what they say: each command builds its own.
package document

import "slices"

// A Document is a report's content. All of its strings are plain text, and may
// come from users' files: the writers escape them.
type Document []Block

// A Block is a Title, Heading, Field, Paragraph, Bullets, Code, Table or Details.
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

// Short is the title without its sentence.
func (t Title) Short() string {
	if t.Subject == "" || t.Status == "" {
		return t.Subject + t.Status
	}
	return t.Subject + ": " + t.Status
}

// A Heading opens a section.
type Heading string

// A Field is a few lines under a short label. Code comes first, and is for a shell.
type Field struct {
	Label string
	Code  string
	Lines []string
}

// NewField leaves out the lines that are empty.
func NewField(label string, lines ...string) Field {
	return Field{Label: label, Lines: slices.DeleteFunc(lines, func(s string) bool { return s == "" })}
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

// Details are blocks that a terminal shows only on request. Markdown and HTML always have them.
type Details Document

// Brief is the document without its details, and with a last line that says how to see them.
func (d Document) Brief() Document {
	brief := slices.DeleteFunc(slices.Clone(d), func(b Block) bool { _, is := b.(Details); return is })
	if len(brief) < len(d) {
		brief.Add(Paragraph("Add --details for the full report."))
	}
	return brief
}

// Whole is the document with its details in their place.
func (d Document) Whole() (whole Document) {
	for _, block := range d {
		if details, ok := block.(Details); ok {
			whole = append(whole, Document(details).Whole()...)
		} else {
			whole = append(whole, block)
		}
	}
	return whole
}

// Add appends a row, which has a cell for each column.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

// Add appends blocks, but not a table, list or field that holds nothing.
func (d *Document) Add(blocks ...Block) {
	for _, block := range blocks {
		if !empty(block) {
			*d = append(*d, block)
		}
	}
}

// Section puts blocks under a heading. It is nil if they hold nothing.
func Section(heading string, blocks ...Block) (d Document) {
	if d.Add(blocks...); d == nil {
		return nil
	}
	return append(Document{Heading(heading)}, d...)
}

func empty(block Block) bool {
	switch b := block.(type) {
	case Table:
		return len(b.Rows) == 0
	case Bullets:
		return len(b) == 0
	case Details:
		return len(b) == 0
	case Field:
		return b.Code == "" && len(b.Lines) == 0
	}
	return false
}
