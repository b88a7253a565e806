//go:build linux

package pid_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

func docker(t *testing.T, args ...string) string {
	t.Helper()
	return strings.TrimSpace(string(harness.Output(t, "docker", args...)))
}

// contain runs the service as process 1, with 200 MiB. It returns the container, and the flag for the host.
func contain(t *testing.T, image string, options []string, args ...string) (id, fromHost string) {
	t.Helper()
	create := []string{"create", "-i", "--network=none", "--memory=200m", "--memory-swap=200m"}
	// On a busy machine, a burst of garbage could take it past the limit.
	id = docker(t, slices.Concat(create, options, []string{image, "/service", "-garbage=0"}, args)...)
	t.Cleanup(func() { docker(t, "rm", "--force", id) })
	start(t, "docker", "start", "-ai", id)
	return id, "--pid=" + docker(t, "inspect", "--format={{.State.Pid}}", id)
}

func (s suite) testContainers(t *testing.T) {
	t.Parallel()
	image := harness.Image(t, s.gctriage, s.service)
	own := fmt.Sprintf("--user=%d:%d", os.Getuid(), os.Getgid())
	limits := map[string]float64{"memory_budget_bytes": 200 << 20, "cpu_quota_cores": 0.5, "oom_kills": 0, "gogc": 150}

	t.Run("from the host", func(t *testing.T) {
		_, pid := contain(t, image, []string{own, "--cpus=0.5"}, "-busy")
		r := s.report(t, "analyze", "--duration=2s", pid)
		r.want(t, limits)
		if r.Summary["cpu_throttled_share"] == nil {
			t.Error("got no share of throttled periods")
		}
	})

	t.Run("from a sidecar", func(t *testing.T) {
		id, _ := contain(t, image, []string{"--user=65534", "--cpus=0.5", "--cgroupns=private"})
		sidecar := func(options ...string) report {
			run := []string{"run", "--rm", "--network=none", "--pid=container:" + id, "--memory=300m", "--cpus=1"}
			command := []string{image, "/gctriage", "analyze", "--pid=1", "--duration=300ms", "--format=json"}
			return decode(t, []byte(docker(t, slices.Concat(run, options, command)...)))
		}
		sidecar("--cap-add=SYS_PTRACE", "--cgroupns=host").want(t, limits)
		sidecar("--cap-add=SYS_PTRACE", "--user=65534", "--cgroupns=private").want(t, limits)

		r := sidecar("--user=1000", "--cgroupns=private")
		r.wantOnlySystem(t, "SYS_PTRACE")
		r.wantNote(t, "Pass --memory")
		if got := r.Summary["memory_budget_bytes"]; got != nil {
			t.Errorf("got a budget of %v, which can only be the sidecar's", got.Value)
		}
	})

	t.Run("killed for memory", func(t *testing.T) {
		_, pid := contain(t, image, []string{own}, "-gogc=25", "-leak-after=500ms")
		r := s.report(t, "analyze", "--duration=1m", pid)
		if r.Verdict != "critical" || len(r.Findings) == 0 || r.Findings[0].Rule != "out-of-memory" ||
			!strings.Contains(r.finding("heap-growth").Message, "main.") || r.Recommendation != nil {
			t.Errorf("got %+v and the setting %v, want the kill, the leak and no setting", r.Findings, r.Recommendation)
		}
	})
}
