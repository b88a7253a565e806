package rules

import (
	"cmp"
	"fmt"
	"math"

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
	// Unsure says that it may matter: it is a guess whose range reaches that far, or a
	// small share of processors that the process may not use.
	Unsure bool `json:"-"`
	// Guessed says that no source times the collector, so the share is the model's guess.
	Guessed bool `json:"-"`
	// Negligible says that the share would matter, but is of almost no CPU.
	Negligible bool `json:"-"`
	severe     bool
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
	// A process that uses less is idle: being observed is much of what it does.
	idleCores = 0.02
	// Marking that keeps this much of a core busy is 5% of a process that uses five.
	// Capacity cannot say that it uses more.
	doubtfulCores = 0.25
	// A service whose CPU is unknown is taken to use this much.
	usualCores = 0.25
	// Sweeping and allocating cost about twice as much again as marking, so a
	// smaller share matters where this much of a CPU profile is memory work, or
	// the share of capacity matters too.
	usedMayMatter, memoryWorkMatters = 0.025, 0.20
	// This much memory work matters, however little of it is marking.
	muchMemoryWork = 0.30
)

// assess takes the cost from the best figure that there is, or returns nil.
func assess(s *summary.Summary, m *model.Model) *Cost {
	used, capacity, lifetime := s.Get(summary.UsedCPUShare), s.Get(summary.CapacityShare), s.Get(summary.LifetimeShare)
	cycles, duration, process := s.Get(summary.Cycles), s.Get(summary.Duration), s.Get(summary.ProcessCPU)
	weigh := func(share quantity.Quantity, of string, matters, severe float64) *Cost {
		alarming := share.Value >= severe && cycles.AtLeast(summary.TrendCycles)
		return &Cost{Share: share, Of: of, Matters: share.Value >= matters, severe: alarming}
	}
	const ofUsed = "the CPU that the process used"
	ofCapacity := "CPU capacity (wall time × GOMAXPROCS)"
	if procs := s.Get(summary.Procs); procs != nil {
		ofCapacity = fmt.Sprintf("CPU capacity (wall time × %s)", units.Plural(int(procs.Value), "processor"))
	}
	var cost, withAllocating *Cost
	if work := s.Get(summary.ProfileMemoryShare); work != nil && work.Low >= muchMemoryWork {
		withAllocating = weigh(*work, "the CPU profile, with allocating and sweeping", muchMemoryWork, math.Inf(1))
	}
	switch {
	case used != nil:
		cost = weigh(*used, ofUsed, usedMatters, usedSevere)
		if s.WindowOf(summary.UsedCPUShare) == summary.OfCPUProfile {
			cost.Of = "the CPU profile"
		}
		more := capacity.AtLeast(capacityMatters) || s.Get(summary.ProfileMemoryShare).AtLeast(memoryWorkMatters)
		cost.Matters = cost.Matters || used.Value >= usedMayMatter && more
		if !cost.Matters && withAllocating != nil {
			cost = withAllocating
		}
	case withAllocating != nil && capacity == nil:
		cost = withAllocating
	case capacity != nil:
		cost = weigh(*capacity, ofCapacity, capacityMatters, capacitySevere)
		churns := s.MarkCores().AtLeast(churnCores) && s.Get(summary.LivePeak).AtMost(float64(smallHeap))
		marking := quantity.Ratio(s.Get(summary.MarkCPU), s.Capacity())
		cost.Matters = cost.Matters || churns || marking.AtLeast(allMarkingMatters)
		cost.Unsure = !cost.Matters && s.MarkCores().AtLeast(doubtfulCores)
	// A few cycles at start-up say nothing of what a guessed price adds up to.
	case m != nil && process.Above(0) && (cycles.AtLeast(summary.TrendCycles) || duration != nil):
		// A guess can raise a concern, but never an alarm.
		cost = weigh(m.MarkCPU().Over(*process).Capped(1), ofUsed, usedMatters, math.Inf(1))
		cost.Guessed, cost.Unsure = m.Guessed(), !cost.Matters && cost.Share.High >= usedMatters
	case lifetime != nil && (lifetime.High > capacityMatters || cycles.Above(1)):
		return weigh(*lifetime, ofCapacity+" since the process began", capacityMatters, capacitySevere)
	// OpenTelemetry has no process CPU.
	case m != nil && s.Window == summary.OfScrapes && cycles.AtLeast(summary.TrendCycles) && duration.Above(0):
		cost = weigh(m.MarkCPU().Over(*duration).Capped(1), "one processor", usedMatters*usualCores, math.Inf(1))
		cost.Guessed, cost.Unsure = m.Guessed(), !cost.Matters && cost.Share.High >= usedMatters
	default:
		return nil
	}
	marking := s.Get(summary.MarkCPU)
	if m != nil {
		marking = new(m.MarkCPU())
	}
	// Under a small quota, a little CPU is much of what there is.
	negligible := negligibleCores * min(1, s.Get(summary.CPUQuota).Or(1))
	if idle(s) || marking != nil && duration.Above((marking.Value+s.Get(summary.PauseTotal).Or(0))/negligible) {
		cost.Negligible, cost.Matters, cost.Unsure, cost.severe = cost.Matters || cost.Unsure, false, false, false
	}
	// Idle hours must not average away the minutes in which the service worked.
	if busy := s.Busy; busy != nil && !cost.Matters && busy.Share.Value >= capacityMatters {
		cost = weigh(busy.Share, ofCapacity+" in the busy period", capacityMatters, capacitySevere)
		cost.busy = busy
	}
	return cost
}

// idle reports whether the process is known to have used almost no CPU.
func idle(s *summary.Summary) bool {
	return quantity.Ratio(s.Get(summary.ProcessCPU), s.Get(summary.Duration)).Below(idleCores)
}

// Vague reports whether the range is too wide to act on: it spans a small cost and a large one.
func (c *Cost) Vague() bool {
	const wide = 4
	return c.Share.High >= usedMatters && c.Share.High > wide*c.Share.Low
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
	if !in.costly() {
		return Info
	}
	severity := Warning
	// A pause that long is the headline, and much of the cost too.
	if in.cost.severe && !in.Get(summary.PauseMax).AtLeast(criticalPause) {
		severity = Critical
	}
	for _, rule := range in.fired {
		severity = severity.atMost(cmp.Or(rule.capsCost, Critical))
	}
	return severity
}
