package backfill_test

import (
	"bufio"
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

const (
	mib = 1 << 20
	// The history is the hour before end, which lies within one storage block.
	end, hour = 1_767_232_000, 3600
)

// A process is a steady Go program, as its metrics would show it. Times are
// seconds into the hour, sizes are MiB.
type process struct {
	labels      string
	from, until int // until is the hour's end if 0
	live, rate  float64
	leak        float64 // a second
	spikeAt     int     // the one reading at which the live heap is four times as large
	gogc, limit float64 // 100 and none if 0
	pause       float64 // a cycle's, 100 µs if 0
	oldClient   bool
	runtimeOnly bool // the names of the governor's handler
	nanAt       int
}

// A history is OpenMetrics text, which promtool turns into storage blocks.
type history struct {
	t        *testing.T
	file     *os.File
	w        *bufio.Writer
	interval int
}

func newHistory(t *testing.T, interval int) *history {
	file, err := os.Create(filepath.Join(t.TempDir(), "history.txt"))
	if err != nil {
		t.Fatal(err)
	}
	return &history{t, file, bufio.NewWriter(file), interval}
}

func (h *history) sample(series string, at int, value float64) {
	line := append(h.w.AvailableBuffer(), series...)
	line = strconv.AppendFloat(append(line, ' '), value, 'g', -1, 64)
	line = strconv.AppendInt(append(line, ' '), int64(end-hour+at), 10)
	_, _ = h.w.Write(append(line, '\n')) // Flush reports an error
}

func (h *history) constant(series string, value float64) {
	for at := 0; at <= hour; at += h.interval {
		h.sample(series, at, value)
	}
}

func (h *history) add(p process) {
	gogc, limit := cmp.Or(p.gogc, 100), cmp.Or(p.limit*mib, math.MaxInt64)
	age := 86400.0
	if p.from > 0 {
		age = 5
	}
	started := float64(end-hour+p.from) - age
	var cycles float64
	for at := p.from; at <= cmp.Or(p.until, hour); at += h.interval {
		live := (p.live + p.leak*float64(at-p.from)) * mib
		if at == p.spikeAt && at > 0 {
			live *= 4
		}
		goal := max(min(live*(1+gogc/100), 0.95*limit-4*mib), 1.01*live)
		uptime, pace := age+float64(at-p.from), p.rate*mib/(goal-live)
		cycles = cmp.Or(cycles, pace*(age-float64(h.interval))) + pace*float64(h.interval)
		set := func(name string, value float64) {
			if at == p.nanAt && at > 0 {
				value = math.NaN()
			}
			h.sample(name+"{"+p.labels+"}", at, value)
		}
		set("go_gc_duration_seconds_count", math.Floor(cycles))
		set("go_gc_duration_seconds_sum", cycles*cmp.Or(p.pause, 1e-4))
		set("go_memstats_last_gc_time_seconds", started+uptime-0.5/pace)
		set("process_start_time_seconds", started)
		set("process_cpu_seconds_total", uptime*0.15)
		set("process_resident_memory_bytes", 1.04*goal+12*mib)
		h.sample(`go_gc_duration_seconds{quantile="1",`+p.labels+"}", at, 2*cmp.Or(p.pause, 1e-4))
		h.sample(`go_info{version="go1.24.1",`+p.labels+"}", at, 1)
		if !p.oldClient {
			set("go_gc_gogc_percent", gogc)
			set("go_gc_gomemlimit_bytes", limit)
			set("go_sched_gomaxprocs_threads", 2)
		}
		if p.runtimeOnly {
			set("go_gc_heap_allocs_bytes_total", uptime*p.rate*mib)
			set("go_gc_heap_goal_bytes", goal)
			set("go_gc_heap_live_bytes", live)
			set("gctriage_governor_active", 1)
			set("gctriage_governor_budget_bytes", 768*mib)
			continue
		}
		set("go_memstats_alloc_bytes_total", uptime*p.rate*mib)
		set("go_memstats_next_gc_bytes", goal)
		set("go_memstats_heap_alloc_bytes", (live+goal)/2)
		set("go_memstats_heap_objects", live/256)
		set("go_memstats_heap_idle_bytes", (goal-live)/2)
		set("go_memstats_heap_released_bytes", 0)
		set("go_memstats_stack_inuse_bytes", mib/2)
		set("go_memstats_sys_bytes", 1.04*goal+4*mib)
	}
}

// store returns a data directory for Prometheus.
func (h *history) store() string {
	fmt.Fprintln(h.w, "# EOF")
	if err := cmp.Or(h.w.Flush(), h.file.Close()); err != nil {
		h.t.Fatal(err)
	}
	dir := h.t.TempDir()
	harness.Output(h.t, harness.Require(h.t, "promtool"), "tsdb", "create-blocks-from", "openmetrics", "--quiet", h.file.Name(), dir)
	return dir
}
