package model

import (
	"math"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

// A span is a size in bytes with its range.
type span struct{ value, low, high float64 }

// A memoryModel turns heap sizes into resident memory.
type memoryModel struct {
	work   *workload
	stacks float64
	// doubt is the factor by which the heap may pass the worst case that is known.
	doubt    float64
	measured bool
	// rss is the recording's peak, measured or else estimated, and modelled the part
	// of it that the replay accounts for.
	rss, modelled float64
	// outside is the part of a measured RSS that no memory limit counts.
	outside float64
	// beside is what is resident beside the modelled heap: the rest of a measured
	// RSS, or else a usual executable. There may be unseen more.
	beside, unseen float64
}

func (m *Model) newMemoryModel() memoryModel {
	s := m.summary
	memory := memoryModel{work: &m.work, stacks: m.stacks, doubt: 1}
	if live := s.Get(summary.LivePeak); len(s.Timeline.Cycles) == 0 && live.Above(0) {
		memory.doubt = max(higherCountedHeap, live.High/live.Value)
	}
	memory.modelled = memory.resident(m.recorded.peakHeap)
	rss := s.Get(summary.PeakRSS)
	if !rss.Is(quantity.Measured) {
		memory.beside, memory.unseen = usualExecutable, m.largestExecutable()-usualExecutable
		// The replay's cycles may miss a peak that the recording's met.
		seen := memory.resident(s.Get(summary.HeapPeak).Or(0))
		memory.rss = max(max(memory.modelled, seen)+memory.beside, rss.Or(0))
		return memory
	}
	memory.measured, memory.rss, memory.unseen = true, rss.Value, repeatBase
	memory.beside = max(0, rss.Value-memory.modelled)
	memory.outside = rss.Value - s.Get(summary.RuntimeMemory).Or(memory.modelled)
	memory.outside = max(memory.outside, s.Get(summary.FileRSS).Or(0))
	if limit := m.Setting().Limit; limit != gc.NoLimit {
		memory.outside = max(memory.outside, rss.Value-memory.held(limit))
	}
	return memory
}

// largestExecutable bounds what no source shows. Packages keep what they allocate as
// they start, so a program whose marked heap is ever tiny after that has few of them.
func (m *Model) largestExecutable() float64 {
	least := m.livePeak
	if t := m.summary.Timeline; t.Gives(gc.HasHeap) {
		least = math.Inf(1)
		for _, c := range t.Cycles[len(t.Cycles)/2:] {
			least = min(least, float64(c.Marked+t.Step/2))
		}
	}
	// Advice assumes no more than its share of a budget outside Go.
	share := outsideShare * m.summary.Get(summary.MemoryBudget).Or(math.Inf(1))
	return min(executablePerMarked*(least+mib), largeExecutable, max(share, usualExecutable))
}

// guessed is the part of an estimated RSS that no limit counts.
func (m memoryModel) guessed() float64 {
	if m.measured {
		return 0
	}
	return usualExecutable
}

// resident is the runtime's own part of RSS.
func (m memoryModel) resident(heap float64) float64 {
	return gc.HeapOverhead*heap + residentBase + m.stacks
}

// held is the most that the runtime keeps under a limit. The limit is soft: it
// yields to a live heap that does not fit, and to an allocation on a full heap.
func (m memoryModel) held(limit units.Bytes) float64 {
	return max(float64(limit)+m.work.peakPassing, m.resident(m.work.peakMarked*(1+gc.Overshoot)))
}

// predict gives the peak for the recorded work, and for the same work without end.
func (m memoryModel) predict(setting gc.Setting, o outcomes) (recorded, sustained span) {
	w := m.work
	middle := o.middle.peakHeap
	// The worst case is a cycle that falls just as the live heap peaks.
	worst := max(setting.Goal(w.peakMarked, w.peakRoots, m.stacks), middle)
	// In time, that cycle will overshoot its goal too.
	highest := max(max(m.doubt, 1+gc.Overshoot)*worst, o.most.peakHeap)
	high := highest
	if w.whole {
		high = max(m.reachable(setting), o.most.peakHeap)
	} else if setting.Unbounded() {
		high = w.peakMarked + m.doubt*w.total
	}
	recorded = m.ofHeap(setting, span{middle, lowerHeap * o.least.peakHeap, high})
	return recorded, m.ofHeap(setting, span{worst, lowerHeap * middle, highest})
}

// reachable is the highest heap of a run with an end, wherever its cycles fall.
// After each, the heap grows to its goal, or by all that is still to be allocated.
func (m memoryModel) reachable(setting gc.Setting) (heap float64) {
	end := m.work.total + m.work.tail.high
	for _, p := range m.work.points {
		heap = max(heap, min(setting.Goal(p.marked, p.roots, m.stacks), p.live+end-p.at))
	}
	return heap
}

// ofHeap is the resident memory of a heap under a setting.
func (m memoryModel) ofHeap(setting gc.Setting, heap span) span {
	rss := span{value: m.moved(heap.value), low: m.moved(heap.low) - m.guessed()}
	// Where cycles fall, what the runtime retains and the executable's size have
	// nothing to do with each other, so they add as independent errors do.
	ofCycles := max(0, m.resident(heap.high)+m.beside-rss.value)
	others := math.Hypot(retainedShare*rss.value, m.unseen)
	rss.high = rss.value + math.Hypot(ofCycles, others)
	if setting.Limit != gc.NoLimit {
		held := m.held(setting.Limit)
		rss.value = min(rss.value, held+m.outside+m.guessed())
		rss.high = min(rss.high, m.aboveLimit(held))
	}
	rss.low = min(rss.low, rss.value)
	return rss
}

// moved is the recording's RSS, moved by the change to another peak of the heap.
// Where less was resident than modelled, a smaller heap keeps that proportion.
func (m memoryModel) moved(heap float64) float64 {
	own := m.resident(heap)
	return max(m.rss+(own-m.modelled), min(m.rss, m.modelled)*(own/m.modelled))
}

// aboveLimit is the most that can be resident under a limit that holds.
func (m memoryModel) aboveLimit(limit float64) float64 {
	return limitSlip*limit + outsideSlip*m.outside + m.guessed() + m.unseen
}
