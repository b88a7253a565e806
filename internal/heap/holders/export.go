package holders

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

// smallestShare is that of the heap below which a holder is left out.
const smallestShare = 1e-5

// Goroutines with largeStacks are listed, however little of the heap they hold.
const largeStacks = units.MiB

func (b *builder) findOrigins() {
	const sampleBytes = 512 << 10 // what a sample of a small object stands for, at the default rate
	for _, o := range b.Origins {
		h := b.at(o.ID)
		if h.origins == nil {
			h.origins = map[snapshot.Place]units.Bytes{}
		}
		h.origins[o.Place] += max(sampleBytes, b.Size(o.ID).Bytes)
	}
}

type exporter struct {
	*builder
	children map[*holder][]*holder
	retained []snapshot.Size // by number
	smallest units.Bytes
	groups   map[string]*snapshot.Goroutines
}

func (b *builder) export(live units.Bytes) []*snapshot.Holder {
	e := exporter{b, map[*holder][]*holder{}, make([]snapshot.Size, len(b.all)), 0, map[string]*snapshot.Goroutines{}}
	e.smallest = max(1, units.Bytes(smallestShare*float64(live)))
	for _, h := range b.all[1:] {
		e.children[h.parent] = append(e.children[h.parent], h)
		for above := h; above != nil; above = above.parent {
			e.retained[above.number].Add(h.own)
		}
	}
	for step, group := range b.Goroutines {
		e.groups[b.Steps[step].Name] = group
	}
	top, rest := e.list(e.children[b.all[0]], "", 0)
	for _, root := range slices.Sorted(maps.Keys(rest)) {
		top = append(top, &snapshot.Holder{Name: snapshot.Others, Root: root, Retained: rest[root]})
	}
	return largestFirst(top)
}

func largestFirst(all []*snapshot.Holder) []*snapshot.Holder {
	slices.SortStableFunc(all, func(a, b *snapshot.Holder) int {
		return cmp.Compare(b.Retained.Bytes, a.Retained.Bytes)
	})
	return all
}

// list exports siblings, and gives the size of those that it left out. Some that were moved may now have the same name.
func (e *exporter) list(siblings []*holder, root snapshot.Root, depth int,
) (list []*snapshot.Holder, rest map[snapshot.Root]snapshot.Size) {
	type name struct {
		name, kind, owners string
		root               snapshot.Root
	}
	var names []name
	alike := map[name][]*holder{}
	for _, h := range siblings {
		n := name{h.name, h.kind, "", cmp.Or(root, h.root, snapshot.Shared)}
		if h.shared && e.retained[h.number].Bytes >= e.smallest {
			n.owners = strings.Join(slices.Sorted(slices.Values(h.ownerNames())), "\n")
		}
		if alike[n] == nil {
			names = append(names, n)
		}
		alike[n] = append(alike[n], h)
	}
	rest = map[snapshot.Root]snapshot.Size{}
	for _, n := range names {
		var size snapshot.Size
		for _, h := range alike[n] {
			size.Add(e.retained[h.number])
		}
		group := e.groups[n.name]
		large := size.Bytes >= e.smallest || depth == 0 && group != nil && group.Stacks >= largeStacks
		if large && depth < 2*deepest {
			list = append(list, e.holder(alike[n], n.root, size, depth))
		} else if size.Add(rest[n.root]); size.Objects > 0 {
			rest[n.root] = size
		}
	}
	return largestFirst(list), rest
}

func (e *exporter) holder(alike []*holder, root snapshot.Root, size snapshot.Size, depth int) *snapshot.Holder {
	first := alike[0]
	out := &snapshot.Holder{Name: first.name, Type: first.kind, Root: root, Retained: size}
	if first.shared {
		out.Owners = first.ownerNames()
	}
	if depth == 0 && root == snapshot.Goroutine {
		out.Goroutines = e.groups[first.name]
	}
	var children []*holder
	origins := map[snapshot.Place]units.Bytes{}
	for i := 0; i < len(alike); i++ {
		h := alike[i]
		for _, child := range e.children[h] {
			if child.merged {
				alike = append(alike, child)
			} else {
				children = append(children, child)
			}
		}
		for _, w := range h.waste {
			out.Waste = addWaste(out.Waste, w)
		}
		for place, bytes := range h.origins {
			origins[place] += bytes
		}
		out.Chain, out.Flat = out.Chain || h.chain, cmp.Or(out.Flat, e.Shapes[h.shape].Flat)
	}
	// What a variable points to is counted as its own.
	if depth == 0 && root == snapshot.Global && first.own.Objects > 0 {
		out.Type = cmp.Or(e.Shapes[first.shape].Held, out.Type, describe(first.class))
	}
	if len(origins) > 0 {
		out.AllocatedAt = new(slices.MinFunc(slices.Collect(maps.Keys(origins)), func(a, b snapshot.Place) int {
			return cmp.Or(cmp.Compare(origins[b], origins[a]), cmp.Compare(a.File, b.File), a.Line-b.Line)
		}))
	}
	out.Children, _ = e.list(children, root, depth+1)
	return out
}

func (b *builder) types(typed []snapshot.Size, untyped map[units.Bytes]*snapshot.Size) (all []snapshot.TypeTotal) {
	byName := map[string]snapshot.Size{}
	add := func(name string, size snapshot.Size) {
		if size.Add(byName[name]); size.Objects > 0 {
			byName[name] = size
		}
	}
	for id, size := range typed {
		add(b.Shapes[id].Name, size)
	}
	for class, size := range untyped {
		add(describe(class), *size)
	}
	for name, size := range byName {
		all = append(all, snapshot.TypeTotal{Type: name, Size: size})
	}
	slices.SortFunc(all, func(a, b snapshot.TypeTotal) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Type, b.Type))
	})
	return all
}
