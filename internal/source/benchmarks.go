package source

import (
	"strings"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/recording"
)

// addBenchmarks gives benchmarks to the child that ran them. Those of any other item
// are a process of their own.
func (f *findings) addBenchmarks(all []*process) []*process {
	children, names := map[*recording.Usage]*process{}, map[string]bool{}
	for _, p := range all {
		children[p.Usage], names[p.Name] = p, true
		if lostBenchmarks(p.Recording) {
			p.Notes = append(p.Notes, "This test forced collections as benchmarks do, but its bundle is too old "+
				"to hold their results. If it ran any, its totals depend on the iterations and hide a change "+
				"in B/op: save the run again.")
		}
	}
	owners := map[string]*process{}
	for i, part := range f.parts {
		if part.Usage != nil {
			owners[part.Name] = children[part.Usage]
		}
		if len(part.Benchmarks) == 0 {
			continue
		}
		p := owners[part.Name]
		if p == nil {
			p = &process{Recording: &recording.Recording{Name: part.Name}, first: i}
			if names[part.Name] {
				p.suffix = " (benchmarks)"
			}
			owners[part.Name], all = p, append(all, p)
		}
		p.addFile(part)
		p.Benchmarks, p.Notes = append(p.Benchmarks, part.Benchmarks...), append(p.Notes, part.Notes...)
	}
	for _, p := range all {
		p.Benchmarks = recording.PoolBenchmarks(p.Benchmarks)
	}
	return all
}

// leastForced is what one benchmark forces: a cycle before all benchmarks, one before its
// trial run, and one before its timed run.
const leastForced = 3

// lostBenchmarks reports whether a test may have run benchmarks whose lines were not kept.
func lostBenchmarks(rec *recording.Recording) bool {
	if rec.Usage == nil || rec.Usage.KeepsBenchmarks || rec.Log == nil || !strings.Contains(rec.Name, ".test") {
		return false
	}
	forced := 0
	for _, c := range rec.Log.Cycles {
		if c.Trigger == gc.Forced {
			forced++
		}
	}
	return forced >= leastForced
}
