package docker

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/governor"
)

// An image holds the static binaries /service and /gctriage, and nothing else.
type image string

func buildImage(t *testing.T) image {
	service := harness.Build(t, "github.com/gctriage/gctriage/e2e/docker/service")
	return image(harness.Image(t, harness.Gctriage(t), service))
}

func docker(t *testing.T, args ...string) string {
	t.Helper()
	return string(bytes.TrimSpace(harness.Output(t, "docker", args...)))
}

// memory returns the options for a limit that swap cannot stretch.
func memory(size string) []string { return []string{"--memory", size, "--memory-swap", size} }

type container struct {
	t  *testing.T
	id string
}

// start runs command in a container that is removed when the test ends.
func (i image) start(t *testing.T, options []string, command ...string) container {
	t.Helper()
	create := []string{"create", "--network=none", "--log-driver=json-file", "--env=GOMAXPROCS=2"}
	c := container{t, docker(t, slices.Concat(create, options, []string{string(i)}, command)...)}
	t.Cleanup(func() { docker(t, "rm", "--force", c.id) })
	docker(t, "start", c.id)
	return c
}

func (c container) inspect(template string) string {
	c.t.Helper()
	return docker(c.t, "inspect", "--format", template, c.id)
}

func (c container) logs() (stdout, stderr string) {
	c.t.Helper()
	var out, errOut strings.Builder
	cmd := exec.Command("docker", "logs", c.id)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); err != nil {
		c.t.Fatalf("docker logs: %v: %s", err, &errOut)
	}
	return out.String(), errOut.String()
}

// wantExit waits for the container to end with the given status.
func (c container) wantExit(want string) {
	c.t.Helper()
	if got := docker(c.t, "wait", c.id); got != want {
		stdout, stderr := c.logs()
		c.t.Fatalf("got exit status %s, want %s\n%s\n%s", got, want, stdout, stderr)
	}
}

func (c container) wantOOMKill() {
	c.t.Helper()
	c.wantExit("137")
	harness.Eventually(c.t, "record of an OOM kill", 10*time.Second, func() bool {
		return c.inspect("{{.State.OOMKilled}}") == "true"
	})
}

// status returns the service's latest report, or the zero Status before its first.
func (c container) status() (status governor.Status) {
	c.t.Helper()
	stdout, _ := c.logs()
	for line := range strings.Lines(stdout) {
		if err := json.Unmarshal([]byte(line), &status); err != nil {
			c.t.Fatalf("%q: %v", line, err)
		}
	}
	return status
}
