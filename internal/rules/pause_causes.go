package rules

import (
	"fmt"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/summary"
)

// This file tells the two causes of a long pause apart: work that the runtime does with
// the world stopped, and waiting for a thread to stop. A log's CPU columns cannot, since
// the runtime prints a pause's wall time multiplied by the processors. Their pattern can.

// A pausePhase is one of a cycle's two pauses.
type pausePhase struct {
	name   string
	length func(*gc.Cycle) time.Duration
}

var (
	firstPause = &pausePhase{
		"sweep termination (the first pause)", func(c *gc.Cycle) time.Duration { return c.SweepTermination },
	}
	secondPause = &pausePhase{
		"mark termination (the second pause)", func(c *gc.Cycle) time.Duration { return c.MarkTermination },
	}
)

const (
	// Work takes much the same time in each cycle: within a factor of alike of the median,
	// in regularShare of them. A wait that is equally likely to have any length does so in 75%.
	alike, regularShare = 2, 0.85
	// A usual pause that is shorter than this does not explain a long one.
	leastRegularPause = notedPause / alike
	// Long pauses in less than this share of the cycles are not work that each one does.
	rarePauses = 0.25
	// Fewer cycles than this show no pattern.
	fewestForPattern = 5
)

// A pausePattern is how long pauses fall among the cycles. The zero value allows either cause.
type pausePattern struct {
	// regular is the pause that is long in nearly every cycle, or nil. It took from low
	// to high seconds in that share of them.
	regular          *pausePhase
	low, high, share float64
	rare             bool
}

func patternOf(in *input) pausePattern {
	t := in.Timeline
	if len(t.Cycles) < fewestForPattern || in.Runtime.Before(gc.FirstConcurrent) {
		return pausePattern{}
	}
	usual := func(phase *pausePhase) float64 {
		return t.Median(func(c *gc.Cycle) float64 { return (phase.length(c) - t.Tick).Seconds() })
	}
	phase, median, other := secondPause, usual(secondPause), usual(firstPause)
	if other > median {
		phase, median, other = firstPause, other, median
	}
	if median < leastRegularPause {
		_, long := longPauses(t)
		return pausePattern{rare: long > 0 && float64(long) < rarePauses*float64(len(t.Cycles))}
	}
	p := pausePattern{regular: phase, low: median, high: median}
	for i := range t.Cycles {
		if length := phase.length(&t.Cycles[i]).Seconds(); length >= median/alike && length <= median*alike {
			p.low, p.high, p.share = min(p.low, length), max(p.high, length), p.share+1
		}
	}
	p.share /= float64(len(t.Cycles))
	// A thread that is always slow to stop holds up both pauses alike.
	if p.share < regularShare || other >= median/alike || starved(in) {
		return pausePattern{}
	}
	return p
}

func (p pausePattern) inHowMany() string {
	if p.share == 1 {
		return "every cycle"
	}
	return "nearly every cycle"
}

// pauseWork is what each release does with the world stopped, and may take long, from
// gcStart, gcMarkTermination and markroot in the runtime's source.
var pauseWork = []struct {
	phase        *pausePhase
	releases     gc.Releases
	work         string
	perGoroutine bool
}{
	{secondPause, gc.Releases{Oldest: 5, Newest: 6}, "rescanning and shrinking stacks", true},
	{secondPause, gc.Releases{Oldest: 7, Newest: 7}, "rescanning the stacks that ran during marking", true},
	{secondPause, gc.Releases{Oldest: 5, Newest: 5}, "scanning every object that has a finalizer", false},
	{secondPause, gc.Releases{Oldest: 5, Newest: 11}, "marking the heap again, if GODEBUG has gctrace=2", false},
	{secondPause, gc.Releases{Oldest: 5}, "checking the marks, if GODEBUG has gccheckmark=1", false},
	{secondPause, gc.Releases{Oldest: 25}, "checking finalizers, if GODEBUG has checkfinalizers=1", false},
	{firstPause, gc.Releases{Oldest: 5, Newest: 6}, "resetting each goroutine's scan state", true},
	{firstPause, gc.Releases{Oldest: 5}, "finishing the last cycle's sweep", false},
	{firstPause, gc.Releases{Oldest: 5}, "emptying every sync.Pool", false},
}

// workIn names the work in a pause that the runtime's release allows.
func workIn(in *input, phase *pausePhase) string {
	var works []string
	var perGoroutine bool
	for _, w := range pauseWork {
		if w.phase != phase || !in.Runtime.Overlaps(w.releases) {
			continue
		}
		if in.Runtime.Shared(w.releases) != in.Runtime.Releases && w.releases.Newest != 0 {
			w.work += fmt.Sprintf(" (before Go 1.%d)", w.releases.Newest+1)
		}
		works, perGoroutine = append(works, w.work), perGoroutine || w.perGoroutine
	}
	text := fmt.Sprintf("The work in that pause, in %v: %s.", in.Runtime, strings.Join(works, "; "))
	switch {
	case !perGoroutine:
		return text + " If none of that applies, record an execution trace, and see what runs as each pause begins."
	case in.Has(summary.Goroutines):
		text += " The work on stacks grows with the number of goroutines, here " + in.Text(summary.Goroutines) + "."
	default:
		text += " The work on stacks grows with the number of goroutines: count them with runtime.NumGoroutine, " +
			"or see the first line of /debug/pprof/goroutine?debug=1."
	}
	if !in.Runtime.Before(firstWithoutRescan) {
		return text + " Pass --go-version to shorten this list."
	}
	return text + " Run fewer, or upgrade Go."
}

// The releases that stopped rescanning stacks, and that preempt any loop.
const firstWithoutRescan, firstPreempting = 8, 14

// pauseCauses gives the causes that the pattern and the release allow. worst may be nil.
func pauseCauses(in *input, p pausePattern, worst *gc.Cycle) string {
	const waiting = "CPU throttling, GOMAXPROCS above the CPU quota, swap or a busy host"
	switch {
	case in.Runtime.Before(gc.FirstConcurrent):
		return "This Go marks the whole heap with the world stopped. Upgrade it, or hold fewer objects."
	case worst != nil && worst.Trigger == gc.Forced && worst.Mark == 0:
		return "That cycle was forced, and until Go 1.9 a forced cycle is one long pause. Remove the call to runtime.GC."
	case p.regular != nil && in.Get(summary.PauseMax).Above(alike*p.high):
		return workIn(in, p.regular) + " The longest pause is far above the rest, so for it check " + waiting + "."
	case p.regular != nil:
		return workIn(in, p.regular)
	}
	causes := "Check for " + waiting + ": a pause waits for every thread to stop. " +
		"Rarely, the cause is code that cannot be preempted, such as a huge copy."
	if in.Runtime.Before(firstPreempting) {
		causes = "Until Go 1.14 a loop without calls makes a pause longer. Other likely causes: " + waiting + "."
	}
	switch {
	case p.rare:
		return "Most pauses are short, so the cause is a delayed thread, not the collector's work. " + causes
	case in.Runtime.Before(firstWithoutRescan):
		return "This Go rescans stacks in the second pause, which takes longer with more goroutines. " + causes
	}
	return causes
}

// starved reports whether the system measured the threads' waiting for a CPU.
func starved(in *input) bool {
	return in.Get(summary.ThrottledShare).AtLeast(muchThrottling) || in.Get(summary.CPUWaitShare).AtLeast(muchWaiting)
}
