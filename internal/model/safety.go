package model

import (
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

// SafeSettings predicts the steps of GOGC that keep to a budget at their high
// bound, rising, each with the highest limit that does. It reaches lower than
// Recommend does, for a caller that will measure them.
func (m *Model) SafeSettings(budget float64) []Prediction {
	return m.safeUnder(m.memory.limitWithin(budget), budget, gc.LowestStep)
}

// safeUnder is the one judgement of which settings may be advised or tried.
func (m *Model) safeUnder(limit units.Bytes, budget float64, lowest int) (safe []Prediction) {
	if limit != gc.NoLimit && float64(limit) < m.RoomyLimit(LeastRoom) {
		return nil
	}
	steps, current := gc.Steps(lowest), m.Setting().GOGC
	if at, found := slices.BinarySearch(steps, current); !found && current > 0 {
		steps = slices.Insert(steps, at, current)
	}
	for _, gogc := range steps {
		setting := gc.Setting{GOGC: gogc, Limit: limit}
		// A higher GOGC needs a limit as its guard, and under a tight one it is a
		// few more live bytes from thrashing.
		if m.raises(gogc) && (limit == gc.NoLimit || m.tight(setting)) {
			continue
		}
		p := m.Predict(setting)
		if !m.summary.Runtime.Since(gc.FirstWithLimit) { // the limit may do nothing
			p.PeakRSS.High = max(p.PeakRSS.High, m.Predict(gc.Setting{GOGC: gogc, Limit: gc.NoLimit}).Ceiling())
		}
		if p.Ceiling() <= budget {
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
	return budget, fmt.Sprintf("No --memory was given, so this assumes that %v is available, "+
		"and sizes the limit to that. "+
		"Pass the container's limit.", units.Bytes(budget))
}

// limitFor leaves a limit that somebody chose, perhaps for memory that no
// source shows, unless it is too high, or too tight in a known budget.
func (m *Model) limitFor(goal Goal, budget float64, now Prediction) units.Bytes {
	limit, given := now.Setting.Limit, m.summary.Has(summary.MemoryBudget)
	fits := limit != gc.NoLimit && m.memory.aboveLimit(float64(limit)) <= budget
	// A smaller heap needs no guard made up for it.
	if !given && goal == GoalMemory || fits && (!now.Tight || !given) {
		return limit
	}
	return m.memory.limitWithin(budget)
}

// endangered tells a process that is about to be killed from one whose high
// bound alone passes the budget.
func (m *Model) endangered(now Prediction) bool {
	budget := m.summary.Get(summary.MemoryBudget)
	if !budget.Below(now.Ceiling()) {
		return false
	}
	near := budgetShare * budget.Value
	return now.SustainedRSS == nil || now.SustainedRSS.Above(near) || m.summary.Get(summary.PeakRSS).Above(near)
}
