package model

import (
	"fmt"
	"math"
	"slices"
	"time"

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
	// Reserves say what Best leaves room for.
	Reserves []string
	// Marginal says that page faults may cancel what Best saves, in a short run.
	Marginal bool
}

// Recommend finds the knee of the curve for a goal. Its setting is safe in
// the budget, and always has a limit beside a raised GOGC.
// mayRaise is false where the caller knows that a larger heap may do harm.
func (m *Model) Recommend(goal Goal, mayRaise bool) Advice {
	now := m.Predict(m.Setting())
	budget, assumption := m.budget(now)
	glimpse := m.cycles <= glimpseCycles && !m.summary.Has(summary.ProcessCPU)
	r := m.reserveIn(budget, assumption != "")
	candidates := slices.DeleteFunc(m.safeUnder(m.limitFor(goal, r, now), r, lowestGOGC),
		func(p Prediction) bool {
			return p.Setting == now.Setting || !mayRaise && m.raises(p.Setting.GOGC) ||
				glimpse && p.Setting.GOGC > max(now.Setting.GOGC, gc.DefaultGOGC)
		})

	var best *Prediction
	bestScore, endangered := 0.0, m.endangered(now)
	if endangered {
		bestScore = math.Inf(-1) // anything that fits beats being killed
	}
	for i, p := range candidates {
		if score := m.score(goal, now, p); score > bestScore && (endangered || worthwhile(goal, now, p)) {
			best, bestScore = &candidates[i], score
		}
	}
	if best == nil {
		return Advice{Notes: []string{m.whyNone(goal, now, r, len(candidates) > 0)}}
	}
	if goal != GoalMemory && assumption == "" {
		best = m.mostOfTheGain(now, best, candidates)
	}
	// A service outlives its recording, so its range covers a full heap, and a burst on that.
	best.PeakRSS.High = max(best.Ceiling(), min(budget, m.fullest(best.Setting)+r.seenBurst+r.known))
	return Advice{
		Best: best, Notes: m.caveats(now, *best, r, assumption), Reserves: m.reserveNotes(r, best.Setting.Limit),
		Marginal: m.marginal(now, *best),
	}
}

// mostOfTheGain goes past the knee while the budget has room to save many more cycles,
// and page faults would not make that a loss. The candidates are by rising GOGC.
func (m *Model) mostOfTheGain(now Prediction, knee *Prediction, candidates []Prediction) *Prediction {
	saved := func(p *Prediction) float64 { return now.Cycles.Value - p.Cycles.Value }
	best, most := knee, saved(&candidates[len(candidates)-1])
	for i := range candidates {
		p := &candidates[i]
		// Once the limit holds the peak, a higher GOGC takes no more memory.
		free := m.fullest(p.Setting) <= m.fullest(best.Setting) && p.Cycles.Value <= fewerForFree*best.Cycles.Value
		surelySaved := now.Cycles.Value - max(best.Cycles.Value, m.cyclesWithoutGarbage(best.Setting))
		if (free || surelySaved < enoughGain*most) && saved(p) > saved(best) && m.SavedCPU(now, *p) > 0 {
			best = p
		}
	}
	return best
}

// cyclesWithoutGarbage is their count by GOGC if they mark only what is live. What is allocated during
// marking raises the next goal too, but a run with rarer cycles may have far less of that than the recording.
func (m *Model) cyclesWithoutGarbage(s gc.Setting) float64 {
	goal := gc.Setting{GOGC: s.GOGC, Limit: gc.NoLimit}.Goal(m.livePeak, m.work.peakRoots, m.stacks)
	return m.summary.Get(summary.Allocated).Or(0) / (goal - m.livePeak)
}

// caveats say what a recommended setting rests on.
func (m *Model) caveats(now, best Prediction, r reserve, assumption string) (notes []string) {
	runtime, limited := m.summary.Runtime, best.Setting.Limit != gc.NoLimit
	alone := gc.Setting{GOGC: best.Setting.GOGC, Limit: now.Setting.Limit}
	if runtime.Since(gc.FirstWithLimit) && alone != best.Setting && alone != now.Setting && !m.safe(alone, r) {
		notes = append(notes,
			fmt.Sprintf("Set both: with this GOGC alone it may need %v.", units.Bytes(m.need(alone, r))))
	}
	if assumption != "" && best.Ceiling() > now.PeakRSS.High {
		notes = append(notes, assumption)
	}
	if limited && runtime.Before(gc.FirstWithLimit) {
		notes = append(notes, fmt.Sprintf("GOMEMLIMIT needs Go 1.19, and this is %v: GOGC alone is sized to fit, "+
			"and the limit has no effect until you upgrade.", runtime))
	}
	if limited && !m.summary.Has(summary.OutsideGo) {
		notes = append(notes, r.unmeasuredNote(best.Setting.Limit))
	}
	if best.Tight {
		notes = append(notes, best.Warnings...)
	}
	return notes
}

