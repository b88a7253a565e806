package frozen

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/gctriage/gctriage/internal/sys/hugepage"

	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/process"
)

// The allocator's sizes, on 64-bit Linux.
const (
	pageShift, arenaShift = 13, 26
	pagesPerArena         = 1 << (arenaShift - pageShift)
	addressLimit          = 1 << 48
	// From Go 1.22, an object with pointers that is larger than this starts with its type.
	largestWithoutHeader = 512
)

// An ID numbers a place for an object. The first few are left to the caller.
type ID uint32

// idBlock is how many IDs share an entry in Index.spans. Each span starts a new block.
const idBlock = 8

// A Span is a run of pages, cut into objects of one size.
type Span struct {
	// Range has no Data if its objects hold no pointers.
	process.Range
	ObjectSize uint64
	// Header is the part of each object that the allocator keeps for its type.
	Header uint64

	first                  ID
	slots, used, freeIndex uint32
	size                   uint64
	large, pointers        bool
	allocBits              process.Range
	largeType, specials    uint64
}

func (s *Span) extent() goprog.Extent { return goprog.Extent{Start: s.Addr, End: s.Addr + s.size} }

// Allocated is the runtime's isFree, reversed.
func (s *Span) Allocated(id ID) bool {
	i := uint32(id - s.first)
	return s.used == s.slots || i < s.freeIndex ||
		int(i/8) < len(s.allocBits.Data) && s.allocBits.Data[i/8]>>(i%8)&1 != 0
}

// countAllocated should give what the span itself counts.
func (s *Span) countAllocated() (n uint32) {
	for i, b := range s.allocBits.Data {
		below := func(limit uint32) uint8 { return uint8(1<<min(8, max(0, int(limit)-8*i)) - 1) }
		n += uint32(bits.OnesCount8((b | below(s.freeIndex)) & below(s.slots)))
	}
	return n
}

// Base is where an object of the span starts.
func (s *Span) Base(id ID) uint64 { return s.Addr + uint64(id-s.first)*s.ObjectSize }

// readSpans lists those in use, in the room of into.
func (r *Reader) readSpans(c *copier, into []Span) ([]Span, error) {
	const inUse = 1 // mSpanState
	addrs, err := r.program.Pointers(r.mheap + r.program.Field("mheap.allspans").Offset)
	if err != nil {
		return nil, err
	}
	size := r.program.Field("mspan").Size
	records, err := c.records(addrs, size)
	if err != nil {
		return nil, err
	}
	f := func(name string) goprog.Field { return r.program.Field("mspan." + name) }
	state, start, pages, class, objectSize := f("state"), f("startAddr"), f("npages"), f("spanclass"), f("elemsize")
	slots, used, freeIndex, allocBits := f("nelems"), f("allocCount"), f("freeindex"), f("allocBits")
	largeType, specials := f("largeType"), f("specials")

	if cap(into) < len(addrs) {
		into = hugepage.Make[Span](0, len(addrs)+len(addrs)/16)
	}
	spans := into[:0]
	var near process.Range // neighbours in the list are mostly neighbours in memory
	for _, addr := range addrs {
		if !near.Holds(addr, size) {
			near = records.from(addr)
		}
		b := near.Data[min(addr-near.Addr, uint64(len(near.Data))):]
		if state.In(b) == inUse {
			s := Span{
				Range: process.Range{Addr: start.In(b)}, ObjectSize: objectSize.In(b), size: pages.In(b) << pageShift,
				slots: uint32(slots.In(b)), used: uint32(used.In(b)), freeIndex: uint32(freeIndex.In(b)),
				large: class.In(b)>>1 == 0, pointers: class.In(b)&1 == 0,
				allocBits: process.Range{Addr: allocBits.In(b)}, largeType: largeType.In(b), specials: specials.In(b),
			}
			if s.pointers && !s.large && s.ObjectSize > largestWithoutHeader && r.program.Since(22) {
				s.Header = 8
			}
			spans = append(spans, s)
		}
	}
	return spans, nil
}

// sound reports whether the span's own numbers agree.
func (s *Span) sound() bool {
	return s.Addr%(1<<pageShift) == 0 && s.Addr < addressLimit && s.size <= addressLimit-s.Addr &&
		s.ObjectSize >= 8 && s.ObjectSize%8 == 0 && s.slots > 0 && uint64(s.slots) <= s.size/s.ObjectSize &&
		s.used <= s.slots
}

// An Index finds objects by address and by ID.
type Index struct {
	// Spans are those in use.
	Spans []Span
	// IDs is one more than the highest ID.
	IDs ID

	firstArena uint64
	arenas     []*[pagesPerArena]uint32 // one more than the index of each page's span
	blocks     []uint32                 // the span of each block of IDs
}

func newIndex(spans []Span) (x Index, err error) {
	x = Index{Spans: spans, firstArena: math.MaxUint64, blocks: []uint32{0}}
	var lastArena uint64
	for i := range spans {
		x.firstArena = min(x.firstArena, spans[i].Addr>>arenaShift)
		lastArena = max(lastArena, spans[i].extent().End>>arenaShift)
	}
	x.arenas = make([]*[pagesPerArena]uint32, lastArena-x.firstArena+1)
	for i := range spans {
		s := &spans[i]
		for page := s.Addr >> pageShift; page < s.extent().End>>pageShift; page++ {
			arena := &x.arenas[page/pagesPerArena-x.firstArena]
			if *arena == nil {
				*arena = new([pagesPerArena]uint32)
			}
			if (*arena)[page%pagesPerArena] != 0 {
				return x, fmt.Errorf("%w: two spans share the page at %#x", ErrMismatch, page<<pageShift)
			}
			(*arena)[page%pagesPerArena] = uint32(i + 1)
		}
		s.first = ID(len(x.blocks) * idBlock)
		for range (s.slots + idBlock - 1) / idBlock {
			x.blocks = append(x.blocks, uint32(i))
		}
	}
	x.IDs = ID(len(x.blocks) * idBlock)
	return x, nil
}

// Find gives the place that addr points into. The span is nil outside the heap.
func (x *Index) Find(addr uint64) (*Span, ID) {
	arena := addr>>arenaShift - x.firstArena
	if arena >= uint64(len(x.arenas)) || x.arenas[arena] == nil {
		return nil, 0
	}
	number := x.arenas[arena][addr>>pageShift%pagesPerArena]
	if number == 0 {
		return nil, 0
	}
	s := &x.Spans[number-1]
	if i := (addr - s.Addr) / s.ObjectSize; i < uint64(s.slots) {
		return s, s.first + ID(i)
	}
	return nil, 0
}

// SpanOf is nil for an ID that is not of the heap.
func (x *Index) SpanOf(id ID) *Span {
	if id < idBlock || id >= x.IDs {
		return nil
	}
	return &x.Spans[x.blocks[id/idBlock]]
}
