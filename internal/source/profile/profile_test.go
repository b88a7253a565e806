package profile

import (
	"bytes"
	"math"
	runtimepprof "runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
)

func mustRead(t *testing.T, data []byte) *recording.Recording {
	t.Helper()
	p, err := Read(bytes.NewReader(data))
	if err != nil || !Sniff(data[:min(len(data), 512)]) {
		t.Fatalf("got error %v, Sniff %v", err, Sniff(data))
	}
	return p
}

// encode makes a profile with one sample of 10 ms for each stack, written
// innermost first.
func encode(t testing.TB, sampleType string, stacks ...string) []byte {
	t.Helper()
	p := &pprof.Profile{SampleType: []*pprof.ValueType{{Type: sampleType, Unit: "nanoseconds"}}, Period: 1e7}
	for _, stack := range stacks {
		sample := &pprof.Sample{Value: []int64{1e7}}
		for name := range strings.FieldsSeq(stack) {
			id := uint64(len(p.Function) + 1)
			function := &pprof.Function{ID: id, Name: name}
			location := &pprof.Location{ID: id, Line: []pprof.Line{{Function: function}}}
			p.Function, p.Location = append(p.Function, function), append(p.Location, location)
			sample.Location = append(sample.Location, location)
		}
		p.Sample = append(p.Sample, sample)
	}
	var out bytes.Buffer
	if err := p.WriteUncompressed(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestRealCPUProfiles(t *testing.T) {
	for name, want := range map[string][3]float64{"caddy126": {0.0991, 0.0029, 0.3265}, "lab126": {0.3041, 0.1284, 0.6284}} {
		p := mustRead(t, fixture.Capture(t, name+".cpu.pb.gz")).CPU
		for i, part := range []time.Duration{p.Workers, p.Assists, p.MemoryManagement()} {
			if got := part.Seconds() / p.Total.Seconds(); math.Abs(got-want[i]) > 1e-4 {
				t.Errorf("%s, share %d: got %.4f, want %.4f", name, i, got, want[i])
			}
		}
	}
}

func TestEachSampleCountsOnce(t *testing.T) {
	const one = 10 * time.Millisecond
	for stack, want := range map[string]recording.CPUProfile{
		"runtime.greyobject runtime.gcDrain runtime.gcBgMarkWorker.func2":                  {Workers: one},
		"runtime.wbBufFlush1 runtime.gcMarkDone runtime.gcBgMarkWorker":                    {Workers: one},
		"runtime.gcDrain runtime.gcDrainMarkWorkerIdle runtime.gcBgMarkWorker":             {Workers: one, Idle: one},
		"runtime.gcDrainN runtime.gcAssistAlloc1 runtime.mallocgc main.f":                  {Assists: one},
		"runtime.sweepone runtime.deductSweepCredit runtime.mallocgc main.f":               {Sweeping: one},
		"runtime.(*sweepLocked).sweep runtime.(*mcentral).cacheSpan runtime.mallocgc":      {Sweeping: one},
		"runtime.madvise runtime.bgscavenge":                                               {Scavenging: one},
		"runtime.gcWriteBarrierCX main.f":                                                  {Barriers: one},
		"gcWriteBarrier main.f":                                                            {Barriers: one},
		"runtime.bulkBarrierPreWriteSrcOnly runtime.growslice":                             {Barriers: one},
		"runtime.mallocgcSmallScanNoHeaderSC2 main.f":                                      {Allocation: one},
		"runtime.gentraceback runtime.gcallers runtime.traceStackID runtime.traceEvent":    {Tracing: one},
		"runtime.gcallers runtime.saveblockevent":                                          {},
		"example.com/runtime.mallocgc example.com/x.gcBgMarkWorker main.gcWriteBarrierFor": {},
	} {
		got := *mustRead(t, encode(t, "cpu", stack)).CPU
		want.Total, want.Samples, want.Releases = one, 1, got.Releases
		if got != want {
			t.Errorf("%s:\n got %+v\nwant %+v", stack, got, want)
		}
	}
}

func TestDeltaProfileKeepsAllColumns(t *testing.T) {
	p := mustRead(t, fixture.Capture(t, "caddy126.allocs-delta.pb.gz")).Heaps[0]
	var total recording.Amount
	negative, inlined := false, false
	for _, s := range p.Samples {
		total, negative = total.Plus(s.Allocated), negative || s.InUse.Bytes < 0
		inlined = inlined || s.Stack[0].Inlined && s.Stack[0].StartLine > 0
	}
	if mib := float64(total.Bytes) / (1 << 20); math.Abs(mib-343.07) > 0.01 || !negative || !inlined {
		t.Errorf("got %.2f MiB, negative in-use %v, inlined frames %v; want 343.07 and both", mib, negative, inlined)
	}
	if p.Window.Round(time.Second) != 10*time.Second || p.Rate != 512<<10 || p.Taken.IsZero() {
		t.Errorf("got window %v, rate %v, taken %v", p.Window, p.Rate, p.Taken)
	}
}

func TestOtherKindsAreRefusedByName(t *testing.T) {
	for _, test := range []struct {
		kind  string
		debug int
		want  string
	}{
		{"mutex", 0, "a mutex or block profile"}, {"mutex", 1, "a mutex profile"}, {"block", 1, "a block profile"},
		{"threadcreate", 0, "a threadcreate profile"},
	} {
		var out bytes.Buffer
		if err := runtimepprof.Lookup(test.kind).WriteTo(&out, test.debug); err != nil {
			t.Fatal(err)
		}
		if p, err := pprof.ParseData(out.Bytes()); test.debug == 0 && err == nil {
			out.Reset()
			if err := p.WriteUncompressed(&out); err != nil {
				t.Fatal(err)
			}
		}
		sniffed := Sniff(out.Bytes())
		if _, err := Read(&out); !sniffed || err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s?debug=%d: got Sniff %v and error %v, want %q", test.kind, test.debug, sniffed, err, test.want)
		}
	}
}

func TestDamageIsRefused(t *testing.T) {
	data := fixture.Capture(t, "lab126.cpu.pb.gz")
	if _, err := Read(bytes.NewReader(data[:len(data)/2])); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("half a profile: got error %v", err)
	}
	crowded := append(encode(t, "cpu"), bytes.Repeat([]byte{2<<3 | 2, 0}, maxRecords)...)
	if _, err := Read(bytes.NewReader(crowded)); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("too many samples: got error %v", err)
	}
}

