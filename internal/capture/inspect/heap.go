package inspect

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/process"
)

const (
	// Large services have some 100,000 buckets.
	mostBuckets = 1 << 20
	// GODEBUG=profstackdepth allows 1,024 frames, and the runtime adds a few.
	mostBucketFrames = 1100
)

var errDamagedBuckets = errors.New("the runtime's list of samples makes no sense")

// A bucket is the heap profile's record of one stack and one size. Only its counts change.
type bucket struct {
	addr, counts uint64
	size         int64
	stack        []uint64
}

// heapProfile is what runtime/pprof would write, or nothing and a note where the program keeps no samples.
func (p *program) heapProfile(taken time.Time) (data []byte, note string, err error) {
	if p.buckets == 0 || p.profileRate == 0 {
		return nil, "", errors.New("the runtime's list of samples was not found")
	}
	rate, err := p.Value(p.profileRate, word)
	if err != nil {
		return nil, "", err
	}
	if int64(rate) <= 0 {
		return nil, p.whyNoSamples(), nil
	}
	if err := p.findBuckets(); err != nil {
		return nil, "", err
	}
	counts, err := p.readCounts()
	if err != nil {
		return nil, "", err
	}
	b := p.newProfile(taken, valueType("space", "bytes"), int64(rate),
		valueType("alloc_objects", "count"), valueType("alloc_space", "bytes"),
		valueType("inuse_objects", "count"), valueType("inuse_space", "bytes"))
	for i, c := range counts {
		if size := p.known[i].size; c.allocs > 0 {
			objects, bytes := scale(c.allocs, size, int64(rate))
			kept, keptBytes := scale(max(0, c.allocs-c.frees), size, int64(rate))
			b.add(p.known[i].stack, objects, bytes, kept, keptBytes).NumLabel = map[string][]int64{"bytes": {size}}
		}
	}
	data, err = b.encode()
	return data, "", err
}

func (p *program) whyNoSamples() string {
	why := "the program has set runtime.MemProfileRate to 0"
	if p.FuncNamed("runtime.MemProfile") == nil && p.FuncNamed("runtime.memProfileInternal") == nil {
		why = `the linker turned the heap profile off, as nothing reads it. Import _ "net/http/pprof", ` +
			"which need not be served"
	}
	return fmt.Sprintf("The lines that allocate are unknown: %s.", why)
}

// scale is runtime/pprof's scaleHeapSample: an object is sampled with a chance of 1 - exp(-size/rate).
func scale(samples, size, rate int64) (objects, bytes int64) {
	factor := 1.0
	if rate > 1 {
		factor = 1 / (1 - math.Exp(-float64(size)/float64(rate)))
	}
	return int64(float64(samples) * factor), int64(float64(samples) * float64(size) * factor)
}

// findBuckets adds the new ones. The runtime puts each at the head of its list, and removes none.
func (p *program) findBuckets() error {
	var newest uint64
	if len(p.known) > 0 {
		newest = p.known[len(p.known)-1].addr
	}
	var found []bucket
	seen := map[uint64]bool{}
	addr, err := p.Value(p.buckets, word)
	for err == nil && addr != newest {
		if addr == 0 || seen[addr] {
			return errDamagedBuckets
		}
		if len(p.known)+len(found) == mostBuckets {
			return fmt.Errorf("it has more than %d stacks", mostBuckets)
		}
		var b bucket
		seen[addr] = true
		b, addr, err = p.readBucket(addr)
		found = append(found, b)
	}
	if err == nil {
		slices.Reverse(found)
		p.known = append(p.known, found...)
	}
	return err
}

// readBucket reads a header, after which lie the stack and then the counts.
func (p *program) readBucket(addr uint64) (b bucket, next uint64, err error) {
	head := p.record("bucket")
	if err := p.Read(head.at(addr)); err != nil {
		return b, 0, err
	}
	const heapProfileType, largestObject = 1, 1 << 48
	frames, size := head.value("nstk"), head.value("size")
	if head.value("typ") != heapProfileType || frames > mostBucketFrames || size == 0 || size > largestObject {
		return b, 0, errDamagedBuckets
	}
	stack, err := p.Bytes(addr+uint64(len(head.data)), 8*frames)
	pcs := make([]uint64, frames)
	for i := range pcs {
		pcs[i] = stack.Word(stack.Addr+8*uint64(i)) - 1 // from a return address to its call
	}
	return bucket{addr, stack.End(), int64(size), p.callsOf(pcs)}, head.value("allnext"), err
}

// callsOf drops the allocator's own frames, as runtime/pprof does. It also drops the
// entries that stand for inlined calls, which the one before them implies.
func (p *program) callsOf(pcs []uint64) (calls []uint64) {
	first := slices.IndexFunc(pcs, func(pc uint64) bool {
		places := p.placesAt(pc)
		return len(places) == 0 || !goprog.InRuntime(places[0].Function)
	})
	for pcs = pcs[max(first, 0):]; len(pcs) > 0; {
		places := p.placesAt(pcs[0])
		if len(places) == 0 || places[0].Function != "runtime.goexit" {
			calls = append(calls, pcs[0])
		}
		for pcs = pcs[1:]; len(pcs) > 0 && len(places) > 1 && slices.Equal(p.placesAt(pcs[0]), places[1:]); {
			pcs, places = pcs[1:], places[1:]
		}
	}
	return calls
}

type sampleCounts struct{ allocs, frees int64 }

// readCounts gives each bucket's counts as of the last cycle. Before the first, it gives
// all so far, as runtime.MemProfile does.
func (p *program) readCounts() ([]sampleCounts, error) {
	const cycles = 4 // the published one, and three to come
	size := p.Field("memRecordCycle").Size
	ranges, buffer := make([]process.Range, len(p.known)), make([]byte, uint64(len(p.known))*cycles*size)
	for i, b := range p.known {
		ranges[i] = process.Range{Addr: b.counts, Data: buffer[uint64(i)*cycles*size:][:cycles*size]}
	}
	if err := p.process.Read(ranges...); err != nil {
		return nil, err
	}
	allocs, frees := p.Field("memRecordCycle.allocs"), p.Field("memRecordCycle.frees")
	counts := make([]sampleCounts, len(ranges))
	for cycle := range uint64(cycles) {
		for i, r := range ranges {
			counts[i].allocs += int64(allocs.In(r.Data[cycle*size:]))
			counts[i].frees += int64(frees.In(r.Data[cycle*size:]))
		}
		if cycle == 0 && slices.ContainsFunc(counts, func(c sampleCounts) bool { return c != sampleCounts{} }) {
			break
		}
	}
	return counts, nil
}
