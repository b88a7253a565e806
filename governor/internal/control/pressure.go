package control

import (
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

// Level is how near the process is to running out of memory.
type Level int

// The levels, in rising order.
const (
	Unknown Level = iota
	Low
	High
	Critical
)

const (
	// Shares of the budget taken by memory that no collection can free.
	highShare     = 0.70
	criticalShare = 0.95
	// With the live heap at crowdedShare of the memory open to Go, almost
	// nothing is left under the limit.
	crowdedShare = 0.88
	// overshootShare of the budget, resident for any reason, is a step from a kill.
	overshootShare = 0.98
	// With less than highRoom of the live heap free, the limit causes a third
	// more cycles than GOGC=100 would.
	highRoom = 0.75
	// A level is left only when the share is levelMargin under its threshold,
	// and has been for a while: briefly for Critical, which sheds load.
	levelMargin  = 0.03
	criticalHold = time.Second
	highHold     = 10 * time.Second

	// Marking takes a quarter of the processors, so at thrashShare it hardly
	// ever stops. Thrashing ends below calmShare.
	thrashShare = 0.25
	calmShare   = 0.15
	// With more than thrashRoom of the live heap free, it is the allocation
	// rate that keeps the collector busy, and not the limit.
	thrashRoom = 0.25
)

type pressure struct {
	level                Level
	confirmed            time.Duration // when level was last called for
	thrashing, sustained bool
	alarmFrom            time.Duration // the start of thrashing, or its last alarm
}

// assess returns the pressure now, and whether to raise the alarm.
func (p pressure) assess(in Sample, l load, thrashAfter time.Duration) (next pressure, alarm bool) {
	if !p.thrashing {
		p.alarmFrom = in.Now
	}
	p.thrashing = thrashing(in, l, p.thrashing)
	if alarm = p.thrashing && in.Now-p.alarmFrom >= thrashAfter; alarm {
		p.alarmFrom = in.Now
	}
	p.sustained = p.thrashing && (p.sustained || alarm)

	level, hold := p.levelNow(in), highHold
	if p.level == Critical || level == Unknown {
		hold = criticalHold
	}
	if level >= p.level || in.Now-p.confirmed >= hold {
		p.level, p.confirmed = level, in.Now
	}
	return p, alarm
}

func (p pressure) levelNow(in Sample) Level {
	if in.Budget == 0 && in.InForce.Limit == NoLimit {
		return Unknown
	}
	var needed, crowding, resident float64
	if in.Budget != 0 {
		// Non-Go memory as it is now: its recent high is no reason to shed load.
		live, nonGo := in.Live+in.Overhead, max(0, in.Resident-in.Mapped)
		needed = float64(live+nonGo) / float64(in.Budget)
		crowding = float64(live) / float64(max(1, in.Budget-nonGo))
		resident = float64(in.Resident) / float64(in.Budget)
	}
	reaches := func(level Level, share, threshold float64) bool {
		return share >= threshold || p.level >= level && share >= threshold-levelMargin
	}
	switch {
	case p.thrashing, resident >= overshootShare,
		reaches(Critical, needed, criticalShare), reaches(Critical, crowding, crowdedShare):
		return Critical
	case reaches(High, needed, highShare), squeezed(in, highRoom), p.level >= High && squeezed(in, 1):
		return High
	}
	return Low
}

// squeezed reports whether the limit, and not GOGC, sets the heap goal, and
// leaves less than the given multiple of the live heap to allocate in.
func squeezed(in Sample, multiple float64) bool {
	if in.InForce.Limit == NoLimit {
		return false
	}
	if in.InForce.GOGC != Off {
		multiple = min(multiple, float64(in.InForce.GOGC)/100)
	}
	// The tenth allows for rounding in a goal that GOGC did set.
	return float64(in.Goal-in.Live) < 0.9*multiple*float64(in.Live+in.Roots)
}

// thrashing reports whether the limit makes cycles run almost without stopping.
func thrashing(in Sample, l load, already bool) bool {
	// The share is as old as the last cycle, and says nothing once they stop.
	if in.Now-l.atCycle.Now > max(time.Second, 3*l.cycleGap) {
		return false
	}
	if in.LimiterCycle != 0 && in.LimiterCycle >= in.Cycles && squeezed(in, 1) {
		return true
	}
	if already {
		return l.gcShare >= calmShare && squeezed(in, 1.5*thrashRoom)
	}
	return l.gcShare >= thrashShare && squeezed(in, thrashRoom)
}

// Forced collections are at least minReleaseGap apart. Under lasting pressure
// the gap doubles, so that they do not become a load of their own.
const (
	minReleaseGap = time.Second
	maxReleaseGap = 16 * time.Second
)

type release struct {
	fitted units.Bytes   // the last limit that the runtime met, or was made to try
	next   time.Duration // the earliest time for another
	gap    time.Duration
}

// consider decides whether to force a collection. A program that has stopped
// allocating starts none itself, which does harm in two cases: it keeps its
// garbage when the limit is cut, and once it sheds all load its live heap is
// never measured again, so that it would shed for ever.
func (r release) consider(in Sample, l load, d Decision) (next release, force bool) {
	if in.Mapped <= d.Limit || d.Limit > r.fitted {
		r.fitted = d.Limit
	}
	if d.Pressure != Critical || r.gap == 0 {
		r.gap = minReleaseGap
	}
	cut := d.SteerLimit && d.Limit < r.fitted-r.fitted/20
	stale := d.Pressure == Critical && in.Now-l.atCycle.Now >= r.gap && !d.Thrashing
	if in.Now < r.next || !cut && !stale {
		return r, false
	}
	if stale {
		r.gap = min(2*r.gap, maxReleaseGap)
	}
	r.fitted, r.next = d.Limit, in.Now+minReleaseGap
	return r, true
}
