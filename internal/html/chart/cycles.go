package chart

import (
	"iter"
	"math"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/summary"
)

// cycles draws a timeline from single collections.
type cycles struct {
	summary.Timeline
	frame
	timed bool
	// traced is the heap between cycles too, which only a trace follows.
	traced []recording.HeapPoint
}

// ofCycles charts a log or a trace. Cycles without times are set out by their numbers.
func ofCycles(s *summary.Summary, detail int, length float64) Timeline {
	c := cycles{Timeline: s.Timeline, timed: s.Timeline.Gives(gc.HasStart) || len(s.HeapSeries) > 0, traced: s.HeapSeries}
	c.frame = frame{from: math.Inf(1), detail: detail}
	for i := range c.Cycles {
		c.from, c.to = min(c.from, c.start(&c.Cycles[i])), max(c.to, c.end(&c.Cycles[i]))
	}
	for _, p := range c.traced {
		c.from, c.to = min(c.from, p.At.Seconds()), max(c.to, p.At.Seconds())
	}
	if c.From == "" {
		c.From = "trace"
	}
	t := Timeline{Clock: "time since the trace began", FromCycles: c.timed, FromLog: c.timed && c.Uptime}
	unit := quantity.Seconds
	switch {
	case !c.timed:
		t.Clock, unit, length = "cycle number", quantity.Count, max(length, 1)
	case c.Uptime:
		t.Clock = "process uptime"
	}
	if c.FromStart() {
		c.from = 0
	}
	c.to = max(c.to, c.from+length)
	t.Axis = c.axis(unit)
	t.Panels = []Panel{c.heap(), c.cpu(), c.pauses(), c.allocation()}
	return t
}

func (c cycles) start(cycle *gc.Cycle) float64 {
	if !c.timed {
		return float64(cycle.Number)
	}
	return cycle.Start.Seconds()
}

func (c cycles) end(cycle *gc.Cycle) float64 {
	if !c.timed {
		return float64(cycle.Number)
	}
	return cycle.End().Seconds()
}

// points yields what draw makes of each cycle that has the fields, in order of
// time, with a break where cycles are missing.
func (c cycles) points(fields gc.Fields, draw func(previous, cycle *gc.Cycle, to []Point) []Point) iter.Seq[Point] {
	return func(yield func(Point) bool) {
		var previous *gc.Cycle
		var points []Point
		x := c.from
		for i := range c.Cycles {
			cycle := &c.Cycles[i]
			if !cycle.Gives(fields) {
				continue
			}
			if points = points[:0]; previous != nil && cycle.Number != previous.Number+1 {
				points, previous = append(points, unknownFrom(c.end(previous))), nil
			}
			points, previous = draw(previous, cycle, points), cycle
			for _, p := range points {
				// A log rounds times, so a cycle can seem to begin before the last one ended.
				if x = max(x, p.X); !yield(Point{x, p.Y}) {
					return
				}
			}
		}
		if previous != nil {
			yield(unknownFrom(max(x, c.end(previous))))
		}
	}
}

// heap draws a tooth for each cycle: up while the program allocates, and down to what
// was marked.
func (c cycles) heap() Panel {
	saw := c.points(gc.HasHeap, func(_, cycle *gc.Cycle, to []Point) []Point {
		end := c.end(cycle)
		return append(to, Point{c.start(cycle), float64(cycle.HeapStart)}, Point{end, float64(cycle.HeapEnd)}, Point{end, float64(cycle.Marked)})
	})
	live := c.points(gc.HasHeap, func(_, cycle *gc.Cycle, to []Point) []Point {
		return append(to, Point{c.end(cycle), float64(cycle.Live())})
	})
	goal := c.points(gc.HasGoal, func(previous, cycle *gc.Cycle, to []Point) []Point {
		set := c.start(cycle)
		if previous != nil {
			set = c.end(previous)
		}
		if cycle.Goal >= gc.NoGoal {
			return append(to, unknownFrom(set))
		}
		return append(to, Point{set, float64(cycle.Goal)})
	})
	if len(c.traced) > 0 {
		saw = c.followed(func(p recording.HeapPoint) units.Bytes { return p.Heap })
		goal = c.followed(func(p recording.HeapPoint) units.Bytes { return p.Goal })
	}
	caption := "measured, from " + c.From + "; the live heap is estimated"
	if c.Step > 0 {
		caption += ", and sizes are rounded down to " + c.Step.String()
	}
	n := max(1, len(c.Cycles))
	return Panel{
		Subject: Heap, Caption: caption, Axis: Axis{Unit: quantity.Bytes}, Lacks: hintCycles,
		Series: []Series{
			{"heap", "heap", Saw, c.peaks(saw, n, true)},
			{"live heap", "live", Line, c.peaks(live, n, false)},
			{"goal", "goal", Steps, c.peaks(goal, n, false)},
		},
	}
}

