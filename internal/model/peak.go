package model

import (
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/summary"
)

// A peakCurve gives the likeliest peak of the heap, which never falls as GOGC or the limit rises.
//
// A process that runs on will in time have a cycle at the worst moment. A run with an
// end may not, and one replay of it shows only one way for its cycles to fall. So it is
// replayed at each doubling of GOGC, and the peaks are sorted, which leaves their mean as it was.
type peakCurve struct {
	percents []int
	peaks    []float64
	// least is the heap that no setting avoids.
	least float64
}

func (m *Model) newPeakCurve() (c peakCurve) {
	if s := m.summary; s.Timeline.Gives(gc.HasHeap) {
		// A burst lands on the live heap before a cycle can start.
		c.least = min(m.liveHeld+s.Get(summary.Burst).Or(0), s.Get(summary.HeapPeak).Or(0))
	}
	for gogc := lowestGOGC; m.work.whole && gogc <= highestReplayed; gogc *= 2 {
		replayed := m.work.replay(gc.Setting{GOGC: gogc, Limit: gc.NoLimit}, m.fixed)
		c.percents, c.peaks = append(c.percents, gogc), append(c.peaks, replayed.middle.peakHeap)
	}
	slices.Sort(c.peaks)
	if now := m.Setting(); m.work.whole && now.Limit == gc.NoLimit && now.GOGC != gc.Off {
		c.pin(now.GOGC, m.recorded.peakHeap)
	}
	return c
}

// pin makes the curve pass through the recorded setting, where the cycles are known to fall as replayed.
func (c *peakCurve) pin(gogc int, peak float64) {
	at, found := slices.BinarySearch(c.percents, gogc)
	if !found {
		c.percents, c.peaks = slices.Insert(c.percents, at, gogc), slices.Insert(c.peaks, at, peak)
	}
	for i := range c.peaks {
		if i <= at {
			c.peaks[i] = min(c.peaks[i], peak)
		}
		if i >= at {
			c.peaks[i] = max(c.peaks[i], peak)
		}
	}
}

// of is the peak for a replay's outcome under a GOGC.
func (c peakCurve) of(gogc int, o outcome) float64 {
	return max(c.least, min(o.highestHeap, c.at(gogc)))
}

// at interpolates the replayed peaks. Beyond them it is +Inf.
func (c peakCurve) at(gogc int) float64 {
	i, _ := slices.BinarySearch(c.percents, gogc)
	switch {
	case gogc == gc.Off || i == len(c.percents):
		return math.Inf(1)
	case i == 0:
		return c.peaks[0]
	}
	share := float64(gogc-c.percents[i-1]) / float64(c.percents[i]-c.percents[i-1])
	return c.peaks[i-1] + share*(c.peaks[i]-c.peaks[i-1])
}
