package compare

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/summary"
)

type runs = []float64

func TestBenchmarkFigures(t *testing.T) {
	type b = recording.Benchmark
	bytes := func(v ...float64) b { return b{BytesPerOp: v} }
	allocs := func(v ...float64) b { return b{AllocationsPerOp: v} }
	times := func(v ...float64) b { return b{SecondsPerOp: v} }
	counts := func(bytes, allocs float64) b { return b{BytesPerOp: runs{bytes}, AllocationsPerOp: runs{allocs}} }
	for name, c := range map[string]struct {
		before, after b
		want          Result
	}{
		"equal":                          {bytes(0), bytes(0), Same},
		"two bytes":                      {bytes(16), bytes(18), Same},
		"three bytes":                    {bytes(16), bytes(19), Worse},
		"half a percent":                 {bytes(10000), bytes(10050), Same},
		"over half a percent":            {bytes(10051), bytes(10000), Better},
		"less, but exactly repeated":     {bytes(10000, 10000), bytes(10016, 10016), Worse},
		"a stray byte":                   {counts(0, 0), counts(1, 0), Same},
		"a byte with its allocation":     {counts(0, 0), counts(1, 1), Worse},
		"the first allocation":           {allocs(0), allocs(1), Worse},
		"one in a thousand":              {allocs(1000), allocs(1001), Same},
		"one in fewer":                   {allocs(900), allocs(901), Worse},
		"a count that varies as much":    {bytes(100, 140), bytes(150, 160), Inconclusive},
		"a count that varies less":       {bytes(100, 110), bytes(150, 160), Worse},
		"a varying count, often run":     {bytes(100, 110, 120, 140), bytes(150, 155, 160, 190), Worse},
		"a time, once":                   {times(1), times(9), Inconclusive},
		"a time, thrice":                 {times(1, 1.1, 1.2), times(9, 9.1, 9.2), Inconclusive},
		"a time, four times":             {times(9, 9.1, 9.2, 9.3), times(1, 1.1, 1.2, 1.3), Better},
		"a time, three and five times":   {times(1, 1.1, 1.2), times(9, 9.1, 9.2, 9.3, 9.4), Worse},
		"times that overlap":             {times(1, 2, 3, 4), times(1.5, 2.5, 3.5, 4.5), Inconclusive},
		"a time, by too little to count": {times(1000, 1001, 1002, 1003), times(1019, 1020, 1021, 1022), Same},
		"a time, by just enough":         {times(1000, 1001, 1002, 1003), times(1021, 1022, 1023, 1024), Worse},
	} {
		if got := (pair{before: &c.before, after: &c.after}).rows()[0].Result; got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// ran makes benchmarks from "package name procs".
func ran(specs ...string) (all []recording.Benchmark) {
	for _, spec := range specs {
		b := recording.Benchmark{BytesPerOp: runs{8}}
		_, _ = fmt.Sscan(spec, &b.Package, &b.Name, &b.Procs)
		b.Package = strings.Trim(b.Package, "?")
		all = append(all, b)
	}
	return all
}

func TestPairs(t *testing.T) {
	for name, c := range map[string]struct {
		before, after []recording.Benchmark
		want          []string
	}{
		"another machine": {ran("p A 8"), ran("p A 16"), []string{"A in p"}},
		"-cpu": {
			ran("p A 1", "p A 4"), ran("p A 4", "p A 8"),
			[]string{"-A in p", "A-4 in p", "+A-8 in p"},
		},
		"two packages":  {ran("p A 8", "q A 8"), ran("q A 8"), []string{"-A in p", "A in q"}},
		"a pasted side": {ran("p A 8"), ran("? A 8"), []string{"A in p"}},
		"a number in names": {
			ran("p A/n 16", "p A/n 64"), ran("p A/n-16 8", "p A/n-64 8"),
			[]string{"A/n-16 in p", "A/n-64 in p"},
		},
		"a failure": {
			ran("p A 8"), []recording.Benchmark{{Package: "p", Name: "A", Procs: 8}},
			[]string{"-A in p"},
		},
	} {
		var got []string
		for _, p := range pairUp(c.before, c.after) {
			switch {
			case p.before == nil:
				got = append(got, "+"+p.String())
			case p.after == nil:
				got = append(got, "-"+p.String())
			default:
				got = append(got, p.String())
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTotalsOfBenchmarksAreNotJudged(t *testing.T) {
	for name, c := range map[string]struct {
		before, after []recording.Benchmark
		requests      bool
		worse         bool
	}{
		"no benchmarks":         {worse: true},
		"on both sides":         {before: ran("p A 8"), after: ran("p A 8")},
		"on one side":           {after: ran("p A 8")},
		"with the work counted": {before: ran("p A 8"), after: ran("p A 8"), requests: true, worse: true},
	} {
		few, many := figures{summary.Cycles: 100, summary.Duration: 1}, figures{summary.Cycles: 900, summary.Duration: 1}
		if c.requests {
			few[summary.Requests], many[summary.Requests] = 10, 10
		}
		before, after := side(few), side(many)
		before.Runs[0].Summary.Benchmarks, after.Runs[0].Summary.Benchmarks = c.before, c.after
		got, err := Compare(before, after)
		if err != nil || (got.With(Worse) != nil) != c.worse {
			t.Errorf("%s: got %+v and the error %v; want a worse row: %t", name, got, err, c.worse)
		}
	}
}
