package recording

import (
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

// A Scrape is one reading of a process's counters. A nil field, a zero time
// and an empty string are unknown.
type Scrape struct {
	From Exporter
	// Taken is the time of the reading, as package clock gives it, from the capture or
	// from timestamps in the text. It never comes from a file's modification time.
	Taken time.Time
	// Started is when the process began, to about a second.
	Started time.Time
	// Uptime counts from when the exporter began, which is soon after that.
	Uptime *time.Duration
	// Refresh is for how long the exporter repeats its figures, and so how much older
	// than Taken they may be.
	Refresh time.Duration
	// Instance tells this process from others in the same text: the labels that a
	// federation endpoint writes, or a log's name for the writer.
	Instance   string
	GoVersion  string // such as "go1.26.8"
	MainModule string

	// Totals since the process began.
	Cycles, ForcedCycles *int64
	PauseTotal           *time.Duration
	Allocated            *units.Bytes
	Mallocs              *int64
	Frees                *int64
	ProcessCPU           *time.Duration // user and system
	// GCCPUFraction is non-idle GC time ÷ (uptime × GOMAXPROCS), as of LastGC.
	GCCPUFraction *float64
	// CPU is the runtime's own account, as of LastGC.
	CPU *CPUClasses
	// GCCPU is the sum of its classes for the collector, and AllCPU its Total, from an
	// exporter that gives no more of it.
	GCCPU, AllCPU *time.Duration
	// AssistCPU is the assists' part of GCCPU.
	AssistCPU *time.Duration

	// LastGC is when the newest cycle ended.
	LastGC time.Time
	// RecentPauses are the newest cycles, at most 256, oldest first.
	RecentPauses []CyclePause
	// RecentPauseMax is the largest Pause of the newest 256 cycles.
	RecentPauseMax *time.Duration
	// PauseBuckets counts single GC pauses since the process began.
	PauseBuckets []PauseBucket
	// SchedulingBuckets counts goroutines' waits for a processor, of which the runtime times one in eight.
	SchedulingBuckets []PauseBucket
	// LockWait is the time that all goroutines have waited for mutexes.
	LockWait *time.Duration
	// LimiterCycle is the last cycle in which the GC CPU limiter was on, or 0.
	LimiterCycle *int64

	// The heap now. HeapAlloc and HeapObjects include garbage.
	HeapAlloc   *units.Bytes
	HeapObjects *int64
	Goal        *units.Bytes // of the next cycle, or NoGoal
	Marked      *units.Bytes // by the last cycle
	// What the last cycle had to scan.
	ScanHeap, ScanStacks, ScanGlobals *units.Bytes

	// Memory from the system, as runtime.MemStats names it.
	Sys, HeapInUse, HeapIdle, HeapReleased, StackInUse *units.Bytes
	RSS, PeakRSS                                       *units.Bytes
	// Held is Sys, and HeapFree is HeapIdle, less the released pages. They are from an
	// exporter that does not count those.
	Held, HeapFree *units.Bytes
	// FileRSS is the part of RSS that is mapped files, such as the program's own code.
	FileRSS *units.Bytes
	// Rounding is zero unless the sizes were printed in units such as MiB.
	Rounding Rounding

	GOGC        *int         // Off where the collector is
	MemoryLimit *units.Bytes // NoLimit where there is none
	Procs       *int         // GOMAXPROCS
	Goroutines  *int64
	// Governed is set where the governor steers GOGC and the limit.
	Governed bool
	// Budget is the memory that the governor found the process may use.
	Budget *units.Bytes
	// Requests are the well-known counters of a server's work, best first.
	Requests []RequestCounter
	// System is set where the process was read by its id.
	System *System
}

// Rounding is how far each of a Scrape's sizes may be out, either way.
type Rounding struct {
	Allocated, HeapAlloc, Goal                         units.Bytes
	Sys, HeapInUse, HeapIdle, HeapReleased, StackInUse units.Bytes
}

// A RequestCounter is a series that counts requests, summed over its labels.
type RequestCounter struct {
	Series string
	Count  int64
}

// An Exporter is what served a Scrape. Its text is the source's name in reports.
type Exporter string

// The exporters.
const (
	Prometheus Exporter = "metrics"
	Expvar     Exporter = "expvar"
	HeapText   Exporter = "memstats" // the end of heap?debug=1
	Printed    Exporter = "printed MemStats"
	Process    Exporter = "process" // its memory and /proc, by --pid
)

// A CyclePause is one entry of the pause rings in runtime.MemStats.
type CyclePause struct {
	End   time.Time     // zero before Go 1.4
	Pause time.Duration // both pauses of the cycle, added
}

// A PauseBucket counts the pauses that took at most UpTo, those in earlier
// buckets included. The last bucket has no bound: its UpTo is the largest Duration.
type PauseBucket struct {
	UpTo  time.Duration
	Count int64
}

// CPUClasses is the runtime's division of GOMAXPROCS × uptime. It is timed by
// the wall clock, and refreshed only when a cycle ends.
type CPUClasses struct {
	Assist, Background, IdleMark, Pause time.Duration
	// Total is all processor time, and Idle the part in which nothing ran. They
	// are nil where only the collector's classes are exported.
	Total, Idle *time.Duration
}
