package metrics

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// The series whose labels carry part of their meaning.
const (
	pauseSummary    = "go_gc_duration_seconds"
	pauseBuckets    = "go_sched_pauses_total_gc_seconds_bucket"
	oldPauseBuckets = "go_gc_pauses_seconds_bucket"
	waitBuckets     = "go_sched_latencies_seconds_bucket"
	goInfo          = "go_info"
	buildInfo       = "go_build_info"
)

// wanted is every series that is read. Collecting the names from a dry run of
// convert keeps each of them in one place.
var wanted = func() map[string]bool {
	names := map[string]bool{pauseBuckets: true, oldPauseBuckets: true, waitBuckets: true, goInfo: true,
		buildInfo: true}
	convert(func(name string) (float64, bool) {
		names[name] = true
		return 0, false
	})
	return names
}()

// A reading is the samples of one scrape.
type reading struct {
	instance, target string
	// at is from a timestamp on a sample, and logged from a logger.
	at, logged            time.Time
	values                map[string]float64
	buckets               map[string]map[float64]float64 // by series, then upper bound
	goVersion, mainModule string
}

func bound(s *sample) (float64, bool) {
	upTo, err := strconv.ParseFloat(s.label("le"), 64)
	return upTo, err == nil && upTo >= 0
}

func (r *reading) has(s *sample) bool {
	_, seen := r.values[s.name]
	if upTo, ok := bound(s); ok && !seen {
		_, seen = r.buckets[s.name][upTo]
	}
	return seen
}

func (r *reading) add(s *sample) {
	switch s.name {
	case pauseBuckets, oldPauseBuckets, otelPauses, waitBuckets:
		if r.buckets == nil {
			r.buckets = map[string]map[float64]float64{
				pauseBuckets: {}, oldPauseBuckets: {}, otelPauses: {}, waitBuckets: {},
			}
		}
		if upTo, ok := bound(s); ok && len(r.buckets[s.name]) < maxBuckets {
			r.buckets[s.name][upTo] = s.value
		}
		return
	case goInfo:
		r.goVersion = GoVersion(s.label)
	case buildInfo:
		if path := s.label("path"); path != "unknown" {
			r.mainModule = path
		}
	}
	r.values[strings.Clone(s.name)] = s.value
}

func (r *reading) value(name string) (float64, bool) {
	value, ok := r.values[name]
	return value, ok
}

// isOfGo is false for the process_* series alone, which programs in other languages export too.
func isOfGo(s *recording.Scrape) bool {
	return s.Cycles != nil || cmp.Or(s.Allocated, s.HeapAlloc, s.HeapInUse, s.Goal, s.Sys, s.Held) != nil
}

func (r *reading) onlyOtel() bool { return !isOfGo(new(convert(r.value))) }

// GoVersion is that of go_info. Prometheus renames its label where the target has a version of its own.
func GoVersion(label func(name string) string) string {
	return cmp.Or(label("exported_version"), label("version"))
}

// Key is the name by which FromValues asks for a series. It is empty for one that is not read.
func Key(series string, label func(name string) string) string {
	if wanted[series] {
		return series
	}
	instrument := instrumentOf(undotted(series))
	if instrument == otelUsed || instrument == otelCPU {
		return classKey(instrument, otelClass(label))
	}
	return instrument
}

// FromValues makes a scrape from series that are parsed already. For go_gc_duration_seconds, value gives
// the quantile 1. It prefers client_golang's series to OpenTelemetry's, which are fewer and may be older.
func FromValues(value func(key string) (float64, bool)) recording.Scrape {
	s := convert(value)
	if process := s; !isOfGo(&s) {
		s = fromOtel(value)
		s.Started, s.ProcessCPU, s.RSS, s.FileRSS = process.Started, process.ProcessCPU, process.RSS, process.FileRSS
		s.Goroutines = cmp.Or(s.Goroutines, process.Goroutines)
	} else if s.GOGC == nil {
		otel := fromOtel(value)
		s.GOGC, s.MemoryLimit, s.Procs = otel.GOGC, cmp.Or(s.MemoryLimit, otel.MemoryLimit), cmp.Or(s.Procs, otel.Procs)
	}
	return s
}

