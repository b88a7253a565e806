package blackbox

import (
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// A reading is the process's metrics at one moment.
type reading struct {
	taken  time.Time
	cycles uint64
	// needed is the live heap and all else that no collection frees.
	live, needed units.Bytes
	goroutines   int
	text         []byte // in Prometheus's format, about 5 KiB
}

func (r reading) Time() time.Time { return r.taken }

// readings are oldest first. They span the process's life, more thinly as they age.
type readings []reading

const (
	leastReadings, maxReadings = 10, 120
	// What a process gains in the first fifth of its life, or in longestWarmUp, is taken for its start-up.
	longestWarmUp = 2 * time.Minute
)

func (all readings) add(r reading) readings {
	if all = append(all, r); len(all) > maxReadings {
		i := recording.LeastMissed(all)
		all = slices.Delete(all, i, i+1)
	}
	return all
}

// since gives the readings from a time on, or the last leastReadings if those are more.
func (all readings) since(from time.Time) readings {
	for len(all) > leastReadings && all[0].taken.Before(from) {
		all = all[1:]
	}
	return all
}

// warm is when the start-up was over.
func (all readings) warm() time.Time {
	return all[0].taken.Add(min(all[len(all)-1].taken.Sub(all[0].taken)/5, longestWarmUp))
}

// riseBegan is when memory turned upward after a level period, or else the time of the first reading. A leak of ten
// minutes would be lost in the readings of a week.
func (all readings) riseBegan() time.Time {
	// The live heap is measured only by a cycle, so it seems level between two of them however it grows.
	measured := slices.CompactFunc(slices.Clone(all.since(all.warm())), func(a, b reading) bool {
		return a.cycles == b.cycles
	})
	if last := all[len(all)-1]; len(measured) < 3 {
		measured = all.since(all.warm()) // stacks and memory outside Go need no cycle
	} else if last.needed > measured[len(measured)-1].needed {
		measured[len(measured)-1] = last
	}
	first, last := measured[0], measured[len(measured)-1]
	// The turn is the reading that lies deepest below the straight line from the first to the last.
	turn, deepest, highestBefore, highest := first, 0.0, first.needed, first.needed
	for _, r := range measured[1:] {
		highest = max(highest, r.needed)
		part := r.taken.Sub(first.taken).Seconds() / last.taken.Sub(first.taken).Seconds()
		if depth := float64(first.needed-r.needed) + part*float64(last.needed-first.needed); depth > deepest {
			turn, deepest, highestBefore = r, depth, highest
		}
	}
	// A shallow turn is noise in a steady rise. A rise that passes no earlier high may be the day's wave.
	const leastDepth, newHigh = 0.25, 1.1
	if deepest <= leastDepth*float64(last.needed-turn.needed) || float64(last.needed) < newHigh*float64(highestBefore) {
		return all[0].taken
	}
	return turn.taken
}
