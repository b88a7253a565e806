package summary

import (
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// These keys are a benchmark's alone, and no summary has them.
const (
	AllocationsPerRequest Key = "allocations_per_request"
	SecondsPerRequest     Key = "seconds_per_request"
)

// A Figure is one of a benchmark's results. A request is then one iteration.
type Figure struct {
	Key Key
	// Label is go test's name for it.
	Label string
	Unit  quantity.Unit
}

// The figures.
var (
	BytesPerOp       = Figure{BytesPerRequest, "B/op", quantity.Bytes}
	AllocationsPerOp = Figure{AllocationsPerRequest, "allocs/op", quantity.Count}
	TimePerOp        = Figure{SecondsPerRequest, "ns/op", quantity.Seconds}

	Figures = []Figure{BytesPerOp, AllocationsPerOp, TimePerOp}
)

// FigureNamed finds a figure by its key or its label.
func FigureNamed(name string) (f Figure, ok bool) {
	if i := slices.IndexFunc(Figures, func(f Figure) bool { return name == string(f.Key) || name == f.Label }); i >= 0 {
		return Figures[i], true
	}
	return f, false
}

// Runs has the figure of each run that printed it.
func (f Figure) Runs(b recording.Benchmark) []float64 {
	switch f {
	case BytesPerOp:
		return b.BytesPerOp
	case AllocationsPerOp:
		return b.AllocationsPerOp
	}
	return b.SecondsPerOp
}

// Of is the median of the runs, with a range that spans them all. It is nil without a run.
func (f Figure) Of(b recording.Benchmark) *quantity.Quantity {
	runs := f.Runs(b)
	if len(runs) == 0 {
		return nil
	}
	s := stats.Spread(runs)
	from := units.Plural(len(runs), "run") + " of the benchmark"
	return new(quantity.Between(s.Center, s.Low, s.High, quantity.Measured, from))
}

// Format keeps the single bytes and the nanoseconds that benchmarks turn on.
func (f Figure) Format(value float64) string {
	const nanosecond, microsecond = 1e-9, 0.9995e-6
	switch {
	case f == BytesPerOp:
		return units.Number(value) + " B"
	case f == TimePerOp && value < microsecond:
		return units.Number(value/nanosecond) + " ns"
	}
	return f.Unit.Format(value)
}

// Text prints a quantity of the figure, or "unknown".
func (f Figure) Text(q *quantity.Quantity) string {
	if q == nil {
		return "unknown"
	}
	return f.Format(q.Value)
}
