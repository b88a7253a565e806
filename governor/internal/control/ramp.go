package control

import "time"

// A ramp climbs only while the next stage would stay under climbShare of the
// budget, and steps back at retreatShare. The gap keeps it from going up and down.
const (
	climbShare   = 0.80
	retreatShare = 0.85
	// maxWaitStages bounds the stages waited after repeated retreats.
	maxWaitStages = 64
)

// ramp doubles GOGC toward a target. The zero value is a ramp not yet begun.
type ramp struct {
	target, gogc int
	since        time.Duration // when this stage began
	// waitStages is how many stages to wait before climbing. Each retreat doubles
	// it, so that a stage that doesn't fit is tried ever more rarely.
	waitStages int
	heldBack   bool
}

// advance moves the ramp on from the settings now chosen.
func (r ramp) advance(p Policy, in Sample, l load, now Settings) ramp {
	if r.target != p.Fixed.GOGC {
		from := now.GOGC
		if from <= 0 {
			from = defaultGOGC
		}
		// A lower target applies at once: it is how an operator undoes a change.
		r = ramp{target: p.Fixed.GOGC, gogc: min(from, p.Fixed.GOGC), since: in.Now, waitStages: 1}
	}

	// filled is the share of the budget that a GOGC would come to use. Without a
	// budget the limit is used; without either, the share is nearly zero.
	filled := func(gogc int) float64 {
		peak := heapGoal(l.peakLive, in.Roots, gogc) + float64(in.Overhead)
		if in.Budget == 0 {
			return peak / float64(now.Limit)
		}
		return (min(peak, float64(now.Limit)) + l.nonGo.high) / float64(in.Budget)
	}
	age := in.Now - r.since
	// Resident memory lags a retreat, so it gets a stage to come down.
	near := in.Budget != 0 && float64(in.Resident) >= retreatShare*float64(in.Budget)
	retreat := filled(r.gogc) >= retreatShare || near && (!r.heldBack || age >= p.Ramp)

	switch next := min(2*r.gogc, r.target); {
	case retreat && r.gogc > defaultGOGC:
		r.gogc, r.since, r.heldBack = max(r.gogc/2, defaultGOGC), in.Now, true
		r.waitStages = min(2*r.waitStages, maxWaitStages)
	case r.gogc == r.target || age/time.Duration(r.waitStages) < p.Ramp:
	case near || filled(next) >= climbShare:
		r.heldBack = true
	default:
		r.gogc, r.since, r.heldBack = next, in.Now, false
	}
	return r
}
