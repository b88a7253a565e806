package html

import (
	"math"
	"strconv"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/rules"
)

// A TimelineView is a timeline with its paths drawn, for the template "timeline".
type TimelineView struct {
	chart.Timeline
	ID, Title string
	XTicks    []Tick
	Views     []panelView
	// Shared says that other timelines on the page have the same vertical axes,
	// which a zoom must then leave alone.
	Shared bool
	// Busy is the stretch that holds most cycles, if it is a small part.
	Busy *rules.Span
}

// A panelView is one chart of a timeline, with its series as SVG paths.
type panelView struct {
	chart.Panel
	Plot
	ID, Title string
	Paths     []pathView
	Rules     []ruleView
	Marks     []markView
	// Mean is the length of the bins, if the values are means.
	Mean string
}

type pathView struct {
	chart.Series
	D    string
	Band bool
}

type ruleView struct {
	chart.Bound
	Label string
	At    float64
}

// A markView is the stretch that shows a finding.
type markView struct {
	Number       int
	From, To     float64
	Start, Width float64
}

var panelTitles = map[chart.Subject]string{
	chart.Heap: "Heap", chart.CPU: "GC CPU", chart.Pauses: "Pauses", chart.Allocation: "Allocation rate", chart.Collections: "Collections",
}

// ViewTimeline draws a timeline as it is before any zoom.
func ViewTimeline(id string, t chart.Timeline) *TimelineView {
	v := &TimelineView{Timeline: t, ID: id, Title: "Over time", XTicks: Ticks(t.Axis, clock(t.Axis.Unit))}
	for _, p := range t.Panels {
		view := panelView{Panel: p, Plot: Plot{t.Axis, p.Axis}, ID: id + "-" + string(p.Subject), Title: panelTitles[p.Subject]}
		var base []float64
		for _, s := range p.Series {
			if s.Shape == chart.Stack && base == nil {
				base = make([]float64, len(s.Levels[0].Points))
			}
			view.Paths = append(view.Paths, pathView{s, view.path(s, base), s.Levels[0].Lows != nil})
		}
		if len(p.Series) > 0 && p.Series[0].Levels[0].Mean > 0 {
			view.Mean = quantity.Seconds.Format(p.Series[0].Levels[0].Mean)
		}
		for _, b := range p.Bounds {
			view.Rules = append(view.Rules, ruleView{b, p.Axis.Unit.Format(b.Value), 1 - p.Axis.Place(b.Value)})
		}
		v.Views = append(v.Views, view)
	}
	return v
}

// mark shades a stretch in one panel, unless it is nearly all of the timeline.
func (v *TimelineView) mark(subject chart.Subject, number int, from, to float64) {
	start, end := v.Axis.Place(from), v.Axis.Place(to)
	for i := range v.Views {
		if view := &v.Views[i]; view.Subject == subject && end-start < 0.5 {
			view.Marks = append(view.Marks, markView{number, from, to, start, end - start})
		}
	}
}

// The script's copy of a timeline. Times are whole quanta, each counted from
// the one before, which keeps them short.
type (
	timelineData struct {
		From    float64     `json:"from"`
		To      float64     `json:"to"`
		Quantum float64     `json:"quantum"`
		Timed   bool        `json:"timed"`
		Flags   bool        `json:"flags"`
		Shared  bool        `json:"shared"`
		Panels  []panelData `json:"panels"`
	}
	panelData struct {
		ID     string       `json:"id"`
		Unit   string       `json:"unit"`
		Top    float64      `json:"top"`
		Ticks  []float64    `json:"ticks"`
		Series []seriesData `json:"series"`
	}
	seriesData struct {
		Shape  chart.Shape `json:"shape"`
		Levels []levelData `json:"levels"`
	}
	levelData struct {
		Columns int     `json:"columns"`
		Mean    float64 `json:"mean,omitempty"`
		Gaps    []int64 `json:"dx"`
		Values  rounded `json:"y"`
		Lows    rounded `json:"low,omitempty"`
	}
)

var unitNames = map[quantity.Unit]string{
	quantity.Count: "count", quantity.Seconds: "seconds", quantity.Bytes: "bytes", quantity.ByteRate: "rate", quantity.Share: "share",
}

// Data is what the script needs for hover values and zoom.
func (v *TimelineView) Data() timelineData {
	const quanta = 1e7
	data := timelineData{
		From: v.Axis.Min, To: v.Axis.Max, Timed: v.Axis.Unit == quantity.Seconds, Flags: v.FromLog, Shared: v.Shared,
		Quantum: math.Pow(10, math.Floor(math.Log10((v.Axis.Max-v.Axis.Min)/quanta))),
	}
	for _, view := range v.Views {
		if len(view.Series) == 0 {
			continue
		}
		panel := panelData{ID: view.ID, Unit: unitNames[view.Axis.Unit], Top: view.Axis.Max, Ticks: view.Axis.Ticks}
		for _, s := range view.Series {
			series := seriesData{Shape: s.Shape}
			for _, level := range s.Levels {
				series.Levels = append(series.Levels, data.level(level))
			}
			panel.Series = append(panel.Series, series)
		}
		data.Panels = append(data.Panels, panel)
	}
	return data
}

func (t timelineData) level(level chart.Level) levelData {
	data := levelData{Columns: level.Columns, Mean: level.Mean, Lows: level.Lows, Gaps: []int64{}}
	var last int64
	for _, p := range level.Points {
		at := int64(math.Round((p.X - t.From) / t.Quantum))
		data.Gaps, data.Values, last = append(data.Gaps, at-last), append(data.Values, p.Y), at
	}
	return data
}

// rounded is values that go into JSON with five digits, and NaN as null.
type rounded []float64

// MarshalJSON writes a whole number and an exponent, which is the shortest form: these
// values are most of a page's size.
func (values rounded) MarshalJSON() ([]byte, error) {
	out := []byte{'['}
	for i, value := range values {
		if i > 0 {
			out = append(out, ',')
		}
		switch {
		case math.IsNaN(value) || math.IsInf(value, 0):
			out = append(out, "null"...)
		case value == 0:
			out = append(out, '0')
		default:
			exponent := int(math.Floor(math.Log10(math.Abs(value)))) - 4
			digits := int64(math.Round(value / math.Pow10(exponent)))
			for ; digits%10 == 0 && digits != 0; digits /= 10 {
				exponent++
			}
			if out = strconv.AppendInt(out, digits, 10); exponent != 0 {
				out = strconv.AppendInt(append(out, 'e'), int64(exponent), 10)
			}
		}
	}
	return append(out, ']'), nil
}