// marginal reports whether costly page faults would cancel a short run's saving.
func (m *Model) marginal(now, p Prediction) bool {
	grown, saved := p.PeakRSS.Value-now.PeakRSS.Value, now.MarkCPU.Value-p.MarkCPU.Value
	timed := m.work.whole && m.summary.Has(summary.ProcessCPU)
	return timed && grown > faultsRepaid && grown*costlyFaults*FaultSeconds > saved
}

// processCPU is what a saving is weighed against, in seconds.
func (m *Model) processCPU(goal Goal) float64 {
	s := m.summary
	if used := s.Get(summary.ProcessCPU); used.Above(0) {
		return used.Value
	}
	used, capacity := m.markCPU.Value/assumedMarkShare, s.Capacity()
	if share := s.Get(summary.ProfileMarkShare); share.Above(0) {
		used = m.markCPU.Value / share.Value
	} else if capacity != nil {
		used = min(used, capacity.Value)
	}
	// Who asks for memory has CPU to spare: half of the processors, it is assumed.
	if goal == GoalMemory && capacity != nil && !s.Has(summary.ProcessCPU) {
		used = max(used, capacity.Value/2)
	}
	return max(used, time.Microsecond.Seconds())
}

// SavedCPU is the marking that a setting saves, less the page faults that it costs.
func (m *Model) SavedCPU(now, p Prediction) float64 {
	saved := now.MarkCPU.Value - p.MarkCPU.Value
	// A process that runs on pays for its page faults once in a long life.
	if m.work.whole {
		// The peak of a short run depends on where its cycles happen to fall, and
		// levels off once none does, which would favour a huge GOGC.
		grown := p.PeakRSS.Value - now.PeakRSS.Value
		if now.SustainedRSS != nil {
			grown = max(grown, p.SustainedRSS.Value-now.SustainedRSS.Value)
		}
		saved -= max(0, grown-faultsRepaid) * FaultSeconds
	}
	return saved
}

// score is the gain from a change, as a share of the process's CPU or memory.
func (m *Model) score(goal Goal, now, p Prediction) float64 {
	if goal == GoalMemory {
		cost := max(0, p.MarkCPU.Value-now.MarkCPU.Value)
		return 1 - p.PeakRSS.Value/now.PeakRSS.Value - cpuOverMemory*cost/m.processCPU(goal)
	}
	price := doublingPrice
	if goal == GoalLatency {
		price = doublingPriceForLatency
	}
	doublings := math.Log2(float64(p.Setting.GOGC) / float64(max(now.Setting.GOGC, gc.DefaultGOGC)))
	return m.SavedCPU(now, p)/m.processCPU(goal) - price*math.Abs(doublings)
}

// worthwhile asks for a gain that stands clear of the model's error.
func worthwhile(goal Goal, now, p Prediction) bool {
	if goal == GoalMemory {
		return p.PeakRSS.Value <= min(worthwhileRSS*now.PeakRSS.Value, now.PeakRSS.Value-leastSaving)
	}
	return p.Cycles.Value <= worthwhileCycles*now.Cycles.Value && p.MarkCPU.Value <= worthwhileMarking*now.MarkCPU.Value
}

// whyNone says why no setting is recommended. someFit says that some were safe.
func (m *Model) whyNone(goal Goal, now Prediction, r reserve, someFit bool) string {
	budget := r.budget
	given, runtime := m.summary.Has(summary.MemoryBudget), m.summary.Runtime
	mayLackLimit := !runtime.Since(gc.FirstWithLimit) && !runtime.Before(gc.FirstWithLimit)
	ample := m.budgetFor(m.RoomyLimit(AmpleRoom), r)
	higher := m.Predict(gc.Setting{GOGC: higherGOGC * max(now.Setting.GOGC, gc.DefaultGOGC), Limit: gc.NoLimit})
	switch {
	case given && !someFit && mayLackLimit && m.Fits(budget):
		return "No GOGC alone fits the budget, and the runtime may be older than Go 1.19, which added GOMEMLIMIT. " +
			"Pass --go-version if it is newer."
	case given && (!someFit || float64(ample) > budget):
		needs := m.Needs(budget)
		if !m.summary.Has(summary.OutsideGo) {
			needs += ", with a quarter kept for memory outside Go, which was not measured"
		}
		return fmt.Sprintf("A budget of %v leaves too little room for a better setting, beside %s. "+
			"Give the container %v or more, or keep less in memory.", units.Bytes(budget), needs, ample)
	case goal == GoalMemory:
		return "A lower GOGC would save too little memory for the CPU that it costs."
	case !given && worthwhile(goal, now, higher):
		return "To get a safe setting, pass --memory with the container's limit."
	case !m.safe(higher.Setting, r) && worthwhile(goal, now, higher):
		return fmt.Sprintf("No setting within the budget gains enough. %v would, but may need %v.",
			higher.Setting, units.Bytes(m.need(higher.Setting, r)))
	}
	return "No setting is predicted to gain enough to be worth the change."
}
