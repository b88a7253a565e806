package summary

import (
	"math"
	"slices"
	"sort"

	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
)

// TrendCycles is the fewest readings that can show a trend.
const TrendCycles = 8

const (
	// Programs fill caches and load data at first, so early growth says nothing.
	warmUpSeconds, warmUpShare = 15, 0.1
	// A process that is younger has this share of its life for that.
	youngSeconds, youngWarmUp = 45, 0.25
	// A rise must stand clear of a log's rounding.
	smallestRise = float64(4 * units.MiB)
	// It must also be this share of the heap: less where every step of it rises,
	// and more where one does not.
	unbrokenRise, brokenRise = 0.03, 0.1
	// The usual step, and the last ones, keep these shares of the mean slope.
	usualStep, lastSteps = 0.3, 0.4
	// It ends within this share of its highest point.
	nearTop = 0.98
	// A rise that begins late ends this far above everything before it, and one
	// that is also short further.
	lateRise, suddenRise = 1.2, 1.5
	// clearOfNoise is how many standard errors make a difference real. It is high,
	// since readings near each other are far from independent.
	clearOfNoise = 6
)

// A series gives reading i as process uptime in seconds, and a size or count.
type series func(i int) (uptime, level float64)

func (at series) from(first int) series {
	return func(i int) (float64, float64) { return at(first + i) }
}

// firstAt is the first of n readings at an uptime or after it.
func (at series) firstAt(n int, uptime float64) int {
	return sort.Search(n, func(i int) bool { then, _ := at(i); return then >= uptime })
}

// fitGrowth is the live heap's trend after warm-up. A rise must last for shortest
// seconds to count.
func fitGrowth(n int, at series, shortest float64, from string) *Trend {
	if n == 0 {
		return nil
	}
	end, _ := at(n - 1)
	warm := max(warmUpSeconds, warmUpShare*end)
	if first := at.firstAt(n, warm); end >= youngSeconds && n-first >= TrendCycles {
		return fitSettled(first, n, at, shortest, from)
	}
	// With less to go by, only a fast rise stands out from a warm-up.
	first := at.firstAt(n, min(warm, youngWarmUp*end))
	var t *Trend
	switch n, at = n-first, at.from(first); {
	case n >= TrendCycles:
		t = fitRise(0, n, at, from)
		t.doubted(!fastRise.passed(t.First, t.Last))
	case n >= fewCycles:
		// Three readings rise in a row too often by chance. But a heap that makes no
		// garbage gives no more, and doubles from each to the next.
		t = fewReadings(n, at, fastRise, from)
		t.doubted(n == fewCycles && t.Last < 2*t.First)
	default:
		return nil
	}
	began, _ := at(0)
	if end-began < shortest {
		return nil
	}
	// A program that loads its data also has few cycles, each with more live.
	t.doubted(n < TrendCycles && end-began < shortestRise)
	if t.Is(Unsure) && !fastRise.passed(t.First, t.Last) {
		t.Course = Level
	}
	return t
}

// fitSettled is the trend of many readings, from the first after a whole warm-up.
func fitSettled(first, n int, at series, shortest float64, from string) *Trend {
	t := fitRise(first, n, at, from)
	end, level := at(n - 1)
	// A leak may begin late. So that an ordinary swing does not count, a later
	// stretch must end well above everything before it, and the further the shorter it is.
	highest, seen := 0.0, 0
	for start := (first + n) / 2; !t.Is(Rising) && n-start >= TrendCycles; start = (start + n) / 2 {
		for ; seen < start; seen++ {
			_, live := at(seen)
			highest = max(highest, live)
		}
		began, _ := at(start)
		if end-began < shortest || level < lateRise*highest || end-began < youngSeconds && level < suddenRise*highest {
			break
		}
		if late := fitRise(start, n, at, from); late.Is(Rising) {
			t = late
		}
	}
	return t
}

// fitRise cuts readings into blocks and compares their medians, which ignores
// bursts.
func fitRise(from, to int, at series, source string) *Trend {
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
	t := &Trend{First: levels[0], Last: levels[last], Seconds: times[last] - times[0], Readings: to - from, From: source}
	if large && even && rise >= max(smallestRise, noise) && !levelledOff(from, to, at, slope) {
		t.Course = Rising
	}
	return t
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
