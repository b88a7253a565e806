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

// firstAt is the first of n readings at an uptime or after it.
func (at series) firstAt(n int, uptime float64) int {
	return sort.Search(n, func(i int) bool { then, _ := at(i); return then >= uptime })
}

// fitGrowth is the live heap's trend after warm-up. A rise that lasts for less than
// shortest seconds is Brief.
func fitGrowth(n int, at series, shortest float64, from string) *Trend {
	if n < 2 {
		return nil
	}
	end, _ := at(n - 1)
	warm := max(warmUpSeconds, warmUpShare*end)
	if first := at.firstAt(n, warm); end >= youngSeconds && n-first >= TrendCycles {
		return orUneven(fitSettled(first, n, at, shortest, from), first, n, at, from)
	}
	first := min(at.firstAt(n, min(warm, youngWarmUp*end)), n-2)
	var t *Trend
	if n-first >= TrendCycles {
		t = fitRise(first, n, at, from)
	}
	t = orUneven(t, first, n, at, from)
	began, _ := at(first)
	switch thin := end-began < shortest || n-first < fewCycles; {
	case t == nil, t.Is(Level) && thin:
		return nil
	case t.Is(Level):
	case thin, !fastRise.passed(t.First, t.Last):
		t.Course = Brief
	}
	return t
}

// orUneven keeps the fit of a smooth rise, which may be nil, unless it missed an uneven one.
func orUneven(smooth *Trend, from, to int, at series, source string) *Trend {
	if smooth.Is(Rising) {
		return smooth
	}
	if uneven := fitFloors(from, to, at, source); smooth == nil || uneven != nil && !uneven.Is(Level) {
		return uneven
	}
	return smooth
}

// fitFloors finds a rise that comes in steps or among spikes, or in few cycles. It
// cuts readings by time, and follows the lowest of each part.
func fitFloors(from, to int, at series, source string) *Trend {
	const parts = 6
	began, _ := at(from)
	end, _ := at(to - 1)
	var times, floors []float64
	for i, part := from, -1; i < to; i++ {
		now, live := at(i)
		if next := min(parts-1, int(parts*(now-began)/max(end-began, 1e-3))); next > part {
			part, times, floors = next, append(times, now), append(floors, live)
		} else if last := len(floors) - 1; live < floors[last] {
			times[last], floors[last] = now, live
		}
	}
	n := len(floors)
	if n < 2 {
		return nil
	}
	t := inSteps(n, func(i int) (float64, float64) { return times[i], floors[i] }, fastRise, source)
	// Few readings rise in a row too often by chance, unless the heap doubles.
	t.doubtIf(n < parts-1 && t.Last < 2*t.First)
	// A first pause, at the very end, may be where it stops.
	pauses := func(i int) bool { return floors[i]-floors[i-1] < usualStep*(t.Last-t.First)/float64(n-1) }
	firstPause := 1
	for firstPause < n && !pauses(firstPause) {
		firstPause++
	}
	t.doubtIf(firstPause == n-1)

	_, last := at(to - 1)
	switch early := medianLive(from, from+(to-from+parts-1)/parts, at); {
	case !fastRise.passed(early, t.Last): // it only swings
		t.Course = Level
	case t.Is(Level) || levelledOff(from, to, at, (t.Last-t.First)/max(t.Seconds, 1e-3)):
		t.Course = Level
		if last > lateRise*highestLive(from, to-1, at) {
			t.Course = Unsure // it has just begun again
		}
	}
	return t
}

func highestLive(from, to int, at series) (highest float64) {
	for i := from; i < to; i++ {
		_, live := at(i)
		highest = max(highest, live)
	}
	return highest
}

// fitSettled is the trend of many readings, from the first after a whole warm-up.
func fitSettled(first, n int, at series, shortest float64, from string) *Trend {
	t := fitRise(first, n, at, from)
	end, level := at(n - 1)
	// A leak may begin late. So that an ordinary swing does not count, a later
	// stretch must end well above everything before it, and the further the shorter it is.
	for start := (first + n) / 2; !t.Is(Rising) && n-start >= TrendCycles; start = (start + n) / 2 {
		began, _ := at(start)
		highest := highestLive(0, start, at)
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
