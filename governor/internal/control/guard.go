package control

import (
	"math"

	"github.com/gctriage/gctriage/internal/base/units"
)

const (
	// jumpShare of the budget is half of the margin above the limit.
	jumpShare = 0.05
	// overrun is how far the runtime lets a cycle pass its goal, once it has. leastGOGC leaves as much.
	overrun   = 1.1
	leastGOGC = 10
)

// jump is what a cycle marked beyond the one before, if that shows a large buffer or a live heap that grows
// fast. What is allocated during marking counts as live too, but it neither passes the goal nor doubles the heap.
func jump(last, in Sample) units.Bytes {
	rise := in.Live - last.Live
	if float64(rise) < jumpShare*float64(in.Budget) || in.Live <= min(last.Goal, 2*last.Live) {
		return 0
	}
	return rise
}

// guardGOGC returns the most that GOGC may be in the cycle after a jump.
//
// When a cycle finds more to mark than the last one did, the runtime lets the heap run on to (1 + GOGC/100) × its
// goal, whatever the limit (revise, in runtime/mgcpacer.go). Only a lower GOGC prevents that.
func guardGOGC(in Sample, jump, limit units.Bytes) int {
	if in.Budget == 0 || jump == 0 {
		return MaxGOGC
	}
	live, ceiling := float64(in.Live), float64(max(0, limit-in.Overhead))
	// The jump may have been a buffer that is garbage by now. The next one must fit on top of it.
	goal := min(math.Sqrt(live*ceiling/overrun), ceiling-float64(jump))
	return max(gogcFor(goal, live, in.Roots), leastGOGC)
}

// unguarded returns in as it would be at GOGC=100. The guard's short cycles are no sign of pressure.
func unguarded(in Sample) Sample {
	underLimit := 0.97 * float64(in.InForce.Limit-in.Overhead) // the runtime aims 3% under
	in.Goal = max(in.Goal, units.Bytes(min(heapGoal(float64(in.Live), in.Roots, defaultGOGC), underLimit)))
	in.InForce.GOGC = defaultGOGC
	return in
}
