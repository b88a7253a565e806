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

	// Of the room under a limit, the runtime keeps a share in hand, and no less
	// than a size: memoryLimitHeapGoalHeadroomPercent and memoryLimitMinHeapGoalHeadroom.
	headroomShare, leastHeadroom = 0.03, float64(units.MiB)

	// HeapOverhead is the memory that a byte of heap takes, with the runtime's
	// records of it. Small objects have an mspan of 160 bytes for each 8 KiB page
	// (2%), a pointer bit for each word (1.6%), and their mark bits.
	HeapOverhead = 1.04
	// baseOverhead is the runtime's fixed tables, which a limit counts whether or
	// not they are resident. Measured on small programs under known limits.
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
	return LessHeadroom((limit - baseOverhead - stacks) / HeapOverhead)
}

// LessHeadroom is the heap goal where a limit leaves so much room for the heap.
func LessHeadroom(room float64) float64 {
	return min(room*(1-headroomShare), room-leastHeadroom)
}

// LimitForGoal is the inverse of GoalUnderLimit.
func LimitForGoal(goal, stacks float64) float64 {
	room := max(goal/(1-headroomShare), goal+leastHeadroom)
	return room*HeapOverhead + baseOverhead + stacks
}
