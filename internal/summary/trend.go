package summary

import (
	"math"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/sites"
)

// A Trend is how a size or a count moved over some readings. It is nil where
// they are too few, or too close together, to say.
type Trend struct {
	Course      Course
	First, Last float64
	// Seconds lie between those two; 0 where the readings carry no clock.
	Seconds  float64
	Readings int
	From     string
	// Runs is how many processes in a row rose like this until they ended, where that was seen.
	Runs int
}

// A Course is the shape of a trend.
type Course int

// The courses.
const (
	// Level is flat, falling, swinging, or a rise that has stopped.
	Level Course = iota
	// Brief is a rise that is so short, or so small, that start-up may well explain it.
	Brief
	// Unsure is a rise that the readings cannot tell from a leak, nor from a step.
	Unsure
	Rising
)

// Is reports whether the trend is known, and has this course.
func (t *Trend) Is(course Course) bool { return t != nil && t.Course == course }

// InDoubt reports whether there was a rise, which may or may not be a leak.
func (t *Trend) InDoubt() bool { return t.Is(Brief) || t.Is(Unsure) }

// Rate is the change in a second, or nil. Its low end is above 0 only for a steady rise.
func (t *Trend) Rate() *quantity.Quantity {
	if t == nil || t.Seconds <= 0 {
		return nil
	}
	slope := (t.Last - t.First) / t.Seconds
	if t.Course == Rising {
		return new(quantity.Around(slope, slope/2, t.From))
	}
	// A slower rise than this would not have shown.
	unseen := max(math.Abs(slope), smallestRise/t.Seconds)
	return new(quantity.Between(slope, -unseen, unseen, quantity.Estimated, t.From))
}

// A bar is the least rise that counts: an amount, and a share of the first reading.
type bar struct{ amount, share float64 }

func (b bar) passed(first, last float64) bool { return last-first >= max(b.amount, b.share*first) }

// fastRise is what the live heap must gain where readings are few, or the process
// is young. Requests in flight move it by less.
var fastRise = bar{float64(sites.LeastRise), 0.25}

// inSteps judges two or more levels, which may rise unevenly, as a map or a slice
// grows. A leak never falls, rises in more than one step, and has not stopped.
func inSteps(n int, at series, least bar, from string) *Trend {
	began, first := at(0)
	end, last := at(n - 1)
	t := &Trend{First: first, Last: last, Seconds: end - began, Readings: n, From: from}
	if !least.passed(first, last) {
		return t
	}
	rise, largest, fall := last-first, 0.0, 0.0
	for i := 1; i < n; i++ {
		_, before := at(i - 1)
		_, after := at(i)
		largest, fall = max(largest, after-before), max(fall, before-after)
	}
	// The late steps are the last, or the last third of them.
	late := max(1, n/3)
	_, earlier := at(n - 1 - late)
	switch {
	case last-earlier < usualStep*rise*float64(late)/float64(n-1):
	case largest > oneStep*rise || fall > smallFall*rise:
		t.Course = Unsure
	default:
		t.Course = Rising
	}
	return t
}

// Of a rise, so much in one step is a jump, and a fall of so little is noise.
const oneStep, smallFall = 0.8, 0.1

// doubtIf makes a rise Unsure.
func (t *Trend) doubtIf(doubt bool) {
	if doubt && t.Is(Rising) {
		t.Course = Unsure
	}
}
