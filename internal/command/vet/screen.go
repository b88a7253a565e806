package vet

import (
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/safetext"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
)

// sourceWidth, in cells, is what its indent and the mark of a cut leave of a line.
const sourceWidth = 77

// screen is a ranked report with as many of the largest findings as fit. It counts the others.
func (r *Report) screen() (d document.Document) {
	for n := min(len(r.Findings), document.ScreenLines); ; n-- {
		shown, rest := r.Findings[:n], r.Findings[n:]
		// The findings on a line stay together, unless those of the first do not fit.
		if n > 0 && len(rest) > 0 && rest[0].sharesLines(shown[n-1]) && !rest[0].sharesLines(shown[0]) {
			continue
		}
		d = append(r.opening(), clipSource(r.ranked(shown))...)
		d.Add(notShown(rest), document.Details(append(r.ranked(rest), r.examples()...)))
		if d = d.Brief(); n <= 1 || d.Height() <= document.ScreenLines {
			return d
		}
	}
}

func clipSource(d document.Document) document.Document {
	for _, block := range d {
		if code, ok := block.(document.Code); ok {
			if start := document.Clip(code.Lines[0], sourceWidth); start != safetext.Terminal(code.Lines[0]) {
				code.Lines[0] = start + "…"
			}
		}
	}
	return d
}

// notShown says where the next findings are, and what their lines have.
func notShown(findings []*Finding) document.Field {
	const few = 3
	if len(findings) == 0 {
		return document.Field{}
	}
	var places []string
	for _, f := range slices.CompactFunc(slices.Clone(findings), (*Finding).sharesLines) {
		places = append(places, fmt.Sprintf("%s (%s)", f.place(), units.Percent(*f.Share)))
	}
	return document.NewField("Not shown",
		fmt.Sprintf("%s, at %s.", units.Plural(len(findings), "finding"), units.Some(places, few)))
}
