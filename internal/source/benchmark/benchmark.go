// Package benchmark reads the output of go test -bench.
package benchmark

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/gctriage/gctriage/internal/base/benchline"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/paste"
)

const (
	// MaxResults is 10,000 benchmarks at -count 50.
	MaxResults = 500_000
	// largest is above any count of bytes or seconds, and keeps their ratios finite.
	largest = 1e19
	// A passage ends after a thousand lines that are not its own, and a benchmark may log
	// far more. So a run that is under way claims one in so many.
	claimEvery = 100
	// shownFailures bounds the names in a note.
	shownFailures = 3
)

// Kind is go test's lines about benchmarks.
var Kind = paste.Kind{
	Words: []string{"Benchmark", "goarch: "},
	Begin: benchline.Index,
	New:   func() paste.Parser { return &parser{} },
}

type parser struct {
	joiner benchline.Joiner
	reader benchfmt.Reader

	pkg, cpu string
	// underWay holds from a package's header to its last line, and begun ever after.
	underWay, begun bool
	strays          int

	// found has an element for each run. Those from unsettled on are of the present package.
	found     []recording.Benchmark
	unsettled int
	// failed names benchmarks, and broken packages.
	failed, broken []string
}

func (p *parser) Take(l paste.Line) bool {
	lines := p.joiner.Read(l.Text)
	for _, line := range lines {
		p.take(line)
	}
	if lines == nil && (p.underWay || p.joiner.Running() != "") {
		p.strays++
		return p.strays%claimEvery == 0
	}
	return lines != nil
}

func (p *parser) take(line benchline.Line) {
	if len(p.found) > MaxResults {
		return
	}
	switch line.Kind {
	case benchline.Header:
		if line.Name == "cpu" {
			p.cpu = line.Value
		} else if p.pkg, p.unsettled = "", len(p.found); line.Name == "pkg" {
			p.pkg, p.underWay, p.begun = line.Value, true, true
		}
	case benchline.Result:
		p.takeResult(line)
	case benchline.Failed:
		p.found, p.failed = append(p.found, p.named(line.Name)), append(p.failed, line.Name)
	case benchline.Passed, benchline.Broken:
		// Output that is cut at its start, or is from before Go 1.9, names its package only here.
		for i := p.unsettled; i < len(p.found); i++ {
			p.found[i].Package = cmp.Or(p.found[i].Package, line.Name)
		}
		if p.pkg == "" || p.pkg == line.Name {
			p.pkg, p.unsettled, p.underWay = "", len(p.found), false
		}
		if line.Kind == benchline.Broken && len(p.broken) < MaxResults {
			p.broken = append(p.broken, line.Name)
		}
	}
}

func (p *parser) takeResult(line benchline.Line) {
	p.reader.Reset(strings.NewReader(line.String()), "")
	p.reader.Scan()
	result, ok := p.reader.Result().(*benchfmt.Result)
	if !ok {
		p.take(benchline.Line{Kind: benchline.Failed, Name: line.Name})
		return
	}
	figure := func(unit string) []float64 {
		if value, ok := result.Value(unit); ok && value >= 0 && value < largest {
			return []float64{value}
		}
		return nil
	}
	b := p.named(line.Name)
	b.SecondsPerOp, b.BytesPerOp, b.AllocationsPerOp = figure("sec/op"), figure("B/op"), figure("allocs/op")
	p.found = append(p.found, b)
}

// named is a benchmark of the present package, without results.
func (p *parser) named(printed string) recording.Benchmark {
	b := recording.Benchmark{Package: p.pkg, CPU: p.cpu, Name: printed, Procs: 1}
	if dash := strings.LastIndexByte(printed, '-'); dash > 0 {
		// The testing package prints no suffix for 1.
		if n, err := strconv.Atoi(printed[dash+1:]); err == nil && n > 1 && strconv.Itoa(n) == printed[dash+1:] {
			b.Name, b.Procs = printed[:dash], n
		}
	}
	return b
}

func (p *parser) End() (*recording.Recording, error) {
	if lost := p.joiner.End(); lost != nil && p.underWay {
		p.take(lost[0])
	}
	if len(p.found) > MaxResults {
		return nil, fmt.Errorf("more than %s benchmark results; run fewer with -bench or -count",
			units.Count(MaxResults))
	}
	// A name alone may be any program's word.
	if len(p.found) == 0 || !p.begun && !slices.ContainsFunc(p.found, recording.Benchmark.HasResult) {
		return nil, nil
	}
	rec := &recording.Recording{Benchmarks: recording.PoolBenchmarks(withoutFalseSuffixes(p.found))}
	if failed := slices.Compact(p.failed); failed != nil {
		rec.Notes = append(rec.Notes,
			fmt.Sprintf("Failed or cut short, with no result: %s.", units.Some(failed, shownFailures)))
	}
	if p.broken != nil {
		rec.Notes = append(rec.Notes,
			fmt.Sprintf("go test failed in %s, so benchmarks may be missing.", units.Some(p.broken, shownFailures)))
	}
	return rec, nil
}

// withoutFalseSuffixes restores names such as "BenchmarkSort/size-16", which look as if
// they had a suffix where GOMAXPROCS is 1. Each benchmark of a package runs at every
// value of -cpu, so one whose name is beyond doubt shows which values those are.
func withoutFalseSuffixes(all []recording.Benchmark) []recording.Benchmark {
	type id struct{ pkg, name string }
	type use struct {
		pkg   string
		procs int
	}
	names, whole, used := map[id]bool{}, map[id]bool{}, map[use]bool{}
	for _, b := range all {
		names[id{b.Package, b.Name}] = true
	}
	for _, b := range all {
		if b.HasResult() && (b.Procs == 1 || names[id{b.Package, b.Printed()}]) {
			whole[id{b.Package, b.Printed()}], used[use{b.Package, 1}] = true, true
		}
	}
	for _, b := range all {
		if whole[id{b.Package, b.Name}] {
			used[use{b.Package, b.Procs}] = true
		}
	}
	for i, b := range all {
		unlikely := used[use{b.Package, 1}] && !used[use{b.Package, b.Procs}]
		if strings.Contains(b.Name, "/") && (unlikely || whole[id{b.Package, b.Printed()}]) {
			all[i].Name, all[i].Procs = b.Printed(), 1
		}
	}
	return all
}
