//go:build linux

package cgroup2_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/governor"
)

const (
	ungoverned = "GCTRIAGE_GOVERNOR=off "
	calm       = "/service -live=4 -rest=100ms"
	// large needs 140 MiB at GOGC=100.
	large = "/service -live=70 -rounds=30 -rest=100ms"
)

// limitSuits allows for the few MiB that any process has outside Go.
func limitSuits(s governor.Status, budget int64) bool {
	return s.Budget == budget && s.MemoryLimit <= budget*9/10 && s.MemoryLimit > budget*9/10-16*mib &&
		len(s.Faults) == 0
}

func testBudget(t *testing.T) {
	for _, test := range []struct {
		name, parent string
		own          []string
		container    bool
		want         int64
	}{
		{name: "memory.max", parent: "max", own: []string{"memory.max=200M"}, want: 200 * mib},
		{name: "memory.high", parent: "max", own: []string{"memory.max=200M", "memory.high=150M"}, want: 150 * mib},
		{name: "a parent's", parent: "120M", own: []string{"memory.max=200M"}, want: 120 * mib},
		{name: "in a container", parent: "300M", own: []string{"memory.max=200M"}, container: true, want: 200 * mib},
		{name: "a container cannot see its parent's", parent: "120M", container: true},
		{name: "none", parent: "max"},
	} {
		t.Run(test.name, func(t *testing.T) {
			g := newGroup(t, delegate, "memory.max="+test.parent).child(test.own...)
			start := g.start
			if test.container {
				start = g.startContainer
			}
			s := start(calm).firstStatus()
			if s.Budget != test.want || len(s.Faults) > 0 || test.want > 0 && !limitSuits(s, test.want) {
				t.Errorf("got %+v, want a budget of %d, and a limit that suits it", s, test.want)
			}
		})
	}
	t.Run("a parent's, with no controller below it", func(t *testing.T) {
		if s := newGroup(t, "memory.max=120M").child().start(calm).firstStatus(); !limitSuits(s, 120*mib) {
			t.Errorf("got %+v, want a budget of 120 MiB, and a limit that suits it", s)
		}
	})
}

func testResize(t *testing.T) {
	g := newGroup(t, "memory.max=256M")
	p := g.startContainer(calm)
	p.firstStatus()
	for _, step := range []struct {
		setting string
		want    int64
	}{
		{"memory.max=128M", 128 * mib},
		{"memory.max=512M", 512 * mib},
		{"memory.high=192M", 192 * mib},
		{"memory.high=max", 512 * mib},
	} {
		g.set(step.setting)
		p.await("limit for "+step.setting, func(s governor.Status) bool { return limitSuits(s, step.want) })
	}
	g.set("memory.max=max")
	p.await("end of the budget", func(s governor.Status) bool { return s.Budget == 0 && s.MemoryLimit > 512*mib })
}

func testSurvival(t *testing.T) {
	g := newGroup(t, "memory.max=128M")
	g.startContainer(ungoverned + large).wantEnd(killed)
	g.startContainer(large).wantEnd(succeeded)
	if kills := g.count("memory.events", "oom_kill"); kills != 1 {
		t.Errorf("the kernel counted %d kills, want the 1 at the default", kills)
	}
}

// Past memory.high the kernel kills nothing, but puts the process to sleep.
func testKeepsUnderHigh(t *testing.T) {
	g := newGroup(t, "memory.high=128M")
	g.start(large).wantEnd(succeeded)
	if passed := g.count("memory.events", "high"); passed > 0 {
		t.Errorf("it passed memory.high %d times, want never", passed)
	}
	g.start(ungoverned + large)
	harness.Eventually(t, "passing of memory.high at the default", patience, func() bool {
		return g.count("memory.events", "high") > 0
	})
}

func testNonGoMemory(t *testing.T) {
	const size, slack = 48 * mib, 12 * mib
	pod := newGroup(t, delegate, "memory.max=256M")
	g := pod.child()

	// The kernel drops a device's cache when the last process closes it.
	held, err := os.Open(disk)
	must(t, err)
	defer held.Close()
	// An idle guest skips ahead in time, also while it waits for the host's disk.
	spinner := newGroup(t).start("sh -c 'while :; do :; done'")
	g.start("dd if=" + disk + " of=/dev/null bs=1M").wantEnd(succeeded)
	must(t, spinner.cmd.Process.Kill())
	p := g.start(calm)
	own := p.firstStatus().NonGoMemory
	if cache := g.count("memory.stat", "file"); cache < size || own > slack {
		t.Fatalf("got %d bytes of non-Go memory beside %d of page cache, want little beside much", own, cache)
	}

	awaitNonGo := func(what string, want int64) {
		t.Helper()
		p.await(what, func(s governor.Status) bool {
			return s.NonGoMemory > want-slack && s.NonGoMemory < want+slack && s.MemoryLimit < s.Budget*9/10-want+slack
		})
	}
	g.fillTmpfs(size)
	awaitNonGo("count of tmpfs", size)
	// It fills one buffer, and then waits for ever to write it.
	pipe := t.TempDir() + "/pipe"
	pod.child().start(fmt.Sprintf("sh -c 'mkfifo %s && exec dd if=/dev/zero bs=%d 1<>%[1]s'", pipe, size))
	awaitNonGo("count of a neighbour", 2*size)
}
