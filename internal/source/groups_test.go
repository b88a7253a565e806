package source

import (
	"bytes"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	runtimepprof "runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
)

// A madeHeap is a heap profile in which one line holds so many MiB.
type madeHeap struct {
	build  string
	second int64
	mib    int64
	// picked are lines whose small objects the profiler picked once.
	picked []int64
	allocs bool
}

func (m madeHeap) String() string {
	const rate, size = 512 << 10, 64
	p := &pprof.Profile{Period: rate, TimeNanos: (1_700_000_000 + m.second) * 1e9, Mapping: []*pprof.Mapping{{ID: 1, BuildID: m.build}}}
	for _, name := range []string{"alloc_objects", "alloc_space", "inuse_objects", "inuse_space"} {
		p.SampleType = append(p.SampleType, &pprof.ValueType{Type: name, Unit: "count"})
	}
	if m.allocs {
		p.DefaultSampleType = "alloc_space"
	}
	p.Function = []*pprof.Function{{ID: 1, Name: "main.run", Filename: "main.go"}}
	add := func(line, objects, bytes int64) {
		at := &pprof.Location{ID: uint64(line), Line: []pprof.Line{{Function: p.Function[0], Line: line}}}
		p.Location = append(p.Location, at)
		p.Sample = append(p.Sample, &pprof.Sample{Location: []*pprof.Location{at}, Value: []int64{objects, bytes, objects, bytes}})
	}
	add(100, m.mib, m.mib<<20)
	for _, line := range m.picked {
		scale := 1 / (1 - math.Exp(-float64(size)/rate))
		add(line, int64(scale), int64(scale*size))
	}
	var b bytes.Buffer
	_ = p.Write(&b)
	return b.String()
}

// heapAt neither contradicts another of its kind, nor proves anything.
func heapAt(minute int64) string { return madeHeap{second: 60 * minute, mib: 10 * minute}.String() }

func pickedAt(minute int64, lines ...int64) string {
	return madeHeap{second: 60 * minute, mib: 10 * minute, picked: lines}.String()
}

func heapText(mib int) string {
	return fmt.Sprintf("heap profile: 1: %d [1: %[1]d] @ heap/2\n1: %[1]d [1: %[1]d] @ 0x1\n#\t0x1\tmain.run+0x1\tmain.go:100\n\n"+
		"# runtime.MemStats\n# TotalAlloc = %[1]d\n# NumGC = 3\n", mib<<20)
}

func metricsOf(started, lastGC, count int) string {
	return fmt.Sprintf("# TYPE go_gc_duration_seconds summary\ngo_gc_duration_seconds_count %d\n"+
		"go_memstats_last_gc_time_seconds %d\nprocess_start_time_seconds %d\n", count, 1_700_000_000+lastGC, 1_700_000_000+started)
}

