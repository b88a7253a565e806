package frozen

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/process"
)

// A Sample is an object that the heap profile picked, with the bucket that has its stack.
type Sample struct{ Object, Bucket uint64 }

func (r *Reader) copyGoroutines(c *copier, h *Heap, threads []process.Thread) error {
	addrs, err := r.program.Pointers(r.goroutines)
	if err != nil {
		return err
	}
	decode, size := r.program.GoroutineDecoder(), r.program.Field("g").Size
	var used []goprog.Extent
	var total uint64
	for _, addr := range addrs {
		g, alive := decode(h.copied.at(addr, size))
		if !alive {
			continue
		}
		part := g.Stack
		if g.At = r.program.Resume(g, threads); part.Holds(g.At.SP) {
			part.Start = g.At.SP &^ 7
		}
		if total += part.Size(); part.Size() > r.largest || total > r.largest {
			return fmt.Errorf("%w: its stacks are larger than all its memory", ErrMismatch)
		}
		h.Goroutines, used = append(h.Goroutines, Goroutine{g, process.Range{Addr: part.Start}}), append(used, part)
	}
	stacks, err := c.gather(used)
	for i := range h.Goroutines {
		g := &h.Goroutines[i]
		g.Used = stacks.at(g.Used.Addr, g.Stack.End-g.Used.Addr)
	}
	return err
}

// copySpecials follows each span's list of finalizers, cleanups, weak pointers and
// samples. It takes one step along all the lists at a time.
func (r *Reader) copySpecials(c *copier, h *Heap) error {
	p := r.program
	head, next, offset, kind := p.Field("special").Size, p.Field("special.next"), p.Field("special.offset"), p.Field("special.kind")
	finalizer, sample := p.Constant("_KindSpecialFinalizer"), p.Constant("_KindSpecialProfile")
	weak, cleanup := p.Constant("_KindSpecialWeakHandle"), p.Constant("_KindSpecialCleanup")

	// A list has come round to itself if it meets one of its earlier records.
	type list struct{ span, earlier uint64 }
	var lists []list
	var addrs, cleanups []uint64
	for i := range h.Spans {
		if s := &h.Spans[i]; s.specials != 0 {
			addrs, lists = append(addrs, s.specials), append(lists, list{span: s.Addr})
		}
	}
	for steps := 1; len(addrs) > 0; steps++ {
		records, err := c.records(addrs, head+8)
		if err != nil {
			return err
		}
		more := 0
		for i, addr := range addrs {
			record := records.at(addr, head+8)
			object, first := lists[i].span+offset.In(record.Data), record.Word(addr+head)
			switch kind.In(record.Data) {
			case 0: // what a release lacks
			case finalizer:
				h.Finalizers = append(h.Finalizers, object, first)
			case weak:
				h.Finalizers = append(h.Finalizers, first)
			case cleanup:
				cleanups = append(cleanups, addr+head)
			case sample:
				h.Samples = append(h.Samples, Sample{object, first})
			}
			if steps&(steps-1) == 0 {
				lists[i].earlier = addr
			}
			if following := next.In(record.Data); following != 0 && following != lists[i].earlier {
				addrs[more], lists[more] = following, lists[i]
				more++
			}
		}
		addrs, lists = addrs[:more], lists[:more]
	}
	size := uint64(8) // its function
	if p.Since(26) {
		size = 24 // a caller, its function and its argument
	}
	records, err := c.records(cleanups, size)
	for _, addr := range cleanups {
		for at := addr; at < addr+size; at += 8 {
			h.Finalizers = append(h.Finalizers, records.from(at).Word(at))
		}
	}
	return err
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
			h.Finalizers = append(h.Finalizers, block.Word(at), block.Word(at+8))
		}
	}
	return err
}
