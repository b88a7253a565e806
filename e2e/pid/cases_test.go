//go:build linux

package pid_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

// testLeaks observes side by side, since each case takes many seconds and little CPU.
func (s suite) testLeaks(t *testing.T) {
	t.Parallel()
	serve := func(leak string) (cmd *exec.Cmd, address string) {
		address = harness.FreeAddress(t)
		cmd = exec.Command(s.leaky, "-listen", address, "-leak", leak)
		harness.Serve(t, cmd, address)
		return cmd, address
	}
	heap, _ := serve("heap")
	goroutines, _ := serve("goroutines")
	sound, address := serve("nothing")
	bundle := filepath.Join(t.TempDir(), "watch.zip")
	cases := []struct {
		target         *exec.Cmd
		args           []string
		rule, function string
		finish         func() report
	}{
		{target: heap, args: []string{"analyze"}, rule: "heap-growth", function: "main.logIn"},
		{target: goroutines, args: []string{"analyze"}, rule: "goroutine-leak", function: "main.awaitReply"},
		{
			target: goroutines, args: []string{"watch", "--window=20s"},
			rule: "goroutine-leak", function: "main.awaitReply",
		},
		{target: sound, args: []string{"analyze"}},
		{target: sound, args: []string{"analyze", address}},
		{target: sound, args: []string{"watch", address, "--save", bundle}},
	}
	for i, c := range cases {
		cases[i].finish = s.begin(t, append(c.args, "--memory=1GiB", "--duration=15s", pidFlag(c.target))...)
	}
	for _, c := range cases {
		r := c.finish()
		r.want(t, map[string]float64{"gogc": 100, "memory_limit_bytes": -1})
		if r.Summary["file_rss_bytes"] == nil || r.Summary["mark_cpu_seconds"] == nil || len(r.Sites) == 0 {
			t.Errorf("%q: got no files, no mark CPU or no sites: %+v", c.args, r)
		}
		for _, rule := range []string{"heap-growth", "goroutine-leak"} {
			f := r.finding(rule)
			if rule != c.rule && f.Rule != "" || rule == c.rule && !strings.Contains(f.Message, c.function) {
				t.Errorf("%q: got %+v, want %q in %q and no other leak", c.args, r.Findings, c.rule, c.function)
			}
		}
		next := fmt.Sprint("gctriage heap ", c.target.Process.Pid)
		if c.rule != "" && !strings.Contains(r.finding(c.rule).Advice, next) {
			t.Errorf("%q: got the advice %q, want %q", c.args, r.finding(c.rule).Advice, next)
		}
	}
	s.report(t, "analyze", bundle).want(t, map[string]float64{"gogc": 100})
}

func (s suite) testEnds(t *testing.T) {
	for _, command := range []string{"analyze", "watch"} {
		// This test is the parent, and collects neither until the report has come.
		exiting := start(t, s.service)
		finish := s.begin(t, command, "--duration=1m", pidFlag(exiting.Cmd))
		exiting.input.Close()
		r := finish()
		r.want(t, map[string]float64{"gogc": 150})
		r.wantNote(t, "exit status 3")

		killed := start(t, s.service)
		finish = s.begin(t, command, "--duration=1m", pidFlag(killed.Cmd))
		if err := killed.Process.Signal(syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
		r = finish()
		if !strings.Contains(r.Headline, "SIGKILL") || r.finding("out-of-memory").Rule != "" || r.Verdict == "healthy" {
			t.Errorf("%s: got %+v, want a kill that is not for memory", command, r)
		}
	}
}

func (s suite) testRefusals(t *testing.T) {
	shell := start(t, "sh", "-c", "echo {}; read line")
	other, address := start(t, s.service), harness.FreeAddress(t)
	harness.Serve(t, exec.Command(s.leaky, "-listen", address), address)
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"analyze", pidFlag(shell.Cmd)}, "is not a Go program"},
		{[]string{"analyze", "--duration=1s", pidFlag(other.Cmd), address}, "not the process that serves"},
		{[]string{"watch", "--duration=1s", pidFlag(other.Cmd), address}, "not the process that serves"},
		{[]string{"analyze", "--pid=2147483647"}, "there is no process"},
	} {
		cmd := exec.Command(s.gctriage, c.args...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), c.want) {
			t.Errorf("%q: got %v and %s, want status 2 and %q", c.args, cmd.ProcessState, out, c.want)
		}
	}

	exe, err := os.ReadFile(s.service)
	if err != nil {
		t.Fatal(err)
	}
	release := bytes.TrimSpace(harness.Output(t, "go", "env", "GOVERSION"))
	future := filepath.Join(t.TempDir(), "future")
	exe = bytes.ReplaceAll(exe, release, append([]byte("go1.99"), release[len("go1.99"):]...))
	if err := os.WriteFile(future, exe, 0o755); err != nil {
		t.Fatal(err)
	}
	r := s.report(t, "analyze", "--duration=300ms", pidFlag(start(t, future).Cmd))
	r.wantOnlySystem(t, "newer gctriage")
}

func (r report) wantOnlySystem(t *testing.T, nextStep string) {
	t.Helper()
	r.wantNote(t, nextStep)
	if r.Verdict != "unknown" || r.Summary["cycles"] != nil ||
		r.Summary["peak_rss_bytes"] == nil || r.Summary["process_cpu_seconds"] == nil {
		t.Errorf("got %+v, want no verdict and no cycles, but RSS and CPU", r)
	}
}

// testServers reads Debian's stripped builds, and compares them with their own metrics.
func (s suite) testServers(t *testing.T) {
	for name, c := range map[string]struct{ config, args string }{
		"prometheus": {"", "--config.file=config --storage.tsdb.path=data --web.listen-address=ADDRESS"},
		"caddy":      {"{\nadmin ADDRESS\n}\n", "run --adapter=caddyfile --config=config"},
	} {
		t.Run(name, func(t *testing.T) {
			address := harness.FreeAddress(t)
			args := strings.Fields(strings.ReplaceAll(c.args, "ADDRESS", address))
			cmd := exec.Command(harness.Require(t, name), args...)
			cmd.Dir = t.TempDir()
			cmd.Env = []string{"HOME=" + cmd.Dir, "GOGC=300"}
			config := strings.ReplaceAll(c.config, "ADDRESS", address)
			if err := os.WriteFile(filepath.Join(cmd.Dir, "config"), []byte(config), 0o600); err != nil {
				t.Fatal(err)
			}
			harness.Serve(t, cmd, address)
			harness.Get(t, "http://"+address+"/debug/pprof/heap?gc=1")
			r := s.report(t, "analyze", "--duration=1s", pidFlag(cmd))
			r.want(t, map[string]float64{"gogc": 300})
			metrics := harness.Get(t, "http://"+address+"/metrics")
			for key, series := range map[string]string{
				"heap_goal_bytes": "go_memstats_next_gc_bytes", "peak_rss_bytes": "process_resident_memory_bytes",
			} {
				var want float64
				_, rest, _ := strings.Cut(metrics, "\n"+series+" ")
				_, err := fmt.Sscan(rest, &want)
				if got := r.Summary[key]; err != nil || got == nil || math.Abs(got.Value-want) > want/4 {
					t.Errorf("%s: got %+v, want about %v (%v)", key, got, want, err)
				}
			}
			if len(r.Sites) == 0 {
				t.Errorf("got no sites; notes: %q", r.Notes)
			}
			// Both show one process, or there would be two reports.
			r = s.report(t, "analyze", "--duration=1s", pidFlag(cmd), "http://"+address+"/metrics")
			r.want(t, map[string]float64{"gogc": 300})
		})
	}
}
