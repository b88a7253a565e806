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
			"The collector may run nonstop, and the prediction is unreliable, so measure it.",
			setting.Limit, TightLimit, units.Bytes(m.liveHeld))
	}
	outcomes := m.work.replay(setting, m.fixed)
	p.Cycles, p.MarkCPU = m.predictWork(setting, outcomes)

	rss, sustained := m.memory.predict(setting, outcomes)
	p.PeakRSS = m.predicted(rss.value, rss.low, rss.high)
	if setting.Unbounded() {
		warn("With GOGC=off and no limit nothing is collected: memory grows until the process ends or is killed.")
		return p
	}
	p.SustainedRSS = new(m.predicted(sustained.value, sustained.low, sustained.high))
	if budget := m.summary.Get(summary.MemoryBudget); budget.Below(p.Ceiling() - m.droppable) {
		subject := "It"
		if p.PeakRSS.High < p.Ceiling() {
			subject = "In a longer run it"
		}
		warn("%s may need %v, over the budget of %v.", subject, units.Bytes(p.Ceiling()), units.Bytes(budget.Value))
	} else if budget != nil && setting != m.Setting() {
		if r := m.reserveIn(budget.Value, false); !m.safe(setting, r) {
			warn("It is not safe in %v: with room for a burst and for memory outside Go, it needs %v.",
				units.Bytes(budget.Value), units.Bytes(m.need(setting, r)))
		}
	}
	return p
}

// predictWork turns a replay's outcomes into cycles and marking time, with ranges.
func (m *Model) predictWork(setting gc.Setting, o outcomes) (cycles, markCPU quantity.Quantity) {
	below, above := fewerCycles-m.doubt, moreCycles+2*m.doubt
	if m.tight(setting) {
		below, above = fewerWhenTight, moreWhenTight
	}
	// In a run with an end, one cycle more or less is chance.
	slack := 0.0
	if m.work.whole && !setting.Unbounded() {
		slack = 1
	}
	value := m.corrected(o.middle.cycles)
	low := max(0, min(m.corrected(o.least.cycles)*below, value-slack))
	high := max(m.corrected(o.most.cycles)*above, value+slack)
	if m.work.whole || value >= wholeCycles {
		low, high = math.Floor(low), math.Ceil(high)
	}

	// A cycle's price varies between runs, and more if it is a guess.
	cheap, costly := cheaperCycle, costlierCycle
	if m.markCPU.Value > 0 {
		cheap, costly = min(cheap, m.markCPU.Low/m.markCPU.Value), max(costly, m.markCPU.High/m.markCPU.Value)
	}
	return m.predicted(m.rounded(value), low, high),
		m.predicted(m.marking(value, o.middle), cheap*m.marking(low, o.least), costly*m.marking(high, o.most))
}

// corrected turns a replay's count of cycles into a prediction. It never falls as
// the count rises, and gives the recording's own for the replay of the recording.
func (m *Model) corrected(count float64) float64 {
	replayed := m.recorded.cycles
	switch {
	case count == replayed:
		return m.cycles
	case replayed == 0 || m.cycles == 0:
		return max(m.cycles+count-replayed, m.forced)
	case count > replayed || m.work.guessed:
		return max(count*m.cycles/replayed, m.forced)
	}
	// The replay's error is in the details of pacing. It is taken to be so many
	// bytes a cycle, which count for less as the room grows.
	return max(1/(1/(count*m.stretch)+1/m.cycles-1/(replayed*m.stretch)), m.forced)
}

// rounded makes a count whole, short of crossing the recorded one, which may not be.
func (m *Model) rounded(cycles float64) float64 {
	switch {
	case cycles == m.cycles || !m.work.whole && cycles < wholeCycles:
		return cycles
	case cycles > m.cycles:
		return max(math.Round(cycles), m.cycles)
	}
	return min(math.Round(cycles), m.cycles)
}

// marking is the time that so many cycles take: the recorded price, times what the
// replay says of the heaps that they would meet.
func (m *Model) marking(cycles float64, o outcome) float64 {
	if m.cycles == 0 {
		return cycles * m.price
	}
	seconds := m.markCPU.Value * (cycles / m.cycles)
	// A few cycles of a process that runs on would sample its heap by chance.
	if enough := m.work.whole || o.cycles >= wholeCycles; enough && o.markSeconds > 0 && m.recorded.markSeconds > 0 {
		seconds *= (o.markSeconds / o.cycles) / (m.recorded.markSeconds / m.recorded.cycles)
	}
	return seconds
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
	return setting.Limit != gc.NoLimit && float64(setting.Limit) < m.RoomyLimit(TightLimit)+m.overheadDoubt()
}

// overheadDoubt is what a large program's runtime may take of a small limit, beyond
// the usual. It fades as the heap's own room comes to cover it.
func (m *Model) overheadDoubt() float64 { return max(0, largeOverhead-(TightLimit-1)*m.liveHeld) }

// RoomyLimit is a multiple of the live heap that is held, plus the runtime's own memory.
func (m *Model) RoomyLimit(multiple float64) float64 {
	return multiple*m.liveHeld + gc.LimitForGoal(0, m.fixed)
}

// Ladder predicts some doublings of GOGC, under the recorded limit.
func (m *Model) Ladder() (ladder []Prediction) {
	for _, gogc := range gc.Doublings(highestRung) {
		ladder = append(ladder, m.Predict(gc.Setting{GOGC: gogc, Limit: m.Setting().Limit}))
	}
	return ladder
}
