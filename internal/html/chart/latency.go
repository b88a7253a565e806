package chart

import (
	"math"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/latency"
)

// A Piece is a part of a bar, placed by shares of the chart's width.
type Piece struct {
	Start, Width float64
	Cause        latency.Cause
	Seconds      float64
	Where        string
}

// A LatencyBar is the requests that took up to so long, and over half of that.
type LatencyBar struct {
	UpTo   float64
	Count  int
	Pieces []Piece
}

// LatencyBars have a bar for each doubling. Their lengths go by the logarithm of the count,
// or the tail would not show beside the rest.
func LatencyBars(t *latency.Timing) (bars []LatencyBar) {
	const unit = 0.001 // so that one bar ends at a millisecond
	var spent []map[latency.Cause]float64
	most := 0
	for _, b := range t.Bars {
		upTo := unit * math.Exp2(max(-4, math.Ceil(math.Log2(b.Seconds/unit))))
		for len(bars) == 0 || bars[len(bars)-1].UpTo < upTo {
			next := upTo
			if len(bars) > 0 {
				next = 2 * bars[len(bars)-1].UpTo
			}
			bars, spent = append(bars, LatencyBar{UpTo: next}), append(spent, map[latency.Cause]float64{})
		}
		last := len(bars) - 1
		bars[last].Count += b.Count
		most = max(most, bars[last].Count)
		for cause, share := range b.Shares {
			spent[last][cause] += share * b.Seconds * float64(b.Count)
		}
	}
	for i := range bars {
		var total, start float64
		for _, cause := range latency.Causes {
			total += spent[i][cause]
		}
		length := math.Log1p(float64(bars[i].Count)) / math.Log1p(float64(most))
		for _, cause := range latency.Causes {
			if seconds := spent[i][cause]; seconds > 0 {
				piece := Piece{Start: start, Width: length * seconds / total, Cause: cause, Seconds: seconds / float64(bars[i].Count)}
				bars[i].Pieces, start = append(bars[i].Pieces, piece), start+piece.Width
			}
		}
	}
	return bars
}

// A RequestLane is one request from its start, over the collector's marking in that time.
type RequestLane struct {
	Start, Length  time.Duration
	Steps, Marking []Piece
}

// RequestLanes share the scale of the slowest.
func RequestLanes(t *latency.Timing) (lanes []RequestLane) {
	for _, r := range t.Slowest {
		place := func(from, length time.Duration, cause latency.Cause, where string) Piece {
			scale := t.Slowest[0].Length.Seconds()
			return Piece{from.Seconds() / scale, length.Seconds() / scale, cause, length.Seconds(), where}
		}
		lane, at := RequestLane{Start: r.Start, Length: r.Length}, time.Duration(0)
		for _, step := range r.Steps {
			lane.Steps, at = append(lane.Steps, place(at, step.Length, step.Cause, step.Where)), at+step.Length
		}
		const narrowest = 0.0005
		lane.Steps = slices.DeleteFunc(lane.Steps, func(p Piece) bool { return p.Width < narrowest })
		for _, span := range r.Marking {
			lane.Marking = append(lane.Marking, place(span.From, span.To-span.From, latency.GC, ""))
		}
		lanes = append(lanes, lane)
	}
	return lanes
}
