package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	xtrace "golang.org/x/exp/trace"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
)

func mustRead(t *testing.T, data []byte) *recording.Trace {
	t.Helper()
	trace, notes, err := readParts(bytes.NewReader(data))
	if err != nil || len(notes) > 0 || !Sniff(data) {
		t.Fatalf("got notes %q, error %v, Sniff %v", notes, err, Sniff(data))
	}
	return trace
}

func TestAgreesWithMemStats(t *testing.T) {
	for name, release := range map[string]int{"go1.21": 21, "go1.22": 22, "go1.24": 24, "go1.27": 27, "go1.27-limit": 27} {
		t.Run(name, func(t *testing.T) {
			var want struct {
				Cycles            int
				Allocated, NextGC units.Bytes
				PauseNs           time.Duration
			}
			if err := json.Unmarshal(fixture.Unpacked(t, "testdata/"+name+".json"), &want); err != nil {
				t.Fatal(err)
			}
			got := mustRead(t, fixture.Unpacked(t, "testdata/"+name+".trace.gz"))
			if len(got.Cycles) != want.Cycles || got.Ended != want.Cycles || got.Pauses.Count != 2*want.Cycles {
				t.Fatalf("got %d cycles, %d ended and %d pauses, want %d cycles", len(got.Cycles), got.Ended, got.Pauses.Count, want.Cycles)
			}
			if ratio := float64(*got.Allocated) / float64(want.Allocated); math.Abs(ratio-1) > 0.01 {
				t.Errorf("got %v allocated, want %v", *got.Allocated, want.Allocated)
			}
			// A trace's pauses take in a little of the stopping and starting.
			if extra := got.Pauses.Total - want.PauseNs; extra < 0 || extra > time.Duration(got.Pauses.Count)*10*time.Microsecond {
				t.Errorf("got %v of pauses, want %v", got.Pauses.Total, want.PauseNs)
			}
			if off := name == "go1.27-limit"; got.GOGCOff != off || !off && got.Heap[len(got.Heap)-1].Goal != want.NextGC {
				t.Errorf("got GOGCOff %v and last point %+v, want goal %v", got.GOGCOff, got.Heap[len(got.Heap)-1], want.NextGC)
			}
			if r := got.Releases; r.Oldest > release || r.Newest != 0 && r.Newest < release {
				t.Errorf("got releases %+v", r)
			}
			for i, c := range got.Cycles {
				if forced := i == len(got.Cycles)-1; (c.Trigger == gc.Forced) != forced {
					t.Errorf("cycle %d: got trigger %d; only the last is forced", c.Number, c.Trigger)
				}
				// The program keeps 6.1 MiB, and the tracer of later releases 2 MiB.
				if c.Marked < 6*units.MiB || c.Live() > 9*units.MiB || c.HeapEnd < c.Marked {
					t.Errorf("cycle %d: got heap %v, %v, %v", c.Number, c.HeapStart, c.HeapEnd, c.Marked)
				}
			}
			if p := got.Assisted[0]; p.Function != "main.churn" || p.Goroutines != 3 {
				t.Errorf("got first group %+v, want 3 of main.churn", p)
			}
			if p := got.OtherPauses[0]; p.Reason != "read mem stats" || p.Count != 2 {
				t.Errorf("got other pauses %+v, want 2 of read mem stats", p)
			}
		})
	}
}

