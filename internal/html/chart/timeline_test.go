package chart

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/summary"
)

func summarise(t *testing.T, rec *recording.Recording, opts summary.Options) *summary.Summary {
	t.Helper()
	s, err := summary.Build(rec, opts)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func panelOf(t Timeline, subject Subject) Panel {
	return t.Panels[slices.IndexFunc(t.Panels, func(p Panel) bool { return p.Subject == subject })]
}

func seriesOf(t *testing.T, timeline Timeline, subject Subject, name string) Series {
	t.Helper()
	for _, s := range panelOf(timeline, subject).Series {
		if s.Name == name {
			return s
		}
	}
	t.Fatalf("the %s panel has no series %q", subject, name)
	return Series{}
}

func highest(level Level) (peak Point) {
	for _, p := range level.Points {
		if p.Y > peak.Y {
			peak = p
		}
	}
	return peak
}

// area is what a series of steps adds up to over time.
func area(level Level) (sum float64) {
	for i, p := range level.Points[:len(level.Points)-1] {
		if p.Known() {
			sum += p.Y * (level.Points[i+1].X - p.X)
		}
	}
	return sum
}

func near(got, want, share float64) bool { return math.Abs(got-want) <= share*math.Abs(want) }

func TestThinningKeepsLonePeaks(t *testing.T) {
	rec := fixture.Service{Cycles: 50_000, Noise: 0.1}.Recording()
	cycles := rec.Log.Cycles
	cycles[12_345].MarkTermination = 90 * time.Millisecond
	cycles[23_456].HeapEnd, cycles[34_567].Goal = 900*units.MiB, 800*units.MiB
	cycles[40_001].Marked = 3 * units.MiB
	cycles[45_000].BackgroundCPU, cycles[45_000].Mark = 8*time.Second, 2*time.Second
	timeline := NewTimeline(summarise(t, rec, summary.Options{}), FullDetail)

	for _, test := range []struct {
		subject Subject
		series  string
		want    Point
	}{
		{Pauses, "pause", Point{cycles[12_345].Start.Seconds(), 0.09}},
		{Heap, "heap", Point{cycles[23_456].End().Seconds(), 900 << 20}},
		{Heap, "goal", Point{cycles[34_566].End().Seconds(), 800 << 20}},
	} {
		levels := seriesOf(t, timeline, test.subject, test.series).Levels
		if len(levels) != 3 {
			t.Errorf("%s has %d levels, want 3", test.series, len(levels))
		}
		for i, level := range levels {
			if got := highest(level); got != test.want || len(level.Points) > FullDetail {
				t.Errorf("%s, level %d: peak %v of %d points, want %v", test.series, i, got, len(level.Points), test.want)
			}
		}
	}
	for i, level := range seriesOf(t, timeline, Heap, "heap").Levels {
		if got := slices.Min(level.Lows); got != 3<<20 {
			t.Errorf("level %d: the heap's trough is %v, want 3 MiB", i, got)
		}
	}
	// Two seconds with all four processors marking vanish in any mean.
	for i, level := range seriesOf(t, timeline, CPU, "busiest second").Levels {
		if got := highest(level).Y; !near(got, 1, 0.001) {
			t.Errorf("level %d: the busiest second took %v of the capacity, want all", i, got)
		}
	}
}

func TestRatesAddUpToTheSummary(t *testing.T) {
	for _, count := range []int{30, 3000} {
		s := summarise(t, fixture.Service{Cycles: count, Rate: 300, Assists: 0.3, Noise: 0.2}.Recording(), summary.Options{})
		timeline := NewTimeline(s, FullDetail)
		for i, level := range seriesOf(t, timeline, Allocation, "rate").Levels {
			if got, want := area(level), s.Get(summary.Allocated).Value; !near(got, want, 0.01) {
				t.Errorf("%d cycles, level %d: the rate adds up to %v bytes, want %v", count, i, got, want)
			}
		}
		// The first cycle has no stretch before it to be a share of.
		want := 0.3 * 0.02 * float64(count-1)
		for i, level := range seriesOf(t, timeline, CPU, "assists").Levels {
			if got := 4 * area(level); !near(got, want, 0.03) {
				t.Errorf("%d cycles, level %d: assists add up to %v s, want %v", count, i, got, want)
			}
		}
	}
}

func TestGapIsUnknownNotZero(t *testing.T) {
	for _, count := range []int{60, 6000} {
		rec := fixture.Service{Cycles: count}.Recording()
		middle := rec.Log.Cycles[count/2].Start.Seconds()
		rec.Log.Cycles = slices.Delete(rec.Log.Cycles, count/3, 2*count/3)
		for _, p := range NewTimeline(summarise(t, rec, summary.Options{}), FullDetail).Panels {
			for _, s := range p.Series {
				points := s.Levels[0].Points
				after := slices.IndexFunc(points, func(p Point) bool { return p.X > middle })
				if points[after-1].Known() {
					t.Errorf("%d cycles: %s %s is drawn through the gap, from %v", count, p.Subject, s.Name, points[after-1])
				}
			}
		}
	}
}

func TestWhatASourceLacks(t *testing.T) {
	old := &recording.Log{Releases: gc.Releases{Newest: 2}}
	for n := range uint32(5) {
		old.Cycles = append(old.Cycles, gc.Cycle{
			Number: 13 + n, MarkTermination: 400 * time.Millisecond, HeapStart: 156 * units.MiB, HeapEnd: 156 * units.MiB, Marked: 107 * units.MiB, Has: gc.HasHeap,
		})
	}
	for _, test := range []struct {
		name, clock string
		rec         *recording.Recording
		want        []Subject
	}{
		{"a log without times", "cycle number", &recording.Recording{Log: old}, []Subject{Heap, Pauses}},
		{"one cycle", "process uptime", fixture.Service{Cycles: 1}.Recording(), []Subject{Heap, Pauses}},
		{"default metrics", "process uptime", scraped(10), []Subject{Heap, Pauses, Allocation, Collections}},
		{"one scrape", "", scraped(1), nil},
	} {
		timeline := NewTimeline(summarise(t, test.rec, summary.Options{}), FullDetail)
		var got []Subject
		for _, p := range timeline.Panels {
			if drawn := len(p.Series) > 0; drawn == (p.Lacks != "") {
				t.Errorf("%s: the %s panel has %d series, and lacks %q", test.name, p.Subject, len(p.Series), p.Lacks)
			} else if drawn {
				got = append(got, p.Subject)
			}
		}
		if !slices.Equal(got, test.want) || timeline.Clock != test.clock {
			t.Errorf("%s: drew %v by %q, want %v by %q", test.name, got, timeline.Clock, test.want, test.clock)
		}
	}
}

// scraped is a service read every 2 s, that runs 3 cycles and allocates 60 MiB in that time.
func scraped(count int) *recording.Recording {
	rec, start := &recording.Recording{}, time.Unix(1_700_000_000, 0)
	for i := range count {
		rec.Scrapes = append(rec.Scrapes, recording.Scrape{
			From: recording.Prometheus, Started: start, Taken: start.Add(time.Minute + time.Duration(i)*2*time.Second),
			Cycles: new(int64(3 * i)), PauseTotal: new(time.Duration(i) * 300 * time.Microsecond), Allocated: new(units.Bytes(i) * 60 * units.MiB),
			HeapAlloc: new(30 * units.MiB), Goal: new(40 * units.MiB),
		})
	}
	return rec
}

func TestReadings(t *testing.T) {
	timeline := NewTimeline(summarise(t, scraped(10), summary.Options{}), FullDetail)
	if timeline.Axis.Min != 60 || timeline.Axis.Max != 78 || timeline.FromCycles {
		t.Errorf("axis %+v, from cycles %v; want 60 to 78 s of readings", timeline.Axis, timeline.FromCycles)
	}
	for _, test := range []struct {
		subject Subject
		series  string
		want    float64
	}{{Heap, "goal", 40 << 20}, {Pauses, "mean pause", 100e-6}, {Allocation, "rate", 30 << 20}, {Collections, "rate", 1.5}} {
		if got := highest(seriesOf(t, timeline, test.subject, test.series).Levels[0]).Y; !near(got, test.want, 1e-9) {
			t.Errorf("%s %s is %v, want %v", test.subject, test.series, got, test.want)
		}
	}
}

func TestFarBoundIsOnlyNamed(t *testing.T) {
	s := summarise(t, fixture.Service{}.Recording(), summary.Options{Memory: 16 * units.GiB, MemoryLimit: new(400 * units.MiB)})
	heap := panelOf(NewTimeline(s, FullDetail), Heap)
	want := []Bound{{"limit", "limit", 400 << 20, true}, {"budget", "budget", 16 << 30, false}}
	if !slices.Equal(heap.Bounds, want) || !near(heap.Axis.Max, 400<<20, 0.1) {
		t.Errorf("bounds %v on an axis to %v, want %v on one to the limit", heap.Bounds, heap.Axis.Max, want)
	}
}

func TestTraceSaysThatItIsASample(t *testing.T) {
	for name, files := range map[string][]string{
		"alone":        {"caddy126.trace.gz"},
		"with scrapes": {"caddy126.metrics0.txt", "caddy126.metrics1.txt", "caddy126.trace.gz"},
	} {
		var set evidence.Set
		for _, file := range files {
			set.Items = append(set.Items, evidence.File(fixture.Path(t, file)))
		}
		recordings, err := source.Read(t.Context(), set)
		if err != nil {
			t.Fatal(err)
		}
		note := NewTimeline(summarise(t, recordings[0], summary.Options{}), FullDetail).Sample
		if (note != "") != (len(files) > 1) {
			t.Errorf("a trace %s has the note %q", name, note)
		}
	}
}

func TestAlike(t *testing.T) {
	var summaries []*summary.Summary
	for _, service := range []fixture.Service{{Cycles: 40}, {Cycles: 40, Live: fixture.Steady(30)}, {Cycles: 3}} {
		summaries = append(summaries, summarise(t, service.Recording(), summary.Options{}))
	}
	all := Alike(summaries, FullDetail)
	length := func(i int) float64 { return all[i].Axis.Max - all[i].Axis.Min }
	if !near(length(1), length(0), 1e-9) || length(2) > length(0)/comparableLength {
		t.Errorf("axes of %v, %v and %v s; want the first two alike, and the short run on its own", length(0), length(1), length(2))
	}
	if a, b := panelOf(all[0], Heap).Axis.Max, panelOf(all[1], Heap).Axis.Max; a != b {
		t.Errorf("heap axes to %v and %v, want one scale", a, b)
	}
}

// A damaged log can have any times and sizes in any order.
func TestDamagedCyclesStayDrawable(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 2))
		wild := func() int64 { return random.Int64N(1<<random.IntN(58)+1) * int64(random.IntN(2)) }
		rec := fixture.Service{Cycles: 1 + random.IntN(400)}.Recording()
		for i := range rec.Log.Cycles {
			if c := &rec.Log.Cycles[i]; random.IntN(4) == 0 {
				c.Start, c.Mark, c.AssistCPU = time.Duration(wild()), time.Duration(wild()), time.Duration(wild())
				c.HeapEnd, c.Goal, c.Procs = units.Bytes(wild()), units.Bytes(wild()), uint16(wild())
			}
		}
		s := &summary.Summary{Name: "damaged"}
		s.Timeline = summary.Timeline{Cycles: rec.Log.Cycles, Uptime: true}
		timeline := NewTimeline(s, FullDetail)
		if axis := timeline.Axis; !(axis.Max > axis.Min) || len(axis.Ticks) > 2*timeSteps {
			t.Fatalf("seed %d: axis %+v", seed, axis)
		}
		for _, p := range timeline.Panels {
			for _, series := range p.Series {
				for _, level := range series.Levels {
					x := timeline.Axis.Min
					for _, point := range level.Points {
						if point.X < x || point.X > timeline.Axis.Max || point.Y < 0 || math.IsInf(point.Y, 0) {
							t.Fatalf("seed %d: %s %s has %v after x=%v", seed, p.Subject, series.Name, point, x)
						}
						x = point.X
					}
				}
			}
		}
	}
}
