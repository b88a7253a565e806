package latency

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/blame"
	"github.com/gctriage/gctriage/internal/source/trace"
)

// The traces are of e2e/latency's planted servers: GOFLAGS=-trimpath go test ./latency -all-releases -keep DIR.
func planted(t testing.TB, name string) []byte {
	return fixture.Unpacked(t, "testdata/"+name+".trace.gz")
}

func measure(t *testing.T, name string, throttled *quantity.Quantity) *Latency {
	t.Helper()
	rec, err := trace.Read(bytes.NewReader(planted(t, name)))
	if err != nil {
		t.Fatal(err)
	}
	return Measure(rec.Trace, throttled)
}

func names(line *string, function string) bool {
	return function == "" || line != nil && strings.Contains(*line, function)
}

func TestThePlantedCauseLeadsTheTail(t *testing.T) {
	for _, c := range []struct {
		trace, server     string
		cause             Cause
		where, releasedAt string
		// stall is the planted wait in seconds, where it has a fixed length.
		stall          float64
		polls, streams bool
	}{
		{"go1.19-https-gclock", "HTTP/1", GC, "slow.lookUp", "slow.refresh", 0, true, true},
		{"go1.21-http-lock", "HTTP/1", Lock, "slow.lookUp", "slow.refresh", 0, true, true},
		{"go1.27-h2-lock", "HTTP/2", Lock, "slow.lookUp", "slow.refresh", 0, true, true},
		{"grpc-lock", "gRPC", Lock, "slow.lookUp", "slow.refresh", 0, false, false},
		{"http-backlog", "HTTP/1", Network, "slow.fetch", "", 0, true, true},
		{"http-timeout", "HTTP/1", Network, "slow.giveUp", "", 0.6, true, true},
		{"tasks-sleep", "trace.Task", Sleep, "slow.backOff", "", 0.06, false, false},
	} {
		t.Run(c.trace, func(t *testing.T) {
			l := measure(t, c.trace, nil)
			// Three seconds of 200 a second, less the polls and streams.
			if !l.Requests.AtLeast(520) || !l.Requests.AtMost(640) || !slices.Equal(l.Servers, []string{c.server}) {
				t.Fatalf("got %v requests of %q", l.Requests, l.Servers)
			}
			got := l.Tail[0]
			if got.Cause != c.cause || got.Share < 0.9 || !names(got.Where, c.where) ||
				!names(got.ReleasedAt, c.releasedAt) {
				t.Errorf("the tail is %+v", l.Tail)
			}
			if c.stall > 0 && math.Abs(l.P99.Value/c.stall-1) > 0.05 {
				t.Errorf("got a p99 of %v, want %v", l.P99.Value, c.stall)
			}
			if c.polls != (l.LongPolls > 0) || c.streams && l.Streams == 0 || l.Throttled != nil {
				t.Errorf("got %d long polls, %d streams and throttling %v", l.LongPolls, l.Streams, l.Throttled)
			}
			if saving := 1 - l.P99WithoutGC.Value/l.P99.Value; (saving > 0.8) != (c.cause == GC) {
				t.Errorf("without the collector, p99 falls by %.2f", saving)
			}
		})
	}
}

func TestFreezesAreAQuotasUnlessTheKernelCountedNone(t *testing.T) {
	if l := measure(t, "quota-cpu", nil); l.Throttled == nil || ShareOf(l.Tail, Throttled) < 0.5 || l.Collecting > 0.1 {
		t.Errorf("got throttling %v, the tail %+v and the collector at %v", l.Throttled, l.Tail, l.Collecting)
	}
	if l := measure(t, "quota-cpu", new(quantity.Exact(0, "cgroup"))); l.Throttled != nil ||
		ShareOf(l.Tail, Throttled) > 0 {
		t.Errorf("with none counted: got throttling %v and the tail %+v", l.Throttled, l.Tail)
	}
}

func FuzzDamagedRequests(f *testing.F) {
	traces := [][]byte{planted(f, "quota-cpu"), planted(f, "grpc-lock"), planted(f, "tasks-sleep")}
	f.Add(uint8(0), uint32(40_000), []byte{0xff, 0xff})
	f.Add(uint8(1), uint32(90_000), []byte{0x01})
	f.Fuzz(func(t *testing.T, which uint8, offset uint32, patch []byte) {
		data := slices.Clone(traces[int(which)%len(traces)])
		copy(data[int(offset%uint32(len(data))):], patch)
		rec, err := trace.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		l := Measure(rec.Trace, nil)
		if l == nil || len(l.Tail) == 0 {
			return
		}
		sum := 0.0
		for _, row := range l.Tail {
			sum += row.Share
		}
		if math.Abs(sum-1) > 1e-6 || l.P50.Value > l.P99.Value {
			t.Errorf("got p50 %v, p99 %v and the tail %+v", l.P50, l.P99, l.Tail)
		}
	})
}

func TestWhichSlowRequestsAgree(t *testing.T) {
	for _, c := range []struct {
		own, main, second Cause
		throttled, want   bool
	}{
		{Network, Lock, Network, false, true},
		{Sleep, Lock, Network, false, false},
		{GC, Lock, GC, false, false},
		{Lock, GC, Lock, false, false},
		{Throttled, GC, Throttled, true, true},
	} {
		s := splitter{throttled: c.throttled}
		if got := s.agrees(c.own, []Row{{Cause: c.main}, {Cause: c.second}}); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestAFewSlowCallsAreNotStuck(t *testing.T) {
	s := splitter{stacks: make([][]*recording.Frame, 1), owner: blame.NewOwner(nil)}
	stuck := func(n int, use recording.Use) bool {
		waiting := recording.Request{Length: time.Second,
			Stretches: []recording.Stretch{{Length: time.Second, Use: use}}}
		return s.stuck(slices.Repeat([]recording.Request{waiting}, n), 1000) != nil
	}
	if stuck(9, recording.Network) || !stuck(10, recording.Network) || !stuck(1, recording.Lock) {
		t.Error("of 1,000 requests, want ten at a call to be stuck, or one at a lock")
	}
}

func TestStuckRequestsHideP99(t *testing.T) {
	l := measure(t, "grpc-lock", nil)
	for count, want := range map[int]bool{1: false, 10: true} {
		if l.Stuck = (&Stuck{Count: count, Longest: time.Second}); l.HidesP99() != want {
			t.Errorf("with %d stuck beside %v requests: want %v", count, l.Requests, want)
		}
	}
}
