// Package gotype describes the types of another Go program, from its DWARF or from
// the descriptors that its runtime keeps. A type's parts are read when first asked for.
package gotype

import (
	"regexp"
	"strings"
)

// A Kind says how a type holds pointers.
type Kind uint8

// The kinds.
const (
	Scalar Kind = iota // no pointers, or unreadable
	Pointer
	UnsafePointer
	String
	Slice
	Array
	Struct
	Map
	Chan
	Func
	Interface
)

// kindOf takes a reflect.Kind, which both descriptors and DWARF give.
func kindOf(reflected uint8) Kind {
	return [32]Kind{
		17: Array, 18: Chan, 19: Func, 20: Interface, 21: Map, 22: Pointer, 23: Slice, 24: String, 25: Struct,
		26: UnsafePointer,
	}[reflected&31]
}

// DeepestNesting is far more structs and arrays within each other than a real type has.
// A damaged one may contain itself.
const DeepestNesting = 32

// A Type is not safe for concurrent use.
type Type struct {
	// Name has packages' names without their paths, as in source.
	Name string
	Size uint64
	Kind Kind

	parts Parts
	load  func() Parts
}

// Parts are the types within a type. Any may be nil in a damaged program.
type Parts struct {
	// Elem is what a pointer, slice, array, map or channel holds.
	Elem *Type
	// Key is a map's, and Group the bucket or group in which it stores eight entries.
	Key, Group *Type
	Fields     []Field
}

// A Field is part of a struct. Its Type is not nil.
type Field struct {
	Name   string
	Offset uint64
	Type   *Type
}

// New makes a type that the program does not describe.
func New(name string, size uint64, kind Kind, parts Parts) *Type {
	return &Type{Name: name, Size: size, Kind: kind, parts: parts}
}

// Parts gives the types within t.
func (t *Type) Parts() *Parts {
	if load := t.load; load != nil {
		t.load = nil
		t.parts = load()
	}
	return &t.parts
}

// Field follows a path such as "sched.sp", and gives the last field with its offset in t.
func (t *Type) Field(path string) (found Field, ok bool) {
	found.Type = t
next:
	for name := range strings.SplitSeq(path, ".") {
		for _, field := range found.Type.Parts().Fields {
			if field.Name == name {
				found = Field{name, found.Offset + field.Offset, field.Type}
				continue next
			}
		}
		return Field{}, false
	}
	return found, true
}

// A package's path ends at its last slash. A major version there is no part of its name.
var (
	majorVersion = regexp.MustCompile(`(/|%2e)v([2-9]|[1-9]\d+)\.`)
	directories  = regexp.MustCompile(`([\w.~%+-]+/)+`)
	jargon       = strings.NewReplacer("noalg.", "", "go.shape.", "", "interface {}", "any")
)

// ShortName takes the paths out of a name: "*example.com/shop/cart.Item" becomes "*cart.Item".
func ShortName(name string) string {
	if strings.Contains(name, "/") {
		name = majorVersion.ReplaceAllString(name, ".")
		name = directories.ReplaceAllString(name, "")
	}
	return jargon.Replace(name)
}
