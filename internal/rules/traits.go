package rules

// Traits are what a rule declares, so that no other code needs a list of rules.
type Traits struct {
	Problem Problem
	ShownBy Aspect
	Setting Remedy
	// WhyNoSetting is said in place of a setting, where Setting is OnRequest, NotHigher or RuledOut.
	WhyNoSetting string
	// Answers is the main question that the rule settles, if any.
	Answers Question
	// Leads says that it rests on requests themselves, and so comes before all but an outage.
	Leads bool
	// Fatal says that the process is dead already.
	Fatal bool
}

// A Question is one that people bring to a report. "Healthy" says which were answered.
type Question string

// The questions.
const (
	CPUCost         Question = "cpu"
	LongPauses      Question = "pauses"
	HeapGrowth      Question = "heap_growth"
	GoroutineGrowth Question = "goroutine_growth"
	RoomInBudget    Question = "budget"
)

// A Problem is the harm that a finding does.
type Problem string

// The problems, most threatening first.
const (
	Outage  Problem = "outage" // the process was killed, or will be, or will stall
	Latency Problem = "latency"
	Memory  Problem = "memory"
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
	Goroutines  // where they wait
	MemoryParts // where RSS goes
	LiveBytes   // the lines whose objects fill the heap
	Requests    // where their time went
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
	// OnRequest allows a setting only for something Urgent, or where the user asks to save CPU or memory.
	OnRequest
	// NotHigher allows a setting only for something Urgent, and then no higher GOGC.
	NotHigher
	// RuledOut says that no setting is the cure, so that none is advised.
	RuledOut
)
