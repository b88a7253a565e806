package summary

import (
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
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

// busyStretch is the shortest stretch of a log that holds most cycles, if it is busy.
func (c *chooser) busyStretch() *Stretch {
	t := c.logged
	n := int(busyCycles * float64(len(t.Cycles)))
	if n < 2*TrendCycles || !t.Gives(gc.HasStart|gc.HasCPU) {
		return nil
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
	share, warmedUp := busy.capacityShare(), to >= 2*warmUpSeconds
	if share == nil || !warmedUp || to-from < busySeconds || !c.get(Duration).AtLeast((to-from)/busyTime) {
		return nil
	}
	return &Stretch{from, to, (to - from) / float64(busy.Span()), share.Capped(1)}
}
