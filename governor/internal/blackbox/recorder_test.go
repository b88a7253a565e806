package blackbox

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/trace"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/governor/internal/control"
	"github.com/gctriage/gctriage/governor/internal/expose"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/source/bundle"
)

// A rig is a recorder, on a clock of its own.
type rig struct {
	*testing.T
	recorder
	now time.Time
}

func newRig(t *testing.T, traced bool) *rig {
	r := &rig{T: t, recorder: newRecorder(Options{t.TempDir(), traced}, func(*expose.Page) {}), now: time.Now()}
	t.Cleanup(r.flight.stop)
	return r
}

// run takes a reading each second, with so much in use of 1,000 MiB.
func (r *rig) run(seconds int, used float64) {
	for range seconds {
		r.now = r.now.Add(time.Second)
		r.take(r.now, look{Sample: control.Sample{Budget: mib(1000), Resident: mib(used)}})
	}
}

// newest opens the last capture, and counts its items by name.
func (r *rig) newest() (evidence.Set, map[string]int) {
	r.Helper()
	all, err := r.folder.list()
	if err != nil || len(all) == 0 {
		r.Fatalf("no capture: %v, %s", err, r.problem())
	}
	data, _ := os.ReadFile(filepath.Join(r.folder.dir, all[len(all)-1].name))
	set, _, err := bundle.Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		r.Fatal(err)
	}
	counts := map[string]int{}
	for _, item := range set.Items {
		counts[item.Name]++
	}
	return set, counts
}

func TestWhatACaptureHolds(t *testing.T) {
	r := newRig(t, true)
	r.run(10, 100)
	r.run(1, 850)
	set, counts := r.newest()
	if counts["metrics"] < leastReadings || counts["heap.pb.gz"] < 2 || counts["goroutine.pb.gz"] < 2 ||
		counts["trace"] != 1 || set.Notes != nil {
		t.Errorf("got %v with the notes %q", counts, set.Notes)
	}
	record, _ := set.Items[0].Open()
	if text, _ := io.ReadAll(record); !bytes.Contains(text, []byte(`"memory_budget_bytes":1048576000`)) {
		t.Errorf("got the record %s", text)
	}
}

func TestLessIsTakenNearTheBudget(t *testing.T) {
	for used, want := range map[float64]string{990: "trace", 997: "heap profile,goroutine profile,trace"} {
		r := newRig(t, true)
		r.run(10, 100)
		r.run(1, used)
		set, counts := r.newest()
		if parts := strings.Split(want, ","); len(set.Notes) != len(parts) || counts["trace"] != 0 ||
			counts["heap.pb.gz"] == 0 || !strings.Contains(set.Notes[0], parts[0]+": the process was too near") {
			t.Errorf("at %v MiB: got %v with the notes %q, want it to lack a fresh %s", used, counts, set.Notes, want)
		}
	}
	r := newRig(t, false)
	r.run(1, 850)
	r.run(1, 999)
	if all, _ := r.folder.list(); len(all) != 1 {
		t.Errorf("got %+v, want no second capture within a MiB of the budget", all)
	}
}

func TestACaptureTakesLittleMemory(t *testing.T) {
	r := newRig(t, false)
	r.run(2*maxReadings, 790)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r.run(1, 800)
	runtime.ReadMemStats(&after)
	if _, counts := r.newest(); counts["metrics"] != maxReadings || after.TotalAlloc-before.TotalAlloc > 6<<20 {
		t.Errorf("a capture of %v allocated %d KiB, want at most 6 MiB",
			counts, (after.TotalAlloc-before.TotalAlloc)>>10)
	}
}

func TestAnotherFlightRecorder(t *testing.T) {
	other := trace.NewFlightRecorder(trace.FlightRecorderConfig{})
	if err := other.Start(); err != nil {
		t.Fatal(err)
	}
	r := newRig(t, true)
	r.run(1, 850)
	if set, _ := r.newest(); !strings.Contains(r.problem(), "only one flight recorder") || len(set.Notes) != 1 {
		t.Errorf("got the problem %q and the notes %q", r.problem(), set.Notes)
	}
	other.Stop()
	r.run(1, 910)
	if _, counts := r.newest(); r.problem() != "" || counts["trace"] != 1 {
		t.Errorf("once it has stopped, got the problem %q and %v", r.problem(), counts)
	}
}

func BenchmarkReading(b *testing.B) {
	r, now := newRecorder(Options{Dir: b.TempDir()}, func(*expose.Page) {}), time.Now()
	r.profiler.spent = 1000 * time.Hour
	b.ReportAllocs()
	for b.Loop() {
		now = now.Add(time.Second)
		r.take(now, look{})
	}
}
