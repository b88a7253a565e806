// Package layout turns keys and values into pointer-free bytes and back. It
// inspects a type once, by reflection, and then works by field offsets.
package layout

import (
	"fmt"
	"reflect"
	"time"
)

// A span is a run of bytes within a Go value.
type span struct{ start, end int }

func (s span) len() int { return s.end - s.start }

// A leaf is a part of a type that is stored in one way.
type leaf struct {
	span
	kind leafKind
}

type leafKind int

const (
	plainLeaf leafKind = iota // no pointers: copied as it is
	floatLeaf                 // in keys only, where -0 must equal +0
	stringLeaf
	blobLeaf // a byte slice
	zoneLeaf // the *time.Location within a time.Time
)

// A walker lists the leaves of a type in order of their offsets.
type walker struct {
	// key asks for exactly the bytes that == compares: no padding, no blank
	// fields, and nothing that holds a pointer.
	key    bool
	leaves []leaf
}

var (
	timeType = reflect.TypeFor[time.Time]()
	zoneType = reflect.TypeFor[*time.Location]()
)

// walk adds the leaves of a t that lies at offset. Path names it in errors.
func (w *walker) walk(t reflect.Type, offset int, path string) error {
	whole := span{offset, offset + int(t.Size())}
	switch kind := t.Kind(); {
	case kind >= reflect.Bool && kind <= reflect.Uintptr:
		w.add(plainLeaf, whole)
	case kind >= reflect.Float32 && kind <= reflect.Complex128:
		w.addFloats(kind, whole)
	case kind == reflect.Array:
		return w.walkArray(t, offset, path)
	case kind == reflect.Struct && (!w.key || !t.ConvertibleTo(timeType)):
		return w.walkStruct(t, offset, path)
	case w.key:
		return fmt.Errorf("%s has type %s, which holds a pointer; use an integer, a string, or a struct of numbers, bools and arrays", path, t)
	case kind == reflect.String:
		w.add(stringLeaf, whole)
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		w.add(blobLeaf, whole)
	default:
		return fmt.Errorf("%s has type %s, which cannot be stored; %s", path, t, alternative(kind))
	}
	return nil
}

func alternative(refused reflect.Kind) string {
	switch refused {
	case reflect.Pointer:
		return "store the value itself, or a key to it"
	case reflect.Slice, reflect.Map:
		return "use an array, or keep its elements as rows of a flat.Groups"
	default:
		return "use numbers, bools, strings, byte slices, time.Time, and arrays and structs of these"
	}
}

func (w *walker) walkStruct(t reflect.Type, offset int, path string) error {
	isTime := t.ConvertibleTo(timeType)
	for field := range t.Fields() {
		start, name := offset+int(field.Offset), path+"."+field.Name
		var err error
		switch {
		case isTime && field.Type == zoneType:
			w.add(zoneLeaf, span{start, start + int(zoneType.Size())})
		case w.key && field.Name == "_":
			ignored := walker{key: true}
			err = ignored.walk(field.Type, start, name)
		default:
			err = w.walk(field.Type, start, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) walkArray(t reflect.Type, offset int, path string) error {
	element := walker{key: w.key}
	if err := element.walk(t.Elem(), 0, path+"[i]"); err != nil || len(element.leaves) == 0 {
		return err
	}
	size := int(t.Elem().Size())
	if first := element.leaves[0]; first.kind == plainLeaf && first.len() == size {
		w.add(plainLeaf, span{offset, offset + int(t.Size())})
		return nil
	}
	for i := range t.Len() {
		base := offset + i*size
		for _, l := range element.leaves {
			w.add(l.kind, span{base + l.start, base + l.end})
		}
	}
	return nil
}

func (w *walker) addFloats(kind reflect.Kind, s span) {
	switch {
	case !w.key:
		w.add(plainLeaf, s)
	case kind == reflect.Complex64 || kind == reflect.Complex128:
		middle := s.start + s.len()/2
		w.add(floatLeaf, span{s.start, middle})
		w.add(floatLeaf, span{middle, s.end})
	default:
		w.add(floatLeaf, s)
	}
}

// add appends a leaf, joining plain neighbours so that one copy moves both. In
// a value the join takes in the padding between them; every pointer is a leaf
// of its own, so none can lie there.
func (w *walker) add(kind leafKind, s span) {
	if s.len() == 0 {
		return
	}
	if n := len(w.leaves); n > 0 && kind == plainLeaf {
		if last := &w.leaves[n-1]; last.kind == plainLeaf && (!w.key || last.end == s.start) {
			last.end = s.end
			return
		}
	}
	w.leaves = append(w.leaves, leaf{s, kind})
}

// rootName starts the path by which an error names a field.
func rootName(role string, t reflect.Type) string {
	if t.Name() == "" || t.Kind() != reflect.Struct {
		return role
	}
	return role + " " + t.Name()
}
