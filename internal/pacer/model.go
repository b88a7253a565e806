// Package pacer is the what-if model. It replays a recording under any GOGC
// and memory limit, with bytes allocated as its clock, and recommends a setting.
// docs/model.md gives the method and its limits.
package pacer

import (
	"encoding/json"
	"fmt"
	"math"

	"github.com/gctriage/gctriage/internal/summary"
	"github.com/gctriage/gctriage/internal/units"
)

const mib = float64(units.MiB)

// TightLimit is the multiple of the live heap below which a limit makes the
// collector's work climb steeply, and the model unreliable.
const TightLimit = 1.5

// A Model predicts one recording's behaviour under other settings.
type Model struct {
	summary *summary.Summary
	work    workload
	from    string
	stacks  float64
	// markCPU is the recording's, or a guess from the heap's size.
	markCPU summary.Quantity
	// doubt widens the ranges where the workload is only totals.
	doubt float64
	// The factors that make a replay of the recorded setting match the recording.
	cycleFactor, costFactor float64
	// stretch is the window's length in timelines: a trace may be a sample of it.
	stretch float64
	memory  memoryModel
}

// A Prediction is the recorded work under one setting.
type Prediction struct {
	Setting summary.Setting  `json:"-"`
	Cycles  summary.Quantity `json:"cycles"`
	MarkCPU summary.Quantity `json:"mark_cpu_seconds"`
	PeakRSS summary.Quantity `json:"peak_rss_bytes"`
	// SustainedRSS is the peak if the process keeps running as recorded, which
	// is higher where the recording is too short to fill the heap. It is nil
	// where nothing bounds the heap.
	SustainedRSS *summary.Quantity `json:"sustained_rss_bytes"`
	// Tight says that the limit is within TightLimit times the live heap.
	Tight    bool     `json:"tight_limit"`
	Warnings []string `json:"warnings"`
}

// MarshalJSON gives the setting as two plain numbers; no limit is null.
func (p Prediction) MarshalJSON() ([]byte, error) {
	type fields Prediction
	out := struct {
		GOGC  int          `json:"gogc"`
		Limit *units.Bytes `json:"memory_limit_bytes"`
		fields
	}{GOGC: p.Setting.GOGC, fields: fields(p)}
	if p.Setting.Limit != summary.NoLimit {
		out.Limit = &p.Setting.Limit
	}
	return json.Marshal(out)
}

// Needs is the least that a model can be built from.
var Needs = []summary.Key{summary.Cycles, summary.LiveHeap}

// New builds a model, or returns nil where the summary lacks what it Needs.
func New(s *summary.Summary) *Model {
	if !s.Has(Needs...) || s.Value(summary.Cycles) == 0 && !s.Has(summary.Allocated) {
		return nil
	}
	m := &Model{summary: s, stacks: s.Value(summary.Stacks), stretch: 1, cycleFactor: 1, costFactor: 1}
	cycles, _ := s.Get(summary.Cycles)
	price := cyclePrice(s)
	m.markCPU = price.Times(cycles.Value)

	var ok bool
	if m.work, ok = replayed(s); ok {
		m.from = "replay of " + s.Timeline.From
	} else {
		m.work, m.doubt, m.from = steady(s, price.Value), 0.2, "steady state from "+cycles.From
	}
	if span := float64(s.Timeline.Span()); ok && cycles.Value > 0 {
		m.stretch = cycles.Value / span
	}
	recorded := m.work.replay(s.Setting(), m.stacks)
	// In a short run from start-up a cycle more or less is chance, not bias.
	if first := recorded[0]; first.cycles > 0 && cycles.Value > 0 && (!m.work.whole || cycles.Value >= calibrationCycles) {
		m.cycleFactor = cycles.Value / first.cycles
		if first.markSeconds > 0 {
			m.costFactor = m.markCPU.Value / first.markSeconds
		}
	}
	m.memory = newMemoryModel(s, &m.work, recorded)
	return m
}

const calibrationCycles = 24

// cyclePrice is the marking time of one cycle. Default Prometheus metrics have
// none, so it is then guessed from what real programs paid per object or byte.
func cyclePrice(s *summary.Summary) summary.Quantity {
	cycles := s.Value(summary.Cycles)
	if q, ok := s.Get(summary.MarkCPU); ok && cycles > 0 {
		return q.Times(1 / cycles)
	}
	if q, ok := s.Get(summary.PauseTotal); ok && cycles > 0 && s.Runtime.Before(5) {
		return q.Times(1 / cycles) // all marking was in the pause
	}
	const fixed, perObject, perByte = 1.5e-3, 60e-9, 1e-3 / mib
	price := fixed + perByte*s.Value(summary.LiveHeap)
	guess := summary.Between(price, price/20, price*3, summary.Estimated, "the live heap's size")
	if objects, ok := s.Get(summary.HeapObjects); ok {
		price = fixed + perObject*objects.Value
		guess = summary.Between(price, price/5, price*3, summary.Estimated, "the count of heap objects")
	}
	if used, ok := s.Get(summary.ProcessCPU); ok && cycles > 0 {
		guess = guess.AtMost(0.6 * used.Value / cycles)
	}
	return guess
}

// MarkCPU is the marking time under the recorded setting: the summary's, or
// else an estimate with a wide range.
func (m *Model) MarkCPU() summary.Quantity { return m.markCPU }

