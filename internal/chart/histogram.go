package chart

import (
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
	ScaleBars(h)
	return h
}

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

// ScaleBars sets the lengths of the histograms' bars, all to one scale.
func ScaleBars(histograms ...Histogram) {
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
