//go:build linux

package cgroup2_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/governor"
	"github.com/gctriage/gctriage/internal/sys/procfile"
)

const (
	hierarchy = "/sys/fs/cgroup"
	mib       = 1 << 20
	// patience is by the guest's clock.
	patience = 30 * time.Second
	// delegate lets the groups within a group have limits.
	delegate = "cgroup.subtree_control=+memory +cpu"
)

// A group is a cgroup of the guest.
type group struct {
	t   *testing.T
	dir string
}

// newGroup takes settings such as "memory.max=64M".
func newGroup(t *testing.T, settings ...string) group {
	t.Helper()
	return group{t, hierarchy}.child(settings...)
}

func (g group) child(settings ...string) group {
	g.t.Helper()
	dir, err := os.MkdirTemp(g.dir, "group")
	must(g.t, err)
	child := group{g.t, dir}
	child.set(settings...)
	return child
}

func (g group) set(settings ...string) {
	g.t.Helper()
	for _, setting := range settings {
		file, value, _ := strings.Cut(setting, "=")
		must(g.t, os.WriteFile(filepath.Join(g.dir, file), []byte(value), 0))
	}
}

// count reads a line of a file such as memory.events.
func (g group) count(file, key string) int64 {
	g.t.Helper()
	text, err := os.ReadFile(filepath.Join(g.dir, file))
	n, ok := procfile.Value(text, key)
	if !ok {
		g.t.Fatalf("no %s in %s: %q, %v", key, file, text, err)
	}
	return n
}

// fillTmpfs charges a file to the group.
func (g group) fillTmpfs(size int) {
	g.t.Helper()
	g.start(fmt.Sprintf("dd if=/dev/zero of=%s/file bs=1M count=%d", g.t.TempDir(), size/mib)).wantEnd(succeeded)
}

// A process has its output in files, which can be read while it runs.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr string
}

// start runs a shell command in the group, until the test ends at the latest.
func (g group) start(command string) process {
	g.t.Helper()
	return g.startWith(0, "exec env "+command)
}

// startContainer is start in namespaces where the group is the root of all that can be seen.
func (g group) startContainer(command string) process {
	g.t.Helper()
	return g.startWith(syscall.CLONE_NEWCGROUP|syscall.CLONE_NEWNS,
		"umount "+hierarchy+" && mount -t cgroup2 -o ro none "+hierarchy+" && exec env "+command)
}

func (g group) startWith(namespaces uintptr, script string) process {
	g.t.Helper()
	dir, err := os.Open(g.dir)
	must(g.t, err)
	defer dir.Close()
	out := g.t.TempDir()
	p := process{t: g.t, stdout: out + "/stdout", stderr: out + "/stderr"}
	must(g.t, os.WriteFile(p.stdout, nil, 0o600))
	must(g.t, os.WriteFile(p.stderr, nil, 0o600))
	p.cmd = exec.Command("sh", "-c", `exec >"$0" 2>"$1"; `+script, p.stdout, p.stderr)
	p.cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(dir.Fd()), Unshareflags: namespaces}
	must(g.t, p.cmd.Start())
	g.t.Cleanup(func() {
		// Both fail for a process that has been waited for.
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
	})
	return p
}

func (p process) read(path string) string {
	p.t.Helper()
	text, err := os.ReadFile(path)
	must(p.t, err)
	return string(text)
}

const (
	succeeded = "exit status 0"
	failed    = "exit status 1"
	killed    = "signal: killed"
)

func (p process) wantEnd(want string) {
	p.t.Helper()
	giveUp := time.AfterFunc(patience, func() { _ = p.cmd.Process.Signal(syscall.SIGABRT) })
	defer giveUp.Stop()
	_ = p.cmd.Wait() // ProcessState says how
	if got := p.cmd.ProcessState.String(); got != want {
		p.t.Fatalf("%q: got %s, want %s\n%s\n%s", p.cmd.Args[2], got, want, p.read(p.stdout), p.read(p.stderr))
	}
}

// status is the service's latest report, or the zero Status before its first.
func (p process) status() (status governor.Status) {
	p.t.Helper()
	for line := range strings.Lines(p.read(p.stdout)) {
		if strings.HasSuffix(line, "\n") {
			must(p.t, json.Unmarshal([]byte(line), &status))
		}
	}
	return status
}

// await returns the first report of the service that suits.
func (p process) await(what string, suits func(governor.Status) bool) (s governor.Status) {
	p.t.Helper()
	defer func() {
		if p.t.Failed() {
			p.t.Logf("its last report was %+v, and its log %q", s, p.read(p.stderr))
		}
	}()
	harness.Eventually(p.t, what, patience, func() bool {
		s = p.status()
		return s.Mode != "" && suits(s)
	})
	return s
}

func (p process) firstStatus() governor.Status {
	p.t.Helper()
	return p.await("first report", func(governor.Status) bool { return true })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
