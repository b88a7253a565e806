package recording

import (
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

// UsageFormat rises only when a key of Usage changes its meaning. Readers pass
// over keys that they do not know.
const UsageFormat = 1

// Usage is what the operating system saw of a child process. A nil field is one
// that this system does not measure. Bundles store its JSON, so the keys must stay.
type Usage struct {
	// Format comes first, since it tells this JSON from any other.
	Format  int           `json:"gctriage_usage"`
	Wall    time.Duration `json:"wall_nanoseconds"`
	CPU     time.Duration `json:"cpu_nanoseconds"` // user and system
	PeakRSS *units.Bytes  `json:"peak_rss_bytes"`
	// FileRSS is the part of RSS, near its peak, that is mapped files such as
	// the program's own code. A memory limit does not count it.
	FileRSS *units.Bytes `json:"file_rss_bytes"`
	// WaitShare is the time that its threads were runnable but not running,
	// divided by the time that they were runnable.
	WaitShare *float64 `json:"wait_share"`
	// ThrottledShare is the share of its cgroup's CPU periods that were throttled.
	ThrottledShare *float64 `json:"throttled_share"`
	// CPUQuota is its cgroup's limit in cores; nil where there is none.
	CPUQuota *float64 `json:"cpu_quota_cores"`
	// MemoryBudget is its cgroup's memory limit; nil where there is none.
	MemoryBudget *units.Bytes `json:"memory_budget_bytes"`
	// Killed says that it ended by a SIGKILL that gctriage did not send.
	Killed bool `json:"killed,omitempty"`
	// OOMKills counts the processes of its cgroup that the kernel killed for
	// memory while it ran.
	OOMKills *int64 `json:"oom_kills,omitempty"`
	// Traceback is the message and first stacks that it printed last, if it failed.
	Traceback string `json:"traceback,omitempty"`

	// GoVersion is read from the executable, such as "go1.26.8"; may be empty.
	GoVersion string `json:"go_version,omitempty"`
	// GOGC and GOMEMLIMIT are as its environment had them, empty where unset.
	// The program may have overridden either.
	GOGC       string `json:"gogc,omitempty"`
	GOMEMLIMIT string `json:"gomemlimit,omitempty"`
	// Traced says that it was seen to be a Go program whose GC lines would have
	// been caught. Only then does a missing log mean that it never collected.
	Traced bool `json:"traced"`
	// KeepsBenchmarks says that the results of any benchmarks were kept beside this
	// record. Early releases did not keep them.
	KeepsBenchmarks bool `json:"keeps_benchmarks,omitempty"`
}
