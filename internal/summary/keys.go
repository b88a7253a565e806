package summary

import (
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
)

// A Key names a quantity of the summary. Keys are promised to users' scripts.
type Key string

// The keys. The table below says what each means.
const (
	CyclesRead         Key = "cycles_read"
	Cycles             Key = "cycles"
	ForcedCycles       Key = "forced_cycles"
	Duration           Key = "duration_seconds"
	CycleInterval      Key = "cycle_interval_seconds"
	PauseMax           Key = "pause_max_seconds"
	PauseTotal         Key = "pause_total_seconds"
	MarkCPU            Key = "mark_cpu_seconds"
	AssistShare        Key = "assist_mark_share"
	CapacityShare      Key = "gc_capacity_share"
	LifetimeShare      Key = "gc_lifetime_share"
	UsedCPUShare       Key = "gc_used_cpu_share"
	ProfileMarkShare   Key = "profile_mark_share"
	ProfileMemoryShare Key = "profile_memory_share"
	ProcessCPU         Key = "process_cpu_seconds"
	Procs              Key = "gomaxprocs"
	CPUQuota           Key = "cpu_quota_cores"
	CPUWaitShare       Key = "cpu_wait_share"
	ThrottledShare     Key = "cpu_throttled_share"
	Allocated          Key = "allocated_bytes"
	AllocationRate     Key = "allocation_bytes_per_second"
	MarkedLast         Key = "marked_heap_last_bytes"
	LiveHeap           Key = "live_heap_bytes"
	LivePeak           Key = "live_heap_peak_bytes"
	LiveGrowth         Key = "live_heap_growth_bytes_per_second"
	HeapGoal           Key = "heap_goal_bytes"
	HeapPeak           Key = "peak_heap_bytes"
	HeapObjects        Key = "heap_objects"
	HeapIdle           Key = "heap_idle_bytes"
	Stacks             Key = "stack_bytes"
	RuntimeMemory      Key = "runtime_memory_bytes"
	PeakRSS            Key = "peak_rss_bytes"
	FileRSS            Key = "file_rss_bytes"
	GOGC               Key = "gogc"
	MemoryLimit        Key = "memory_limit_bytes"
	MemoryBudget       Key = "memory_budget_bytes"
	Requests           Key = "requests"
	RequestRate        Key = "requests_per_second"
	RequestsPerCycle   Key = "requests_per_cycle"
	BytesPerRequest    Key = "allocated_bytes_per_request"

	ProfileWorkerShare     Key = "profile_worker_share"
	ProfileAssistShare     Key = "profile_assist_share"
	ProfileSweepShare      Key = "profile_sweep_share"
	ProfileScavengeShare   Key = "profile_scavenge_share"
	ProfileBarrierShare    Key = "profile_barrier_share"
	ProfileAllocationShare Key = "profile_allocation_share"
	ProfileAllocated       Key = "profile_allocated_bytes"
	ProfilerAllocated      Key = "profiler_allocated_bytes"
	PauseBound             Key = "pause_bound_seconds"
	OtherPauseMax          Key = "other_pause_max_seconds"
	OtherPauseTotal        Key = "other_pause_total_seconds"
	Goroutines             Key = "goroutines"
	Burst                  Key = "largest_burst_bytes"
	OutsideGo              Key = "outside_go_bytes"
	LifetimePeakRSS        Key = "lifetime_peak_rss_bytes"
	OOMKills               Key = "oom_kills"
	P50                    Key = "p50_seconds"
	P99                    Key = "p99_seconds"
)

// Info describes a key.
type Info struct {
	Key     Key
	Unit    quantity.Unit
	Label   string // for a table row
	Meaning string // for the reference
	Hint    string // how to get it, as an instruction without a full stop
}

const (
	hintLog       = "add a GODEBUG=gctrace=1 log or an execution trace"
	hintWindow    = "record for longer, so that two or more cycles in a row are seen"
	hintProcess   = "run it as gctriage analyze -- COMMAND, or add /metrics"
	hintChild     = "run it as gctriage analyze -- COMMAND, or give --pid, on Linux"
	hintPID       = "give --pid, on Linux"
	hintProfile   = "add a CPU profile, or give the service's pprof URL"
	hintCounters  = "add /metrics or /debug/vars, or give the service's URL"
	hintTrace     = "add an execution trace, or give the service's pprof URL"
	hintAllocs    = "add an allocs profile, or give the service's pprof URL"
	hintLogOrVars = "add a GODEBUG=gctrace=1 log, or /debug/vars"
	hintRequests  = "pass --requests with the work done in the recording"
)

