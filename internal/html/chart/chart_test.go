package chart

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/sites"
	"github.com/gctriage/gctriage/internal/summary"
)

func TestTicksAreRound(t *testing.T) {
	for _, test := range []struct {
		axis Axis
		want string
	}{
		{FromZero(quantity.Bytes, 29<<20, 4), "0 B|10 MiB|20 MiB|30 MiB"},
		{FromZero(quantity.Bytes, 3<<30, 4), "0 B|1 GiB|2 GiB|3 GiB"},
		{FromZero(quantity.Share, 0.43, 4), "0%|20%|40%"},
		{FromZero(quantity.Seconds, 0, 4), "0 s"},
		{Logarithmic(quantity.Seconds, 0.001, 2, 10), "1 ms|10 ms|100 ms|1 s"},
		{MemoryAxis([]float64{20 << 20, 200 << 20}), "16 MiB|32 MiB|64 MiB|128 MiB|256 MiB"},
		{RatioAxis([]float64{0.6, 1.1}), "0.5|1|2"},
	} {
		var labels []string
		for _, tick := range test.axis.Ticks {
			labels = append(labels, test.axis.Unit.Format(tick))
		}
		if got := strings.Join(labels, "|"); got != test.want {
			t.Errorf("ticks %s, want %s", got, test.want)
		}
	}
}

func TestHistogram(t *testing.T) {
	log := fixture.Service{Cycles: 10}.Recording() // pauses of 30 and 20 µs
	log.Log.Cycles[3].SweepTermination = 150 * time.Microsecond

	ring := func(cycles int64, pauses ...time.Duration) (s recording.Scrape) {
		s.From, s.Cycles = recording.Expvar, &cycles
		for _, pause := range pauses {
			s.RecentPauses = append(s.RecentPauses, recording.CyclePause{Pause: pause * time.Millisecond})
		}
		return s
	}
	buckets := func(short, all int64) recording.Scrape {
		return recording.Scrape{From: recording.Prometheus, PauseBuckets: []recording.PauseBucket{{UpTo: time.Millisecond, Count: short}, {UpTo: math.MaxInt64, Count: all}}}
	}
	for name, test := range map[string]struct {
		rec  *recording.Recording
		want string
	}{
		"log":         {log, "2e-05:10 5e-05:9 0.0001:0 0.0002:1"},
		"two rings":   {&recording.Recording{Scrapes: []recording.Scrape{ring(2, 50, 1), ring(4, 50, 1, 2, 4)}}, "0.002:1 0.005:1"},
		"lone ring":   {&recording.Recording{Scrapes: []recording.Scrape{ring(2, 1, 1)}}, "0.001:2"},
		"two scrapes": {&recording.Recording{Scrapes: []recording.Scrape{buckets(5, 6), buckets(12, 15)}}, "0.001:7 +Inf:2"},
		"nothing":     {scraped(3), ""},
	} {
		var got []string
		for _, b := range NewHistogram(summarise(t, test.rec, summary.Options{})).Buckets {
			got = append(got, fmt.Sprintf("%v:%d", b.To, b.Count))
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: buckets %v, want %s", name, got, test.want)
		}
	}
}

func TestAlign(t *testing.T) {
	both := []Histogram{{Total: 4, Buckets: []Bucket{{From: 1, To: 2, Count: 4}}}, {Total: 1, Buckets: []Bucket{{From: 2, To: 5, Count: 1}}}}
	Align(both)
	if want := []Bucket{{From: 1, To: 2}, {From: 2, To: 5, Count: 1, Length: 0.25}}; !slices.Equal(both[1].Buckets, want) || len(both[0].Buckets) != 2 {
		t.Errorf("aligned %v, want the second to be %v", both, want)
	}
}

// stack is a sample whose calls are given outermost first.
func stack(mib units.Bytes, calls ...string) (sample recording.HeapSample) {
	for _, function := range slices.Backward(calls) {
		sample.Stack = append(sample.Stack, &recording.Frame{Function: function})
	}
	sample.Allocated.Bytes = mib * units.MiB
	return sample
}

