package backfill_test

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

const (
	mib = 1 << 20
	// A history is the hour before end, and perhaps some days before that.
	end, hour, day = 1_767_232_000, 3600, 24 * hour
)

// A process is a steady Go program, as its metrics would show it. Times are
// seconds into the hour, sizes are MiB.
type process struct {
	labels      string
	from, until int // the history's start and end if 0
	live, rate  float64
	leak        float64 // a second
	spikeAt     int     // the one reading at which the live heap is four times as large
	gogc, limit float64 // 100 and none if 0
	pause       float64 // a cycle's, 100 µs if 0
	files       float64 // in RSS
	exporter    exporter
	nanAt       int
	// These take the time and the process's age. The first two multiply.
	heapShape, rateShape, goroutines shape
}

type shape func(at, age float64) float64

func (s shape) or(usual, at, age float64) float64 {
	if s == nil {
		return usual
	}
	return s(at, age)
}

type exporter int

const (
	clientGolang exporter = iota
	oldClient
	runtimeOnly // the names of the governor's handler
	otel
	olderOtel
	both // client_golang and OpenTelemetry
)

// A history is OpenMetrics text, which both servers can take in.
type history struct {
	t    *testing.T
	file *os.File
	w    *bufio.Writer
	// begin is the first second, which is 0 or less.
	begin, interval int
}

func newHistory(t *testing.T, length, interval int) *history {
	file, err := os.Create(filepath.Join(t.TempDir(), "history.txt"))
	if err != nil {
		t.Fatal(err)
	}
	return &history{t, file, bufio.NewWriter(file), hour - length, interval}
}

func (h *history) sample(series string, at int, value float64) {
	line := append(h.w.AvailableBuffer(), series...)
	line = strconv.AppendFloat(append(line, ' '), value, 'g', -1, 64)
	line = strconv.AppendInt(append(line, ' '), int64(end-hour+at), 10)
	_, _ = h.w.Write(append(line, '\n')) // Flush reports an error
}

func (h *history) constant(series string, value float64) { h.between(series, 0, 0, value) }

func (h *history) between(series string, from, until int, value float64) {
	for at := cmp.Or(from, h.begin); at <= cmp.Or(until, hour); at += h.interval {
		h.sample(series, at, value)
	}
}

// A moment is a process's state at one reading, in bytes.
type moment struct {
	started, uptime, live, goal, cycles, pace, allocated, goroutines float64
}

func (h *history) add(p process) {
	gogc, limit := cmp.Or(p.gogc, 100), cmp.Or(p.limit*mib, math.MaxInt64)
	from, age := cmp.Or(p.from, h.begin), float64(day)
	if p.from != 0 {
		age = 5
	}
	m := moment{started: float64(end-hour+from) - age}
	for at := from; at <= cmp.Or(p.until, hour); at += h.interval {
		uptime := age + float64(at-from)
		m.live = (p.live + p.leak*float64(at-from)) * mib * p.heapShape.or(1, float64(at), uptime)
		if at == p.spikeAt && at > 0 {
			m.live *= 4
		}
		rate := p.rate * mib * p.rateShape.or(1, float64(at), uptime)
		m.goal = max(min(m.live*(1+gogc/100), 0.95*limit-4*mib), 1.01*m.live)
		m.pace, m.goroutines = rate/(m.goal-m.live), math.Round(p.goroutines.or(40, float64(at), uptime))
		m.cycles, m.allocated, m.uptime = m.cycles+m.pace*(uptime-m.uptime), m.allocated+rate*(uptime-m.uptime), uptime
		set := func(name, labels string, value float64) {
			if at == p.nanAt && at > 0 {
				value = math.NaN()
			}
			h.sample(name+"{"+labels+p.labels+"}", at, value)
		}
		if p.exporter >= otel {
			p.setOtel(m, set)
		}
		if p.exporter < otel || p.exporter == both {
			p.setClient(m, set)
		}
	}
}

