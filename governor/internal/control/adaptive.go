package control

import (
	"math"

	"github.com/gctriage/gctriage/internal/units"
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
	// yieldShare replaces it as far as is needed to leave yieldHeadroom of the
	// live heap free, below which cycles run nearly back to back.
	yieldShare    = 0.95
	yieldHeadroom = 0.25

	// spareShare of the memory open to Go is all that headroom beyond GOGC=100
	// may fill, up to maxSpareShare with a higher Policy.Headroom. The remainder
	// is for non-Go memory that arrives faster than the heap can shrink.
	spareShare    = 0.4
	maxSpareShare = 0.8

	// Without a budget, memory is priced as if it were assumedBudget, and the
	// heap gets at most maxBlindExtra more than GOGC=100 would give it.
	assumedBudget = 512 * units.MiB
	maxBlindExtra = 64 * units.MiB
)

// followBudget returns the memory limit for in.Budget. It never exceeds
// limitShare of it, so it is never laxer than the usual static limit.
func followBudget(in Sample, l load) units.Bytes {
	budget, live, overhead := float64(in.Budget), float64(in.Live), float64(in.Overhead)
	// A cut takes a cycle and some scavenging to work: look a second ahead.
	nonGo := l.nonGo + min(l.nonGoGrowth, (1-limitShare)*budget)

	wanted := overhead + l.peakLive*(1+yieldHeadroom)
	limit := min(max(wanted, limitShare*budget-nonGo), yieldShare*budget-nonGo)
	// A limit under the live heap frees nothing more, and burns CPU trying.
	floor := overhead + live + live/16 + float64(heapMinimum)
	return units.Bytes(min(max(limit, floor), limitShare*budget))
}

// steadyLimit keeps the old limit through changes too small to matter. It
// follows a cut sooner than a rise.
func steadyLimit(old, wanted, budget units.Bytes) units.Bytes {
	if wanted > old-budget/400 && wanted < old+budget/100 {
		return old
	}
	return wanted
}

// adaptGOGC sizes the room between the live heap and the heap goal.
//
// With room h, collecting takes cost × rate ÷ h cores. Pricing the whole budget
// at one core, the room itself takes h ÷ budget, and the sum is least at
// h = √(cost × rate × budget): the rule of Kirisame, Shenoy and Panchekha's
// MemBalancer (arXiv:2204.10455).
func adaptGOGC(knob float64, in Sample, l load, limit units.Bytes) int {
	base := l.peakLive + float64(in.Roots) // what GOGC is a percentage of
	if base == 0 {
		return defaultGOGC
	}
	open, most := float64(assumedBudget), base+knob*float64(maxBlindExtra)
	if in.Budget != 0 {
		open = max(0, float64(in.Budget)-l.nonGo)
		most = min(knob*spareShare, maxSpareShare)*open - float64(in.Overhead) - l.peakLive
	}
	room := knob * math.Sqrt(l.cycleCost()*l.rate*open)
	room = min(room, most, float64(limit-in.Overhead)-l.peakLive)

	ratio := min(room/base, (l.peakLive+room)/float64(heapMinimum))
	return int(min(max(100*ratio, defaultGOGC), MaxGOGC))
}

// steadyGOGC keeps the old value through noise. Near its optimum the total
// price is flat: a fifth too little room costs under 3% more.
func steadyGOGC(old, wanted int) int {
	if wanted != defaultGOGC && wanted*10 > old*9 && wanted*4 < old*5 {
		return old
	}
	return wanted
}

// heapGoal mirrors the runtime's goal under gogc, without a limit.
func heapGoal(live float64, roots units.Bytes, gogc int) float64 {
	ratio := float64(gogc) / 100
	return max(live+(live+float64(roots))*ratio, float64(heapMinimum)*ratio)
}
