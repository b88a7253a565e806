package frozen

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/sys/hugepage"
)

// A Size says how much memory a heap takes to read.
type Size struct {
	// Copy is the copy itself, and Roots what it takes to go through the stacks and finalizers.
	Copy, Roots units.Bytes
	// Slots is the number of places for objects.
	Slots int64
}

// addRoots counts in those of h, whose goroutines each stand for scale.
func (s *Size) addRoots(h *Heap, scale int) {
	// A stack's frames and pointers take several times its size to describe, one stack at a time.
	const perGoroutine, perStackByte, perSpecial = 256, 6, 64
	deepest := 0
	for _, g := range h.Goroutines {
		deepest = max(deepest, len(g.Used.Data))
	}
	specials := len(h.Attachments) + len(h.Samples)
	s.Roots += units.Bytes(perGoroutine*scale*len(h.Goroutines) + perStackByte*deepest + perSpecial*specials)
}

// A Survey is the size of the job, as seen while the process runs.
type Survey struct {
	Size
	// spans is the part of Copy that is spans, and besides is the time that the rest took.
	spans   uint64
	besides time.Duration
}

// Survey reads the list of spans and tries the smaller steps, taking at most allowed bytes.
func (r *Reader) Survey(ctx context.Context, allowed units.Bytes) (s Survey, err error) {
	start, limit := time.Now(), min(uint64(allowed), r.largest)
	c := &copier{ctx: ctx, memory: r.memory, allowed: limit}
	if r.spans, err = r.readSpans(c, nil); err != nil {
		return s, err
	}
	var all, allocBits uint64
	for i := range r.spans {
		if span := &r.spans[i]; span.sound() && all <= r.largest { // one that changed under us is not
			all, allocBits = all+span.size, allocBits+uint64(span.slots+63)/8
			s.Slots += int64(span.slots + idBlock/2)
			if span.pointers {
				s.spans += span.size
			}
		}
	}
	if all > r.largest {
		return s, fmt.Errorf("%w: its spans are larger than all its memory", ErrMismatch)
	}
	if !r.program.Since(22) {
		s.spans += (all>>arenaShift + 1) * r.bitmapSize()
	}
	for _, m := range r.program.Modules {
		s.spans += min(m.Sections[0].Size(), r.largest) + min(m.Sections[1].Size(), r.largest)
	}
	// These lists may change as they are read. A failure that is real will come again, and be told.
	h := &Heap{Index: Index{Spans: r.spans}}
	_ = r.copySpecials(c, h)
	s.Copy, s.besides = units.Bytes(s.spans+allocBits+limit-c.allowed), time.Since(start)
	r.sampleStacks(c, h, &s)
	return s, ctx.Err()
}

// sampleStacks adds the stacks to a survey, from a few thousand of them.
func (r *Reader) sampleStacks(c *copier, h *Heap, s *Survey) {
	const sampleSize = 4096
	addrs, _ := r.program.Pointers(r.goroutines)
	scale := len(addrs)/sampleSize + 1
	var sample []uint64
	for i := 0; i < len(addrs); i += scale {
		sample = append(sample, addrs[i])
	}
	records, _ := c.records(sample, r.program.Field("g").Size)
	start := time.Now()
	h.Goroutines, _ = r.copyStacks(c, sample, records, nil)
	s.besides += time.Since(start) * time.Duration(scale)
	for _, g := range h.Goroutines {
		s.Copy += units.Bytes(scale * len(g.Used.Data))
	}
	s.addRoots(h, scale)
}

// Prepare makes room for the copy, and predicts how long taking it will be from a trial on a part.
func (r *Reader) Prepare(ctx context.Context, s Survey) time.Duration {
	const trialBytes, growth = 64 << 20, 1.02
	room := int(growth * float64(s.Copy))
	r.room = hugepage.Make[byte](room, room)
	for i := 0; i < room; i += os.Getpagesize() { // so that the stop does not wait for new pages
		r.room[i] = 0
	}
	var trial []goprog.Extent
	var size uint64
	for i := range r.spans {
		if span := &r.spans[i]; span.pointers && span.sound() && size < trialBytes {
			part := min(span.size, trialBytes-size)
			trial, size = append(trial, goprog.Extent{Start: span.Addr, End: span.Addr + part}), size+part
		}
	}
	start := time.Now()
	_, _ = (&copier{ctx, r.memory, r.room, 2 * trialBytes}).gather(trial, pageSize) // as in Survey
	return s.besides + time.Duration(float64(time.Since(start))*float64(s.spans)/float64(max(size, 1)))
}
