package gotype

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"strings"
)

// Go's own attributes, from cmd/internal/dwarf.
const (
	attrKind          dwarf.Attr = 0x2900
	attrKey           dwarf.Attr = 0x2901
	attrElem          dwarf.Attr = 0x2902
	attrClosureOffset dwarf.Attr = 0x2907 // from Go 1.23
)

// DWARF is an executable's debugging information. Its addresses are the linker's.
type DWARF struct {
	// Constants holds those of package runtime.
	Constants map[string]int64

	file      *elf.File
	data      *dwarf.Data
	types     map[dwarf.Offset]*Type
	structs   map[string]dwarf.Offset // of package runtime
	globals   map[uint64]dwarf.Offset // their types
	functions map[uint64]function
	sections  map[string][]byte
}

// ReadDWARF indexes the Go part of an executable's DWARF.
func ReadDWARF(file *elf.File) (*DWARF, error) {
	data, err := file.DWARF()
	if err != nil {
		return nil, err
	}
	d := &DWARF{
		Constants: map[string]int64{}, file: file, data: data, types: map[dwarf.Offset]*Type{},
		structs: map[string]dwarf.Offset{}, globals: map[uint64]dwarf.Offset{}, functions: map[uint64]function{},
		sections: map[string][]byte{},
	}
	var unit *dwarf.Entry
	for r := data.Reader(); ; {
		e, err := r.Next()
		if e == nil {
			return d, err
		}
		const languageGo = 0x16
		if e.Tag == dwarf.TagCompileUnit && e.Val(dwarf.AttrLanguage) == int64(languageGo) {
			unit = e
			continue
		}
		d.index(e, unit)
		r.SkipChildren()
	}
}

// value gives an attribute, or the zero value.
func value[T any](e *dwarf.Entry, attr dwarf.Attr) T {
	v, _ := e.Val(attr).(T)
	return v
}

func (d *DWARF) index(e, unit *dwarf.Entry) {
	name := value[string](e, dwarf.AttrName)
	inRuntime := strings.HasPrefix(name, "runtime.")
	switch {
	case e.Tag == dwarf.TagStructType && inRuntime:
		d.structs[name] = e.Offset
	case e.Tag == dwarf.TagConstant && inRuntime:
		d.Constants[name] = value[int64](e, dwarf.AttrConstValue)
	case e.Tag == dwarf.TagSubprogram && unit != nil:
		d.functions[value[uint64](e, dwarf.AttrLowpc)] = function{e.Offset, unit}
	case e.Tag == dwarf.TagVariable:
		const opAddress = 0x03
		if place := value[[]byte](e, dwarf.AttrLocation); len(place) == 9 && place[0] == opAddress {
			d.globals[binary.LittleEndian.Uint64(place[1:])] = value[dwarf.Offset](e, dwarf.AttrType)
		}
	}
}

// RuntimeStruct gives a struct such as "runtime.mspan", or nil.
func (d *DWARF) RuntimeStruct(name string) *Type { return d.typeAt(d.structs[name]) }

// Global gives the type of the variable at addr, or nil.
func (d *DWARF) Global(addr uint64) *Type { return d.typeAt(d.globals[addr]) }

// entry gives a reader that stands at the entry's first child.
func (d *DWARF) entry(at dwarf.Offset) (*dwarf.Entry, *dwarf.Reader) {
	r := d.data.Reader()
	r.Seek(at)
	if e, _ := r.Next(); e != nil {
		return e, r
	}
	return &dwarf.Entry{}, r // a damaged entry describes nothing
}

func (d *DWARF) typeOf(e *dwarf.Entry, attr dwarf.Attr) *Type {
	return d.typeAt(value[dwarf.Offset](e, attr))
}

func (d *DWARF) typeAt(at dwarf.Offset) *Type {
	if t, ok := d.types[at]; ok || at == 0 {
		return t
	}
	d.types[at] = nil // ends a loop of aliases
	e, _ := d.entry(at)
	kind := kindOf(uint8(value[int64](e, attrKind)))
	if e.Tag == dwarf.TagTypedef && kind == Scalar {
		d.types[at] = d.typeOf(e, dwarf.AttrType)
		return d.types[at]
	}
	// What the linker makes up for the inside of maps has no Go kind.
	switch {
	case e.Tag == dwarf.TagPointerType && e.Val(dwarf.AttrType) == nil:
		kind = UnsafePointer
	case e.Tag == dwarf.TagPointerType:
		kind = Pointer
	case e.Tag == dwarf.TagArrayType:
		kind = Array
	case e.Tag == dwarf.TagStructType && kind == Scalar:
		kind = Struct
	}
	t := &Type{Name: ShortName(value[string](e, dwarf.AttrName)), Kind: kind}
	switch kind {
	case Pointer, UnsafePointer, Map, Chan, Func:
		t.Size = 8
	case Interface:
		t.Size = 16
	default:
		t.Size = uint64(value[int64](e, dwarf.AttrByteSize))
	}
	t.load = func() Parts { return d.parts(kind, at) }
	d.types[at] = t
	return t
}

func (d *DWARF) parts(kind Kind, at dwarf.Offset) (p Parts) {
	e, children := d.entry(at)
	switch kind {
	case Pointer, Array:
		p.Elem = d.typeOf(e, dwarf.AttrType)
	case Slice, Chan:
		p.Elem = d.typeOf(e, attrElem)
	case Map:
		p.Key, p.Elem, p.Group = d.typeOf(e, attrKey), d.typeOf(e, attrElem), groupOf(d.typeOf(e, dwarf.AttrType))
	case Struct:
		for e.Children {
			member, _ := children.Next()
			if member == nil || member.Tag == 0 {
				break
			}
			if t := d.typeOf(member, dwarf.AttrType); t != nil {
				offset := uint64(value[int64](member, dwarf.AttrDataMemberLoc))
				p.Fields = append(p.Fields, Field{value[string](member, dwarf.AttrName), offset, t})
			}
		}
	}
	return p
}

// groupOf finds a map's buckets or groups, from the pointer to its header.
func groupOf(header *Type) *Type {
	follow := func(t *Type, path ...string) *Type {
		for _, step := range path {
			if t == nil {
				return nil
			} else if step == "*" {
				t = t.Parts().Elem
			} else {
				field, _ := t.Field(step)
				t = field.Type
			}
		}
		return t
	}
	if bucket := follow(header, "*", "buckets", "*"); bucket != nil {
		return bucket
	}
	return follow(header, "*", "dirPtr", "*", "*", "groups.data", "*")
}
