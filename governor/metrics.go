package governor

import (
	"net/http"

	"github.com/gctriage/gctriage/governor/internal/expose"
)

// Handler serves the collector's metrics and the governor's decisions in
// Prometheus text. It changes nothing, never stops the world, and works without
// a governor too.
//
// Serve it at /debug/gctriage/metrics or /metrics, where "gctriage analyze URL"
// looks for it. That command needs no other endpoint.
//
// The governor's own series begin with gctriage_governor_, and docs/governor.md
// in this module lists them. The runtime's series have the names that
// Prometheus's Go client gives them. Histograms have buckets that double from 8 µs.
//
//	go_cpu_classes_*                         CPU time by class
//	go_gc_heap_*, go_gc_cycles_*             live heap, goal, allocation, cycles
//	go_gc_scan_*                             scan work: heap, stacks, globals
//	go_gc_limiter_last_enabled_gc_cycle      when the runtime last capped GC time
//	go_memory_classes_*                      the runtime's memory by use
//	go_sched_pauses_total_gc_seconds         GC pauses
//	go_sched_pauses_stopping_gc_seconds      the time to stop the world for them
//	go_sched_latencies_seconds               waits for a processor
//	go_sched_goroutines_goroutines           goroutines
//	go_sync_mutex_wait_total_seconds_total   waits for locks
//
// That client exports the remaining series by default. If Prometheus scrapes both
// handlers, the query "?defaults=omit" leaves them out here, so that sums do not
// count them twice:
//
//	go_gc_gogc_percent, go_gc_gomemlimit_bytes, go_sched_gomaxprocs_threads
//	go_info, go_goroutines, go_gc_duration_seconds
//	go_memstats_last_gc_time_seconds, process_cpu_seconds_total
//	process_resident_memory_bytes, process_start_time_seconds (both Linux only)
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			http.Error(w, "the metrics are read-only; use GET", http.StatusMethodNotAllowed)
			return
		}
		var page expose.Page
		switch r.URL.Query().Get("defaults") {
		case "":
			page.Defaults()
		case "omit":
		default:
			http.Error(w, `the only value of "defaults" is "omit"`, http.StatusBadRequest)
			return
		}
		page.Runtime()
		writeStatus(&page, Running().Status())
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		_, _ = w.Write(page.Bytes()) // fails only if the client has left
	})
}

// writeStatus adds the governor's own series. One whose value is unknown is absent.
func writeStatus(page *expose.Page, s Status) {
	const prefix = "gctriage_governor_"
	active := s.Mode != ModeStopped && !s.ObserveOnly
	page.Gauge(prefix+"active", "1 if a governor is running and acts on its decisions.", flag(active))
	if s.Mode == ModeStopped {
		return
	}
	page.Family(prefix+"mode", "gauge", "1 for the governor's mode.")
	for _, mode := range []Mode{ModeAdaptive, ModeFixed} {
		page.Labelled(prefix+"mode", "mode", string(mode), flag(s.Mode == mode))
	}
	page.Gauge(prefix+"observe_only", "1 if decisions are reported but not applied.", flag(s.ObserveOnly))
	if s.SteersGOGC {
		page.Gauge(prefix+"gogc_percent", "The GOGC that the governor chose.", float64(s.GOGC))
	}
	if s.SteersLimit {
		page.Gauge(prefix+"memory_limit_bytes", "The memory limit that the governor chose.", float64(s.MemoryLimit))
	}
	if s.Budget != 0 {
		page.Gauge(prefix+"budget_bytes", "The memory that the whole process may use.", float64(s.Budget))
	}
	if s.NonGoMemory >= 0 {
		page.Gauge(prefix+"non_go_bytes", "The recent high of memory used outside the Go runtime.", float64(s.NonGoMemory))
	}
	if s.Pressure != PressureUnknown {
		page.Gauge(prefix+"pressure", "Memory pressure: 1 low, 2 high, 3 critical.", float64(s.Pressure))
	}
	page.Gauge(prefix+"thrashing", "1 while the limit makes GC run almost without stopping.", flag(s.Thrashing))
	page.Gauge(prefix+"faults", "How many faults are present; the log describes them.", float64(len(s.Faults)))
	page.Counter(prefix+"adjustments_total", "Changes of GOGC or the memory limit.", float64(s.Adjustments))
	page.Counter(prefix+"releases_total", "Collections that the governor forced.", float64(s.Releases))
	page.Counter(prefix+"shed_total", "Work that the gate refused.", float64(s.Shed))
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
