package heap

import (
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

// A row is a line of the tree: a chain of holders, each of which is nearly all of
// the one before. Its figures are those of the last.
type row struct {
	*Holder
	above *Holder // the holder of the row that it stands under, or nil
	depth int
	// shared is the holder in the chain that has owners, or nil.
	shared *Holder
}

const (
	// chainShare is how much of a chain's first holder its last must have. The rest
	// is, as a rule, the map or slice that leads there.
	chainShare = 0.85
	// smallestRow is the share of the whole below which a holder is not listed.
	smallestRow = 0.002
	// Every holder changes a little, so a change must be smallestChange of all changes.
	smallestChange = 0.03
	// Fewer than fewestBytes are no answer, however little else there is.
	fewestBytes = 256
	// firstRows of the top are listed even where many equal holders leave none large.
	firstRows = 3
)

// treeRows lists the holders that are largest by a measure, in about so many rows.
func treeRows(holders []*Holder, by measure, leastShare float64, most int) []row {
	var whole float64
	for _, h := range holders {
		whole += by(h)
	}
	holders = sortedBy(holders, by)
	smallest := max(fewestBytes, leastShare*whole)
	for least := smallest; ; least *= 1.1 {
		var rows []row
		for i, h := range holders {
			if h.Name != snapshot.Others && (by(h) >= least || i < firstRows && by(h) >= smallest) {
				rows = appendRows(rows, row{Holder: h}, by, least)
			}
		}
		if len(rows) <= max(most, firstRows) {
			return rows
		}
	}
}

// appendRows lengthens a row's chain as far as it goes, and adds it with the rows below it.
func appendRows(rows []row, r row, by measure, least float64) []row {
	listed := func(h *Holder) []*Holder {
		return sortedBy(slices.DeleteFunc(slices.Clone(h.Children), func(child *Holder) bool {
			return child.Name == snapshot.Others || by(child) < min(least, max(1, chainShare*by(h)))
		}), by)
	}
	first, children := r.Holder, listed(r.Holder)
	for {
		if r.Owners != nil {
			r.shared = r.Holder
		}
		// A row has room for one list of owners.
		if len(children) != 1 || by(children[0]) < chainShare*by(first) ||
			r.shared != nil && children[0].Owners != nil {
			break
		}
		r.Holder, children = children[0], listed(children[0])
	}
	rows = append(rows, r)
	for _, child := range children {
		if by(child) >= least {
			rows = appendRows(rows, row{Holder: child, above: r.Holder, depth: r.depth + 1}, by, least)
		}
	}
	return rows
}

// changed ranks holders by how much they, or any within them, grew or shrank.
func changed(holders []*Holder) measure {
	change := map[*Holder]float64{}
	for h := range everyHolder(holders) {
		own := math.Abs(float64(*h.Growth))
		for ; h != nil && change[h] < own; h = h.parent {
			change[h] = own
		}
	}
	return func(h *Holder) float64 { return change[h] }
}
