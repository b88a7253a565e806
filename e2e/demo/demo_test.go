// Package demo_test runs every demo. It asserts diagnoses and counts, never times.
package demo_test

import (
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

type quantity struct{ Value, Low, High float64 }

type result struct {
	Goal, Verdict, Headline string
	Diagnosis               struct {
		Findings []struct{ Rule, Message string }
	}
	Stages []struct {
		Heap struct {
			Findings []struct{ Rule, Path string }
		}
	}
	Figures []struct {
		Key       string
		Values    []*quantity
		Predicted *quantity
	}
}

func (r *result) finding(t *testing.T, rule string) string {
	t.Helper()
	for _, f := range r.Diagnosis.Findings {
		if f.Rule == rule {
			return f.Message
		}
	}
	t.Errorf("no %s among %+v", rule, r.Diagnosis.Findings)
	return ""
}

func (r *result) succeeds(t *testing.T, goal string) {
	t.Helper()
	if r.Goal != goal || r.Verdict != "better" {
		t.Errorf("for the goal %s it is %s: %s; want better for %s", r.Goal, r.Verdict, r.Headline, goal)
	}
}

func (r *result) figure(t *testing.T, key string) (values []float64, predicted *quantity) {
	t.Helper()
	for _, f := range r.Figures {
		if f.Key == key {
			for _, q := range f.Values {
				if q != nil {
					values = append(values, q.Value)
				}
			}
			return values, f.Predicted
		}
	}
	t.Fatalf("no figure %s", key)
	return nil, nil
}

func TestDemos(t *testing.T) {
	gctriage := harness.Gctriage(t)
	demo := func(t *testing.T, args ...string) (r result) {
		t.Helper()
		if err := json.Unmarshal(harness.Output(t, gctriage, append([]string{"demo", "--format", "json"},
			args...)...), &r); err != nil {
			t.Fatal(err)
		}
		return r
	}
	t.Run("quick", func(t *testing.T) {
		r := demo(t, "quick")
		r.finding(t, "small-heap-churn")
		if cycles, _ := r.figure(t, "cycles"); len(cycles) != 2 || 2*cycles[1] > cycles[0] {
			t.Fatalf("cycles %v", cycles)
		}
		if rss, predicted := r.figure(t, "peak_rss_bytes"); rss[1] > predicted.High {
			t.Errorf("RSS %v is above the predicted %+v", rss[1], predicted)
		}
	})
	t.Run("leak", func(t *testing.T) {
		r := demo(t, "leak")
		r.finding(t, "heap-growth")
		r.succeeds(t, "memory")
		const holder = "service.sessions → .byToken"
		sick, cured := r.Stages[0].Heap.Findings, r.Stages[1].Heap.Findings
		if len(sick) == 0 || sick[0].Rule != "heap-growth" || !strings.HasPrefix(sick[0].Path, holder) ||
			len(cured) > 0 {
			t.Errorf("heap finds %+v, and after the cure %+v", sick, cured)
		}
		// Each of 18,000 requests leaks 4 KiB.
		if growth, _ := r.figure(t, "growth_bytes"); growth[0] < 70<<20 || growth[0] > 80<<20 || growth[1] > 1<<20 {
			t.Errorf("growth %v", growth)
		}
	})
	// The first screen of the demo without a name.
	screen := func(t *testing.T, holder string, command ...string) {
		t.Helper()
		text := string(harness.Output(t, command[0], append(command[1:], "demo")...))
		if lines := strings.Count(text, "\n"); lines > 30 {
			t.Errorf("%d lines:\n%s", lines, text)
		}
		story := `login\.go:\d+ .* Holder ` + holder +
			`.* Before → After: BETTER\.? The leak is gone\. It uses .* less memory`
		if !regexp.MustCompile(story).MatchString(strings.Join(strings.Fields(text), " ")) {
			t.Errorf("want %q in\n%s", story, text)
		}
	}
	t.Run("no name", func(t *testing.T) { screen(t, "service.sessions → .byToken", gctriage) })
	t.Run("no name, without ptrace", func(t *testing.T) {
		strace := harness.Require(t, "strace")
		screen(t, "Not known", strace, "-f", "--seccomp-bpf", "-o", os.DevNull, "-e", "trace=ptrace",
			"-e", "inject=ptrace:error=EPERM", gctriage)
	})
	t.Run("latency", func(t *testing.T) {
		r := demo(t, "latency")
		r.finding(t, "gc-latency")
		r.succeeds(t, "latency")
		if share, _ := r.figure(t, "tail_gc_share"); share[0] < 0.8 || share[1] > 0.1 {
			t.Errorf("the collector's shares of the tails are %v", share)
		}
		if share, _ := r.figure(t, "tail_lock_share"); share[1] < 0.8 {
			t.Errorf("the lock's shares of the tails are %v", share)
		}
	})
	t.Run("allocations", func(t *testing.T) {
		r := demo(t, "allocations")
		r.succeeds(t, "cpu")
		if message := r.finding(t, "allocation-hotspot"); !strings.Contains(message, "news.go") ||
			!strings.Contains(message, "strings.ToLower") {
			t.Errorf("the hot line is not named in %q", message)
		}
		if work, _ := r.figure(t, "requests_per_cycle"); work[1] <= 1.8*work[0] {
			t.Errorf("requests per collection %v", work)
		}
	})
	t.Run("objects", func(t *testing.T) {
		r := demo(t, "objects")
		r.finding(t, "costly-mark")
		r.succeeds(t, "cpu")
		if objects, _ := r.figure(t, "heap_objects"); objects[0] < 100*objects[3] || objects[0] < 100*objects[4] {
			t.Errorf("objects %v", objects)
		}
	})
	t.Run("small-heap", func(t *testing.T) {
		r := demo(t, "small-heap")
		r.finding(t, "small-heap-churn")
		if cycles, _ := r.figure(t, "cycles"); cycles[0] < 14*cycles[4] || slices.Max(cycles) != cycles[0] {
			t.Errorf("cycles %v", cycles)
		}
	})
	t.Run("spikes", func(t *testing.T) {
		r := demo(t, "spikes")
		r.finding(t, "costly-mark")
		if work, _ := r.figure(t, "requests_per_cycle"); 2*work[1] > work[0] {
			t.Errorf("requests per collection %v", work)
		}
	})
	redis := func(t *testing.T, args ...string) {
		t.Helper()
		r := demo(t, append([]string{"redis"}, args...)...)
		r.finding(t, "allocation-hotspot")
		if objects, _ := r.figure(t, "objects_per_request"); objects[0] < 1400 || objects[2] > 2 {
			t.Errorf("objects a request %v", objects)
		}
	}
	t.Run("redis, embedded", func(t *testing.T) { redis(t) })
	t.Run("redis, real", func(t *testing.T) {
		address := harness.FreeAddress(t)
		host, port, _ := net.SplitHostPort(address)
		harness.Serve(t, exec.Command(harness.Require(t, "redis-server"), "--bind", host, "--port", port, "--save",
			"", "--dir", t.TempDir()), address)
		client := func(args ...string) string {
			return strings.TrimSpace(string(harness.Output(t, harness.Require(t, "redis-cli"), append([]string{"-h",
				host, "-p", port}, args...)...)))
		}
		client("SET", "theirs", "1")
		redis(t, "--redis", address)
		if keys := client("KEYS", "*"); keys != "theirs" {
			t.Errorf("the server holds %q afterwards", keys)
		}
	})
}