// The figures for pauses are those of go tool trace as well. Those with workers
// come from an independent calculation.
func TestRealServers(t *testing.T) {
	for _, test := range []struct {
		name    string
		longest time.Duration
		want    []recording.Utilization
	}{
		{"lab126", 21880 * time.Microsecond, []recording.Utilization{
			{Window: 100 * time.Millisecond, Pauses: 0.7812, All: 0.3308}, {Window: time.Second, Pauses: 0.9410, All: 0.5939},
		}},
		// This one starts in mid-assist.
		{"caddy126", 16420 * time.Microsecond, []recording.Utilization{{Window: time.Second, Pauses: 0.9436, All: 0.7625}}},
	} {
		got := mustRead(t, fixture.Capture(t, test.name+".trace.gz"))
		if longest := got.Pauses.Longest.Round(10 * time.Microsecond); longest != test.longest {
			t.Errorf("%s: got longest pause %v, want %v", test.name, longest, test.longest)
		}
		for _, want := range test.want {
			if !slices.ContainsFunc(got.MMU, func(u recording.Utilization) bool {
				return u.Window == want.Window && math.Abs(u.Pauses-want.Pauses) < 1e-4 && math.Abs(u.All-want.All) < 1e-4
			}) {
				t.Errorf("%s: got %v, want %v in it", test.name, got.MMU, want)
			}
		}
		if len(got.Heap) > 2*maxSlots || !slices.IsSortedFunc(got.Heap, func(a, b recording.HeapPoint) int { return int(a.At - b.At) }) {
			t.Errorf("%s: the %d heap points are too many, or out of order", test.name, len(got.Heap))
		}
	}
}

// TestCurvesAgainstBruteForce runs random schedules, with workers that are
// preempted and restarted, assists that block, and pauses of both kinds.
func TestCurvesAgainstBruteForce(t *testing.T) {
	const tick = 250 * time.Microsecond
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 300 {
		a := newAnalysis()
		a.procs = 1 + random.IntN(4)
		var world [6]struct {
			running, inAssist bool
			label             string
		}
		var paused string
		var stwOnly, all []float64
		for range 8 + random.IntN(200) {
			running, taken := 0, 0
			for _, g := range world {
				if g.running {
					running++
				}
			}
			i := random.IntN(len(world))
			g, id, isWorker := &world[i], xtrace.GoID(i), i < 2
			move := func(from, to xtrace.GoState) { a.transition(new(xtrace.MakeGoStateTransition(id, from, to))) }
			switch choice := random.IntN(10); {
			case choice == 0 && paused == "":
				paused = []string{"GC sweep termination", "read mem stats"}[random.IntN(2)]
				a.beginPause(paused)
			case choice <= 2:
				paused = ""
				a.endPause()
			case choice == 3 && g.running: // a new generation restates it
				move(xtrace.GoRunning, xtrace.GoRunning)
			case choice <= 6 && g.running && !isWorker:
				if g.inAssist = !g.inAssist; g.inAssist {
					a.beginAssist(a.goroutine(id), xtrace.NoStack)
				} else {
					a.endAssist(a.goroutine(id))
				}
			case g.running:
				g.running, g.label = false, ""
				move(xtrace.GoRunning, xtrace.GoWaiting)
			case running < a.procs:
				g.running = true
				move(xtrace.GoRunnable, xtrace.GoRunning)
				if isWorker {
					g.label = []string{"GC (dedicated)", "GC (fractional)", "GC (idle)"}[random.IntN(3)]
					a.label(id, g.label)
				}
			}
			for _, g := range world {
				if g.running && (g.inAssist || g.label != "" && g.label != "GC (idle)") {
					taken++
				}
			}
			if strings.HasPrefix(paused, "GC") {
				stwOnly, all = append(stwOnly, 0), append(all, 0)
			} else {
				stwOnly, all = append(stwOnly, 1), append(all, 1-float64(taken)/float64(a.procs))
			}
			a.now += tick
		}
		got := a.finish().MMU
		if len(got) < 2 {
			t.Fatalf("round %d: got %d windows", round, len(got))
		}
		for _, u := range got {
			ticks := int(u.Window / tick)
			if pauses, all := worstMean(stwOnly, ticks), worstMean(all, ticks); math.Abs(u.Pauses-pauses) > 1e-9 || math.Abs(u.All-all) > 1e-9 {
				t.Fatalf("round %d: got %+v, want %v and %v", round, u, pauses, all)
			}
		}
	}
}

