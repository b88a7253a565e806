//go:build linux

// Package capture_test leaves watch alone with a service, and then reads only the folder.
package capture_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

type finding struct{ Rule, Message string }

type process struct {
	Verdict  string
	Findings []finding
	Captures []struct{ Reasons []struct{ Trigger string } }
	Summary  map[string]*struct{ Value float64 }
}

func (p process) message(rule string) string {
	if i := slices.IndexFunc(p.Findings, func(f finding) bool { return f.Rule == rule }); i >= 0 {
		return p.Findings[i].Message
	}
	return ""
}

func (p process) triggers() (all []string) {
	for _, c := range p.Captures {
		for _, reason := range c.Reasons {
			all = append(all, reason.Trigger)
		}
	}
	return all
}

// A watch runs until stop, which returns what it printed on standard error.
type watch struct {
	gctriage, folder string
	stop             func() string
}

// A watch needs this long to learn what is usual.
const baseline = 7 * time.Second

func startWatch(t *testing.T, gctriage string, args ...string) watch {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "incidents")
	var stderr strings.Builder
	cmd := exec.Command(gctriage, append([]string{"watch", "--capture", folder}, args...)...)
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stop := func() string {
		// Both fail for a watch that has been stopped already.
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
		return stderr.String()
	}
	t.Cleanup(func() { t.Log(stop()) })
	return watch{gctriage, folder, stop}
}

func (w watch) files(pattern string) []string {
	files, _ := filepath.Glob(filepath.Join(w.folder, pattern))
	return files
}

func (w watch) analyze(t *testing.T) process {
	t.Helper()
	out := harness.Output(t, w.gctriage, "analyze", "--format=json", w.folder)
	var report struct{ Processes []process }
	if err := json.Unmarshal(out, &report); err != nil || len(report.Processes) != 1 {
		t.Fatalf("got %v, want a report on one process:\n%s", err, out)
	}
	return report.Processes[0]
}

func TestCaptures(t *testing.T) {
	gctriage, service := harness.Gctriage(t), harness.Build(t, "github.com/gctriage/gctriage/e2e/capture/service")
	serve := func(t *testing.T, args ...string) (url string) {
		address := harness.FreeAddress(t)
		cmd := exec.Command(service, append(args, "-listen", address)...)
		cmd.Env = append(os.Environ(), "GOGC=800")
		harness.Serve(t, cmd, address)
		return "http://" + address
	}

	t.Run("a leak that is killed", func(t *testing.T) {
		t.Parallel()
		address, name := harness.FreeAddress(t), fmt.Sprintf("gctriage-capture-%d", os.Getpid())
		image := harness.Image(t, service)
		t.Cleanup(func() { harness.Output(t, "docker", "rm", "--force", name) })
		harness.Serve(t, exec.Command("docker", "run", "--name", name, "--network=host", "--memory=128m",
			"--memory-swap=128m",
			fmt.Sprintf("--user=%d", os.Getuid()), "--env=GOGC=25", image, "/service", "-listen", address), address)
		pid := strings.TrimSpace(string(harness.Output(t, "docker", "inspect", "--format={{.State.Pid}}", name)))
		byURL := startWatch(t, gctriage, "--memory=128MiB", address)
		byBoth := startWatch(t, gctriage, "--pid", pid, address)
		harness.Get(t, "http://"+address+"/leak")
		harness.Output(t, "docker", "wait", name)

		for _, w := range []watch{byURL, byBoth} {
			harness.Eventually(t, "capture", time.Minute, func() bool { return w.files("*-last.zip") != nil })
			w.stop()
			p := w.analyze(t)
			budget := p.Summary["memory_budget_bytes"]
			if p.Verdict != "critical" || !strings.Contains(p.message("heap-growth"), "main.logIn") ||
				budget == nil || budget.Value != 128<<20 || !slices.Contains(p.triggers(), "memory") {
				t.Errorf("got %+v with the budget %v, want the leaking line, the budget and a capture near it", p,
					budget)
			}
			if w.folder == byBoth.folder && p.message("out-of-memory") == "" {
				t.Errorf("got %+v, want the kill", p.Findings)
			}
		}
	})

	t.Run("a stall that passes, and a healthy service", func(t *testing.T) {
		t.Parallel()
		stalling := serve(t)
		healthy := startWatch(t, gctriage, "--memory=1GiB", serve(t, "-every=200ms"))
		w := startWatch(t, gctriage, "--window=10s", stalling)
		time.Sleep(baseline)
		harness.Get(t, stalling+"/stall")
		time.Sleep(14 * time.Second)

		said, p := w.stop(), w.analyze(t)
		if !strings.Contains(said, "Saved "+w.folder) || !strings.Contains(p.message("other-latency"), "main.work") {
			t.Errorf("got %+v, want the wait for the lock", p)
		}
		if healthy.stop(); healthy.files("*") != nil {
			t.Errorf("a healthy service gave %q", healthy.files("*"))
		}
	})
}
