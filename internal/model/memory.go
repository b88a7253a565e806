package model

import (
	"math"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/summary"
)

// Resident memory is the heap, the runtime's records of it, and a base. The
// figures are fitted to real programs on Linux.
const (
	rssPerHeapByte = 1.04
	rssBase        = 7 * mib
	// unseenBase allows for a large executable, where RSS was not measured.
	unseenBase = 22 * mib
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

func newMemoryModel(s *summary.Summary, w *workload, recorded []outcome) memoryModel {
	m := memoryModel{work: w, stacks: s.Value(summary.Stacks), doubt: 1.06}
	if live, _ := s.Lookup(summary.LivePeak); len(s.Timeline.Cycles) == 0 && live.Value > 0 {
		m.doubt = max(1.15, live.High/live.Value)
	}
	if rss, ok := s.Lookup(summary.PeakRSS); ok {
		m.measured = true
		m.offset = rss.Value - m.resident(recorded[len(recorded)/2].peakHeap)
		m.outside = max(m.offset, s.Value(summary.FileRSS))
		if own, ok := s.Lookup(summary.RuntimeMemory); ok {
			m.outside = max(rss.Value-own.Value, s.Value(summary.FileRSS))
		}
	}
	return m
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
	if everything := 1.05 * (w.total + w.tails[len(w.tails)-1]); w.whole {
		high = min(high, everything)
	} else if math.IsInf(high, 1) {
		high = w.peakMarked + everything
	}
	recorded = m.rss(setting, span{middle, 0.85 * outcomes[0].peakHeap, high})
	return recorded, m.rss(setting, span{worst, 0.85 * middle, max(worst, high)})
}

func (m memoryModel) rss(setting gc.Setting, heap span) span {
	unseen := min(unseenBase, max(0.7*heap.high, 6*mib))
	if m.measured {
		unseen = 4*mib + 0.1*m.resident(heap.high)
	}
	rss := span{
		value: max(m.resident(heap.value)+m.offset, 0.7*m.resident(heap.value)),
		low:   max(m.resident(heap.low)+min(m.offset, 0.8*m.offset), 0.5*heap.low),
		high:  m.resident(heap.high*m.doubt) + max(m.offset, 0) + unseen,
	}
	if setting.Limit != gc.NoLimit {
		// The limit is soft: it yields to a live heap that does not fit.
		held := max(float64(setting.Limit), m.resident(m.work.peakMarked*(1+overshoot)))
		rss.value = min(rss.value, held+max(m.outside, 3*mib))
		rss.high = min(rss.high, m.aboveLimit(held))
	}
	rss.low = min(rss.low, rss.value)
	return rss
}

// limitSlip is how far past a limit the runtime's memory goes in a burst.
const limitSlip = 1.04

// aboveLimit is the most that can be resident under a limit that holds.
func (m memoryModel) aboveLimit(limit float64) float64 {
	if m.measured {
		return limitSlip*limit + 1.1*m.outside + 3*mib
	}
	return limitSlip*limit + min(unseenBase/2, max(0.25*limit, 6*mib))
}

// limitWithin is the largest limit, in whole MiB, that keeps RSS in a budget.
func (m memoryModel) limitWithin(budget float64) float64 {
	limit := math.Floor((0.9*budget - m.outside) / mib)
	for limit > 0 && m.aboveLimit(limit*mib) > budget {
		limit = math.Floor(0.98 * limit)
	}
	return max(0, limit*mib)
}