// Setting is the setting that the recording ran under.
func (m *Model) Setting() summary.Setting { return m.summary.Setting() }

// Predict replays the recording under a setting.
func (m *Model) Predict(setting summary.Setting) Prediction {
	p := Prediction{Setting: setting, Warnings: []string{}}
	if setting.Limit != summary.NoLimit && m.summary.Runtime.Before(summary.FirstWithLimit) {
		p.Warnings = append(p.Warnings, fmt.Sprintf("GOMEMLIMIT needs Go 1.19. This is %v, which ignores it, as the prediction does.", m.summary.Runtime))
		setting.Limit = summary.NoLimit
	}
	outcomes := m.work.replay(setting, m.stacks)
	middle, least, most := outcomes[len(outcomes)/2], outcomes[0], outcomes[len(outcomes)-1]

	below, above := 0.8-m.doubt, 1.25+2*m.doubt
	if live := m.summary.Value(summary.LivePeak); m.tight(setting) {
		p.Tight, below, above = true, 0.5, 3
		p.Warnings = append(p.Warnings, fmt.Sprintf(
			"A limit of %v is tight: within 1.5 times the live heap (%v) and the runtime's own memory. The collector may thrash, and the prediction is unreliable, so measure it.",
			setting.Limit, units.Bytes(live)))
	}
	slack := 0.0
	if m.work.whole && !m.unbounded(setting) {
		slack = 1
	}
	cycleFactor, costFactor := m.corrections(least.cycles)
	p.Cycles = m.predicted(middle.cycles, max(0, min(least.cycles*below, middle.cycles-slack)), max(most.cycles*above, middle.cycles+slack)).Times(cycleFactor)
	if m.work.whole || p.Cycles.Value >= 10 {
		p.Cycles = m.predicted(math.Round(p.Cycles.Value), math.Floor(p.Cycles.Low), math.Ceil(p.Cycles.High))
	}

	// A cycle's price varies by a third between runs, and more if it is a guess.
	cheap, dear := 0.75, 1.3
	if m.markCPU.Value > 0 {
		cheap, dear = min(cheap, m.markCPU.Low/m.markCPU.Value), max(dear, m.markCPU.High/m.markCPU.Value)
	}
	last := m.work.points[len(m.work.points)-1]
	p.MarkCPU = m.predicted(middle.markSeconds, least.markSeconds*below*cheap,
		max(most.markSeconds*above, middle.markSeconds+slack*last.cost*last.size())*dear).Times(costFactor)

	if cycles := m.summary.Value(summary.Cycles); !m.work.whole && cycles > 0 && m.cycleFactor > 0 && middle.cycles < calibrationCycles && middle.markSeconds > 0 {
		// Few cycles would sample the recorded prices by chance; the mean is safer.
		p.MarkCPU = p.MarkCPU.Times(middle.cycles * cycleFactor * m.markCPU.Value / cycles / max(p.MarkCPU.Value, 1e-12))
	}

	rss, sustained := m.memory.predict(setting, outcomes)
	p.PeakRSS = m.predicted(rss.value, rss.low, rss.high)
	if m.unbounded(setting) {
		p.Warnings = append(p.Warnings, "With GOGC=off and no limit nothing is collected: memory grows until the process ends or is killed.")
	} else {
		p.SustainedRSS = new(m.predicted(sustained.value, sustained.low, sustained.high))
	}
	if budget, ok := m.summary.Get(summary.MemoryBudget); ok && p.Ceiling() > budget.Value && !m.unbounded(setting) {
		p.Warnings = append(p.Warnings, fmt.Sprintf("It may need %v, which is more than the budget of %v.", units.Bytes(p.Ceiling()), units.Bytes(budget.Value)))
	}
	return p
}

// corrections fade for a setting that gives far fewer cycles: a replay's error
// is in the details of pacing, which count for less as the heap's room grows.
func (m *Model) corrections(cycles float64) (cycleFactor, costFactor float64) {
	if m.doubt > 0 {
		return m.cycleFactor, m.costFactor
	}
	weight := min(1, cycles*m.cycleFactor/max(1, m.summary.Value(summary.Cycles)))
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

func (m *Model) predicted(value, low, high float64) summary.Quantity {
	return summary.Between(value, low, high, summary.Predicted, m.from)
}

func (m *Model) unbounded(setting summary.Setting) bool {
	return setting.GOGC == summary.GOGCOff && setting.Limit == summary.NoLimit
}

func (m *Model) tight(setting summary.Setting) bool {
	return setting.Limit != summary.NoLimit && float64(setting.Limit) < m.RoomyLimit(TightLimit)
}

// RoomyLimit is a multiple of the peak live heap, plus the runtime's own memory.
func (m *Model) RoomyLimit(multiple float64) float64 {
	return multiple*m.summary.Value(summary.LivePeak) + summary.LimitForGoal(0, m.stacks)
}

// Ladder predicts the usual steps of GOGC, under the recorded limit.
func (m *Model) Ladder() (ladder []Prediction) {
	for _, gogc := range []int{50, 100, 200, 400, 800, 1600} {
		ladder = append(ladder, m.Predict(summary.Setting{GOGC: gogc, Limit: m.Setting().Limit}))
	}
	return ladder
}
