package fleet

import (
	"regexp"
	"strings"
)

// A measure is something that the queries reason about. Each exporter has its own names for it.
type measure int

const (
	// present is a series that every process of the exporter has.
	present measure = iota
	// counter rises until the process restarts.
	counter
	cycles
	pauseTotal
	allocated
	goal
	live
	heap
	rss
	goroutines
)

// An exporter is a way in which Go processes name their series. The names are regular expressions.
type exporter struct {
	// names has a second one for a measure where a process may export both.
	names map[measure][]string
	// read is all that the summary uses, in parts of a few series each.
	read []string
}

const (
	rssSeries         = "process_resident_memory_bytes"
	governorBudget    = "gctriage_governor_budget_bytes"
	governorThrashing = "gctriage_governor_thrashing"
)

// exporters come best first. OpenTelemetry's names may have dots, and may lack their units.
var exporters = []*exporter{
	{ // client_golang, VictoriaMetrics' client, and the governor's handler, which has the runtime's names
		names: map[measure][]string{
			present: {"go_gc_duration_seconds_count"}, counter: {"go_gc_duration_seconds_count"},
			cycles: {"go_gc_duration_seconds_count"}, pauseTotal: {"go_gc_duration_seconds_sum"},
			allocated: {"go_memstats_alloc_bytes_total", "go_gc_heap_allocs_bytes_total"},
			goal:      {"go_memstats_next_gc_bytes", "go_gc_heap_goal_bytes"},
			heap:      {"go_memstats_heap_alloc_bytes", "go_memory_classes_heap_objects_bytes"},
			live:      {"go_gc_heap_live_bytes"}, rss: {rssSeries}, goroutines: {"go_goroutines"},
		},
		read: []string{
			"go_memstats_(alloc_bytes_total|(next_gc|sys|stack_inuse|heap_(alloc|idle|inuse|released))_bytes|" +
				"heap_objects|last_gc_time_seconds|gc_cpu_fraction)",
			"go_gc_(duration_seconds(_count|_sum)?|gogc_percent|gomemlimit_bytes|forced_count|" +
				"(mark_assist_)?cpu_seconds_total|cycles_forced_gc_cycles_total|limiter_last_enabled_gc_cycle)|" +
				"go_(goroutines|sched_gomaxprocs_threads|gomaxprocs|memlimit_bytes)",
			"go_gc_(heap_((live|goal)_bytes|allocs_bytes_total|objects_objects)|scan_(heap|stack|globals)_bytes)|" +
				"gctriage_governor_(active|budget_bytes|thrashing)",
			"go_memory_classes_(total|heap_(objects|free|released|stacks))_bytes|" +
				"go_cpu_classes_(gc_(mark_(assist|dedicated|idle)|pause)|total|idle)_cpu_seconds_total",
		},
	},
	{ // OpenTelemetry
		names: map[measure][]string{
			present: {"go.memory.gc.goal(_bytes)?"}, counter: {"go.memory.allocated(_bytes)?(_total)?"},
			cycles: {"go.memory.gc.cycles(_total)?"}, allocated: {"go.memory.allocated(_bytes)?(_total)?"},
			goal: {"go.memory.gc.goal(_bytes)?"}, rss: {rssSeries}, goroutines: {"go.goroutine.count"},
		},
		read: []string{"go.(memory.(used|limit|allocated|allocations|gc.goal|gc.cycles)|cpu.time|goroutine.count|" +
			"processor.limit|config.gogc)(_bytes|_seconds|_percent)?(_total)?"},
	},
	{ // its older names
		names: map[measure][]string{
			present: {"process.runtime.go.gc.count(_total)?"}, counter: {"process.runtime.go.gc.count(_total)?"},
			cycles: {"process.runtime.go.gc.count(_total)?"}, heap: {"process.runtime.go.mem.heap_alloc(_bytes)?"},
			rss: {rssSeries}, goroutines: {"process.runtime.go.goroutines"},
		},
		read: []string{"process.runtime.go.(gc.(count|pause(_total)?_ns)|goroutines|mem.heap_[a-z]+)" +
			"(_bytes)?(_total)?|runtime.uptime(_milliseconds)?(_total)?"},
	},
}

// A scrape configuration may keep only a few of client_golang's series.
var filtered = &exporter{
	names: map[measure][]string{
		present: {"go_goroutines", "go_memstats_heap_alloc_bytes"}, counter: {"go_memstats_alloc_bytes_total"},
		goal: {"go_memstats_next_gc_bytes"}, heap: {"go_memstats_heap_alloc_bytes"},
		rss: {rssSeries}, goroutines: {"go_goroutines"},
	},
	read: exporters[0].read,
}

// signsOfGo show a Go process, though too little of it to judge.
var signsOfGo = &exporter{names: map[measure][]string{
	present: {"go_info", "go_threads", "go_memstats_sys_bytes", "go.goroutine.count", "process.runtime.go.goroutines"},
}}

// readOfAll is what any process may have beside its exporter's series.
const readOfAll = "process_(cpu_seconds_total|start_time_seconds|resident_memory(_file)?_bytes)|" +
	"(go|go_build|target)_info"

// OpenTelemetry's exporter adds these to each series.
const scopeLabels = "otel_scope_name,otel_scope_version,otel_scope_schema_url"

func matcherOf(names []string) *regexp.Regexp {
	return regexp.MustCompile("^(" + strings.Join(names, "|") + ")$")
}
