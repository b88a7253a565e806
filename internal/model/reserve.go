package model

import (
	"fmt"
	"strings"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

// A reserve is what a budget must hold besides a full heap. It comes from what was
// seen, not from a replay, so that an error of the model cannot get a process killed.
// Sizes are bytes.
type reserve struct {
	budget float64
	// outside is the memory outside Go that is allowed for, and known the part of
	// it that was measured.
	outside, known float64
	// burst may land on a full heap. It is the largest seen or, if that is more,
	// what a thin recording may have missed.
	burst, seenBurst float64
	// forGo is what is left for the runtime's memory and a burst together.
	forGo float64
}

// reserveIn divides a budget. One that was only assumed is what the process has and
// some more, so it needs no share for what was not seen.
func (m *Model) reserveIn(budget float64, assumed bool) reserve {
	s := m.summary
	seen := s.Get(summary.Burst).Or(0)
	r := reserve{budget: budget, burst: seen, seenBurst: seen}
	if !assumed {
		unseen := min(mostUnseenShare, 1/max(1, m.cycles)-1.0/ampleCycles)
		r.burst, r.outside = max(r.burst, unseen*budget), outsideShare*budget
	}
	if measured := s.Get(summary.OutsideGo); measured != nil {
		r.known = measured.Value
		r.outside = max(outsideSlip*r.known, min(r.outside, measured.High))
	}
	r.forGo = usable(budget - r.outside)
	if m.droppable > 0 {
		// All that was seen must still fit together, the files included.
		seenFits := budget - r.known + (r.burst - r.seenBurst)
		r.forGo = max(r.forGo, min(usable(budget-r.outside+m.droppable), seenFits))
	}
	// A process that has lived through a larger heap in this budget has less outside it.
	if peak := s.Get(summary.HeapPeak); peak.AtMost(budget) {
		r.forGo = max(r.forGo, min(peak.Low, usable(budget-r.known)))
	}
	return r
}

// usable is the part of some memory that Go may plan to fill. The rest is for the
// limit's being soft, and for the kernel's own pages.
func usable(memory float64) float64 { return max(0, min(budgetShare*memory, memory-leastSpare)) }

// UsualLimit is the limit for a budget, in whole MiB, where nothing is known but
// the memory outside Go. It is 0 where that leaves none.
func UsualLimit(budget, outside float64) units.Bytes { return wholeMiB(usable(budget - outside)) }

// UnmeasuredLimit is UsualLimit where not even that is known.
func UnmeasuredLimit(budget float64) units.Bytes { return UsualLimit(budget, outsideShare*budget) }

func wholeMiB(size float64) units.Bytes { return units.Bytes(max(0, size)/mib) * units.MiB }

// reserveNotes say what a setting leaves room for.
func (m *Model) reserveNotes(r reserve, limit units.Bytes) (notes []string) {
	if limit == gc.NoLimit {
		return nil
	}
	if v := m.summary.Runtime; !v.Since(gc.FirstWithLimit) && !v.Before(gc.FirstWithLimit) {
		notes = append(notes, "The runtime may be older than Go 1.19, which added GOMEMLIMIT, so GOGC alone is "+
			"sized to fit. Pass --go-version if it is newer.")
	}
	if r.seenBurst >= notedShare*r.budget {
		notes = append(notes, fmt.Sprintf("The limit is soft, so it leaves room for a burst of %v, the largest seen.",
			units.Bytes(r.seenBurst)))
	} else if r.burst >= notedShare*r.budget && float64(limit)+r.burst <= r.forGo {
		notes = append(notes, fmt.Sprintf("With only %s seen, it keeps %v spare. Record for longer to use that too.",
			units.Plural(int(m.cycles), "collection"), units.Bytes(r.burst)))
	}
	if r.known >= notedShare*r.budget {
		notes = append(notes, fmt.Sprintf("It leaves room for the %v outside Go.", units.Bytes(r.known)))
	}
	return notes
}

// unmeasuredNote says what a limit assumes of the memory outside Go, where that was not measured.
func (r reserve) unmeasuredNote(limit units.Bytes) string {
	const measure = "To measure it, add /metrics or --pid."
	switch left := r.budget - (float64(limit)+r.seenBurst)/budgetShare; {
	case r.outside == 0:
		return "RSS was not measured, so these sizes leave out cgo and mapped memory."
	case left >= r.outside-mib:
		return fmt.Sprintf("It assumes at most %v outside Go (cgo, mapped files). %s", units.Bytes(r.outside), measure)
	}
	return fmt.Sprintf("It leaves only %v for memory outside Go (cgo, mapped files), which is unknown. %s",
		units.Bytes(max(0, r.budget-float64(limit)-r.seenBurst)), measure)
}

// budgetFor is the budget in which a limit would be safe.
func (m *Model) budgetFor(limit float64, r reserve) units.Bytes {
	budget := (limit + r.burst) / budgetShare
	if m.summary.Has(summary.OutsideGo) {
		return units.Bytes(budget + r.outside)
	}
	return units.Bytes(budget / (1 - outsideShare))
}

// Needs lists what is known to take up a budget, as a phrase.
func (m *Model) Needs(budget float64) string {
	r, needs := m.reserveIn(budget, false), []string{"a live heap of " + units.Bytes(m.liveHeld).String()}
	if r.seenBurst >= notedShare*budget {
		needs = append(needs, "bursts of "+units.Bytes(r.seenBurst).String())
	}
	if m.stacks >= notedShare*budget {
		needs = append(needs, units.Bytes(m.stacks).String()+" of stacks")
	}
	if overhead := m.fixed - m.stacks; overhead >= notedShare*budget {
		needs = append(needs, units.Bytes(overhead).String()+" of fragmentation and other overhead")
	}
	if r.known >= notedShare*budget {
		needs = append(needs, units.Bytes(r.known).String()+" outside Go")
	}
	return strings.Join(needs, " and ")
}

// BurstOverruns reports whether the live heap would fit a budget, but not with a burst
// on top. It gives the sizes of both.
func (m *Model) BurstOverruns(budget float64) (burst, live units.Bytes, overruns bool) {
	r := m.reserveIn(budget, false)
	left := usable(budget-r.known) - m.RoomyLimit(1)
	overruns = left > 0 && r.seenBurst > left && r.seenBurst >= largeBurst*budget && !m.Fits(budget)
	return units.Bytes(r.seenBurst), units.Bytes(m.liveHeld), overruns
}

// heldLive is the peak live heap, without a burst that one cycle alone found. A limit
// below such a burst costs a few more cycles, and no thrashing.
func (m *Model) heldLive() float64 {
	t := m.summary.Timeline
	if !t.Gives(gc.HasHeap) {
		return m.livePeak
	}
	var held, earlier units.Bytes
	for i := 1; i < len(t.Cycles); i++ {
		before, now := t.Cycles[i-1].Live(), t.Cycles[i].Live()
		held, earlier = max(held, min(before, now)), max(earlier, before)
	}
	// An excerpt's first cycle has none before it, and counts if it is much like the rest.
	if first := t.Cycles[0].Live(); !t.FromStart() && float64(first) <= (1+gc.Overshoot)*float64(held) {
		held = max(held, first)
	}
	// What the last cycle alone found may have stayed.
	if last := t.Last().Live(); float64(last) > (1+gc.Overshoot)*float64(earlier) {
		held = last
	}
	return min(m.livePeak, max(float64(held+t.Step), m.livePeak-m.summary.Get(summary.Burst).Or(0)))
}
