package fleet

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/fleet/promapi"
)

// The series that the queries reason about. Every release of client_golang has
// the first, so it is what makes a target a Go process.
const (
	cyclesSeries    = "go_gc_duration_seconds_count"
	pauseSeries     = "go_gc_duration_seconds"
	allocatedSeries = "go_memstats_alloc_bytes_total"
	goalSeries      = "go_memstats_next_gc_bytes"
	heapSeries      = "go_memstats_heap_alloc_bytes"
	liveSeries      = "go_gc_heap_live_bytes"
	rssSeries       = "process_resident_memory_bytes"
	infoSeries      = "go_info"

	governorActive    = "gctriage_governor_active"
	governorBudget    = "gctriage_governor_budget_bytes"
	governorThrashing = "gctriage_governor_thrashing"

	// takenSeries is made by the query: the time of each reading.
	takenSeries = "gctriage_taken_seconds"
)

// runtimeNames stand in for client_golang's defaults where a process exports
// only the runtime's own series, as the governor's handler does.
var runtimeNames = map[string]string{
	allocatedSeries: "go_gc_heap_allocs_bytes_total",
	goalSeries:      "go_gc_heap_goal_bytes",
	heapSeries:      "go_memory_classes_heap_objects_bytes",
}

// readSeries is what the summary uses: client_golang's defaults, then the
// governor's and the runtime's series, then the names in VictoriaMetrics' client.
var readSeries = []string{
	cyclesSeries, allocatedSeries, goalSeries, heapSeries, rssSeries, infoSeries,
	"go_gc_duration_seconds_sum", "go_memstats_heap_objects", "go_memstats_heap_idle_bytes",
	"go_memstats_heap_released_bytes", "go_memstats_stack_inuse_bytes", "go_memstats_sys_bytes",
	"go_memstats_last_gc_time_seconds", "go_memstats_gc_cpu_fraction",
	"process_cpu_seconds_total", "process_start_time_seconds",
	"go_gc_gogc_percent", "go_gc_gomemlimit_bytes", "go_sched_gomaxprocs_threads",

	governorActive, governorBudget, governorThrashing,
	liveSeries, "go_gc_cycles_forced_gc_cycles_total", "go_gc_limiter_last_enabled_gc_cycle",
	runtimeNames[allocatedSeries], runtimeNames[goalSeries], runtimeNames[heapSeries], "go_gc_heap_objects_objects",
	"go_memory_classes_total_bytes", "go_memory_classes_heap_free_bytes", "go_memory_classes_heap_released_bytes",
	"go_memory_classes_heap_stacks_bytes", "go_gc_scan_heap_bytes", "go_gc_scan_stack_bytes", "go_gc_scan_globals_bytes",
	"go_cpu_classes_gc_mark_assist_cpu_seconds_total", "go_cpu_classes_gc_mark_dedicated_cpu_seconds_total",
	"go_cpu_classes_gc_mark_idle_cpu_seconds_total", "go_cpu_classes_gc_pause_cpu_seconds_total",
	"go_cpu_classes_total_cpu_seconds_total", "go_cpu_classes_idle_cpu_seconds_total",

	"go_gc_forced_count", "go_memlimit_bytes", "go_gomaxprocs",
}

// An instance stands out at this multiple of its service's median. Replicas
// behind one balancer commonly differ by a quarter.
const (
	largerHeap   = 1.5
	fasterCycles = 2
)

// A scope writes the queries for some of the services.
type scope struct {
	by     []string
	match  promapi.Selector
	window time.Duration
	// pin fixes the window's end, so that a range query chooses the same
	// instances at every step.
	pin string
}

func (q scope) groups() string { return promapi.Labels(q.by...) }

func (q scope) series(name string, more ...promapi.Matcher) string {
	return name + q.match.And(more...).String()
}

// over applies a function to a series across the window. The comparison drops
// NaN, which would spread through a sum, and the goal of GOGC=off.
func (q scope) over(function, name string, more ...promapi.Matcher) string {
	query := fmt.Sprintf("%s(%s[%ds]%s) < 1e18", function, q.series(name, more...), int64(q.window.Seconds()), q.pin)
	if other := runtimeNames[name]; other != "" {
		query += " or " + q.over(function, other)
	}
	return "(" + query + ")"
}

