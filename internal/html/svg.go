package html

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/html/chart"
)

// canvas is the side of the square in which paths are drawn. The browser
// stretches it over the plot, while text is placed in percent and keeps its shape.
const canvas = 1000

func percent(share float64) string { return trimmed(100*share, 3) + "%" }

func trimmed(value float64, decimals int) string {
	scale := math.Pow10(decimals)
	return strconv.FormatFloat(math.Round(value*scale)/scale, 'f', -1, 64)
}

// A Plot is a pair of axes.
type Plot struct{ X, Y chart.Axis }

// A Spot is a place in a plot, as shares of its width and height from the top left.
type Spot struct{ X, Y float64 }

// Spot places a pair of values.
func (p Plot) Spot(x, y float64) Spot { return Spot{p.X.Place(x), 1 - p.Y.Place(y)} }

func (s Spot) String() string { return trimmed(canvas*s.X, 1) + " " + trimmed(canvas*s.Y, 1) }

// A Tick is a label at a share of an axis.
type Tick struct {
	At    float64
	Label string
}

// XTicks and YTicks label the axes.
func (p Plot) XTicks() []Tick { return Ticks(p.X, p.X.Unit.Format) }

func (p Plot) YTicks() []Tick {
	all := Ticks(p.Y, p.Y.Unit.Format)
	for i := range all {
		all[i].At = 1 - all[i].At
	}
	return all
}

// Ticks labels an axis.
func Ticks(axis chart.Axis, format func(float64) string) (all []Tick) {
	for _, value := range axis.Ticks {
		label := format(value)
		if value == 0 {
			label = "0"
		}
		all = append(all, Tick{axis.Place(value), label})
	}
	return all
}

// clock prints a time as --since takes it, or a cycle's number.
func clock(unit quantity.Unit) func(float64) string {
	if unit != quantity.Seconds {
		return unit.Format
	}
	return func(seconds float64) string {
		text := time.Duration(seconds * float64(time.Second)).Round(time.Microsecond).String()
		if strings.HasSuffix(text, "m0s") {
			text = strings.TrimSuffix(text, "0s")
		}
		if strings.HasSuffix(text, "h0m") {
			text = strings.TrimSuffix(text, "0m")
		}
		return text
	}
}

// line joins spots. A lone spot shows as a dot.
func line(spots []Spot) string {
	if len(spots) == 0 {
		return ""
	}
	var d strings.Builder
	d.WriteString("M" + spots[0].String() + "h0")
	for _, s := range spots[1:] {
		d.WriteString("L" + s.String())
	}
	return d.String()
}

// band fills between two lines.
func band(upper, lower []Spot) string {
	lower = slices.Clone(lower)
	slices.Reverse(lower)
	return line(slices.Concat(upper, lower)) + "Z"
}

// path draws a series before any zoom. base holds the tops of the stack so far,
// and is raised by a stacked series. assets/timeline.js draws the zoomed view alike.
func (p Plot) path(s chart.Series, base []float64) string {
	level := s.Levels[0]
	stepped := s.Shape == chart.Steps || s.Shape == chart.Stack
	var d strings.Builder
	var upper, lower []Spot
	flush := func() {
		if len(lower) > 0 {
			d.WriteString(band(upper, lower))
		} else {
			d.WriteString(line(upper))
		}
		upper, lower = nil, nil
	}
	for i, point := range level.Points {
		if !point.Known() {
			flush()
			continue
		}
		xs := []float64{point.X}
		if stepped && i+1 < len(level.Points) {
			xs = append(xs, level.Points[i+1].X)
		}
		for _, x := range xs {
			switch {
			case s.Shape == chart.Spikes:
				d.WriteString("M" + p.Spot(x, 0).String() + "L" + p.Spot(x, point.Y).String())
			case s.Shape == chart.Stack:
				upper, lower = append(upper, p.Spot(x, base[i]+point.Y)), append(lower, p.Spot(x, base[i]))
			case level.Lows != nil:
				upper, lower = append(upper, p.Spot(x, point.Y)), append(lower, p.Spot(x, level.Lows[i]))
			default:
				upper = append(upper, p.Spot(x, point.Y))
			}
		}
		if s.Shape == chart.Stack {
			base[i] += point.Y
		}
	}
	flush()
	return d.String()
}
