package gctrace

import "time"

// A Record is one line of the runtime's output. Kind says which of the fields
// from Cycle on is set; the others are zero.
type Record struct {
	Kind Kind
	// The runtime's text is line[Offset:End].
	Offset, End int

	Cycle      Cycle
	PacerStart PacerStart
	PacerEnd   PacerEnd
	Sweep      Sweep
	Scavenge   Scavenge
	Scan       Scan
	Finalizers Finalizers
}

// Kind is the subject of a line. Later releases may add kinds.
type Kind uint8

// The kinds of line, with how each begins and the GODEBUG setting that prints it.
const (
	// KindCycle is a finished collection: "gc 12 @0.380s", or "gc12(8):" up to
	// Go 1.4; gctrace=1.
	KindCycle Kind = iota + 1
	// KindPeriodic says that the two-minute timer starts the next cycle:
	// "GC forced"; gctrace=1. It is not the same as [Cycle.Forced].
	KindPeriodic
	// KindPacerStart is the pacer's plan as a cycle begins: "pacer: assist ratio=";
	// gcpacertrace=1, from Go 1.5.
	KindPacerStart
	// KindPacerEnd is the pacer's result as marking ends: "pacer: 25% CPU", or
	// "pacer: H_m_prev=" up to Go 1.17; gcpacertrace=1, from Go 1.5.
	KindPacerEnd
	// KindSweep is the end of sweeping: "pacer: sweep done"; gcpacertrace=1, from
	// Go 1.5.
	KindSweep
	// KindScavenge is memory returned to the operating system: "scav"; scavtrace=1.
	// Up to Go 1.13 it is "scvg"; gctrace=1.
	KindScavenge
	// KindScan counts scanned objects: "scan:"; gctrace=2, from Go 1.25.
	KindScan
	// KindFinalizers gives the lengths of queues: "checkfinalizers: queue:";
	// checkfinalizers=1, from Go 1.25.
	KindFinalizers
)

// MiB is a size in mebibytes, which the runtime writes as "MB". It is not held
// in bytes because the goal under GOGC=off would overflow.
type MiB int64

// Fields says which optional parts a line has. A missing part is
// unknown, not zero.
type Fields uint16

// Has reports whether f includes all of fields.
func (f Fields) Has(fields Fields) bool { return f&fields == fields }

// The optional parts of a [Cycle].
const (
	HasStart          Fields = 1 << iota // Start; from Go 1.5
	HasCPU                               // Percent and the CPU times; from Go 1.5
	HasMarked                            // HeapStart and Marked; all but Go 1.3 and 1.4
	HasPreviousMarked                    // PreviousMarked; Go 1.3 and 1.4
	HasGoal                              // Goal; from Go 1.5
	HasRoots                             // Stacks and Globals; from Go 1.18
	HasObjects                           // Objects, Mallocs and Frees; up to Go 1.4
)

// The optional parts of a [Scavenge].
const (
	HasWork        Fields = 1 << (iota + 8) // WorkBytes
	HasEager                                // EagerBytes; from Go 1.21
	HasReleased                             // ReleasedBytes
	HasUtilization                          // Percent; from Go 1.14
	HasSpans                                // InUse, Idle, Sys and Consumed; up to Go 1.13
	HasGeneration                           // Generation
)

// A Cycle is one collection.
type Cycle struct {
	Fields Fields
	// Number counts from 1 in each process.
	Number int64
	// Start is the process's uptime as the cycle began.
	Start time.Duration
	// Percent is the collector's share of GOMAXPROCS since the process began,
	// without idle marking. For a shorter period, add up the CPU times.
	Percent int

	// Phases is how many wall times the line gives: 3 from Go 1.6 on, and 5 in
	// Go 1.5, whose three concurrent phases are added up in Mark. Before that
	// a cycle was one pause, and its 3 or 4 parts are added up in MarkTermination.
	Phases int
	// Wall time of the first pause, concurrent marking and the second pause.
	SweepTermination, Mark, MarkTermination time.Duration
	// Processor time of the pauses. Like the times below, it is measured by
	// the wall clock, so throttling inflates it.
	SweepTerminationCPU, MarkTerminationCPU time.Duration
	// Processor time of marking by allocating goroutines, by background
	// workers (with Go 1.5's scan phase), and on otherwise idle processors.
	AssistCPU, BackgroundCPU, IdleCPU time.Duration

	// The heap as the cycle began, as marking ended, and the part of it marked.
	// Marked includes what was allocated during marking, HeapEnd - HeapStart,
	// whether that is reachable or not.
	HeapStart, HeapEnd, Marked MiB
	// PreviousMarked is the runtime's estimate of what the cycle before left.
	PreviousMarked MiB
	// Goal is the heap goal of this cycle, not of the next.
	Goal MiB
	// Stacks and Globals are the roots to scan. Go 1.18 and 1.19 give the
	// stacks' allocated size, later releases the part in use.
	Stacks, Globals MiB
	// Objects is the count of heap objects: Mallocs less Frees.
	Objects, Mallocs, Frees int64

	// Procs is GOMAXPROCS; before Go 1.5, the number of collector threads.
	Procs int
	// Forced marks a cycle that the program asked for, as with runtime.GC. Up to
	// Go 1.8 such a cycle is one long pause, and its line repeats the marking
	// times of the cycle before.
	Forced bool
	// LeakCheck marks a cycle that looked for leaked goroutines.
	LeakCheck bool
}

