package source

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// A history is what each stack had allocated when a heap profile was taken. In one process
// none of that ever falls. And since the profiler picks allocations by chance, no two
// processes have the same one.
type history struct {
	taken   time.Time
	rate    units.Bytes
	total   units.Bytes
	byStack map[uint64]units.Bytes // by hash
	// rare are the stacks that were picked only a few times, and might as well not have been.
	rare []uint64
}

const (
	// sameMoment covers the requests of a script that fetches one profile after another.
	sameMoment = 2 * time.Second
	// A stack is rare up to so many samples. Another process has the same count at most about a
	// third of the time, and leastRare such stacks with no fall in any other are taken for proof.
	// Of 1,520 pairs of small replicas, one passed with 3, and none with 4.
	rareSamples, leastRare = 3, 4
)

// historyOf is nil unless the part is a snapshot in binary form, with names. The text form has
// other stacks, and its MemStats tell its process. A capture knows whom it asked.
func historyOf(p *part) *history {
	if len(p.Heaps) != 1 || p.program() == nil {
		return nil
	}
	heap := &p.Heaps[0]
	if heap.IsDelta() || !heap.HasAllocated {
		return nil
	}
	h := &history{taken: heap.Taken, rate: heap.Rate, byStack: map[uint64]units.Bytes{}}
	for _, sample := range heap.Samples {
		if len(sample.Stack) == 0 || strings.HasPrefix(sample.Stack[0].Function, "0x") {
			return nil
		}
		hash, inRuntime := hashStack(sample.Stack)
		h.byStack[hash] += sample.Allocated.Bytes
		h.total += sample.Allocated.Bytes
		// The runtime always samples a processor's first allocation, which is most often its own.
		if !inRuntime && isRare(sample.Allocated, h.rate) {
			h.rare = append(h.rare, hash)
		}
	}
	slices.Sort(h.rare)
	h.rare = slices.DeleteFunc(slices.Compact(h.rare), func(hash uint64) bool {
		return h.byStack[hash]/(rareSamples+1) >= h.rate
	})
	return h
}

var stackSeed = maphash.MakeSeed()

// hashStack leaves out files, since a profile gives a package's init whichever of its files it
// met first. It also leaves out the far end, where the runtime may have cut the stack.
func hashStack(stack []*recording.Frame) (hash uint64, inRuntime bool) {
	const deepest = 16
	type call struct {
		inner    uint64
		function string
		line     int
	}
	for _, f := range stack[:min(len(stack), deepest)] {
		hash = maphash.Comparable(stackSeed, call{hash, f.Function, f.Line})
	}
	// The profile hides the runtime's frames, unless a stack has no others.
	return hash, strings.HasPrefix(stack[0].Function, "runtime.")
}

// isRare reports whether an amount is a few samples of objects far smaller than the rate. The
// runtime scales each of those up to the rate and half the object's size.
func isRare(a recording.Amount, rate units.Bytes) bool {
	const small = 64 // times smaller than the rate; the size is then known to as many parts
	if a.Objects < small || rate <= 0 {
		return false
	}
	size, samples := a.Bytes/units.Bytes(a.Objects), a.Bytes/rate
	off := a.Bytes - samples*(rate+size/2)
	return samples >= 1 && samples <= rareSamples && max(off, -off) <= samples*(2+size/small)
}

// compareHistories puts those of one process in the order of time.
func compareHistories(a, b *history) int {
	return cmp.Or(cmp.Compare(a.total, b.total), a.taken.Compare(b.taken))
}

// fell allows for rounding, as by a tool that has rewritten the profile.
func fell(from, to units.Bytes) bool { return to < from-from/1000 }

// contradicts reports whether no process can have had both histories.
func (h *history) contradicts(other *history) bool {
	// A program may change its rate, and that scales all of its counts anew.
	if h == nil || other == nil || h.rate != other.rate {
		return false
	}
	if compareHistories(h, other) > 0 {
		h, other = other, h
	}
	if !other.taken.IsZero() && h.taken.Sub(other.taken) > sameMoment && fell(other.total, h.total) {
		return true
	}
	for hash, bytes := range h.byStack {
		if fell(bytes, other.byStack[hash]) {
			return true
		}
	}
	return false
}

// proves reports whether two histories are surely of one process. A copy of a file proves nothing.
func (h *history) proves(other *history) bool {
	if h == nil || other == nil || h.rate != other.rate || compareHistories(h, other) == 0 {
		return false
	}
	if compareHistories(h, other) > 0 {
		h, other = other, h
	}
	same := 0
	for _, hash := range h.rare {
		if fell(h.byStack[hash], other.byStack[hash]) {
			return false
		}
		if !fell(other.byStack[hash], h.byStack[hash]) {
			same++
		}
	}
	return same >= leastRare && !h.contradicts(other)
}
