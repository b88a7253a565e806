// Package control is the governor's controller: a pure function from what was
// observed to the settings to apply. It reads no clock and touches no runtime,
// so that it can be tried by simulation.
package control

import (
	"cmp"
	"math"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

// The runtime's own values for a setting that is switched off.
const (
	Off                 = -1
	NoLimit units.Bytes = math.MaxInt64
)

// Settings are GOGC and the memory limit.
type Settings struct {
	GOGC  int
	Limit units.Bytes
}

// Policy is what the user asked for.
type Policy struct {
	// Fixed holds the settings of fixed mode, 0 where one is not given. With
	// neither, the mode is adaptive.
	Fixed Settings
	// Ramp is the length of a stage on the way to Fixed.GOGC; 0 goes at once.
	Ramp time.Duration
	// Headroom multiplies the extra heap of adaptive mode.
	Headroom float64
	// Own is what the program runs with when the governor leaves it alone.
	Own Settings
	// KeepGOGC and KeepLimit leave a setting at Own, unless Fixed gives it.
	KeepGOGC, KeepLimit bool
	// ThrashAfter is how long thrashing must last to raise the alarm.
	ThrashAfter time.Duration
}

// Sample is one reading of the process.
type Sample struct {
	Now     time.Duration // since the governor started
	InForce Settings

	Budget units.Bytes // 0 if there is none
	// Resident is the unreclaimable memory that counts against Budget, whether
	// Go's or not; 0 if unknown.
	Resident units.Bytes
	Mapped   units.Bytes // what the runtime counts against its limit
	Overhead units.Bytes // the part of Mapped outside the heap: stacks, metadata
	Goal     units.Bytes
	// Allocated and ProcessCPU are totals; ProcessCPU is 0 if unknown.
	Allocated  units.Bytes
	ProcessCPU time.Duration

	// The rest changes only when a cycle ends.
	Cycles, LimiterCycle uint64
	Live                 units.Bytes
	Roots                units.Bytes // stacks and globals scanned
	CPU                  CPUClasses
}

// CPUClasses are totals of the runtime's processor time, by the wall clock.
type CPUClasses struct {
	GC       time.Duration // IdleMark included
	IdleMark time.Duration
	Idle     time.Duration
	Total    time.Duration
}

// Decision is what to do until the next sample.
type Decision struct {
	Settings
	// SteerGOGC and SteerLimit are false where Settings only repeats Policy.Own.
	SteerGOGC, SteerLimit bool
	// Release asks for a collection that returns free pages to the system.
	Release bool
	// Within is how soon the next sample is wanted.
	Within time.Duration

	NonGo     units.Bytes // 0 if Sample.Resident is unknown
	Pressure  Level
	Thrashing bool
	// Alarm is set once for each Policy.ThrashAfter of unbroken thrashing.
	Alarm bool
	// Sustained is set from the first Alarm until the thrashing ends.
	Sustained bool
	// HeldBack is set while a ramp stays short of its target for lack of memory.
	HeldBack bool
}

// State is the controller's memory. The zero value is the state at the start.
type State struct {
	started  bool
	guarding bool // the last decision held GOGC below 100
	last     Sample
	decided  Decision
	policy   Policy
	load     load
	ramp     ramp
	pressure pressure
	release  release
}

// Step takes one sample and returns the next state and the decision.
func Step(s State, p Policy, in Sample) (State, Decision) {
	if !s.started {
		s.last, s.decided.Settings = in, in.InForce
		s.load = startLoad(in)
		s.release.fitted = NoLimit
	}
	s.load = s.load.observe(s.last, in)
	// Small corrections are skipped, but only between like decisions.
	unchanged := s.started && p == s.policy && in.Budget == s.last.Budget

	d := Decision{Settings: p.Own, NonGo: units.Bytes(s.load.nonGo.high)}
	switch {
	case p.Fixed.Limit != 0:
		d.Limit, d.SteerLimit = p.Fixed.Limit, true
	case in.Budget != 0 && !p.KeepLimit:
		d.Limit, d.SteerLimit = followBudget(p.Headroom, in, s.load, s.decided.Limit), true
		if unchanged {
			d.Limit = steadyLimit(s.decided.Limit, d.Limit, in.Budget)
		}
	}

	ramping := p.Fixed.GOGC != 0 && p.Ramp != 0
	switch {
	case ramping:
		s.ramp = s.ramp.advance(p, in, s.load, Settings{s.decided.GOGC, d.Limit})
		d.GOGC, d.SteerGOGC, d.HeldBack = s.ramp.gogc, true, s.ramp.heldBack
	case p.Fixed.GOGC != 0:
		d.GOGC, d.SteerGOGC = p.Fixed.GOGC, true
	case p.Fixed.Limit == 0 && !p.KeepGOGC:
		d.GOGC, d.SteerGOGC = adaptGOGC(p.Headroom, in, s.load, d.Limit), true
		if unchanged {
			d.GOGC = steadyGOGC(s.decided.GOGC, d.GOGC)
		}
		d.GOGC = min(d.GOGC, guardGOGC(in, s.load.jump, d.Limit))
	}
	if !ramping {
		s.ramp = ramp{}
	}

	assessed := in
	if s.guarding && in.InForce.GOGC < defaultGOGC {
		assessed = unguarded(in)
	}
	s.guarding = d.SteerGOGC && p.Fixed.GOGC == 0 && d.GOGC < defaultGOGC
	s.pressure, d.Alarm = s.pressure.assess(assessed, s.load, p.ThrashAfter)
	d.Pressure, d.Thrashing, d.Sustained = s.pressure.level, s.pressure.thrashing, s.pressure.sustained
	s.release, d.Release = s.release.consider(in, s.load, d)
	d.Within = within(s.last, in)

	s.started, s.last, s.decided, s.policy = true, in, d, p
	return s, d
}

// within returns the time in which memory, moving as it just has, would move
// enough to matter. Waking an idle process costs some 300 µs, thirty times the
// reading itself, so samples are frequent only while it is busy anyway.
func within(last, in Sample) time.Duration {
	if in.Now < time.Second {
		return 0 // nothing is known of the program yet
	}
	budget := float64(cmp.Or(in.Budget, assumedBudget))
	// Allocation, which the limit holds in, matters less than growth does, until
	// the margin above the limit is in use.
	allocated := float64(in.Allocated-last.Allocated) / budget
	if float64(in.Resident) < limitShare*budget {
		allocated /= 5
	}
	moved := max(allocated, float64(in.Resident-last.Resident)/budget)
	const matters = 0.02 // of the budget
	// A short quiet time, as while a cycle delays the program, says little. So the wait at most doubles.
	return time.Duration(float64(in.Now-last.Now) * matters / max(moved, matters/2))
}
