package heap

import (
	"slices"

	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

// A place is a holder, after those above it.
type place []*snapshot.Holder

func (p place) holder() *snapshot.Holder { return p[len(p)-1] }

// realign gives the base's holders, with those that have since moved put where they are now. A structure's
// path changes when a second owner comes or goes, as a request does; it would seem to vanish, and another to appear.
func realign(base, now []*snapshot.Holder) []*snapshot.Holder {
	was, is := &snapshot.Holder{Children: copyOf(base)}, &snapshot.Holder{Children: now}
	gone, fresh := map[string][]place{}, map[string][]place{}
	unmatched(place{was}, is, gone)
	var moved *snapshot.Holder
	for _, to := range unmatched(place{is}, was, fresh) {
		h := to.holder()
		from := gone[h.Type]
		if len(from) == 1 && len(fresh[h.Type]) == 1 && !slices.Contains(to, moved) && attached(from[0]) {
			move(from[0], to)
			moved = h
		}
	}
	return was.Children
}

func copyOf(holders []*snapshot.Holder) (copies []*snapshot.Holder) {
	for _, h := range holders {
		c := *h
		c.Children = copyOf(h.Children)
		copies = append(copies, &c)
	}
	return copies
}

// counterpart gives the child of parent that is like h, or nil.
func counterpart(parent, h *snapshot.Holder) *snapshot.Holder {
	if parent != nil {
		for _, c := range parent.Children {
			if c.Name == h.Name && c.Type == h.Type && c.Root == h.Root {
				return c
			}
		}
	}
	return nil
}

// unmatched lists the large holders below a place that other lacks, each before its children, and adds them to
// byType. It takes only those of a named type, since any two []byte would match, and the first of each on a path.
func unmatched(at place, other *snapshot.Holder, byType map[string][]place) (all []place) {
	for _, h := range at.holder().Children {
		if h.Retained.Bytes < leastGrowth {
			continue
		}
		below, twin := append(slices.Clip(at), h), counterpart(other, h)
		known := byType[h.Type]
		if twin == nil && namedType.MatchString(h.Type) &&
			(known == nil || !slices.Contains(at, known[len(known)-1].holder())) {
			all, byType[h.Type] = append(all, below), append(known, below)
		}
		all = append(all, unmatched(below, twin, byType)...)
	}
	return all
}

// attached reports whether no earlier move has taken the place away.
func attached(p place) bool {
	for i := range p[1:] {
		if !slices.Contains(p[i].Children, p[i+1]) {
			return false
		}
	}
	return true
}

// move takes a holder from its place in the base to the one that is like to.
func move(from, to place) {
	h, parent := from.holder(), from[len(from)-2]
	parent.Children = slices.DeleteFunc(parent.Children, func(c *snapshot.Holder) bool { return c == h })
	for _, above := range from[:len(from)-1] {
		above.Retained.Add(snapshot.Size{Bytes: -h.Retained.Bytes, Objects: -h.Retained.Objects,
			Scan: -h.Retained.Scan})
	}
	parent = from[0]
	for _, step := range to[1 : len(to)-1] {
		next := counterpart(parent, step)
		if next == nil {
			next = &snapshot.Holder{Name: step.Name, Type: step.Type, Root: step.Root}
			parent.Children = append(parent.Children, next)
		}
		next.Retained.Add(h.Retained)
		parent = next
	}
	h.Name, parent.Children = to.holder().Name, append(parent.Children, h)
	setRoot(h, to.holder().Root)
}

func setRoot(h *snapshot.Holder, root snapshot.Root) {
	h.Root = root
	for _, child := range h.Children {
		setRoot(child, root)
	}
}