func TestSniffLeavesText(t *testing.T) {
	for _, text := range []string{"", "\n\n\ngc 1 @0.1s", "Hello, world\n", "<!DOCTYPE html>", "goroutine 1 [running]:\nmain.main()\n", "HTTP/1.1 200 OK\r\n"} {
		if Sniff([]byte(text)) {
			t.Errorf("%q was taken for a profile", text)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(encode(f, "cpu", "runtime.mallocgc main.f"))
	f.Add(encode(f, "alloc_space", "main.f"))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Read(bytes.NewReader(data))
		if err == nil && ((p.CPU == nil) == (p.Heaps == nil) || p.CPU != nil && p.CPU.MemoryManagement() > p.CPU.Total) {
			t.Errorf("got %+v", p)
		}
	})
}

func TestOwnGoroutineProfile(t *testing.T) {
	const parked = 25
	release := make(chan struct{})
	defer close(release)
	for range parked {
		go func() { <-release }()
	}
	var data bytes.Buffer
	if err := runtimepprof.Lookup("goroutine").WriteTo(&data, 0); err != nil {
		t.Fatal(err)
	}
	p, err := pprof.Parse(&data)
	if data.Reset(); err != nil || p.WriteUncompressed(&data) != nil {
		t.Fatal(err)
	}
	var count int64
	got := mustRead(t, data.Bytes()).Goroutines[0]
	for _, s := range got.Samples {
		if slices.ContainsFunc(s.Stack, func(f *recording.Frame) bool { return strings.HasSuffix(f.Function, "GoroutineProfile.func1") }) {
			count += s.Count
		}
	}
	if count != parked || got.Taken.IsZero() {
		t.Errorf("got %d goroutines, at %v; want %d", count, got.Taken, parked)
	}
}

func TestColumnsThatAreDifferences(t *testing.T) {
	of := func(allocated, inUse units.Bytes) []recording.HeapProfile {
		sample := recording.HeapSample{Allocated: recording.Amount{Bytes: allocated}, InUse: recording.Amount{Bytes: inUse}}
		return interpret(recording.HeapProfile{HasAllocated: true, HasInUse: true, Samples: []recording.HeapSample{sample}})
	}
	if got := of(9, 5); len(got) != 1 || got[0].IsDelta() {
		t.Errorf("a snapshot: got %+v", got)
	}
	if got := of(9, -5); len(got) != 1 || !got[0].IsDelta() {
		t.Errorf("pprof -base: got %+v", got)
	}
	if got := of(5, 9); len(got) != 2 || !got[0].IsDelta() || got[0].HasInUse || got[1].IsDelta() || got[1].HasAllocated {
		t.Errorf("a continuous profiler's: got %+v", got)
	}
}

func TestDiffBaseIsTwoProfiles(t *testing.T) {
	heaps := readHeap(&pprof.Profile{
		TimeNanos: 1, SampleType: []*pprof.ValueType{{Type: "alloc_space"}, {Type: "inuse_space"}},
		Sample: []*pprof.Sample{
			{Value: []int64{90, 70}},
			{Value: []int64{-30, -20}, Label: map[string][]string{"pprof::base": {"true"}}},
		},
	}).Heaps
	if len(heaps) != 2 || heaps[0].IsDelta() || heaps[0].Samples[0].InUse.Bytes != 20 || heaps[1].Samples[0].InUse.Bytes != 70 {
		t.Errorf("got %+v, want 20 bytes in use and then 70", heaps)
	}
}
