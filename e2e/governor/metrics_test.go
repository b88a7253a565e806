// Package governor checks the governor's metrics against Prometheus's own
// libraries, and against analyze.
package governor

import (
	"encoding/json"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/governor"
)

// family is a metric's type, and the value or count of its first series.
type family struct {
	kind  string
	value float64
}

func parse(t *testing.T, handler http.Handler, target string) map[string]family {
	t.Helper()
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, target, nil))
	parser := expfmt.NewTextParser(model.LegacyValidation)
	parsed, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	families := map[string]family{}
	for name, f := range parsed {
		m := f.GetMetric()[0]
		count := m.GetHistogram().GetSampleCount() + m.GetSummary().GetSampleCount()
		families[name] = family{f.GetType().String(), m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(count)}
	}
	return families
}

func TestSeriesMatchTheGoClients(t *testing.T) {
	g, err := governor.Start(governor.Config{Budget: 8 << 30, ObserveOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	defer g.Stop()
	// With the collector off, what changes only with a cycle holds still.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	runtime.GC()

	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(collectors.WithGoCollectorRuntimeMetrics(collectors.MetricsAll)),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	theirs := parse(t, promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), "/")
	for name, got := range parse(t, governor.Handler(), "/") {
		want, ok := theirs[name]
		switch {
		case strings.HasPrefix(name, "gctriage_governor_"):
		case !ok || got.kind != want.kind:
			t.Errorf("%s: got a %s, and the client has %q", name, got.kind, want.kind)
		case name == "process_start_time_seconds" && math.Abs(got.value-want.value) > 1.5,
			still.MatchString(name) && got.value != want.value:
			t.Errorf("%s: got %v, and the client has %v", name, got.value, want.value)
		}
	}
}

var still = regexp.MustCompile(`^go_(cpu_classes|gc_cycles|gc_go|gc_duration|gc_heap_live|gc_limiter|sched_pauses|sched_gomaxprocs)`)

func TestOmittingDefaultsLeavesNoOverlap(t *testing.T) {
	defaults, rest := parse(t, promhttp.Handler(), "/"), parse(t, governor.Handler(), "/?defaults=omit")
	for name := range parse(t, governor.Handler(), "/") {
		_, isDefault := defaults[name]
		if _, kept := rest[name]; kept == isDefault {
			t.Errorf("%s: kept %t, and among the client's defaults %t", name, kept, isDefault)
		}
	}
}

func TestAnalyzeNeedsOnlyTheHandler(t *testing.T) {
	gctriage, address := harness.Gctriage(t), harness.FreeAddress(t)
	service := exec.Command(harness.Build(t, "github.com/gctriage/gctriage/e2e/docker/service"), "-live=32", "-listen="+address)
	service.Env = append(os.Environ(), "GCTRIAGE_MEMORY=512MiB", "GOGC=", "GOMEMLIMIT=")
	harness.Serve(t, service, address)

	for _, url := range []string{"http://" + address, "http://" + address + "/debug/gctriage/metrics"} {
		text := harness.Output(t, gctriage, "analyze", "--format=json", "--duration=3s", url)
		var report struct {
			Processes []struct {
				Summary map[string]*struct{ Value float64 }
			}
		}
		if err := json.Unmarshal(text, &report); err != nil || len(report.Processes) != 1 {
			t.Fatalf("%s: got %v, want a report on one process:\n%s", url, err, text)
		}
		for key, want := range map[string][2]float64{
			"cycles":              {1, 1000},
			"mark_cpu_seconds":    {1e-4, 60},
			"gc_capacity_share":   {1e-5, 1},
			"gc_used_cpu_share":   {1e-4, 1},
			"pause_max_seconds":   {1e-6, 10},
			"live_heap_bytes":     {16 << 20, 96 << 20},
			"peak_rss_bytes":      {32 << 20, 512 << 20},
			"gogc":                {100, 2000},
			"memory_limit_bytes":  {400 << 20, 461 << 20},
			"memory_budget_bytes": {512 << 20, 512 << 20},
		} {
			if got := report.Processes[0].Summary[key]; got == nil || got.Value < want[0] || got.Value > want[1] {
				t.Errorf("%s: %s is %+v, want %v to %v", url, key, got, want[0], want[1])
			}
		}
		if !strings.Contains(string(text), "The governor controls this process") {
			t.Errorf("%s: the report does not know of the governor:\n%s", url, text)
		}
	}
}