func TestMatching(t *testing.T) {
	h1, h2, h3, h4, log := heapAt(1), heapAt(2), heapAt(3), heapAt(4), cycles(1, 20)
	cpu := madeCPU()
	const guess, byPath, several = "which is a guess", "Only its path separates", "of several processes"
	tests := []struct {
		name       string
		loose      bool
		files      []string
		want, note string
	}{
		{"replicas", false, []string{"node1/heap", h1, "node1/cpu", cpu, "node2/heap", h2, "node2/cpu", cpu},
			"x/node1: cpu 1 heaps; x/node2: cpu 1 heaps", byPath},
		{"copies of a file", false, []string{"a/heap", pickedAt(1, 1, 2, 3, 4), "b/heap", pickedAt(1, 1, 2, 3, 4)},
			"x/a/heap: 1 heaps; x/b/heap: 1 heaps", byPath},
		{"services in one folder", false, []string{"api-heap.1", h1, "api-heap.2", h3, "worker-heap.pb.gz", h2, "worker.log", log},
			"x (api): 2 heaps; x/worker.log: 20 cycles 1 heaps", "with the help of their paths"},
		{"times, then nodes", false, []string{"2026-01-02T03-04/node1/heap", h1, "2026-01-02T03-04/node2/heap", h2,
			"2026-01-02T03-14/node1/heap", h3, "2026-01-02T03-14/node2/heap", h4}, "x (node 1): 2 heaps; x (node 2): 2 heaps", guess},
		{"kinds, then pods", false, []string{"logs/api-1.log", log, "logs/api-10.log", cycles(1, 9), "pods/api-1/heap", h1, "pods/api-10/heap", h2},
			"x/logs/api-1.log: 20 cycles 1 heaps; x/logs/api-10.log: 9 cycles 1 heaps", ""},
		{"Consul", false, []string{"consul.log", log, "profile.prof", cpu, "2021-07-08T17-32-01-0400/heap.prof", h1, "2021-07-08T17-32-31-0400/heap.prof", h2},
			"x/consul.log: 20 cycles cpu 2 heaps", guess},
		{"CockroachDB", false, []string{"nodes/1/heap.pprof", h3, "nodes/1/heapprof/memprof.2026-01-02T03_04_05.678.123456.pprof", h1,
			"nodes/1/logs/cockroach-stderr.a.root.2026-01-02T03_04_05Z.000123.log", log, "nodes/2/heap.pprof", h4, "nodes/2/cpu.pprof", cpu},
			"x/nodes/1/logs/cockroach-stderr.a.root.2026-01-02T03_04_05Z.000123.log: 20 cycles 2 heaps; x/nodes/2: cpu 1 heaps", ""},
		{"a profile of either log", false, []string{"api.log", log, "worker.log", cycles(1, 9), "heap", h1},
			"x/api.log: 20 cycles; x/heap: 1 heaps; x/worker.log: 9 cycles", byPath},
		{"kinds of two services", false, []string{"api/gc.log", log, "worker/heap", h1}, "x/api/gc.log: 20 cycles; x/worker/heap: 1 heaps", byPath},
		{"a replica's log does not go on in another's", false, []string{"node1/gc.log", log, "node2/gc.log", cycles(40, 50)},
			"x/node1/gc.log: 20 cycles; x/node2/gc.log: 11 cycles", ""},
		{"a rotated log is missing", false, []string{"gc.log.2", log, "gc.log", cycles(40, 50)}, "x/gc.log.2: 31 cycles", ""},
		{"logs that meet", false, []string{"xaa", log, "xab", cycles(21, 30)}, "x/xaa: 30 cycles", ""},
		{"logs that overlap", false, []string{"xaa", log, "xab", cycles(15, 30)}, "x/xaa: 30 cycles", ""},
		{"proof against the path", false, []string{"monday/heap", pickedAt(1, 1, 2, 3, 4), "friday/heap", pickedAt(2, 1, 2, 3, 4, 5)}, "x: 2 heaps", "none"},
		{"too little for proof", false, []string{"monday/heap", pickedAt(1, 1, 2, 3), "friday/heap", pickedAt(2, 1, 2, 3, 5)},
			"x/friday/heap: 1 heaps; x/monday/heap: 1 heaps", byPath},
		{"a restart", false, []string{"heap.1", pickedAt(1, 1), "heap.2", pickedAt(2, 1), "heap.3", pickedAt(3, 2), "heap.4", pickedAt(4, 2)},
			"x/heap.1: 2 heaps; x/heap.3: 2 heaps", several},
		{"the same start", false, []string{"monday/m", metricsOf(0, 100, 5), "friday/m", metricsOf(0, 160, 9)}, "x: 2 scrapes", "none"},
		{"replicas that started together", false, []string{"a/m", metricsOf(0, 100, 5), "b/m", metricsOf(0, 159, 9)},
			"x/a/m: 1 scrapes; x/b/m: 1 scrapes", byPath},
		{"heap and allocs", false, []string{"heap", madeHeap{mib: 1}.String(), "allocs", madeHeap{second: 2, mib: 2, allocs: true}.String()}, "x: 1 heaps", "none"},
		{"allocs, later", false, []string{"heap", madeHeap{mib: 1}.String(), "allocs", madeHeap{second: 3, mib: 2, allocs: true}.String()}, "x: 2 heaps", guess},
		{"both forms", false, []string{"heap", h1, "heap.txt", heapText(10)}, "x: 1 scrapes 1 heaps", "none"},
		{"both forms, at two times", false, []string{"heap", h1, "heap.txt", heapText(11)}, "x: 1 scrapes 2 heaps", "none"},
		{"a heap that stays", false, []string{"heap.1", madeHeap{mib: 1}.String(), "heap.2", madeHeap{second: 1, mib: 1}.String()}, "x: 2 heaps", "none"},

		{"nothing to the contrary", true, []string{"a", h1, "b", h2}, "a: 2 heaps", guess},
		{"a series", true, []string{"heap.2", h2, "heap.1", h1}, "heap.2: 2 heaps", "none"},
		{"two builds", true, []string{"a", madeHeap{build: "1", mib: 1}.String(), "b", madeHeap{build: "2", second: 9, mib: 2}.String()},
			"a: 1 heaps; b: 1 heaps", several},
		{"a total that falls", true, []string{"a", madeHeap{mib: 2}.String(), "b", madeHeap{second: 3, mib: 1}.String()}, "a: 1 heaps; b: 1 heaps", several},
		{"the rest goes by path", true, []string{"a/heap", pickedAt(1, 1), "b/heap", pickedAt(2, 2), "a/cpu", cpu, "b/gc.log", log},
			"a/heap (profiles): cpu 1 heaps; b/gc.log: 20 cycles 1 heaps", ""},
		{"a log of either", true, []string{"gc.log", log, "a", pickedAt(1, 1), "b", pickedAt(2, 2)},
			"gc.log: 20 cycles; a (profiles): 1 heaps; b (profiles): 1 heaps", several},
	}
	for _, test := range tests {
		set := items(text("x", tarOf(t, test.files...)))
		if test.loose {
			set.Items = nil
			for file := range slices.Chunk(test.files, 2) {
				set.Items = append(set.Items, text(file[0], file[1]))
			}
		}
		got := mustRead(t, set)
		notes := strings.Join(got[len(got)-1].Notes, " ")
		if outline(got) != test.want || test.note == "none" && notes != "" || test.note != "none" && !strings.Contains(notes, test.note) {
			t.Errorf("%s:\ngot  %s with notes %q\nwant %s with %q", test.name, outline(got), notes, test.want, test.note)
		}
	}

	beside := items(text("x", tarOf(t, "api/heap", h1)), text("saved", h2))
	if got := mustRead(t, beside); len(got) != 1 || !slices.Equal(got[0].Files, []string{"x/api/heap", "saved"}) {
		t.Errorf("a file beside an archive: got %s from %q", outline(got), got[0].Files)
	}
}

