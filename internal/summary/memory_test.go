package summary_test

import (
	"bytes"
	"math"
	"slices"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source/metrics"
	"github.com/gctriage/gctriage/internal/summary"
)

const mebibyte = float64(units.MiB)

// partsMiB are the sizes that a test knows.
type partsMiB map[summary.Part]float64

// wantSound checks what holds of every table: whole bytes, none negative, that add up.
func wantSound(t *testing.T, m summary.Memory) {
	t.Helper()
	var sum float64
	for _, row := range m.Rows {
		q := row.Bytes
		sum += q.Value
		if q.Low < 0 || q.Low > q.Value || q.Value > q.High || !q.Finite() || q.Value != math.Round(q.Value) ||
			q.From == "" || row.Part == summary.PartUnknown && q.Value == 0 {
			t.Errorf("%s: got %+v", row.Part, q)
		}
	}
	if m.Total == nil && len(m.Rows) > 0 || m.Total != nil && math.Abs(sum/m.Total.Bytes.Value-1) > 1e-12 {
		t.Errorf("the rows add up to %v, but the total is %+v", sum, m.Total)
	}
}

// wantParts checks a table's sizes to within 4 MiB, and that it has no row for the absent parts.
func wantParts(t *testing.T, m summary.Memory, of summary.Whole, want partsMiB, absent ...summary.Part) {
	t.Helper()
	if wantSound(t, m); m.Total == nil || m.Total.Of != of {
		t.Fatalf("got the total %+v, want one of %s", m.Total, of)
	}
	for part, size := range want {
		if q := m.Get(part); q == nil || math.Abs(q.Value/mebibyte-size) > 4 {
			t.Errorf("%s: got %+v, want %v MiB", part, q, size)
		}
	}
	for _, part := range absent {
		if q := m.Get(part); q != nil {
			t.Errorf("%s: got %+v, want no row", part, q)
		}
	}
}

