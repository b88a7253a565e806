package walk

import (
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/gotype"
	"github.com/gctriage/gctriage/internal/heap/frozen"
)

// local names a pointer in a frame. The compiler may keep an interface's two words apart, so they
// are put together again. A slice's length is left out: once it is no longer needed, it may be stale.
func (w *walker) local(p pointer, f goprog.Frame, at *site) (*slot, pointer) {
	address := func(l gotype.Local) uint64 { return f.FP + uint64(l.Offset) }
	for _, l := range at.locals {
		if p.at-address(l) >= l.Size {
			continue
		}
		offset := l.From + p.at - address(l)
		s := w.slotIn(w.step(0, at.nameOf(l), l.Type), l.Type, offset)
		if s == &w.untyped {
			continue
		}
		var before uint64
		for _, other := range at.locals {
			if within := offset - 8 - other.From; other.Name == l.Name && other.Type == l.Type && within < other.Size {
				before = p.memory.Word(address(other) + within)
			}
		}
		return s, alone(before, p.word(0))
	}
	return &w.untyped, p
}

// nameOf is empty for a variable that the holder's source does not have.
func (s *site) nameOf(l gotype.Local) string {
	if s.forCaller || strings.ContainsAny(l.Name, "~.") {
		return ""
	}
	return l.Name
}

// inStackObject reads a pointer in a map or struct that did not escape to the heap, as from m := map[K]V{}.
// No variable is recorded at its place, so it takes the name of one that points to it, or has its type.
func (w *walker) inStackObject(all *stacks, from frozen.ID, p pointer, within *stackObject, f goprog.Frame, at *site,
) (frozen.ID, *slot, pointer) {
	o := object{memory: p.memory, base: within.Start, size: within.Size()}
	key := shapeKey{via: w.recognizeMap(o), role: mapHeader, fit: guessed}
	pointers := goprog.Field{Size: 8}.In(append(slices.Clip(within.mask), make([]byte, 8)...))
	var match gotype.Local
	for _, l := range at.locals {
		elem := l.Type.Parts().Elem
		switch {
		case key.via != nil && l.Type.Name != key.via.Name:
		case key.via == nil && (l.Type.Kind != gotype.Pointer || elem == nil || elem.Size != o.size ||
			w.pointersOf(elem) != pointers):
		case match.Type == nil:
			match = l
		case match.Type.Name != l.Type.Name:
			return from, &w.untyped, p
		case match.Name != l.Name:
			match.Name = ""
		}
	}
	if key.via == nil && match.Type == nil {
		return from, &w.untyped, p
	} else if key.via == nil {
		key.via, key.role = match.Type, plain
	}
	sh := w.shape(key)
	step := Step{Name: at.nameOf(match), Type: key.via.Name}
	by, _ := w.local(pointer{p.memory, within.pointedFrom, p.first, p.end}, f, at)
	if by.via != nil && by.via.Name == step.Type {
		step = w.Steps[by.step]
	}
	node := all.node(w, from, step)
	w.inspect(node, o, sh)
	return node, w.slotAt(sh, p.at-o.base), pointer{p.memory, p.at, o.base, o.base + o.size}
}
