package governor

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

func captures(dir string) []string {
	names, _ := filepath.Glob(filepath.Join(dir, "capture_*_memory.zip"))
	return names
}

func boxRuns() bool {
	stacks := make([]byte, 1<<20)
	return strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "blackbox.")
}

// nearlyFull gives the rig a cgroup that other processes have all but filled.
func (r *rig) nearlyFull() {
	r.cgroup(100*gib, 85*gib)
	r.Cleanup(func() { r.eventually("end of the black box", func() bool { return !boxRuns() }) })
}

func TestTheBlackBoxRunsOnlyWhileItIsAskedFor(t *testing.T) {
	r := newRig(t)
	r.nearlyFull()
	g, dir := r.start(Config{ObserveOnly: true}), filepath.Join(r.root, "captures")
	if boxRuns() {
		t.Error("it runs without a folder")
	}
	r.update(g, func(c *Config) { c.Capture = dir })
	r.eventually("capture", func() bool { return captures(dir) != nil })
	r.wantInForce(found.GOGC, int64(found.Limit))
	r.update(g, func(c *Config) { c.Capture = "" })
	r.eventually("end of the black box", func() bool { return !boxRuns() })
}

func TestTheEnvironmentNamesTheFolder(t *testing.T) {
	r := newRig(t)
	r.nearlyFull()
	t.Setenv("GCTRIAGE_CAPTURE", r.root)
	r.start(Config{})
	r.eventually("capture", func() bool { return captures(r.root) != nil })
}

func TestAFolderThatCannotBeWrittenIsLoggedOnce(t *testing.T) {
	r := newRig(t)
	r.nearlyFull()
	blocker := r.write("file", "")
	dir := filepath.Join(blocker, "captures")
	g := r.start(Config{Capture: dir, Interval: 10 * time.Millisecond})
	faulty := func() bool {
		return slices.ContainsFunc(g.Status().Faults, func(f string) bool { return strings.Contains(f, dir) })
	}
	r.eventually("fault", faulty)
	r.cgroup(100*gib, 91*gib) // another capture, which fails too
	r.eventually("cut of the limit", func() bool { return g.Status().NonGoMemory > 90*gib })
	time.Sleep(1100 * time.Millisecond)

	if err := os.Remove(blocker); err != nil {
		t.Fatal(err)
	}
	r.cgroup(100*gib, 96*gib)
	r.eventually("capture, and the end of the fault", func() bool { return captures(dir) != nil && !faulty() })
	r.wantLogged("cannot write captures", 1)
}
