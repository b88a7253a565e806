package summary

import (
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/latency"
)

func measureLatency(c *chooser) *latency.Latency {
	var modules []string
	for i := range c.Scrapes {
		modules = append(modules, c.Scrapes[i].MainModule)
	}
	return latency.Measure(c.Trace, firstOf{usage, system}.offer(c, ThrottledShare).amount(), modules...)
}

// With fewer requests, p99 is simply the slowest.
const fewestForP99 = 100

func requestOffers(l *latency.Latency) (o offers) {
	if l == nil {
		return o
	}
	o.window = OfTrace
	if l.Throttled != nil {
		o.over(ThrottledShare, *l.Throttled)
	}
	if l.Requests != nil {
		o.over(P50, *l.P50)
	}
	if l.Requests.AtLeast(fewestForP99) && !l.HidesP99() {
		o.over(P99, *l.P99)
	}
	return o
}

// whyNoLatencyPrediction is empty where taking the collector's time out of each request
// predicts p99, or there are none. The reasons are cases in which that was tried, and failed.
func (s *Summary) whyNoLatencyPrediction() string {
	switch l := s.Latency; {
	case l == nil || l.Requests == nil:
		return ""
	case l.Throttled != nil || latency.ShareOf(l.Tail, latency.Throttled) > 0:
		return "under a CPU quota, less GC also means less throttling"
	case l.ClosedLoop:
		return "its clients send a request as soon as the last is answered, so a quicker server gets more load"
	case s.Growing() || s.stillFilling():
		return "the heap is still growing, and new memory costs requests time too"
	}
	return ""
}

// stillFilling reports whether the live heap rose by a quarter within a trace.
func (s *Summary) stillFilling() bool {
	const rise, leastRise = 1.25, 16 * units.MiB
	t := s.Timeline
	if t.Uptime || !t.Gives(gc.HasHeap) || len(t.Cycles) < 2 {
		return false
	}
	live := func(c *gc.Cycle) float64 { return float64(c.Live()) }
	later := t.Recent(len(t.Cycles) / 2).Median(live)
	t.Cycles = t.Cycles[:len(t.Cycles)/2]
	return later >= max(rise*t.Median(live), t.Median(live)+float64(leastRise))
}

func (n *noter) onRequests() {
	l := n.s.Latency
	if l == nil {
		n.when(n.Trace != nil, "Requests can be found only in traces from Go 1.19 or later.")
		return
	}
	n.when(l.Requests == nil && l.LongPolls == 0 && l.Stuck == nil,
		"No requests of net/http or gRPC were found in the trace, so its time is split by "+
			"goroutine. To time other requests, wrap each in a runtime/trace task.")
	n.when(l.Requests != nil && len(l.Groups) > 0, "The requests that were found are a small part of the "+
		"process's work, "+
		"so there may be others. All its time is split by goroutine too.")
	polls := units.Plural(l.LongPolls, "long poll")
	if l.PollsAt != nil {
		polls += " at " + *l.PollsAt
	}
	n.when(l.LongPolls > 0, "Left out %s: requests that wait for an event, for half a second or more.", polls)
	n.when(l.Streams > 0, "Left out %s, whose clients decide how long they last.", units.Plural(l.Streams, "stream"))
	n.when(l.Tasks > 0, "Left out %s outside the server's requests.", units.Plural(l.Tasks, "trace task"))
	const worthPredicting = 0.25
	why := n.s.whyNoLatencyPrediction()
	spendsQuota := l.Throttled != nil && l.Collecting >= 2*worthPredicting
	n.when(why != "" && (spendsQuota || latency.ShareOf(l.Tail, latency.GC) >= worthPredicting),
		"p99 without the collector is not predicted: %s.", why)
}
