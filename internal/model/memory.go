package model

import (
	"math"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/summary"
)

// A span is a size in bytes with its range.
type span struct{ value, low, high float64 }

// A memoryModel turns heap sizes into resident memory.
type memoryModel struct {
	work   *workload
	stacks float64
	// doubt widens the heap's high bound.
	doubt    float64
	measured bool
	// offset is the measured RSS less the modelled one. outside is the part of
	// RSS that no memory limit counts.
	offset, outside float64
}

// newMemoryModel finds how far the measured RSS, if there is one, lies from that of
// the replayed heap.
func (m *Model) newMemoryModel(recorded []outcome) memoryModel {
	s := m.summary
	memory := memoryModel{work: &m.work, stacks: m.stacks, doubt: higherHeap}
	if live := s.Get(summary.LivePeak); len(s.Timeline.Cycles) == 0 && live.Above(0) {
		memory.doubt = max(higherCountedHeap, live.High/live.Value)
	}
	if rss := s.Get(summary.PeakRSS); rss != nil {
		memory.measured = true
		memory.offset = rss.Value - memory.resident(recorded[len(recorded)/2].peakHeap)
		memory.outside = memory.offset
		if own := s.Get(summary.RuntimeMemory); own != nil {
			memory.outside = rss.Value - own.Value
		}
		memory.outside = max(memory.outside, s.Get(summary.FileRSS).Or(0))
	}
	return memory
}

func (m memoryModel) resident(heap float64) float64 {
	return rssPerHeapByte*heap + rssBase + m.stacks
}

// predict gives the peak for the recorded work, and for the same work without end.
func (m memoryModel) predict(setting gc.Setting, outcomes []outcome) (recorded, sustained span) {
	w := m.work
	middle := outcomes[len(outcomes)/2].peakHeap
	// The worst case is a cycle that falls just as the live heap peaks.
	worst := max(setting.Goal(w.peakMarked, w.peakRoots, m.stacks), middle)
	high := max(worst, outcomes[len(outcomes)-1].peakHeap)
	if everything := allocationDoubt * (w.total + w.tails[len(w.tails)-1]); w.whole {
		high = min(high, everything)
	} else if math.IsInf(high, 1) {
		high = w.peakMarked + everything
	}
	recorded = m.rss(setting, span{middle, lowerHeap * outcomes[0].peakHeap, high})
	return recorded, m.rss(setting, span{worst, lowerHeap * middle, max(worst, high)})
}

// rss is the resident memory of a heap under a setting.
func (m memoryModel) rss(setting gc.Setting, heap span) span {
	unseen := min(mostUnseen, max(unseenShare*heap.high, leastUnseen))
	if m.measured {
		unseen = repeatBase + repeatShare*m.resident(heap.high)
	}
	rss := span{
		value: max(m.resident(heap.value)+m.offset, leastRSS*m.resident(heap.value)),
		low:   max(m.resident(heap.low)+min(m.offset, offsetDoubt*m.offset), leastResident*heap.low),
		high:  m.resident(heap.high*m.doubt) + max(m.offset, 0) + unseen,
	}
	if setting.Limit != gc.NoLimit {
		// The limit is soft: it yields to a live heap that does not fit.
		held := max(float64(setting.Limit), m.resident(m.work.peakMarked*(1+gc.Overshoot)))
		rss.value = min(rss.value, held+max(m.outside, pastLimit))
		rss.high = min(rss.high, m.aboveLimit(held))
	}
	rss.low = min(rss.low, rss.value)
	return rss
}

// aboveLimit is the most that can be resident under a limit that holds.
func (m memoryModel) aboveLimit(limit float64) float64 {
	if m.measured {
		return limitSlip*limit + (1+repeatShare)*m.outside + pastLimit
	}
	return limitSlip*limit + min(mostUnseen/2, max(pastLimitShare*limit, leastUnseen))
}
