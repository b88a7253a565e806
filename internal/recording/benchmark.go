package recording

import "strconv"

// A Benchmark is the results of one of go test's benchmarks, at one GOMAXPROCS.
type Benchmark struct {
	// Package is the import path, and CPU the processor's name; each is empty where
	// the output does not say.
	Package, CPU string
	// Name is as printed, without the suffix for GOMAXPROCS: "BenchmarkParse/long".
	Name string
	// Procs is that suffix, and 1 where there is none.
	Procs int
	// These have a value for each run that printed one. A benchmark that failed has none.
	SecondsPerOp, BytesPerOp, AllocationsPerOp []float64
}

// Printed is the name with its suffix.
func (b Benchmark) Printed() string {
	if b.Procs == 1 {
		return b.Name
	}
	return b.Name + "-" + strconv.Itoa(b.Procs)
}

// HasResult is false for a benchmark that failed in every run.
func (b Benchmark) HasResult() bool {
	return len(b.SecondsPerOp)+len(b.BytesPerOp)+len(b.AllocationsPerOp) > 0
}

// PoolBenchmarks makes one of all that have the same package, name and GOMAXPROCS, in
// order of first appearance. The result shares no memory with them.
func PoolBenchmarks(all []Benchmark) (pooled []Benchmark) {
	type id struct {
		pkg, name string
		procs     int
	}
	index := map[id]int{}
	for _, b := range all {
		i, seen := index[id{b.Package, b.Name, b.Procs}]
		if !seen {
			i = len(pooled)
			index[id{b.Package, b.Name, b.Procs}] = i
			pooled = append(pooled, Benchmark{Package: b.Package, CPU: b.CPU, Name: b.Name, Procs: b.Procs})
		}
		p := &pooled[i]
		p.SecondsPerOp = append(p.SecondsPerOp, b.SecondsPerOp...)
		p.BytesPerOp = append(p.BytesPerOp, b.BytesPerOp...)
		p.AllocationsPerOp = append(p.AllocationsPerOp, b.AllocationsPerOp...)
	}
	return pooled
}
