package trace

import (
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// maxSlots bounds the series. Each slot gives up to two points.
const maxSlots = 1024

// A heap follows the size of the heap, garbage included, and its goal.
type heap struct {
	known          bool
	first          units.Bytes
	size, previous units.Bytes
	goal           units.Bytes // zero where unknown
	off            bool

	// Allocation is the rise from base, the heap that the last cycle left. Single
	// steps would not do: processors report theirs slightly out of order.
	base, allocatedBefore units.Bytes

	slots []slot
	width time.Duration
}

// A slot keeps the extremes of a stretch of time.
type slot struct {
	index     int64
	low, high recording.HeapPoint
}

func (h *heap) setSize(at time.Duration, bytes uint64) {
	size := units.Bytes(min(bytes, 1<<50))
	if !h.known {
		h.known, h.first, h.base, h.width = true, size, size, 100*time.Microsecond
	}
	h.previous, h.size = h.size, size
	h.plot(at)
}

func (h *heap) setGoal(at time.Duration, bytes uint64) {
	h.goal, h.off = units.Bytes(min(bytes, uint64(gc.NoGoal))), bytes == 0
	if n := len(h.slots); n > 0 && h.slots[n-1].low.Heap == h.size {
		// The goal follows the fall at a cycle's end, and belongs with that point.
		h.slots[n-1].low.At, h.slots[n-1].low.Goal = at, h.goal
	}
}

// collected is called as marking ends, just after the heap fell. It returns the
// sizes on either side of the fall; the first is zero if it was not seen.
func (h *heap) collected() (before, marked units.Bytes) {
	h.allocatedBefore += max(0, h.previous-h.base)
	h.base = h.size
	return h.previous, h.size
}

func (h *heap) allocated() *units.Bytes {
	if !h.known {
		return nil
	}
	return new(h.allocatedBefore + max(0, h.size-h.base))
}

func (h *heap) plot(at time.Duration) {
	point := recording.HeapPoint{At: at, Heap: h.size, Goal: h.goal}
	h.slots = merge(h.slots, slot{int64(at / h.width), point, point})
	for len(h.slots) > maxSlots {
		h.width *= 2
		halved := h.slots[:0]
		for _, s := range h.slots {
			s.index /= 2
			halved = merge(halved, s)
		}
		h.slots = halved
	}
}

func merge(slots []slot, s slot) []slot {
	if len(slots) == 0 || slots[len(slots)-1].index != s.index {
		return append(slots, s)
	}
	last := &slots[len(slots)-1]
	if s.low.Heap < last.low.Heap {
		last.low = s.low
	}
	if s.high.Heap > last.high.Heap {
		last.high = s.high
	}
	return slots
}

func (h *heap) points() []recording.HeapPoint {
	var points []recording.HeapPoint
	for _, s := range h.slots {
		switch {
		case s.low.Heap == s.high.Heap:
			points = append(points, s.low)
		case s.low.At < s.high.At:
			points = append(points, s.low, s.high)
		default:
			points = append(points, s.high, s.low)
		}
	}
	return points
}
