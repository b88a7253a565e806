package blackbox

import (
	"fmt"
	"math"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/gctriage/gctriage/governor/internal/control"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/trigger"
	"github.com/gctriage/gctriage/internal/recording"
)

// troubles decide when to capture. Memory near the budget and jumps in delay are judged as watch judges them.
type troubles struct {
	triggers         *trigger.Set
	heap, goroutines climb
	// inDangerAt is when the process was last near a kill, until a capture has said that it survived.
	inDangerAt time.Time

	delays   []metrics.Sample
	delaysAt time.Time
}

const (
	cooldown = 5 * time.Minute
	// A process that has been out of danger for survivalTime has outlived what its last capture showed.
	survivalTime = time.Minute
	// dangerShare of the budget is above the governor's own limit.
	dangerShare = 0.95
)

// newTroubles watches the waits for locks only with a trace: nothing else in a capture could explain them.
func newTroubles(traced bool) *troubles {
	t := &troubles{triggers: trigger.New(cooldown), delays: []metrics.Sample{{Name: "/sched/latencies:seconds"}}}
	if traced {
		t.delays = append(t.delays, metrics.Sample{Name: "/sync/mutex/wait/total:seconds"})
	}
	return t
}

// see returns the reasons for a capture now, or nil.
func (t *troubles) see(l look, r reading) []recording.Reason {
	now := r.taken
	say := func(why recording.Trigger, level int, format string, args ...any) {
		reason := recording.Reason{Trigger: why, Message: fmt.Sprintf(format, args...)}
		t.triggers.See(now, trigger.Trouble(why), level, reason)
	}
	t.triggers.SeeMemory(trigger.Memory{At: now, What: "Memory in use", Used: used(l.Sample), Budget: l.Budget})
	if l.thrashing {
		say(recording.OnThrashing, 1, "The collector began to thrash, with a live heap of %v under a limit of %v.",
			l.Live, l.InForce.Limit)
	}
	if t.heap.see(now, float64(r.live), float64(leastHeapStep)) {
		say(recording.OnHeapGrowth, t.heap.steps, "The live heap rose from %v to %v in %s.",
			units.Bytes(t.heap.from), r.live, t.heap.length(now))
	}
	if t.goroutines.see(now, float64(r.goroutines), leastGoroutineStep) {
		say(recording.OnGoroutines, t.goroutines.steps, "Goroutines rose from %s to %s in %s.",
			units.Count(int64(t.goroutines.from)), units.Count(int64(r.goroutines)), t.goroutines.length(now))
	}

	reasons := t.triggers.Take()
	critical := l.pressure == control.Critical ||
		l.Budget != 0 && float64(used(l.Sample)) >= dangerShare*float64(l.Budget)
	switch {
	case slices.ContainsFunc(reasons, recording.Reason.NearKill):
		t.inDangerAt = now
	case t.inDangerAt.IsZero():
	case critical:
		t.inDangerAt = now
	case now.Sub(t.inDangerAt) >= survivalTime:
		t.inDangerAt = time.Time{}
		reasons = append(reasons, recording.Reason{
			Trigger: recording.OnSurvival,
			Message: fmt.Sprintf("The process survived, with %v in use.", used(l.Sample)),
		})
	}
	return reasons
}

// aboutMemory is false for a stall, and for thrashing, whose cost shows only in a short window.
func aboutMemory(r recording.Reason) bool {
	return r.Trigger != recording.OnScheduling && r.Trigger != recording.OnLocks && r.Trigger != recording.OnThrashing
}

// captured keeps a capture's own work from counting as a stall.
func (t *troubles) captured(now time.Time) { t.triggers.OwnUntil = now }

// seeDelays reads the runtime's waits once a second, as the triggers expect.
func (t *troubles) seeDelays(now time.Time) {
	if now.Sub(t.delaysAt) < readingGap {
		return
	}
	t.delaysAt = now
	metrics.Read(t.delays)
	waits, count := t.delays[0].Value.Float64Histogram(), int64(0)
	s := &recording.Scrape{Taken: now, SchedulingBuckets: make([]recording.PauseBucket, len(waits.Counts))}
	for i, n := range waits.Counts {
		count += int64(n)
		s.SchedulingBuckets[i] = recording.PauseBucket{UpTo: math.MaxInt64, Count: count}
		if upTo := waits.Buckets[i+1]; !math.IsInf(upTo, 0) {
			s.SchedulingBuckets[i].UpTo = time.Duration(upTo * 1e9)
		}
	}
	if len(t.delays) > 1 {
		s.LockWait = new(time.Duration(t.delays[1].Value.Float64() * 1e9))
	}
	t.triggers.SeeCounters(s)
}

// A climb follows a figure that may keep rising. Only new highs count, so a daily wave is captured once.
type climb struct {
	// from is the figure in the first period, which ended at since, and high what the last step reached.
	from, high float64
	since      time.Time
	steps      int
	// low is the least of the period that began at began.
	low   float64
	began time.Time
}

const (
	// A step is a period in which the figure stays a tenth above the last step, and by a least amount.
	stepPeriod, stepShare = 5 * time.Second, 0.1
	leastHeapStep         = 4 * units.MiB
	leastGoroutineStep    = 100
	// firstSteps take longer than most start-ups, and as long as analyze needs to call a leak. With laterSteps
	// more, the figure has about doubled.
	firstSteps, laterSteps = 3, 7
)

// see reports whether the figure has risen enough for a capture.
func (c *climb) see(now time.Time, figure, leastStep float64) bool {
	if c.began.IsZero() {
		c.began, c.low = now, figure
	}
	if c.low = min(c.low, figure); now.Sub(c.began) < stepPeriod {
		return false
	}
	low := c.low
	c.began, c.low = now, figure
	if c.since.IsZero() {
		c.from, c.high, c.since = figure, figure, now
	} else if low >= c.high+max(stepShare*c.high, leastStep) {
		c.high = low
		c.steps++
		return c.steps%laterSteps == firstSteps
	}
	return false
}

func (c *climb) length(now time.Time) string {
	return units.Seconds(now.Sub(c.since).Round(time.Second).Seconds())
}