func worstMean(values []float64, n int) float64 {
	worst := 1.0
	for start := 0; start+n <= len(values); start++ {
		sum := 0.0
		for _, value := range values[start : start+n] {
			sum += value
		}
		worst = min(worst, sum/float64(n))
	}
	return worst
}

func TestPauseBeforeGOMAXPROCSCounts(t *testing.T) {
	a := newAnalysis()
	a.beginPause("GC mark termination")
	a.now = time.Millisecond
	a.endPause()
	a.metric(xtrace.Metric{Name: "/sched/gomaxprocs:threads", Value: xtrace.Uint64Value(4)})
	a.now = 10 * time.Millisecond
	got := a.finish()
	if u := got.MMU[len(got.MMU)-1]; u.Pauses != 0.9 || got.PauseCPU != 4*time.Millisecond {
		t.Errorf("got %+v and %v of pause CPU, want 0.9 and 4ms", u, got.PauseCPU)
	}
}

func TestTruncatedGivesWhatItHolds(t *testing.T) {
	data := fixture.Capture(t, "caddy126.trace.gz")
	for _, r := range []io.Reader{
		bytes.NewReader(data[:400_000]),
		io.MultiReader(bytes.NewReader(data[:400_000]), iotest.ErrReader(io.ErrUnexpectedEOF)), // as a cut gzip ends
	} {
		got, notes, err := readParts(r)
		if err != nil || len(got.Cycles) != 4 || len(notes) != 1 || !strings.Contains(notes[0], "truncated") {
			t.Fatalf("got notes %q and error %v, want 4 cycles and a note", notes, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	old, current := fixture.Unpacked(t, "testdata/go1.21.trace.gz"), fixture.Unpacked(t, "testdata/go1.27.trace.gz")
	for _, test := range []struct {
		input io.Reader
		want  string
	}{
		{strings.NewReader("go 1.99 trace\x00\x00\x00"), "unknown trace version go 1.99"},
		{strings.NewReader("go 1.5 trace\x00\x00\x00\x00"), "gctrace=1 log instead"},
		{strings.NewReader("<html>"), "not an execution trace"},
		{bytes.NewReader(old[:len(old)/2]), "can only be read whole"},
		{bytes.NewReader(current[:16]), "within its first second"},
		{bytes.NewReader(current[:5000]), "within its first second"},
		{io.MultiReader(bytes.NewReader(current[:len(current)-9]), iotest.ErrReader(errors.New("disk failed"))), "disk failed"},
	} {
		if _, _, err := readParts(test.input); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got error %v, want %q", err, test.want)
		}
	}
}

// FuzzDamage overwrites part of a real trace, since random bytes never get past
// the decoder's first checks.
func FuzzDamage(f *testing.F) {
	traces := [][]byte{fixture.Unpacked(f, "testdata/go1.21.trace.gz"), fixture.Unpacked(f, "testdata/go1.22.trace.gz")}
	f.Add(uint8(0), uint32(20_000), []byte{0xff, 0xff, 0xff})
	f.Add(uint8(1), uint32(9_000), []byte{0x01})
	f.Fuzz(func(t *testing.T, which uint8, offset uint32, patch []byte) {
		data := slices.Clone(traces[int(which)%len(traces)])
		copy(data[int(offset%uint32(len(data))):], patch)
		got, _, err := readParts(bytes.NewReader(data))
		if err != nil {
			return
		}
		for _, u := range got.MMU {
			if !(0 <= u.All && u.All <= u.Pauses+1e-6 && u.Pauses <= 1) {
				t.Errorf("got %+v", u)
			}
		}
	})
}

func readParts(r io.Reader) (*recording.Trace, []string, error) {
	rec, err := Read(r)
	if err != nil {
		return nil, nil, err
	}
	return rec.Trace, rec.Notes, nil
}
