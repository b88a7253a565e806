package trigger

import (
	"fmt"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// A signal is a measure of delay, taken between one reading and the next.
type signal struct {
	trigger recording.Trigger
	name    string
	// floor is the least that is a jump, however quiet the process was before.
	floor  float64
	format func(float64) string
}

func perSecond(seconds float64) string { return units.Seconds(seconds) + " a second" }

var (
	// A busy host can delay any thread by up to 10 ms.
	pauseLength = &signal{recording.OnPauses, "The longest GC pause", 0.010, units.Seconds}
	schedDelay  = &signal{recording.OnScheduling, "The p99 of scheduling latency", 0.010, units.Seconds}
	// Healthy pauses take under 1% of the time, even at a hundred cycles a second.
	pauseShare = &signal{recording.OnPauses, "The time in GC pauses", 0.05, perSecond}
	// These two add up all who wait: one of them was waiting for half of the time.
	cpuWait  = &signal{recording.OnScheduling, "The time that threads wait for a CPU", 0.5, perSecond}
	lockWait = &signal{recording.OnLocks, "The time that goroutines wait for locks", 0.5, perSecond}
)

const (
	// A jump is this many times the usual. client_golang's buckets are about 11 times
	// apart, so a move by one of them counts.
	jumpFactor = 8
	// It shows in jumpSamples of the last recentSamples. One alone is the host's noise,
	// and would be over before a trace began.
	jumpSamples, recentSamples = 2, 3
	// The usual is the upper quartile of the samples before those: five minutes of them, at
	// one a second. So a short burst does not raise it, and a lasting change does.
	leastBaseline, longestBaseline = 3, 300
	// In a quiet second, the slowest 1% of the waits for a processor would be a single one.
	fewestWaits = 5
)

// jumps are the recent values of a process's signals.
type jumps struct {
	samples  map[series][]float64
	previous map[recording.Exporter]*recording.Scrape
	// OwnUntil is when a capture last disturbed the process.
	OwnUntil time.Time
}

// A series is a signal as one exporter gives it. A log's has none.
type series struct {
	*signal
	from recording.Exporter
}

// Latest gives the last reading of each exporter.
func (t *Set) Latest() map[recording.Exporter]*recording.Scrape { return t.previous }

// sample takes the next value of a series.
func (t *Set) sample(now time.Time, s series, value float64) {
	if t.samples == nil {
		t.samples = map[series][]float64{}
	}
	all := append(t.samples[s], value)
	all = all[max(0, len(all)-longestBaseline-recentSamples):]
	if t.samples[s] = all; len(all) < leastBaseline+recentSamples {
		return
	}
	before, recent := slices.Sorted(slices.Values(all[:len(all)-recentSamples])), all[len(all)-recentSamples:]
	usual := before[(len(before)-1)*3/4]
	low := func(v float64) bool { return v < max(s.floor, jumpFactor*usual) }
	if !low(value) && len(slices.DeleteFunc(slices.Clone(recent), low)) >= jumpSamples {
		t.See(now, Stall, 1, recording.Reason{
			Trigger: s.trigger,
			Message: fmt.Sprintf("%s jumped from about %s to at least %s.", s.name, s.format(usual), s.format(value)),
		})
	}
}

// SeeCounters samples what has changed since the exporter's last reading. Scheduling is not
// sampled while a capture is at work: profiles and traces stop the world, and take processors.
func (t *Set) SeeCounters(s *recording.Scrape) {
	if t.previous == nil {
		t.previous = map[recording.Exporter]*recording.Scrape{}
	}
	before := t.previous[s.From]
	if t.previous[s.From] = s; before == nil || !s.Taken.After(before.Taken) {
		return
	}
	sample := func(of *signal, value float64) {
		if of.trigger != recording.OnScheduling || !before.Taken.Before(t.OwnUntil) {
			t.sample(s.Taken, series{of, s.From}, value)
		}
	}
	rate := func(of *signal, from, to *time.Duration) {
		if from != nil && to != nil {
			sample(of, (*to-*from).Seconds()/s.Taken.Sub(before.Taken).Seconds())
		}
	}
	if pause := longestPause(before, s); pause > 0 {
		sample(pauseLength, pause.Seconds())
	}
	rate(pauseShare, before.PauseTotal, s.PauseTotal)
	if wait, known := boundSince(before.SchedulingBuckets, s.SchedulingBuckets, 0.01, fewestWaits); known {
		sample(schedDelay, wait.Seconds())
	}
	if before.System != nil && s.System != nil {
		rate(cpuWait, before.System.Waiting, s.System.Waiting)
	}
	rate(lockWait, before.LockWait, s.LockWait)
}

// SeeCycles samples the cycles that a log has gained, after one that it had.
func (t *Set) SeeCycles(now time.Time, before *gc.Cycle, cycles []gc.Cycle) {
	var longest, total time.Duration
	for i := range cycles {
		longest, total = max(longest, cycles[i].Pause()), total+cycles[i].Pause()
	}
	t.sample(now, series{signal: pauseLength}, longest.Seconds())
	if length := cycles[len(cycles)-1].End() - before.End(); length > 0 && before.Gives(gc.HasStart) {
		t.sample(now, series{signal: pauseShare}, total.Seconds()/length.Seconds())
	}
}

// longestPause is the least that the longest cycle between two readings paused for, or 0.
func longestPause(before, after *recording.Scrape) (longest time.Duration) {
	if before.Cycles == nil || after.Cycles == nil || *after.Cycles <= *before.Cycles {
		return 0
	}
	cycles := *after.Cycles - *before.Cycles
	longest, _ = boundSince(before.PauseBuckets, after.PauseBuckets, 0, 1)
	if before.PauseTotal != nil && after.PauseTotal != nil {
		longest = max(longest, (*after.PauseTotal-*before.PauseTotal)/time.Duration(cycles))
	}
	if before.RecentPauseMax != nil && after.RecentPauseMax != nil && *after.RecentPauseMax > *before.RecentPauseMax {
		longest = max(longest, *after.RecentPauseMax)
	}
	for _, cycle := range after.RecentPauses[max(0, int64(len(after.RecentPauses))-cycles):] {
		longest = max(longest, cycle.Pause)
	}
	return longest
}

// boundSince takes the slowest share of what a histogram gained, and no fewer than some count.
// It gives the time that they all took at least.
func boundSince(before, after []recording.PauseBucket, share float64, fewest int64) (bound time.Duration, known bool) {
	if len(after) == 0 || len(before) != len(after) {
		return 0, false
	}
	gained := func(i int) int64 { return after[i].Count - before[i].Count }
	all := gained(len(after) - 1)
	for i := 0; all-gained(i) >= max(fewest, int64(share*float64(all))); i++ {
		bound = after[i].UpTo
	}
	return bound, all >= fewest
}
