package walk

import (
	"strings"

	"github.com/gctriage/gctriage/internal/capture/gotype"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

// A fit says how well a shape is known to describe an object.
type fit uint8

const (
	unknown fit = iota
	partly      // a pointer to a part of it
	guessed     // from the look of its words
	sliced      // a slice or string of it, which may be of an array within a struct
	exactly
	settled // the runtime's own word
)

// A role says which part of a built-in container an object is.
type role uint8

const (
	plain role = iota
	mapHeader
	mapDirectory // from Go 1.24, as is mapTable
	mapTable
	mapGroups // buckets, before Go 1.24
	mapOverflow
	channel
	channelBuffer
	poolPart
)

// A shape is a way to read an object.
type shape struct {
	shapeKey
	id ShapeID
	// elem is the type of the object, or of each of its elements. It may be nil.
	elem     *gotype.Type
	repeated bool
	slots    []*slot // by word of elem, as they are asked for
}

type shapeKey struct {
	// via is the type of a reference to it: a pointer, slice, string, map or channel. It may be nil.
	via  *gotype.Type
	role role
	fit  fit
	// offset is where, in the object, via points.
	offset uint64
	// old is for the part of an array that is outside its slice.
	old bool
}

// beats reports whether sh says more of an object than other.
func (sh *shape) beats(other *shape) bool {
	if sh.fit != other.fit {
		return sh.fit > other.fit
	}
	if other.via == anyChannel {
		return sh != other
	}
	// A pointer to a struct's first field also points to its start.
	return sh.role == plain && other.role == plain && !sh.repeated &&
		sh.elem != nil && other.elem != nil && sh.elem.Size > other.elem.Size
}

type shapes struct {
	all   []*shape // by ID
	byKey map[shapeKey]*shape
	// made has the types that the program lacks, by what they are made of.
	made        map[madeKey]*gotype.Type
	dynamic     map[uint64]*gotype.Type // by an interface's first word
	closures    map[uint64]*gotype.Type // by their code
	mapsByGroup map[*gotype.Type]*gotype.Type
	plainSlices map[uint64]*gotype.Type // by the size of an element
	// strayWords counts the words outside the executable that were tried in vain as an interface's first.
	strayWords int

	// untyped is a pointer that nothing is known of, and only such a one that is a variable's only.
	untyped, only, inPool slot
}

func (w *walker) initShapes() {
	w.byKey, w.made = map[shapeKey]*shape{}, map[madeKey]*gotype.Type{}
	w.dynamic, w.closures = map[uint64]*gotype.Type{}, map[uint64]*gotype.Type{}
	w.plainSlices = map[uint64]*gotype.Type{}
	w.shape(shapeKey{})
	w.untyped = slot{step: w.intern(Step{Unnamed: true})}
	w.inPool = slot{role: poolPart}
}

func (w *walker) shape(key shapeKey) *shape {
	if sh := w.byKey[key]; sh != nil {
		return sh
	}
	sh := &shape{shapeKey: key, id: ShapeID(len(w.all))}
	var public Shape
	if via := key.via; via != nil {
		public = Shape{Held: via.Name, Name: via.Name, Typed: key.fit > partly && !strings.HasPrefix(via.Name, "(")}
		switch elem := via.Parts().Elem; {
		case key.role == mapGroups:
			sh.elem, sh.repeated = via.Parts().Group, true
		case key.role == channelBuffer, via.Kind == gotype.Slice:
			sh.elem, sh.repeated = elem, true
		case via.Kind == gotype.Pointer && elem != nil:
			sh.elem, public.Name = elem, elem.Name
			if public.Linkable = elem.Kind == gotype.Struct && public.Typed; elem.Kind == gotype.Array {
				sh.elem, sh.repeated = elem.Parts().Elem, true
			}
		}
		if key.role == mapHeader || key.role == plain && via.Kind == gotype.Slice {
			public.Flat = flatFor(via)
		}
	}
	if sh.elem != nil && sh.elem.Size == 0 {
		sh.elem = nil
	}
	w.all, w.Shapes, w.byKey[key] = append(w.all, sh), append(w.Shapes, public), sh
	return sh
}

type madeKey struct {
	elem *gotype.Type
	kind gotype.Kind
}

// referenceTo makes a pointer, slice or channel type. With Interface, it is the
// pointer by which an interface holds an elem, which the source does not show.
func (w *walker) referenceTo(elem *gotype.Type, kind gotype.Kind) *gotype.Type {
	key := madeKey{elem, kind}
	if t := w.made[key]; t != nil {
		return t
	}
	prefix := map[gotype.Kind]string{gotype.Pointer: "*", gotype.Slice: "[]", gotype.Chan: "chan "}[kind]
	if kind == gotype.Interface {
		kind = gotype.Pointer
	}
	w.made[key] = gotype.New(prefix+elem.Name, 8, kind, gotype.Parts{Elem: elem})
	return w.made[key]
}

// A slot is a place for a pointer within a shape.
type slot struct {
	step StepID
	// via is the type of the pointer, or of the interface or func that it is part of. It may be nil.
	via *gotype.Type
	// role is that of the object that it points to, if the slot is inside a container.
	role      role
	postponed bool
	// last is the shape that it last led to.
	last *shape
}

// mostCachedWords keeps a huge struct's table of slots small.
const mostCachedWords = 1 << 13

// slotAt says what the word at offset is, in an object of that shape.
func (w *walker) slotAt(sh *shape, offset uint64) *slot {
	switch {
	case sh.role == poolPart:
		return &w.inPool
	case sh.role == mapDirectory, sh.role == mapOverflow:
		offset = 0 // all its pointers are alike
	case sh.role != plain && !sh.repeated:
	case sh.elem == nil || offset < sh.offset:
		return &w.untyped
	case sh.repeated:
		offset %= sh.elem.Size
	case offset-sh.offset >= sh.elem.Size:
		return &w.untyped
	default:
		offset -= sh.offset
	}
	word := offset / 8
	if word < uint64(len(sh.slots)) && sh.slots[word] != nil {
		return sh.slots[word]
	}
	s := w.newSlot(sh, offset)
	if word < mostCachedWords {
		sh.slots = append(sh.slots, make([]*slot, max(0, int(word)+1-len(sh.slots)))...)
		sh.slots[word] = s
	}
	return s
}

func (w *walker) newSlot(sh *shape, offset uint64) *slot {
	switch sh.role {
	case plain:
		if sh.old {
			return w.slotIn(w.step(0, snapshot.OldElements, sh.elem), sh.elem, offset)
		} else if sh.repeated {
			return w.slotIn(w.step(0, snapshot.Elements, sh.elem), sh.elem, offset)
		}
		return w.slotIn(0, sh.elem, offset)
	case channelBuffer:
		return w.slotIn(w.step(0, snapshot.ChannelBuffer, sh.elem), sh.elem, offset)
	case channel:
		// The goroutines that wait on it hold their own records, which lead to other channels.
		s := &slot{via: sh.via, postponed: offset >= w.program.Field("hchan.recvq").Offset}
		if s.role = channelBuffer; offset != w.program.Field("hchan.buf").Offset {
			s.via, s.role = nil, plain
		}
		return s
	}
	return w.slotInMap(sh, offset)
}

// slotIn finds the pointer at offset in a t, naming each field and array on the way after step.
func (w *walker) slotIn(step StepID, t *gotype.Type, offset uint64) *slot {
	for range gotype.DeepestNesting {
		switch t.Kind {
		case gotype.Array:
			if t = t.Parts().Elem; t == nil || t.Size == 0 {
				return &w.untyped
			}
			step, offset = w.step(step, snapshot.Elements, t), offset%t.Size
		case gotype.Struct:
			if target := atomicTarget(t); target != nil {
				return &slot{step: step, via: target}
			} else if t.Name == "runtime.maybeTraceableChan" { // what a goroutine waits on, from Go 1.26
				return &slot{step: step, via: anyChannel}
			}
			f, ok := fieldAt(t, offset)
			if !ok {
				return &w.untyped
			}
			step, t, offset = w.step(step, "."+f.Name, f.Type), f.Type, offset-f.Offset
		case gotype.Scalar:
			return &w.untyped // the shape is wrong, or is of another part of the object
		case gotype.UnsafePointer:
			return &slot{step: step}
		default:
			if offset != 0 && (t.Kind != gotype.Interface || offset != 8) {
				return &w.untyped
			}
			return &slot{step: step, via: t}
		}
	}
	return &w.untyped
}

var anyChannel = gotype.New("chan", 8, gotype.Chan, gotype.Parts{})

func fieldAt(t *gotype.Type, offset uint64) (gotype.Field, bool) {
	for _, f := range t.Parts().Fields {
		if f.Offset <= offset && offset-f.Offset < f.Type.Size {
			return f, true
		}
	}
	return gotype.Field{}, false
}

// atomicTarget gives *T for an atomic.Pointer[T], which begins with a [0]*T and keeps an unsafe.Pointer.
func atomicTarget(t *gotype.Type) *gotype.Type {
	fields := t.Parts().Fields
	if t.Size != 8 || len(fields) < 2 || fields[0].Type.Kind != gotype.Array || fields[0].Type.Size != 0 {
		return nil
	}
	if target := fields[0].Type.Parts().Elem; target != nil && target.Kind == gotype.Pointer {
		return target
	}
	return nil
}
