package compare

import (
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// shownNames bounds the names in a note.
const shownNames = 5

// A Name tells a benchmark from the others of a comparison.
type Name struct {
	// Benchmark has the suffix for GOMAXPROCS only where it ran at several values.
	Benchmark string `json:"benchmark,omitempty"`
	Package   string `json:"package,omitempty"`
}

// A pair is a benchmark on both sides. One that a side lacks is nil there.
type pair struct {
	Name
	before, after *recording.Benchmark
}

// benchmarks pools those of all the side's runs.
func (s Side) benchmarks() []recording.Benchmark {
	var all []recording.Benchmark
	for _, run := range s.Runs {
		all = append(all, run.Summary.Benchmarks...)
	}
	return recording.PoolBenchmarks(all)
}

// pairUp matches benchmarks by name. The package and GOMAXPROCS must match too only where
// a side has the name with several: pasted output often lacks the one, and the other
// changes with the machine. Those that failed in every run are left out.
func pairUp(before, after []recording.Benchmark) (pairs []pair) {
	sides := [2][]recording.Benchmark{before, after}
	for i := range sides {
		sides[i] = slices.DeleteFunc(slices.Clone(sides[i]), func(b recording.Benchmark) bool { return !b.HasResult() })
	}
	restoreNames(sides[0], sides[1])
	restoreNames(sides[1], sides[0])

	byPackage, byProcs := map[string]bool{}, map[string]bool{}
	for _, side := range sides {
		packages, procs := map[string]string{}, map[Name]bool{}
		for _, b := range side {
			if pkg, seen := packages[b.Name]; seen && pkg != b.Package {
				byPackage[b.Name] = true
			}
			byProcs[b.Name] = byProcs[b.Name] || procs[Name{b.Name, b.Package}]
			packages[b.Name], procs[Name{b.Name, b.Package}] = b.Package, true
		}
	}
	index := map[Name]int{}
	for i, side := range sides {
		for _, b := range side {
			name := Name{b.Name, b.Package}
			if byProcs[b.Name] {
				name.Benchmark = b.Printed()
			}
			key := name
			if !byPackage[b.Name] {
				key.Package = ""
			}
			if _, seen := index[key]; !seen {
				index[key], pairs = len(pairs), append(pairs, pair{Name: name})
			}
			if p := &pairs[index[key]]; i == 0 {
				p.before = &b
			} else if p.after = &b; b.Package != "" {
				p.Package = b.Package
			}
		}
	}
	return pairs
}

// restoreNames undoes a false suffix. With GOMAXPROCS=1 there is none, so the 16 of
// "BenchmarkSort/size-16" looks like one until the other side has "BenchmarkSort/size-16-8".
func restoreNames(side, other []recording.Benchmark) {
	names := map[string]bool{}
	for _, b := range other {
		names[b.Name] = true
	}
	for i, b := range side {
		if names[b.Printed()] {
			side[i].Name, side[i].Procs = b.Printed(), 1
		}
	}
}

// pairNotes say how the two sides of some pairs differ, besides in their code.
func pairNotes(pairs []pair) (notes []string) {
	first := func(differ func(b, a *recording.Benchmark) bool) *pair {
		if i := slices.IndexFunc(pairs, func(p pair) bool { return differ(p.before, p.after) }); i >= 0 {
			return &pairs[i]
		}
		return nil
	}
	both := func(b, a string) bool { return b != a && b != "" && a != "" }
	if p := first(func(b, a *recording.Benchmark) bool { return b.Procs != a.Procs }); p != nil {
		notes = append(notes, fmt.Sprintf("GOMAXPROCS was %d before and %d after, which can change times by itself. "+
			"Run both sides on one machine, with the same -cpu.", p.before.Procs, p.after.Procs))
	}
	if p := first(func(b, a *recording.Benchmark) bool { return both(b.CPU, a.CPU) }); p != nil {
		notes = append(notes, fmt.Sprintf("The processor was %s before and %s after, which changes times by itself.",
			p.before.CPU, p.after.CPU))
	}
	if p := first(func(b, a *recording.Benchmark) bool { return both(b.Package, a.Package) }); p != nil {
		notes = append(notes, fmt.Sprintf("Different packages are paired by name, such as %s in %s and in %s.",
			p.Benchmark, p.before.Package, p.after.Package))
	}
	return notes
}

// some lists the first few names.
func some(names []Name, few int) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = name.Benchmark
	}
	return units.Some(texts, few)
}
