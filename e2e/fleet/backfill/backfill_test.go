// Package backfill_test runs fleet against Prometheus and VictoriaMetrics with a made-up history,
// whose right answers are known.
package backfill_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/e2e/fleet/internal/server"
	"github.com/gctriage/gctriage/e2e/internal/harness"
)

const awkward = "a\"b\\c|.*}\n=1"

func fleetArgs(prometheus string, flags ...string) []string {
	return append([]string{"fleet", "--prometheus", prometheus, "--at", fmt.Sprint(end), "--format", "json"}, flags...)
}

func awkwardFleet(t *testing.T) string {
	h := newHistory(t, hour, 30)
	add := func(job string, instance int, p process) {
		p.labels = fmt.Sprintf(`job=%q,instance="%d"`, job, instance) + p.labels
		h.add(p)
	}
	churn, calm := process{live: 10, rate: 100}, process{live: 50, rate: 1}
	for i := range 5 {
		add("plain", i, churn)
		add("old-client", i, process{live: 10, rate: 100, exporter: oldClient})
		add("nan", i, process{live: 10, rate: 100, nanAt: hour - 120*i})
		add("churned", i, process{live: 10, rate: 100, from: 720*i + 30, until: 720 * (i + 1)})
		for _, job := range []string{"one-large", "one-spike"} {
			add(job, i, churn)
		}
		add("one-slow", i, calm)
		add("leader", i, churn)
		add("one-leak", i, process{live: 100, rate: 5})
		add("one-thrash", i, process{live: 100, rate: 10, limit: 256})
	}
	add("leader", 9, process{live: 60, rate: 1})
	add("one-large", 9, process{live: 60, rate: 100})
	add("one-spike", 9, process{live: 10, rate: 100, spikeAt: 1830})
	add("one-slow", 9, process{live: 45, rate: 1, pause: 0.03})
	add("one-leak", 9, process{live: 20, rate: 5, leak: 0.02})
	add("one-thrash", 9, process{live: 235, rate: 10, limit: 256})
	add("reset", 0, process{live: 10, rate: 100, until: 1500})
	add("reset", 0, process{live: 10, rate: 100, from: 1560})
	add("retuned", 0, process{live: 10, rate: 100, until: 3000})
	add("retuned", 0, process{live: 10, rate: 100, from: 3030, gogc: 3200})
	add("off", 0, process{live: 50, rate: 10, gogc: math.MaxUint64, limit: 512})
	add("governed", 0, process{live: 10, rate: 100, exporter: runtimeOnly})
	add(awkward, 0, calm)

	pod := func(name, container string) string {
		return fmt.Sprintf(`namespace="shop",pod=%q,container=%q`, name, container)
	}
	for name, limit := range map[string]float64{"state": 400, "tight": 34} {
		add(name, 0, process{live: 10, rate: 100, labels: "," + pod(name, "app")})
		h.constant(`kube_pod_container_resource_limits{resource="memory",`+pod(name, "app")+"}", limit*mib)
		h.constant(`kube_pod_container_resource_limits{resource="cpu",`+pod(name, "app")+"}", 2)
		h.constant(`kube_pod_container_resource_limits{resource="memory",`+pod(name, "log")+"}", 20*mib)
	}
	add("advisor", 0, process{live: 10, rate: 100,
		labels: `,kubernetes_namespace="shop",kubernetes_pod_name="advisor"`})
	for container, limit := range map[string]float64{"": 500, "POD": 0, "istio-proxy": 128, "log": 20, "server": 300} {
		h.constant("container_spec_memory_limit_bytes{"+pod("advisor", container)+"}", limit*mib)
	}
	return h.close()
}

// onEachServer tries a history on Prometheus, and on a VictoriaMetrics whose limits force every kind of split.
func onEachServer(t *testing.T, history string, try func(t *testing.T, url string)) {
	t.Run("Prometheus", func(t *testing.T) { try(t, server.Backfilled(t, history)) })
	t.Run("VictoriaMetrics", func(t *testing.T) {
		try(t, server.Victoria(t, history, "-search.maxUniqueTimeseries=30", "-search.maxQueryLen=1500"))
	})
}

func TestAwkwardFleet(t *testing.T) {
	gctriage, history := harness.Gctriage(t), awkwardFleet(t)
	onEachServer(t, history, func(t *testing.T, url string) { checkAwkwardFleet(t, gctriage, url) })
	t.Run("sample limit", func(t *testing.T) {
		report := func(flags ...string) server.Report {
			url := server.Backfilled(t, history, flags...)
			return server.Parse(t, harness.Output(t, gctriage, fleetArgs(url, "--memory", "1GiB")...))
		}
		whole, parts := report(), report("--query.max-samples=5000")
		if !strings.Contains(strings.Join(parts.Notes, " "), "in parts") {
			t.Errorf("got notes %q, want one on the limit", parts.Notes)
		}
		for _, want := range whole.Processes {
			got := parts.Service(t, want.Name)
			if !reflect.DeepEqual(got.Recommendation, want.Recommendation) || !slices.Equal(got.Risks, want.Risks) {
				t.Errorf("%q: got %+v under the limit, want %+v", want.Name, got, want)
			}
		}
	})
}

