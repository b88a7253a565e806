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
	work  *workload
	curve peakCurve
	fixed float64
	// doubt is the factor by which the heap may pass the worst case that is known.
	doubt    float64
	measured bool
	// rss is the recording's peak, measured or else estimated, and modelled the part
	// of it that the replay accounts for.
	rss, modelled float64
	// seen is the most that was measured, and now the prediction for the recorded setting.
	seen, now float64
	// outside is the part of what was measured that no memory limit holds back.
	outside float64
	// beside is what is resident beside the modelled heap: the rest of a measured
	// RSS, or else idle pages and a usual executable. There may be unseen more.
	beside, unseen float64
}

func (m *Model) newMemoryModel() memoryModel {
	s := m.summary
	memory := memoryModel{work: &m.work, curve: m.newPeakCurve(), fixed: m.fixed, doubt: 1, seen: m.seenMemory()}
	if live := s.Get(summary.LivePeak); len(s.Timeline.Cycles) == 0 && live.Above(0) {
		memory.doubt = max(higherCountedHeap, live.High/live.Value)
	}
	memory.modelled = memory.resident(memory.curve.of(m.Setting().GOGC, m.recorded))
	if rss := s.Get(summary.PeakRSS); rss.Is(quantity.Measured) {
		memory.measured, memory.rss, memory.unseen = true, memory.seen, repeatBase
		memory.beside = max(0, memory.rss-memory.modelled)
		memory.outside = rss.Value - s.Get(summary.RuntimeMemory).Or(memory.modelled)
		memory.outside = max(memory.outside, s.Get(summary.FileRSS).Or(0))
	} else {
		// Idle pages stay beside the heap under any GOGC, though a limit returns them.
		memory.beside = usualExecutable + max(0, s.MostHeld.Or(0)-memory.modelled)
		memory.unseen = m.largestExecutable() - usualExecutable
		// The replay's cycles may miss a peak that the recording's met.
		met := memory.resident(s.Get(summary.HeapPeak).Or(0)) + usualExecutable
		memory.rss = max(memory.modelled+memory.beside, met, memory.seen)
	}
	if limit := m.Setting().Limit; limit != gc.NoLimit {
		memory.outside = max(memory.outside, memory.seen-memory.held(limit)-memory.guessed())
	}
	memory.now = memory.likeliest(m.Setting(), memory.rss)
	return memory
}

// seenMemory is the most that any source saw the process hold. Of Go's own figures it
// leaves out the pages that a measured RSS shows not to be resident.
func (m *Model) seenMemory() float64 {
	s := m.summary
	own := max(s.MostHeld.Or(0), s.Get(summary.HeapPeak).Or(0))
	if total := s.Memory.Total; total != nil {
		own -= total.NotResident.Or(0)
	}
	return max(own, s.Get(summary.PeakRSS).Or(0))
}

// unusualOverhead is what the runtime was seen to hold, and cannot return, beyond what
// the model allows for: unused stack, its own records, and room between objects that
// even a full heap leaves empty. A limit that was inferred from the goals is net of these.
func (m *Model) unusualOverhead() float64 {
	s := m.summary
	if s.Get(summary.MemoryLimit).Is(quantity.Estimated) {
		return 0
	}
	size := func(part summary.Part) float64 { return s.Memory.Get(part).Or(0) }
	full := max(s.Get(summary.HeapGoal).Or(0), s.Get(summary.HeapPeak).Or(0))
	var overhead float64
	if s.Memory.Get(summary.PartFragmentation) != nil {
		spans := size(summary.PartLiveHeap) + size(summary.PartGarbage) + size(summary.PartFragmentation)
		overhead = max(0, size(summary.PartStacks)-m.stacks) + max(0, spans-full)
	}
	return overhead + max(0, size(summary.PartRuntime)-(gc.LimitForGoal(full, 0)-full))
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
	return gc.HeapOverhead*heap + residentBase + m.fixed
}

// held is the most that the runtime keeps under a limit. The limit is soft: it
// yields to a live heap that does not fit, and to an allocation on a full heap.
func (m memoryModel) held(limit units.Bytes) float64 {
	return max(float64(limit)+m.work.peakPassing, m.resident(max(m.work.peakMarked*(1+gc.Overshoot), m.curve.least)))
}

// predict gives the peak for the recorded work, and for the same work without end.
func (m memoryModel) predict(setting gc.Setting, o outcomes) (recorded, sustained span) {
	w := m.work
	middle := m.curve.of(setting.GOGC, o.middle)
	// The worst case is a cycle that falls just as the live heap peaks.
	worst := max(setting.Goal(w.peakMarked, w.peakRoots, m.fixed), middle)
	// In time, that cycle will overshoot its goal too.
	highest := max(max(m.doubt, 1+gc.Overshoot)*worst, o.most.highestHeap)
	high := highest
	if w.whole {
		high = max(m.reachable(setting), o.most.highestHeap)
	} else if setting.Unbounded() {
		high = w.peakMarked + m.doubt*w.total
	}
	recorded = m.ofHeap(setting, span{middle, lowerHeap * m.curve.of(setting.GOGC, o.least), high})
	return recorded, m.ofHeap(setting, span{worst, lowerHeap * middle, highest})
}

// reachable is the highest heap of a run with an end, wherever its cycles fall.
// After each, the heap grows to its goal, or by all that is still to be allocated.
func (m memoryModel) reachable(setting gc.Setting) (heap float64) {
	end := m.work.total + m.work.tail.high
	for _, p := range m.work.points {
		heap = max(heap, min(setting.Goal(p.marked, p.roots, m.fixed), p.live+end-p.at))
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
		rss.high = min(rss.high, m.aboveLimit(m.held(setting.Limit)))
	}
	rss.value = m.likeliest(setting, rss.value)
	// Only less room can take less than was measured, and the range opens gradually.
	rss.low = min(max(rss.low, m.seen-lowOpens*max(0, m.now-rss.value)), rss.value)
	return rss
}

// likeliest holds a resident size to what a setting's limit allows.
func (m memoryModel) likeliest(setting gc.Setting, rss float64) float64 {
	if setting.Limit == gc.NoLimit {
		return rss
	}
	return min(rss, m.held(setting.Limit)+m.outside+m.guessed())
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
