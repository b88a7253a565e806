package governor

import (
	"net/http"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"testing"
)

func scrape(t *testing.T, target string) map[string]float64 {
	t.Helper()
	series := map[string]float64{}
	for line := range strings.Lines(request(Handler(), "GET", target).Body.String()) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		cut := strings.LastIndexByte(line, ' ')
		value, err := strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64)
		if _, twice := series[line[:cut]]; err != nil || twice {
			t.Fatalf("%q is malformed or repeated", line)
		}
		series[line[:cut]] = value
	}
	return series
}

func TestMetrics(t *testing.T) {
	r := newRig(t)
	r.start(Config{GOGC: 400, MemoryLimit: 2 * gib, Budget: 10 * gib})
	runtime.GC()
	got := scrape(t, "/")
	for name, want := range map[string]float64{
		`go_info{version="` + runtime.Version() + `"}`: 1,
		"go_gc_gogc_percent":                           400,
		"go_gc_gomemlimit_bytes":                       2 << 30,
		"gctriage_governor_active":                     1,
		`gctriage_governor_mode{mode="fixed"}`:         1,
		`gctriage_governor_mode{mode="adaptive"}`:      0,
		"gctriage_governor_gogc_percent":               400,
		"gctriage_governor_memory_limit_bytes":         2 << 30,
		"gctriage_governor_budget_bytes":               10 << 30,
		"gctriage_governor_pressure":                   1,
		"gctriage_governor_adjustments_total":          2,
		"gctriage_governor_shed_total":                 0,
	} {
		if value, ok := got[name]; !ok || value != want {
			t.Errorf("%s: got %v, present %t; want %v", name, value, ok, want)
		}
	}
	positive := []string{
		"go_cpu_classes_gc_total_cpu_seconds_total", "go_gc_heap_live_bytes", "go_gc_scan_total_bytes",
		"go_gc_cycles_forced_gc_cycles_total", "go_gc_heap_allocs_bytes_total", "go_gc_heap_goal_bytes",
		"go_sched_pauses_total_gc_seconds_count", "go_gc_duration_seconds_count", "go_memstats_last_gc_time_seconds",
	}
	if runtime.GOOS == "linux" {
		positive = append(positive, "process_cpu_seconds_total", "process_resident_memory_bytes", "process_start_time_seconds")
	}
	for _, name := range positive {
		if got[name] <= 0 {
			t.Errorf("%s: got %v, want more than 0", name, got[name])
		}
	}
}

func TestUnknownValuesAreAbsent(t *testing.T) {
	r := newRig(t)
	if got := scrape(t, "/"); got["gctriage_governor_active"] != 0 || got["go_gc_gogc_percent"] != 77 {
		t.Errorf("without a governor got %v", got)
	}
	r.start(Config{MemoryLimit: NoLimit, ObserveOnly: true})
	got := scrape(t, "/?defaults=omit")
	for _, name := range []string{"gctriage_governor_budget_bytes", "gctriage_governor_gogc_percent", "go_gc_gogc_percent", "process_cpu_seconds_total"} {
		if _, ok := got[name]; ok {
			t.Errorf("%s is present", name)
		}
	}
	if got["gctriage_governor_active"] != 0 || got["gctriage_governor_observe_only"] != 1 {
		t.Errorf("observing only, got %v", got)
	}
}

func TestHandlerIsReadOnly(t *testing.T) {
	if got := request(Handler(), "POST", "/").Code; got != http.StatusMethodNotAllowed {
		t.Errorf("POST: got status %d", got)
	}
	if got := request(Handler(), "GET", "/?defaults=no").Code; got != http.StatusBadRequest {
		t.Errorf("a wrong query: got status %d", got)
	}
}

func TestNothingStopsTheWorld(t *testing.T) {
	stops := func() (n uint64) {
		samples := []metrics.Sample{{Name: "/sched/pauses/total/other:seconds"}}
		metrics.Read(samples)
		for _, count := range samples[0].Value.Float64Histogram().Counts {
			n += count
		}
		return n
	}
	r := newRig(t)
	before := stops()
	g := r.start(Config{Budget: 10 * gib})
	step(g)
	scrape(t, "/")
	g.Stop()
	if got := stops() - before; got != 0 {
		t.Errorf("the world stopped %d times", got)
	}
}
