// Package model is the what-if model. It replays a recording under any GOGC
// and memory limit, with bytes allocated as its clock, and recommends a setting.
// docs/model.md gives the method and its limits.
package model

import (
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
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
	markCPU quantity.Quantity
	guessed bool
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
	m := &Model{summary: s, stacks: s.Value(summary.Stacks), stretch: 1, cycleFactor: 1, costFactor: onCPU(s)}
	cycles, _ := s.Lookup(summary.Cycles)
	price, known := cyclePrice(s)
	if m.guessed = !known; m.guessed {
		price = guessPrice(s)
	}
	m.markCPU = price.Times(cycles.Value)

	var ok bool
	if m.work, ok = replayed(s); ok {
		m.from = "replay of " + s.Timeline.From
	} else {
		m.costFactor = 1 // the price allows for waiting already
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

// MarkCPU is the marking time under the recorded setting: the summary's, less
// any long waiting for a CPU, or else a guess with a wide range.
func (m *Model) MarkCPU() quantity.Quantity { return m.markCPU }

// Guessed reports whether MarkCPU is a guess from the heap's size.
func (m *Model) Guessed() bool { return m.guessed }

// LeavesOutWaiting reports whether MarkCPU is less than the summary's, which
// includes waiting for a CPU.
func (m *Model) LeavesOutWaiting() bool { return !m.guessed && onCPU(m.summary) < 1 }

// Setting is the setting that the recording ran under.
func (m *Model) Setting() gc.Setting { return m.summary.Setting() }
