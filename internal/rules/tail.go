package rules

import (
	"fmt"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/latency"
	"github.com/gctriage/gctriage/internal/summary"
)

// This file has what gc-latency and other-latency share: which requests to judge, and whether they can be.

const (
	// With nothing wrong, p99 was up to 2 ms on a quiet machine, and some more on a busy one.
	longTailSeconds = 0.010
	// A p99 that callers' timeouts are likely to meet.
	criticalTailSeconds = 1.0
	// With fewer requests, p99 is one of the slowest two. With ampleRequests, the slow ones need not agree.
	fewestRequests, ampleRequests = 250, 2000
	leastAgreeing                 = 0.6
	// Where the median is this slow, p99 need not be exact, and the server may never answer more in a trace.
	allSlowSeconds, fewestAllSlow = 0.25, 10
	// From this share, the tail is the collector's.
	collectorsTail = 0.5
	// Under a quota, the collector ran for 84% or more of the time where it was the cause, and up to 55% where not.
	spendsQuota = 0.65
	// The wait before the handler is judged too, where it makes p99 this much longer.
	muchQueueing = 2.0
)

var needsRequests = need{
	met:  func(in *input) bool { return in.Latency != nil },
	hint: "add an execution trace from Go 1.19 or later, taken under load, or give the service's pprof URL",
}

// A tail is the slowest requests.
type tail struct {
	*latency.Timing
	all *latency.Latency
	// queued says that it includes the time before the handler.
	queued bool
}

// slowRequests is nil without requests.
func slowRequests(s *summary.Summary) *tail {
	l := s.Latency
	if l == nil || l.Requests == nil || len(l.Tail) == 0 {
		return nil
	}
	if l.WithQueue.P99.AtLeast(max(muchQueueing*l.P99.Value, longTailSeconds)) {
		return &tail{l.WithQueue, l, true}
	}
	return &tail{&l.Timing, l, false}
}

func (t *tail) long() bool { return t != nil && t.P99.AtLeast(longTailSeconds) }

// sure reports whether there are enough requests to name a cause.
func (t *tail) sure() bool {
	if t == nil {
		return false
	}
	n := t.all.Requests
	enough := n.AtLeast(fewestRequests) || n.AtLeast(fewestAllSlow) && t.P50.AtLeast(allSlowSeconds)
	return n.AtLeast(ampleRequests) || enough && t.Agreeing >= leastAgreeing
}

// ofQuota reports whether a CPU quota made the tail. Requests that pile up in a frozen
// process then wait for each other, so the scheduler's share counts with it.
func (t *tail) ofQuota() bool {
	throttled := latency.ShareOf(t.Tail, latency.Throttled)
	return throttled >= collectorsTail/2 &&
		throttled+latency.ShareOf(t.Tail, latency.Scheduler)+latency.ShareOf(t.Tail, latency.GC) >= collectorsTail ||
		t.Tail[0].Cause == latency.Throttled
}

func (t *tail) ofCollector() bool {
	return latency.ShareOf(t.Tail, latency.GC) >= collectorsTail || t.ofQuota() && t.all.Collecting >= spendsQuota
}

// finding begins one with the figures, and the sentence that gives them.
func (t *tail) finding() *Finding {
	f := &Finding{Severity: Warning, Evidence: Evidence{summary.P50: *t.P50, summary.P99: *t.P99}}
	f.Evidence.with("tail_gc_share", latency.ShareOf(t.Tail, latency.GC), quantity.Measured, t.P99.From)
	if t.P99.AtLeast(criticalTailSeconds) {
		f.Severity = Critical
	}
	f.Message = fmt.Sprintf("Of %s requests, p99 is %s and p50 %s", units.Count(int64(t.all.Requests.Value)),
		units.Seconds(t.P99.Value), units.Seconds(t.P50.Value))
	if t.queued {
		f.Message += fmt.Sprintf(", with the wait before the handler; the handler's own p99 is %s",
			units.Seconds(t.all.P99.Value))
	}
	f.Message += "."
	return f
}

