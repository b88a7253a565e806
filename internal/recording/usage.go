package recording

import (
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

// Usage is what the operating system saw of a child process. A nil field is
// one that this system does not measure.
type Usage struct {
	Wall    time.Duration
	CPU     time.Duration // user and system
	PeakRSS *units.Bytes
	// FileRSS is the part of RSS, near its peak, that is mapped files such as
	// the program's own code. A memory limit does not count it.
	FileRSS *units.Bytes
	// WaitShare is the time that its threads were runnable but not running,
	// divided by the time that they were runnable.
	WaitShare *float64
	// ThrottledShare is the share of its cgroup's CPU periods that were throttled.
	ThrottledShare *float64
	// CPUQuota is its cgroup's limit in cores; nil where there is none.
	CPUQuota *float64
	// MemoryBudget is its cgroup's memory limit; nil where there is none.
	MemoryBudget *units.Bytes

	// GoVersion is read from the executable, such as "go1.26.8"; may be empty.
	GoVersion string
	// GOGC and GOMEMLIMIT are as its environment had them, empty where unset.
	// The program may have overridden either.
	GOGC, GOMEMLIMIT string
	// Traced says that it was seen to be a Go program whose GC lines would have
	// been caught. Only then does a missing log mean that it never collected.
	Traced bool
}
