package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/suggest"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

// everyBenchmark is the Benchmark of a limit that names none.
const everyBenchmark = "*"

// parseBenchmarkLimit reads a limit whose key is a figure, with "NAME:" before it or
// without. ok is false for a summary key alone, and for what is no key.
func parseBenchmarkLimit(bound Bound, key, text string) (l Limit, ok bool, err error) {
	l = Limit{Bound: bound, Benchmark: everyBenchmark}
	colon := strings.LastIndexByte(key, ':')
	if colon > 0 {
		l.Benchmark = key[:colon]
	}
	name := key[colon+1:]
	f, ok := summary.FigureNamed(name)
	switch {
	case colon < 0 && (!ok || name == string(summary.BytesPerRequest)):
		return l, false, nil
	case !ok:
		return l, true, fmt.Errorf("a benchmark has no figure called %.60q; choose B/op, allocs/op or ns/op", name)
	}
	l.Key = f.Key
	if name == summary.TimePerOp.Label && strings.Trim(text, "0123456789. ") == "" {
		text = strings.TrimSpace(text) + "ns"
	}
	l.Value, err = parseLimitValue(f.Unit, key, text)
	return l, true, err
}

// split gives the limits on processes, and those on benchmarks. Bytes per request is of
// the process where that has a count of requests, and otherwise of each benchmark.
func (b Budget) split(r report.Report) (onProcesses, onBenchmarks []Limit) {
	ofBenchmarks := slices.ContainsFunc(r.Processes, func(p report.Process) bool { return len(p.Benchmarks) > 0 }) &&
		!slices.ContainsFunc(r.Processes, func(p report.Process) bool { return p.Summary.Has(summary.BytesPerRequest) })
	for _, l := range b.Limits {
		if l.Benchmark == "" && l.Key == summary.BytesPerRequest && ofBenchmarks {
			l.Benchmark = everyBenchmark
		}
		if l.Benchmark == "" {
			onProcesses = append(onProcesses, l)
		} else {
			onBenchmarks = append(onBenchmarks, l)
		}
	}
	return onProcesses, onBenchmarks
}

// closeness says how exactly a limit names a benchmark, and is nil where it does not. A
// name covers its sub-benchmarks, and may follow the end of an import path and a dot.
func (l Limit) closeness(b recording.Benchmark) []int {
	if l.Benchmark == everyBenchmark {
		return []int{0, 0}
	}
	pkg, name := "", l.Benchmark
	if dot := strings.Index(name, ".Benchmark"); dot > 0 && !strings.HasPrefix(name, "Benchmark") {
		pkg, name = name[:dot], name[dot+1:]
	}
	if pkg != "" && !strings.HasSuffix("/"+b.Package, "/"+pkg) {
		return nil
	}
	if name == b.Name || name == b.Printed() || strings.HasPrefix(b.Name, name+"/") {
		return []int{len(name), len(pkg)}
	}
	return nil
}

// checkBenchmarks holds each benchmark to the limit that names it most exactly, of each
// key and bound. Of two that are alike the later counts, as flags override a file.
func checkBenchmarks(limits []Limit, all []recording.Benchmark) (checks []Check) {
	for _, b := range all {
		var closest []Limit
		for _, l := range limits {
			rival := slices.IndexFunc(closest, func(c Limit) bool { return c.Key == l.Key && c.Bound == l.Bound })
			switch closeness := l.closeness(b); {
			case closeness == nil:
			case rival < 0:
				closest = append(closest, l)
			case slices.Compare(closeness, closest[rival].closeness(b)) >= 0:
				closest[rival] = l
			}
		}
		for _, l := range closest {
			checks = append(checks, l.checkBenchmark(b))
		}
	}
	return checks
}

func (l Limit) checkBenchmark(b recording.Benchmark) Check {
	f, _ := summary.FigureNamed(string(l.Key))
	c := Check{Limit: l, Actual: f.Of(b), Package: b.Package, Procs: b.Procs}
	c.Benchmark = b.Name
	switch {
	case !b.HasResult():
		c.Reason = "it failed, or did not finish"
	case c.Actual == nil && f == summary.TimePerOp:
		c.Reason = "it does not report ns/op"
	case c.Actual == nil:
		c.Reason = "not in the output; run go test with -benchmem"
	default:
		if c.Passed = l.holds(c.Actual.Value); l.holds(c.Actual.Low) != l.holds(c.Actual.High) {
			c.Reason = "not certain, because some runs meet the limit and others do not"
		}
	}
	return c
}

// unmatched fails each limit that names no benchmark of the report, since a benchmark that
// was renamed or skipped would otherwise leave its gate open.
func unmatched(limits []Limit, r report.Report) (checks []Check) {
	var all []recording.Benchmark
	var names []string
	for _, p := range r.Processes {
		for _, b := range p.Summary.Benchmarks {
			all, names = append(all, b), append(names, b.Name)
		}
	}
	for _, l := range limits {
		if slices.ContainsFunc(all, func(b recording.Benchmark) bool { return l.closeness(b) != nil }) {
			continue
		}
		c := Check{Limit: l, Reason: "no benchmark of this name ran"}
		if all == nil {
			c.Reason = "the source has no benchmark results; give the output of go test -bench . -benchmem"
		} else if nearest, likely := suggest.Nearest(l.Benchmark, names); likely {
			c.Reason += "; the nearest is " + nearest
		}
		checks = append(checks, c)
	}
	return checks
}
