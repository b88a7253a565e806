package holders

import (
	"cmp"
	"maps"
	"slices"
)

// moveUnderOwners finds shared memory whose owners are all counted in one holder, as with a
// string that many entries of one map point to, and puts it below that holder.
func (b *builder) moveUnderOwners() {
	for _, h := range b.all {
		if h.sources == nil {
			continue
		}
		owners, all := h.owners()
		var common *holder
		for owner := range owners {
			common = commonAncestor(cmp.Or(common, owner), owner)
		}
		if first := b.endOfChain(h, owners); all && first != nil {
			h.parent, h.merged, h.chain, h.shared, h.sources = first, true, true, false, nil
			continue
		}
		if !all || common == nil || !common.within(h.parent) || common == h.parent && len(owners) > 1 {
			continue
		}
		if h.parent = common; len(owners) == 1 {
			// It is held in one way after all, and takes that way's name.
			k := b.keyOf(common, h.way)
			h.parent, h.name, h.shared, h.sources = k.parent, k.name, false, nil
			h.merged = h.way == 0
		}
	}
}

// endOfChain gives the first owner, if all are of h's own kind and in one struct: the head and tail of a list.
func (b *builder) endOfChain(h *holder, owners map[*holder]int) (first *holder) {
	shape := b.Shapes[h.shape]
	for owner := range owners {
		if !b.linked(owner, shape) || h.parent.parent == nil || owner.below(h.parent) == nil {
			return nil
		} else if first == nil || owner.number < first.number {
			first = owner
		}
	}
	return first
}

// owners counts the pointers to a shared holder from each other. Those from shared
// memory beside it stand for that memory's owners. It reports false if there were too many to follow.
func (h *holder) owners() (owners map[*holder]int, all bool) {
	const mostFollowed = 200
	owners = map[*holder]int{}
	weight, next := map[*holder]int{h: 0}, []*holder{h}
	for i := 0; i < len(next); i++ {
		for _, source := range slices.SortedFunc(maps.Keys(next[i].sources), byNumber) {
			count := cmp.Or(weight[next[i]], next[i].sources[source])
			beside := source.below(h.parent)
			if _, seen := weight[beside]; seen {
				continue
			}
			if beside == nil || !beside.shared {
				owners[source] += count
			} else if weight[beside], next = count, append(next, beside); len(next) > mostFollowed {
				return owners, false
			}
		}
	}
	return owners, true
}

func byNumber(a, b *holder) int { return cmp.Compare(a.number, b.number) }

// ownerNames lists the holders beside h that point to it. If that is only other shared memory, its owners follow.
func (h *holder) ownerNames() []string {
	const mostOwners = 6
	names := h.namesBeside(h.sources)
	if len(names) < 2 {
		owners, _ := h.owners()
		listed := func(name string) bool { return slices.Contains(names, name) }
		names = append(names, slices.DeleteFunc(h.namesBeside(owners), listed)...)
	}
	return names[:min(len(names), mostOwners)]
}

// namesBeside names the siblings of h that some holders are within, the one with the most pointers first.
func (h *holder) namesBeside(pointers map[*holder]int) []string {
	counts := map[string]int{}
	for from, count := range pointers {
		if beside := cmp.Or(from.below(h.parent), from); beside != h && (beside.name != "" || beside.kind != h.kind) {
			counts[cmp.Or(beside.name, beside.kind)] += count
		}
	}
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
}

// below gives the child of above that h is or is within, or nil.
func (h *holder) below(above *holder) *holder {
	for h != nil && h.parent != above {
		h = h.parent
	}
	return h
}

func (h *holder) within(above *holder) bool { return h == above || h.below(above) != nil }

func commonAncestor(a, b *holder) *holder {
	for !b.within(a) {
		a = a.parent
	}
	return a
}
