package layout

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/safetext"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

const shownBenchmarks = 15

// BenchmarkTable is the benchmarks that allocate most.
func BenchmarkTable(p *report.Process) document.Document {
	table := document.Table{Header: []string{"B/op", "allocs/op", "Time/op", "Benchmark"}, Align: "rrrl"}
	several := slices.ContainsFunc(p.Benchmarks, func(b report.Benchmark) bool {
		return packageOf(b) != packageOf(p.Benchmarks[0])
	})
	for _, b := range p.Benchmarks[:min(shownBenchmarks, len(p.Benchmarks))] {
		name := b.Printed
		if several && b.Package != nil {
			name = path.Base(*b.Package) + "." + name
		}
		table.Add(summary.BytesPerOp.Text(b.Bytes), summary.AllocationsPerOp.Text(b.Allocations),
			summary.TimePerOp.Text(b.Seconds), name)
	}
	if more := len(p.Benchmarks) - shownBenchmarks; more > 0 {
		table.Add("", "", "", fmt.Sprintf("and %d more, which --format json has", more))
	}
	return document.Section("Benchmarks, by bytes allocated (measured)", table)
}

func packageOf(b report.Benchmark) string {
	if b.Package == nil {
		return "."
	}
	return *b.Package
}

// benchmarkStep leads from benchmarks to the lines that allocate, and to a comparison.
func benchmarkStep(p *report.Process) document.Field {
	const compare = "To judge a change, run them with -count=6 before and after it, " +
		"and give both outputs to gctriage compare."
	next, top := document.Field{Lines: []string{compare}}, p.Benchmarks[0]
	switch {
	case top.Bytes == nil:
		next.Code = "go test -run '^$' -bench . -benchmem " + safetext.Shell(packageOf(top))
		next.Lines = []string{"-benchmem adds B/op and allocs/op. " + compare}
	case top.Bytes.Value > 0:
		// -bench takes a pattern for each level of the name.
		pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(top.Name), "/", "$/^") + "$"
		next.Code = fmt.Sprintf("go test -run '^$' -bench %s -memprofile mem.pprof %s",
			safetext.Shell(pattern), safetext.Shell(packageOf(top)))
		next.Lines = []string{"Then gctriage analyze mem.pprof names the lines that allocate. " + compare}
	}
	return next
}
