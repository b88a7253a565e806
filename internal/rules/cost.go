package rules

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

// Cost is the best figure for the CPU that the collector takes.
type Cost struct {
	Share quantity.Quantity `json:"share"`
	// Of names what the share divides by.
	Of string `json:"of"`
	// Matters says that curing it would show on a CPU graph.
	Matters bool `json:"matters"`
	// Unsure says that it is a guess whose range reaches what would matter.
	Unsure bool `json:"-"`
	severe bool
	// busy is set where the share is of that stretch alone.
	busy *summary.Stretch
}

const (
	// Of the CPU that a process uses, a few percent is the normal price of a collector.
	usedMatters, usedSevere = 0.05, 0.40
	// Capacity counts idle processors, so it understates: a service that spent
	// 2% of its capacity had 15% of its CPU profile in GC.
	capacityMatters, capacitySevere = 0.02, 0.30
	// Idle marking is missing from that share, but is CPU all the same.
	allMarkingMatters = 0.05
	// On a wide machine any share is small, but this much over a small heap is
	// waste that a little memory removes.
	churnCores = 0.5
	// A large share of nearly nothing is no problem.
	negligibleCores = 0.01
)

func assess(s *summary.Summary, model *model.Model) *Cost {
	seconds := s.Value(summary.Duration)
	// A few cycles at start-up say nothing of what a guessed price adds up to.
	guessable := model != nil && (s.Value(summary.Cycles) >= summary.TrendCycles || s.Has(summary.Duration))
	var cost *Cost
	weigh := func(share quantity.Quantity, of string, matters, severe float64) {
		alarming := share.Value >= severe && s.Value(summary.Cycles) >= summary.TrendCycles
		cost = &Cost{Share: share, Of: of, Matters: share.Value >= matters, severe: alarming}
	}
	capacity := "CPU capacity (wall time × GOMAXPROCS)"
	if s.Has(summary.Procs) {
		capacity = fmt.Sprintf("CPU capacity (wall time × %s)", units.Plural(int(s.Value(summary.Procs)), "processor"))
	}
	const used = "the CPU that the process used"
	if q, ok := s.Lookup(summary.UsedCPUShare); ok {
		weigh(q, used, usedMatters, usedSevere)
		if profile, _ := s.Lookup(summary.ProfileMarkShare); profile == q {
			cost.Of = "the CPU profile"
		}
		// Sweeping and allocating cost about twice as much again as marking.
		if q.Value >= usedMatters/2 && (s.Value(summary.CapacityShare) >= capacityMatters || s.Value(summary.ProfileMemoryShare) >= 4*usedMatters) {
			cost.Matters = true
		}
	} else if q, ok := s.Lookup(summary.CapacityShare); ok {
		weigh(q, capacity, capacityMatters, capacitySevere)
		if all := seconds * s.Value(summary.Procs); all > 0 && s.Value(summary.MarkCPU) >= allMarkingMatters*all {
			cost.Matters = true
		}
		if s.MarkCores().AtLeast(churnCores) && s.Has(summary.LivePeak) && s.Value(summary.LivePeak) <= float64(smallHeap) {
			cost.Matters = true
		}
	} else if process, ok := s.Lookup(summary.ProcessCPU); ok && process.Value > 0 && guessable {
		// A guess can raise a concern, but never an alarm.
		weigh(model.MarkCPU().Over(process).Capped(1), used, usedMatters, 2)
		cost.Unsure = !cost.Matters && cost.Share.High >= usedMatters
	} else if q, ok := s.Lookup(summary.LifetimeShare); ok && (q.High > capacityMatters || s.Value(summary.Cycles) > 1) {
		weigh(q, capacity+" since the process began", capacityMatters, capacitySevere)
		return cost
	}
	if cost != nil && model != nil && model.MarkCPU().Value+s.Value(summary.PauseTotal) < negligibleCores*seconds {
		cost.Matters, cost.Unsure, cost.severe = false, false, false
	}
	// Idle hours must not average away the minutes in which the service worked.
	if busy := s.Busy; busy != nil && cost != nil && !cost.Matters && busy.Share.Value >= capacityMatters {
		weigh(busy.Share, capacity+" in the busy stretch", capacityMatters, capacitySevere)
		cost.busy = busy
	}
	return cost
}

// String is the cost with its denominator, such as "14% of the CPU profile".
func (c *Cost) String() string {
	share := units.Percent(c.Share.Value)
	switch {
	case c.Share.Value == 0 && c.Share.High > 0:
		share = "under " + units.Percent(c.Share.High)
	case c.Share.Basis != quantity.Measured:
		share = "about " + share
	}
	return share + " of " + c.Of
}

var knownCost = need{
	met:  func(in *input) bool { return in.cost != nil },
	hint: "add a GODEBUG=gctrace=1 log of several cycles, or a CPU profile",
}

func (in *input) costly() bool { return in.cost != nil && in.cost.Matters }

// byCost is the severity of a finding whose only harm is CPU.
func (in *input) byCost() Severity {
	switch {
	case !in.costly() || in.fired("limit-thrash"): // then the limit is what costs
		return Info
	case in.cost.severe && !in.fired("forced-cycles") && in.Value(summary.PauseMax) < criticalPause:
		return Critical
	}
	return Warning
}

// warnIfCostly is byCost for a finding that explains only part of the cost.
func (in *input) warnIfCostly() Severity {
	if in.byCost() == Info {
		return Info
	}
	return Warning
}
