package frozen

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/process"
)

// A copier reads many parts of memory quickly, into room that was made ready beforehand.
type copier struct {
	ctx    context.Context
	memory process.Memory
	room   []byte
	// allowed is how many more bytes it may take.
	allowed uint64
}

// copied is parts of memory, by address.
type copied []process.Range

// from gives the first part that ends after addr, or none.
func (c copied) from(addr uint64) process.Range {
	if i := sort.Search(len(c), func(i int) bool { return c[i].End() > addr }); i < len(c) {
		return c[i]
	}
	return process.Range{}
}

// at gives the size bytes at addr, or none.
func (c copied) at(addr, size uint64) process.Range { return c.from(addr).Part(addr, size) }

const pageSize = 4096

// take gives room for an extent.
func (c *copier) take(e goprog.Extent) (r process.Range, err error) {
	size := e.Size()
	if size > c.allowed {
		return r, ErrTooLarge
	}
	if c.allowed, r.Addr = c.allowed-size, e.Start; size <= uint64(len(c.room)) {
		r.Data, c.room = c.room[:size], c.room[size:]
	} else {
		r.Data = make([]byte, size)
	}
	return r, nil
}

// gather reads the extents, which it reorders. Those less than gap apart are read as one,
// which is faster. With a gap of at most a page, no page between them can be missing.
func (c *copier) gather(extents []goprog.Extent, gap uint64) (copied, error) {
	slices.SortFunc(extents, func(a, b goprog.Extent) int { return cmp.Compare(a.Start, b.Start) })
	var all copied
	for i := 0; i < len(extents); {
		joined := extents[i]
		for i++; i < len(extents) && extents[i].Start < joined.End+gap; i++ {
			joined.End = max(joined.End, extents[i].End)
		}
		r, err := c.take(joined)
		if err != nil {
			return nil, err
		}
		all = append(all, r)
	}
	return all, c.read(all)
}

// read shares the work among processors, in batches small enough to heed the deadline.
func (c *copier) read(ranges []process.Range) error {
	const batchBytes, mostReaders = 2 << 20, 8
	batches, left := [][]process.Range{nil}, batchBytes
	for _, r := range ranges {
		for len(r.Data) > 0 {
			if left == 0 {
				batches, left = append(batches, nil), batchBytes
			}
			n, last := min(len(r.Data), left), &batches[len(batches)-1]
			*last = append(*last, process.Range{Addr: r.Addr, Data: r.Data[:n]})
			r.Addr, r.Data, left = r.Addr+uint64(n), r.Data[n:], left-n
		}
	}
	ctx, fail := context.WithCancelCause(c.ctx)
	defer fail(nil)
	var next atomic.Int64
	var readers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), mostReaders, len(batches)) {
		readers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(batches)) && ctx.Err() == nil; i = next.Add(1) - 1 {
				if err := c.memory.Read(batches[i]...); err != nil {
					fail(err)
				}
			}
		})
	}
	readers.Wait()
	return context.Cause(ctx)
}

// records reads a struct of one size at each address.
func (c *copier) records(addrs []uint64, size uint64) (copied, error) {
	extents := make([]goprog.Extent, len(addrs))
	for i, addr := range addrs {
		extents[i] = goprog.Extent{Start: addr, End: addr + size}
	}
	return c.gather(extents, pageSize)
}