// stateOf is the real scrape of a program in a known state, without the series that begin so.
func stateOf(t *testing.T, name string, without ...string) recording.Scrape {
	t.Helper()
	files := txtar.Parse(fixture.Capture(t, "memory126.txtar")).Files
	state := files[slices.IndexFunc(files, func(f txtar.File) bool { return f.Name == name })]
	var text []byte
	for line := range bytes.Lines(state.Data) {
		if !slices.ContainsFunc(without, func(start string) bool { return bytes.HasPrefix(line, []byte(start)) }) {
			text = append(text, line...)
		}
	}
	rec, err := metrics.Read(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return rec.Scrapes[0]
}

func ofScrapes(t *testing.T, scrapes ...recording.Scrape) *summary.Summary {
	t.Helper()
	return mustBuild(t, &recording.Recording{Scrapes: scrapes}, summary.Options{})
}

func TestMemoryOfKnownStates(t *testing.T) {
	for name, want := range map[string]partsMiB{
		"garbage":   {"live_heap": 50, "garbage": 150, "fragmentation": 0},
		"idle":      {"live_heap": 50, "garbage": 0, "idle": 282}, // the rest had been returned
		"released":  {"live_heap": 50, "garbage": 0, "idle": 0},
		"cgo":       {"live_heap": 50, "garbage": 0},
		"file":      {"live_heap": 50, "garbage": 0},
		"stacks":    {"stacks": 25000 * 8 / 1024},
		"fragments": {"live_heap": 50 + 300.0/8, "fragmentation": 300 * 7.0 / 8, "idle": 0},
	} {
		t.Run(name, func(t *testing.T) {
			const executable = 11
			files, c := executable+map[string]float64{"file": 200}[name], map[string]float64{"cgo": 300}[name]
			for _, without := range [][]string{nil, {"go_memstats"}} {
				s := ofScrapes(t, stateOf(t, name, without...))
				wantParts(t, s.Memory, summary.WholeRSS, want, "unknown")
				wantParts(t, s.Memory, summary.WholeRSS, partsMiB{"files": files, "non_go": c})
				wantNear(t, s, summary.OutsideGo, s.Memory.Get("files").Value+s.Memory.Get("non_go").Value, 0)
				wantNear(t, s, summary.PeakRSS, s.Memory.Total.Bytes.Value, 0)
			}

			defaults := []string{"go_memory_classes", "go_gc_heap", "go_gc_scan", "process_resident_memory_file"}
			s := ofScrapes(t, stateOf(t, name, defaults...))
			wantParts(t, s.Memory, summary.WholeRSS, want, "files", "non_go")
			wantParts(t, s.Memory, summary.WholeRSS, partsMiB{"unknown": files + c})
			wantNear(t, s, summary.OutsideGo, s.Memory.Get("unknown").Value, 0)

			s = ofScrapes(t, stateOf(t, name, "process_"))
			wantParts(t, s.Memory, summary.WholeGo, want, "files", "non_go", "unknown")
			wantNear(t, s, summary.RuntimeMemory, s.Memory.Total.Bytes.Value, 0)
			if !s.Memory.Get("idle").Is(quantity.Measured) || !s.Memory.Get("garbage").Is(quantity.Estimated) {
				t.Errorf("got the bases %+v", s.Memory.Rows)
			}
		})
	}
}

func TestMemoryThatGoCountsButIsNotResident(t *testing.T) {
	m := ofScrapes(t, stateOf(t, "ballast")).Memory
	wantParts(t, m, summary.WholeRSS, partsMiB{"live_heap": 52, "files": 11}, "non_go", "unknown")
	if got := m.Total.NotResident.Or(0) / mebibyte; math.Abs(got-1024) > 5 || m.Total.Outside != nil {
		t.Errorf("got %v MiB not resident, and outside Go %+v", got, m.Total.Outside)
	}
	if q := m.Get("stacks"); q.Basis != quantity.Estimated || q.Low != 0 {
		t.Errorf("stacks that may be the missing pages: got %+v", q)
	}

	// The few MiB that every runtime leaves untouched cast no doubt on the rest.
	m = ofScrapes(t, stateOf(t, "idle")).Memory
	if m.Total.NotResident == nil || !m.Get("idle").Is(quantity.Measured) || !m.Get("runtime").Is(quantity.Estimated) {
		t.Errorf("got %+v of %+v", m.Rows, m.Total)
	}
}

func TestMemoryIsOfOneReading(t *testing.T) {
	high, low := stateOf(t, "idle"), stateOf(t, "released")
	vars := stateOf(t, "garbage", "process_")
	wantParts(t, ofScrapes(t, low, high, low, vars).Memory, summary.WholeRSS, partsMiB{"idle": 282, "garbage": 0})
	high.RSS, low.RSS = nil, nil
	wantParts(t, ofScrapes(t, high, low).Memory, summary.WholeGo, partsMiB{"idle": 0})
}

func TestMemoryLeavesOutWhatAScrapeCannotTell(t *testing.T) {
	system := recording.Scrape{From: recording.Prometheus, RSS: new(900 * units.MiB), FileRSS: new(40 * units.MiB)}
	wantParts(t, ofScrapes(t, system).Memory, summary.WholeRSS, partsMiB{"files": 40, "unknown": 860}, "non_go")

	early := stateOf(t, "garbage")
	early.Cycles, early.Marked = new(int64(0)), nil
	m := ofScrapes(t, early).Memory
	wantParts(t, m, summary.WholeRSS, partsMiB{"unknown": 200})
	if got := m.Untold(); !slices.Equal(got, []summary.Part{"live_heap", "garbage"}) {
		t.Errorf("before the first cycle: got %v untold", got)
	}

	// GOGC is taken for 100, but is 400.
	guessed := ofScrapes(t, stateOf(t, "garbage", "go_gc_gogc", "go_gc_heap")).Memory.Get("live_heap")
	if guessed.Low > 50*mebibyte || guessed.High < 50*mebibyte {
		t.Errorf("got the live heap %+v, want 50 MiB within its range", guessed)
	}

	torn := stateOf(t, "idle", "process_")
	torn.HeapAlloc = new(500 * units.MiB)
	wantParts(t, ofScrapes(t, torn).Memory, summary.WholeGo, partsMiB{"fragmentation": 0})
}

func TestReturnedPagesOfOldReleasesAreNotOutsideGo(t *testing.T) {
	for version, part := range map[string]summary.Part{
		"go1.11": "non_go", "go1.12": "unknown", "go1.15": "unknown", "go1.16": "non_go",
	} {
		s := stateOf(t, "released")
		s.GoVersion, s.RSS = version, new(*s.RSS+203*units.MiB)
		wantParts(t, ofScrapes(t, s).Memory, summary.WholeRSS, partsMiB{part: 200})
	}
}

func TestMemoryOfALog(t *testing.T) {
	rec := fixture.Service{Stacks: 20}.Recording()
	build := func() summary.Memory { return mustBuild(t, rec, summary.Options{}).Memory }
	heap := partsMiB{"live_heap": 100, "garbage": 120, "stacks": 20}
	wantParts(t, build(), summary.WholeHeap, heap, "idle", "unknown")

	rec.Usage = &recording.Usage{
		Wall: rec.Log.Cycles[39].End(), PeakRSS: new(900 * units.MiB), FileRSS: new(30 * units.MiB),
	}
	wantParts(t, build(), summary.WholeRSS, heap, "non_go", "idle")
	wantParts(t, build(), summary.WholeRSS, partsMiB{"files": 30, "unknown": 630})
	wantNear(t, mustBuild(t, rec, summary.Options{}), summary.OutsideGo, build().Total.Outside.Value, 0)
	// The peak may lie outside the window.
	wantParts(t, mustBuild(t, rec, summary.Options{Since: 700 * time.Second}).Memory, summary.WholeHeap, heap)

	rec.Usage.PeakRSS = new(150 * units.MiB)
	wantParts(t, build(), summary.WholeRSS, partsMiB{"live_heap": 50, "garbage": 60, "files": 30}, "unknown")

	rec.Usage, rec.Log.Retained = nil, &recording.Retained{InUse: 150 * units.MiB, Idle: 700 * units.MiB}
	wantParts(t, build(), summary.WholeGo, partsMiB{"live_heap": 100, "idle": 700, "unknown": 50}, "garbage")

	// The log knows the live heap of the cycle that a scrape followed.
	scrape := stateOf(t, "garbage")
	scrape.Cycles = new(int64(120))
	rec.Scrapes = []recording.Scrape{scrape}
	wantParts(t, build(), summary.WholeRSS, partsMiB{"live_heap": 100, "garbage": 100})
}

func TestMemoryOfAChildThatGrewAfterItsLastCycle(t *testing.T) {
	rec := fixture.Service{}.Recording()
	last := &rec.Log.Cycles[39]
	last.Marked, rec.Log.LastMarked = last.HeapEnd, last.HeapEnd
	rec.Usage = &recording.Usage{Wall: last.End() + time.Minute, PeakRSS: new(500 * units.MiB)}
	m := mustBuild(t, rec, summary.Options{}).Memory
	live := float64(last.Marked) / mebibyte
	wantParts(t, m, summary.WholeRSS, partsMiB{"live_heap": live, "garbage": live})
	if q := m.Get("garbage"); q.Low != 0 {
		t.Errorf("got the garbage %+v, though no cycle saw it", q)
	}
}

func TestMemoryOfEachCapture(t *testing.T) {
	for name, of := range map[string]summary.Whole{
		"prometheus242.metrics.txt":   summary.WholeRSS,
		"caddy126.vars1.json":         summary.WholeGo,
		"caddy126.heap-debug1.txt.gz": summary.WholeGo,
		"lab126.trace.gz":             summary.WholeHeap,
		"caddy126.heap.pb.gz":         summary.WholeLiveHeap,
	} {
		s := summarizeLog(t, evidence.File(fixture.Path(t, name)), summary.Options{})
		wantParts(t, s.Memory, of, partsMiB{"live_heap": s.Get(summary.LiveHeap).Value / mebibyte})
	}
	cpu := evidence.File(fixture.Path(t, "lab126.cpu.pb.gz"))
	if m := summarizeLog(t, cpu, summary.Options{}).Memory; m.Total != nil {
		t.Errorf("of a CPU profile: got %+v", m)
	}
}