var spentOn = map[latency.Cause]string{
	latency.GC:        "delayed by the collector",
	latency.Running:   "computing",
	latency.Scheduler: "waiting for a CPU",
	latency.Throttled: "stopped by the container's CPU quota",
	latency.Lock:      "waiting for a lock or channel",
	latency.Network:   "waiting for the network",
	latency.Syscall:   "in system calls or C code",
	latency.Sleep:     "sleeping, or waiting for a timer",
	latency.Unknown:   "in waits that the trace does not explain",
}

// describeRow completes "spent 90% of their time".
func describeRow(row latency.Row) string {
	text := spentOn[row.Cause]
	if row.Where != nil {
		text += " at " + *row.Where
	}
	if row.ReleasedAt != nil && row.Cause == latency.Lock {
		text += ", released at " + *row.ReleasedAt
	}
	return text
}

// mainCauses are the largest, and a second that is large too.
func (t *tail) mainCauses() []latency.Row {
	const worthNaming = 0.2
	if len(t.Tail) > 1 && t.Tail[1].Share >= worthNaming {
		return t.Tail[:2]
	}
	return t.Tail[:1]
}

func (t *tail) splitNames(cause latency.Cause) bool {
	return latency.ShareOf(t.mainCauses(), cause) > 0
}

func (t *tail) split() string {
	rows := t.mainCauses()
	parts := []string{units.Percent(rows[0].Share) + " of their time " + describeRow(rows[0])}
	for _, row := range rows[1:] {
		parts = append(parts, units.Percent(row.Share)+" "+describeRow(row))
	}
	return fmt.Sprintf("The slowest %d spent %s.", t.Slow, strings.Join(parts, ", and "))
}

// onRequests says why the requests in a trace gave no finding.
func onRequests(in *input) string {
	const longer = "Trace for longer: gctriage analyze 'http://HOST/debug/pprof/trace?seconds=30'."
	switch t := slowRequests(in.Summary); {
	case t == nil, t.sure(), mostlyPolls(in.Latency):
		return ""
	case t.all.Requests.Below(fewestRequests):
		return fmt.Sprintf("The trace has only %s, too few to say what makes the slow ones slow. %s",
			units.Plural(int(t.all.Requests.Value), "request"), longer)
	case t.long():
		return "The slow requests have no one cause, and are too few to rank several. " + longer
	}
	return ""
}

// mostlyPolls reports whether so many requests were left out that the rest cannot stand for the server.
// A trace cannot tell a long poll from a request that waits in vain at a channel.
func mostlyPolls(l *latency.Latency) bool {
	return l != nil && l.LongPolls >= fewestAllSlow && !l.Requests.Above(float64(l.LongPolls))
}

// TailDoubt says why requests that gave no finding do not show a healthy server; otherwise it is empty.
func TailDoubt(s *summary.Summary) string {
	switch t := slowRequests(s); {
	case mostlyPolls(s.Latency):
		wait := describeRow(latency.Row{Cause: latency.Lock, Where: s.Latency.PollsAt})
		return "Most requests spent a long time " + wait + ". Unless they are long polls, that is the problem."
	case t.long() && !t.sure():
		return "Some requests were slow, but the trace has too few to say why."
	}
	return ""
}

// TailIsShort reports whether enough requests were seen, and the slow ones were quick too.
func TailIsShort(s *summary.Summary) bool {
	t := slowRequests(s)
	return t != nil && !t.long() && t.all.Requests.AtLeast(fewestRequests) && s.Latency.Stuck == nil &&
		!mostlyPolls(s.Latency)
}

// JudgesQueue reports whether the wait before the handler is so long that it counts as part of the tail.
func JudgesQueue(s *summary.Summary) bool {
	t := slowRequests(s)
	return t != nil && t.queued
}
