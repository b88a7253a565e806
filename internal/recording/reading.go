package recording

import (
	"math"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

// ReadingFormat rises only when a key of Reading changes its meaning. Readers pass
// over keys that they do not know.
const ReadingFormat = 1

// A Reading is one look at a running process from outside, which becomes a Scrape.
// Bundles store its JSON, so the keys must stay. A nil field is unknown.
type Reading struct {
	// Format comes first, since it tells this JSON from any other.
	Format     int       `json:"gctriage_reading"`
	Taken      time.Time `json:"taken"`
	Started    time.Time `json:"started,omitzero"`
	GoVersion  string    `json:"go_version,omitempty"`
	MainModule string    `json:"main_module,omitempty"`
	System     System    `json:"system"`
	// Runtime is nil where the process's memory could not be read.
	Runtime *Counters `json:"runtime"`
	// Notes say what could not be read, and what to do about it.
	Notes []string `json:"notes,omitempty"`
}

// System is what /proc and its cgroup say of a process.
type System struct {
	PID int           `json:"pid"`
	CPU time.Duration `json:"cpu_nanoseconds"` // user and system
	RSS units.Bytes   `json:"rss_bytes"`
	// PeakRSS is the largest since the program began, and FileRSS the part of RSS that is mapped files.
	PeakRSS units.Bytes  `json:"peak_rss_bytes"`
	FileRSS *units.Bytes `json:"file_rss_bytes"`
	// Running and Waiting are its threads' time on a CPU, and in the queue for one.
	Running *time.Duration `json:"running_nanoseconds"`
	Waiting *time.Duration `json:"waiting_nanoseconds"`

	// MemoryBudget and CPUQuota are its cgroup's limits; also nil where there is none.
	MemoryBudget *units.Bytes `json:"memory_budget_bytes"`
	CPUQuota     *float64     `json:"cpu_quota_cores"`
	// These count from the creation of the cgroup, and so for its other processes too.
	Periods          *int64 `json:"cpu_periods"`
	ThrottledPeriods *int64 `json:"throttled_periods"`
	OOMKills         *int64 `json:"oom_kills"`

	// End is set in the last reading of a process that ended after it.
	End *End `json:"end,omitempty"`
}

// An End is how a process that is not gctriage's child ended. Only its parent is
// sure to be told, so all of this may be unknown.
type End struct {
	ExitStatus *int `json:"exit_status,omitempty"`
	Signal     *int `json:"signal,omitempty"`
	// ForMemory says whether the kernel counted a kill for memory in its cgroup as it ended.
	ForMemory *bool `json:"for_memory,omitempty"`
	// Replaced says that it called exec.
	Replaced bool `json:"replaced,omitempty"`
}

// KillSignal is SIGKILL's number on Linux.
const KillSignal = 9

// Counters are the runtime's own, read from its memory. Each means what the field
// of Scrape with its name does.
type Counters struct {
	Cycles        int64         `json:"cycles"`
	ForcedCycles  int64         `json:"forced_cycles"`
	PauseTotal    time.Duration `json:"pause_total_nanoseconds"`
	Allocated     units.Bytes   `json:"allocated_bytes"`
	Mallocs       int64         `json:"mallocs"`
	Frees         int64         `json:"frees"`
	GCCPUFraction float64       `json:"gc_cpu_fraction"`
	// CPU is nil before Go 1.20.
	CPU          *CPUTimes `json:"cpu"`
	LimiterCycle *int64    `json:"limiter_cycle"`
	// Pauses and PauseEnds, in Unix nanoseconds, are of the newest cycles, oldest first.
	Pauses    []time.Duration `json:"pause_nanoseconds"`
	PauseEnds []int64         `json:"pause_ends"`

	HeapAlloc   units.Bytes `json:"heap_alloc_bytes"`
	Goal        units.Bytes `json:"heap_goal_bytes"`
	Marked      units.Bytes `json:"marked_bytes"`
	ScanHeap    units.Bytes `json:"scan_heap_bytes"`
	ScanStacks  units.Bytes `json:"scan_stack_bytes"`
	ScanGlobals units.Bytes `json:"scan_globals_bytes"`

	Sys          units.Bytes `json:"sys_bytes"`
	HeapInUse    units.Bytes `json:"heap_in_use_bytes"`
	HeapIdle     units.Bytes `json:"heap_idle_bytes"`
	HeapReleased units.Bytes `json:"heap_released_bytes"`
	StackInUse   units.Bytes `json:"stack_in_use_bytes"`

	GOGC        int         `json:"gogc"`
	MemoryLimit units.Bytes `json:"memory_limit_bytes"`
	Procs       int         `json:"gomaxprocs"`
	Goroutines  *int64      `json:"goroutines"`
}

// CPUTimes are CPUClasses as a Reading stores them.
type CPUTimes struct {
	Assist     time.Duration `json:"assist_nanoseconds"`
	Background time.Duration `json:"background_nanoseconds"`
	IdleMark   time.Duration `json:"idle_mark_nanoseconds"`
	Pause      time.Duration `json:"pause_nanoseconds"`
	Idle       time.Duration `json:"idle_nanoseconds"`
	Total      time.Duration `json:"total_nanoseconds"`
}

// Possible reports whether a runtime can have had these counters.
func (c *Counters) Possible() bool {
	// No machine has addresses beyond 57 bits, and no pause lasts a day.
	const largest, longestPause, ring, mostProcs = 1 << 57, 24 * time.Hour, 256, 1 << 16
	for _, size := range []units.Bytes{
		c.HeapAlloc, c.Marked, c.ScanHeap, c.ScanStacks, c.ScanGlobals,
		c.Sys, c.HeapInUse, c.HeapIdle, c.HeapReleased, c.StackInUse,
	} {
		if size < 0 || size > largest {
			return false
		}
	}
	for i, pause := range c.Pauses {
		if pause < 0 || pause > longestPause || i >= len(c.PauseEnds) || c.PauseEnds[i] <= 0 {
			return false
		}
	}
	if t := c.CPU; t != nil && min(t.Assist, t.Background, t.IdleMark, t.Pause, t.Idle, t.Total) < 0 {
		return false
	}
	return c.ForcedCycles >= 0 && c.ForcedCycles <= c.Cycles && int64(len(c.Pauses)) == min(c.Cycles, ring) &&
		c.PauseTotal >= 0 && c.GCCPUFraction >= 0 && !math.IsInf(c.GCCPUFraction, 0) &&
		c.Frees >= 0 && c.Frees <= c.Mallocs && c.HeapAlloc <= c.Allocated && c.HeapReleased <= c.HeapIdle &&
		c.Goal >= 0 && c.GOGC >= -1 && c.MemoryLimit >= -1 && c.Procs > 0 && c.Procs <= mostProcs &&
		(c.Goroutines == nil || *c.Goroutines >= 0) && (c.LimiterCycle == nil || *c.LimiterCycle >= 0)
}
