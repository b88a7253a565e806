package gc

import (
	"math"
	"testing"
)

const mib = 1 << 20

func TestHeadroomIsAShareWithAFloor(t *testing.T) {
	for room, want := range map[float64]float64{10: 9, 33: 32, 34: 32.98, 1000: 970} {
		if got := LessHeadroom(room*mib) / mib; math.Abs(got-want) > 1e-9 {
			t.Errorf("room for %v MiB: got a goal of %v, want %v", room, got, want)
		}
	}
}

func TestLimitForGoalIsTheInverse(t *testing.T) {
	for _, goal := range []float64{0, 3 * mib, 32 * mib, 33 * mib, 4096 * mib} {
		if got := GoalUnderLimit(LimitForGoal(goal, mib), mib); math.Abs(got-goal) > 1 {
			t.Errorf("a goal of %v came back as %v", goal, got)
		}
	}
}
