package requests

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
)

type timings struct {
	count          int
	handler, whole timing
}

// timed is one request, with and without the wait before its handler.
type timed struct {
	queued, begun  time.Duration
	handler, whole []recording.Stretch
}

func (t *timings) add(r timed) {
	t.count++
	t.handler.add(r.begun, r.handler)
	t.whole.add(r.queued, r.whole)
}

// A timing sums requests up. Its zero value has none.
type timing struct {
	lengths, withoutGC histogram
	// slowest has all that are longer than floor.
	slowest []recording.Request
	floor   time.Duration
}

// keptSlowest is the slowest hundredth of 50,000 requests.
const keptSlowest = 500

func (t *timing) add(start time.Duration, stretches []recording.Stretch) {
	split := recording.SplitOf(stretches)
	length := split.Total()
	t.lengths.add(length, &split)
	var rest recording.Split
	copy(rest[:recording.GCPause], split[:])
	t.withoutGC.add(length-split.GC(), &rest)
	if length > t.floor {
		t.slowest = append(t.slowest, recording.Request{Start: start, Length: length,
			Stretches: slices.Clone(stretches)})
	}
	if len(t.slowest) == 2*keptSlowest {
		t.trim()
		t.floor = t.slowest[keptSlowest-1].Length
	}
}

func (t *timing) trim() {
	slices.SortStableFunc(t.slowest, func(a, b recording.Request) int { return cmp.Compare(b.Length, a.Length) })
	t.slowest = slices.Delete(t.slowest, min(keptSlowest, len(t.slowest)), len(t.slowest))
}

func (t *timing) result() recording.Timing {
	t.trim()
	return recording.Timing{Lengths: t.lengths.buckets(), WithoutGC: t.withoutGC.buckets(), Slowest: t.slowest}
}

// A histogram has 32 buckets for each doubling.
type histogram []recording.LengthBucket

func (h *histogram) add(length time.Duration, split *recording.Split) {
	i := int(32 * math.Log2(1+float64(length)/float64(time.Microsecond)))
	if i >= len(*h) {
		*h = append(*h, make(histogram, i+1-len(*h))...)
	}
	(*h)[i].Count++
	(*h)[i].Spent.Add(split)
}

func (h *histogram) buckets() []recording.LengthBucket {
	return slices.DeleteFunc(*h, func(b recording.LengthBucket) bool { return b.Count == 0 })
}

// maxSums bounds a list of sums. Past it, they lose their stacks.
const maxSums = 64

// addTo adds a stretch to the sum of those like it.
func addTo(sums []recording.Stretch, s recording.Stretch) []recording.Stretch {
	i := slices.IndexFunc(sums, func(sum recording.Stretch) bool { return alike(sum, s) })
	switch {
	case i >= 0:
		sums[i].Length += s.Length
	case len(sums) < maxSums:
		sums = append(sums, s)
	default:
		sums = append(summed(sums, maxSums/2), s)
	}
	return sums
}

// summed gives at most so many sums, which must be more than there are uses. The shortest lose their stacks.
func summed(stretches []recording.Stretch, most int) (sums []recording.Stretch) {
	for _, s := range stretches {
		sums = addTo(sums, s)
	}
	if len(sums) <= most {
		return sums
	}
	slices.SortStableFunc(sums, func(a, b recording.Stretch) int { return byLength(b, a) })
	named := most - int(recording.Uses)
	return append(sums[:named], byUse(recording.SplitOf(sums[named:]))...)
}

func byLength(a, b recording.Stretch) int { return cmp.Compare(a.Length, b.Length) }

func byUse(split recording.Split) (stretches []recording.Stretch) {
	for use, length := range split {
		if length > 0 {
			stretches = append(stretches, recording.Stretch{Length: length, Use: recording.Use(use)})
		}
	}
	return stretches
}

// A group is the goroutines that began in one function.
type group struct {
	goroutines int
	spent      recording.Split
	locks      []recording.Stretch
}

// retire adds a goroutine's time to its group's.
func (t *Tracker) retire(g *goroutine) {
	into := t.groups[g.entry]
	if into == nil {
		into = &group{}
		t.groups[g.entry] = into
	}
	into.goroutines++
	into.spent.Add(&g.spent)
	for _, s := range g.locks {
		into.locks = addTo(into.locks, s)
	}
}

func (t *Tracker) groupTimes() (all []recording.GroupTime) {
	for _, entry := range slices.Sorted(maps.Keys(t.groups)) {
		g := t.groups[entry]
		all = append(all, recording.GroupTime{Function: entry, Goroutines: g.goroutines,
			Stretches: append(byUse(g.spent), g.locks...)})
	}
	return all
}
