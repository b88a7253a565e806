//go:build linux

package heap_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/e2e/planted"
)

// heapArgs allow a long stop, so that a busy machine causes no refusal.
var heapArgs = []string{"heap", "--format=json", "--max-stop=1m"}

// The heaps here need a small part of either, so more is a loop or a size taken on trust.
const (
	patience   = time.Minute
	mostMemory = 1 << 30
)

// crash matches the stack that Go prints. Its exit status is 2, as for a refusal.
var crash = regexp.MustCompile(`(?m)^(panic: |fatal error: |goroutine \d+ .*\[)`)

func build(t *testing.T, b planted.Build) string {
	t.Helper()
	exe := filepath.Join(t.TempDir(), "planted")
	if err := b.To(exe); err != nil {
		t.Fatal(err)
	}
	return exe
}

func start(t *testing.T, cmd *exec.Cmd) *planted.Process {
	t.Helper()
	p, err := planted.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func pid(p *planted.Process) string { return strconv.Itoa(p.Cmd.Process.Pid) }

// An outcome is how a run ended.
type outcome struct {
	status         int
	stdout, stderr string
}

// launch starts a command. Waiting for it fails the test if it crashes, hangs or takes too much memory.
func launch(t *testing.T, command ...string) (wait func() outcome) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	var stdout, stderr strings.Builder
	// The limit, in KiB, saves the machine from a runaway.
	limited := fmt.Sprintf(`ulimit -d %d && exec "$@"`, 4*mostMemory>>10)
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", limited, "sh"}, command...)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return func() outcome {
		t.Helper()
		if err := cmd.Wait(); !cmd.ProcessState.Exited() || crash.MatchString(stderr.String()) {
			t.Fatalf("%q: %v (%v)\n%.3000s", command, err, ctx.Err(), &stderr)
		}
		if rss := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10; rss > mostMemory {
			t.Errorf("%q took %d MiB", command, rss>>20)
		}
		return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	}
}

// command is gctriage heap. Of a flag that is given twice, the later counts.
func (s suite) command(args ...string) []string {
	return append(append([]string{s.gctriage}, heapArgs...), args...)
}

func (s suite) heap(t *testing.T, args ...string) outcome {
	t.Helper()
	return launch(t, s.command(args...)...)()
}

func (s suite) report(t *testing.T, args ...string) planted.Report {
	t.Helper()
	return s.heap(t, args...).report(t)
}

func (o outcome) report(t *testing.T) (r planted.Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), &r); err != nil || o.status != 0 {
		t.Fatalf("got exit status %d and %v, want a report:\n%s", o.status, err, o.stderr)
	}
	return r
}

// wantRefusal expects no report, and an error that matches each pattern.
func (o outcome) wantRefusal(t *testing.T, patterns ...string) {
	t.Helper()
	messages := strings.Split(o.stderr, "gctriage: ")
	message := messages[len(messages)-1]
	t.Log(message)
	if o.status != 2 || o.stdout != "" || len(messages) == 1 {
		t.Fatalf("got exit status %d, %.200q and %q; want 2 and only an error", o.status, o.stdout, o.stderr)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(message) {
			t.Errorf("got the error %q, want %q in it", message, pattern)
		}
	}
}

// field reads a line of /proc/PID/status, or that of a thread for "PID/task/TID". It is empty once that has ended.
func field(task, name string) string {
	text, _ := os.ReadFile("/proc/" + task + "/status")
	_, rest, _ := strings.Cut(string(text), "\n"+name+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// threads counts a process's threads by the letter of their state.
func threads(p *planted.Process) (count int, states map[string]int) {
	states = map[string]int{}
	tasks, _ := os.ReadDir("/proc/" + pid(p) + "/task")
	for _, task := range tasks {
		letter, _, _ := strings.Cut(field(pid(p)+"/task/"+task.Name(), "State"), " ")
		states[letter]++
	}
	return len(tasks), states
}

func wantRunning(t *testing.T, p *planted.Process) {
	t.Helper()
	if _, err := p.Status(); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "release of every thread", patience, func() bool {
		_, states := threads(p)
		return states["t"]+states["T"] == 0 && field(pid(p), "TracerPid") == "0"
	})
}

// watchStops tells whether a process has been stopped since, however briefly. That wakes
// its first thread, which otherwise sleeps for good.
func watchStops(t *testing.T, p *planted.Process) (stopped func() bool) {
	t.Helper()
	const switches = "voluntary_ctxt_switches"
	var last string
	harness.Eventually(t, "sleeping first thread", patience, func() bool {
		before := last
		last = field(pid(p), switches)
		return last == before && strings.HasPrefix(field(pid(p), "State"), "S")
	})
	return func() bool { return field(pid(p), switches) != last }
}
