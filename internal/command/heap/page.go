package heap

import (
	_ "embed"
	"fmt"
	"io"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/html"
	"github.com/gctriage/gctriage/internal/html/chart"
)

//go:embed page.html
var pageText string

var pageTemplate = html.NewTemplate(pageText)

type view struct {
	Opening, Tables, Notes document.Document
	Findings               []Finding
	// Grown is nil where nothing grew, and Held for an empty heap.
	Grown, Held *html.FlameView
}

// WritePage writes the report with flame graphs of the holders.
func WritePage(w io.Writer, r *Result) error {
	d := r.opening()
	v := view{
		Opening: d, Notes: r.notesSection(),
		Tables: slices.Concat(r.holdersSection(page), r.typesSection(page)),
		Held:   r.heldFlame("held"), Grown: r.GrowthFlame("grown"),
	}
	for _, f := range r.otherFindings() {
		f.Advice = r.fix(f)
		v.Findings = append(v.Findings, f)
	}
	return html.Page{Title: html.TitleOf(d)}.Write(w, pageTemplate, v)
}

func (r *Result) heldFlame(id string) *html.FlameView {
	whole := chart.Node{Name: "live heap", Bytes: r.totals.Live.Bytes, Detail: r.totals.Live.Bytes.String()}
	whole.Children = r.nodes(r.Holders, func(h *Holder, _ units.Bytes) units.Bytes { return h.Bytes })
	return html.ViewTree(id, "Flame graph of holders", whole)
}

// GrowthFlame draws what grew. It is nil where nothing did.
func (r *Result) GrowthFlame(id string) *html.FlameView {
	if r.base == nil || !r.leaks() && !r.large(r.growth()) {
		return nil
	}
	whole := chart.Node{Name: "live heap", Detail: signed(r.growth())}
	// A holder is as wide as what grew within it, even if more of it shrank.
	whole.Children = r.nodes(r.Holders, func(h *Holder, within units.Bytes) units.Bytes {
		return max(*h.Growth, within)
	})
	whole.Bytes = sumBytes(whole.Children)
	return html.ViewTree(id, "Flame graph of growth", whole)
}

// nodes gives holders the widths that a function finds, from each and the sum of its children's.
func (r *Result) nodes(holders []*Holder, width func(h *Holder, within units.Bytes) units.Bytes) (nodes []chart.Node) {
	for _, h := range holders {
		n := chart.Node{Name: h.typedStep(), Detail: r.detail(h), Marked: r.lead.isWithin(h)}
		n.Children = r.nodes(h.Children, width)
		n.Bytes = width(h, sumBytes(n.Children))
		nodes = append(nodes, n)
	}
	return nodes
}

func sumBytes(nodes []chart.Node) (sum units.Bytes) {
	for _, n := range nodes {
		sum += n.Bytes
	}
	return sum
}

// detail is a holder's figures, for the line under a graph.
func (r *Result) detail(h *Holder) string {
	text := fmt.Sprintf("%v, %s of the heap, in %s; %v scanned",
		h.Bytes, units.Percent(r.ofHeap(h.Bytes)), units.Plural(int(h.Objects), "object"), h.Scan)
	if h.Growth != nil {
		text = signed(*h.Growth) + ", to " + text
	}
	if h.Owners != nil {
		text += "; shared by " + h.owners(5)
	}
	if h.Goroutines != nil {
		text += "; " + units.Plural(h.Goroutines.Count, "goroutine")
	}
	if h.AllocatedAt != nil {
		text += "; allocated at " + placeText(*h.AllocatedAt)
	}
	return text
}
