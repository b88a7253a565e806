package summary

import (
	"math"
	"slices"
	"sort"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
)

// TrendCycles is the fewest readings that can show a trend.
const TrendCycles = 8

const (
	// Programs fill caches and load data at first, so early growth says nothing.
	warmUpSeconds, warmUpShare = 15, 0.1
	youngSeconds               = 45
	// A rise must stand clear of a log's rounding.
	smallestRise = float64(4 * units.MiB)
	// It must also be this share of the heap: less where every step of it rises,
	// and more where one does not.
	unbrokenRise, brokenRise = 0.03, 0.1
	// The usual step, and the last ones, keep these shares of the mean slope.
	usualStep, lastSteps = 0.3, 0.4
	// It ends within this share of its highest point.
	nearTop = 0.98
	// A rise that begins late ends this far above everything before it.
	lateRise = 1.2
	// clearOfNoise is how many standard errors make a difference real. It is high,
	// since readings near each other are far from independent.
	clearOfNoise = 6
)

// A series gives reading i as process uptime in seconds, and live bytes.
type series func(i int) (uptime, live float64)

// fitGrowth is the live heap's slope after warm-up, or nil with too few readings.
// The range's low end is above zero only for a steady rise that has not levelled off.
func fitGrowth(n int, at series, from string) *quantity.Quantity {
	if n < TrendCycles {
		return nil
	}
	end, level := at(n - 1)
	first := 0
	for ; first < n; first++ {
		if uptime, _ := at(first); uptime >= max(warmUpSeconds, warmUpShare*end) {
			break
		}
	}
	if end < youngSeconds || n-first < TrendCycles {
		return nil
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
		if began, _ := at(start); end-began < youngSeconds || level < lateRise*highest {
			break
		}
		if late, ok := fitRise(start, n, at); ok {
			slope, steady = late, true
		}
	}
	if steady {
		return new(quantity.Around(slope, slope/2, from))
	}
	return new(quantity.Between(slope, -math.Abs(slope), math.Abs(slope), quantity.Estimated, from))
}

// fitRise cuts readings into blocks and compares their medians, which ignores
// bursts. It returns the slope in bytes a second, and whether it is steady.
func fitRise(from, to int, at series) (slope float64, steady bool) {
	var times, levels [TrendCycles]float64
	for b := range TrendCycles {
		low, high := from+(to-from)*b/TrendCycles, from+(to-from)*(b+1)/TrendCycles
		times[b], _ = at((low + high - 1) / 2)
		levels[b] = medianLive(low, high, at)
	}
	const last = TrendCycles - 1
	between := func(a, b int) float64 { return (levels[b] - levels[a]) / max(times[b]-times[a], 1e-3) }
	var steps []float64
	rising, fall := 0, 0.0
	for b := range last {
		steps = append(steps, between(b, b+1))
		if levels[b+1] > levels[b] {
			rising++
		}
		fall = max(fall, levels[b]-levels[b+1])
	}
	slope, rise := between(0, last), levels[last]-levels[0]
	large := rising == last && rise >= unbrokenRise*levels[0] || rising == last-1 && rise >= brokenRise*levels[0]
	// One jump fails the first test, a cache that is filling up the second, and
	// one that is emptied now and then the others.
	even := stats.Median(steps) >= usualStep*slope && between(last-2, last) >= lastSteps*slope &&
		levels[last] >= nearTop*slices.Max(levels[:]) && fall <= rise/3
	noise := clearOfNoise * jitter(from, to, at, slope) / math.Sqrt(float64((to-from)/TrendCycles))
	return slope, large && even && rise >= max(smallestRise, noise) && !levelledOff(from, to, at, slope)
}

// levelledOff reports whether a rise has stopped. It cuts by time, because
// cycles grow rarer as the heap grows, so the last blocks hide a long plateau.
// A leak that comes in steps was as flat before, and then rose again.
func levelledOff(from, to int, at series, slope float64) bool {
	began, _ := at(from)
	end, _ := at(to - 1)
	indexAt := func(uptime float64) int {
		return from + sort.Search(to-from, func(i int) bool { then, _ := at(from + i); return then > uptime })
	}
	// gain is how far the heap rose within a stretch, and how far the slope says.
	gain := func(low, high int) (rose, expected float64) {
		middle := (low + high) / 2
		then, _ := at((low + middle - 1) / 2)
		now, _ := at((middle + high - 1) / 2)
		return medianLive(middle, high, at) - medianLive(low, middle, at), slope * (now - then)
	}
	// A stretch is flat if it rose by less than this share of what the slope says.
	const fewest, flat = 4, 0.35
	for _, length := range []float64{(end - began) / 4, (end - began) / 8} {
		low := indexAt(end - length)
		if to-low < fewest {
			continue
		}
		rose, expected := gain(low, to)
		noise := max(mib, clearOfNoise*jitter(low, to, at, 0)/math.Sqrt(float64(to-low)))
		levelled := rose < flat*expected && expected-rose > noise
		steep := false
		for stop := end - length; levelled && stop-length >= began; stop -= length / 4 {
			if low, high := indexAt(stop-length), indexAt(stop); high-low >= fewest {
				rose, expected := gain(low, high)
				levelled = !steep || rose >= flat*expected
				steep = steep || rose >= expected
			}
		}
		if levelled {
			return true
		}
	}
	return false
}

func medianLive(from, to int, at series) float64 {
	lives := make([]float64, to-from)
	for i := range lives {
		_, lives[i] = at(from + i)
	}
	return stats.Median(lives)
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
	if misses == nil {
		return 0
	}
	return stats.Median(misses)
}
