package gotype

import (
	"encoding/binary"

	"github.com/gctriage/gctriage/internal/base/gc"

	"github.com/gctriage/gctriage/internal/capture/process"
)

// The layout of internal/abi.Type and of what follows it for each kind. It has been the same since Go 1.19.
const (
	sizeAt, pointerBytesAt, flagsAt, alignAt, kindAt, maskAt, nameAt = 0, 8, 20, 21, 23, 32, 40
	commonSize                                                       = 48

	extraStarFlag = 1 << 1
	// A large type has no mask. Until Go 1.23 its kind says so, and the allocator makes
	// a copy that has one and this flag. From then on the flag says so.
	maskFlag       = 1 << 4
	directBit      = 1 << 5 // in the kind, and from Go 1.26 in the flags
	maskProgramBit = 1 << 6 // in the kind, until Go 1.23
)

// No real type comes near these.
const largestType, mostFields, longestName = 1 << 40, 1 << 14, 1 << 16

// An Area is where one module of a program keeps its descriptors. Their names count from its start.
type Area struct{ Start, End uint64 }

// Descriptors reads the runtime's own account of types, which stripping leaves in place.
type Descriptors struct {
	memory  process.Memory
	areas   []Area
	known   map[uint64]*Descriptor
	version gc.Version
}

// A Descriptor is a type with what the collector knows of it.
type Descriptor struct {
	*Type
	// PointerBytes is the length of the part that may hold pointers.
	PointerBytes uint64
	// Direct says that an interface holds a value of this type itself, not a pointer to it.
	Direct bool
	// MaskAddr is where a bit for each word of PointerBytes marks the pointers. It is 0 for
	// a large type, whose pointers follow from its parts.
	MaskAddr uint64
}

// NewDescriptors reads from memory that includes the executable's.
func NewDescriptors(memory process.Memory, areas []Area, version gc.Version) *Descriptors {
	return &Descriptors{memory: memory, version: version, areas: areas, known: map[uint64]*Descriptor{}}
}

// read gives nothing where memory cannot be read.
func (d *Descriptors) read(addr, size uint64) process.Range {
	r := process.Range{Addr: addr, Data: make([]byte, size)}
	if d.memory.Read(r) != nil {
		return process.Range{}
	}
	return r
}

// Linked reports whether addr is where the linker puts descriptors, among other constant data.
func (d *Descriptors) Linked(addr uint64) bool { return d.areaOf(addr) != nil }

func (d *Descriptors) areaOf(addr uint64) *Area {
	for i, area := range d.areas {
		if area.Start <= addr && addr < area.End {
			return &d.areas[i]
		}
	}
	return nil
}

// At gives the descriptor at addr, or nil if what is there cannot be one. A type
// that reflect or the allocator made while the program ran has no name.
func (d *Descriptors) At(addr uint64) *Descriptor {
	found, ok := d.known[addr]
	if !ok {
		found = d.decode(addr)
		d.known[addr] = found
	}
	return found
}

func (d *Descriptors) decode(addr uint64) *Descriptor {
	r := d.read(addr, commonSize)
	size, pointerBytes := r.Word(addr+sizeAt), r.Word(addr+pointerBytesAt)
	if r.Data == nil || addr%8 != 0 || size > largestType || pointerBytes > size || pointerBytes%8 != 0 {
		return nil
	}
	flags, kind, align := r.Data[flagsAt], r.Data[kindAt], r.Data[alignAt]
	t := &Type{Size: size, Kind: kindOf(kind)}
	if area := d.areaOf(addr); area != nil {
		const lastKind = 26
		if kind&31 == 0 || kind&31 > lastKind || align == 0 || align > 8 || align&(align-1) != 0 {
			return nil
		}
		name := d.name(area.Start + uint64(binary.LittleEndian.Uint32(r.Data[nameAt:])))
		if name == "" {
			return nil
		} else if flags&extraStarFlag != 0 {
			name = name[1:]
		}
		t.Name = ShortName(name)
	}
	t.load = func() Parts { return d.parts(t, addr+commonSize) }
	found := &Descriptor{Type: t, PointerBytes: pointerBytes, Direct: (flags|kind)&directBit != 0}
	hasMask := flags&maskFlag == 0
	if d.version.Before(24) {
		hasMask = flags&maskFlag != 0 || kind&maskProgramBit == 0
	}
	if hasMask {
		found.MaskAddr = r.Word(addr + maskAt)
	}
	return found
}

// name reads a byte of flags, a length and the text.
func (d *Descriptors) name(addr uint64) string {
	length, width := binary.Uvarint(d.read(addr+1, 3).Data)
	if width <= 0 || length > longestName {
		return ""
	}
	return string(d.read(addr+1+uint64(width), length).Data)
}

func (d *Descriptors) typeAt(addr uint64) *Type {
	if found := d.At(addr); found != nil {
		return found.Type
	}
	return nil
}

// parts leaves out those that don't fit in whole, so that going through a damaged type comes to an end.
func (d *Descriptors) parts(whole *Type, addr uint64) (p Parts) {
	switch whole.Kind {
	case Pointer, Slice, Array, Chan:
		p.Elem = d.typeAt(d.read(addr, 8).Word(addr))
		if whole.Kind == Array && p.Elem != nil && p.Elem.Size > whole.Size && whole.Size > 0 {
			p.Elem = nil
		}
	case Map:
		r := d.read(addr, 24)
		p.Key, p.Elem, p.Group = d.typeAt(r.Word(addr)), d.typeAt(r.Word(addr+8)), d.typeAt(r.Word(addr+16))
	case Struct:
		r := d.read(addr, 24) // the package's path, and a slice of name, type and offset
		fields := d.read(r.Word(addr+8), 24*min(r.Word(addr+16), mostFields))
		for at, end := fields.Addr, uint64(0); at < fields.End(); at += 24 {
			t, offset := d.typeAt(fields.Word(at+8)), fields.Word(at+16)
			if t != nil && end <= offset && offset <= whole.Size && t.Size <= whole.Size-offset {
				p.Fields, end = append(p.Fields, Field{d.name(fields.Word(at)), offset, t}), offset+t.Size
			}
		}
	}
	return p
}

// An Entry is a place that looks like the descriptor of a type with pointers.
type Entry struct {
	Addr, Size, PointerBytes uint64
	Kind                     Kind
}

// Search looks through an Area's bytes. Nothing lists all the descriptors there. The result is not nil.
func Search(area process.Range) []Entry {
	found := []Entry{}
	for at := (area.Addr + 7) &^ 7; area.Holds(at, commonSize); at += 8 {
		b := area.Data[at-area.Addr:]
		if b[alignAt] != 8 || b[alignAt+1] != 8 || kindOf(b[kindAt]) == Scalar {
			continue
		}
		size, pointerBytes := area.Word(at+sizeAt), area.Word(at+pointerBytesAt)
		if 0 < pointerBytes && pointerBytes <= size {
			found = append(found, Entry{at, size, pointerBytes, kindOf(b[kindAt])})
		}
	}
	return found
}
