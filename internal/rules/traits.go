package rules

// Traits are what a rule declares, so that no other code needs a list of rules.
type Traits struct {
	Problem Problem
	ShownBy Aspect
	Setting Remedy
	// WhyNoSetting is said in place of a setting, where Setting is RuledOut.
	WhyNoSetting string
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

// A Remedy is what GOGC and GOMEMLIMIT can do about a finding.
type Remedy int

// The remedies.
const (
	// ByCost calls for a setting only as the collector's cost does.
	ByCost Remedy = iota
	// ForLatency calls for one where latency is the user's goal.
	ForLatency
	// Helps calls for one whatever the cost and the goal.
	Helps
	// Urgent calls for one even from a few cycles.
	Urgent
	// RuledOut forbids a higher GOGC.
	RuledOut
)