func (p process) setClient(m moment, set func(name, labels string, value float64)) {
	pause := cmp.Or(p.pause, 1e-4)
	values := map[string]float64{
		"go_gc_duration_seconds_count": math.Floor(m.cycles), "go_gc_duration_seconds_sum": m.cycles * pause,
		"go_memstats_last_gc_time_seconds": m.started + max(1, m.uptime-0.5/m.pace), "go_goroutines": m.goroutines,
		"process_start_time_seconds": m.started, "process_cpu_seconds_total": m.uptime * 0.15,
		"process_resident_memory_bytes": 1.04*m.goal + (12+p.files)*mib,
	}
	set("go_gc_duration_seconds", `quantile="1",`, 2*pause)
	if strings.Contains(p.labels, ",version=") {
		set("go_info", `exported_version="go1.24.1",`, 1)
	} else {
		set("go_info", `version="go1.24.1",`, 1)
	}
	if p.exporter != oldClient {
		maps.Copy(values, map[string]float64{
			"go_gc_gogc_percent": cmp.Or(p.gogc, 100), "go_gc_gomemlimit_bytes": cmp.Or(p.limit*mib, math.MaxInt64),
			"go_sched_gomaxprocs_threads": 2,
		})
	}
	if p.exporter == runtimeOnly {
		maps.Copy(values, map[string]float64{
			"go_gc_heap_allocs_bytes_total": m.allocated, "go_gc_heap_goal_bytes": m.goal,
			"go_gc_heap_live_bytes":    m.live,
			"gctriage_governor_active": 1, "gctriage_governor_budget_bytes": 768 * mib,
		})
	} else {
		maps.Copy(values, map[string]float64{
			"go_memstats_alloc_bytes_total": m.allocated, "go_memstats_next_gc_bytes": m.goal,
			"go_memstats_heap_alloc_bytes": (m.live + m.goal) / 2, "go_memstats_heap_objects": m.live / 256,
			"go_memstats_heap_idle_bytes": (m.goal - m.live) / 2, "go_memstats_heap_released_bytes": 0,
			"go_memstats_stack_inuse_bytes": mib / 2, "go_memstats_sys_bytes": 1.04*m.goal + 4*mib,
		})
	}
	for name, value := range values {
		set(name, "", value)
	}
}

func (p process) setOtel(m moment, set func(name, labels string, value float64)) {
	const scope = `otel_scope_name="runtime",otel_scope_version="1",`
	if p.exporter == olderOtel {
		// Readings fall anywhere between two cycles.
		heap := m.live + (m.goal-m.live)*math.Mod(m.uptime*math.Phi/7, 1)
		for name, value := range map[string]float64{
			"gc_count_total": math.Floor(m.cycles), "gc_pause_total_ns_total": m.cycles * 1e5,
			"goroutines":           m.goroutines,
			"mem_heap_alloc_bytes": heap, "mem_heap_inuse_bytes": heap, "mem_heap_idle_bytes": m.goal - heap,
			"mem_heap_released_bytes": 0, "mem_heap_objects": heap / 256,
		} {
			set("process_runtime_go_"+name, scope, value)
		}
		return
	}
	set("go_memory_used_bytes", scope+`go_memory_type="stack",`, mib/2)
	set("go_memory_used_bytes", scope+`go_memory_type="other",`, 1.04*m.goal+4*mib)
	for name, value := range map[string]float64{
		"go_memory_allocated_bytes_total": m.allocated, "go_memory_allocations_total": m.allocated / 256,
		"go_memory_gc_goal_bytes": m.goal, "go_config_gogc_percent": 100, "go_goroutine_count": m.goroutines,
		"go_processor_limit": 2,
	} {
		set(name, scope, value)
	}
}

// close returns the file's path.
func (h *history) close() string {
	fmt.Fprintln(h.w, "# EOF")
	if err := cmp.Or(h.w.Flush(), h.file.Close()); err != nil {
		h.t.Fatal(err)
	}
	return h.file.Name()
}