var keys = []Info{
	{CyclesRead, quantity.Count, "Records read", "Complete log records read", hintLog},
	{Cycles, quantity.Count, "Collections", "Cycles in the window, gaps in the log included", hintLog},
	{ForcedCycles, quantity.Count, "Forced collections",
		"Started by runtime.GC and similar calls; not the two-minute timer", hintLogOrVars},
	{Duration, quantity.Seconds, "Duration",
		"The window; in a log alone, from the first cycle's start to the last one's", hintWindow},
	{CycleInterval, quantity.Seconds, "Mean time between", "Mean time between cycle starts", hintWindow},
	{PauseMax, quantity.Seconds, "Longest pause", "Longest single GC pause", hintLog},
	{PauseTotal, quantity.Seconds, "Total pause", "All GC pauses", hintLog},
	{MarkCPU, quantity.Seconds, "Mark CPU", "Assist, background and idle marking", hintLog},
	{AssistShare, quantity.Share, "Assists, of marking",
		"Marking done by the program's own goroutines ÷ all marking", hintLog},
	{CapacityShare, quantity.Share, "GC, of CPU capacity",
		"Non-idle GC time in the window ÷ (wall time × GOMAXPROCS)", hintLog},
	{LifetimeShare, quantity.Share, "GC, of capacity since start",
		"The runtime's own percentage: the same, but since the process began", hintLogOrVars},
	{UsedCPUShare, quantity.Share, "GC, of CPU used",
		"GC CPU ÷ the CPU that the process used", "run it as gctriage analyze -- COMMAND, or add a CPU profile"},
	{ProfileMarkShare, quantity.Share, "Marking, of CPU profile",
		"Background workers and assists ÷ the CPU profile", hintProfile},
	{ProfileMemoryShare, quantity.Share, "Memory work, of CPU profile",
		"Marking, sweeping, scavenging, barriers and allocation ÷ the CPU profile", hintProfile},
	{ProcessCPU, quantity.Seconds, "Process CPU", "User and system time in the window", hintProcess},
	{Procs, quantity.Count, "GOMAXPROCS", "Processors that Go schedules on", hintLog},
	{CPUQuota, quantity.Count, "CPU quota", "The container's CPU limit, in cores", hintChild},
	{CPUWaitShare, quantity.Share, "Waiting for a CPU",
		"Time that threads waited for a CPU ÷ time that they were runnable", hintChild},
	{ThrottledShare, quantity.Share, "Throttled",
		"Throttled periods ÷ all periods of the container's CPU quota", hintChild},
	{Allocated, quantity.Bytes, "Allocated", "Allocated in the window", hintWindow},
	{AllocationRate, quantity.ByteRate, "Allocation rate", "Allocated ÷ time", hintWindow},
	{MarkedLast, quantity.Bytes, "Last marked heap", "The last record's figure for marked heap", hintLog},
	{LiveHeap, quantity.Bytes, "Live heap", "Marked heap at the end, less what was allocated during marking", hintLog},
	{LivePeak, quantity.Bytes, "Peak live heap", "The largest live heap in the window", hintLog},
	{LiveGrowth, quantity.ByteRate, "Live heap growth",
		"Slope of the live heap, and in a log of stacks too, after warm-up; low is above 0 only for a steady rise",
		"record for 20 s or more, over several collections, or add two heap profiles"},
	{HeapGoal, quantity.Bytes, "Heap goal", "The last heap size that the collector aimed for", hintLog},
	{HeapPeak, quantity.Bytes, "Peak heap", "The largest heap seen, garbage included", hintLog},
	{HeapObjects, quantity.Count, "Heap objects", "Objects in the heap at the end", "add a heap profile or /metrics"},
	{HeapIdle, quantity.Bytes, "Idle heap", "Empty heap pages not yet returned to the system", hintCounters},
	{Stacks, quantity.Bytes, "Stacks",
		"Goroutine stacks at the end", "add a GC log from Go 1.18 or later, or /metrics"},
	{RuntimeMemory, quantity.Bytes, "Go's memory",
		"What the runtime holds from the system, less what it returned", hintCounters},
	{PeakRSS, quantity.Bytes, "Peak RSS", "The largest resident set seen", hintProcess},
	{FileRSS, quantity.Bytes, "Mapped files",
		"The part of RSS that is mapped files, which no memory limit counts", hintChild},
	{GOGC, quantity.Count, "GOGC", "The setting in force; -1 is off", "pass --gogc"},
	{MemoryLimit, quantity.Bytes, "GOMEMLIMIT", "The limit in force; -1 is none", "pass --memlimit"},
	{MemoryBudget, quantity.Bytes, "Memory budget",
		"What the process may use: --memory, or its container's limit", "pass --memory with the container's limit"},
	{P50, quantity.Seconds, "Request p50", "Median time in the handler, of the requests in a trace", hintTrace},
	{P99, quantity.Seconds, "Request p99", "The same at the 99th percentile, from 100 requests or more", hintTrace},
	{Requests, quantity.Count, "Requests", "Units of work done in the recording", hintRequests},
	{RequestRate, quantity.Count, "Requests/s", "Requests ÷ duration", hintRequests},
	{RequestsPerCycle, quantity.Count, "Requests per collection", "Requests ÷ cycles", hintRequests},
	{BytesPerRequest, quantity.Bytes, "Allocated per request", "Allocated ÷ requests", hintRequests},
	{ProfileWorkerShare, quantity.Share, "Workers, of CPU profile",
		"Background marking, idle workers included ÷ the CPU profile", hintProfile},
	{ProfileAssistShare, quantity.Share, "Assists, of CPU profile",
		"Marking by the program's own goroutines ÷ the CPU profile", hintProfile},
	{ProfileSweepShare, quantity.Share, "Sweeping, of CPU profile", "Sweeping ÷ the CPU profile", hintProfile},
	{ProfileScavengeShare, quantity.Share, "Scavenging, of CPU profile",
		"Returning memory to the system ÷ the CPU profile", hintProfile},
	{ProfileBarrierShare, quantity.Share, "Barriers, of CPU profile", "Write barriers ÷ the CPU profile", hintProfile},
	{ProfileAllocationShare, quantity.Share, "Allocation, of CPU profile",
		"The allocator, less the assists and sweeping within it ÷ the CPU profile", hintProfile},
	{ProfileAllocated, quantity.Bytes, "Allocated, in profile",
		"What the allocation profile holds, less the profiler's own; the sites' shares divide by it", hintAllocs},
	{ProfilerAllocated, quantity.Bytes, "Profiler's own",
		"What profiling and tracing allocated, which the sites leave out", hintAllocs},
	{PauseBound, quantity.Seconds, "Longest pause, at most",
		"Where counters do not show the longest pause, the most that it can be", hintLog},
	{OtherPauseMax, quantity.Seconds, "Longest other pause",
		"Longest stop-the-world in the trace that was not the collector's", hintTrace},
	{OtherPauseTotal, quantity.Seconds, "Other pauses", "All such pauses in the trace", hintTrace},
	{Goroutines, quantity.Count, "Goroutines", "Goroutines at the end", "add /metrics or a goroutine profile"},
	{Burst, quantity.Bytes, "Largest burst",
		"The most that was seen to be allocated at once, which no memory limit prevents", hintLog},
	{OutsideGo, quantity.Bytes, "Outside Go",
		"RSS that is not the runtime's: the executable, cgo and mapped memory; of a command, unused stack too", hintProcess},
	{LifetimePeakRSS, quantity.Bytes, "Peak RSS since start",
		"The largest resident set in the process's life", hintPID},
	{OOMKills, quantity.Count, "Kills for memory",
		"Processes of its cgroup that the kernel has killed for memory, in the cgroup's life", hintPID},
}

// Keys describes every key, in the order of the JSON report.
func Keys() []Info { return slices.Clone(keys) }

// Info describes the key. For a name that is no key, its Label is empty.
func (k Key) Info() Info {
	for _, info := range keys {
		if info.Key == k {
			return info
		}
	}
	return Info{Key: k}
}

// Format prints one of the key's values for a reader.
func (k Key) Format(value float64) string {
	switch {
	case k == GOGC:
		return gc.FormatGOGC(int(value))
	case k == MemoryLimit && value < 0:
		return "none"
	}
	return k.Info().Unit.Format(value)
}
