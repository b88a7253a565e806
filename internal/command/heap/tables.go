package heap

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gctriage/gctriage/internal/base/safetext"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
)

const (
	// columnGap is what a table puts before each column.
	columnGap = 2
	// deepestIndent leaves a deep row room for its name.
	deepestIndent = 8
)

// holdersSection shows what changed, if anything did, and what is large, if there is room.
func (r *Result) holdersSection(l layout) (d document.Document) {
	if r.base != nil {
		by := changed(r.Holders)
		if slices.ContainsFunc(r.Holders, func(h *Holder) bool { return by(h) >= float64(leastGrowth) }) {
			d = document.Section("Holders that changed", r.holdersTable(by, l))
		}
	}
	if d != nil && l == screen {
		return d
	}
	return append(d, document.Section("Holders: what would be freed if each went away", r.holdersTable(retained, l))...)
}

func (r *Result) holdersTable(by measure, l layout) document.Table {
	rows := treeRows(r.Holders, by, l.holders)
	t := document.Table{Header: []string{"Size", "Share", "Holder"}, Align: "rrl"}
	if r.base != nil {
		t.Header[1] = "Growth"
	}
	for _, row := range rows {
		if r.base != nil {
			t.Add(row.Bytes.String(), signed(*row.Growth), "")
		} else {
			t.Add(row.Bytes.String(), units.Percent(r.ofHeap(row.Bytes)), "")
		}
	}
	width := lastColumn(t, l.width)
	for i, row := range rows {
		t.Rows[i][2] = row.label(l.indent, width)
	}
	return t
}

// lastColumn is the width that the other columns leave.
func lastColumn(t document.Table, width int) int {
	for i := range len(t.Header) - 1 {
		widest := len(t.Header[i])
		for _, cells := range t.Rows {
			widest = max(widest, len(cells[i]))
		}
		width -= columnGap + widest
	}
	return width - columnGap
}

// label is a row's steps, and then what else is known of it and has room.
func (r row) label(indent string, width int) string {
	lead := strings.Repeat(indent, min(r.depth, deepestIndent))
	if r.depth > 0 {
		lead += strings.TrimLeft(arrow, " ")
	}
	steps := r.stepsFrom(r.above)
	if g := r.top().Goroutines; r.depth == 0 && g != nil && g.Count > 1 {
		steps[0] = units.Plural(g.Count, "goroutine") + " in" + strings.TrimPrefix(steps[0], "goroutine")
	}
	width -= utf8.RuneCountInString(lead)
	text := joinSteps(steps, width)
	room := width - utf8.RuneCountInString(text)
	switch typ := shorten(r.Type); {
	case r.Owners != nil:
		text += ", by " + r.owners(2)
	case r.Name != "" && typ != "" && utf8.RuneCountInString(typ)+columnGap <= room:
		text += ": " + typ
	}
	return lead + clip(text, width)
}

// clip keeps text within a width, the mark of the cut included.
func clip(text string, width int) string {
	if text = safetext.Terminal(text); utf8.RuneCountInString(text) <= width {
		return text
	}
	return safetext.Clip(text, width-1)
}

func (r *Result) typesSection(l layout) document.Document {
	t := document.Table{Header: []string{"Size", "Objects", "Scanned", "Type"}, Align: "rrrl"}
	if r.base != nil {
		t = document.Table{Header: []string{"Size", "Growth", "Objects", "Scanned", "Type"}, Align: "rrrrl"}
	}
	for _, total := range r.listedTypes(l.types) {
		cells := []string{total.Bytes.String(), units.Count(total.Objects), total.Scan.String(), shorten(total.Type)}
		if r.base != nil {
			cells = slices.Insert(cells, 1, signed(*total.Growth))
		}
		t.Add(cells...)
	}
	width := lastColumn(t, l.width)
	for _, cells := range t.Rows {
		cells[len(cells)-1] = clip(cells[len(cells)-1], width)
	}
	return document.Section("Types, with the bytes that each collection scans for pointers", t)
}

// listedTypes are those with the largest share of the bytes, the marking or the
// growth, largest first. Small objects can be most of the marking and little of the heap.
func (r *Result) listedTypes(most int) []TypeTotal {
	live := r.totals.Live
	weight := func(t TypeTotal) float64 {
		w := max(r.ofHeap(t.Bytes), (share(t.Objects, live.Objects)+share(t.Scan, live.Scan))/2)
		if r.leaks() {
			w = max(w, share(*t.Growth, max(r.growth(), r.Findings[0].Bytes)))
		}
		return w
	}
	types := slices.DeleteFunc(slices.Clone(r.Types), func(t TypeTotal) bool { return weight(t) < smallestRow })
	slices.SortStableFunc(types, func(a, b TypeTotal) int { return cmp.Compare(weight(b), weight(a)) })
	types = types[:min(most, len(types))]
	slices.SortStableFunc(types, func(a, b TypeTotal) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return types
}
