// Package holders turns a heap's graph into a tree that a programmer can read. It is the
// dominator tree, with all the objects that are reached by the same names counted as one.
package holders

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/frozen"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
	"github.com/gctriage/gctriage/internal/heap/walk"
)

// NodeBytes and EdgeBytes are the most memory that Build takes beyond the graph's own.
const NodeBytes, EdgeBytes = 48, 4

// Beyond these, what a holder leads to is counted as its own.
const deepest, mostHolders = 48, 1 << 18

// A holder is a snapshot.Holder in the making.
type holder struct {
	key
	depth int
	own   snapshot.Size
	chain bool
	// merged says that it turned out to be a part of its parent.
	merged bool
	waste  []snapshot.Waste
	// shape and class are those of its first object, and way is the step by which that was reached.
	shape walk.ShapeID
	class units.Bytes
	way   walk.StepID
	// sources is set for shared memory, and counts the pointers to it from each holder.
	sources map[*holder]int
	origins map[snapshot.Place]units.Bytes

	number uint32
	// last spares most lookups: objects that are reached one after the other are mostly alike.
	last struct {
		move
		to *holder
	}
}

// A key tells a holder from all others.
type key struct {
	parent     *holder
	name, kind string
	root       snapshot.Root
	shared     bool
	// firstOwner keeps apart what is of one type, but is shared by different roots.
	firstOwner *holder
}

// A move is a way from one holder to another.
type move struct {
	from  *holder
	step  walk.StepID
	shape walk.ShapeID
	// size is set where the shape is not known.
	size       units.Bytes
	shared     bool
	firstOwner *holder
}

type builder struct {
	*walk.Graph
	all      []*holder // the first is the top, which is not shown
	byKey    map[key]*holder
	moves    map[move]*holder
	holderOf []uint32 // by node
}

// A Tree is all that is live, twice over.
type Tree struct {
	Holders []*snapshot.Holder
	Types   []snapshot.TypeTotal
	Live    snapshot.Size
	Typed   units.Bytes
}

// Build gives each object to one holder.
func Build(g *walk.Graph) Tree {
	dominators := dominatorsOf(g)
	b := &builder{Graph: g, all: []*holder{{}}, byKey: map[key]*holder{}, moves: map[move]*holder{}}
	b.holderOf = dominators // each is replaced once it has been used
	var t Tree
	typed, untyped := make([]snapshot.Size, len(g.Shapes)), map[units.Bytes]*snapshot.Size{}
	shared := make([]bool, len(g.Nodes))
	var batch [walk.BatchLength]frozen.ID // of dominators
	for i, id := range g.Order {
		if i%len(batch) == 0 {
			next := g.Order[i:min(i+len(batch), len(g.Order))]
			g.Fetch(next)
			for j, id := range next {
				batch[j] = frozen.ID(dominators[id])
			}
		}
		n, size := &g.Nodes[id], g.Size(id)
		h, several := b.place(n, batch[i%len(batch)], size.Bytes)
		if b.holderOf[id] = h.number; several {
			shared[id] = true
		}
		if h.own.Objects == 0 && size.Objects > 0 {
			h.shape, h.class = n.Shape, sizeClass(size.Bytes)
		}
		h.own.Add(size)
		if waste, ok := g.Unused(id); ok {
			h.waste = addWaste(h.waste, waste)
		}
		if t.Live.Add(size); g.Shapes[n.Shape].Typed {
			typed[n.Shape].Add(size)
			t.Typed += size.Bytes
		} else if size.Objects > 0 {
			class := sizeClass(size.Bytes)
			if untyped[class] == nil {
				untyped[class] = new(snapshot.Size)
			}
			untyped[class].Add(size)
		}
	}
	for _, c := range g.Containers {
		b.at(c.ID).waste = addWaste(b.at(c.ID).waste, c.Waste)
	}
	b.findOrigins()
	for _, block := range g.Cross {
		for _, e := range block {
			if !shared[e.To] {
				continue
			}
			if h := b.at(frozen.ID(e.To)); h.sources != nil {
				h.sources[b.at(frozen.ID(e.From))]++
			}
		}
	}
	b.moveUnderOwners()
	b.joinChains()
	t.Holders, t.Types = b.export(t.Live.Bytes), b.types(typed, untyped)
	return t
}

func (b *builder) at(id frozen.ID) *holder { return b.all[b.holderOf[id]] }

