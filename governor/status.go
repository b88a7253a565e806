package governor

import (
	"slices"
	"strconv"

	"github.com/gctriage/gctriage/governor/internal/control"
	"github.com/gctriage/gctriage/governor/internal/probe"
)

// Mode is how a governor chooses its settings.
type Mode string

// The modes.
const (
	ModeAdaptive Mode = "adaptive"
	ModeFixed    Mode = "fixed"
	ModeStopped  Mode = "stopped"
)

// Pressure is how short of memory the process is. Levels compare by order.
type Pressure int

const (
	// PressureUnknown means that there is no budget or limit to measure
	// against, or no governor.
	PressureUnknown = Pressure(control.Unknown)
	// PressureLow means that the heap has the room it wants.
	PressureLow = Pressure(control.Low)
	// PressureHigh means that the limit is causing extra cycles, or that memory
	// which can't be collected takes 70% of the budget. Shrink caches now.
	PressureHigh = Pressure(control.High)
	// PressureCritical means that the collector is thrashing, or that the
	// budget is all but used up. The gate sheds load.
	PressureCritical = Pressure(control.Critical)
)

// String returns "unknown", "low", "high" or "critical".
func (p Pressure) String() string {
	if p < PressureUnknown || p > PressureCritical {
		return "Pressure(" + strconv.Itoa(int(p)) + ")"
	}
	return [...]string{"unknown", "low", "high", "critical"}[p]
}

// Status is a governor's latest reading and decision. Sizes are in bytes.
type Status struct {
	Mode        Mode
	ObserveOnly bool

	// GOGC and MemoryLimit are the settings in force or, with ObserveOnly, those
	// that would be. A GOGC of -1 is off, which only the program itself can set.
	GOGC        int
	MemoryLimit int64
	// SteersGOGC and SteersLimit are false for a setting that the governor
	// leaves to the program or its environment.
	SteersGOGC, SteersLimit bool

	// Budget is 0 if there is none.
	Budget int64
	// LiveHeap is what the last cycle marked.
	LiveHeap int64
	// NonGoMemory is the recent high of what counts against the budget outside
	// the Go runtime: C heaps, mmap and, under a cgroup's budget, tmpfs and
	// other processes. It is -1 where the system does not tell.
	NonGoMemory int64

	Pressure Pressure
	// Thrashing reports that the limit has cycles running back to back.
	Thrashing bool

	// Adjustments counts changes of GOGC or the limit, Releases the collections
	// that the governor forced, and Shed the work that the gate refused.
	Adjustments, Releases, Shed uint64

	// Faults describes what is wrong at present, such as an invalid file.
	Faults []string
}

// Status returns the latest reading and decision. A nil Governor is stopped.
func (g *Governor) Status() Status {
	if g == nil {
		return stoppedStatus()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	status := g.status
	status.Faults = slices.Clone(status.Faults)
	status.Shed = g.gate.shed.Load()
	return status
}

// Pressure returns the present level, cheaply enough to ask on every request.
// That of a nil or stopped Governor is unknown.
func (g *Governor) Pressure() Pressure {
	if g == nil {
		return PressureUnknown
	}
	return Pressure(g.pressure.Load())
}

// stoppedStatus describes a process that nothing governs.
func stoppedStatus() Status {
	now := probe.InForce()
	return Status{Mode: ModeStopped, GOGC: now.GOGC, MemoryLimit: int64(now.Limit), NonGoMemory: -1}
}
