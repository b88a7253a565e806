package gotype

import (
	"debug/dwarf"
	"encoding/binary"
	"strings"

	"github.com/gctriage/gctriage/internal/capture/process"
)

type function struct {
	at   dwarf.Offset
	unit *dwarf.Entry
}

// A Local is a variable in a stack frame, or a piece of one: the compiler may keep
// the fields of a struct or slice apart.
type Local struct {
	Name string
	Type *Type
	// Offset counts from the caller's stack pointer, which DWARF calls the CFA.
	Offset int64
	// From and Size give the piece, within Type.
	From, Size uint64
}

// variables calls visit with each variable of the function at entry, those of inlined calls too.
func (d *DWARF) variables(entry uint64, visit func(e *dwarf.Entry, name string, t *Type)) {
	f, ok := d.functions[entry]
	if !ok {
		return
	}
	e, r := d.entry(f.at)
	for depth := 1; e.Children && depth > 0; {
		child, _ := r.Next()
		switch {
		case child == nil:
			return
		case child.Tag == 0:
			depth--
		case child.Children:
			depth++
		case child.Tag == dwarf.TagVariable || child.Tag == dwarf.TagFormalParameter:
			declared := child
			if origin := value[dwarf.Offset](child, dwarf.AttrAbstractOrigin); origin != 0 {
				declared, _ = d.entry(origin)
			}
			if t := d.typeOf(declared, dwarf.AttrType); t != nil {
				visit(child, value[string](declared, dwarf.AttrName), t)
			}
		}
	}
}

// Captured lists what a closure holds, by offset from its start. Go 1.23 began to record that.
// A field "&x" is a pointer to x or, wrongly, x itself.
func (d *DWARF) Captured(entry uint64) (fields []Field) {
	d.variables(entry, func(e *dwarf.Entry, name string, t *Type) {
		if offset := value[int64](e, attrClosureOffset); offset > 0 {
			fields = append(fields, Field{name, uint64(offset), t})
		}
	})
	return fields
}

// Locals lists each variable of the function at entry with no Size, and then its pieces that are in the frame at pc.
func (d *DWARF) Locals(entry, pc uint64) (locals []Local) {
	d.variables(entry, func(e *dwarf.Entry, name string, t *Type) {
		place := value[[]byte](e, dwarf.AttrLocation)
		if list, ok := e.Val(dwarf.AttrLocation).(int64); ok {
			place = d.placeAt(d.functions[entry].unit, uint64(list), pc)
		}
		// "&x" is a pointer to an x that has moved to the heap.
		l := Local{Name: strings.TrimPrefix(name, "&"), Type: t}
		locals = appendPieces(append(locals, l), l, &cursor{data: place})
	})
	return locals
}

// appendPieces reads the few operations that the Go compiler writes.
func appendPieces(locals []Local, l Local, place *cursor) []Local {
	const opRegister, opFrameOffset, opPiece, opFrameBase = 0x90, 0x91, 0x93, 0x9c
	inFrame := false
	for len(place.data) > 0 {
		switch place.fixed(1) {
		case opFrameBase:
			l.Offset, inFrame = 0, true
		case opFrameOffset:
			l.Offset, inFrame = place.signed(), true
		case opRegister:
			place.unsigned()
		case opPiece:
			if l.Size = place.unsigned(); inFrame {
				locals = append(locals, l)
			}
			l.From, inFrame = l.From+l.Size, false
		}
	}
	if l.Size = l.Type.Size; inFrame {
		locals = append(locals, l)
	}
	return locals
}

func (d *DWARF) section(name string) []byte {
	if _, ok := d.sections[name]; !ok {
		d.sections[name] = nil
		if s := d.file.Section(name); s != nil {
			d.sections[name], _ = s.Data() // without it, locals go unnamed
		}
	}
	return d.sections[name]
}

// placeAt finds the entry for pc in a location list, which package dwarf does not read.
func (d *DWARF) placeAt(unit *dwarf.Entry, list, pc uint64) []byte {
	base := value[uint64](unit, dwarf.AttrLowpc)
	addresses, version5 := unit.Val(dwarf.AttrAddrBase).(int64)
	if !version5 {
		c := cursor{data: d.section(".debug_loc")}
		for c.take(list); len(c.data) > 0; {
			switch from, to := c.fixed(8), c.fixed(8); {
			case from == 0 && to == 0:
				return nil
			case from == ^uint64(0):
				base = to
			default:
				if place := c.take(c.fixed(2)); base+from <= pc && pc < base+to {
					return place
				}
			}
		}
		return nil
	}
	const baseByIndex, offsetPair = 1, 4
	c := cursor{data: d.section(".debug_loclists")}
	for c.take(list); ; {
		switch c.fixed(1) {
		case baseByIndex:
			base = process.Range{Data: d.section(".debug_addr")}.Word(uint64(addresses) + 8*c.unsigned())
		case offsetPair:
			from, to := c.unsigned(), c.unsigned()
			if place := c.take(c.unsigned()); base+from <= pc && pc < base+to {
				return place
			}
		default:
			return nil
		}
	}
}

// A cursor reads numbers, and gives zeros past the end.
type cursor struct{ data []byte }

func (c *cursor) take(n uint64) (taken []byte) {
	n = min(n, uint64(len(c.data)))
	taken, c.data = c.data[:n], c.data[n:]
	return taken
}

func (c *cursor) fixed(size uint64) uint64 {
	var word [8]byte
	copy(word[:], c.take(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (c *cursor) unsigned() uint64 {
	v, n := binary.Uvarint(c.data)
	c.take(uint64(max(n, 1)))
	return v
}

// signed reads LEB128, whose highest bit is the sign.
func (c *cursor) signed() int64 {
	before := len(c.data)
	v := c.unsigned()
	unused := max(0, 64-7*(before-len(c.data)))
	return int64(v) << unused >> unused
}
