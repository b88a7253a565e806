package chart

import (
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
)

// Lengths gives each quantity as a share of the largest, for bars. One that is
// unknown or negative has no length.
func Lengths(quantities []*quantity.Quantity) []float64 {
	lengths := make([]float64, len(quantities))
	for i, q := range quantities {
		if q != nil {
			lengths[i] = max(0, q.Value)
		}
	}
	if largest := slices.Max(append(lengths, 0)); largest > 0 {
		for i := range lengths {
			lengths[i] /= largest
		}
	}
	return lengths
}

// MemoryAxis is a logarithmic axis around some sizes, with room for their marks.
func MemoryAxis(sizes []float64) Axis {
	const least = 1 << 20
	low := max(slices.Min(sizes), least)
	return Logarithmic(quantity.Bytes, low/1.25, 1.4*max(slices.Max(sizes), 2*low), 2)
}

// RatioAxis is a logarithmic axis around 1, so that half and double lie equally
// far out. It holds the ratios, unless they are beyond a hundred times.
func RatioAxis(ratios []float64) Axis {
	reach := 1.1
	for _, wider := range []float64{1.25, 1.5, 2, 4, 10, 30, 100} {
		if slices.ContainsFunc(ratios, func(r float64) bool { return math.Abs(math.Log(r)) > math.Log(reach) }) {
			reach = wider
		}
	}
	return Axis{Unit: quantity.Count, Min: 1 / reach, Max: reach, Log: true, Ticks: []float64{1 / reach, 1, reach}}
}
