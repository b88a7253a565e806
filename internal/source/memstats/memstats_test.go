package memstats_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/source/memstats"
	"github.com/gctriage/gctriage/internal/source/paste"
)

func read(t *testing.T, data []byte) ([]*recording.Recording, error) {
	return source.Read(t.Context(), evidence.Set{Items: []evidence.Item{evidence.Bytes("input", data)}})
}

// mustRead wants one process, and no doubts.
func mustRead(t *testing.T, data []byte) *recording.Recording {
	t.Helper()
	all, err := read(t, data)
	if err != nil || len(all) != 1 {
		t.Fatalf("%.200q: got %d processes, error %v", data, len(all), err)
	}
	if len(all[0].Notes) > 0 {
		t.Fatalf("%.200q: got notes %q", data, all[0].Notes)
	}
	return all[0]
}

func TestVars(t *testing.T) {
	scrapes := mustRead(t, slices.Concat(fixture.Capture(t, "caddy126.vars0.json"), fixture.Capture(t, "caddy126.vars1.json"))).Scrapes
	if len(scrapes) != 2 {
		t.Fatalf("got %d scrapes, want 2", len(scrapes))
	}
	s := scrapes[1]
	if *s.Cycles != 54 || *s.Allocated != 384129432 || *s.PauseTotal != 323226280 || *s.ForcedCycles != 0 || *s.Goal != 16928114 ||
		len(s.RecentPauses) != 54 || s.RecentPauses[53].End != s.LastGC || s.GOGC != nil || s.RSS != nil {
		t.Errorf("got %+v", s)
	}
}

func TestHeapTextAgreesWithVarsAndProtobuf(t *testing.T) {
	reading := mustRead(t, fixture.Capture(t, "caddy126.heap-debug1.txt.gz"))
	vars := mustRead(t, fixture.Capture(t, "caddy126.vars1.json")).Scrapes[0]
	s := reading.Scrapes[0]
	if *s.PauseTotal != *vars.PauseTotal || !reflect.DeepEqual(s.RecentPauses, vars.RecentPauses) || *s.StackInUse != 1179648 ||
		*s.PeakRSS != 74170368 || *s.GCCPUFraction != *vars.GCCPUFraction {
		t.Errorf("got %+v", s)
	}
	var total, atLine recording.Amount
	for _, sample := range reading.Heaps[0].Samples {
		total = total.Plus(sample.Allocated)
		if slices.ContainsFunc(sample.Stack, func(f *recording.Frame) bool {
			return f.Line == 79 && strings.HasSuffix(f.File, "/tplcontext.go") && strings.HasSuffix(f.Function, ".NewTemplate")
		}) {
			atLine = atLine.Plus(sample.Allocated)
		}
	}
	// These are the figures of caddy126.heap.pb.gz, taken a moment before.
	if mib, share := float64(total.Bytes)/(1<<20), float64(atLine.Bytes)/float64(total.Bytes); math.Abs(mib-358.62) > 0.01 || math.Abs(share-0.3807) > 1e-3 {
		t.Errorf("got %.2f MiB, %.4f of it at line 79; want 358.62 and 0.3807", mib, share)
	}
}

func TestThisRuntime(t *testing.T) {
	runtime.GC()
	var text bytes.Buffer
	if err := pprof.Lookup("heap").WriteTo(&text, 1); err != nil {
		t.Fatal(err)
	}
	if s := mustRead(t, text.Bytes()).Scrapes[0]; *s.ForcedCycles < 1 || s.LastGC.IsZero() || len(s.RecentPauses) == 0 {
		t.Errorf("got %+v", s)
	}
}

func TestRingWraps(t *testing.T) {
	stats := example()
	stats.NumGC, stats.NextGC = 300, math.MaxUint64
	for n := uint64(1); n <= 300; n++ {
		stats.PauseNs[(n+255)%256], stats.PauseEnd[(n+255)%256] = n, n*1e9
	}
	// A program's own variables may have the names of fields.
	for _, value := range []any{stats, map[string]any{"NumGC": "mine", "memstats": stats}} {
		data, err := json.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		s := mustRead(t, data).Scrapes[0]
		first, last := s.RecentPauses[0], s.RecentPauses[255]
		if first.Pause != 45 || last.Pause != 300 || !last.End.Equal(time.Unix(300, 0)) || *s.Goal != gc.NoGoal {
			t.Errorf("got first %v, last %v, goal %v", first, last, *s.Goal)
		}
	}
}

func TestCutShort(t *testing.T) {
	text := fixture.Capture(t, "caddy126.heap-debug1.txt.gz")
	reading, err := memstats.Read(bytes.NewReader(text[:len(text)/2]))
	if err != nil || len(reading.Scrapes) != 0 || len(reading.Heaps[0].Samples) == 0 || len(reading.Notes) != 1 {
		t.Errorf("half the text: got %d scrapes, notes %q, error %v", len(reading.Scrapes), reading.Notes, err)
	}
	reading, err = memstats.Read(bytes.NewReader(text[:bytes.Index(text, []byte("NumGC = 54"))+len("NumGC = 5")]))
	if err != nil || reading.Scrapes[0].Cycles != nil {
		t.Errorf("a cut number must be unknown: got %+v, error %v", reading.Scrapes, err)
	}
}

