package chart

import (
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Timeline is a process's charts on one shared axis.
type Timeline struct {
	// Axis is in seconds, or in cycle numbers for a log without times. It has
	// no length where no panel has anything to draw.
	Axis Axis
	// Clock says what the axis counts.
	Clock string
	// FromCycles says that the axis is the clock of findings' spans, and FromLog
	// that it is also the one of --since and --until.
	FromCycles, FromLog bool
	// Sample, where a short trace stands for a longer recording, says so.
	Sample string
	Panels []Panel
}

// A Panel is one chart of a timeline.
type Panel struct {
	Subject Subject
	// Caption says what the values are, and where they come from.
	Caption string
	Axis    Axis
	Series  []Series
	Bounds  []Bound
	// Lacks, where there are no series, says how to get them.
	Lacks string
}

// A Subject is what a panel shows.
type Subject string

// The subjects, in the order of a timeline's panels.
const (
	Heap        Subject = "heap"
	CPU         Subject = "cpu"
	Pauses      Subject = "pauses"
	Allocation  Subject = "allocation"
	Collections Subject = "collections"
)

// A Bound is a level that the heap should stay under.
type Bound struct {
	Name, Role string
	Value      float64
	// Drawn is false where it is so far up that it would flatten the series.
	Drawn bool
}

const (
	axisSteps = 4
	heapSteps = 6 // its panel is twice as tall
	timeSteps = 7
	// farBound is the multiple of the series' peak beyond which a bound is only named.
	farBound = 3
	// A short trace with fewer cycles shows less than the readings around it.
	fewCycles = 4
	// shortestAxis is a log's resolution, in seconds.
	shortestAxis = 1e-3
	// A run that is shorter than another by more than this would be a sliver on its axis.
	comparableLength = 8

	hintCycles = "add a GODEBUG=gctrace=1 log or an execution trace, or give the service's URL"
)

// calmBelow is the least that an axis reaches, so that a harmless pause or share
// of the CPU does not fill its chart.
var calmBelow = map[Subject]float64{CPU: 0.05, Pauses: 1e-3}

// NewTimeline charts a summary. detail is the most columns that a series may
// have for zooming; it has a few hundred at the least.
func NewTimeline(s *summary.Summary, detail int) Timeline { return newTimeline(s, detail, 0) }

// newTimeline makes the axis at least so long.
func newTimeline(s *summary.Summary, detail int, length float64) Timeline {
	var t Timeline
	switch cycles := len(s.Timeline.Cycles); {
	case cycles < fewCycles && len(s.Readings.Scrapes) > 0:
		t = ofReadings(s, detail, max(length, shortestAxis))
	case cycles > 0, len(s.HeapSeries) > 0:
		t = ofCycles(s, detail, max(length, shortestAxis))
		t.Sample = sampleNote(s)
	default:
		for _, subject := range []Subject{Heap, CPU, Pauses, Allocation} {
			t.Panels = append(t.Panels, Panel{Subject: subject, Lacks: hintCycles})
		}
	}
	for i := range t.Panels {
		t.Panels[i].finish(s)
	}
	return t
}

// sampleNote keeps a trace's heap from being taken for that at the end of the recording.
func sampleNote(s *summary.Summary) string {
	if s.Timeline.Uptime || len(s.HeapSeries) == 0 || s.Window == summary.OfTrace || !s.Has(summary.Duration) {
		return ""
	}
	note := "These charts show only " + s.Describe(summary.OfTrace) + ", out of " +
		s.Text(summary.Duration) + " recorded."
	if s.Growing() && s.Has(summary.LiveHeap) {
		note += " By the end, the live heap had reached " + s.Text(summary.LiveHeap) + "."
	}
	return note
}

// Empty reports whether no panel has anything to draw.
func (t Timeline) Empty() bool {
	return !slices.ContainsFunc(t.Panels, func(p Panel) bool { return len(p.Series) > 0 })
}

// Draws reports whether the timeline has series of a subject.
func (t Timeline) Draws(subject Subject) bool {
	return slices.ContainsFunc(t.Panels, func(p Panel) bool { return p.Subject == subject && len(p.Series) > 0 })
}

// finish drops the series without a value, and fits the axis to the rest.
func (p *Panel) finish(s *summary.Summary) {
	p.Series = slices.DeleteFunc(p.Series, func(s Series) bool {
		return len(s.Levels) == 0 || !slices.ContainsFunc(s.Levels[0].Points, Point.Known)
	})
	if len(p.Series) == 0 {
		return
	}
	p.Lacks = ""
	peak := top(p.Series)
	highest := max(peak, calmBelow[p.Subject])
	if p.Subject == Heap {
		for _, b := range []Bound{
			{Name: "limit", Role: "limit", Value: s.Get(summary.MemoryLimit).Or(0)},
			{Name: "budget", Role: "budget", Value: s.Get(summary.MemoryBudget).Or(0)},
		} {
			if b.Value <= 0 || b.Role == "limit" && s.LimitIsFar() {
				continue
			}
			if b.Drawn = b.Value <= farBound*peak; b.Drawn {
				highest = max(highest, b.Value)
			}
			p.Bounds = append(p.Bounds, b)
		}
	}
	steps := axisSteps
	if p.Subject == Heap {
		steps = heapSteps
	}
	p.Axis = FromZero(p.Axis.Unit, highest, steps)
}

// Alike charts several summaries to be compared by eye: panels of one subject
// have the same vertical axis, and runs of a like length the same horizontal one.
func Alike(summaries []*summary.Summary, detail int) (timelines []Timeline) {
	longest := map[quantity.Unit]float64{}
	for _, s := range summaries {
		t := NewTimeline(s, detail)
		timelines, longest[t.Axis.Unit] = append(timelines, t), max(longest[t.Axis.Unit], t.Axis.Max-t.Axis.Min)
	}
	for i, t := range timelines {
		if own, common := t.Axis.Max-t.Axis.Min, longest[t.Axis.Unit]; own < common && own*comparableLength >= common {
			timelines[i] = newTimeline(summaries[i], detail, common)
		}
	}
	shareScales(timelines)
	return timelines
}

// shareScales gives the panels of each subject the tallest axis among them.
func shareScales(timelines []Timeline) {
	tallest := map[Subject]Axis{}
	for _, t := range timelines {
		for _, p := range t.Panels {
			if len(p.Axis.Ticks) > 1 && p.Axis.Max > tallest[p.Subject].Max {
				tallest[p.Subject] = p.Axis
			}
		}
	}
	for _, t := range timelines {
		for i, p := range t.Panels {
			if axis, ok := tallest[p.Subject]; ok {
				t.Panels[i].Axis = axis
				for j, b := range p.Bounds {
					p.Bounds[j].Drawn = b.Value <= axis.Max
				}
			}
		}
	}
}

func (f frame) axis(unit quantity.Unit) Axis {
	step := roundTime((f.to - f.from) / timeSteps)
	if unit == quantity.Count {
		step = roundUp(max(1, (f.to-f.from)/timeSteps))
	}
	return Axis{Unit: unit, Min: f.from, Max: f.to, Ticks: multiples(step, f.from, f.to)}
}
