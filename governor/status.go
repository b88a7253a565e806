package governor

import (
	"slices"
	"strconv"

	"github.com/gctriage/gctriage/governor/internal/control"
	"github.com/gctriage/gctriage/governor/internal/probe"
)

// Mode is how a governor chooses its settings.
type Mode string

// The modes, which the package comment describes.
const (
	ModeAdaptive Mode = "adaptive"
	ModeFixed    Mode = "fixed"
	ModeStopped  Mode = "stopped"
)

// Pressure is how near the process is to running out of memory. A higher level
// compares as greater.
type Pressure int

// The levels of pressure. Needed memory is what no cycle can free: the live heap,
// the runtime's overhead and non-Go memory.
const (
	// PressureUnknown means that there is no budget and no limit, or no governor.
	PressureUnknown Pressure = Pressure(control.Unknown)
	// PressureLow means that the heap has enough room.
	PressureLow Pressure = Pressure(control.Low)
	// PressureHigh means that 70% of the budget is needed, or that the limit
	// causes clearly more cycles than GOGC=100 would. Shrink caches.
	PressureHigh Pressure = Pressure(control.High)
	// PressureCritical means that the collector is thrashing, that 95% of the
	// budget is needed or 98% is resident, or that the live heap and overhead take
	// 88% of what non-Go memory leaves. Refuse work; see [Admit].
	PressureCritical Pressure = Pressure(control.Critical)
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

	// GOGC and MemoryLimit are the current settings or, with ObserveOnly, those
	// that the governor would apply. A GOGC of -1 is off, which the governor
	// never chooses.
	GOGC        int
	MemoryLimit int64
	// SteersGOGC and SteersLimit are false for a setting that the governor
	// leaves to the program or its environment.
	SteersGOGC, SteersLimit bool

	// Budget is 0 if there is none.
	Budget int64
	// LiveHeap is what the last cycle marked.
	LiveHeap int64
	// NonGoMemory is the recent peak of non-Go memory, or -1 if it is unknown.
	NonGoMemory int64

	Pressure Pressure
	// Thrashing reports that the memory limit makes the collector run almost
	// without stopping. Either the limit leaves less than a quarter of the live
	// heap to allocate in while GC takes a quarter of the processors, or it has
	// made the runtime cap its GC time.
	Thrashing bool

	// Adjustments counts changes of GOGC or the limit, Releases the cycles that
	// the governor forced, and Shed the work that [Admit] refused.
	Adjustments, Releases, Shed uint64

	// Faults describes what is wrong now. Each fault is also logged once, as a
	// warning. The governor continues:
	//
	//   - If the file or the cgroup cannot be read, it keeps the last good values.
	//   - If the budget is above the cgroup's limit, or the memory limit is above
	//     the budget, it uses them, although they cannot prevent a kill.
	//   - If the ramp has paused, it goes on when there is room.
	//   - If other code changes a setting that the governor controls, it sets it
	//     back. This fault stays until Stop.
	//   - If thrashing has lasted for ThrashAfter, it calls OnThrash.
	//   - If a capture cannot be written, it tries again with the next one.
	//   - If another flight recorder is running, it captures without a trace.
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

// Pressure returns the current level. It is one atomic read, so you can call it
// on every request. The level of a nil or stopped Governor is unknown.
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
