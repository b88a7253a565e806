package trigger

import (
	"fmt"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// Memory is how much of its budget a process had at one moment.
type Memory struct {
	At time.Time
	// What names the measure, to begin a sentence.
	What         string
	Used, Budget units.Bytes
}

// nearShares of the budget each call for a capture. The first leaves room for a trace. A heap
// profile is up to two cycles behind, so the later ones show more of what grew.
var nearShares = []float64{0.80, 0.90, 0.95}

const (
	// Memory that rises fast would pass those too late. So from risingShare on, it is near once
	// the budget is only timeToCapture away: a trace and a CPU profile, and as long again.
	risingShare, timeToCapture = 0.5, 15 * time.Second
	// The rise is measured over riseSpan, and must show in both halves of it: one step is no trend.
	riseSpan = 4 * time.Second
)

// SeeMemory takes a budget of 0 for unknown.
func (t *Set) SeeMemory(m Memory) {
	t.memory = append(t.memory, m)
	for len(t.memory) > 3 && m.At.Sub(t.memory[1].At) >= riseSpan {
		t.memory = t.memory[1:]
	}
	if m.Budget <= 0 {
		return
	}
	share := float64(m.Used) / float64(m.Budget)
	message := fmt.Sprintf("%s reached %v, %s of the %v budget", m.What, m.Used, units.Percent(share), m.Budget)
	level := 0
	if rate := t.rise(); share >= risingShare && float64(m.Budget-m.Used) <= rate*timeToCapture.Seconds() && rate > 0 {
		level, message = 1, message+fmt.Sprintf(", and is rising by %v a second", units.Bytes(rate))
	}
	for i, near := range nearShares {
		if share >= near {
			level = 2 + i
		}
	}
	if level > 0 {
		t.See(m.At, NearBudget, level, recording.Reason{Trigger: recording.OnMemory, Message: message + "."})
	}
}

// rise is in bytes a second, in the slower half of the last readings.
func (t *Set) rise() float64 {
	first, middle, last := t.memory[0], t.memory[len(t.memory)/2], t.memory[len(t.memory)-1]
	if !first.At.Before(middle.At) || !middle.At.Before(last.At) {
		return 0
	}
	rate := func(a, b Memory) float64 { return float64(b.Used-a.Used) / b.At.Sub(a.At).Seconds() }
	return min(rate(first, middle), rate(middle, last))
}

// Room is what is left of the budget, or nil where that is unknown.
func (t *Set) Room() *units.Bytes {
	if n := len(t.memory); n > 0 && t.memory[n-1].Budget > 0 {
		return new(t.memory[n-1].Budget - t.memory[n-1].Used)
	}
	return nil
}

// The memory that a process needs to give a part of a capture. One with less of its budget left is not asked.
const (
	// Each profile has a gzip writer of about 1 MiB, and the runtime's own buffers are a few more.
	ProfileMemory = 4 * units.MiB
	TraceMemory   = 8 * units.MiB
	// A goroutine profile and a trace record every goroutine's stack, of up to 128 frames.
	GoroutineMemory = units.KiB
)
