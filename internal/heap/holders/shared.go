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

// owners counts the pointers to a shared holder from each other. Those from shared
// memory beside it stand for that memory's owners. It reports false if there were too many to follow.
func (h *holder) owners() (owners map[*holder]int, all bool) {
	const mostFollowed = 200
	owners = map[*holder]int{}
	weight, next := map[*holder]int{h: 0}, []*holder{h}
	for i := 0; i < len(next); i++ {
		for _, source := range slices.SortedFunc(maps.Keys(next[i].sources), func(a, b *holder) int { return cmp.Compare(a.number, b.number) }) {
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

// ownerNames lists the holders beside h that keep it.
func (h *holder) ownerNames() []string {
	const mostOwners = 6
	owners, _ := h.owners()
	counts := map[string]int{}
	for owner, count := range owners {
		if beside := owner.below(h.parent); beside != nil {
			owner = beside
		}
		counts[cmp.Or(owner.name, owner.kind)] += count
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	return names[:min(len(names), mostOwners)]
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
