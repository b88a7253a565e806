// Package chart derives what is drawn from a report: thinned series, the pause
// histogram, the flame tree and the what-if grid. It knows no output format.
package chart

import (
	"math"

	"github.com/gctriage/gctriage/internal/base/quantity"
)

// An Axis maps values to a share of a plot's width or height.
type Axis struct {
	Unit     quantity.Unit
	Min, Max float64
	Log      bool
	Ticks    []float64
}

// Share is where a value lies: from 0 to 1 within the axis, and further out beyond it.
func (a Axis) Share(value float64) float64 {
	if a.Log {
		return math.Log(value/a.Min) / math.Log(a.Max/a.Min)
	}
	return (value - a.Min) / (a.Max - a.Min)
}

// Place is where a value lies, from 0 to 1. One beyond the axis lies at its end.
func (a Axis) Place(value float64) float64 {
	share := a.Share(value)
	if !(share > 0) {
		return 0
	}
	return min(share, 1)
}

// FromZero is a linear axis that reaches top in at most that many round steps.
func FromZero(unit quantity.Unit, top float64, steps int) Axis {
	if !(top > 0) || math.IsInf(top, 1) {
		return Axis{Unit: unit, Max: 1, Ticks: []float64{0}}
	}
	step := roundUp(top / float64(steps))
	if unit == quantity.Bytes || unit == quantity.ByteRate {
		scale := math.Pow(1024, math.Floor(max(0, math.Log2(top/float64(steps)))/10))
		if step = scale * roundUp(top/float64(steps)/scale); step == 1000*scale {
			step = 1024 * scale
		}
	}
	axis := Axis{Unit: unit, Max: top * headroom}
	axis.Ticks = multiples(step, 0, axis.Max)
	return axis
}

// headroom keeps the highest value off the plot's edge.
const headroom = 1.06

// Logarithmic is an axis from low to high, both above zero, with a tick at
// some of the powers of base.
func Logarithmic(unit quantity.Unit, low, high, base float64) Axis {
	const mostTicks = 6
	axis := Axis{Unit: unit, Min: low, Max: high, Log: true}
	first, last := math.Ceil(math.Log(low)/math.Log(base)-slack), math.Floor(math.Log(high)/math.Log(base)+slack)
	for power, stride := first, math.Ceil((last-first+1)/mostTicks); power <= last; power += stride {
		axis.Ticks = append(axis.Ticks, math.Pow(base, power))
	}
	return axis
}

// slack absorbs the rounding of a quotient that should be whole.
const slack = 1e-9

// roundUp gives the least of 1, 2, 5, 10, 20... that is at least value.
func roundUp(value float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(value)))
	for _, digit := range []float64{1, 2, 5} {
		if digit*power >= value*(1-slack) {
			return digit * power
		}
	}
	return 10 * power
}

// roundTime is roundUp for seconds, which come in sixties.
func roundTime(seconds float64) float64 {
	const minute, hour, day = 60, 3600, 86400
	if seconds <= 10 {
		return roundUp(seconds)
	}
	for _, step := range []float64{15, 30, minute, 2 * minute, 5 * minute, 10 * minute, 30 * minute, hour, 2 * hour, 6 * hour, 12 * hour} {
		if step >= seconds {
			return step
		}
	}
	return day * roundUp(seconds/day)
}

func multiples(step, from, to float64) (values []float64) {
	first := math.Ceil(from/step - slack)
	for i := range int(math.Floor(to/step+slack)-first) + 1 {
		values = append(values, (first+float64(i))*step)
	}
	return values
}