func TestFlame(t *testing.T) {
	s := &summary.Summary{}
	s.Sites = []sites.Site{{Function: "handle", Share: 0.9}}
	s.Stacks = []recording.HeapSample{
		stack(300, "serve", "auth", "log", "handle", "lower", "grow"),
		stack(500, "serve", "auth", "log", "handle", "format"),
		stack(199, "timer"), stack(1, "speck"), stack(-5, "freed"),
	}
	var got []string
	for _, b := range NewFlame(s).Boxes {
		got = append(got, fmt.Sprintf("%d %s+%d %.3f-%.3f %v", b.Depth, b.Function, b.Folded, b.Start, b.Start+b.Width, b.Own))
	}
	want := []string{
		"0 +0 0.000-1.000 false", "1 serve+0 0.000-0.800 false", "2 handle+2 0.000-0.800 true", "3 format+0 0.000-0.500 false",
		"3 lower+0 0.500-0.800 false", "4 grow+0 0.500-0.800 false", "1 timer+0 0.800-0.999 false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("boxes:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestFlameIsBounded(t *testing.T) {
	s := &summary.Summary{}
	addBranch := func(name int, weight units.Bytes) {
		var calls []string
		for depth := range 44 {
			calls = append(calls, fmt.Sprint(name, ".", depth))
			s.Stacks = append(s.Stacks, stack(weight, calls...))
		}
	}
	for name := range 60 {
		addBranch(name, 1)
	}
	if f := NewFlame(s); f.Depth != 3 || len(f.Boxes) != 1+2*60 {
		t.Errorf("slivers alone give %d boxes, %d deep; want two rows of them", len(f.Boxes), f.Depth)
	}
	addBranch(60, 40)
	if f := NewFlame(s); len(f.Boxes) != mostBoxes || f.Depth != deepestBox {
		t.Errorf("%d boxes, %d deep; want %d, %d deep", len(f.Boxes), f.Depth, mostBoxes, deepestBox)
	}
}

func TestWhatIfIsTheModel(t *testing.T) {
	opts := report.Options{Options: summary.Options{Memory: 256 * units.MiB}, WhatIfs: []report.WhatIf{{GOGC: new(333), Limit: new(77 * units.MiB)}}}
	churn := fixture.Service{Live: fixture.Steady(8), Rate: 400, Price: 5 * time.Millisecond, Cycles: 200}
	p := report.Judge(summarise(t, churn.Recording(), opts.Options), opts)
	w := NewWhatIf(&p)
	if w.Best == nil || !reflect.DeepEqual(w.At(*w.Best), p.Recommendation) || w.At(w.Now).Setting != p.Model.Setting() {
		t.Fatalf("marks at %v and %v; want the recorded setting and the recommendation", w.Now, w.Best)
	}
	if !w.Asked || !slices.Contains(w.GOGCs, 333) || !slices.Contains(w.Limits, 77*units.MiB) {
		t.Errorf("steps %v and %v lack the setting that was asked for", w.GOGCs, w.Limits)
	}
	if w.GOGCs[len(w.GOGCs)-1] != gc.Off || w.Limits[len(w.Limits)-1] != gc.NoLimit || !slices.IsSorted(w.Limits[:len(w.Limits)-1]) {
		t.Errorf("steps %v and %v should rise to off", w.GOGCs, w.Limits)
	}
	for i, limit := range w.Limits {
		for j, gogc := range w.GOGCs {
			got, want := w.At(Cell{i, j}), p.Model.Predict(gc.Setting{GOGC: gogc, Limit: limit})
			if got.Setting != want.Setting || got.MarkCPU != want.MarkCPU || got.PeakRSS.Value != want.PeakRSS.Value || got.PeakRSS.High < want.PeakRSS.High {
				t.Errorf("%v: the grid has %+v, the model %+v", want.Setting, got, want)
			}
		}
	}
	if revised := w.Revised(&p); !reflect.DeepEqual(revised, w) {
		t.Error("a revision for the same analysis changed the grid")
	}
	if place := w.Memory.Place(w.Budget); place <= 0 || place >= 1 {
		t.Errorf("the budget lies at %v of the axis, want within it", place)
	}
}

func TestFarBudgetSetsNoScale(t *testing.T) {
	opts := report.Options{Options: summary.Options{Memory: 64 * units.GiB}}
	p := report.Judge(summarise(t, fixture.Service{Live: fixture.Steady(8)}.Recording(), opts.Options), opts)
	if w := NewWhatIf(&p); w.Budget != 0 || w.Memory.Max > float64(units.GiB) {
		t.Errorf("the budget is drawn at %v, on an axis up to %v", units.Bytes(w.Budget), units.Bytes(w.Memory.Max))
	}
}

func TestWhatIfOffersNoLimitToOldGo(t *testing.T) {
	rec := fixture.Service{}.Recording()
	rec.Log.Releases = gc.Releases{Oldest: 6, Newest: 17}
	p := report.Judge(summarise(t, rec, summary.Options{}), report.Options{})
	if got := NewWhatIf(&p).Limits; !slices.Equal(got, []units.Bytes{gc.NoLimit}) {
		t.Errorf("limits %v, want only none", got)
	}
}
