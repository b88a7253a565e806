//go:build linux

// Package heap_test runs gctriage heap on programs whose heaps are known.
package heap_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/e2e/planted"
)

var allReleases = flag.Bool("all-releases", false, "try one patch of each Go release, not only three")

// releases by default span the changes to maps, timers and pointer masks in Go 1.23 and 1.24.
func releases(all bool) []string {
	some := []string{runtime.Version(), "go1.22.12", "go1.24.9"}
	if all {
		return append(some, "go1.19", "go1.20.14", "go1.21.13", "go1.23.12", "go1.25.3", "go1.27.3")
	}
	return some
}

// A suite has the executables that most tests share. program is the planted one, with DWARF.
type suite struct{ gctriage, program string }

func TestHeap(t *testing.T) {
	s := suite{harness.Gctriage(t), build(t, planted.Build{})}
	t.Run("releases", s.testReleases)
	t.Run("builds", s.testBuilds)
	t.Run("exe names a stripped process", s.testExe)
	t.Run("a tidy heap has no findings", s.testTidy)
	t.Run("growth", s.testGrowth)
	t.Run("outputs", s.testOutputs)
	t.Run("core by gcore", s.testGcore)
	t.Run("core by the kernel", s.testKernelCore)
	t.Run("damaged cores", s.testDamagedCores)
	t.Run("containers", s.testContainers)
	t.Run("prometheus", s.testPrometheus)
	t.Run("caddy", s.testCaddy)
	t.Run("killed at any moment", s.testKilled)
	t.Run("max-stop", s.testMaxStop)
	t.Run("a stopped process stays stopped", s.testStopped)
	t.Run("no Go process", s.testNotGo)
}

func (s suite) testReleases(t *testing.T) {
	for _, release := range releases(*allReleases) {
		for _, n := range []names{dwarf, stripped} {
			t.Run(release+"/"+string(n), func(t *testing.T) {
				s.checkIdleAndLoaded(t, build(t, planted.Build{Release: release, Flags: n.flags()}), n)
			})
		}
	}
}

func (s suite) testBuilds(t *testing.T) {
	const pie = "-buildmode=pie"
	cgo := []string{"CGO_ENABLED=1"}
	for name, test := range map[string]struct {
		planted.Build
		names
	}{
		"symbols only":         {planted.Build{Flags: symbols.flags()}, symbols},
		"pie":                  {planted.Build{Flags: []string{pie}}, dwarf},
		"cgo":                  {planted.Build{Env: cgo}, dwarf},
		"stripped pie and cgo": {planted.Build{Flags: append(stripped.flags(), pie), Env: cgo}, stripped},
	} {
		t.Run(name, func(t *testing.T) { s.checkIdleAndLoaded(t, build(t, test.Build), test.names) })
	}
}

func (s suite) checkIdleAndLoaded(t *testing.T, program string, n names) {
	for name, load := range map[string]string{"idle": "-load=false", "loaded": "-load"} {
		t.Run(name, func(t *testing.T) {
			p := start(t, exec.Command(program, load))
			check(t, s.report(t, pid(p)), p.Truth, n)
			wantRunning(t, p)
		})
	}
}

func (s suite) testExe(t *testing.T) {
	deployed := filepath.Join(t.TempDir(), "deployed")
	harness.Output(t, harness.Require(t, "strip"), "-o", deployed, s.program)
	p := start(t, exec.Command(deployed))
	check(t, s.report(t, pid(p)), p.Truth, stripped)
	check(t, s.report(t, "--exe", s.program, pid(p)), p.Truth, dwarf)

	// A deployment may replace the file under a running process.
	if err := os.Remove(deployed); err != nil {
		t.Fatal(err)
	}
	check(t, s.report(t, pid(p)), p.Truth, stripped)

	// The same source, built again without -s and -w. C has symbols with the names of some of Go's.
	cgo := []string{"CGO_ENABLED=1"}
	p = start(t, exec.Command(build(t, planted.Build{Flags: stripped.flags(), Env: cgo})))
	check(t, s.report(t, "--exe", build(t, planted.Build{Env: cgo}), pid(p)), p.Truth, dwarf)
}

func (s suite) testTidy(t *testing.T) {
	for _, shape := range []string{"service", "linked"} {
		p := start(t, exec.Command(s.program, "-shape", shape, "-objects=500000"))
		check(t, s.report(t, pid(p)), p.Truth, dwarf)
	}
}
