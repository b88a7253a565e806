package gc

import (
	"math"

	"github.com/gctriage/gctriage/internal/base/units"
)

// Sizes in this file are bytes, as floats because they are scaled and may be infinite.
const (
	// MinimumHeap is the smallest heap goal at GOGC=100, the runtime's
	// defaultHeapMinimum. It scales with GOGC.
	MinimumHeap = float64(4 * units.MiB)

	// TimerSeconds is the longest that the runtime goes without a cycle unless
	// GOGC is off: its forcegcperiod.
	TimerSeconds = 120

	// Overshoot is the share by which a growing heap may pass its goal: the
	// runtime's maxOvershoot is 1.1.
	Overshoot = 0.1

	// LimitHeadroom is the share of the room under a limit that the heap may
	// fill. The runtime keeps memoryLimitHeapGoalHeadroomPercent, 3, in hand.
	LimitHeadroom = 0.97

	// A limit also counts the runtime's records of the heap, which grow with it,
	// and its fixed tables. Both are fitted to programs run under known limits.
	heapOverhead = 1.04
	baseOverhead = float64(5 * units.MiB)
)

// Goal is the heap goal that follows a cycle; +Inf where nothing sets one.
// roots are the stacks and globals that the cycle scanned, and stacks the
// memory that stacks take, which counts against a limit.
func (s Setting) Goal(marked, roots, stacks float64) float64 {
	goal := math.Inf(1)
	if s.GOGC != Off {
		growth := float64(s.GOGC) / 100
		goal = max(marked+(marked+roots)*growth, MinimumHeap*growth)
	}
	if s.Limit != NoLimit {
		goal = min(goal, GoalUnderLimit(float64(s.Limit), stacks))
	}
	return max(goal, marked)
}

// GoalUnderLimit is the heap goal that a memory limit leaves room for.
func GoalUnderLimit(limit, stacks float64) float64 {
	return LimitHeadroom * (limit - baseOverhead - stacks) / heapOverhead
}

// LimitForGoal is the inverse of GoalUnderLimit.
func LimitForGoal(goal, stacks float64) float64 {
	return goal*heapOverhead/LimitHeadroom + baseOverhead + stacks
}
