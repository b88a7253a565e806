package model

import (
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

// SafeSettings predicts the steps of GOGC that are safe in a budget, rising, each
// with the highest limit that is. It reaches lower than Recommend does, for a
// caller that will measure them.
func (m *Model) SafeSettings(budget float64) []Prediction {
	r := m.reserveIn(budget, false)
	return m.safeUnder(m.safeLimit(r), r, gc.LowestStep)
}

// ForTrials gives the model for a caller that will run each setting, and reject one
// whose RSS passes the budget. The kernel drops mapped files before it kills, so they
// may then serve as the margin for what was not seen. Advice that nobody measures
// cannot count on that: it would not notice a program that must read its code again.
func (m *Model) ForTrials() *Model {
	trials := *m
	trials.droppable = min(m.summary.Get(summary.FileRSS).Or(0), m.summary.Get(summary.OutsideGo).Or(0))
	return &trials
}

// HighestLimit is the highest limit for a process that must shrink to a budget. It
// holds the process only if Fits says so.
func (m *Model) HighestLimit(budget float64) units.Bytes {
	r := m.reserveIn(budget, false)
	return max(m.safeLimit(r), m.rescueLimit(r))
}

// safe is the one judgement of which settings may be advised or tried: with the heap
// at its fullest, there must be room for all of the reserve. Or else the setting
// takes no more memory than the present one, and so does no harm.
func (m *Model) safe(setting gc.Setting, r reserve) bool {
	fullest := m.fullest(setting)
	fits := fullest+r.burst <= r.forGo
	noLarger := setting.GOGC != gc.Off && !m.raises(setting.GOGC) && fullest <= m.fullest(m.Setting())
	return fits || noLarger
}

// need is the budget in which a setting would be safe, with the same reserve.
func (m *Model) need(setting gc.Setting, r reserve) float64 {
	return (m.fullest(setting)+r.burst)/budgetShare + r.outside
}

// fullest is the most that the runtime would hold under a setting, bursts aside.
func (m *Model) fullest(setting gc.Setting) float64 {
	goal := gc.Setting{GOGC: setting.GOGC, Limit: gc.NoLimit}.Goal(m.work.peakMarked, m.work.peakRoots, m.stacks)
	memory := gc.LimitForGoal(goal, m.fixed)
	// A runtime of unknown age may ignore the limit, and any yields to the live heap.
	if setting.Limit != gc.NoLimit && m.summary.Runtime.Since(gc.FirstWithLimit) {
		return min(memory, max(float64(setting.Limit), m.RoomyLimit(1)))
	}
	return memory
}

// safeLimit is the highest limit that leaves the reserve, and keeps the high bound of
// a prediction in the budget too.
func (m *Model) safeLimit(r reserve) units.Bytes {
	return m.boundedLimit(r.forGo-r.burst, r.budget+m.droppable)
}

func (m *Model) boundedLimit(most, budget float64) units.Bytes {
	limit := wholeMiB(most)
	for limit > 0 && m.memory.aboveLimit(float64(limit)+m.work.peakPassing) > budget {
		limit = wholeMiB(limitStep * float64(limit))
	}
	return limit
}

// rescueLimit is for a process that must shrink, and whose live heap leaves no room
// for all of the reserve. It allows only for what was measured, and takes no more
// than it must, since it can only lower the peak.
func (m *Model) rescueLimit(r reserve) units.Bytes {
	left := r.budget - r.known
	return m.boundedLimit(min(m.RoomyLimit(TightLimit)+mib, usable(left), left-r.seenBurst-leastSpare), r.budget)
}

// Fits reports whether some limit would hold the process in a budget, without thrashing.
func (m *Model) Fits(budget float64) bool {
	return float64(m.rescueLimit(m.reserveIn(budget, false))) >= m.RoomyLimit(LeastRoom)
}

// safeUnder predicts the steps of GOGC, from the lowest, that are safe beside a limit.
func (m *Model) safeUnder(limit units.Bytes, r reserve, lowest int) (safe []Prediction) {
	if limit != gc.NoLimit && float64(limit) < m.RoomyLimit(LeastRoom) {
		return nil
	}
	now := m.Setting()
	steps := gc.Steps(lowest)
	if at, found := slices.BinarySearch(steps, now.GOGC); !found && now.GOGC > 0 {
		steps = slices.Insert(steps, at, now.GOGC)
	}
	for _, gogc := range steps {
		setting := gc.Setting{GOGC: gogc, Limit: limit}
		// A higher GOGC needs a limit as its guard, and under a tight one it is a
		// few more live bytes from thrashing.
		unguarded := m.raises(gogc) && (limit == gc.NoLimit || m.tight(setting))
		if unguarded || !m.safe(setting, r) {
			continue
		}
		p := m.Predict(setting)
		if !m.summary.Runtime.Since(gc.FirstWithLimit) { // the limit may do nothing
			p.PeakRSS.High = max(p.PeakRSS.High, m.Predict(gc.Setting{GOGC: gogc, Limit: gc.NoLimit}).Ceiling())
		}
		if p.Ceiling() <= r.budget+m.droppable {
			safe = append(safe, p)
		}
	}
	return safe
}

// raises reports whether a GOGC is above the recorded one.
func (m *Model) raises(gogc int) bool {
	current := m.Setting().GOGC
	return current != gc.Off && gogc > current
}

// budget is the memory that the process may use, and what was assumed to get it.
func (m *Model) budget(now Prediction) (budget float64, assumption string) {
	if given := m.summary.Get(summary.MemoryBudget); given != nil {
		return given.Value, ""
	}
	budget = now.PeakRSS.High + min(max(now.PeakRSS.Value, modestLeast), modestMost)
	if held := m.memory.aboveLimit(float64(now.Setting.Limit)); now.Setting.Limit != gc.NoLimit && held < budget {
		return held, "No --memory was given, so the memory limit in force is taken as the budget."
	}
	return budget, fmt.Sprintf("It assumes that %v is available. Pass --memory with the container's "+
		"limit.", units.Bytes(budget))
}

// limitFor leaves a limit that somebody chose, perhaps for memory that no
// source shows, unless it is too high, or too tight in a known budget.
func (m *Model) limitFor(goal Goal, r reserve, now Prediction) units.Bytes {
	present, given, safe := now.Setting.Limit, m.summary.Has(summary.MemoryBudget), m.safeLimit(r)
	limited, mustShrink := present != gc.NoLimit, goal == GoalMemory || m.endangered(now)
	switch {
	case !given && goal == GoalMemory:
		return present // a smaller heap needs no guard made up for it
	case limited && !given && m.memory.aboveLimit(float64(present)) <= r.budget:
		return present
	case limited && present <= safe && !now.Tight:
		return present
	case mustShrink && (!limited || m.rescueLimit(r) < present):
		return max(safe, m.rescueLimit(r))
	}
	return safe
}

// endangered tells a process that was killed, or is about to be, from one whose high
// bound alone passes the budget.
func (m *Model) endangered(now Prediction) bool {
	budget := m.summary.Get(summary.MemoryBudget)
	if budget == nil || !budget.Below(now.Ceiling()) && !m.summary.Ended.ByKill() {
		return false
	}
	near := budgetShare * budget.Value
	return now.SustainedRSS == nil || now.SustainedRSS.Above(near) || m.summary.Get(summary.PeakRSS).Above(near) ||
		m.summary.Ended == summary.KilledForMemory
}