func (r *reading) scrape() recording.Scrape {
	s, histograms := FromValues(r.value), []string{pauseBuckets, oldPauseBuckets}
	if r.onlyOtel() {
		histograms = []string{otelPauses}
	}
	s.Taken, s.Instance, s.GoVersion, s.MainModule = cmp.Or(r.at, r.logged), r.instance, r.goVersion, r.mainModule
	for _, name := range histograms {
		if s.PauseBuckets == nil {
			s.PauseBuckets = histogram(r.buckets[name])
		}
	}
	s.SchedulingBuckets = histogram(r.buckets[waitBuckets])
	return s
}

// histogram is nil unless the buckets are whole: rising, and ending at +Inf.
func histogram(counts map[float64]float64) []recording.PauseBucket {
	if _, whole := counts[math.Inf(1)]; !whole {
		return nil
	}
	var buckets []recording.PauseBucket
	previous := 0.0
	for _, upTo := range slices.Sorted(maps.Keys(counts)) {
		count := counts[upTo]
		if !(count >= previous && count < math.MaxInt64) {
			return nil
		}
		bucket := recording.PauseBucket{UpTo: math.MaxInt64, Count: int64(count)}
		if upTo < 1e9 {
			bucket.UpTo = time.Duration(math.Round(upTo * 1e9))
		}
		buckets, previous = append(buckets, bucket), count
	}
	return buckets
}

// A lookup gives a series' value, if the scrape has it.
type lookup func(name string) (float64, bool)

// convert names each quantity's series, best first: client_golang's defaults,
// its optional runtime/metrics series, then those of VictoriaMetrics' client.
func convert(get lookup) recording.Scrape {
	s := recording.Scrape{
		From:         recording.Prometheus,
		Cycles:       get.count("go_gc_duration_seconds_count", "go_gc_cycles_total_gc_cycles_total"),
		ForcedCycles: get.count("go_gc_cycles_forced_gc_cycles_total", "go_gc_forced_count"),
		PauseTotal:   get.seconds("go_gc_duration_seconds_sum"),
		Allocated:    get.bytes("go_memstats_alloc_bytes_total", "go_gc_heap_allocs_bytes_total"),
		Mallocs:      get.count("go_memstats_mallocs_total", "go_gc_heap_allocs_objects_total"),
		Frees:        get.count("go_memstats_frees_total", "go_gc_heap_frees_objects_total"),
		ProcessCPU:   get.seconds("process_cpu_seconds_total"),
		CPU:          get.cpuClasses(),
		GCCPU:        get.seconds("go_gc_cpu_seconds_total"),
		AssistCPU:    get.seconds("go_gc_mark_assist_cpu_seconds_total"),

		Started:        get.time("process_start_time_seconds"),
		LastGC:         get.time("go_memstats_last_gc_time_seconds"),
		RecentPauseMax: get.seconds(pauseSummary),
		LockWait:       get.seconds("go_sync_mutex_wait_total_seconds_total", "go_mutex_wait_seconds_total"),
		LimiterCycle:   get.count("go_gc_limiter_last_enabled_gc_cycle"),

		HeapAlloc: get.bytes("go_memstats_heap_alloc_bytes", "go_memstats_alloc_bytes",
			"go_memory_classes_heap_objects_bytes"),
		HeapObjects: get.count("go_memstats_heap_objects", "go_gc_heap_objects_objects"),
		Goal:        get.boundless(gc.NoGoal, "go_memstats_next_gc_bytes", "go_gc_heap_goal_bytes"),
		Marked:      get.bytes("go_gc_heap_live_bytes"),
		ScanHeap:    get.bytes("go_gc_scan_heap_bytes"),
		ScanStacks:  get.bytes("go_gc_scan_stack_bytes"),
		ScanGlobals: get.bytes("go_gc_scan_globals_bytes"),

		Sys: get.bytes("go_memstats_sys_bytes", "go_memory_classes_total_bytes"),
		HeapInUse: cmp.Or(get.bytes("go_memstats_heap_inuse_bytes"),
			sum(get.bytes("go_memory_classes_heap_objects_bytes"), get.bytes("go_memory_classes_heap_unused_bytes"))),
		HeapIdle: cmp.Or(get.bytes("go_memstats_heap_idle_bytes"),
			sum(get.bytes("go_memory_classes_heap_free_bytes"), get.bytes("go_memory_classes_heap_released_bytes"))),
		HeapReleased: get.bytes("go_memstats_heap_released_bytes", "go_memory_classes_heap_released_bytes"),
		StackInUse:   get.bytes("go_memstats_stack_inuse_bytes", "go_memory_classes_heap_stacks_bytes"),
		RSS:          get.bytes("process_resident_memory_bytes"),
		FileRSS:      get.bytes("process_resident_memory_file_bytes"),
		PeakRSS:      get.bytes("process_resident_memory_peak_bytes"),

		GOGC:        get.gogc("go_gc_gogc_percent"),
		Procs:       get.procs("go_sched_gomaxprocs_threads", "go_gomaxprocs"),
		MemoryLimit: get.boundless(gc.NoLimit, "go_gc_gomemlimit_bytes", "go_memlimit_bytes"),
		Goroutines:  get.count("go_goroutines", "go_sched_goroutines_goroutines"),
		Budget:      get.bytes("gctriage_governor_budget_bytes"),
	}
	active, _ := get("gctriage_governor_active")
	s.Governed = active == 1
	// client_golang 1.12 exports a constant 0 here.
	if fraction, ok := get("go_memstats_gc_cpu_fraction"); ok && fraction > 0 && fraction <= 1 {
		s.GCCPUFraction = &fraction
	}
	if s.Cycles != nil && *s.Cycles == 0 {
		s.RecentPauseMax = nil
	}
	return s
}

