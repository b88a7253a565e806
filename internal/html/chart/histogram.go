package chart

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/summary"
)

// A Histogram counts pauses by their length.
type Histogram struct {
	// Caption says what was counted.
	Caption string
	// Buckets run from the first that holds a pause to the last. There are none
	// where no source gives single pauses.
	Buckets []Bucket
	Total   int64
}

// A Bucket is the pauses longer than From, up to To. The last may have no
// bound: its To is +Inf.
type Bucket struct {
	From, To float64 // seconds
	Count    int64
	// Length is Count as a share of the largest bucket's.
	Length float64
}

// pauseBounds go in steps of 1, 2, 5 from 10 µs to 10 s.
var pauseBounds = func() (bounds []time.Duration) {
	for power := 10 * time.Microsecond; power < 10*time.Second; power *= 10 {
		bounds = append(bounds, power, 2*power, 5*power)
	}
	return append(bounds, 10*time.Second, math.MaxInt64)
}()

// NewHistogram counts the pauses of the source that shows them best.
func NewHistogram(s *summary.Summary) Histogram {
	bounds, counts := pauseBounds, make([]int64, len(pauseBounds))
	count := func(pause time.Duration) {
		i, _ := slices.BinarySearch(bounds, pause)
		counts[i]++
	}
	var h Histogram
	switch {
	case len(s.Timeline.Cycles) > 0:
		h.Caption = "single pauses, measured, from " + s.Timeline.From
		for i := range s.Timeline.Cycles {
			c := &s.Timeline.Cycles[i]
			if c.SweepTermination > 0 || c.Mark > 0 { // otherwise the cycle was one pause
				count(c.SweepTermination)
			}
			count(c.MarkTermination)
		}
	case len(s.Readings.Pauses) > 0:
		h.Caption = "cycles, by both of their pauses together, measured, from MemStats"
		for _, pause := range s.Readings.Pauses {
			count(pause.Pause)
		}
	default:
		h.Caption = "single pauses, measured, from metrics"
		bounds, counts = nil, nil
		for _, bucket := range s.Readings.PauseCounts {
			bounds, counts = append(bounds, bucket.UpTo), append(counts, bucket.Count)
		}
	}
	h.fill(bounds, counts)
	scaleBars(h)
	return h
}

// fill makes the buckets, without the empty ones at either end.
func (h *Histogram) fill(bounds []time.Duration, counts []int64) {
	first := slices.IndexFunc(counts, func(n int64) bool { return n > 0 })
	if first < 0 {
		return
	}
	for counts[len(counts)-1] <= 0 {
		counts = counts[:len(counts)-1]
	}
	// An exporter may have hundreds of buckets; neighbours are then joined.
	stride := (len(counts) - first + len(pauseBounds) - 1) / len(pauseBounds)
	for i := first; i < len(counts); i += stride {
		end := min(i+stride, len(counts))
		b := Bucket{To: bounds[end-1].Seconds()}
		if bounds[end-1] == math.MaxInt64 {
			b.To = math.Inf(1)
		}
		if i > 0 {
			b.From = bounds[i-1].Seconds()
		}
		for _, n := range counts[i:end] {
			b.Count += n
		}
		h.Buckets, h.Total = append(h.Buckets, b), h.Total+b.Count
	}
}

// Align gives histograms the same buckets, where theirs fit together, and one
// scale for their bars.
func Align(histograms []Histogram) {
	var all []Bucket
	for _, h := range histograms {
		for _, b := range h.Buckets {
			all = append(all, Bucket{From: b.From, To: b.To})
		}
	}
	slices.SortFunc(all, func(a, b Bucket) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	all = slices.Compact(all)
	fit := true
	for i := 1; i < len(all); i++ {
		fit = fit && all[i].From >= all[i-1].To
	}
	for i, h := range histograms {
		if !fit || h.Total == 0 {
			continue
		}
		histograms[i].Buckets = slices.Clone(all)
		for _, b := range h.Buckets {
			histograms[i].Buckets[slices.Index(all, Bucket{From: b.From, To: b.To})] = b
		}
	}
	scaleBars(histograms...)
}

func scaleBars(histograms ...Histogram) {
	var largest int64
	for _, h := range histograms {
		for _, b := range h.Buckets {
			largest = max(largest, b.Count)
		}
	}
	for _, h := range histograms {
		for i, b := range h.Buckets {
			h.Buckets[i].Length = float64(b.Count) / float64(largest)
		}
	}
}
