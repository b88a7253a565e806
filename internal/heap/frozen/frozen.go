// Package frozen copies a Go heap as it is at one moment: the spans that hold pointers,
// the allocator's records, global variables and stacks. Of the other spans, sizes are enough.
package frozen

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/process"
)

var (
	// ErrMismatch marks a reading that contradicts the runtime's own counts.
	ErrMismatch = errors.New("what was read does not agree with the runtime's own counts")
	// ErrTooLarge says that the copy would pass its limit.
	ErrTooLarge = errors.New("the heap is too large for the free memory")
)

// A Heap is the copy.
type Heap struct {
	Index
	Program *goprog.Program
	// Globals are the sections of variables that hold pointers.
	Globals    []Globals
	Goroutines []Goroutine
	// Threads has the address of each runtime.m, and Processors of each runtime.p.
	Threads, Processors []uint64
	Attachments         []Attachment
	// Due points to the objects that wait for their finalizers to be run, and to those.
	Due     []uint64
	Samples []Sample
	// Allocated is the runtime's HeapAlloc, and LastMarked what its last cycle found live.
	Allocated, LastMarked units.Bytes
	// Objects counts those that are allocated.
	Objects int64
	// Size is that of the copy, as it turned out.
	Size

	greenTea bool
	bitmaps  map[uint64][]byte // by arena, before Go 1.22
	masks    map[uint64]*typeMask
	// Guessed counts the objects whose type could not be read, so that any word was taken for a pointer.
	Guessed int

	pagesInUse uint64
	copied     copied
	allocBits  copied
}

// Globals is a section of variables, with a bit for each word that is a pointer.
type Globals struct {
	process.Range
	Mask []byte
}

// A Goroutine has the part of its stack that is in use.
type Goroutine struct {
	goprog.Goroutine
	Used process.Range
}

// A Reader takes a copy in steps, so that all that can be done before a stop is.
type Reader struct {
	program *goprog.Program
	memory  process.Memory
	// largest is the most that the spans can add up to.
	largest uint64

	mheap, controller, goroutines, threads, processors, finalizers uint64

	// spans are the survey's. The copy uses their room again.
	spans []Span
	room  []byte
}

// A Source is a process or a core file.
type Source struct {
	process.Memory
	// Size is the most memory that it can have. Damaged records may claim more.
	Size units.Bytes
}

