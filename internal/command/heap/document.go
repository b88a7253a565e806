package heap

import (
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
)

// A layout is how much of a result a document shows.
type layout struct {
	holders, types int
	// width is that of a line, in characters.
	width int
	// indent sets a row under another.
	indent string
	// smallest is the share of the heap below which a holder is not listed.
	smallest float64
	// owners allows a second line for those of a shared holder.
	owners bool
}

var (
	screen  = layout{holders: 6, width: 80, indent: "  ", smallest: 0.01, owners: true}
	details = layout{holders: 60, types: 25, width: 80, indent: "  ", smallest: smallestRow, owners: true}
	// Markdown and HTML drop ordinary spaces, and wrap lines themselves.
	page = layout{holders: 60, types: 25, width: longestPath, indent: "\u2003", smallest: smallestRow, owners: true}
)

// Details is the whole text report.
func (r *Result) Details() document.Document { return append(r.opening(), r.details(details)) }

// Document is the whole report, for Markdown.
func (r *Result) Document() document.Document { return append(r.opening(), r.details(page)) }

// Growth is a section on what grew, for a larger document. The result must have a base.
func (r *Result) Growth(heading string) document.Document {
	text := r.Headline
	if r.leaks() {
		text = r.Findings[0].Message + " " + r.Findings[0].Advice
	}
	return document.Section(heading, document.Paragraph(text), r.holdersTable(r.changedRows(screen), screen))
}

// details has in full what the first screen abridges or leaves out.
func (r *Result) details(l layout) document.Details {
	return document.Details(slices.Concat(
		r.findingsSection(), r.holdersSection(l), r.typesSection(l), r.notesSection()))
}

func (r *Result) findingsSection() document.Document {
	var list document.Bullets
	for _, f := range r.otherFindings() {
		list = append(list, fmt.Sprintf("%s: %s %s", f.Rule, f.Message, r.fix(f)))
	}
	return document.Section("Other findings", list)
}

func (r *Result) notesSection() document.Document {
	notes := slices.Clone(r.Notes)
	if stopped := r.Summary.Stopped; stopped != nil {
		notes = append(notes, fmt.Sprintf("This snapshot stopped the process for %s.", units.Seconds(stopped.Value)))
	}
	return document.Section("Notes", document.Bullets(notes))
}

// signed prints a change of size.
func signed(b units.Bytes) string {
	if b > 0 {
		return "+" + b.String()
	}
	return b.String()
}