// place finds the holder of a node, and whether it has several owners.
func (b *builder) place(n *walk.Node, dominator frozen.ID, size units.Bytes) (h *holder, shared bool) {
	parent := b.at(n.Parent)
	m := move{from: parent, step: n.Step, shape: n.Shape}
	if b.Shapes[n.Shape].Held == "" {
		m.size = sizeClass(size)
	}
	// What several functions of one goroutine point to belongs to the first.
	base := b.at(dominator)
	if shared = dominator != n.Parent && (dominator == 0 || base.parent != nil); shared {
		m.from, m.step, m.shared = base, 0, true
		if dominator == 0 {
			for m.firstOwner = parent; m.firstOwner.depth > 1; {
				m.firstOwner = m.firstOwner.parent
			}
			m.firstOwner = cmp.Or(m.firstOwner.firstOwner, m.firstOwner)
		}
	}
	if last := &m.from.last; last.move != m {
		if last.move, last.to = m, b.moves[m]; last.to == nil {
			if last.to = b.follow(m); len(b.moves) < 4*mostHolders {
				b.moves[m] = last.to
			}
		}
	}
	if h = m.from.last.to; shared && h.shared {
		if h.sources == nil {
			h.sources, h.way = map[*holder]int{}, n.Step
		}
		h.sources[parent]++
	}
	return h, shared
}

// follow makes the holders along a move.
func (b *builder) follow(m move) *holder {
	if m.step == 0 && !m.shared {
		return m.from
	}
	shape := b.Shapes[m.shape]
	k := b.keyOf(m.from, m.step)
	k.shared, k.firstOwner = m.shared, m.firstOwner
	switch {
	case shape.Held != "":
		k.kind = shape.Held
	case m.size > 0 && (k.name == "" || k.kind == ""):
		k.kind = describe(m.size)
	}
	if k.name == "" && k.kind == "" && !k.shared && m.from.parent != nil {
		return k.parent
	}
	// A way that comes round again is a chain or tree, and joins its first round. Ways through one type may
	// differ without end, so the third object of a type joins the second.
	var alike *holder
	for above := m.from; above.parent != nil; above = above.parent {
		sameWay := above.name == k.name && above.kind == k.kind ||
			k.name == "" && above.kind == "" && above.shape == 0 && above.class == m.size
		switch {
		case above.own.Objects == 0:
		case sameWay:
			above.chain = true
			return above
		case !b.linked(above, shape):
		case alike == nil:
			alike = above
		default:
			alike.chain = true
			return alike
		}
	}
	return b.holder(k)
}

// linked reports whether a holder's objects are structs of that shape's type.
func (b *builder) linked(h *holder, shape walk.Shape) bool {
	return shape.Linkable && b.Shapes[h.shape].Name == shape.Name
}

// joinChains makes a list or tree one holder with its first link. A few objects
// within one of their own type are no chain, and keep their path.
func (b *builder) joinChains() {
	const fewestLinks = 8
	for _, h := range b.all[1:] {
		first := h.parent
		for first.own.Objects == 0 && first.parent != nil { // a field or array within it
			first = first.parent
		}
		if h.chain && h.own.Objects >= fewestLinks && !h.shared && b.linked(first, b.Shapes[h.shape]) {
			h.parent, h.merged = first, true
		}
	}
}

// keyOf makes the holders on the way to a step, and gives the key of its own.
func (b *builder) keyOf(from *holder, id walk.StepID) key {
	step := b.Steps[id]
	if step.Before != 0 {
		from = b.holder(b.keyOf(from, step.Before))
	}
	return key{parent: from, name: step.Name, kind: step.Type, root: step.Root}
}

func (b *builder) holder(k key) *holder {
	h := b.byKey[k]
	if h != nil {
		return h
	}
	if k.parent.depth >= deepest || k.parent.depth > 0 && len(b.all) >= mostHolders {
		return k.parent
	}
	h = &holder{key: k, depth: k.parent.depth + 1, number: uint32(len(b.all))}
	b.all, b.byKey[k] = append(b.all, h), h
	return h
}

// largeObject is where the allocator's size classes end.
const largeObject = 32 << 10

// sizeClass puts all large objects together: one that grows must keep its name.
func sizeClass(size units.Bytes) units.Bytes { return min(size, largeObject+1) }

func describe(size units.Bytes) string {
	if size > largeObject {
		return "(objects over 32 KiB)"
	}
	return fmt.Sprintf("(%d-byte objects)", int64(size))
}

func addWaste(all []snapshot.Waste, w snapshot.Waste) []snapshot.Waste {
	i := slices.IndexFunc(all, func(other snapshot.Waste) bool { return other.Kind == w.Kind })
	if i < 0 {
		return append(all, w)
	}
	sum := &all[i]
	sum.Count, sum.Entries = sum.Count+w.Count, sum.Entries+w.Entries
	sum.Bytes, sum.Unused = sum.Bytes+w.Bytes, sum.Unused+w.Unused
	return all
}
