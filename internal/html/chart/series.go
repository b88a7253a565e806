package chart

import (
	"iter"
	"math"
)

// A Series is one measure over time.
type Series struct {
	Name string
	// Role names the measure for styling, the same in every chart.
	Role  string
	Shape Shape
	// Levels hold the same measure ever more finely, for zooming. There is at
	// least one.
	Levels []Level
}

// A Shape is how a series is drawn.
type Shape string

// The shapes.
const (
	Line   Shape = "line"
	Saw    Shape = "saw"    // a line with a tooth for each cycle, thinned to a band
	Steps  Shape = "steps"  // each value holds until the next point
	Stack  Shape = "stack"  // filled steps, on top of the panel's earlier ones
	Spikes Shape = "spikes" // single events
)

// A Level is a series at one resolution.
type Level struct {
	Points []Point
	// Lows, where the level is a band, has the trough beside each point's peak.
	Lows []float64
	// Columns is how many cycles, readings or bins the points stand for.
	Columns int
	// Mean is the seconds that each value is a mean over; 0 where it is not one.
	Mean float64
}

// A Point is a value at a time. A Y of NaN begins a stretch that is unknown.
type Point struct{ X, Y float64 }

// Known reports whether the point has a value.
func (p Point) Known() bool { return !math.IsNaN(p.Y) }

func unknownFrom(x float64) Point { return Point{x, math.NaN()} }

const (
	// overview is how many columns a whole chart has before any zoom.
	overview = 240
	// refinement is how much finer each level is than the one before.
	refinement = 5
	// FullDetail is the columns of the finest level of a page with one timeline.
	// It keeps such a page to about a megabyte.
	FullDetail = overview * refinement * refinement
)

// A frame is the stretch of time that a timeline's series share, and the most
// columns that one of them may have.
type frame struct {
	from, to float64
	detail   int
}

// peaks gives levels that each keep the highest point of every column, up to
// the first that needs no thinning. events is how many cycles or readings the
// points stand for.
func (f frame) peaks(points iter.Seq[Point], events int, band bool) (levels []Level) {
	for columns := overview; columns == overview || columns <= f.detail; columns *= refinement {
		if events <= columns {
			exact := Level{Columns: events}
			for p := range points {
				exact.Points = append(exact.Points, p)
			}
			return append(levels, exact)
		}
		levels = append(levels, f.thin(points, columns, band))
	}
	return levels
}

// thin keeps each column's highest point and, for a band, its lowest value. A mean
// would hide the spikes that matter.
func (f frame) thin(points iter.Seq[Point], columns int, band bool) Level {
	var level Level
	column, broken := -1, false
	for p := range points {
		if !p.Known() {
			broken = true
			continue
		}
		at := max(column, min(columns-1, int((p.X-f.from)/(f.to-f.from)*float64(columns))))
		last := len(level.Points) - 1
		switch {
		case at == column:
			if p.Y > level.Points[last].Y {
				level.Points[last] = p
			}
			level.Lows[last] = min(level.Lows[last], p.Y)
		case broken && last >= 0 && at > column+1: // a narrower gap could not be seen
			gap := unknownFrom(level.Points[last].X)
			level.Points, level.Lows = append(level.Points, gap, p), append(level.Lows, gap.Y, p.Y)
		default:
			level.Points, level.Lows = append(level.Points, p), append(level.Lows, p.Y)
		}
		column, broken = at, false
	}
	level.Columns = len(level.Points)
	if !band {
		level.Lows = nil
	}
	return level
}

// top is the highest value that the series draw before any zoom.
func top(series []Series) (highest float64) {
	var stacked []float64
	for _, s := range series {
		points := s.Levels[0].Points
		if s.Shape == Stack && stacked == nil {
			stacked = make([]float64, len(points))
		}
		for i, p := range points {
			if !p.Known() {
				continue
			}
			if s.Shape == Stack {
				stacked[i] += p.Y
				p.Y = stacked[i]
			}
			highest = max(highest, p.Y)
		}
	}
	return highest
}