func madeCPU() string {
	var b bytes.Buffer
	function := &pprof.Function{ID: 1, Name: "main.run"}
	at := &pprof.Location{ID: 1, Line: []pprof.Line{{Function: function}}}
	_ = (&pprof.Profile{
		SampleType: []*pprof.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}},
		Sample:     []*pprof.Sample{{Location: []*pprof.Location{at}, Value: []int64{100, int64(time.Second)}}},
		Location:   []*pprof.Location{at},
		Function:   []*pprof.Function{function},
	}).Write(&b)
	return b.String()
}

var smallObject *[8]*int

// allocateOnManyStacks gives each of them about one sample.
func allocateOnManyStacks(depth int) {
	for range runtime.MemProfileRate / 64 {
		smallObject = new([8]*int)
	}
	if depth > 0 {
		allocateOnManyStacks(depth - 1)
		allocateOnManyStacks(depth - 1)
	}
}

func TestTheRuntimesOwnProfilesAreOfOneProcess(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var files []string
	for _, day := range []string{"monday", "friday"} {
		allocateOnManyStacks(5)
		runtime.GC()
		for _, kind := range []string{"heap", "allocs"} {
			var b bytes.Buffer
			if err := runtimepprof.Lookup(kind).WriteTo(&b, 0); err != nil {
				t.Fatal(err)
			}
			files = append(files, day+"/"+kind, b.String())
		}
	}
	if got := outline(mustRead(t, items(evidence.Bytes("x", []byte(tarOf(t, files...)))))); got != "x: 2 heaps" {
		t.Errorf("got %s, want one process with two readings", got)
	}
}

func TestAnInitIsKnownWithoutItsFile(t *testing.T) {
	hash := func(file string, line int) uint64 {
		hash, _ := hashStack([]*recording.Frame{{Function: "p.init", File: file, Line: line}})
		return hash
	}
	if hash("a.go", 7) != hash("b.go", 7) || hash("a.go", 7) == hash("a.go", 8) {
		t.Error("the file counts, or the line does not")
	}
}

func TestLabels(t *testing.T) {
	for want, paths := range map[string][]string{
		"": {"heap.pprof", "heap.1", "heap2.pb.gz", "t0/allocs.prof", "snapshots/3/heap", "before/mem.out", "gc.log.2.gz", "0.log",
			"2019-10-15T21-44-49Z/goroutines.txt", "20260102_030405/heap", "heap-1767323045.pb.gz", "03:12/heap-30s", "stacks_with_labels.txt",
			"goroutine_dump.2026-01-02T03_04_05.678.double_since_last_dump.000001137.txt.gz", "goroutine-debug2_0001.txt"},
		"node/node 1":     {"node1/heap", "nodes/1/heap.2", "heap-node-1.pb.gz", `Node_1\heap`, "node1.tar.gz/5/heap"},
		"api":             {"api-heap.pb.gz", "api.log.1", "api-2026-01-02T03:04:05+01:00.log", "heap/api.pprof"},
		"api/7d9f8/x2k4p": {"api-7d9f8-x2k4p/heap"},
		"host/host 10/host 10 0/host 10 0 0/host 10 0 0 7/host 10 0 0 7 9000": {"profile-10.0.0.7:9000-mem.pprof"},
	} {
		for _, path := range paths {
			if got := labelOf(path, "").key(); got != want {
				t.Errorf("%s: got %q, want %q", path, got, want)
			}
		}
	}
	for _, paths := range [][2]string{{"dump.2", "dump.10"}, {"before/dump", "after/dump"}, {"dump-start", "dump-end"}} {
		if timeOrder(paths[0]) >= timeOrder(paths[1]) {
			t.Errorf("%s does not come before %s", paths[0], paths[1])
		}
	}
}
