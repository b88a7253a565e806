package summary

import (
	"math"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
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
}

// A Course is the shape of a trend.
type Course int

// The courses.
const (
	// Level is flat, falling, swinging, or a rise that has stopped.
	Level Course = iota
	// Unsure is a rise that the readings cannot tell from a leak, nor from a step.
	Unsure
	Rising
)

// Is reports whether the trend is known, and has this course.
func (t *Trend) Is(course Course) bool { return t != nil && t.Course == course }

// Rate is the change in a second, or nil. Its low end is above 0 only for a steady rise.
func (t *Trend) Rate() *quantity.Quantity {
	if t == nil || t.Seconds <= 0 {
		return nil
	}
	slope := (t.Last - t.First) / t.Seconds
	if t.Course == Rising {
		return new(quantity.Around(slope, slope/2, t.From))
	}
	return new(quantity.Between(slope, -math.Abs(slope), math.Abs(slope), quantity.Estimated, t.From))
}

// A bar is the least rise that counts: an amount, and a share of the first reading.
type bar struct{ amount, share float64 }

func (b bar) passed(first, last float64) bool { return last-first >= max(b.amount, b.share*first) }

// fastRise is what the live heap must gain where readings are few, or the process
// is young. Requests in flight move it by less.
var fastRise = bar{float64(16 * units.MiB), 0.25}

// fewReadings judges two or more, each step of which must keep up with the rest.
// One step alone shows no course: a rise in it is Unsure.
func fewReadings(n int, at series, least bar, from string) *Trend {
	began, first := at(0)
	end, last := at(n - 1)
	t := &Trend{First: first, Last: last, Seconds: end - began, Readings: n, From: from}
	if !least.passed(t.First, t.Last) {
		return t
	}
	keepsUp := func(i int) bool {
		then, before := at(i - 1)
		now, after := at(i)
		share := 1 / float64(n-1)
		if t.Seconds > 0 {
			share = (now - then) / t.Seconds
		}
		return after-before >= usualStep*share*(last-first)
	}
	if !keepsUp(n - 1) {
		return t
	}
	t.Course = Rising
	for i := 1; i < n; i++ {
		if n == 2 || !keepsUp(i) {
			t.Course = Unsure
		}
	}
	return t
}

// doubted makes a rise Unsure.
func (t *Trend) doubted(doubt bool) *Trend {
	if doubt && t.Is(Rising) {
		t.Course = Unsure
	}
	return t
}
