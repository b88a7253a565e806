package recording

// A Benchmark is the results of one of go test's benchmarks.
type Benchmark struct {
	// Package is the import path; empty where the output does not say.
	Package string
	// Name is as printed, without the suffix for GOMAXPROCS: "BenchmarkParse/long".
	Name string
	// These have a value for each run that printed one.
	SecondsPerOp, BytesPerOp, AllocationsPerOp []float64
}
