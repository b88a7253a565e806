package trace

import (
	"time"

	xtrace "golang.org/x/exp/trace"

	"github.com/gctriage/gctriage/internal/base/gc"
)

// A cycle is one under way. Its events come in this order: marking begins, the
// first pause, the second pause begins, the heap falls to what was marked,
// marking ends, the next goal is set, the second pause ends.
type cycle struct {
	gc.Cycle
	spentBefore    [activities]time.Duration
	pauseCPUBefore time.Duration
	marked         bool
}

func (a *analysis) beginCycle(stack xtrace.Stack) {
	a.settle()
	c := &cycle{spentBefore: a.spent, pauseCPUBefore: a.trace.PauseCPU}
	c.Start, c.Trigger, c.Has = a.now, trigger(stack), gc.HasStart|gc.HasCPU
	if a.heap.known {
		c.HeapStart = a.heap.size
		c.Has |= gc.HasHeap
	}
	if a.heap.goal > 0 {
		c.Goal = a.heap.goal
		c.Has |= gc.HasGoal
	}
	a.cycle = c
}

func trigger(stack xtrace.Stack) gc.Trigger {
	for frame := range stack.Frames() {
		switch frame.Func {
		case "runtime.GC", "runtime/debug.FreeOSMemory", "runtime/debug.freeOSMemory":
			return gc.Forced
		case "runtime.forcegchelper":
			return gc.Periodic
		}
	}
	return gc.Paced
}

func (a *analysis) endMarking() {
	a.trace.Ended++
	before, marked := a.heap.collected()
	if c := a.cycle; c != nil {
		c.HeapEnd, c.Marked, c.marked = max(before, c.HeapStart), marked, true
		if !c.Gives(gc.HasHeap) && before > 0 {
			c.HeapStart = a.heap.first // the trace's first size came during this cycle
			c.Has |= gc.HasHeap
		}
	}
}

// chargePause leaves a mark termination that was abandoned in the concurrent
// phase, as a log does. The trace's own tally of pauses has it.
func (a *analysis) chargePause(p *pause, length time.Duration) {
	c := a.cycle
	switch {
	case c == nil:
	case p.reason == "GC sweep termination":
		c.Start, c.SweepTermination = p.start, length
	case c.marked:
		c.MarkTermination = length
		c.Mark = max(0, p.start-c.Start-c.SweepTermination)
		c.PauseCPU = a.trace.PauseCPU - c.pauseCPUBefore
		c.AssistCPU = a.spent[assisting] - c.spentBefore[assisting]
		c.BackgroundCPU = a.spent[marking] - c.spentBefore[marking]
		c.IdleCPU = a.spent[idleMarking] - c.spentBefore[idleMarking]
		c.Procs = uint16(a.procs)
		c.Number = uint32(len(a.trace.Cycles) + 1)
		a.trace.Cycles = append(a.trace.Cycles, c.Cycle)
		a.cycle = nil
	}
}
