package rules

import (
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

// input is what a rule sees.
type input struct {
	*summary.Summary
	model *model.Model // nil where the summary allows none
	cost  *Cost        // nil where unknown
	fired []*Rule      // of those listed earlier
}

// evidence gathers those of the keys that are known.
func (in *input) evidence(keys ...summary.Key) Evidence {
	evidence := Evidence{}
	for _, key := range keys {
		if q := in.Get(key); q != nil {
			evidence[key] = *q
		}
	}
	return evidence
}

// with adds a figure that a rule worked out itself.
func (e Evidence) with(name summary.Key, value float64, basis quantity.Basis, from string) Evidence {
	e[name] = quantity.Point(value, basis, from)
	return e
}

func spanOf(first, last *gc.Cycle) *Span {
	if !first.Gives(gc.HasStart) {
		return nil
	}
	return &Span{first.Start.Seconds(), last.End().Seconds()}
}

// name identifies a cycle. A trace does not have the runtime's numbers.
func (in *input) name(c *gc.Cycle) string {
	if began := in.Timeline.Started; !began.IsZero() && in.Period.Basis == quantity.Measured {
		return fmt.Sprintf("cycle %d (%s)", c.Number, clock.Format(began.Add(c.Start)))
	}
	if in.Timeline.Uptime {
		return fmt.Sprintf("cycle %d", c.Number)
	}
	return fmt.Sprintf("the cycle %s into the %s", units.Seconds(max(0, c.Start.Seconds())), in.Timeline.From)
}

// whole is the span of all the timeline.
func (in *input) whole() *Span {
	if len(in.Timeline.Cycles) == 0 {
		return nil
	}
	return spanOf(&in.Timeline.Cycles[0], in.Timeline.Last())
}

// A need is an input that a rule cannot do without.
type need struct {
	met  func(*input) bool
	hint string
}

// anyOf needs one of the keys. The hint is for the first.
func anyOf(keys ...summary.Key) need {
	return need{
		met: func(in *input) bool {
			return slices.ContainsFunc(keys, func(k summary.Key) bool { return in.Has(k) })
		},
		hint: keys[0].Info().Hint,
	}
}

// fewestCycles is the least that shows a habit, not an accident.
const fewestCycles = 3

// cyclesWith needs a timeline of a few cycles that have the fields.
func cyclesWith(fields gc.Fields) need {
	return need{
		met:  func(in *input) bool { return in.Timeline.Gives(fields) && len(in.Timeline.Cycles) >= fewestCycles },
		hint: "add a GODEBUG=gctrace=1 log or an execution trace, of three or more cycles",
	}
}

// leaking reports whether growth, which no setting cures, is what takes the memory.
func (in *input) leaking() bool { return in.Growing() || in.pilingMatters() }

// settingRuledOut reports whether advice on GOGC would be beside the point.
func (in *input) settingRuledOut() bool {
	return in.Growing() || in.HeapTrend.Is(summary.Unsure) || in.GoroutineTrend.Is(summary.Rising) || in.Ended.ByKill()
}

// stacks is the memory of goroutine stacks. Where that is unknown it is left
// out, as it is small beside any heap that a rule fires on.
func (in *input) stacks() float64 { return in.Get(summary.Stacks).Or(0) }

// paced is how many cycles are not known to have been forced.
func (in *input) paced() float64 {
	return in.Get(summary.Cycles).Or(0) - in.Get(summary.ForcedCycles).Or(0)
}

// mostlyPaced reports whether at least so many cycles were paced, and no more forced.
func (in *input) mostlyPaced(least float64) bool {
	return in.paced() >= least && !in.Get(summary.ForcedCycles).Above(in.paced())
}

// typicalLive is the live heap of a usual cycle after start-up; the last may be
// odd. The rule must need LiveHeap.
func (in *input) typicalLive() units.Bytes {
	if t := in.Timeline; t.Gives(gc.HasHeap) {
		later := t.Recent((len(t.Cycles) + 1) / 2)
		return max(t.Step/2, units.Bytes(later.Median(func(c *gc.Cycle) float64 { return float64(c.Live()) })))
	}
	return units.Bytes(in.Get(summary.LiveHeap).Value)
}

func markSeconds(c *gc.Cycle) float64 { return c.MarkCPU().Seconds() }
