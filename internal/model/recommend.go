package model

import (
	"fmt"
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Goal is what a recommendation should improve.
type Goal string

// The goals.
const (
	GoalCPU     Goal = "cpu"
	GoalMemory  Goal = "memory"
	GoalLatency Goal = "latency"
)

// Advice is the model's answer for a goal.
type Advice struct {
	// Best is nil where no change is both safe and worth making.
	Best *Prediction
	// Notes say what was assumed, or why there is no Best.
	Notes []string
	// Marginal says that page faults may cancel what Best saves, in a short run.
	Marginal bool
}

const (
	// faultSeconds is the price of touching a byte of new memory, as measured in
	// a virtual machine. It makes big heaps slower; over the first few MiB, the
	// pauses and barriers that are saved as well outweigh it.
	faultSeconds, faultsRepaid = 1e-3 / mib, 32 * mib
	// A doubling of GOGC must save this share of the process's CPU: the knee.
	doublingPrice = 0.01
	// Without a measure of the process's CPU, marking is taken to be this share
	// of it, as in a typical service that is short of heap.
	assumedMarkShare = 0.15
	// Without a budget, a process may double, but by no less and no more than this.
	modestLeast, modestMost = 64 * mib, 256 * mib
	// leastRoom is the multiple of the live heap below which a limit would
	// trade an OOM kill for certain thrashing.
	leastRoom = 1.25
)

// Recommend finds the knee of the curve for a goal. Its setting stays within
// the budget at the high bound, and always has a limit beside a raised GOGC.
func (m *Model) Recommend(goal Goal) Advice {
	now := m.Predict(m.Setting())
	budget, assumption := m.budget(now)
	limit := m.limitFor(budget, now)
	given := m.summary.Has(summary.MemoryBudget)
	if goal == GoalMemory && !given {
		limit = now.Setting.Limit // a smaller heap needs no guard made up for it
	}
	candidates := m.candidates(limit, budget)
	overBudget := given && now.Ceiling() > budget && m.nearBudget(now, budget)

	var best *Prediction
	bestScore := 0.0
	if overBudget {
		bestScore = math.Inf(-1) // anything that fits beats being killed
	}
	for i, p := range candidates {
		if score := m.score(goal, now, p); score > bestScore && (overBudget || m.worthwhile(goal, now, p)) {
			best, bestScore = &candidates[i], score
		}
	}
	if best == nil {
		return Advice{Notes: m.whyNone(goal, now, budget, given, len(candidates))}
	}
	// A service outlives its recording, so its range covers a full heap.
	best.PeakRSS.High = best.Ceiling()
	advice := Advice{Best: best, Marginal: m.marginal(now, *best)}
	if assumption != "" && best.Ceiling() > now.PeakRSS.High {
		advice.Notes = append(advice.Notes, assumption)
	}
	switch runtime := m.summary.Runtime; {
	case limit == gc.NoLimit:
	case runtime.Before(gc.FirstWithLimit):
		advice.Notes = append(advice.Notes, fmt.Sprintf("GOMEMLIMIT needs Go 1.19, and this is %v: GOGC alone is sized to fit, and the limit guards nothing until you upgrade.", runtime))
	case !runtime.Since(gc.FirstWithLimit):
		advice.Notes = append(advice.Notes, "The runtime may predate Go 1.19, which brought GOMEMLIMIT, so GOGC alone is sized to fit. Pass --go-version if it is newer.")
	default:
		if alone := m.Predict(gc.Setting{GOGC: best.Setting.GOGC, Limit: now.Setting.Limit}); alone.Ceiling() > budget && best.Setting.GOGC != now.Setting.GOGC {
			advice.Notes = slices.Insert(advice.Notes, 0, fmt.Sprintf("Set both: with this GOGC alone it may need %v.", units.Bytes(alone.Ceiling())))
		}
	}
	if !m.memory.measured {
		advice.Notes = append(advice.Notes, "RSS was not measured, so the memory range leaves out cgo and mapped memory.")
	}
	return advice
}

// marginal allows for faults that cost a few times faultSeconds, as they can.
func (m *Model) marginal(now, p Prediction) bool {
	const dearFaults = 4 * faultSeconds
	grown := p.PeakRSS.Value - now.PeakRSS.Value
	return m.work.whole && m.summary.Has(summary.ProcessCPU) && grown > faultsRepaid && grown*dearFaults > now.MarkCPU.Value-p.MarkCPU.Value
}

// nearBudget tells a process that is about to be killed from one whose high
// bound alone passes the budget.
func (m *Model) nearBudget(now Prediction, budget float64) bool {
	return now.SustainedRSS == nil || max(now.SustainedRSS.Value, m.summary.Value(summary.PeakRSS)) > 0.9*budget
}

func (m *Model) budget(now Prediction) (budget float64, assumption string) {
	if given, ok := m.summary.Lookup(summary.MemoryBudget); ok {
		return given.Value, ""
	}
	budget = now.PeakRSS.High + min(max(now.PeakRSS.Value, modestLeast), modestMost)
	if limit := now.Setting.Limit; limit != gc.NoLimit && m.memory.aboveLimit(float64(limit)) < budget {
		return m.memory.aboveLimit(float64(limit)), "No --memory was given, so the memory limit in force is taken as the budget."
	}
	return budget, fmt.Sprintf("No --memory was given, so this assumes that %v is available, and sizes the limit to that. Pass the container's limit.", units.Bytes(budget))
}

// limitFor leaves a limit that somebody chose, perhaps for memory that no
// source shows, unless it is too tight or too high.
func (m *Model) limitFor(budget float64, now Prediction) units.Bytes {
	limit := now.Setting.Limit
	if limit != gc.NoLimit && m.memory.aboveLimit(float64(limit)) <= budget && (!now.Tight || !m.summary.Has(summary.MemoryBudget)) {
		return limit
	}
	return units.Bytes(m.memory.limitWithin(budget))
}

// candidates are the safe settings under a limit.
func (m *Model) candidates(limit units.Bytes, budget float64) (safe []Prediction) {
	if limit != gc.NoLimit && float64(limit) < m.RoomyLimit(leastRoom) {
		return nil
	}
	current := m.Setting().GOGC
	growth, _ := m.summary.Lookup(summary.LiveGrowth)
	// A cycle or two of an unfinished run may be far from its peak.
	glimpse := m.summary.Value(summary.Cycles) <= 2 && !m.summary.Has(summary.ProcessCPU)
	steps := gc.Steps(25)
	if current > 0 && !slices.Contains(steps, current) {
		steps = append([]int{current}, steps...)
	}
	for _, gogc := range steps {
		setting := gc.Setting{GOGC: gogc, Limit: limit}
		// A bigger heap would only bring a leak's end closer.
		if current != gc.Off && gogc > current && (growth.Low > 0 || limit == gc.NoLimit || m.tight(setting)) {
			continue
		}
		if glimpse && gogc > max(current, gc.DefaultGOGC) {
			continue
		}
		p := m.Predict(setting)
		if !m.summary.Runtime.Since(gc.FirstWithLimit) {
			alone := m.Predict(gc.Setting{GOGC: gogc, Limit: gc.NoLimit})
			p.PeakRSS.High = max(p.PeakRSS.High, alone.Ceiling())
		}
		if p.Ceiling() <= budget {
			safe = append(safe, p)
		}
	}
	return safe
}

// processCPU is what a saving is weighed against.
func (m *Model) processCPU() float64 {
	s := m.summary
	switch {
	case s.Value(summary.ProcessCPU) > 0:
		return s.Value(summary.ProcessCPU)
	case s.Value(summary.ProfileMarkShare) > 0:
		return m.markCPU.Value / s.Value(summary.ProfileMarkShare)
	case s.Has(summary.Duration, summary.Procs):
		return min(m.markCPU.Value/assumedMarkShare, s.Value(summary.Duration)*s.Value(summary.Procs))
	}
	return m.markCPU.Value / assumedMarkShare
}

// score is the gain from a change, as a share of the process's CPU or memory.
func (m *Model) score(goal Goal, now, p Prediction) float64 {
	used := max(m.processCPU(), 1e-6)
	saved := (now.MarkCPU.Value - p.MarkCPU.Value) / used
	if goal == GoalMemory {
		if s := m.summary; !s.Has(summary.ProcessCPU) && s.Has(summary.Duration, summary.Procs) {
			saved *= used / max(used, s.Value(summary.Duration)*s.Value(summary.Procs)/2)
		}
		// Memory is what was asked for, but a share of CPU is worth two of it.
		return 1 - p.PeakRSS.Value/now.PeakRSS.Value + 2*min(saved, 0)
	}
	// The peak of a short run depends on where its cycles happen to fall, and
	// levels off once none does, which would favour a huge GOGC.
	grown := p.PeakRSS.High - now.PeakRSS.High
	if now.SustainedRSS != nil {
		grown = max(grown, p.SustainedRSS.Value-now.SustainedRSS.Value)
	}
	faults := max(0, grown-faultsRepaid) * faultSeconds / used
	if !m.work.whole {
		faults = 0 // paid once in a long life
	}
	price := doublingPrice
	if goal == GoalLatency {
		price /= 2 // every cycle avoided is pauses and assists avoided too
	}
	return saved - faults - price*math.Abs(math.Log2(float64(p.Setting.GOGC)/float64(max(now.Setting.GOGC, gc.DefaultGOGC))))
}

// worthwhile asks for a gain that stands clear of the model's error.
func (m *Model) worthwhile(goal Goal, now, p Prediction) bool {
	if goal == GoalMemory {
		return p.PeakRSS.Value <= min(0.9*now.PeakRSS.Value, now.PeakRSS.Value-2*mib)
	}
	return p.Cycles.Value <= 0.75*now.Cycles.Value && p.MarkCPU.Value <= 0.8*now.MarkCPU.Value
}

func (m *Model) whyNone(goal Goal, now Prediction, budget float64, given bool, candidates int) []string {
	growth, _ := m.summary.Lookup(summary.LiveGrowth)
	roomy := units.Bytes(m.memory.aboveLimit(m.RoomyLimit(2)))
	higher := m.Predict(gc.Setting{GOGC: 3 * max(now.Setting.GOGC, gc.DefaultGOGC), Limit: gc.NoLimit})
	runtime := m.summary.Runtime
	var why string
	switch {
	case growth.Low > 0 && goal != GoalMemory:
		why = "No setting cures a heap that keeps growing, and a higher GOGC would run out of memory sooner."
	case given && candidates == 0 && m.memory.limitWithin(budget) >= m.RoomyLimit(leastRoom) && !runtime.Since(gc.FirstWithLimit) && !runtime.Before(gc.FirstWithLimit):
		why = "No GOGC alone fits the budget, and the runtime may predate Go 1.19, which brought GOMEMLIMIT. Pass --go-version if it is newer."
	case given && (candidates == 0 || float64(roomy) > budget):
		why = fmt.Sprintf("A budget of %v leaves too little room over a live heap of %s for a better setting. Give it %v or more, or keep less in memory.",
			units.Bytes(budget), m.summary.Text(summary.LivePeak), roomy)
	case goal == GoalMemory:
		why = "A lower GOGC would save too little memory for the CPU that it costs."
	case !given && m.worthwhile(goal, now, higher):
		why = "Fewer collections need more memory than is safe to assume. Pass --memory with the container's limit to get a setting."
	case higher.Ceiling() > budget && m.worthwhile(goal, now, higher):
		why = fmt.Sprintf("No setting within the budget gains enough. %v would, but may need %v.", higher.Setting, units.Bytes(higher.Ceiling()))
	default:
		why = "No setting is predicted to gain enough to be worth the change."
	}
	return []string{why}
}
