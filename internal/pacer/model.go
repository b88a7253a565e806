// Package pacer is the what-if model. It replays a recording under any GOGC
// and memory limit, with bytes allocated as its clock, and recommends a setting.
// docs/model.md gives the method and its limits.
package pacer

import (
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

// calibrationCycles is how many cycles it takes for chance to even out.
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
