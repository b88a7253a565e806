// Package recording holds what was observed of one process lifetime, each
// source in its own shape. It chooses nothing: that is the summary's job.
package recording

// A Recording is one process lifetime. A source that is absent is nil.
type Recording struct {
	Name string
	// Files are the paths that its evidence came from. A capture has none.
	Files   []string
	Log     *Log
	Usage   *Usage
	Trace   *Trace
	Scrapes []Scrape // oldest first
	CPU     *CPUProfile
	Heaps   []HeapProfile // oldest first
	// Goroutines are profiles of them, in the order given.
	Goroutines []GoroutineProfile
	// Exits are the records of its end and, of a service that restarts, of other runs' ends.
	// They are oldest first.
	Exits      []Exit
	Benchmarks []Benchmark
	// Program is set by the reader of a binary profile, to match it to its process.
	Program *Program
	// Captures say why its bundles were saved, oldest first.
	Captures []Capture
	// Notes are doubts about the input, as sentences for the report.
	Notes []string
}

// A LeftOut is a file that was of no use. Reports and bundles hold its JSON.
type LeftOut struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}
