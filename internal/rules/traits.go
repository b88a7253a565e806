package rules

// Traits are what a rule declares, so that no other code needs a list of rules.
type Traits struct {
	Problem Problem
	ShownBy Aspect
}

// A Problem is the harm that a finding does.
type Problem string

// The problems, most threatening first.
const (
	Outage  Problem = "outage" // the process will be killed, or stall
	Memory  Problem = "memory"
	Latency Problem = "latency"
	CPU     Problem = "cpu"
)

// An Aspect is the part of a recording in which a finding can be seen.
type Aspect int

// The aspects.
const (
	Heap        Aspect = iota // its size over time
	Allocation                // the lines that allocate
	Marking                   // the collector's CPU over time
	LiveObjects               // that, and the lines whose objects it marks
	Pauses
)