// NewReader finds the runtime's variables.
func NewReader(p *goprog.Program, source Source) (r *Reader, err error) {
	r = &Reader{program: p, memory: source.Memory, largest: uint64(source.Size)}
	if p.Since(22) && p.FuncNamed("runtime.heapBitsForAddr") != nil {
		return nil, fmt.Errorf("it %w: it was built with GOEXPERIMENT=noallocheaders", goprog.ErrUnsupported)
	}
	for name, addr := range map[string]*uint64{
		"runtime.mheap_": &r.mheap, "runtime.gcController": &r.controller,
		"runtime.allgs": &r.goroutines, "runtime.allm": &r.threads, "runtime.allp": &r.processors,
		"runtime.allfin": &r.finalizers,
	} {
		if *addr, err = p.Global(name); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Copy must run while the threads are stopped, and takes at most allowed bytes.
// Heap.Finish does all that can wait until they run again.
func (r *Reader) Copy(ctx context.Context, threads []process.Thread, allowed units.Bytes) (*Heap, error) {
	c := &copier{ctx, r.memory, r.room, min(uint64(allowed), 2*r.largest)}
	limit := c.allowed
	spans, err := r.readSpans(c, r.spans)
	if r.room, r.spans = nil, nil; err != nil {
		return nil, err
	}
	h := &Heap{Program: r.program, Index: Index{Spans: spans}}
	for _, step := range []func(*copier, *Heap) error{
		r.copySpans, r.copyBitmaps, r.copySpecials, r.copyQueuedFinalizers, r.readThreads, r.readCounts,
		func(c *copier, h *Heap) error { return r.copyGoroutines(c, h, threads) },
	} {
		if err := step(c, h); err != nil {
			return nil, err
		}
	}
	h.Size = Size{Copy: units.Bytes(limit - c.allowed)}
	h.addRoots(h, 1)
	return h, nil
}

func (r *Reader) copySpans(c *copier, h *Heap) (err error) {
	extents, allocBits := make([]goprog.Extent, 0, len(h.Spans)), make([]goprog.Extent, len(h.Spans))
	var all, slots uint64
	for i := range h.Spans {
		s := &h.Spans[i]
		if all, slots = all+s.size, slots+uint64(s.slots+idBlock); !s.sound() || all > r.largest {
			return fmt.Errorf("%w: the span at %#x is not valid", ErrMismatch, s.Addr)
		}
		if s.pointers {
			extents = append(extents, s.extent())
		}
		allocBits[i] = goprog.Extent{Start: s.allocBits.Addr, End: s.allocBits.Addr + uint64(s.slots+7)/8}
	}
	if len(h.Spans) == 0 {
		return fmt.Errorf("%w: the runtime has not started", ErrMismatch)
	} else if slots > math.MaxInt32 {
		return errors.New("the heap has space for over 2 billion objects, which is more than gctriage can handle")
	}
	for _, m := range r.program.Modules {
		extents = append(extents, m.Sections[0].Extent, m.Sections[1].Extent)
	}
	if h.allocBits, err = c.gather(allocBits, pageSize); err == nil {
		h.copied, err = c.gather(extents, pageSize)
	}
	return err
}

func (r *Reader) readCounts(_ *copier, h *Heap) error {
	p := r.program
	marked, err1 := p.Value(r.controller, p.Field("gcControllerState.heapMarked"))
	pages, err2 := p.Value(r.mheap, p.Field("mheap.pagesInUse"))
	processors, err3 := p.Pointers(r.processors)
	h.LastMarked, h.pagesInUse, h.Processors = units.Bytes(marked), pages, processors
	return errors.Join(err1, err2, err3)
}

// Finish makes the copy ready for use, and checks it.
func (h *Heap) Finish() (err error) {
	if h.Index, err = newIndex(h.Spans); err != nil {
		return err
	}
	h.Slots = int64(h.IDs)
	var inSpans, byBits units.Bytes
	for i := range h.Spans {
		s := &h.Spans[i]
		if s.allocBits = h.allocBits.at(s.allocBits.Addr, uint64(s.slots+7)/8); s.pointers {
			s.Data = h.copied.at(s.Addr, s.size).Data
		}
		inSpans, h.Objects = inSpans+units.Bytes(s.size), h.Objects+int64(s.used)
		h.Allocated += units.Bytes(uint64(s.used) * s.ObjectSize)
		byBits += units.Bytes(uint64(s.countAllocated()) * s.ObjectSize)
	}
	for _, m := range h.Program.Modules {
		for _, s := range m.Sections[:2] {
			mask, err := h.Program.Bytes(s.Mask, (s.Size()/8+7)/8)
			if err != nil {
				return err
			}
			h.Globals = append(h.Globals, Globals{h.copied.at(s.Start, s.Size()), mask.Data})
		}
	}
	h.greenTea, h.masks = h.Program.FuncNamed("runtime.scanObjectsSmall") != nil, map[uint64]*typeMask{}
	if want := units.Bytes(h.pagesInUse << pageShift); !agree(inSpans, want) {
		return fmt.Errorf("%w: its spans hold %v, and it counts %v", ErrMismatch, inSpans, want)
	}
	if !agree(byBits, h.Allocated) {
		return fmt.Errorf("%w: %v are marked as allocated, and it counts %v", ErrMismatch, byBits, h.Allocated)
	}
	return nil
}

// agree allows for threads that were stopped between changing a span and counting it.
func agree(got, want units.Bytes) bool { return max(got-want, want-got) <= 256<<10+got/1000 }

// Memory gives copied bytes, or none.
func (h *Heap) Memory(addr, size uint64) process.Range { return h.copied.at(addr, size) }

// Word gives a copied word, or 0.
func (h *Heap) Word(addr uint64) uint64 { return h.copied.from(addr).Word(addr) }

// Release lets go of the program's memory. Only the Index, without its spans' data, is left.
func (h *Heap) Release() Index {
	x := h.Index
	for i := range x.Spans {
		x.Spans[i].Data, x.Spans[i].allocBits.Data = nil, nil
	}
	*h = Heap{}
	return x
}
