package rules

import (
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/latency"
	"github.com/gctriage/gctriage/internal/summary"
)

// traced is 1,000 requests with a p99 of 80 ms, whose tail a cause has alone, but for an edit.
func traced(cause latency.Cause, edit func(*latency.Latency)) func(*summary.Summary) {
	return func(s *summary.Summary) {
		exact := func(value float64) *quantity.Quantity { return new(quantity.Exact(value, "test")) }
		row := latency.Row{Cause: cause, Share: 1, Where: new("a.go:1 (get)"), ReleasedAt: new("a.go:2 (put)")}
		row.Parts = []latency.PartRow{{Part: latency.LockHolder, Share: 1}}
		timing := latency.Timing{P50: exact(0.001), P99: exact(0.080), Tail: []latency.Row{row}, Slow: 10, Agreeing: 1}
		s.Latency = &latency.Latency{Requests: exact(1000), Timing: timing}
		s.Latency.WithQueue = &s.Latency.Timing
		if edit != nil {
			edit(s.Latency)
		}
	}
}

func tailEdge(what string, cause latency.Cause, at float64, below, above Severity,
	edit func(*latency.Latency, float64)) edge {
	return edge{what, at, below, above, func(x float64) facts {
		return facts{known: traced(cause, func(l *latency.Latency) { edit(l, x) })}
	}}
}

func setP99(l *latency.Latency, x float64) { l.P99.Value = x }

// sharedWith gives a share of the tail to its cause, and the rest to another.
func sharedWith(other latency.Cause) func(*latency.Latency, float64) {
	return func(l *latency.Latency, x float64) {
		own, rest := l.Tail[0], latency.Row{Cause: other, Share: 1 - x, Parts: l.Tail[0].Parts}
		if own.Share = x; x >= 0.5 {
			l.Tail = []latency.Row{own, rest}
		} else {
			l.Tail = []latency.Row{rest, own}
		}
	}
}

var gcLatencyEdges = []edge{
	tailEdge("p99", latency.GC, 0.010, silent, Warning, setP99),
	tailEdge("a long p99", latency.GC, 1, Warning, Critical, setP99),
	tailEdge("its share", latency.GC, 0.5, silent, Warning, sharedWith(latency.Lock)),
	tailEdge("requests", latency.GC, 250, silent, Warning, func(l *latency.Latency, x float64) {
		l.Requests.Value = x
	}),
	tailEdge("agreement", latency.GC, 0.6, silent, Warning, func(l *latency.Latency, x float64) { l.Agreeing = x }),
	tailEdge("requests that disagree", latency.GC, 2000, silent, Warning,
		func(l *latency.Latency, x float64) { l.Requests.Value, l.Agreeing = x, 0 }),
	tailEdge("its part of a quota", latency.Throttled, 0.65, silent, Warning, func(l *latency.Latency, x float64) {
		l.Collecting = x
	}),
	tailEdge("throttling among waits for a CPU", latency.Throttled, 0.25, silent, Warning,
		func(l *latency.Latency, x float64) {
			l.Collecting = 1
			sharedWith(latency.Scheduler)(l, x)
		}),
	tailEdge("p99 with the queue", latency.GC, 0.016, silent, Warning, func(l *latency.Latency, x float64) {
		queued := l.Timing
		queued.P99, l.P99.Value = new(quantity.Exact(x, "test")), 0.008
		l.WithQueue = &queued
	}),
}

var otherLatencyEdges = []edge{
	tailEdge("p99", latency.Lock, 0.010, silent, Warning, setP99),
	tailEdge("the collector's share", latency.GC, 0.5, Warning, silent, sharedWith(latency.Lock)),
	tailEdge("p99 beside p50", latency.Network, 0.030, Info, Warning, func(l *latency.Latency, x float64) {
		l.P50.Value, l.P99.Value = 0.010, x
	}),
	tailEdge("p50 of few requests", latency.Lock, 0.25, silent, Warning, func(l *latency.Latency, x float64) {
		l.Requests.Value, l.P50.Value, l.P99.Value = 50, x, 0.5
	}),
	tailEdge("requests that are all slow", latency.Lock, 10, silent, Warning, func(l *latency.Latency, x float64) {
		l.Requests.Value, l.P50.Value, l.P99.Value = x, 0.5, 0.5
	}),
	tailEdge("a stuck request beside p99", latency.Lock, 1.2, Warning, Critical, func(l *latency.Latency, x float64) {
		l.P99.Value = 0.6
		l.Stuck = &latency.Stuck{Count: 1, Longest: time.Duration(x*float64(time.Second)) + 1e3, Row: l.Tail[0]}
	}),
	tailEdge("an even p99", latency.Network, 0.050, Info, Warning, func(l *latency.Latency, x float64) {
		l.P50.Value, l.P99.Value = x, x
	}),
	tailEdge("goroutines at a lock", latency.Lock, 2, silent, Warning, func(l *latency.Latency, x float64) {
		l.Requests, l.Length, l.Groups = nil, time.Second, []latency.Group{{Seconds: x, Split: l.Tail}}
	}),
}

func TestWhatSlowsRequestsComesBeforeWhatCostsCPU(t *testing.T) {
	r := scene{Service: service{Live: churning.Live, Rate: 500, Price: 33 * ms, Procs: 2},
		known: traced(latency.Lock, nil)}.evaluate(t)
	if len(r.Findings) < 2 || r.Findings[0].Rule != "other-latency" || Worst(r.Findings) != Warning {
		t.Errorf("got %+v, want the lock first, and nothing worse after it", r.Findings)
	}
}

func TestAServerOfLongPollsIsInDoubt(t *testing.T) {
	for polls, want := range map[int]bool{999: false, 1000: true} {
		var s summary.Summary
		traced(latency.Running, func(l *latency.Latency) { l.LongPolls, l.P99.Value = polls, 0.001 })(&s)
		if doubt := TailDoubt(&s); (doubt != "") != want || TailIsShort(&s) == want {
			t.Errorf("%d long polls beside 1,000 requests: got the doubt %q", polls, doubt)
		}
	}
}

func TestTheCollectorIsNotClearedOfALargeShare(t *testing.T) {
	for share, want := range map[float64]string{0.24: "not the cause", 0.26: "part of the cause"} {
		edit := func(l *latency.Latency) { sharedWith(latency.Lock)(l, share) }
		r := scene{known: traced(latency.GC, edit)}.evaluate(t)
		if len(r.Findings) == 0 || !strings.Contains(r.Findings[0].Headline, want) {
			t.Errorf("with %v of the tail: got %+v, want %q", share, r.Findings, want)
		}
	}
}

func TestTooFewRequestsGetAHint(t *testing.T) {
	r := scene{known: traced(latency.Lock, func(l *latency.Latency) { l.Requests.Value = 40 })}.evaluate(t)
	if len(r.Findings) > 0 || !strings.Contains(strings.Join(r.Notes, ""), "Trace for longer") {
		t.Errorf("got %+v and %q, want only a hint", r.Findings, r.Notes)
	}
}
