package frozen

import (
	"math/bits"

	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/gotype"
)

// Pointers calls visit with the address of each word that the collector takes for a pointer in the
// object at base, as runtime/mbitmap.go finds them. It may stop once it is past end. The span must have Data.
// The result is the number of bytes up to the last of them, which the collector counts as scanned.
func (h *Heap) Pointers(s *Span, base, end uint64, visit func(at uint64)) (scanned uint64) {
	switch end = min(end, base+s.ObjectSize); {
	case h.bitmaps != nil:
		return h.pointersByArena(base, end, visit)
	case s.ObjectSize > largestWithoutHeader:
		return h.pointersByType(s, base, end, visit)
	}
	// A small object's bits are at the end of its span, before any of Green Tea's marks.
	const inlineMarks = 128
	at := s.End() - s.size/64
	if h.greenTea && s.ObjectSize >= 16 {
		at -= inlineMarks
	}
	word := (base - s.Addr) / 8
	at, shift := at+word/64*8, word%64
	mask := (s.Word(at)>>shift | s.Word(at+8)<<(64-shift)) & (1<<(s.ObjectSize/8) - 1)
	for rest := mask; rest != 0; rest &= rest - 1 {
		visit(base + 8*uint64(bits.TrailingZeros64(rest)))
	}
	return 8 * uint64(bits.Len64(mask))
}

// A typeMask is the pointers of one type.
type typeMask struct {
	*gotype.Descriptor
	bits []byte
}

// TypeOf gives the type that the allocator recorded for an object, or for each element of it. From Go 1.22
// it does that for those with pointers that are over 512 bytes. Otherwise it is nil.
func (h *Heap) TypeOf(s *Span, base uint64) *gotype.Type {
	if m := h.maskOf(s, base); m != nil && m.Descriptor != nil && m.Name != "" {
		return m.Type
	}
	return nil
}

// maskOf is nil for an object that has no type yet, and has no Descriptor if that can't be read.
func (h *Heap) maskOf(s *Span, base uint64) *typeMask {
	addr := s.largeType
	if s.Header > 0 {
		addr = s.Word(base)
	} else if !s.large {
		return nil
	}
	m, ok := h.masks[addr]
	if ok || addr == 0 {
		return m
	}
	m = &typeMask{}
	if t := h.Program.Types.At(addr); t != nil && t.Size > 0 && t.Size <= s.ObjectSize {
		size := (t.PointerBytes/8 + 7) / 8
		if t.MaskAddr == 0 {
			m.Descriptor, m.bits = t, make([]byte, size)
			m.mark(t.Type, 0, 0)
		} else if r, err := h.Program.Bytes(t.MaskAddr, size); err == nil {
			m.Descriptor, m.bits = t, r.Data
		}
	}
	h.masks[addr] = m
	return m
}

// mark sets the bits of a t at offset, as the runtime's buildGCMask does. It reports whether there were any.
func (m *typeMask) mark(t *gotype.Type, offset uint64, depth int) (found bool) {
	if t == nil || t.Size == 0 || offset >= m.PointerBytes || depth > gotype.DeepestNesting {
		return false
	}
	switch t.Kind {
	case gotype.Scalar:
		return false
	case gotype.Struct:
		for _, f := range t.Parts().Fields {
			found = m.mark(f.Type, offset+f.Offset, depth+1) || found
		}
		return found
	case gotype.Array:
		elem := t.Parts().Elem
		for at := offset; at < offset+t.Size && m.mark(elem, at, depth+1); at += elem.Size {
			found = true
		}
		return found
	case gotype.Interface:
		offset = min(offset+8, m.PointerBytes-8)
	}
	m.bits[offset/64] |= 1 << (offset / 8 % 8)
	return true
}

func (h *Heap) pointersByType(s *Span, base, end uint64, visit func(at uint64)) (scanned uint64) {
	m := h.maskOf(s, base)
	if m == nil {
		return 0
	}
	if m.Descriptor == nil {
		h.Guessed++
		for at := base + s.Header; at < end; at += 8 {
			visit(at)
		}
		return s.ObjectSize
	}
	for elem := base + s.Header; elem < end && elem+m.Size <= base+s.ObjectSize && len(m.bits) > 0; elem += m.Size {
		EachBit(m.bits, min(m.PointerBytes, end-elem)/8, elem, visit)
		scanned = elem + m.PointerBytes - base
	}
	return scanned
}

// EachBit calls visit with the address of each of the first words, from start, whose bit is set.
func EachBit(mask []byte, words, start uint64, visit func(at uint64)) {
	for i, b := range mask[:min(uint64(len(mask)), (words+7)/8)] {
		for ; b != 0; b &= b - 1 {
			if word := uint64(8*i + bits.TrailingZeros8(b)); word < words {
				visit(start + 8*word)
			}
		}
	}
}

// bitmapSize is that of the start of a heapArena, where the pointers were recorded before Go 1.22.
func (r *Reader) bitmapSize() uint64 {
	return r.program.Field("heapArena.bitmap").Size + r.program.Field("heapArena.noMorePtrs").Size
}

func (r *Reader) copyBitmaps(c *copier, h *Heap) error {
	p := r.program
	if p.Since(22) {
		return nil
	}
	table, err := p.Value(r.mheap, p.Field("mheap.arenas"))
	if p.Arch == "amd64" { // its table begins with the negative addresses
		table += 8 << (47 - arenaShift)
	}
	addrOf, addrs := map[uint64]uint64{}, []uint64{}
	for i := range h.Spans {
		s := &h.Spans[i]
		for arena := s.Addr >> arenaShift; s.pointers && err == nil && arena<<arenaShift < s.extent().End; arena++ {
			if _, ok := addrOf[arena]; !ok {
				addrOf[arena], err = p.Value(table, goprog.Field{Offset: 8 * arena, Size: 8})
				addrs = append(addrs, addrOf[arena])
			}
		}
	}
	if err != nil {
		return err
	}
	records, err := c.records(addrs, r.bitmapSize())
	h.bitmaps = map[uint64][]byte{}
	for arena, addr := range addrOf {
		h.bitmaps[arena] = records.at(addr, r.bitmapSize()).Data
	}
	return err
}

func (h *Heap) pointersByArena(base, end uint64, visit func(at uint64)) (scanned uint64) {
	const words = 1 << arenaShift / 8
	twoBits := !h.Program.Since(20)
	var bitmap []byte
	for at := base; at < end; at += 8 {
		word := at / 8 % words
		if at == base || word == 0 {
			bitmap = h.bitmaps[at>>arenaShift]
		}
		var pointer, last bool
		if twoBits { // for four words: four bits for pointers, and four that say to go on
			b := bitmap[word/4] >> (word % 4)
			if pointer = b&1 != 0; b&0x10 == 0 {
				break
			}
		} else { // a bit a word, and then a bit for each 64 words that says to stop
			pointer = bitmap[word/8]>>(word%8)&1 != 0
			last = word%64 == 63 && bitmap[words/8+word/512]>>(word/64%8)&1 != 0
		}
		if pointer {
			scanned = at + 8 - base
			visit(at)
		}
		if last {
			break
		}
	}
	return scanned
}
