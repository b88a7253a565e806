package summary

import (
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/units"
)

// TrendCycles is the fewest readings that can show a trend.
const TrendCycles = 8

const (
	// Programs fill caches and load data at first, so early growth says nothing.
	warmUpSeconds, warmUpShare = 15, 0.1
	youngSeconds               = 45
	// A rise must stand clear of a log's rounding.
	smallestRise = float64(4 * units.MiB)
)

// A series gives reading i as process uptime in seconds, and live bytes.
type series func(i int) (uptime, live float64)

// addGrowth fits the live heap's slope after warm-up. The range's low end is
// above zero only for a steady rise that has not levelled off.
func (s *Summary) addGrowth(n int, at series, from string) {
	if n < TrendCycles {
		return
	}
	end, level := at(n - 1)
	first := 0
	for ; first < n; first++ {
		if uptime, _ := at(first); uptime >= max(warmUpSeconds, warmUpShare*end) {
			break
		}
	}
	if end < youngSeconds || n-first < TrendCycles {
		return
	}
	slope, steady := fitRise(first, n, at)
	// A leak may begin late. So that an ordinary swing does not count, a later
	// stretch must be long, and end well above everything before it.
	highest, seen := 0.0, 0
	for start := (first + n) / 2; !steady && n-start >= TrendCycles; start = (start + n) / 2 {
		for ; seen < start; seen++ {
			_, live := at(seen)
			highest = max(highest, live)
		}
		if began, _ := at(start); end-began < youngSeconds || level < 1.2*highest {
			break
		}
		if late, ok := fitRise(start, n, at); ok {
			slope, steady = late, true
		}
	}
	if steady {
		s.fill(LiveGrowth, Between(slope, slope/2, slope*1.5, Estimated, from))
	} else {
		s.fill(LiveGrowth, Between(slope, -math.Abs(slope), math.Abs(slope), Estimated, from))
	}
}

// fitRise cuts readings into blocks and compares their medians, which ignores
// bursts. It returns the slope in bytes a second, and whether it is steady.
func fitRise(from, to int, at series) (slope float64, steady bool) {
	var times, levels [TrendCycles]float64
	var block []float64
	for b := range TrendCycles {
		low, high := from+(to-from)*b/TrendCycles, from+(to-from)*(b+1)/TrendCycles
		block = block[:0]
		for i := low; i < high; i++ {
			_, live := at(i)
			block = append(block, live)
		}
		times[b], _ = at((low + high - 1) / 2)
		levels[b] = Median(block)
	}
	const last = TrendCycles - 1
	between := func(a, b int) float64 { return (levels[b] - levels[a]) / max(times[b]-times[a], 1e-3) }
	var steps []float64
	rising := 0
	for b := range last {
		steps = append(steps, between(b, b+1))
		if levels[b+1] > levels[b] {
			rising++
		}
	}
	slope, rise := between(0, last), levels[last]-levels[0]
	large := rise >= smallestRise && (rising == last && rise >= 0.03*levels[0] || rising == last-1 && rise >= 0.1*levels[0])
	// One jump fails the first test, and a cache that is filling up the second.
	even := Median(steps) >= 0.3*slope && between(last-2, last) >= 0.4*slope && levels[last] >= 0.98*slices.Max(levels[:])
	return slope, large && even && rise >= 6*jitter(from, to, at, slope)/math.Sqrt(float64(len(block)))
}

// jitter is how far a usual reading is from where the one before it points.
func jitter(from, to int, at series, slope float64) float64 {
	const sample = 500
	var misses []float64
	for i := max(from, to-sample) + 1; i < to; i++ {
		then, before := at(i - 1)
		now, live := at(i)
		misses = append(misses, math.Abs(live-before-slope*(now-then)))
	}
	return Median(misses)
}