func (get lookup) cpuClasses() *recording.CPUClasses {
	class := func(name string) *time.Duration { return get.seconds("go_cpu_classes_" + name + "_cpu_seconds_total") }
	return classesOf(class("gc_mark_assist"), class("gc_mark_dedicated"), class("gc_mark_idle"), class("gc_pause"),
		class("total"), class("idle"))
}

// classesOf is nil unless the collector's four are known.
func classesOf(assist, background, idleMark, pause, total, idle *time.Duration) *recording.CPUClasses {
	if assist == nil || background == nil || idleMark == nil || pause == nil {
		return nil
	}
	return &recording.CPUClasses{Assist: *assist, Background: *background, IdleMark: *idleMark, Pause: *pause,
		Total: total, Idle: idle}
}

// first is the first of the series to have a value that T can hold, scaled.
func first[T ~int64](get lookup, scale float64, names []string) *T {
	for _, name := range names {
		if value, ok := get(name); ok && value >= 0 && value*scale < math.MaxInt64 {
			return new(T(math.Round(value * scale)))
		}
	}
	return nil
}

func (get lookup) count(names ...string) *int64       { return first[int64](get, 1, names) }
func (get lookup) bytes(names ...string) *units.Bytes { return first[units.Bytes](get, 1, names) }
func (get lookup) seconds(names ...string) *time.Duration {
	return first[time.Duration](get, 1e9, names)
}

func (get lookup) time(name string) time.Time {
	seconds, _ := get(name)
	return unixSeconds(seconds)
}

func (get lookup) gogc(name string) *int {
	switch percent, ok := get(name); {
	case !ok, math.IsNaN(percent):
		return nil
	case percent < 0, percent > math.MaxInt32: // off is -1 read as unsigned
		return new(gc.Off)
	default:
		return new(int(percent))
	}
}

func (get lookup) procs(names ...string) *int {
	if procs := get.count(names...); procs != nil && *procs > 0 && *procs <= math.MaxUint16 {
		return new(int(*procs))
	}
	return nil
}

// boundless reads a size for which the runtime writes "none" as a huge number.
func (get lookup) boundless(none units.Bytes, names ...string) *units.Bytes {
	for _, name := range names {
		if value, ok := get(name); ok && value >= float64(gc.NoGoal) {
			return &none
		}
	}
	return get.bytes(names...)
}

func sum(a, b *units.Bytes) *units.Bytes {
	if a == nil || b == nil || *a+*b < 0 {
		return nil
	}
	return new(*a + *b)
}
