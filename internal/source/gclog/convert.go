package gclog

import (
	"math"

	"github.com/gctriage/gctriage/gctrace"
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
)

// noGoal is above any real heap, at 256 TiB, and below what GOGC=off prints.
const noGoal gctrace.MiB = 1 << 28

func size(n gctrace.MiB) units.Bytes { return units.Bytes(min(n, noGoal)) * units.MiB }

// convert gives a log's record as a cycle. A record of Go 1.3 or 1.4 comes
// without HasHeap, since only the next record says what it marked.
func convert(c *gctrace.Cycle) gc.Cycle {
	cycle := gc.Cycle{
		Start:            c.Start,
		SweepTermination: c.SweepTermination,
		Mark:             c.Mark,
		MarkTermination:  c.MarkTermination,
		PauseCPU:         c.SweepTerminationCPU + c.MarkTerminationCPU,
		AssistCPU:        c.AssistCPU,
		BackgroundCPU:    c.BackgroundCPU,
		IdleCPU:          c.IdleCPU,
		HeapStart:        size(c.HeapStart),
		HeapEnd:          size(c.HeapEnd),
		Marked:           size(c.Marked),
		Goal:             size(c.Goal),
		Stacks:           size(c.Stacks),
		Globals:          size(c.Globals),
		Number:           uint32(min(c.Number, math.MaxUint32)),
		Procs:            uint16(min(c.Procs, math.MaxUint16)),
		LifetimePercent:  uint8(min(c.Percent, 100)),
	}
	if c.Fields.Has(gctrace.HasStart) {
		cycle.Has |= gc.HasStart
	}
	if c.Fields.Has(gctrace.HasCPU) && c.Procs > 0 {
		cycle.Has |= gc.HasCPU | gc.HasPercent
	}
	if c.Fields.Has(gctrace.HasMarked) {
		cycle.Has |= gc.HasHeap
	}
	if c.Fields.Has(gctrace.HasGoal) {
		cycle.Has |= gc.HasGoal
	}
	if c.Fields.Has(gctrace.HasRoots) {
		cycle.Has |= gc.HasRoots
	}
	if c.Goal >= noGoal {
		cycle.Goal = gc.NoGoal
	}
	if c.Forced {
		cycle.Trigger = gc.Forced
	}
	if stoppedThroughout(c) {
		cycle.AssistCPU, cycle.BackgroundCPU, cycle.IdleCPU = 0, 0, 0
	}
	return cycle
}

// stoppedThroughout recognises a forced cycle of Go 1.8 or older. It marks
// inside its pause, and prints the marking times of the cycle before.
func stoppedThroughout(c *gctrace.Cycle) bool {
	return c.Forced && c.Mark == 0 && !c.Fields.Has(gctrace.HasRoots)
}

// releasesOf gives the releases that print a record's shape.
func releasesOf(r *gctrace.Record) gc.Releases {
	span := func(oldest, newest int) gc.Releases { return gc.Releases{Oldest: oldest, Newest: newest} }
	switch r.Kind {
	case gctrace.KindCycle:
		switch c := &r.Cycle; {
		case c.LeakCheck:
			return span(26, 0)
		case c.Fields.Has(gctrace.HasRoots):
			return span(18, 0)
		case c.Phases == 5:
			return span(5, 5)
		case c.Fields.Has(gctrace.HasPreviousMarked):
			return span(3, 4)
		case c.Fields.Has(gctrace.HasObjects):
			return span(0, 2)
		case stoppedThroughout(c) && c.MarkTermination > 0 && c.BackgroundCPU > 0:
			return span(6, 8)
		}
		return span(6, 17)
	case gctrace.KindPacerEnd:
		switch {
		case r.PacerEnd.Legacy:
			return span(5, 17)
		case r.PacerEnd.ControllerReset:
			return span(18, 19)
		}
		return span(18, 0)
	case gctrace.KindScan, gctrace.KindFinalizers:
		return span(25, 0)
	case gctrace.KindScavenge:
		switch s := &r.Scavenge; {
		case s.Legacy && s.Fields.Has(gctrace.HasGeneration):
			return span(0, 12)
		case s.Legacy:
			return span(0, 13)
		case s.Fields.Has(gctrace.HasEager):
			return span(21, 0)
		case s.Fields.Has(gctrace.HasGeneration):
			return span(15, 18)
		}
		return span(14, 20)
	}
	return gc.Releases{}
}
