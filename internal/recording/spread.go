package recording

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// ProfileSteps is enough to tell a steady rise from one that has levelled off.
const ProfileSteps = 3

// Spread picks, from profiles that are oldest first, those nearest to even steps from the first to
// the last. A step much shorter than the others would make a steady rise seem to have stopped.
func Spread[T interface{ Time() time.Time }](all []T) (picked []T) {
	if len(all) <= 2 {
		return all
	}
	first, length := all[0].Time(), all[len(all)-1].Time().Sub(all[0].Time())
	step := length / ProfileSteps
	picked = append(picked, all[0])
	for i := range time.Duration(ProfileSteps) {
		wanted := first.Add(length * (i + 1) / ProfileSteps)
		nearest := slices.MinFunc(all, func(a, b T) int {
			return cmp.Compare(a.Time().Sub(wanted).Abs(), b.Time().Sub(wanted).Abs())
		})
		if since := nearest.Time().Sub(picked[len(picked)-1].Time()); since > step/2 {
			picked = append(picked, nearest)
		} else if len(picked) > 1 && i == ProfileSteps-1 {
			picked[len(picked)-1] = nearest
		}
	}
	return picked
}

// LeastMissed picks, from readings that are oldest first, the one that leaves the smallest gap for its age.
// It is never the first, the last or one of those to keep, and is -1 where there is no other.
func LeastMissed[T interface{ Time() time.Time }](all []T, keep ...int) int {
	best, least, end := -1, math.Inf(1), all[len(all)-1].Time()
	for i := 1; i < len(all)-1; i++ {
		gap, age := all[i+1].Time().Sub(all[i-1].Time()), end.Sub(all[i].Time())
		if loss := gap.Seconds() / math.Sqrt(1+max(0, age.Seconds())); loss < least && !slices.Contains(keep, i) {
			best, least = i, loss
		}
	}
	return best
}

// Time is when the profile was taken.
func (p HeapProfile) Time() time.Time { return p.Taken }

// Time is when the profile was taken.
func (p GoroutineProfile) Time() time.Time { return p.Taken }
