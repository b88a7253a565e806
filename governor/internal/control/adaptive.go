package control

import (
	"math"

	"github.com/gctriage/gctriage/internal/base/units"
)

const (
	defaultGOGC = 100
	// MaxGOGC keeps the runtime's goal arithmetic far from overflow.
	MaxGOGC = 100_000
	// heapMinimum is the runtime's smallest goal at GOGC=100; it scales with GOGC.
	heapMinimum = 4 * units.MiB

	// limitShare of the budget goes to Go and non-Go memory together. The rest
	// absorbs overshoot, since the limit is soft, and holds the program's text.
	limitShare = 0.90
	// Non-Go memory does not overshoot. Where subtracting it would cost a busy heap the room of GOGC=100, the
	// limit yields, until risingYield of the budget is left. If that memory is level it leaves steadyYield, which
	// is just clear of critical pressure.
	risingYield = 0.05
	steadyYield = 1 - overshootShare + smallCut
	leastMargin = 4 * units.MiB
	// The limit follows a cut of smallCut of the budget, and a rise of smallRise.
	smallCut, smallRise = 0.0025, 0.01

	// budgetPrice is what the whole budget is taken to be worth, in cores. At
	// twice this, bytedance's tuner ran a third fewer cycles on the benchmark's small heap.
	budgetPrice = 0.75

	// spareShare of the memory open to Go is all that headroom beyond GOGC=100
	// may fill, up to maxSpareShare with a higher Policy.Headroom. The remainder
	// is for non-Go memory that arrives faster than the heap can shrink.
	spareShare    = 1.0 / 3
	maxSpareShare = 0.8

	// extraShare of it is the most that the heap gets beyond what GOGC=100 gives.
	extraShare = 0.1

	// Without a budget, memory is priced and shared out as if it were assumedBudget.
	assumedBudget = 512 * units.MiB
)

// followBudget returns the memory limit for in.Budget. It never exceeds
// limitShare of it, so it is never higher than the usual static limit.
func followBudget(headroom float64, in Sample, l load, old units.Bytes) units.Bytes {
	budget, live, overhead := float64(in.Budget), float64(in.Live), float64(in.Overhead)
	margin := steadyYield
	if l.nonGo.rising {
		margin = risingYield
	}
	open := budget - l.nonGo.high
	most := open - max(margin*budget, float64(leastMargin), l.nonGo.ahead)

	// The runtime aims some 3% under its limit, and fragmentation takes more.
	wanted := overhead + 1.1*(l.peakLive+min(l.peakLive, bestRoom(headroom, l, open)))
	if float64(old) > wanted && float64(old) < 1.2*wanted {
		wanted = float64(old) // it moves with each cycle, and GOGC bounds the heap anyway
	}
	limit := min(max(wanted, limitShare*budget-l.nonGo.high-l.nonGo.ahead), most)
	// A limit under the live heap frees nothing more, and wastes CPU. Nor
	// is it worth squeezing a small heap in a large budget that others have filled.
	floor := overhead + live + max(live/16+float64(heapMinimum), budget/100)
	return units.Bytes(min(max(limit, floor), limitShare*budget))
}

// steadyLimit keeps the old limit through changes too small to matter. It
// follows a cut sooner than a rise.
func steadyLimit(old, wanted, budget units.Bytes) units.Bytes {
	if change := float64(wanted-old) / float64(budget); change > -smallCut && change < smallRise {
		return old
	}
	return wanted
}

// bestRoom is the best distance from the live heap to the heap goal, given the
// memory open to Go.
//
// With room h, collecting takes cost × rate ÷ h cores, and the room itself is
// worth price × h ÷ open. The sum is least at h = √(cost × rate × open ÷ price):
// the rule of MemBalancer (arXiv:2204.10455).
func bestRoom(headroom float64, l load, open float64) float64 {
	return headroom * math.Sqrt(l.cycleCost()*l.rate*max(0, open)/budgetPrice)
}

// adaptGOGC returns the GOGC that gives the best room, as far as is safe.
func adaptGOGC(headroom float64, in Sample, l load, limit units.Bytes) int {
	overhead := float64(in.Overhead)
	if l.peakLive == 0 {
		return defaultGOGC
	}
	open, most := float64(assumedBudget), float64(limit)-overhead
	if in.Budget != 0 {
		open = float64(in.Budget) - l.nonGo.high
		most = min(most-l.burst(), min(headroom*spareShare, maxSpareShare)*open-overhead)
	}
	most = min(most, heapGoal(l.peakLive, in.Roots, defaultGOGC)+headroom*extraShare*open)
	goal := min(l.peakLive+bestRoom(headroom, l, open), most)
	return max(gogcFor(goal, l.peakLive, in.Roots), defaultGOGC)
}

// gogcFor is the inverse of heapGoal.
func gogcFor(goal, live float64, roots units.Bytes) int {
	ratio := min((goal-live)/(live+float64(roots)), goal/float64(heapMinimum))
	return int(min(max(100*ratio, 0), MaxGOGC))
}

// steadyGOGC keeps the old value through noise. Near its optimum the total
// price is flat: a fifth too little room costs under 3% more.
func steadyGOGC(old, wanted int) int {
	if wanted != defaultGOGC && wanted*10 > old*9 && wanted*5 < old*6 {
		return old
	}
	return wanted
}

// heapGoal mirrors the runtime's goal under gogc, without a limit.
func heapGoal(live float64, roots units.Bytes, gogc int) float64 {
	ratio := float64(gogc) / 100
	return max(live+(live+float64(roots))*ratio, float64(heapMinimum)*ratio)
}
