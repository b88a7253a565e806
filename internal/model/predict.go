package model

import (
	"fmt"
	"math"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Prediction is the recorded work under one setting.
type Prediction struct {
	Setting gc.Setting        `json:"-"`
	Cycles  quantity.Quantity `json:"cycles"`
	MarkCPU quantity.Quantity `json:"mark_cpu_seconds"`
	PeakRSS quantity.Quantity `json:"peak_rss_bytes"`
	// SustainedRSS is the peak if the process keeps running as recorded, which
	// is higher where the recording is too short to fill the heap. It is nil
	// where nothing bounds the heap.
	SustainedRSS *quantity.Quantity `json:"sustained_rss_bytes"`
	// Tight says that the limit is within TightLimit times the live heap.
	Tight    bool     `json:"tight_limit"`
	Warnings []string `json:"warnings"`
}

// MarshalJSON gives the setting as two plain numbers; no limit is null.
func (p Prediction) MarshalJSON() ([]byte, error) {
	type fields Prediction
	return gc.MarshalWith(p.Setting, fields(p))
}

// Predict replays the recording under a setting.
func (m *Model) Predict(setting gc.Setting) Prediction {
	p := Prediction{Setting: setting, Warnings: []string{}}
	warn := func(format string, args ...any) { p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...)) }
	if setting.Limit != gc.NoLimit && m.summary.Runtime.Before(gc.FirstWithLimit) {
		warn("GOMEMLIMIT needs Go 1.19. This is %v, which ignores it, as the prediction does.", m.summary.Runtime)
		setting.Limit = gc.NoLimit
	}
	if p.Tight = m.tight(setting); p.Tight {
		warn("A limit of %v is tight: within %v times the live heap (%s) and the runtime's own memory. "+
			"The collector may thrash, and the prediction is unreliable, so measure it.",
			setting.Limit, TightLimit, m.summary.Text(summary.LivePeak))
	}
	outcomes := m.work.replay(setting, m.stacks)
	p.Cycles, p.MarkCPU = m.predictWork(setting, outcomes)

	rss, sustained := m.memory.predict(setting, outcomes)
	p.PeakRSS = m.predicted(rss.value, rss.low, rss.high)
	if setting.Unbounded() {
		warn("With GOGC=off and no limit nothing is collected: memory grows until the process ends or is killed.")
		return p
	}
	p.SustainedRSS = new(m.predicted(sustained.value, sustained.low, sustained.high))
	if budget := m.summary.Get(summary.MemoryBudget); budget.Below(p.Ceiling()) {
		subject := "It"
		if p.PeakRSS.High < p.Ceiling() {
			subject = "In a longer run it"
		}
		warn("%s may need %v, over the budget of %v.", subject, units.Bytes(p.Ceiling()), units.Bytes(budget.Value))
	}
	return p
}

// predictWork turns a replay's outcomes into cycles and marking time, with ranges.
func (m *Model) predictWork(setting gc.Setting, outcomes []outcome) (cycles, markCPU quantity.Quantity) {
	middle, least, most := outcomes[len(outcomes)/2], outcomes[0], outcomes[len(outcomes)-1]
	below, above := fewerCycles-m.doubt, moreCycles+2*m.doubt
	if m.tight(setting) {
		below, above = fewerWhenTight, moreWhenTight
	}
	// In a run with an end, one cycle more or less is chance.
	slack := 0.0
	if m.work.whole && !setting.Unbounded() {
		slack = 1
	}
	cycleFactor, costFactor := m.corrections(least.cycles)
	low, high := max(0, min(least.cycles*below, middle.cycles-slack)), max(most.cycles*above, middle.cycles+slack)
	cycles = m.predicted(middle.cycles, low, high).Times(cycleFactor)

	// A cycle's price varies between runs, and more if it is a guess.
	cheap, costly := cheaperCycle, costlierCycle
	if m.markCPU.Value > 0 {
		cheap, costly = min(cheap, m.markCPU.Low/m.markCPU.Value), max(costly, m.markCPU.High/m.markCPU.Value)
	}
	last := m.work.points[len(m.work.points)-1]
	markCPU = m.predicted(middle.markSeconds, least.markSeconds*below*cheap,
		max(most.markSeconds*above, middle.markSeconds+slack*last.cost*last.size())*costly).Times(costFactor)

	switch {
	case m.cycles == 0:
	case setting == m.Setting():
		// For the recorded setting, the recording itself is the best guess.
		cycles = m.predicted(m.cycles, cycles.Low, cycles.High)
		markCPU = m.predicted(m.markCPU.Value, markCPU.Low, markCPU.High)
	case !m.work.whole && middle.cycles < calibrationCycles && markCPU.Value > 0:
		// Few cycles would sample the recorded prices by chance; the mean is safer.
		markCPU = markCPU.Times(cycles.Value / m.cycles * m.markCPU.Value / markCPU.Value)
	}
	if cycles.Value < m.forced && cycles.Value > 0 {
		cycles, markCPU = cycles.Times(m.forced/cycles.Value), markCPU.Times(m.forced/cycles.Value)
	}
	if m.work.whole || cycles.Value >= wholeCycles {
		cycles = m.predicted(math.Round(cycles.Value), math.Floor(cycles.Low), math.Ceil(cycles.High))
	}
	return cycles, markCPU
}

// corrections fade for a setting that gives far fewer cycles: a replay's error
// is in the details of pacing, which count for less as the heap's room grows.
func (m *Model) corrections(cycles float64) (cycleFactor, costFactor float64) {
	if m.work.guessed {
		return m.cycleFactor, m.costFactor
	}
	weight := min(1, cycles*m.cycleFactor/max(1, m.cycles))
	fade := math.Pow(m.cycleFactor/m.stretch, weight-1)
	return m.cycleFactor * fade, m.costFactor * fade
}

// Ceiling is the most memory that the setting may need, however long the
// process runs as recorded.
func (p Prediction) Ceiling() float64 {
	if p.SustainedRSS == nil {
		return math.Inf(1)
	}
	return max(p.PeakRSS.High, p.SustainedRSS.High)
}

func (m *Model) predicted(value, low, high float64) quantity.Quantity {
	return quantity.Between(value, low, high, quantity.Predicted, m.from)
}

func (m *Model) tight(setting gc.Setting) bool {
	return setting.Limit != gc.NoLimit && float64(setting.Limit) < m.RoomyLimit(TightLimit)
}

// RoomyLimit is a multiple of the live heap that is held, plus the runtime's own memory.
func (m *Model) RoomyLimit(multiple float64) float64 {
	return multiple*m.liveHeld + gc.LimitForGoal(0, m.stacks)
}

// Ladder predicts some doublings of GOGC, under the recorded limit.
func (m *Model) Ladder() (ladder []Prediction) {
	for _, gogc := range gc.Doublings(highestRung) {
		ladder = append(ladder, m.Predict(gc.Setting{GOGC: gogc, Limit: m.Setting().Limit}))
	}
	return ladder
}
