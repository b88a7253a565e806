//go:build linux

package cgroup2_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

const analyze = "/gctriage analyze --format=json "

type finding struct{ Rule, Message string }

// A report is what these tests read of the JSON on one process.
type report struct {
	t        *testing.T
	Summary  map[string]*struct{ Value float64 }
	Findings []finding
	Notes    []string
}

// report waits for gctriage to end.
func (p process) report(end string) report {
	p.t.Helper()
	p.wantEnd(end)
	var all struct{ Processes []report }
	if err := json.Unmarshal([]byte(p.read(p.stdout)), &all); err != nil || len(all.Processes) != 1 {
		p.t.Fatalf("got %v, want a report on one process:\n%s", err, p.read(p.stdout))
	}
	r := all.Processes[0]
	r.t = p.t
	r.t.Logf("findings %q, notes %q", r.Findings, r.Notes)
	return r
}

// observe starts gctriage outside the process's group, and returns once it is under way.
func (p process) observe(duration string) process {
	p.t.Helper()
	p.firstStatus()
	observer := newGroup(p.t).start(fmt.Sprintf("%s --pid=%d --duration=%s", analyze, p.cmd.Process.Pid, duration))
	harness.Eventually(p.t, "word from gctriage", patience, func() bool { return p.read(observer.stderr) != "" })
	return observer
}

func (r report) wantFigure(key string, want float64) {
	r.t.Helper()
	if got := r.Summary[key]; got == nil || got.Value != want {
		r.t.Errorf("%s: got %+v, want %v", key, got, want)
	}
}

func (r report) finds(rule, words string) bool {
	return slices.ContainsFunc(r.Findings, func(f finding) bool {
		return f.Rule == rule && strings.Contains(f.Message, words)
	})
}

func (r report) wantFinding(rule, words string) {
	r.t.Helper()
	if !r.finds(rule, words) {
		r.t.Errorf("no finding %s says %q", rule, words)
	}
}

func (r report) wantNote(words string, want bool) {
	r.t.Helper()
	if got := strings.Contains(strings.Join(r.Notes, "\n"), words); got != want {
		r.t.Errorf("a note says %q: got %t, want %t", words, got, want)
	}
}

func testThrottledCommand(t *testing.T) {
	g := newGroup(t, "cpu.max=25000 100000")
	r := g.startContainer(ungoverned + analyze + "-- /service -rounds=10 -rest=0").report(succeeded)
	r.wantFigure("cpu_quota_cores", 0.25)
	r.wantFinding("cpu-contention", "throttled")
}

func testThrottledProcess(t *testing.T) {
	pod := newGroup(t, delegate, "cpu.max=10000 50000")
	p := pod.child().start(ungoverned + "/service -rest=10ms")
	r := p.observe("1s").report(succeeded)
	r.wantFigure("cpu_quota_cores", 0.2)
	r.wantFinding("cpu-contention", "throttled")

	// The kernel's counters still hold the throttling from before.
	pod.set("cpu.max=200000 100000")
	r = p.observe("500ms").report(succeeded)
	r.wantFigure("cpu_quota_cores", 2)
	r.wantFigure("cpu_throttled_share", 0)
}

func testStalledProcess(t *testing.T) {
	g := newGroup(t, "memory.high=64M", "memory.max=256M")
	g.fillTmpfs(32 * mib)
	p := g.start(ungoverned + "/service -live=20 -rest=0")
	harness.Eventually(t, "stall", patience, func() bool { return g.count("memory.events", "high") > 0 })
	r := p.observe("1s").report(succeeded)
	r.wantFigure("memory_budget_bytes", 64*mib)
	r.wantNote("tmpfs and other processes took", true)
	r.wantNote("kills it only at the memory.max of 256 MiB", true)
}

// kernelsRecord analyzes what the kernel has logged since the last call.
func kernelsRecord(t *testing.T) report {
	t.Helper()
	return newGroup(t).start("sh -c 'dmesg -c | " + analyze + "-'").report(succeeded)
}

func clearKernelLog(t *testing.T) { harness.Output(t, "dmesg", "-c") }

func testKilledCommand(t *testing.T) {
	clearKernelLog(t)
	g := newGroup(t, "memory.max=192M")
	g.fillTmpfs(64 * mib)
	r := g.startContainer(ungoverned + analyze + "-- " + large).report(failed)
	r.wantFigure("memory_budget_bytes", 192*mib)
	r.wantFinding("out-of-memory", "The kernel killed it")
	r.wantNote("tmpfs and other processes took", true)

	r = kernelsRecord(t)
	r.wantFigure("memory_budget_bytes", 192*mib)
	r.wantFinding("out-of-memory", "The kernel killed service")
	r.wantFinding("out-of-memory", "tmpfs")
}

// Kubernetes sets memory.oom.group, under which the kernel logs and counts its victim twice.
func testKilledProcess(t *testing.T) {
	clearKernelLog(t)
	g := newGroup(t, "memory.max=64M", "memory.oom.group=1")
	p := g.startContainer(ungoverned + "/service -leak -rest=100ms")
	observer := p.observe("1m")
	p.wantEnd(killed)
	r := observer.report(succeeded)
	r.wantFigure("memory_budget_bytes", 64*mib)
	r.wantFigure("oom_kills", 1)
	r.wantFinding("out-of-memory", "The kernel killed it")
	r.wantNote("other processes", false) // neither killed, nor taking memory

	r = kernelsRecord(t)
	r.wantFigure("memory_budget_bytes", 64*mib)
	r.wantFinding("out-of-memory", fmt.Sprintf("The kernel killed service (pid %d)", p.cmd.Process.Pid))
}

// systemd removes a cgroup as soon as it is empty. Here it always does so before gctriage can look.
func testRemovedGroup(t *testing.T) {
	for name, forMemory := range map[string]bool{"for memory": true, "by hand": false} {
		t.Run(name, func(t *testing.T) {
			g := newGroup(t, delegate).child("memory.max=64M")
			p := g.start(ungoverned + calm)
			observer := p.observe("1m")
			must(t, observer.cmd.Process.Signal(syscall.SIGSTOP))
			if forMemory {
				g.set("memory.max=1M")
			} else {
				g.set("cgroup.kill=1")
			}
			p.wantEnd(killed)
			must(t, os.Remove(g.dir))
			must(t, observer.cmd.Process.Signal(syscall.SIGCONT))
			if got := observer.report(succeeded).finds("out-of-memory", "The kernel killed it"); got != forMemory {
				t.Errorf("a kill for memory is reported: got %t, want %t", got, forMemory)
			}
		})
	}
}
