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

	changesHeading = "Holders that changed"
	largestHeading = "Largest holders, with the memory that each keeps alive"
)

// holdersSection shows what changed, if much did, and what is large.
func (r *Result) holdersSection(l layout) (d document.Document) {
	if r.changedMuch() {
		d = document.Section(changesHeading, r.holdersTable(r.changedRows(l), l))
	}
	return append(d, document.Section(largestHeading, r.holdersTable(r.largestRows(l), l))...)
}

func (r *Result) changedMuch() bool {
	return r.base != nil && (r.leaks() || r.large(r.growth()) || r.large(-r.growth()))
}

// changedRows needs a base.
func (r *Result) changedRows(l layout) []row {
	return treeRows(r.Holders, changed(r.Holders), smallestChange, l.holders)
}

func (r *Result) largestRows(l layout) []row {
	return treeRows(r.Holders, retained, l.smallest, l.holders)
}

func (r *Result) holdersTable(rows []row, l layout) document.Table {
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
	figures, width := t.Rows, lastColumn(t, l.width)
	t.Rows = nil
	for i, row := range rows {
		label, owners := row.label(l.indent, width)
		if t.Add(figures[i][0], figures[i][1], label); l.owners && owners != "" {
			t.Add("", "", owners)
		}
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

// label is a row's steps, with its type if there is room. Owners that do not fit get a second line.
func (r row) label(indent string, width int) (label, owners string) {
	margin := strings.Repeat(indent, min(r.depth, deepestIndent))
	steps := r.stepsFrom(r.above)
	if g := r.top().Goroutines; r.depth == 0 && g != nil && g.Count > 1 {
		steps[0] = units.Plural(g.Count, "goroutine") + " in" + strings.TrimPrefix(steps[0], "goroutine")
	}
	if r.depth > 0 {
		steps[0] = margin + strings.TrimLeft(arrow, " ") + steps[0]
	}
	label = joinSteps(steps, width)
	add := func(more string) bool {
		fits := utf8.RuneCountInString(label+more) <= width
		if fits {
			label += more
		}
		return fits
	}
	if r.shared != nil && (r.shared != r.Holder || !add(", by "+r.owners(2))) {
		owners = margin + indent + "(shared by " + r.shared.owners(2) + ")"
		if utf8.RuneCountInString(owners) > width {
			owners = margin + indent + "(shared by " + r.shared.owners(1) + ")"
		}
	}
	if r.Name != "" && r.Type != "" {
		add(": " + shorten(r.Type))
	}
	if r.Chain {
		add(" (linked)")
	}
	// The last step says more than the end of the first.
	if over := utf8.RuneCountInString(label) - width; over > 0 && len(steps) > 1 {
		steps[0] = clip(steps[0], max(width/3, utf8.RuneCountInString(steps[0])-over))
		label = joinSteps(steps, width)
	}
	return clip(label, width), clip(owners, width)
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
