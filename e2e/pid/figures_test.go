//go:build linux

package pid_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/gctriage/gctriage/e2e/internal/harness"
	"github.com/gctriage/gctriage/internal/recording"
)

var goCommands = flag.String("go", "go", "the go commands to build the service with, separated by commas")

func build(t *testing.T, goCommand, source string, flags ...string) string {
	t.Helper()
	cmd := exec.Command(goCommand, slices.Concat([]string{"build", "-o", "service"}, flags, []string{"main.go"})...)
	cmd.Dir = t.TempDir() // outside this module, which older releases refuse
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOTOOLCHAIN=local", "GOROOT=")
	if err := os.WriteFile(filepath.Join(cmd.Dir, "main.go"), []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(cmd.Dir, "service")
}

func (s suite) testFigures(t *testing.T) {
	source, err := os.ReadFile("service/main.go")
	if err != nil {
		t.Fatal(err)
	}
	for goCommand := range strings.SplitSeq(*goCommands, ",") {
		release := strings.Fields(string(harness.Output(t, goCommand, "version")))[2]
		t.Run(release, func(t *testing.T) {
			service := start(t, build(t, goCommand, string(source)))
			s.checkFigures(t, service, 150, -1)
		})
		t.Run(release+" stripped", func(t *testing.T) {
			service := start(t, build(t, goCommand, string(source), "-ldflags=-s -w"), "-gogc=-1", "-limit=90")
			s.checkFigures(t, service, -1, 90<<20)
		})
		t.Run(release+" without a profile", func(t *testing.T) {
			const bare = `package main; import "os"
				func main() { os.Stdout.WriteString("{}"); os.Stdin.Read(make([]byte, 1)) }`
			service := start(t, build(t, goCommand, bare, "-ldflags=-s -w"))
			r := s.report(t, "analyze", "--duration=10ms", pidFlag(service.Cmd))
			r.want(t, map[string]float64{"gogc": 100, "goroutines": 1, "cycles": 0})
			r.wantNote(t, "the linker turned the heap profile off")
		})
	}
}

func (s suite) checkFigures(t *testing.T, service running, gogc, limit float64) {
	bundle := filepath.Join(t.TempDir(), "bundle.zip")
	args := []string{"analyze", "--format=json"}
	live := harness.Output(t, s.gctriage, append(args, "--duration=10ms", "--save", bundle, pidFlag(service.Cmd))...)
	if again := harness.Output(t, s.gctriage, append(args, bundle)...); !bytes.Equal(live, again) {
		t.Errorf("the bundle gives another report:\n%s\n%s", live, again)
	}
	r := decode(t, live)
	r.want(t, map[string]float64{"gogc": gogc, "memory_limit_bytes": limit, "gomaxprocs": 3})
	var parts []string
	for _, row := range r.Memory {
		parts = append(parts, row.Part)
	}
	if !slices.Contains(parts, "live_heap") || !slices.Contains(parts, "files") {
		t.Errorf("the memory table has only %q", parts)
	}

	var reading recording.Reading
	if err := json.Unmarshal(firstIn(t, bundle, "reading.json"), &reading); err != nil || reading.Runtime == nil {
		t.Fatalf("got %+v, %v; want the runtime's counters", reading, err)
	}
	checkCounters(t, reading.Runtime, &service.truth)
	for _, name := range []string{"heap", "goroutine"} {
		got, want := byStack(t, firstIn(t, bundle, name+".pprof")), byStack(t, service.Profiles[name])
		if len(want) < 2 {
			t.Errorf("the service's own %s profile has only %v", name, want)
		}
		for stack, values := range want {
			if !slices.Equal(got[stack], values) {
				t.Errorf("%s at %s: got %v, want %v; all: %v", name, stack, got[stack], values, got)
			}
		}
		if len(got) != len(want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func checkCounters(t *testing.T, c *recording.Counters, own *truth) {
	// After it has read its counters, the service prints them.
	const printing, objects = 512 << 10, 2000
	m := &own.Stats
	check := func(name string, got, want, slack float64) {
		if math.Abs(got-want) > slack {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	check("cycles", float64(c.Cycles), float64(m.NumGC), 0)
	check("forced cycles", float64(c.ForcedCycles), float64(m.NumForcedGC), 0)
	check("all pauses", float64(c.PauseTotal), float64(m.PauseTotalNs), 0)
	check("GC's fraction", c.GCCPUFraction, m.GCCPUFraction, 0)
	check("goroutines", float64(*c.Goroutines), float64(own.Goroutines), 0)
	check("allocated", float64(c.Allocated), float64(m.TotalAlloc), printing)
	check("mallocs", float64(c.Mallocs), float64(m.Mallocs), objects)
	check("frees", float64(c.Frees), float64(m.Frees), objects)
	check("heap", float64(c.HeapAlloc), float64(m.HeapAlloc), printing)
	check("goal", float64(c.Goal), float64(m.NextGC), printing)
	check("sys", float64(c.Sys), float64(m.Sys), printing)
	check("in use", float64(c.HeapInUse), float64(m.HeapInuse), printing)
	check("idle", float64(c.HeapIdle), float64(m.HeapIdle), printing)
	check("released", float64(c.HeapReleased), float64(m.HeapReleased), printing)
	check("stacks", float64(c.StackInUse), float64(m.StackInuse), printing/4)
	for i := range c.Pauses {
		at := (int(c.Cycles) - len(c.Pauses) + i) % len(m.PauseNs)
		check("a pause", float64(c.Pauses[i]), float64(m.PauseNs[at]), 0)
		check("its end", float64(uint64(c.PauseEnds[i])-m.PauseEnd[at]), 0, 0)
	}

	// Older releases lack some of these.
	metric := func(name string, got, slack float64) {
		if want, ok := own.Metrics[name]; ok {
			check(name, got, want, slack)
		}
	}
	metric("/gc/heap/live:bytes", float64(c.Marked), 0)
	metric("/gc/scan/stack:bytes", float64(c.ScanStacks), 0)
	metric("/gc/scan/globals:bytes", float64(c.ScanGlobals), 0)
	metric("/gc/scan/heap:bytes", float64(c.ScanHeap), printing)
	metric("/gc/limiter/last-enabled:gc-cycle", float64(*c.LimiterCycle), 0)
	if _, ok := own.Metrics["/cpu/classes/total:cpu-seconds"]; ok != (c.CPU != nil) {
		t.Errorf("got the CPU classes %+v; the runtime has them: %v", c.CPU, ok)
	} else if ok {
		for class, got := range map[string]interface{ Seconds() float64 }{
			"gc/mark/assist": c.CPU.Assist, "gc/mark/dedicated": c.CPU.Background, "gc/mark/idle": c.CPU.IdleMark,
			"gc/pause": c.CPU.Pause, "idle": c.CPU.Idle, "total": c.CPU.Total,
		} {
			metric("/cpu/classes/"+class+":cpu-seconds", got.Seconds(), 1e-9)
		}
	}
}

func firstIn(t *testing.T, bundle, name string) []byte {
	t.Helper()
	archive, err := zip.OpenReader(bundle)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	names, _ := fs.Glob(archive, "items/*-"+name) // the pattern is valid
	if len(names) == 0 {
		t.Fatalf("the bundle has no %s", name)
	}
	data, err := fs.ReadFile(archive, names[0])
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// byStack adds up a profile's values. It leaves out the main goroutine, which has moved on.
func byStack(t *testing.T, data []byte) map[string][]int64 {
	t.Helper()
	p, err := profile.ParseData(data)
	if err != nil {
		t.Fatal(err)
	}
	sums := map[string][]int64{}
	for _, sample := range p.Sample {
		var stack string
		for _, location := range sample.Location {
			for _, line := range location.Line {
				stack += fmt.Sprintf("%s %s:%d; ", line.Function.Name, filepath.Base(line.Function.Filename), line.Line)
			}
		}
		if sample.Value[0] == 0 || len(sample.Value) == 1 && strings.Contains(stack, "runtime.main ") {
			continue
		}
		if sums[stack] == nil {
			sums[stack] = make([]int64, len(sample.Value))
		}
		for i, value := range sample.Value {
			sums[stack][i] += value
		}
	}
	return sums
}
