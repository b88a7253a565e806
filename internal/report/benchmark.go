package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Benchmark is the medians of one benchmark's runs. What it did not print is null.
type Benchmark struct {
	Name        string             `json:"benchmark"`
	Package     *string            `json:"package"`
	Procs       int                `json:"gomaxprocs"`
	Bytes       *quantity.Quantity `json:"allocated_bytes_per_request"`
	Allocations *quantity.Quantity `json:"allocations_per_request"`
	Seconds     *quantity.Quantity `json:"seconds_per_request"`
	// Printed is the name with its suffix for GOMAXPROCS.
	Printed string `json:"-"`
}

// listBenchmarks puts those first that allocate most.
func listBenchmarks(all []recording.Benchmark) []Benchmark {
	listed := []Benchmark{}
	for _, b := range all {
		listed = append(listed, Benchmark{
			Name: b.Name, Package: orNull(b.Package), Procs: b.Procs, Printed: b.Printed(),
			Bytes: summary.BytesPerOp.Of(b), Allocations: summary.AllocationsPerOp.Of(b),
			Seconds: summary.TimePerOp.Of(b),
		})
	}
	slices.SortStableFunc(listed, func(a, b Benchmark) int { return cmp.Compare(b.Bytes.Or(-1), a.Bytes.Or(-1)) })
	return listed
}

// OnlyBenchmarks reports whether the source was go test's output, and no recording of a process.
func (p *Process) OnlyBenchmarks() bool { return len(p.Benchmarks) > 0 && p.Thin() }

// benchmarkHeadline is all that can be said of benchmarks alone.
func (p *Process) benchmarkHeadline() string {
	switch top := p.Benchmarks[0]; {
	case top.Bytes == nil:
		return "These benchmarks do not show what they allocate."
	case top.Bytes.Value == 0 && p.Benchmarks[len(p.Benchmarks)-1].Bytes != nil:
		return "These benchmarks allocate nothing. They do not show what GC costs a service."
	default:
		return fmt.Sprintf("Of %s, %s allocates most: %s an operation.",
			units.Plural(len(p.Benchmarks), "benchmark"), top.Printed, summary.BytesPerOp.Text(top.Bytes))
	}
}