// Pause is the time for which the cycle stopped the world.
func (c *Cycle) Pause() time.Duration { return c.SweepTermination + c.MarkTermination }

// A PacerStart is a line of [KindPacerStart].
type PacerStart struct {
	// AssistRatio is the bytes of scan work owed for each byte allocated.
	AssistRatio float64
	// Scan is the scannable part of Heap.
	Scan, Heap, Goal MiB
	// DedicatedWorkers mark all the time. FractionalGoal is the share of
	// each processor's time that makes up the rest.
	DedicatedWorkers int
	FractionalGoal   float64
}

// A PacerEnd is a line of [KindPacerEnd].
type PacerEnd struct {
	// Legacy marks the shape of Go 1.5 to 1.17.
	Legacy bool
	// The collector's share of the processors while it marked, from 0 to 1,
	// and the share that it aimed for.
	Utilization, GoalUtilization float64
	// The heap as the cycle was triggered, as marking ended, and its goal.
	TriggerBytes, HeapBytes, GoalBytes int64
	// WorkBytes is all the scan work done.
	WorkBytes int64

	// Only without Legacy: the roots' part of WorkBytes, and the work expected.
	StackWorkBytes, GlobalsWorkBytes, ExpectedWorkBytes int64
	// Only without Legacy: the estimated ratio of allocation to marking, and
	// whether the controller behind it was reset.
	ConsMark        float64
	ControllerReset bool

	// Only with Legacy: what the cycle before marked, and the growth over that
	// at the trigger, at the end and at the goal. GoalGrowth is about GOGC/100.
	PreviousMarkedBytes                   int64
	TriggerGrowth, HeapGrowth, GoalGrowth float64
}

// A Sweep is a line of [KindSweep].
type Sweep struct {
	// Heap is the heap as sweeping ended; Allocated is what it gained meanwhile.
	Heap, Allocated MiB
	// Pages were swept, at a pace of PagesPerByte for each byte allocated.
	Pages        int64
	PagesPerByte float64
}

// A Scavenge is a line of [KindScavenge].
type Scavenge struct {
	Fields Fields
	// Legacy marks a "scvg" line.
	Legacy bool
	// Generation numbers the scavenger's rounds.
	Generation int64
	// WorkBytes was returned since the last line; EagerBytes is the part of
	// it that allocating goroutines returned.
	WorkBytes, EagerBytes int64
	// ReleasedBytes is the total that is returned now, so it can fall.
	ReleasedBytes int64
	// Percent is the share of the retained heap that is in use.
	Percent int
	// Spans with objects, empty spans (returned ones too), both together, and
	// both less the returned ones.
	InUse, Idle, Sys, Consumed MiB
	// Forced marks the work of debug.FreeOSMemory.
	Forced bool
	// ControllerReset says that the scavenger's pacing was reset.
	ControllerReset bool
}

// A Scan is a line of [KindScan]: "scan: total …" or "scan: class …".
type Scan struct {
	// Total marks the sum of all classes, and Large the class of large objects.
	// Otherwise the line is about objects of ClassBytes.
	Total, Large bool
	ClassBytes   int64
	// Objects is how many the cycle scanned.
	Objects int64
	// GreenTea marks the collector that scans small objects a span at a time.
	// Only it gives SpanObjects, the part of Objects scanned that way, and Spans.
	GreenTea           bool
	SpanObjects, Spans int64
}

// Finalizers is a line of [KindFinalizers].
type Finalizers struct {
	// The functions of each kind that wait to be run.
	Finalizers, Cleanups int64
}
