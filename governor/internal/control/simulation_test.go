package control

import (
	"math/rand/v2"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

const (
	mib          = float64(units.MiB)
	simStep      = 10 * time.Millisecond
	simProcs     = 2
	simOverhead  = 10 * mib
	markPerByte  = 0.0007 / mib // seconds, as measured in the benchmark
	testBudget   = 512 * units.MiB
	testInterval = 500 * time.Millisecond
)

// demand is what a simulated program wants at one moment, in MiB.
type demand struct {
	live, rate, nonGo float64
	untouched         float64 // of live, never made resident
	budget            float64 // testBudget if 0, none if negative
}

// moment is one tick of a simulation.
type moment struct {
	Sample
	Decision
}

// simulation runs the controller against a model of the runtime: a cycle starts
// at the goal, marks the live heap and some floating garbage, takes at most half
// the processors, and free pages are returned slowly unless the limit needs them.
type simulation struct {
	seed   uint64
	policy Policy
	load   func(seconds float64) demand
	// obeysGate stops allocation while the pressure is critical.
	obeysGate bool
}

type history []moment

func (s simulation) run(length time.Duration) (h history) {
	random := rand.New(rand.NewPCG(s.seed, 1))
	jitter := func(spread float64) float64 { return 1 + spread*(2*random.Float64()-1) }
	p := s.policy
	if p.Headroom == 0 {
		p.Headroom = 1
	}
	if p.Own == (Settings{}) {
		p.Own = Settings{100, NoLimit}
	}
	p.ThrashAfter = 10 * time.Second

	var state State
	var d Decision
	var heap, retained, gcTime float64
	var nextTick, busyUntil time.Duration
	in := Sample{InForce: p.Own}
	for ; in.Now < length; in.Now += simStep {
		want := s.load(in.Now.Seconds())
		live, rate := want.live*mib, want.rate*mib*jitter(0.3)
		if s.obeysGate && d.Pressure == Critical {
			rate = 0
		}
		goal := func() float64 {
			marked := float64(in.Live)
			return min(heapGoal(marked, 0, in.InForce.GOGC), max(marked, 0.97*(float64(in.InForce.Limit)-simOverhead)))
		}
		fresh := rate * simStep.Seconds()
		in.Allocated += units.Bytes(fresh)
		heap = max(heap+fresh, live)
		retained = max(heap, retained*0.9995)
		if d.Release || fresh > 0 && heap >= goal() && in.Now >= busyUntil {
			cost := live * markPerByte * jitter(0.2)
			heap = live + min(rate*cost/simProcs, 0.25*max(0, goal()-live))*jitter(0.5)
			gcTime, busyUntil = gcTime+cost, in.Now+time.Duration(cost*1e9)
			in.Cycles, in.Live = in.Cycles+1, units.Bytes(heap)
			in.CPU = CPUClasses{GC: time.Duration(gcTime * 1e9), Total: simProcs * in.Now}
			if d.Release {
				retained, d.Release = heap, false
			}
		}
		if fresh > 0 {
			retained = max(heap, min(retained, float64(in.InForce.Limit)-simOverhead))
		}
		if in.Now < nextTick {
			continue
		}
		switch in.Budget = units.Bytes(want.budget * mib); {
		case want.budget == 0:
			in.Budget = testBudget
		case want.budget < 0:
			in.Budget = 0
		}
		in.Overhead, in.Mapped, in.Goal = units.Bytes(simOverhead), units.Bytes(retained+simOverhead), units.Bytes(goal())
		in.Resident = in.Mapped + units.Bytes((want.nonGo-want.untouched)*mib)
		state, d = Step(state, p, in)
		h = append(h, moment{in, d})
		in.InForce = d.Settings
		nextTick = in.Now + min(max(d.Within, testInterval/20), testInterval)
	}
	return h
}

// between returns the moments from one second to another.
func (h history) between(from, to float64) (part history) {
	for _, m := range h {
		if at := m.Now.Seconds(); at >= from && at < to {
			part = append(part, m)
		}
	}
	return part
}

func (h history) last() moment { return h[len(h)-1] }

func (h history) count(holds func(moment) bool) (n int) {
	for _, m := range h {
		if holds(m) {
			n++
		}
	}
	return n
}

func (h history) span(value func(moment) float64) (low, high float64) {
	low, high = value(h[0]), value(h[0])
	for _, m := range h {
		low, high = min(low, value(m)), max(high, value(m))
	}
	return low, high
}

// turns counts how often a value changes direction.
func (h history) turns(value func(moment) float64) (n int) {
	direction := 0.0
	for i := 1; i < len(h); i++ {
		if change := value(h[i]) - value(h[i-1]); change != 0 {
			if change*direction < 0 {
				n++
			}
			direction = change
		}
	}
	return n
}

func gogcOf(m moment) float64     { return float64(m.GOGC) }
func limitOf(m moment) float64    { return float64(m.Limit) / mib }
func residentOf(m moment) float64 { return float64(m.Resident) / mib }
func roomOf(m moment) float64     { return float64(m.Goal-m.Live) / mib }
func pressureOf(m moment) float64 { return float64(m.Pressure) }
func released(m moment) bool      { return m.Release }

func steady(d demand) func(float64) demand { return func(float64) demand { return d } }

func stepped(at float64, before, after demand) func(float64) demand {
	return func(seconds float64) demand {
		if seconds < at {
			return before
		}
		return after
	}
}
