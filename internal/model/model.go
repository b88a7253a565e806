package model

import (
	"cmp"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Model predicts one recording's behaviour under other settings. It is not
// changed once built.
type Model struct {
	summary *summary.Summary
	work    workload
	from    string
	// The recording's figures. Unknown stacks are left out, as rssBase covers the
	// usual few; unknown forced cycles are taken as paced.
	cycles, forced, livePeak, stacks float64
	// fixed is what a limit counts and no cycle frees: the stacks, and any unusual overhead.
	fixed float64
	// liveHeld is livePeak without a passing burst.
	liveHeld float64
	// markCPU is the recording's, or a guess from the heap's size.
	markCPU quantity.Quantity
	price   float64 // of one cycle
	guessed bool
	// doubt widens the ranges where the workload is only totals.
	doubt float64
	// recorded is the replay of the recorded setting, by which others are corrected.
	recorded outcome
	// stretch is the window's length in timelines: a trace may be a sample of it.
	stretch float64
	memory  memoryModel
	// droppable is the mapped files that may serve as a margin; 0 unless ForTrials.
	droppable float64
}

// New builds a model. It returns nil without a count of cycles and a live heap,
// or where nothing shows how much was allocated.
func New(s *summary.Summary) *Model {
	cycles, live := s.Get(summary.Cycles), s.Get(summary.LiveHeap)
	if cycles == nil || live == nil || cycles.Value == 0 && !s.Has(summary.Allocated) {
		return nil
	}
	m := &Model{
		summary: s, cycles: cycles.Value, forced: min(s.Get(summary.ForcedCycles).Or(0), cycles.Value),
		livePeak: s.Get(summary.LivePeak).Or(live.Value), stacks: s.Get(summary.Stacks).Or(0),
		stretch: 1,
	}
	m.liveHeld, m.fixed = m.heldLive(), m.stacks+m.unusualOverhead()
	price := m.recordedPrice()
	if m.guessed = price == nil; m.guessed {
		price = new(m.guessPrice(live.Value))
	}
	m.price, m.markCPU = price.Value, price.Times(m.cycles)

	var ok bool
	if m.work, ok = m.replayed(); ok {
		m.from = "replay of " + s.Timeline.From
		m.stretch = cmp.Or(m.cycles/float64(s.Timeline.Span()), 1)
	} else {
		m.from, m.work, m.doubt = "steady state from "+cycles.From, m.steady(live.Value, price.Value), totalsDoubt
	}
	m.recorded = m.work.replay(s.Setting(), m.fixed).middle
	m.memory = m.newMemoryModel()
	return m
}

// MarkCPU is the marking time under the recorded setting: the summary's, less
// any long waiting for a CPU, or else a guess with a wide range.
func (m *Model) MarkCPU() quantity.Quantity { return m.markCPU }

// Guessed reports whether MarkCPU is a guess from the heap's size.
func (m *Model) Guessed() bool { return m.guessed }

// Setting is the setting that the recording ran under.
func (m *Model) Setting() gc.Setting { return m.summary.Setting() }
