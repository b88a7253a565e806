package cgroup

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/gctriage/gctriage/internal/base/units"
)

func openFixture(t *testing.T, name string) (g *Group, root string) {
	t.Helper()
	return openProcess(t, name, "proc/self")
}

func openProcess(t *testing.T, name, process string) (g *Group, root string) {
	t.Helper()
	archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
	if err != nil {
		t.Fatal(err)
	}
	tree, err := txtar.FS(archive)
	if err != nil {
		t.Fatal(err)
	}
	root = t.TempDir()
	if err := os.CopyFS(root, tree); err != nil {
		t.Fatal(err)
	}
	if g, err = openIn(root, process); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.Close)
	return g, root
}

func TestLayouts(t *testing.T) {
	for _, test := range []struct {
		layout            string
		memory            Memory
		cpu               CPU
		memoryErr, cpuErr error
	}{
		{layout: "v2-container", memory: Memory{512 * units.MiB, 300000, 112345}, cpu: CPU{1.5, 120, 30, 2500 * time.Millisecond}},
		{layout: "v2-nested", memory: Memory{256 * units.MiB, 9000, 8000}, cpu: CPU{0.5, 10, 9, time.Millisecond}},
		{layout: "v2-high", memory: Memory{400 * units.MiB, 2000, 1000}},
		{layout: "v2-remounted", memory: Memory{100 * units.MiB, 2000, 1000}, cpuErr: ErrUnavailable},
		{layout: "v2-outside", memoryErr: ErrUnavailable, cpuErr: ErrUnavailable},
		{layout: "v1-docker", memory: Memory{256 * units.MiB, 9000, 4500}, cpu: CPU{0.25, 50, 40, 3 * time.Second}},
		{layout: "v1-unlimited", memory: Memory{0, 2000, 1000}},
		{layout: "hybrid", memory: Memory{128 * units.MiB, 2000, 1000}, cpu: CPU{2, 7, 0, 0}},
	} {
		t.Run(test.layout, func(t *testing.T) {
			g, _ := openFixture(t, test.layout)
			if got, err := g.Memory(); got != test.memory || !errors.Is(err, test.memoryErr) {
				t.Errorf("Memory() = %+v, %v; want %+v, %v", got, err, test.memory, test.memoryErr)
			}
			if got, err := g.MemoryLimit(); got != test.memory.Limit || !errors.Is(err, test.memoryErr) {
				t.Errorf("MemoryLimit() = %v, %v; want %v, %v", got, err, test.memory.Limit, test.memoryErr)
			}
			if got, err := g.CPU(); got != test.cpu || !errors.Is(err, test.cpuErr) {
				t.Errorf("CPU() = %+v, %v; want %+v, %v", got, err, test.cpu, test.cpuErr)
			}
			if n := testing.AllocsPerRun(10, func() { _, _ = g.Memory(); _, _ = g.CPU() }); n != 0 {
				t.Errorf("reading allocates %v times, want 0", n)
			}
		})
	}
}

func TestResizeIsSeen(t *testing.T) {
	g, root := openFixture(t, "v2-container")
	for _, test := range []struct {
		contents string
		want     units.Bytes
		wantErr  string
	}{
		{contents: "1073741824\n", want: units.GiB},
		{contents: "max\n"},
		{contents: "", wantErr: "memory.max: unexpected contents"},
		{contents: "MB\n", wantErr: `unexpected contents "MB\n"`},
		{contents: "1048576\n", want: units.MiB},
	} {
		if err := os.WriteFile(filepath.Join(root, "sys/fs/cgroup/memory.max"), []byte(test.contents), 0o644); err != nil {
			t.Fatal(err)
		}
		got, err := g.MemoryLimit()
		if got != test.want || (err == nil) != (test.wantErr == "") || err != nil && !strings.Contains(err.Error(), test.wantErr) {
			t.Errorf("memory.max %q: got %v, %v; want %v, %q", test.contents, got, err, test.want, test.wantErr)
		}
	}
}

func TestSystemWithoutCgroups(t *testing.T) {
	if _, err := Open(t.TempDir()); !errors.Is(err, ErrUnavailable) {
		t.Errorf("got %v, want ErrUnavailable", err)
	}
}

func FuzzLocate(f *testing.F) {
	f.Add("0::/a:b/c\n", "30 24 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n")
	f.Add("4:memory:/../x\n", "30 24 0:26 /.. /m rw - cgroup none rw,memory\n - \n")
	f.Fuzz(func(t *testing.T, membership, mountinfo string) {
		dirs := locate("memory", membership, parseMounts(mountinfo)).dirs
		for _, dir := range dirs {
			if point := dirs[len(dirs)-1]; point != "." && !strings.HasPrefix(dir, point) {
				t.Errorf("%q is outside its mount point %q", dir, point)
			}
		}
	})
}

func TestOOMKills(t *testing.T) {
	for layout, want := range map[string]int64{"v1-docker": 2, "v2-container": 3, "v2-high": -1, "v2-group-kill": 1} {
		g, _ := openFixture(t, layout)
		kills, err := g.OOMKills()
		if got := kills.Processes(); want >= 0 && (got != want || err != nil) || want < 0 && !errors.Is(err, ErrUnavailable) {
			t.Errorf("%s: got %d, %v; want %d", layout, got, err, want)
		}
	}
}

func TestAVictimThatEndsBeforeItsGroupCounts(t *testing.T) {
	if got := (Kills{Signals: 1, Groups: 1}).Processes(); got != 1 {
		t.Errorf("got %d processes, want 1", got)
	}
}

func TestParentOOMKills(t *testing.T) {
	g, _ := openFixture(t, "v2-group-kill")
	if got, err := g.ParentOOMKills(); got != (Kills{Signals: 2, Groups: 1}) || err != nil {
		t.Errorf("got %+v, %v; want the group's kill", got, err)
	}
	// One has no parent in sight, and in v1 a parent counts only its own.
	for _, layout := range []string{"v2-container", "hybrid"} {
		g, _ := openFixture(t, layout)
		if _, err := g.ParentOOMKills(); !errors.Is(err, ErrUnavailable) {
			t.Errorf("%s: got %v, want ErrUnavailable", layout, err)
		}
	}
}

func TestHardLimit(t *testing.T) {
	for layout, want := range map[string]units.Bytes{
		"v2-high": 512 * units.MiB, "v2-nested": 256 * units.MiB, "v1-docker": 256 * units.MiB, "v1-unlimited": 0,
	} {
		g, _ := openFixture(t, layout)
		if got, err := g.HardLimit(); got != want || err != nil {
			t.Errorf("%s: got %v, %v; want %v", layout, got, err, want)
		}
	}
}

func TestAnotherProcess(t *testing.T) {
	for _, test := range []struct {
		what, layout, process string
		want                  units.Bytes
		wantErr               error
	}{
		{"a container, and its pod's lower limit", "v2-host", "proc/7", 200 * units.MiB, nil},
		{"the container beside", "v2-sidecar", "proc/7", 256 * units.MiB, nil},
		{"one that mounts no cgroups", "v2-sidecar", "proc/8", 0, ErrUnavailable},
		{"one whose root may not be read", "v2-sidecar", "proc/9", 0, ErrUnavailable},
		{"the container beside", "v1-sidecar", "proc/7", 256 * units.MiB, nil},
	} {
		g, _ := openProcess(t, test.layout, test.process)
		if got, err := g.MemoryLimit(); got != test.want || !errors.Is(err, test.wantErr) {
			t.Errorf("%s, %s: got %v, %v; want %v, %v", test.layout, test.what, got, err, test.want, test.wantErr)
		}
	}
}
