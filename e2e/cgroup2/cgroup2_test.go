//go:build linux

// Package cgroup2_test tries the governor and analyze on a real kernel with cgroup v2,
// whatever the host has. It boots one in QEMU, and runs its own executable there.
package cgroup2_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/e2e/internal/guest"
	"github.com/gctriage/gctriage/e2e/internal/harness"
)

var inGuest = flag.Bool("in-guest", false, "for the test's own use: this is the emulated machine")

func TestCgroup2(t *testing.T) {
	if !*inGuest {
		runInGuest(t)
		return
	}
	t.Run("governor", func(t *testing.T) {
		t.Run("finds the budget", testBudget)
		t.Run("follows a resize", testResize)
		t.Run("prevents a kill", testSurvival)
		t.Run("keeps under memory.high", testKeepsUnderHigh)
		t.Run("counts tmpfs and neighbours, not page cache", testNonGoMemory)
	})
	t.Run("analyze", func(t *testing.T) {
		t.Run("a throttled command", testThrottledCommand)
		t.Run("a throttled process", testThrottledProcess)
		t.Run("a process stalled by memory.high", testStalledProcess)
		t.Run("a killed command", testKilledCommand)
		t.Run("a killed process", testKilledProcess)
		t.Run("a kill in a cgroup that is gone", testRemovedGroup)
	})
}

// disk is the guest's one source of page cache: its files are all in tmpfs.
const disk, diskSize = "/dev/nvme0n1", 64 * mib

const script = `mount -t cgroup2 -o nsdelegate none ` + hierarchy + `
echo +memory +cpu >` + hierarchy + `/cgroup.subtree_control
/tests -in-guest -test.v=%t -test.run='%s'
echo "exit status $?"`

func runInGuest(t *testing.T) {
	image := filepath.Join(t.TempDir(), "disk")
	if err := os.WriteFile(image, make([]byte, diskSize), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOARCH", "amd64")
	console := guest.Machine{
		Arch: "amd64",
		Programs: map[string]string{
			"tests":    harness.BuildTests(t),
			"gctriage": harness.Gctriage(t),
			"service":  harness.Build(t, "github.com/gctriage/gctriage/e2e/docker/service"),
		},
		Options: []string{
			"-m", "1G", "-drive", "if=none,id=disk,format=raw,file=" + image, "-device", "nvme,drive=disk,serial=1",
			// The guest's clock counts its instructions, at 2 ns each, and skips its sleeps.
			// So a busy host changes nothing that the guest can see.
			"-icount", "shift=1,sleep=off",
		},
		Patience: 5 * time.Minute,
	}.Run(t, fmt.Sprintf(script, testing.Verbose(), flag.Lookup("test.run").Value))
	t.Log(console)
	if !strings.Contains(console, "PASS\nexit status 0\n") {
		t.Error("the tests in the guest did not pass")
	}
}
