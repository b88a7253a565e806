package walk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/gotype"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

// shapeOfTarget says what a pointer tells of its object, or gives nil, and by which step it is reached.
func (w *walker) shapeOfTarget(p pointer, s *slot, o object) (*shape, StepID) {
	key, step := shapeKey{via: s.via, role: s.role, fit: exactly}, s.step
	switch {
	case s.role == poolPart:
		if key.via = w.dynamicType(p.before(), false); key.via == nil {
			return w.poolShape(), 0
		}
		key.role, step = plain, w.step(0, snapshot.PoolItems, nil)
	case s.role != plain:
		key.role = w.roleOfPart(p, s.role)
	case key.via == nil:
		if key.via = w.dynamicType(p.before(), false); key.via == nil {
			key.via, key.fit = w.plainSlice(p, o), guessed
		}
	case key.via.Kind == gotype.Interface:
		key.via = w.dynamicType(p.before(), true)
	}
	if key.role == plain {
		if key.via != nil && key.via.Kind == gotype.Func {
			key.via = w.closureType(o)
		}
		// What only seemed to be an interface must fit well.
		if key.via == nil || !key.fitTo(o, p.word(0)-o.base) || s.via == nil && key.fit == partly {
			return nil, step
		}
	}
	if s.last == nil || s.last.shapeKey != key {
		s.last = w.shape(key)
	}
	return s.last, step
}

// fitTo completes the key for a reference that points at offset in o. It reports false if it says nothing.
func (key *shapeKey) fitTo(o object, offset uint64) bool {
	pointers := o.memory.Data != nil
	switch elem := key.via.Parts().Elem; key.via.Kind {
	case gotype.Map:
		key.role = mapHeader
		return offset == 0 && o.size == mapHeaderSize
	case gotype.Chan:
		key.role = channel
		return offset == 0
	case gotype.String:
		key.fit = sliced
		return !pointers
	case gotype.Slice:
		key.fit = min(key.fit, sliced)
		return elem != nil && elem.Size > 0 && (!pointers || elem.Kind != gotype.Scalar && offset%elem.Size == 0)
	case gotype.Pointer:
		if elem == nil || offset > o.size || elem.Size > o.size-offset {
			return false
		}
		const tiny = 16 // the allocator packs smaller objects without pointers into one of this size
		if !fills(elem.Size, o.size) || offset > 0 && (pointers || o.size != tiny) {
			key.fit = partly
		}
		if pointers {
			key.offset = offset
		}
		return key.offset < 8*mostCachedWords
	}
	return false
}

// fills reports whether the allocator could have rounded size up to room. No size class wastes a fifth.
func fills(size, room uint64) bool { return size <= room && (room-size < 16 || size >= room-room/5) }

// dynamicType gives the reference that an interface holds, from its first word. It gives nil
// if that is not a type or a table of methods, as when it only might be an interface.
func (w *walker) dynamicType(word uint64, surely bool) *gotype.Type {
	types := w.program.Types
	if word == 0 || word%8 != 0 {
		return nil
	}
	// Tables that are made while the program runs lie far above the heap. Each try is a system call.
	const lowestMapping, highestMapping, mostTries = 1 << 40, 1 << 48, 10_000
	linked := types.Linked(word)
	if !linked && (word < lowestMapping && !surely || word >= highestMapping) {
		return nil
	}
	if t, ok := w.dynamic[word]; ok {
		return t
	}
	if span, _ := w.index.Find(word); !linked && (span != nil || w.strayWords > mostTries) {
		return nil
	}
	addr := word
	if table, _ := w.program.Bytes(word, 16); types.Linked(table.Word(word)) {
		if wanted := types.At(table.Word(word)); wanted != nil && wanted.Kind == gotype.Interface {
			addr = table.Word(word + 8)
		}
	}
	var via *gotype.Type
	switch {
	case !types.Linked(addr) || types.At(addr) == nil:
		if !linked {
			w.strayWords++
		}
	case types.At(addr).Direct:
		via = w.slotIn(0, types.At(addr).Type, 0).via
	default:
		via = w.referenceTo(types.At(addr).Type, gotype.Interface)
	}
	w.dynamic[word] = via
	return via
}

// closureType describes a closure by its function, whose address comes first. It gives nil for anything else.
func (w *walker) closureType(o object) *gotype.Type {
	code := o.memory.Word(o.base)
	if !w.program.Modules[0].Text.Holds(code) {
		return nil
	}
	t, ok := w.closures[code]
	if f := w.program.FuncAt(code); !ok && f != nil && f.Start == code {
		name := "closure " + gotype.ShortName(f.Name)
		captured := gotype.New(name, o.size, gotype.Struct, gotype.Parts{Fields: w.captured(f, o)})
		t = w.referenceTo(captured, gotype.Interface)
	}
	w.closures[code] = t
	return t
}

