// Package fleet_test runs fleet against Prometheus as it scrapes real processes.
package fleet_test

import (
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/e2e/fleet/internal/server"
	"github.com/gctriage/gctriage/e2e/internal/harness"
)

// growthTime is a little more than the age at which growth stops counting as warm-up.
const growthTime = 50 * time.Second

var services = map[string]struct{ env, flags string }{
	"healthy":   {"", "-live 8 -garbage 1"},
	"churning":  {"", "-live 6 -garbage 120"},
	"thrashing": {"GOMEMLIMIT=28MiB", "-live 20 -garbage 4"},
	"leaking":   {"", "-live 4 -garbage 25 -leak 0.5"},
	"rich":      {"", "-live 8 -garbage 2 -rich"},
}

func TestFleet(t *testing.T) {
	program := harness.Build(t, "github.com/gctriage/gctriage/e2e/fleet/service")
	addresses, running := map[string]string{}, map[string]*exec.Cmd{}
	start := func(name string, env ...string) {
		cmd := exec.Command(program, append(strings.Fields(services[name].flags), "-listen", addresses[name])...)
		cmd.Env = append(env, "GOMAXPROCS=1")
		harness.Serve(t, cmd, addresses[name])
		running[name] = cmd
	}
	config := "global: {scrape_interval: 1s}\nscrape_configs:\n"
	for name, s := range services {
		addresses[name] = harness.FreeAddress(t)
		start(name, strings.Fields(s.env)...)
		config += fmt.Sprintf("- {job_name: %s, static_configs: [{targets: [%q]}]}\n", name, addresses[name])
	}
	started := time.Now()
	prometheus := server.Start(t, config, t.TempDir())
	gctriage := harness.Gctriage(t) // while the history builds up
	fleet := func(flags ...string) server.Report {
		flags = append(flags, "--prometheus", prometheus, "--memory", "256MiB", "--format", "json")
		return server.Parse(t, harness.Output(t, gctriage, append([]string{"fleet"}, flags...)...))
	}
	time.Sleep(growthTime - time.Since(started))

	// The default window of an hour is far longer than this server's life.
	report := fleet()
	for name, want := range map[string][]string{"healthy": {}, "churning": {}, "thrashing": {"limit-thrash"}, "leaking": {"heap-growth"}, "rich": {}} {
		if got := report.Service(t, name).Risks; !slices.Equal(got, want) {
			t.Errorf("%s: got risks %q, want %q", name, got, want)
		}
	}
	// A busy machine can lengthen a pause, which is a fair finding.
	if s := report.Service(t, "healthy"); s.Recommendation != nil || s.Verdict != "healthy" && !s.Found("long-pause") {
		t.Errorf("healthy: got %+v", s)
	}
	if q := report.Service(t, "rich").Summary["mark_cpu_seconds"]; q == nil || q.Basis != "measured" {
		t.Errorf("rich: got mark CPU %+v, want it measured", q)
	}
	churning := report.Service(t, "churning")
	if q := churning.Summary["live_heap_bytes"]; q.Basis != "estimated" || q.Low > 6.5*(1<<20) || q.High < 6<<20 {
		t.Errorf("churning: got live heap %+v, want an estimate that holds 6 MiB", q)
	}
	advice := churning.Recommendation
	if !churning.Found("small-heap-churn") || advice == nil {
		t.Fatalf("churning: got %+v, want small-heap-churn and a setting", churning)
	}
	t.Run("dashboard", func(t *testing.T) {
		server.CheckDashboard(t, prometheus, "", func(expr string) bool { return !strings.Contains(expr, "kube_") })
	})

	// Both fail only for a process that has ended.
	_ = running["churning"].Process.Kill()
	_ = running["churning"].Wait()
	start("churning", fmt.Sprint("GOGC=", advice.GOGC), fmt.Sprint("GOMEMLIMIT=", advice.Limit))
	time.Sleep(14 * time.Second)

	seconds := churning.Summary["duration_seconds"].Value
	predicted := advice.Cycles.Value / seconds
	// Timing from cycle to cycle avoids rounding so few cycles to a window.
	rise := func(series string) string { return fmt.Sprintf(`(%s{job="churning"} - %[1]s offset 9s)`, series) }
	measured := server.Query(t, prometheus, "", rise("go_gc_duration_seconds_count")+"/"+rise("go_memstats_last_gc_time_seconds"))[0]
	t.Logf("GOGC=%d: %.2f cycles a second before, %.2f predicted, %.2f measured", advice.GOGC, churning.Summary["cycles"].Value/seconds, predicted, measured)
	if math.Abs(predicted-measured) > 0.25*measured {
		t.Errorf("predicted %.2f cycles a second, measured %.2f", predicted, measured)
	}
	// Most of the window is still the old process, which must no longer speak for the service.
	if gogc := fleet("--match", "job=churning").Service(t, "churning").Summary["gogc"].Value; gogc != float64(advice.GOGC) {
		t.Errorf("after the restart: got GOGC %v, want %d", gogc, advice.GOGC)
	}
}

func TestAlerts(t *testing.T) {
	harness.Output(t, harness.Require(t, "promtool"), "test", "rules", "../../deploy/alerts_test.yml",
		"../../deploy/alerts_days_test.yml")
}
