package summary

import (
	"math"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
)

// A Stretch is a part of the window, in process uptime.
type Stretch struct {
	FromSeconds, ToSeconds float64
	IntervalSeconds        float64
	// Share is GC's share of CPU capacity within it.
	Share quantity.Quantity
}

// A stretch is busy if it holds most cycles in little of the time. A shorter
// one is a burst that nobody would tune for.
const busyCycles, busyTime, busySeconds = 0.75, 0.2, 5

func (s *Summary) addBusyStretch(t Timeline) {
	n := int(busyCycles * float64(len(t.Cycles)))
	if n < 2*TrendCycles || !t.Gives(gc.HasStart|gc.HasCPU) {
		return
	}
	length := func(first int) float64 { return (t.Cycles[first+n-1].End() - t.Cycles[first].Start).Seconds() }
	best := 0
	for first := range len(t.Cycles) - n + 1 {
		if length(first) < length(best) {
			best = first
		}
	}
	busy := Timeline{Cycles: t.Cycles[best : best+n], From: t.From, Step: t.Step, Tick: t.Tick}
	from, to := busy.Cycles[0].Start.Seconds(), busy.Last().End().Seconds()
	share, ok := busy.capacityShare()
	if !ok || to-from > busyTime*s.Value(Duration) || to-from < busySeconds || to < 2*warmUpSeconds {
		return
	}
	s.Busy = &Stretch{from, to, (to - from) / float64(busy.Span()), share.Capped(1)}
	s.note("Three quarters of the cycles fall in a busy stretch of %s, so means over the whole window understate it. See it alone with --since %.0fs --until %.0fs.",
		units.Seconds(to-from), math.Floor(from), math.Ceil(to))
}
