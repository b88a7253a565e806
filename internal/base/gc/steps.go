package gc

import "slices"

// steps are the values of GOGC that gctriage predicts, tries and recommends.
// From 25 up each is at most half as much again as the one before, which moves
// the count of cycles by about as much as a prediction of it can be wrong.
var steps = []int{10, 25, 35, 50, 75, 100, 150, 200, 300, 400, 600, 800, 1200, 1600, 2400, 3200}

// The lowest and the highest step.
const LowestStep, HighestStep = 10, 3200

// Steps lists the usual values of GOGC from low up, rising.
func Steps(low int) []int {
	first, _ := slices.BinarySearch(steps, low)
	return slices.Clone(steps[first:])
}

// Doublings lists the steps from half the default up to high, each twice the last.
func Doublings(high int) (gogcs []int) {
	for gogc := DefaultGOGC / 2; gogc <= high; gogc *= 2 {
		gogcs = append(gogcs, gogc)
	}
	return gogcs
}