func (q scope) aggregate(operator, operands string) string {
	return fmt.Sprintf("%s by (%s) (%s)", operator, q.groups(), operands)
}

func (q scope) worst(perInstance string) string  { return q.aggregate("topk", "1, "+perInstance) }
func (q scope) median(perInstance string) string { return q.aggregate("quantile", "0.5, "+perInstance) }

// census counts every instance that was seen in the window.
func (q scope) census() string { return q.aggregate("count", q.seen()) }

func (q scope) seen() string { return q.over("count_over_time", cyclesSeries) }

// running counts the instances at one time.
func (q scope) running() string { return q.aggregate("count", q.series(cyclesSeries)) }

// current is the instances that are up at the window's end, or all of them for
// a service that has none.
func (q scope) current() string {
	up := q.series(cyclesSeries) + q.pin
	return fmt.Sprintf("(%s or (%s unless on (%s) %s))", up, q.seen(), q.groups(), up)
}

var longestPause = promapi.Matcher{Label: "quantile", Op: "=~", Value: `1|1\.0`}

func (q scope) peak(name string) string {
	if name == pauseSeries {
		return q.over("max_over_time", name, longestPause)
	}
	return q.over("max_over_time", name)
}

// pace is cycles per scrape. A rate would understate a pod that lived for only
// part of the window.
func (q scope) pace() string {
	return fmt.Sprintf("(%s / %s)", q.over("increase", cyclesSeries), q.seen())
}

// total scales the mean, since a sum would lack any instance that gave NaN.
func (q scope) total(counter string) string {
	return q.aggregate("avg", q.over("increase", counter)) + " * " + q.census()
}

// chosen is at most four instances of each service, and usually one: the
// running one with the most heap over time, any that stands out by its peak or
// its pace, and the one whose heap rose most, if by a tenth.
func (q scope) chosen() string {
	standsOut := func(measure string, factor float64) string {
		return fmt.Sprintf("(%s > on (%s) group_left () (%v * %s))", q.worst(measure), q.groups(), factor, q.median(measure))
	}
	slope := q.over("deriv", goalSeries)
	rising := fmt.Sprintf("(%s * %d > 0.1 * %s) * %s", slope, int64(q.window.Seconds()), q.over("avg_over_time", goalSeries), q.seen())
	return strings.Join([]string{
		q.worst(fmt.Sprintf("(%s or %s) and %s", q.over("sum_over_time", goalSeries), q.seen(), q.current())),
		standsOut(q.peak(goalSeries), largerHeap),
		standsOut(q.pace(), fasterCycles),
		q.worst(fmt.Sprintf("(%s) and %s", rising, q.series(cyclesSeries)+q.pin)),
	}, " or ")
}

// readings is every series of every instance, with the time of the scrape.
// The extra label keeps "or" from taking that time for a duplicate.
func (q scope) readings() string {
	taken := fmt.Sprintf(`label_replace(label_replace(timestamp(%s), "gctriage", "taken", "", ""), "__name__", %q, "", "")`,
		q.series(cyclesSeries), takenSeries)
	return fmt.Sprintf("%s or %s or %s", q.series("", promapi.OneOf("__name__", readSeries...)), q.series(pauseSeries, longestPause), taken)
}

// chosenReadings is one query, so that a tie between instances is broken once.
func (q scope) chosenReadings(end time.Time) string {
	pinned := q
	pinned.pin = " @ " + promapi.Timestamp(end)
	return fmt.Sprintf("(%s) and ignoring (%s) (%s)", q.readings(), promapi.Labels(slices.Concat(seriesLabels, versionLabels)...), pinned.chosen())
}

// These labels belong to a series and not to its instance. go_info's version
// is renamed where the target has a label of that name.
var (
	seriesLabels  = []string{"quantile", "gctriage"}
	versionLabels = []string{"version", "exported_version"}
)

// narrowed selects the services, and with several labels perhaps more.
func (q scope) narrowed(services []*service) scope {
	for i, label := range q.by {
		values := make([]string, len(services))
		for j, s := range services {
			values[j] = s.values[i]
		}
		q.match = q.match.And(promapi.OneOf(label, values...))
	}
	return q
}