func TestRefusalsKeepTheCommandLineOut(t *testing.T) {
	for input, want := range map[string]string{
		`{"cmdline": ["-password=hunter2"], "memstats": {"Alloc": 1,`:       "without its MemStats",
		`{"cmdline": ["-password=hunter2"], "ratio": NaN}`:                  "without its MemStats",
		`{"memstats": {"NumGC": "-password=hunter2"}}`:                      "without its MemStats",
		"heap profile: 1: 2 [3: 4] @ heapprofile\n":                         "not a Go program's",
		"heap profile: 1: 2 [3: 4] @ heap/2\n":                              "cut short",
		"heap profile: 1: 2 [3: 4] @ heap/2\n" + strings.Repeat("#", 2<<20): "limit",
		strings.Repeat("HeapAlloc=1MB ", 100_001):                           "limit",
	} {
		_, err := read(t, []byte(input))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q: got error %v, want %q", input, err, want)
		}
	}
}

func TestPastedRepliesReadTheSame(t *testing.T) {
	var text bytes.Buffer
	runtime.GC()
	if err := pprof.Lookup("heap").WriteTo(&text, 1); err != nil {
		t.Fatal(err)
	}
	heap := text.String()
	for name, reply := range map[string]string{
		"vars":    string(fixture.Capture(t, "caddy126.vars1.json")),
		"heap":    heap,
		"tail":    heap[strings.Index(heap, "# runtime.MemStats"):],
		"metrics": string(fixture.Capture(t, "caddy126.metrics1.txt")),
	} {
		want := mustRead(t, []byte(reply))
		for wrapper, wrap := range wrappers {
			got := mustRead(t, []byte(wrap(reply)))
			for i := range got.Scrapes {
				got.Scrapes[i].Taken = time.Time{}
			}
			if len(got.Scrapes) != 1 || !reflect.DeepEqual(got.Scrapes, want.Scrapes) || samples(got) != samples(want) {
				t.Errorf("%s, %s: got %d scrapes and %d samples, not as when plain", name, wrapper, len(got.Scrapes), samples(got))
			}
		}
	}
}

func samples(rec *recording.Recording) (n int) {
	for _, h := range rec.Heaps {
		n += len(h.Samples)
	}
	return n
}

func TestSeveralKindsInOneFile(t *testing.T) {
	kinds := [][]byte{
		fixture.Capture(t, "caddy126.vars1.json"), fixture.Capture(t, "caddy126.metrics1.txt"),
		fixture.Capture(t, "caddy126.heap-debug1.txt.gz"),
	}
	for first := range kinds {
		rec := mustRead(t, slices.Concat(slices.Concat(kinds[first:], kinds[:first])...))
		if len(rec.Scrapes) != 3 || len(rec.Heaps) != 1 {
			t.Errorf("from kind %d on: got %d scrapes and %d profiles", first, len(rec.Scrapes), len(rec.Heaps))
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(fixture.Capture(f, "caddy126.vars0.json"))
	f.Add([]byte("heap profile: 1: 8 [2: 16] @ heap/1048576\n1: 8 [2: 16] @ 0x1\n#\t0x1\tmain.f+0x1\t/a b/main.go:3\n\n" +
		"# TotalAlloc = 99999\n# NumGC = 1\n# Stack = 1 / 2\n# GCCPUFraction = 0.5\n# PauseNs = [1 0]\n"))
	f.Add([]byte("Alloc = 1,2 MiB\tTotalAlloc = 1.2GB (1e9 bytes)\nSys (KB): 0x7f\nPauseNs:\n 1, 2\nNumGC: 2"))
	f.Add(fmt.Appendf(nil, "%v", example()))
	f.Fuzz(func(t *testing.T, data []byte) {
		parser, begun := memstats.Kind.New(), false
		for line := range bytes.Lines(data) {
			line = bytes.TrimSpace(line)
			if at := memstats.Kind.Begin(line); !begun && at >= 0 {
				line, begun = line[at:], true
			}
			if begun {
				parser.Take(paste.Line{Text: line})
			}
		}
		all := make([]*recording.Recording, 3)
		all[0], _ = memstats.Read(bytes.NewReader(data))
		all[1], _ = memstats.Kind.ReadJSON(paste.Line{Text: data})
		if begun {
			all[2], _ = parser.End()
		}
		for _, rec := range slices.DeleteFunc(all, func(rec *recording.Recording) bool { return rec == nil }) {
			for _, s := range rec.Scrapes {
				if len(s.RecentPauses) > 256 || s.Cycles != nil && *s.Cycles < int64(len(s.RecentPauses)) ||
					s.PauseTotal != nil && *s.PauseTotal < 0 || s.HeapAlloc != nil && *s.HeapAlloc < 0 || s.Rounding.HeapAlloc < 0 {
					t.Errorf("got %+v", s)
				}
			}
		}
	})
}
