package walk

import (
	"github.com/gctriage/gctriage/internal/capture/gotype"
	"github.com/gctriage/gctriage/internal/capture/process"
)

// doubts tries the memory at addr as a t. It counts the pointers that could be right, but that
// would suit many types. It reports false if any can't be right.
func (w *walker) doubts(t *gotype.Type, memory *process.Range, addr uint64, depth int) (count int, ok bool) {
	ok = leaves(t, 0, 0, func(leaf *gotype.Type, offset uint64) bool {
		w.effort++
		more, ok := w.doubtsOfLeaf(leaf, memory, addr+offset, depth)
		count += more
		return ok
	})
	return count, ok
}

func (w *walker) doubtsOfLeaf(t *gotype.Type, memory *process.Range, at uint64, depth int) (int, bool) {
	addr, length, capacity := memory.Word(at), memory.Word(at+8), memory.Word(at+16)
	switch t.Kind {
	case gotype.Interface:
		return 0, addr == 0 && length == 0 || w.dynamicType(addr, true) != nil
	case gotype.String:
		capacity = length
	case gotype.Slice:
	default:
		length, capacity = 0, 0
	}
	span, id := w.index.Find(addr)
	if span == nil {
		return 0, length <= capacity && (addr != 0 || capacity == 0) && capacity < 1<<32
	}
	o, elem := inSpan(span, id), t.Parts().Elem
	left := o.base + o.size - addr
	switch t.Kind {
	case gotype.String:
		return 0, length <= left && o.memory.Data == nil
	case gotype.Func:
		return 0, o.memory.Data == nil || w.closureType(o) != nil
	case gotype.Chan:
		via, role := w.recognizeChannel(o)
		return 0, o.memory.Data == nil && o.size >= w.program.Field("hchan").Size ||
			role == channel && elem != nil && via.Parts().Elem.Name == elem.Name
	case gotype.Map:
		groups, _, ok := w.groupsOf(o)
		if !ok || groups.span == nil || t.Parts().Group == nil {
			return 0, ok
		}
		return w.doubtsOfObject(t.Parts().Group, groups, depth)
	case gotype.Slice:
		if elem == nil || length > capacity || elem.Size > 0 && capacity > left/elem.Size {
			return 0, false
		} else if addr != o.base || !fills(capacity*elem.Size, o.size) {
			return 1, true
		}
	case gotype.Pointer:
		if elem == nil || elem.Size > left {
			return 0, false
		} else if addr != o.base || !fills(elem.Size, o.size) {
			return 1, true
		}
	default:
		return 1, true
	}
	return w.doubtsOfObject(elem, o, depth)
}

// doubtsOfObject tries an object as one that begins with a t.
func (w *walker) doubtsOfObject(t *gotype.Type, o object, depth int) (int, bool) {
	recorded := w.heap.TypeOf(o.span, o.base-o.span.Header)
	if recorded != nil && recorded.Kind != gotype.Array && t.Kind != gotype.Array {
		return 0, recorded.Name == t.Name
	}
	if t.Size > o.size || !w.outlineOf(o).begins(t.Size, w.pointersOf(t)) {
		return 0, false
	} else if depth == 0 || o.memory.Data == nil {
		return 0, true
	}
	return w.doubts(t, o.memory, o.base, depth-1)
}
