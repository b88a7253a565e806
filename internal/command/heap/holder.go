package heap

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

// A Holder is a snapshot's holder, with its path and growth. One that only the
// base had holds nothing.
type Holder struct {
	Name    string        `json:"name"`
	Type    string        `json:"type"`
	Root    snapshot.Root `json:"root"`
	Path    string        `json:"path"`
	Bytes   units.Bytes   `json:"retained_bytes"`
	Objects int64         `json:"retained_objects"`
	Scan    units.Bytes   `json:"scan_bytes"`
	// The two growths are nil with one snapshot.
	Growth        *units.Bytes         `json:"growth_bytes"`
	GrowthObjects *int64               `json:"growth_objects"`
	Owners        []string             `json:"owners,omitempty"`
	Chain         bool                 `json:"chain,omitempty"`
	Goroutines    *snapshot.Goroutines `json:"goroutines,omitempty"`
	AllocatedAt   *snapshot.Place      `json:"allocated_at,omitempty"`
	Waste         []snapshot.Waste     `json:"waste,omitempty"`
	Flat          *snapshot.Flat       `json:"flat,omitempty"`
	Children      []*Holder            `json:"children"`

	step   string // its own part of Path
	parent *Holder
	before *snapshot.Holder // nil if the base lacks it
	// poolGrowth is the part of Growth that is in pools.
	poolGrowth units.Bytes
}

func newHolders(from []*snapshot.Holder, parent *Holder) (holders []*Holder) {
	for _, s := range from {
		holders = append(holders, newHolder(s, parent))
	}
	return sortedBy(holders, retained)
}

func newHolder(s *snapshot.Holder, parent *Holder) *Holder {
	h := &Holder{
		Name: s.Name, Type: s.Type, Root: s.Root, parent: parent,
		Bytes: s.Retained.Bytes, Objects: s.Retained.Objects, Scan: s.Retained.Scan,
		Owners: s.Owners, Chain: s.Chain, Goroutines: s.Goroutines, AllocatedAt: s.AllocatedAt,
		Waste: s.Waste, Flat: s.Flat,
	}
	h.step = h.nameStep()
	h.Path = joinSteps(h.stepsFrom(nil), longestPath)
	h.Children = newHolders(s.Children, h)
	return h
}

// A measure ranks holders. It is one that a holder's children add up to, or nearly.
type measure func(*Holder) float64

func retained(h *Holder) float64 { return float64(h.Bytes) }

// grown is only for a result that has a base. It leaves out pools, which fill and
// empty between collections.
func grown(h *Holder) float64 { return float64(*h.Growth - h.poolGrowth) }

// sortedBy gives a copy, largest first.
func sortedBy(holders []*Holder, by measure) []*Holder {
	sorted := append([]*Holder{}, holders...)
	slices.SortStableFunc(sorted, func(a, b *Holder) int { return cmp.Compare(by(b), by(a)) })
	return sorted
}

// largest passes over the holders that are too small to list, which lead
// nowhere. It is nil if there is no other.
func largest(holders []*Holder, by measure) (best *Holder) {
	for _, h := range holders {
		if h.Name != snapshot.Others && (best == nil || by(h) > by(best)) {
			best = h
		}
	}
	return best
}

// everyHolder gives each holder before its children.
func everyHolder(holders []*Holder) iter.Seq[*Holder] {
	return func(yield func(*Holder) bool) { visit(holders, yield) }
}

func visit(holders []*Holder, yield func(*Holder) bool) bool {
	for _, h := range holders {
		if !yield(h) || !visit(h.Children, yield) {
			return false
		}
	}
	return true
}

// descend follows the largest children while they keep a share of h's measure.
// It gives the deepest of them whose type is known, or else h.
func (h *Holder) descend(by measure, kept float64) *Holder {
	deepest := h
	for next := largest(h.Children, by); next != nil && by(next) >= kept*by(h); next = largest(next.Children, by) {
		if next.typed() {
			deepest = next
		}
		if next.Name == snapshot.PoolItems {
			break // What an idle item is made of does not matter.
		}
	}
	return deepest
}

func (h *Holder) typed() bool { return h.Type != "" && !strings.HasPrefix(h.Type, "(") }

// isContents reports whether h stands for all that a map, slice, channel or pool has in it.
func (h *Holder) isContents() bool {
	switch h.Name {
	case snapshot.MapKeys, snapshot.MapValues, snapshot.Elements, snapshot.OldElements, snapshot.ChannelBuffer,
		snapshot.PoolItems:
		return true
	}
	return false
}

func (h *Holder) top() *Holder {
	for h.parent != nil {
		h = h.parent
	}
	return h
}

// isWithin reports whether h is another holder, or below it. Nil is within none.
func (h *Holder) isWithin(other *Holder) bool {
	for h != nil && h != other {
		h = h.parent
	}
	return h != nil
}

func (h *Holder) inPool() bool {
	for h != nil && h.Name != snapshot.PoolItems {
		h = h.parent
	}
	return h != nil
}
