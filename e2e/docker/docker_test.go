// Package docker tries the governor and analyze under limits that the kernel
// really enforces.
package docker

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/governor"
)

const (
	mib        = 1 << 20
	ungoverned = "--env=GCTRIAGE_GOVERNOR=off"
)

func TestDocker(t *testing.T) {
	i := buildImage(t)
	t.Run("a large heap is killed unless governed", i.testLargeHeap)
	t.Run("growing non-Go memory kills under a static limit only", i.testNonGoGrowth)
	t.Run("a resize is followed", i.testResize)
	t.Run("the gate stops a leak short of a kill", i.testGate)
	t.Run("analyze reports throttling", i.testThrottling)
	t.Run("analyze reads the json-file log", i.testJSONFileLog)
}

func (i image) testLargeHeap(t *testing.T) {
	service := []string{"/service", "-live=150", "-rounds=150"}
	i.start(t, append(memory("256m"), ungoverned), service...).wantOOMKill()

	c := i.start(t, memory("256m"), service...)
	c.wantExit("0")
	if s := c.status(); s.Budget != 256*mib || s.MemoryLimit > 231*mib || s.Pressure < governor.PressureHigh {
		t.Errorf("got %+v, want high pressure and a limit of 90%% of 256 MiB", s)
	}
	if _, log := c.logs(); strings.Count(log, "\n") != 1 || !strings.Contains(log, `budget="256 MiB"`) {
		t.Errorf("got the log %q, want one line with the budget", log)
	}
}

func (i image) testNonGoGrowth(t *testing.T) {
	service := []string{"/service", "-live=60", "-mmap=150", "-rounds=200", "-rest=20ms"}
	i.start(t, append(memory("256m"), ungoverned, "--env=GOMEMLIMIT=230MiB"), service...).wantOOMKill()

	c := i.start(t, memory("256m"), service...)
	c.wantExit("0")
	if s := c.status(); s.NonGoMemory < 135*mib || s.NonGoMemory > 165*mib || s.MemoryLimit+s.NonGoMemory > 252*mib {
		t.Errorf("got %+v, want about 150 MiB of non-Go memory, taken off the limit", s)
	}
}

func (i image) testResize(t *testing.T) {
	c := i.start(t, memory("512m"), "/service", "-live=30")
	follows := func(budget int64) {
		t.Helper()
		harness.Eventually(t, "limit that suits the budget", 30*time.Second, func() bool {
			s := c.status()
			return s.Budget == budget && s.MemoryLimit > budget*8/10 && s.MemoryLimit <= budget*9/10
		})
	}
	follows(512 * mib)
	docker(t, slices.Concat([]string{"update"}, memory("256m"), []string{c.id})...)
	follows(256 * mib)
	docker(t, slices.Concat([]string{"update"}, memory("1g"), []string{c.id})...)
	follows(1024 * mib)
}

func (i image) testGate(t *testing.T) {
	service := []string{"/service", "-live=150", "-leak", "-rounds=200", "-rest=20ms"}
	i.start(t, append(memory("256m"), "--env=GCTRIAGE_GOVERNOR=observe"), service...).wantOOMKill()

	c := i.start(t, memory("256m"), service...)
	c.wantExit("0")
	if s := c.status(); s.Shed == 0 || s.Pressure < governor.PressureHigh {
		t.Errorf("got %+v, want work shed", s)
	}
}

// process is what these tests read of analyze's report.
type process struct {
	Summary  map[string]*struct{ Value float64 }
	Findings []struct{ Rule, Message string }
}

func (c container) report() process {
	c.t.Helper()
	c.wantExit("0")
	stdout, _ := c.logs()
	var report struct{ Processes []process }
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || len(report.Processes) != 1 {
		c.t.Fatalf("got %v, want a report on one process:\n%s", err, stdout)
	}
	return report.Processes[0]
}

func (i image) testThrottling(t *testing.T) {
	throttled := func(options ...string) bool {
		c := i.start(t, append(options, ungoverned, "--tmpfs=/tmp"), "/gctriage", "analyze", "--format=json", "--", "/service", "-rounds=200", "-rest=0")
		for _, f := range c.report().Findings {
			if f.Rule == "cpu-contention" && strings.Contains(f.Message, "throttled") {
				return true
			}
		}
		return false
	}
	if !throttled("--cpus=0.2") {
		t.Error("no throttling is reported at 0.2 CPUs")
	}
	if throttled() {
		t.Error("throttling is reported without a quota")
	}
}

func (i image) testJSONFileLog(t *testing.T) {
	service := i.start(t, []string{ungoverned, "--env=GODEBUG=gctrace=1"}, "/service", "-rounds=100", "-rest=0")
	service.wantExit("0")
	_, stderr := service.logs()
	// The exit may cut the last line short.
	want := strings.Count(stderr, " P\n")

	// Only root can read the log where it lies, so a container is given it.
	mount := "--volume=" + service.inspect("{{.LogPath}}") + ":/service.log:ro"
	got := i.start(t, []string{mount}, "/gctriage", "analyze", "--format=json", "/service.log").report().Summary["cycles_read"]
	if want < 10 || got == nil || int(got.Value) != want {
		t.Errorf("got %+v cycles read, want %d", got, want)
	}
}
