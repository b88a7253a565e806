package chart

import (
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/summary"
)

// MMUAxes frames a curve of minimum mutator utilisation that is not empty.
func MMUAxes(curve []summary.MMU) (window, share Axis) {
	shortest, longest := curve[0].WindowSeconds, curve[len(curve)-1].WindowSeconds
	return Logarithmic(quantity.Seconds, shortest, max(longest, 10*shortest), 10),
		Axis{Unit: quantity.Share, Max: 1, Ticks: multiples(0.25, 0, 1)}
}
