package chart

import (
	"iter"
	"math"
)

// A flow is an amount spent between begin and to, in a stretch that was
// observed from from to to. Flows come in order and do not overlap.
type flow struct{ from, begin, to, amount float64 }

// ordered cuts flows so that they lie in the frame and do not overlap, whatever
// a damaged log says.
func (f frame) ordered(flows iter.Seq[flow]) iter.Seq[flow] {
	return func(yield func(flow) bool) {
		end := f.from
		for next := range flows {
			next.from, next.to = max(next.from, end), min(next.to, f.to)
			if next.to <= next.from {
				continue
			}
			if next.begin = max(next.begin, next.from); next.begin >= next.to {
				next.begin = next.from
			}
			if end = next.to; !yield(next) {
				return
			}
		}
	}
}

// rates gives each flow's own rate where they are few, and means otherwise.
func (f frame) rates(flows iter.Seq[flow], events int) []Level {
	if events > overview/2 {
		return f.means(flows, events)
	}
	level := Level{Columns: events}
	for next := range f.ordered(flows) {
		if n := len(level.Points); n > 0 && level.Points[n-1].X == next.from {
			level.Points = level.Points[:n-1]
		}
		level.Points = append(level.Points, Point{next.from, next.amount / (next.to - next.from)}, unknownFrom(next.to))
	}
	return []Level{level}
}

// bins cut a frame at the multiples of a round step, so that they stay put
// while a live recording grows.
type bins struct {
	frame
	step, origin float64
	count        int
}

// binnings gives the bins of each level. The finest has at most most of them.
func (f frame) binnings(most int) (all []bins) {
	for columns := overview / 2; len(all) == 0 || columns <= min(f.detail, most); columns *= refinement {
		step := roundTime(max(shortestAxis, (f.to-f.from)/float64(columns)))
		if len(all) > 0 && step == all[len(all)-1].step {
			break
		}
		origin := math.Floor(f.from/step) * step
		all = append(all, bins{f, step, origin, max(1, int(math.Ceil((f.to-origin)/step)))})
	}
	return all
}

func (b bins) index(at float64) int { return min(b.count-1, max(0, int((at-b.origin)/b.step))) }

func (b bins) edge(i int) float64 { return min(b.to, max(b.from, b.origin+float64(i)*b.step)) }

// spread adds a rate over a stretch to the bins that it touches.
func (b bins) spread(into []float64, from, to, rate float64) {
	for i := b.index(from); i <= b.index(to); i++ {
		into[i] += rate * max(0, min(to, b.edge(i+1))-max(from, b.edge(i)))
	}
}

func (b bins) level(value func(i int) float64) Level {
	level := Level{Columns: b.count, Mean: b.step}
	for i := range b.count {
		level.Points = append(level.Points, Point{b.edge(i), value(i)})
	}
	level.Points = append(level.Points, unknownFrom(b.to))
	return level
}

// means gives the mean rate in each bin, over the part of it that was observed.
func (f frame) means(flows iter.Seq[flow], most int) (levels []Level) {
	for _, b := range f.binnings(most) {
		amounts, seen := make([]float64, b.count), make([]float64, b.count)
		for next := range f.ordered(flows) {
			b.spread(seen, next.from, next.to, 1)
			b.spread(amounts, next.begin, next.to, next.amount/(next.to-next.begin))
		}
		levels = append(levels, b.level(func(i int) float64 {
			switch {
			case seen[i] < b.step*slack:
				return math.NaN()
			case seen[i] < b.step/2 && i > 0:
				// Observation stops as a cycle ends, so a sliver is all cycle.
				return (amounts[i-1] + amounts[i]) / (seen[i-1] + seen[i])
			}
			return amounts[i] / seen[i]
		}))
	}
	return levels
}

// busiest gives the most that flowed in any one second of each bin, which the
// means would hide. It is nil where the means are over a second or less.
func (f frame) busiest(flows iter.Seq[flow], most int) (levels []Level) {
	for _, b := range f.binnings(most) {
		if b.step <= 1 {
			if levels != nil {
				levels = append(levels, b.level(func(int) float64 { return math.NaN() }))
			}
			continue
		}
		peaks := make([]float64, b.count)
		for i := range peaks {
			peaks[i] = math.NaN()
		}
		raise := func(from, to, value float64) {
			for i := b.index(from); i <= b.index(to); i++ {
				if !(peaks[i] >= value) {
					peaks[i] = value
				}
			}
		}
		second, sum := math.NaN(), 0.0
		add := func(at, amount float64) {
			if at != second {
				second, sum = at, 0
			}
			sum += amount
			raise(at, at, sum)
		}
		for next := range f.ordered(flows) {
			raise(next.from, next.to, 0)
			rate := next.amount / (next.to - next.begin)
			first, last := math.Floor(next.begin), math.Floor(next.to)
			add(first, rate*(min(next.to, first+1)-next.begin))
			if last > first+1 {
				raise(first+1, last-1, rate)
			}
			if last > first {
				add(last, rate*(next.to-last))
			}
		}
		levels = append(levels, b.level(func(i int) float64 { return peaks[i] }))
	}
	return levels
}
