package mmu

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

// An interval takes some processors from the program. Intervals may overlap.
type interval struct{ start, end, procs int }

// TestAgainstBruteForce tries every window position, one tick at a time.
func TestAgainstBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		procs, end := 1+random.IntN(8), 1+random.IntN(150)
		intervals := make([]interval, random.IntN(20))
		for i := range intervals {
			start := random.IntN(end+10) - 10 // some are under way at the start
			intervals[i] = interval{start, start + random.IntN(30), []int{1, 1, 1, procs}[random.IntN(4)]}
		}
		left := make([]float64, end)
		var curve Curve
		for tick := range left {
			taken := 0
			for _, in := range intervals {
				if in.start <= tick && tick < in.end {
					taken += in.procs
				}
			}
			left[tick] = max(0, 1-float64(taken)/float64(procs))
			if random.IntN(10) == 0 {
				curve.Set(time.Duration(tick), random.Float64()) // lasts no time
			}
			curve.Set(time.Duration(tick), left[tick])
		}
		for _, window := range []int{1, 1 + random.IntN(end), 1 + random.IntN(end), end} {
			want := 1.0
			for start := 0; start+window <= end; start++ {
				sum := 0.0
				for _, u := range left[start : start+window] {
					sum += u
				}
				want = min(want, sum/float64(window))
			}
			if got := curve.Minimum(time.Duration(window), time.Duration(end)); math.Abs(got-want) > 1e-9 {
				t.Fatalf("%d processors, %d ticks, intervals %v, window %d: got %v, want %v", procs, end, intervals, window, got, want)
			}
		}
	}
}

func TestUntouchedCurveIsWhole(t *testing.T) {
	var curve Curve
	if got := curve.Minimum(time.Second, time.Minute); got != 1 {
		t.Errorf("got %v, want 1", got)
	}
}
