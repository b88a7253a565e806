package heap

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/safetext"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
)

// An allowance is how much of each part the first screen shows.
type allowance struct {
	table           layout
	findings, notes int
	// characters is the length of the longest text.
	characters int
}

const (
	// fieldWidth is what a label leaves of a line.
	fieldWidth = 69
	// longestText is more than any text with ordinary names has.
	longestText = 3 * longestPath
	// A text of shortestText takes two lines, even in the widest characters.
	shortestText = 40
)

// Screen is the default text report. It has at most document.ScreenLines lines.
func (r *Result) Screen() document.Document {
	rest := r.details(details)
	// The notes stay longest, since they say how far the rest can be trusted.
	for a := (allowance{screen, 3, 3, longestText}); ; {
		switch d := append(r.summary(a), rest).Brief(); {
		case d.Height() <= document.ScreenLines || a.characters < shortestText:
			return d
		case a.table.owners:
			a.table.owners = false
		case a.table.holders > firstRows:
			a.table.holders--
		case a.findings > 1:
			a.findings--
		case a.table.holders > 0:
			a.table.holders = 0
		case a.notes > 1:
			a.notes--
		default:
			a.characters -= a.characters / 4
		}
	}
}

func (r *Result) summary(a allowance) document.Document {
	d := r.opening()
	d.Add(document.NewField("Also", firstOf(r.otherLines(), a.findings, "more finding")...),
		document.NewField("Note", firstOf(r.Notes, a.notes, "more note")...))
	for i, block := range d {
		switch b := block.(type) {
		case document.Title:
			b.Subject, b.Sentence = cutMiddle(b.Subject, a.characters), cutMiddle(b.Sentence, a.characters)
			d[i] = b
		case document.Field:
			for j, line := range b.Lines {
				b.Lines[j] = cutMiddle(line, a.characters)
			}
		}
	}
	return append(d, r.fewHolders(a.table)...)
}

// otherLines name the findings that the opening lacks, a line each. Growth has one line, since the table shows it.
func (r *Result) otherLines() (lines []string) {
	var growth units.Bytes
	for _, f := range r.otherFindings() {
		if r.leaks() && f.Rule != markRule && f.holder.isWithin(r.lead) {
			continue // It is the same leak, seen by another rule.
		}
		if f.Rule == growthRule {
			growth += f.Bytes
			continue
		}
		before := fmt.Sprintf("%s, %v: ", f.Rule, f.Bytes)
		if f.Rule == markRule { // Its bytes are scanned, and none would be saved.
			before = f.Rule + ": "
		}
		width := fieldWidth - len(before)
		lines = append(lines, before+clip(joinSteps(f.holder.stepsFrom(nil), width), width))
	}
	if growth > 0 {
		lines = slices.Insert(lines, 0, fmt.Sprintf("Other holders grew by at least %v.", growth))
	}
	return lines
}

// firstOf copies a few lines, and counts the rest.
func firstOf(lines []string, few int, noun string) []string {
	if len(lines) <= few {
		return slices.Clone(lines)
	}
	return append(slices.Clone(lines[:few]), "And "+units.Plural(len(lines)-few, noun)+".")
}

// cutMiddle keeps a text's end, which has the figures where it starts with a path.
func cutMiddle(text string, most int) string {
	runes := []rune(safetext.Terminal(text))
	if len(runes) <= most {
		return text
	}
	return string(runes[:most/2]) + "…" + string(runes[len(runes)-most/2:])
}

// fewHolders shows what changed, or else what is large. It leaves out a table that only repeats the headline.
func (r *Result) fewHolders(l layout) document.Document {
	if l.holders == 0 {
		return nil
	}
	adds := func(rows []row) bool {
		return len(rows) > 1 || len(rows) == 1 && (rows[0].Holder != r.lead || r.base != nil && !r.leaks())
	}
	if r.changedMuch() {
		if rows := withoutRuntime(r.changedRows(l)); adds(rows) {
			return document.Section(changesHeading, r.holdersTable(rows, l))
		}
	}
	if rows := withoutRuntime(r.largestRows(l)); adds(rows) {
		return document.Section(largestHeading, r.holdersTable(rows, l))
	}
	return nil
}

// withoutRuntime drops the runtime's own records from under a row, since the reader cannot change them.
func withoutRuntime(rows []row) (kept []row) {
	for i, row := range rows {
		hasRowsBelow := i+1 < len(rows) && rows[i+1].depth > row.depth
		if row.depth == 0 || hasRowsBelow || !strings.HasPrefix(row.Type, "*runtime.") {
			kept = append(kept, row)
		}
	}
	return kept
}
