//go:build linux

package heap_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/e2e/planted"
)

const nobody = "--user=65534:65534"

// A container runs the planted program as its process 1.
type container struct {
	*planted.Process
	image, id string
}

func startContainer(t *testing.T, image string, options []string, args ...string) container {
	t.Helper()
	create := slices.Concat([]string{"create", "-i", "--network=none"}, options, []string{image, "/planted"}, args)
	id := string(bytes.TrimSpace(harness.Output(t, "docker", create...)))
	t.Cleanup(func() { harness.Output(t, "docker", "rm", "--force", id) })
	return container{start(t, exec.Command("docker", "start", "-ai", id)), image, id}
}

// sidecar runs gctriage as kubectl debug --target would: beside the program, with files of its own.
func (c container) sidecar(t *testing.T, options []string, args ...string) outcome {
	t.Helper()
	run := []string{"docker", "run", "--rm", "--network=none", "--pid=container:" + c.id}
	// An empty file hides the program's executable, which the image has too.
	run = append(run, "--volume=/dev/null:/planted:ro")
	return launch(t, slices.Concat(run, options, []string{c.image, "/gctriage"}, args)...)()
}

func (s suite) testContainers(t *testing.T) {
	image := harness.Image(t, s.gctriage, s.program)
	first := append(slices.Clone(heapArgs), "1")

	t.Run("from outside", func(t *testing.T) {
		c := startContainer(t, image, []string{fmt.Sprintf("--user=%d:%d", os.Getuid(), os.Getgid()), "--memory=1g"})
		outer := bytes.TrimSpace(harness.Output(t, "docker", "inspect", "--format={{.State.Pid}}", c.id))
		check(t, s.report(t, string(outer)), c.Truth, dwarf)
	})

	c := startContainer(t, image, []string{nobody, "--memory=1g"}, "-load")
	mayTrace := []string{"--cap-add=SYS_PTRACE"}
	t.Run("from a sidecar", func(t *testing.T) { check(t, c.sidecar(t, mayTrace, first...).report(t), c.Truth, dwarf) })
	t.Run("as the same user, with no capability", func(t *testing.T) {
		check(t, c.sidecar(t, []string{nobody, "--cap-drop=ALL"}, first...).report(t), c.Truth, dwarf)
	})
	t.Run("without permission", func(t *testing.T) {
		for _, user := range []string{"--user=0", "--user=1000"} {
			c.sidecar(t, []string{user}, first...).wantRefusal(t, "SYS_PTRACE")
		}
	})
	t.Run("analyze from a sidecar", func(t *testing.T) {
		o := c.sidecar(t, mayTrace, "analyze", "--format=json", "--duration=1s", "--pid=1")
		var r struct{ Processes []planted.Report }
		if err := json.Unmarshal([]byte(o.stdout), &r); err != nil || len(r.Processes) != 1 {
			t.Fatalf("got %v and %+v, want a report on one process", err, o)
		}
		if got := r.Processes[0].Value("gogc"); got != 10 {
			t.Errorf("got GOGC %v, want the 10 that the program set", got)
		}
	})

	// The heap is 192 MB, and all of it must be copied.
	t.Run("with too little memory", func(t *testing.T) {
		limit := []string{"--memory=280m", "--memory-swap=280m"}
		c := startContainer(t, image, limit, "-shape=linked", "-objects=2000000")
		launch(t, slices.Concat([]string{"docker", "exec", c.id, "/gctriage"}, first)...)().wantRefusal(t, "memory")
		c.sidecar(t, []string{"--memory=96m", "--memory-swap=96m"}, first...).wantRefusal(t, "memory")
		if _, err := c.Status(); err != nil {
			t.Fatal(err)
		}
		harness.Output(t, "docker", "update", "--memory=1g", "--memory-swap=1g", c.id)
		o := launch(t, slices.Concat([]string{"docker", "exec", c.id, "/gctriage"}, first)...)()
		check(t, o.report(t), c.Truth, dwarf)
	})
}
