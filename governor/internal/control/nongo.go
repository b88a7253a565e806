package control

import (
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

const (
	// The recent high falls slowly, and far more so while non-Go memory cannot be seen.
	nonGoFall, nonGoHiddenFall = 30 * time.Second, 10 * time.Minute

	// Its growth is anticipated for as long as a cut takes to work: some cycles, or else until one is forced.
	cyclesAhead, leastLookAhead, mostLookAhead = 2, 200 * time.Millisecond, 3 * time.Second
	// A rise by riseShare of the budget that is over within oneStep, as of a file that is mapped, is no trend,
	// and is soon forgotten. After a longer one, or a second, the memory counts as rising for risingHold.
	riseShare                = 0.02
	oneStep, risingHold      = time.Second, 10 * time.Minute
	stepWindow, growthWindow = 100 * time.Millisecond, time.Second
)

// nonGo is what the samples say of the memory that counts against the budget outside the runtime.
type nonGo struct {
	high  float64
	ahead float64 // how much more is expected before a cut would work

	rising bool
	// risenTo is the level at the last rise, or the lowest since. firstRise and lastRise span the recent ones.
	risenTo             float64
	firstRise, lastRise time.Duration
}

func (n nonGo) observe(in Sample, elapsed, cycleGap time.Duration) nonGo {
	outside, fall := in.Resident-in.Mapped, nonGoFall
	// Heap that was never touched is mapped but not resident, and hides as much
	// non-Go memory. A little of the runtime's own is always in that state.
	if outside < -(8*units.MiB + in.Mapped/20) {
		fall = nonGoHiddenFall
	}
	seen := float64(max(0, outside))

	recent := n.lastRise != 0 && in.Now-n.lastRise < risingHold
	if n.risenTo = min(n.risenTo, n.high); seen > n.risenTo+riseShare*float64(in.Budget) {
		if !recent {
			n.firstRise = in.Now
		}
		n.risenTo, n.lastRise, recent = seen, in.Now, true
	}
	n.rising = recent && n.lastRise-n.firstRise > oneStep

	if elapsed > 0 {
		lookAhead := min(max(cyclesAhead*cycleGap, leastLookAhead), mostLookAhead)
		ahead, window := max(0, seen-n.high)*float64(lookAhead)/float64(elapsed), stepWindow
		if n.rising || ahead > n.ahead {
			window = growthWindow
		}
		n.ahead = min(approach(n.ahead, ahead, elapsed, window), (1-limitShare)*float64(in.Budget))
	}
	n.high = max(seen, approach(n.high, seen, elapsed, fall))
	return n
}
