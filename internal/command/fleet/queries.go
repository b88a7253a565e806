package fleet

import (
	"fmt"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/capture/promapi"
)

// The series that the queries reason about. Every release of client_golang has
// the first, so it is what makes a target a Go process.
const (
	cyclesSeries     = "go_gc_duration_seconds_count"
	pauseSeries      = "go_gc_duration_seconds"
	pauseTotalSeries = "go_gc_duration_seconds_sum"
	allocatedSeries  = "go_memstats_alloc_bytes_total"
	goalSeries       = "go_memstats_next_gc_bytes"
	heapSeries       = "go_memstats_heap_alloc_bytes"
	liveSeries       = "go_gc_heap_live_bytes"
	rssSeries        = "process_resident_memory_bytes"
	infoSeries       = "go_info"

	governorActive    = "gctriage_governor_active"
	governorBudget    = "gctriage_governor_budget_bytes"
	governorThrashing = "gctriage_governor_thrashing"

	// takenSeries is the result of timestamp(), which has no name.
	takenSeries = ""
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
	cyclesSeries, pauseSeries, allocatedSeries, goalSeries, heapSeries, rssSeries, infoSeries,
	pauseTotalSeries, "go_memstats_heap_objects", "go_memstats_heap_idle_bytes", "go_memstats_heap_inuse_bytes",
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
	longerPauses = 2
	// slowPause, in seconds, is ten times what a healthy cycle takes.
	slowPause = 0.001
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
func (q scope) over(function, name string) string {
	query := fmt.Sprintf("%s(%s[%ds]%s) < 1e18", function, q.series(name), int64(q.window.Seconds()), q.pin)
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

func (q scope) peak(name string) string { return q.over("max_over_time", name) }

// pace is cycles per scrape. A rate would understate a pod that lived for only
// part of the window.
func (q scope) pace() string {
	return fmt.Sprintf("(%s / %s)", q.over("increase", cyclesSeries), q.seen())
}

// total scales the mean, since a sum would lack any instance that gave NaN.
func (q scope) total(counter string) string {
	return q.aggregate("avg", q.over("increase", counter)) + " * " + q.census()
}

// pause is the mean of a cycle's two pauses. The summary's quantiles may be of
// cycles long before the window.
func (q scope) pause() string {
	return fmt.Sprintf("(%s / (%s > 0))", q.over("increase", pauseTotalSeries), q.over("increase", cyclesSeries))
}

// chosen is at most five instances of each service, and usually one: the
// running one with the most heap over time, any that stands out by its peak,
// pace or pauses, and the one whose heap rose most, if by a tenth.
func (q scope) chosen() string {
	standsOut := func(measure string, factor float64) string {
		return fmt.Sprintf("(%s > on (%s) group_left () (%v * %s))", q.worst(measure), q.groups(), factor, q.median(measure))
	}
	large := standsOut(q.peak(goalSeries), largerHeap)
	slope := q.over("deriv", goalSeries)
	rising := fmt.Sprintf("(%s * %d > 0.1 * %s) * %s", slope, int64(q.window.Seconds()), q.over("avg_over_time", goalSeries), q.seen())
	return strings.Join([]string{
		q.worst(fmt.Sprintf("(%s or %s) and %s", q.over("sum_over_time", goalSeries), q.seen(), q.current())),
		large,
		// Beside one that large, the rest may well be the ones that churn.
		fmt.Sprintf("(%s and on (%s) %s)", q.worst(q.pace()), q.groups(), large),
		standsOut(q.pace(), fasterCycles),
		fmt.Sprintf("(%s > %v)", standsOut(q.pause(), longerPauses), slowPause),
		q.worst(fmt.Sprintf("(%s) and %s", rising, q.current())),
	}, " or ")
}

// readings is every series of every instance. One selector takes the server a
// fraction of the time that a union of several does.
func (q scope) readings() string {
	return q.series("", promapi.OneOf("__name__", readSeries...), promapi.OneOf("quantile", "", "1", "1.0"))
}

// taken is when each reading was scraped, which is before the step that shows it.
func (q scope) taken() string { return "timestamp(" + q.series(cyclesSeries) + ")" }

// versionLabels belong to go_info and not to its instance. Its version is
// renamed where the target has a label of that name.
var versionLabels = []string{"version", "exported_version"}

// ofChosen keeps a query to the instances chosen at the window's end.
func (q scope) ofChosen(query string, end time.Time) string {
	q.pin = " @ " + promapi.Timestamp(end)
	return fmt.Sprintf("%s and ignoring (quantile,%s) (%s)", query, promapi.Labels(versionLabels...), q.chosen())
}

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