// followed yields one size of a trace's heap. Where that is 0 or unbounded, it is
// unknown.
func (c cycles) followed(size func(recording.HeapPoint) units.Bytes) iter.Seq[Point] {
	return func(yield func(Point) bool) {
		for _, traced := range c.traced {
			p := unknownFrom(traced.At.Seconds())
			if value := size(traced); value > 0 && value < gc.NoGoal {
				p.Y = float64(value)
			}
			if !yield(p) {
				return
			}
		}
	}
}

// cpu stacks the collector's classes of work, as shares of all processors.
func (c cycles) cpu() Panel {
	p := Panel{
		Subject: CPU, Caption: "share of CPU capacity (wall time × GOMAXPROCS), measured, from " + c.From,
		Axis: Axis{Unit: quantity.Share}, Lacks: "add a GODEBUG=gctrace=1 log of Go 1.5 or later, with cycles in a row, or an execution trace",
	}
	if !c.Gives(gc.HasCPU | gc.HasStart) {
		return p
	}
	spent := func(measure func(*gc.Cycle) time.Duration) iter.Seq[flow] {
		return c.flows(func(_, cycle *gc.Cycle) (begin, amount float64) {
			return c.start(cycle), measure(cycle).Seconds() / float64(max(1, cycle.Procs))
		})
	}
	// Bins much finer than the cycles show each of them as it ran.
	most := 4 * refinement * len(c.Cycles)
	for i, measure := range []func(*gc.Cycle) time.Duration{
		func(c *gc.Cycle) time.Duration { return c.PauseCPU },
		func(c *gc.Cycle) time.Duration { return c.AssistCPU },
		func(c *gc.Cycle) time.Duration { return c.BackgroundCPU },
		func(c *gc.Cycle) time.Duration { return c.IdleCPU },
	} {
		p.Series = append(p.Series, cpuClass(i, c.means(spent(measure), most)))
	}
	all := spent(func(c *gc.Cycle) time.Duration { return c.PauseCPU + c.MarkCPU() })
	p.Series = append(p.Series, Series{"busiest second", "peak", Steps, c.busiest(all, most)})
	return p
}

// cpuClass names the collector's classes of work, those that hurt most first.
func cpuClass(i int, levels []Level) Series {
	names := []string{"pauses", "assists", "background", "idle"}
	return Series{names[i], names[i], Stack, levels}
}

// flows yields what each cycle spent, over the time since the one before it ended.
func (c cycles) flows(spend func(previous, cycle *gc.Cycle) (begin, amount float64)) iter.Seq[flow] {
	return func(yield func(flow) bool) {
		for previous, cycle := range c.Pairs() {
			begin, amount := spend(previous, cycle)
			if !yield(flow{c.end(previous), begin, c.end(cycle), amount}) {
				return
			}
		}
	}
}

func (c cycles) pauses() Panel {
	longest := c.points(0, func(_, cycle *gc.Cycle, to []Point) []Point {
		return append(to, Point{c.start(cycle), cycle.LongestPause().Seconds()})
	})
	return Panel{
		Subject: Pauses, Caption: "the longer of each cycle's pauses, measured, from " + c.From, Axis: Axis{Unit: quantity.Seconds},
		Lacks:  "no complete collection was recorded, so record for longer",
		Series: []Series{{"pause", "pauses", Spikes, c.peaks(longest, len(c.Cycles), false)}},
	}
}

func (c cycles) allocation() Panel {
	p := Panel{
		Subject: Allocation, Caption: "estimated from the heap's growth between collections",
		Axis:  Axis{Unit: quantity.ByteRate},
		Lacks: "add a GODEBUG=gctrace=1 log of Go 1.5 or later, with cycles in a row, or give the service's URL",
	}
	if c.Gives(gc.HasHeap | gc.HasStart) {
		p.Series = c.rate(c.flows(func(previous, cycle *gc.Cycle) (begin, amount float64) {
			return c.end(previous), float64(c.Allocation(previous, cycle))
		}), len(c.Cycles))
	}
	return p
}

// rate is the series of a panel that shows one rate.
func (f frame) rate(flows iter.Seq[flow], events int) []Series {
	series := []Series{{"rate", "rate", Stack, f.rates(flows, events)}}
	if series[0].Levels[0].Mean > 0 {
		series = append(series, Series{"busiest second", "peak", Steps, f.busiest(flows, events)})
	}
	return series
}
