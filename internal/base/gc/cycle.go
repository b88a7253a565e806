package gc

import (
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

// A Cycle is one collection. It holds no pointers and stays small, because a
// recording may have millions. A field outside Has is unknown, not zero.
type Cycle struct {
	// Start is process uptime in a log, and time since the first event in a trace.
	Start time.Duration
	// Wall time of the first pause, concurrent marking and the second pause.
	// A cycle that is one long pause, as all were before Go 1.5, has it in
	// MarkTermination.
	SweepTermination, Mark, MarkTermination time.Duration
	// Processor time of both pauses, and of each kind of marking. The runtime
	// times these by the wall clock, so throttling inflates them.
	PauseCPU, AssistCPU, BackgroundCPU, IdleCPU time.Duration
	// The heap as the cycle began, as marking ended, and the part of it marked.
	HeapStart, HeapEnd, Marked units.Bytes
	// Goal is this cycle's heap goal, or NoGoal.
	Goal            units.Bytes
	Stacks, Globals units.Bytes

	Number          uint32
	Procs           uint16 // GOMAXPROCS
	LifetimePercent uint8  // the runtime's own figure, rounded down
	Trigger         Trigger
	Has             Fields
}

// NoGoal stands for the absurd goal that GOGC=off has without a memory limit.
const NoGoal units.Bytes = 1 << 60

// Trigger is why a cycle began.
type Trigger uint8

// The triggers.
const (
	Paced    Trigger = iota // the heap grew, or the source does not say
	Forced                  // runtime.GC and its kin
	Periodic                // the two-minute timer
)

// Fields says which parts of a Cycle its source gave.
type Fields uint8

// The parts of a Cycle that some sources lack. Pauses are always given.
const (
	HasStart   Fields = 1 << iota
	HasCPU            // the four CPU times and Procs
	HasHeap           // HeapStart, HeapEnd and Marked
	HasGoal           // Goal
	HasRoots          // Stacks and Globals
	HasPercent        // LifetimePercent
)

// Gives reports whether the cycle has all of the fields.
func (c *Cycle) Gives(fields Fields) bool { return c.Has&fields == fields }

// Pause is the time for which the cycle stopped the world.
func (c *Cycle) Pause() time.Duration { return c.SweepTermination + c.MarkTermination }

// LongestPause is the longer of the cycle's two pauses.
func (c *Cycle) LongestPause() time.Duration { return max(c.SweepTermination, c.MarkTermination) }

// End is when the cycle finished.
func (c *Cycle) End() time.Duration { return c.Start + c.Pause() + c.Mark }

// StartedLate reports whether an allocation carried the heap past its goal before
// marking began. The runtime then raises the goal to just above that start.
func (c *Cycle) StartedLate() bool { return c.Gives(HasHeap|HasGoal) && c.HeapStart+units.MiB > c.Goal }

// MarkCPU is assist, background and idle marking together.
func (c *Cycle) MarkCPU() time.Duration { return c.AssistCPU + c.BackgroundCPU + c.IdleCPU }

// BusyCPU is the processor time that the cycle took from the program: all but
// idle marking.
func (c *Cycle) BusyCPU() time.Duration { return c.PauseCPU + c.AssistCPU + c.BackgroundCPU }

// Live is the marked heap less what was allocated during marking, which
// survives whether or not it is reachable.
func (c *Cycle) Live() units.Bytes { return max(0, c.Marked-max(0, c.HeapEnd-c.HeapStart)) }
