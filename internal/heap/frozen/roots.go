package frozen

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/process"
)

// A Sample is an object that the heap profile picked, with the bucket that has its stack.
type Sample struct{ Object, Bucket uint64 }

// An Attachment is what a finalizer, cleanup or weak pointer keeps for as long as its object lives.
type Attachment struct {
	Object, Kept uint64
	Finalizer    bool
}

// stackGap is small, since most of a stack is not in use.
const stackGap = 256

func (r *Reader) copyGoroutines(c *copier, h *Heap, threads []process.Thread) error {
	addrs, err := r.program.Pointers(r.goroutines)
	if err == nil {
		h.Goroutines, err = r.copyStacks(c, addrs, h.copied, threads)
	}
	return err
}

// copyStacks takes the addresses of some goroutines, and memory that has their records.
func (r *Reader) copyStacks(c *copier, addrs []uint64, records copied, threads []process.Thread) ([]Goroutine, error) {
	decode, size := r.program.GoroutineDecoder(), r.program.Field("g").Size
	all, used := make([]Goroutine, 0, len(addrs)), make([]goprog.Extent, 0, len(addrs))
	var total uint64
	for _, addr := range addrs {
		g, alive := decode(records.at(addr, size))
		if !alive {
			continue
		}
		part := g.Stack
		if g.At = r.program.Resume(g, threads); part.Holds(g.At.SP) {
			part.Start = g.At.SP &^ 7
		}
		if total += part.Size(); part.Size() > r.largest || total > r.largest {
			return nil, fmt.Errorf("%w: its stacks are larger than all its memory", ErrMismatch)
		}
		all, used = append(all, Goroutine{g, process.Range{Addr: part.Start}}), append(used, part)
	}
	stacks, err := c.gather(used, stackGap)
	for i := range all {
		g := &all[i]
		g.Used = stacks.at(g.Used.Addr, g.Stack.End-g.Used.Addr)
	}
	return all, err
}

// readThreads follows the list of all the runtime's m.
func (r *Reader) readThreads(_ *copier, h *Heap) error {
	const mostThreads = 1 << 20
	link := r.program.Field("m.alllink").Offset
	for addr := h.Word(r.threads); addr != 0 && len(h.Threads) < mostThreads; addr = h.Word(addr + link) {
		h.Threads = append(h.Threads, addr)
	}
	return nil
}

// A pageCache reads scattered records, which would otherwise take a system call each.
type pageCache struct {
	*copier
	pages map[uint64]process.Range
	last  process.Range
	// err is the first failure. From then on every word is 0.
	err error
}

func (c *pageCache) word(addr uint64) uint64 {
	if start := addr &^ (pageSize - 1); c.last.Addr != start && c.err == nil {
		if c.last = c.pages[start]; c.last.Data == nil {
			if c.last, c.err = c.take(goprog.Extent{Start: start, End: start + pageSize}); c.err == nil {
				c.err = cmp.Or(context.Cause(c.ctx), c.memory.Read(c.last))
			}
			c.pages[start] = c.last
		}
	}
	if c.err != nil {
		return 0
	}
	return c.last.Word(addr)
}

// field takes one that lies within a word.
func (c *pageCache) field(addr uint64, f goprog.Field) uint64 {
	return c.word(addr+f.Offset&^7) >> (8 * (f.Offset % 8)) & (1<<(8*f.Size) - 1)
}

// copySpecials follows each span's list of finalizers, cleanups, weak pointers and samples.
func (r *Reader) copySpecials(c *copier, h *Heap) error {
	p := r.program
	head, next := p.Field("special").Size, p.Field("special.next")
	offset, kind := p.Field("special.offset"), p.Field("special.kind")
	finalizer, sample := p.Constant("_KindSpecialFinalizer"), p.Constant("_KindSpecialProfile")
	weak, cleanup := p.Constant("_KindSpecialWeakHandle"), p.Constant("_KindSpecialCleanup")
	records := pageCache{copier: c, pages: map[uint64]process.Range{}}
	count, cleanupBytes := uint64(0), uint64(8)
	if p.Since(26) { // a caller, and then its function and argument
		cleanupBytes = 24
	}
	for i := range h.Spans {
		for addr := h.Spans[i].specials; addr != 0; addr = records.field(addr, next) {
			if count++; count > uint64(len(records.pages)+1)*pageSize/head {
				return fmt.Errorf("%w: its list of finalizers has no end", ErrMismatch)
			}
			object, first := h.Spans[i].Addr+records.field(addr, offset), records.word(addr+head)
			switch records.field(addr, kind) {
			case 0: // what a release lacks
			case finalizer:
				h.Attachments = append(h.Attachments, Attachment{object, first, true})
			case weak:
				h.Attachments = append(h.Attachments, Attachment{object, first, false})
			case cleanup:
				for at := addr + head; at < addr+head+cleanupBytes; at += 8 {
					h.Attachments = append(h.Attachments, Attachment{object, records.word(at), false})
				}
			case sample:
				h.Samples = append(h.Samples, Sample{object, first})
			}
		}
	}
	return records.err
}

// copyQueuedFinalizers finds the objects whose finalizers are due. They pile up behind one that blocks.
func (r *Reader) copyQueuedFinalizers(c *copier, h *Heap) error {
	// runtime/mfinal.go: a block has two links, a count, and entries that begin with a function and its object.
	const blockSize, entriesAt, entrySize = 4096, 24, 40
	count := goprog.Field{Offset: 16, Size: 4}
	addr, err := r.program.Value(r.finalizers, goprog.Field{Size: 8})
	block := process.Range{Data: make([]byte, blockSize)}
	for seen := map[uint64]bool{0: true}; !seen[addr] && err == nil; addr = block.Word(addr) {
		seen[addr], block.Addr = true, addr
		if err = c.ctx.Err(); err == nil {
			err = r.memory.Read(block)
		}
		for i := range min(count.In(block.Data), blockSize/entrySize) {
			at := addr + entriesAt + i*entrySize
			h.Due = append(h.Due, block.Word(at), block.Word(at+8))
		}
	}
	return err
}
