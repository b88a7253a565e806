package metrics

import (
	"cmp"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// The instruments of OpenTelemetry's instrumentation/runtime, as a reading keeps them:
// without a namespace, a unit or "_total", which depend on the exporter.
const (
	otelUsed        = "go_memory_used"
	otelLimit       = "go_memory_limit"
	otelAllocated   = "go_memory_allocated"
	otelAllocations = "go_memory_allocations"
	otelGoal        = "go_memory_gc_goal"
	otelCycles      = "go_memory_gc_cycles"
	otelPauses      = "go_memory_gc_pause_duration_bucket"
	otelCPU         = "go_cpu_time"
	otelGoroutines  = "go_goroutine_count"
	otelProcs       = "go_processor_limit"
	otelGOGC        = "go_config_gogc"

	// The older set, whose names have begun with "process" since 2022.
	olderOtel  = "runtime_go_"
	otelUptime = "runtime_uptime"

	// targetInfo has the attributes of a process as its labels.
	targetInfo = "target_info"
)

var instruments = func() map[string]bool {
	names := map[string]bool{}
	for _, name := range []string{
		otelUsed, otelLimit, otelAllocated, otelAllocations, otelGoal, otelCycles, otelPauses, otelCPU, otelGoroutines,
		otelProcs, otelGOGC,
	} {
		names[name] = true
	}
	fromOlderOtel(func(name string) (float64, bool) {
		names[name] = true
		return 0, false
	})
	return names
}()

// A collector also takes "total" out of the middle of a name.
var otelSuffixes = strings.NewReplacer("_total", "", "_bytes", "", "_percent", "", "_seconds", "", "_milliseconds", "")

// instrumentOf is empty for a series that is none of them.
func instrumentOf(series string) string {
	for _, start := range []string{"runtime_", "go_"} {
		if at := strings.LastIndex(series, start); at == 0 || at > 0 && series[at-1] == '_' {
			if name := otelSuffixes.Replace(series[at:]); instruments[name] {
				return name
			}
		}
	}
	return ""
}

// IsSeriesLabel reports whether a label says what a series measures, and not of which process.
func IsSeriesLabel(name string) bool {
	name = undotted(name)
	return name == "quantile" || name == "le" || strings.HasPrefix(name, "otel_scope_") ||
		strings.HasPrefix(name, "go_memory_") || strings.HasPrefix(name, "go_cpu_")
}

// otelClass is the part of memory or of CPU time that a sample is for. A view can ask for the finer classes.
func otelClass(label func(name string) string) string {
	return cmp.Or(label("go_memory_detailed_type"), label("go_cpu_detailed_state"),
		label("go_memory_type"), label("go_cpu_state"))
}

// otelRefresh is the default of the interval within which the instrumentation repeats its last figures.
const otelRefresh = 15 * time.Second

// fromOtel takes the newer set, and from the older whatever that lacks.
func fromOtel(get lookup) recording.Scrape {
	s := fromOlderOtel(get)
	s.From, s.Refresh = recording.Prometheus, otelRefresh
	s.Cycles = cmp.Or(get.count(otelCycles), s.Cycles)
	s.Goroutines = cmp.Or(get.count(otelGoroutines), s.Goroutines)
	s.Allocated, s.Mallocs = get.bytes(otelAllocated), get.count(otelAllocations)
	s.Goal, s.GOGC, s.Procs = get.boundless(gc.NoGoal, otelGoal), get.gogc(otelGOGC), get.procs(otelProcs)
	get.addOtelMemory(&s)
	get.addOtelCPU(&s)
	// Without a limit its series is absent. It would stand between these two, so a paste has not lost it.
	if s.MemoryLimit = get.boundless(gc.NoLimit, otelLimit); s.MemoryLimit == nil && s.Goal != nil && s.Held != nil {
		s.MemoryLimit = new(gc.NoLimit)
	}
	return s
}

// fromOlderOtel reads the series that come from MemStats. They have no goal and no total of allocation.
func fromOlderOtel(get lookup) recording.Scrape {
	return recording.Scrape{
		Uptime:       first[time.Duration](get, float64(time.Millisecond), []string{otelUptime}),
		Cycles:       get.count(olderOtel + "gc_count"),
		PauseTotal:   first[time.Duration](get, 1, []string{olderOtel + "gc_pause_ns"}),
		HeapAlloc:    get.bytes(olderOtel + "mem_heap_alloc"),
		HeapObjects:  get.count(olderOtel+"mem_heap_objects", olderOtel+"mem_live_objects"),
		HeapInUse:    get.bytes(olderOtel + "mem_heap_inuse"),
		HeapIdle:     get.bytes(olderOtel + "mem_heap_idle"),
		HeapReleased: get.bytes(olderOtel + "mem_heap_released"),
		Goroutines:   get.count(olderOtel + "goroutines"),
	}
}

// The classes that add up to the whole, in each of the two degrees of detail.
var (
	memoryTypes   = []string{"stack", "other"}
	memoryClasses = strings.Fields(`heap/stacks heap/free heap/objects heap/unused os-stacks other profiling/buckets
		metadata/mcache/free metadata/mcache/inuse metadata/mspan/free metadata/mspan/inuse metadata/other`)
	cpuStates  = []string{"user", "gc", "scavenge", "idle"}
	cpuClasses = strings.Fields(`user gc/mark/assist gc/mark/dedicated gc/mark/idle gc/pause scavenge/assist
		scavenge/background idle`)
)

func classKey(instrument, class string) string { return instrument + " " + class }

// sumOf gives the sum of an instrument's classes, if all are there.
func (get lookup) sumOf(instrument string, classes ...string) lookup {
	return func(string) (sum float64, ok bool) {
		for _, class := range classes {
			value, ok := get(classKey(instrument, class))
			if !ok {
				return 0, false
			}
			sum += value
		}
		return sum, true
	}
}

func (get lookup) addOtelMemory(s *recording.Scrape) {
	used := func(classes ...string) *units.Bytes { return get.sumOf(otelUsed, classes...).bytes(otelUsed) }
	s.Held, s.HeapFree = cmp.Or(used(memoryClasses...), used(memoryTypes...)), used("heap/free")
	s.StackInUse = cmp.Or(used("heap/stacks"), used("stack"))
	s.HeapAlloc = cmp.Or(used("heap/objects"), s.HeapAlloc)
	s.HeapInUse = cmp.Or(used("heap/objects", "heap/unused"), s.HeapInUse)
}

func (get lookup) addOtelCPU(s *recording.Scrape) {
	spent := func(classes ...string) *time.Duration { return get.sumOf(otelCPU, classes...).seconds(otelCPU) }
	if total := spent(cpuClasses...); total != nil {
		s.CPU = classesOf(spent("gc/mark/assist"), spent("gc/mark/dedicated"), spent("gc/mark/idle"), spent("gc/pause"),
			total, spent("idle"))
	}
	s.GCCPU, s.AllCPU = spent("gc"), spent(cpuStates...)
}
