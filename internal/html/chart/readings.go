package chart

import (
	"iter"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/summary"
)

// readings draws a timeline from counters that were read again and again.
type readings struct {
	summary.Readings
	frame
	source string
}

// ofReadings charts counters, of which there must be at least one reading.
func ofReadings(s *summary.Summary, detail int, length float64) Timeline {
	first, last := s.Readings.Scrapes[0], s.Readings.Scrapes[len(s.Readings.Scrapes)-1]
	r := readings{Readings: s.Readings, source: "measured at each reading, from " + string(first.From)}
	r.frame = frame{r.Seconds(first.Taken), max(r.Seconds(last.Taken), r.Seconds(first.Taken)+length), detail}
	t := Timeline{Axis: r.axis(quantity.Seconds), Clock: "time since the first reading"}
	if r.Uptime {
		t.Clock = "process uptime"
	}
	n := len(r.Scrapes)
	t.Panels = []Panel{r.heap(), r.cpu(s.Get(summary.Procs)), r.pauses(), {
		Subject: Allocation, Caption: r.source, Axis: Axis{Unit: quantity.ByteRate}, Lacks: hintCycles,
		Series: r.rate(counted(r, 1, func(s *recording.Scrape) *units.Bytes { return s.Allocated }), n),
	}, {
		Subject: Collections, Caption: "per second, " + r.source, Axis: Axis{Unit: quantity.Count}, Lacks: hintCycles,
		Series: r.rate(counted(r, 1, func(s *recording.Scrape) *int64 { return s.Cycles }), n),
	}}
	return t
}

// heap draws the gauges as they were read, so its peaks may be lower than the real
// ones.
func (r readings) heap() Panel {
	gauge := func(name, role string, shape Shape, size func(*recording.Scrape) *units.Bytes) Series {
		return Series{name, role, shape, r.peaks(func(yield func(Point) bool) {
			for _, s := range r.Scrapes {
				p := unknownFrom(r.Seconds(s.Taken))
				if value := size(s); value != nil && *value < gc.NoGoal {
					p.Y = float64(*value)
				}
				if !yield(p) {
					return
				}
			}
		}, len(r.Scrapes), role == "heap")}
	}
	return Panel{
		Subject: Heap, Caption: r.source + "; collections between readings are not shown",
		Axis: Axis{Unit: quantity.Bytes}, Lacks: hintCycles,
		Series: []Series{
			gauge("heap", "heap", Line, func(s *recording.Scrape) *units.Bytes { return s.HeapAlloc }),
			gauge("marked heap", "live", Line, func(s *recording.Scrape) *units.Bytes { return s.Marked }),
			gauge("goal", "goal", Line, func(s *recording.Scrape) *units.Bytes { return s.Goal }),
			gauge("RSS", "rss", Line, func(s *recording.Scrape) *units.Bytes { return s.RSS }),
		},
	}
}

// cpu needs the runtime's classes of CPU time, which default metrics lack.
func (r readings) cpu(procs *quantity.Quantity) Panel {
	p := Panel{
		Subject: CPU, Caption: "share of CPU capacity (wall time × GOMAXPROCS), " + r.source, Axis: Axis{Unit: quantity.Share},
		Lacks: "export the runtime's /cpu/classes metrics, or use a GODEBUG=gctrace=1 log",
	}
	if !procs.Above(0) {
		return p
	}
	for i := range 4 {
		spent := counted(r, 1/float64(time.Second)/procs.Value, func(s *recording.Scrape) *time.Duration {
			if s.CPU == nil {
				return nil
			}
			return []*time.Duration{&s.CPU.Pause, &s.CPU.Assist, &s.CPU.Background, &s.CPU.IdleMark}[i]
		})
		p.Series = append(p.Series, cpuClass(i, r.rates(spent, len(r.Scrapes))))
	}
	return p
}

// counted yields the rises of a counter, scaled.
func counted[T ~int64](r readings, scale float64, counter func(*recording.Scrape) *T) iter.Seq[flow] {
	return func(yield func(flow) bool) {
		for i, s := range r.Scrapes[1:] {
			before, after := counter(r.Scrapes[i]), counter(s)
			if before == nil || after == nil || *after < *before {
				continue
			}
			from := r.Seconds(r.Scrapes[i].Taken)
			if !yield(flow{from, from, r.Seconds(s.Taken), float64(*after-*before) * scale}) {
				return
			}
		}
	}
}

// pauses draws each cycle's where MemStats dates them, and otherwise the mean between
// readings.
func (r readings) pauses() Panel {
	p := Panel{Subject: Pauses, Axis: Axis{Unit: quantity.Seconds}, Lacks: hintCycles}
	var each, means, longest []Point
	for _, pause := range r.Pauses {
		if at := r.Seconds(pause.End); !pause.End.IsZero() && at >= r.from && at <= r.to && (each == nil || at >= each[len(each)-1].X) {
			each = append(each, Point{at, pause.Pause.Seconds()})
		}
	}
	for i, s := range r.Scrapes[1:] {
		before := r.Scrapes[i]
		if s.Cycles != nil && before.Cycles != nil && s.PauseTotal != nil && before.PauseTotal != nil && *s.Cycles > *before.Cycles {
			means = append(means, Point{r.Seconds(s.Taken), (*s.PauseTotal - *before.PauseTotal).Seconds() / float64(*s.Cycles-*before.Cycles)})
		}
		if s.RecentPauseMax != nil {
			longest = append(longest, Point{r.Seconds(s.Taken), s.RecentPauseMax.Seconds()})
		}
	}
	name, points := "pause", each
	p.Caption = "both pauses of each cycle together, measured, from MemStats"
	if each == nil {
		name, points = "mean pause", means
		p.Caption = "both pauses of a cycle together, averaged since the previous reading; " + r.source
	}
	if last := r.Scrapes[len(r.Scrapes)-1]; points == nil && last.Cycles != nil && last.PauseTotal != nil {
		p.Lacks = "no collection has run between the readings"
	}
	p.Series = []Series{{name, "pauses", Spikes, r.peaks(slices.Values(points), len(points), false)}}
	if each == nil && means != nil {
		p.Series = append(p.Series, Series{"longest of the last 256 cycles", "peak", Steps, r.peaks(slices.Values(longest), len(longest), false)})
	}
	return p
}
