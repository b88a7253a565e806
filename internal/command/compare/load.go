package compare

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
)

const (
	// Fewer requests in a trace do not show the load.
	fewestTraced = 100
	// A few seconds of the same load differ by less than this factor.
	otherLoad = 1.25
)

// tracedRate is the median of the requests a second in a side's traces. known is false if a run has too few.
func (s Side) tracedRate() (rate float64, known bool) {
	var rates []float64
	for _, run := range s.processes().Runs {
		l := run.Latency
		if l == nil || !l.Requests.AtLeast(fewestTraced) {
			return 0, false
		}
		rates = append(rates, l.Requests.Value/l.Length.Seconds())
	}
	if rates == nil {
		return 0, false
	}
	return stats.Median(rates), true
}

// loadDoubt says that a change in load may explain the verdict; otherwise it is empty.
// Less load explains a gain, and more load a loss. Counts of requests correct CPU for it.
func (c *Comparison) loadDoubt() string {
	before, knownBefore := c.Before.tracedRate()
	after, knownAfter := c.After.tracedRate()
	explained := c.Verdict == Better && before > otherLoad*after || c.Verdict == Worse && after > otherLoad*before
	if aim, _ := c.goal(); !knownBefore || !knownAfter || !explained || c.perRequest && aim == cpu || c.leakGone() {
		return ""
	}
	return fmt.Sprintf("That may be because the load changed, from %s to %s requests a second.",
		units.Number(before), units.Number(after))
}
