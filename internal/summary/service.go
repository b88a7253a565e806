package summary

import (
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
)

// A Service is what a Prometheus server knows of a process's service, beyond that one process.
type Service struct {
	// Watched is how much of the window has its data.
	Watched time.Duration
	// Settled says that the budget is the limit of all its containers: no guess, not new, and never the cause
	// of a kill.
	Settled bool
	// WorkingSet is the most that any of them used, with other processes and tmpfs. WeekPeak is
	// the most that a process took in the last eight days. Each is 0 where unknown.
	WorkingSet, WeekPeak units.Bytes
	// Rollout is nil unless its version changed in the window.
	Rollout *Rollout
}

// A Rollout is a change of version or image. Its JSON is promised to users' scripts.
type Rollout struct {
	At   time.Time `json:"at"`
	From string    `json:"from"`
	To   string    `json:"to"`
	// Worse is what rose with it.
	Worse []Change `json:"worse"`
	// BeganLeak and BeganKills say that the earlier version had none.
	BeganLeak  bool `json:"began_leak"`
	BeganKills bool `json:"began_kills"`
}

// A Change is one instance's figure on either side of a rollout.
type Change struct {
	Measure Key     `json:"measure"`
	Before  float64 `json:"before"`
	After   float64 `json:"after"`
}

// MadeItWorse is false for nil.
func (r *Rollout) MadeItWorse() bool {
	return r != nil && (len(r.Worse) > 0 || r.BeganLeak || r.BeganKills)
}

// Within returns the summary as that of one of a service's processes.
func (s *Summary) Within(service Service) *Summary {
	other := *s
	other.Service = &service
	return &other
}

// WithTrends returns a summary that has trends from a longer history. Either may be nil, for unknown.
func (s *Summary) WithTrends(heap, goroutines *Trend) *Summary {
	other := s.With(LiveGrowth, quantity.Quantity{})
	if delete(other.chosen, LiveGrowth); heap.Rate() != nil {
		other.chosen[LiveGrowth] = offer{Quantity: *heap.Rate()}
	}
	other.HeapTrend, other.GoroutineTrend = heap, goroutines
	return other
}

// A Point is a size or a count at some second, on any clock.
type Point struct{ Seconds, Value float64 }

// FitHeap is the trend of one process's live heap.
func FitHeap(points []Point, from string) *Trend { return fitScaled(points, 1, from) }

// With so many readings, a smaller rise can be trusted than pilingUnseen.
var pilingWatched = bar{200, 0.25}

// FitGoroutines is the trend of one process's count of them.
func FitGoroutines(points []Point, from string) *Trend {
	// The fit's thresholds are in bytes.
	t := fitScaled(points, fastRise.amount/pilingWatched.amount, from)
	if t != nil && !pilingWatched.passed(t.First, t.Last) {
		t.Course = Level
	}
	return t
}

func fitScaled(points []Point, scale float64, from string) *Trend {
	if len(points) < fewCycles {
		return nil
	}
	began := 2*points[0].Seconds - points[1].Seconds
	at := func(i int) (float64, float64) { return points[i].Seconds - began, scale * points[i].Value }
	t := fitGrowth(len(points), at, shortestRise, from)
	if t != nil {
		t.First, t.Last = t.First/scale, t.Last/scale
	}
	return t
}