func checkAwkwardFleet(t *testing.T, gctriage, prometheus string) {
	report := server.Parse(t, harness.Output(t, gctriage, fleetArgs(prometheus, "--memory", "1GiB")...))
	near := func(name, key string, want float64) {
		t.Helper()
		if got := report.Service(t, name).Summary[key]; got == nil || math.Abs(got.Value-want) > 0.1*math.Abs(want) {
			t.Errorf("%s: got %s %+v, want %g", name, key, got, want)
		}
	}

	single := report.Service(t, "reset").CoresSaved
	if single == nil {
		t.Fatalf("got %+v, want a gain", report.Service(t, "reset"))
	}
	for name, instances := range map[string]int{"plain": 5, "old-client": 5, "nan": 5, "churned": 1, "reset": 1} {
		near(name, "cycle_interval_seconds", 0.1)
		near(name, "allocation_bytes_per_second", 100*mib)
		s, one := report.Service(t, name), single.Value
		if s.Instances != instances || len(s.Outliers) > 0 || s.CoresSaved == nil ||
			math.Abs(s.CoresSaved.Value/one/float64(instances)-1) > 0.15 {
			t.Errorf("%s: got %d instances, outliers %v and %+v cores saved; want %d, none and %g each", name,
				s.Instances, s.Outliers, s.CoresSaved, instances, one)
		}
	}
	for name, live := range map[string]float64{"one-large": 60 * mib, "leader": 60 * mib, "one-spike": 40 * mib} {
		near(name, "live_heap_peak_bytes", live)
		s := report.Service(t, name)
		if len(s.Outliers) != 1 || s.Outliers[0].Instance != "9" {
			t.Errorf("%s: got outliers %v, want instance 9", name, s.Outliers)
		}
		if r := s.Recommendation; r == nil || r.PeakRSS.High < min(live*(1+float64(r.GOGC)/100), float64(r.Limit)) ||
			r.PeakRSS.High > 1024*mib {
			t.Errorf("%s: got %+v, want a setting sized for a live heap of %g", name, r, live)
		}
	}
	risks := map[string][]string{"one-leak": {"heap-growth"}, "one-thrash": {"limit-thrash"}, "tight": {"oom-risk"}}
	for _, s := range report.Processes {
		if !slices.Equal(s.Risks, risks[s.Name]) || strings.HasPrefix(s.Name, "one-") && len(s.Risks) > 0 &&
			s.Instance != "9" {
			t.Errorf("%s: got risks %q on instance %s, want %q", s.Name, s.Risks, s.Instance, risks[s.Name])
		}
	}
	for name, budget := range map[string]float64{"state": 400, "tight": 34, "advisor": 300, "governed": 768,
		"plain": 1024} {
		near(name, "memory_budget_bytes", budget*mib)
	}
	if s := report.Service(t, "one-slow"); !s.Found("long-pause") || s.Instance != "9" {
		t.Errorf("one-slow: got %v on instance %s, want long-pause on 9", s.Findings, s.Instance)
	}
	near("off", "gogc", -1)
	near("retuned", "gogc", 3200)
	near("retuned", "live_heap_peak_bytes", 10*mib)
	near("governed", "allocation_bytes_per_second", 100*mib)
	for _, name := range []string{"off", "retuned", "governed", awkward} {
		if s := report.Service(t, name); s.Recommendation != nil {
			t.Errorf("%q: got %+v, want no setting", name, s.Recommendation)
		}
	}

	t.Run("selectors", func(t *testing.T) {
		for want, flags := range map[string][]string{
			awkward:     {"--match", fmt.Sprintf("{job=%q}", awkward)},
			"shop/app":  {"--match", `container="app"`, "--by", "namespace,container"},
			"advisor":   {"--match", "job=~advisor|state", "--match", "container!=app"},
			"state/app": {"--match", "job=state", "--by", "pod,container"},
		} {
			if got := server.Parse(t, harness.Output(t, gctriage,
				fleetArgs(prometheus, flags...)...)).Processes; len(got) != 1 || got[0].Name != want {
				t.Errorf("%q: got %+v, want only %q", flags, got, want)
			}
		}
	})

	t.Run("an hour of data in a week", func(t *testing.T) {
		week := server.Parse(t, harness.Output(t, gctriage,
			fleetArgs(prometheus, "--window", "7d", "--at", fmt.Sprint(end+hour))...))
		if !week.Service(t, "plain").Found("small-heap-churn") || !week.Service(t, "one-leak").Found("heap-growth") {
			t.Errorf("got %+v, want the churn and the leak", week.Processes)
		}
	})
}