// captured settles, from one closure, which of its variables it holds itself and which it points to.
func (w *walker) captured(f *goprog.Func, o object) []gotype.Field {
	fields := w.program.Captured(f)
	slices.SortFunc(fields, func(a, b gotype.Field) int { return cmp.Compare(a.Offset, b.Offset) })
	for i := range fields {
		field, end := &fields[i], o.size
		if i+1 < len(fields) {
			end = fields[i+1].Offset
		}
		name, indirect := strings.CutPrefix(field.Name, "&")
		value := field.Type.Parts().Elem
		if field.Name = name; !indirect || value == nil {
			continue
		}
		span, _ := w.index.Find(o.memory.Word(o.base + field.Offset))
		if field.Offset+value.Size <= end && (span == nil || !fills(value.Size, span.ObjectSize) ||
			value.Size == 8 && span.ObjectSize > 8) {
			field.Type = value
		}
	}
	return fields
}

// plainSlice gives the type of a slice without pointers, if a pointer of unknown type is followed
// by a length, and by a capacity that reaches the end of its object. Otherwise it gives nil.
func (w *walker) plainSlice(p pointer, o object) *gotype.Type {
	// Any two numbers would pass for a slice of wider values, unless they are many and fit to the page.
	const fewestBytes, fewestValues, page = 16, 1 << 12, 8 << 10
	length, capacity, left := p.word(8), p.word(16), o.base+o.size-p.word(0)
	switch {
	case o.memory.Data != nil || length > capacity || capacity < fewestBytes || capacity > left:
		return nil
	case !fills(capacity, left) && (capacity < fewestValues || left%capacity >= page):
		return nil
	}
	size := left / capacity
	if w.plainSlices[size] == nil {
		name := fmt.Sprintf("(slices of %d-byte values)", size)
		if size == 1 {
			name = "[]uint8"
		}
		elem := gotype.New("", size, gotype.Scalar, gotype.Parts{})
		w.plainSlices[size] = gotype.New(name, 24, gotype.Slice, gotype.Parts{Elem: elem})
	}
	return w.plainSlices[size]
}

// settle gives the shape by which to scan an object. Where pointers have not told its
// type, the allocator's record or the look of its words may.
func (w *walker) settle(n *Node, o object) *shape {
	sh := w.all[n.Shape]
	if o.span == nil || sh.fit == settled {
		return sh
	}
	key := shapeKey{fit: guessed}
	switch t := w.heap.TypeOf(o.span, o.base-o.span.Header); {
	case t != nil && sh.fit > partly && sh.role == plain && sh.elem != nil &&
		(sh.elem.Size == t.Size || t.Kind == gotype.Array):
		return sh
	case t != nil && isGroup(t) && (sh.role != mapGroups || sh.elem == nil):
		key = shapeKey{via: w.mapWith(t), role: mapGroups, fit: settled}
	case t != nil && sh.role == plain && fills(t.Size, o.size):
		key = shapeKey{via: w.referenceTo(t, gotype.Pointer), fit: settled}
	case t != nil && sh.role == plain:
		key = shapeKey{via: w.referenceTo(t, gotype.Slice), fit: settled}
	case sh.fit > partly:
		return sh
	default:
		if key.via, key.role = w.recognize(o, sh); key.via == nil {
			return sh
		}
	}
	sh = w.shape(key)
	n.Shape = sh.id
	return sh
}

// recognize knows an object by its words.
func (w *walker) recognize(o object, known *shape) (*gotype.Type, role) {
	if t := w.closureType(o); t != nil {
		return t, plain
	}
	if t := w.recognizeMap(o); t != nil {
		return t, mapHeader
	}
	if t, role := w.recognizeChannel(o); t != nil {
		return t, role
	}
	if known.elem != nil && known.offset == 0 {
		if t := w.inferType(o, known.elem); t != nil {
			return t, plain
		}
	}
	return w.inferType(o, nil), plain
}

func (w *walker) recognizeChannel(o object) (*gotype.Type, role) {
	if !fills(w.program.Field("hchan").Size, o.size) {
		return nil, plain
	}
	data := o.memory.Part(o.base, o.size).Data
	field := func(name string) uint64 { return w.program.Field("hchan." + name).In(data) }
	if addr := field("elemtype"); w.program.Types.Linked(addr) && field("qcount") <= field("dataqsiz") {
		if elem := w.program.Types.At(addr); elem != nil && elem.Size == field("elemsize") {
			return w.referenceTo(elem.Type, gotype.Chan), channel
		}
	}
	return nil, plain
}
