package latency

import (
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
)

// No event marks throttling. But a quota is refilled once a period, so a process that has
// spent it thaws in step with that. A busy host freezes it at any time.
const (
	period = 100 * time.Millisecond
	// Under a quota of 0.2 cores, 73 to 100% of thaws came within this of each other.
	inStep = 10 * time.Millisecond
	// By chance, five of six thaws are in step once in 300 traces, and more of more far less often.
	leastInStep, leastInStepShare = 5, 0.7
	// From this share of periods, as the system counts them, freezes are the quota's.
	leastThrottled = 0.05
)

// throttledShare is nil unless the thaws show a quota. A freeze shows only where it is long,
// and a goroutine was running, so the true share may be far higher.
func throttledShare(thaws []time.Duration, length time.Duration) *quantity.Quantity {
	phases := make([]time.Duration, 0, 2*len(thaws))
	for _, at := range thaws {
		phases = append(phases, at%period, at%period+period)
	}
	slices.Sort(phases)
	most := 0
	for i, phase := range phases[:len(thaws)] {
		end, _ := slices.BinarySearch(phases, phase+inStep)
		most = max(most, end-i)
	}
	if most < leastInStep || float64(most) < leastInStepShare*float64(len(thaws)) {
		return nil
	}
	share := min(1, float64(most)*period.Seconds()/length.Seconds())
	return new(quantity.Between(share, share, 1, quantity.Estimated, from))
}
