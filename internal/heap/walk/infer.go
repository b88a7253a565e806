package walk

import (
	"math/bits"

	"github.com/gctriage/gctriage/internal/capture/gotype"
)

// Without DWARF, nothing gives the type of a small object that a variable points to. But the executable
// describes every type that it allocates, and often just one of them has that size and those pointers, to
// objects such as these. A type is taken only then, and all that the object leads to has a type too.

// An outline is an object's size, and a bit for each of its first 64 words that is a pointer.
type outline struct{ size, pointers uint64 }

const outlineBytes = 64 * 8

type inference struct {
	candidates map[unknownObject]*candidates
	masks      map[*gotype.Type]uint64
	// effort counts the fields that were tried.
	effort int
}

// An unknownObject is all that is known of one.
type unknownObject struct {
	outline
	first *gotype.Type
	// groups is their number, if it is a map's.
	groups uint64
}

type candidates struct {
	all      []candidate
	failures int
}

// A candidate says that an object is of type t, and so holds copies of stored.
type candidate struct {
	t, stored *gotype.Type
	copies    uint64
}

const (
	// mostEffort is about a second's work.
	mostEffort = 10_000_000
	// searchEffort is that of going through all of a large program's types.
	searchEffort = 2000
	// mostFailures ends the tries on an outline that does not tell its types apart.
	mostFailures = 200
	// lookAhead is how many pointers deep a type is tried.
	lookAhead = 2
)

func (w *walker) outlineOf(o object) outline {
	line := outline{size: o.size}
	if o.memory.Data != nil {
		w.heap.Pointers(o.span, o.base-o.span.Header, o.base+outlineBytes, func(at uint64) {
			line.pointers |= 1 << ((at - o.base) / 8)
		})
	}
	return line
}

// pointersOf is the second half of a type's outline.
func (w *walker) pointersOf(t *gotype.Type) uint64 {
	mask, ok := w.masks[t]
	if !ok {
		leaves(t, 0, 0, func(leaf *gotype.Type, offset uint64) bool {
			if leaf.Kind == gotype.Interface {
				offset += 8
			}
			mask |= 1 << (offset / 8)
			return true
		})
		w.masks[t] = mask
	}
	return mask
}

// leaves calls visit with each part of t that holds a pointer within the first 64 words, until it reports false.
func leaves(t *gotype.Type, offset uint64, depth int, visit func(leaf *gotype.Type, offset uint64) bool) bool {
	switch {
	case t == nil || t.Kind == gotype.Scalar || t.Size == 0 || offset >= outlineBytes || depth > gotype.DeepestNesting:
	case t.Kind == gotype.Struct:
		for _, f := range t.Parts().Fields {
			if !leaves(f.Type, offset+f.Offset, depth+1, visit) {
				return false
			}
		}
	case t.Kind == gotype.Array:
		elem := t.Parts().Elem
		for at := offset; elem != nil && elem.Size > 0 && at < min(offset+t.Size, outlineBytes); at += elem.Size {
			if !leaves(elem, at, depth+1, visit) {
				return false
			}
		}
	default:
		return visit(t, offset)
	}
	return true
}

// begins reports whether the first size bytes have just these pointers.
func (line outline) begins(size, pointers uint64) bool {
	return line.pointers&(1<<(size/8)-1) == pointers
}

// copies gives how many values of a type an object would hold, or 0 if their sizes or last pointers rule that out.
func (line outline) copies(size, pointerBytes uint64) uint64 {
	n := line.size / size
	if end := 8 * uint64(bits.Len64(line.pointers)); line.size <= outlineBytes {
		if n = (end + size - 1) / size; (n-1)*size+pointerBytes != end {
			return 0
		}
	}
	if !fills(n*size, line.size) {
		return 0
	}
	return n
}

// inferType gives a pointer to the one struct that an object can be, or the one slice, or nil.
// first is nil, or the type that it is known to begin with.
func (w *walker) inferType(o object, first *gotype.Type) *gotype.Type {
	if w.effort > mostEffort {
		return nil
	}
	line := w.outlineOf(o)
	if line.pointers == 0 {
		return nil
	}
	c := w.candidatesFor(unknownObject{outline: line, first: first}, func() (all []candidate) {
		fits := func(e gotype.Entry) bool { return line.copies(e.Size, e.PointerBytes) > 0 }
		for _, d := range w.program.Descriptors(fits) {
			n, pointers := line.copies(d.Size, d.PointerBytes), uint64(0)
			for i := range min(n, 64) {
				pointers |= w.pointersOf(d.Type) << (i * d.Size / 8)
			}
			if pointers == line.pointers && d.Kind != gotype.Array && (first == nil || beginsWith(d.Type, first)) {
				all = append(all, candidate{d.Type, d.Type, n})
			}
		}
		return all
	})
	switch best := w.best(c, o); {
	case best.t == nil:
		return nil
	case best.copies > 1:
		return w.referenceTo(best.t, gotype.Slice)
	case best.t.Kind == gotype.Struct:
		return w.referenceTo(best.t, gotype.Pointer)
	default: // a variable that has moved to the heap, or a slice of one
		return w.referenceTo(best.t, gotype.Interface)
	}
}

func beginsWith(t, first *gotype.Type) bool {
	for range gotype.DeepestNesting {
		f, ok := fieldAt(t, 0)
		if t.Name == first.Name || !ok {
			break
		}
		t = f.Type
	}
	return t.Name == first.Name
}

// inferMap gives the one type that a map with these groups can have, or nil.
func (w *walker) inferMap(groups object, count uint64) *gotype.Type {
	if w.effort > mostEffort {
		return nil
	}
	line := w.outlineOf(groups)
	return w.best(w.candidatesFor(unknownObject{outline: line, groups: count}, func() (all []candidate) {
		for _, d := range w.program.Descriptors(isMap) {
			group := d.Parts().Group
			if group != nil && fills(group.Size*count, groups.size) && line.begins(group.Size, w.pointersOf(group)) {
				all = append(all, candidate{w.mapWith(group), group, 1})
			}
		}
		return all
	}), groups).t
}

func isMap(e gotype.Entry) bool { return e.Kind == gotype.Map }

func (w *walker) candidatesFor(key unknownObject, find func() []candidate) *candidates {
	if w.candidates[key] == nil {
		w.candidates[key], w.effort = &candidates{all: find()}, w.effort+searchEffort
	}
	return w.candidates[key]
}

// best gives the candidate that passes with fewer doubts than any other, or none.
func (w *walker) best(c *candidates, o object) (best candidate) {
	if c.failures > mostFailures {
		return best
	}
	fewest := mostEffort
	for _, next := range c.all {
		doubts, ok := 0, true
		for i := uint64(0); ok && i < next.copies && i*next.stored.Size < outlineBytes; i++ {
			var more int
			more, ok = w.doubts(next.stored, o.memory, o.base+i*next.stored.Size, lookAhead)
			doubts += more
		}
		if ok && doubts < fewest {
			best, fewest = next, doubts
		} else if ok && doubts == fewest && best.t != nil && best.t.Name != next.t.Name {
			best = candidate{}
		}
	}
	if best.t == nil {
		c.failures++
	}
	return best
}
