package rules

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

var limitThrash = Rule{
	ID:       "limit-thrash",
	Headline: "The memory limit leaves no room, so the collector thrashes.",
	When: "For five or more cycles close together, the limit holds the heap goal within a quarter of the marked heap " +
		"and marking fills half of the time, or within a twentieth whatever the time. A limit with room left is no thrash.",
	Why: "GOMEMLIMIT lowers the heap goal. Once the live heap comes near it, a cycle frees next to nothing and the next one starts at once. " +
		"The runtime lets this take up to half of the CPU, so the service slows down instead of dying.",
	Cure: "Raise the limit, and the container with it, or keep less in memory. GOGC has no effect here. " +
		"If the live heap grew to the limit, look for a leak. The governor package can shed load at this point.",
	Traits: Traits{Problem: Outage, ShownBy: Heap},
	needs: []need{{
		// With GOGC=off and no limit, cycles show that there is no goal.
		met:  func(in *input) bool { return in.Has(summary.HeapGoal) || in.Timeline.Gives(gc.HasGoal) },
		hint: summary.HeapGoal.Info().Hint,
	}, anyOf(summary.CycleInterval), {
		met:  func(in *input) bool { return in.Has(summary.MemoryLimit) || in.Runtime.Before(gc.FirstWithLimit) },
		hint: "pass --memlimit, or add a GODEBUG=gctrace=1 log of cycles in a row",
	}},
	check: checkLimitThrash,
}

const (
	littleRoom, noRoom = 0.25, 0.05
	backToBack         = 0.5
	thrashCycles       = 5
)

func checkLimitThrash(in *input) *Finding {
	if in.Runtime.Before(gc.FirstWithLimit) {
		return nil
	}
	f := &Finding{
		Severity: Critical,
		Evidence: in.evidence(summary.MemoryLimit, summary.LiveHeap, summary.HeapGoal, summary.CycleInterval, summary.CapacityShare),
		Advice:   "Keep less in memory, or raise GOMEMLIMIT and the container with it",
	}
	if in.Timeline.Gives(gc.HasHeap|gc.HasGoal|gc.HasStart) && len(in.Timeline.Cycles) > thrashCycles {
		worst := longestThrash(in)
		if worst.cycles < thrashCycles {
			return nil
		}
		f.Span = spanOf(worst.first, worst.last)
		f.Message = fmt.Sprintf("For %s the heap goal (%v) was barely above the marked heap (%v), and marking ran %s of the time.",
			units.Plural(worst.cycles, "cycle"), worst.last.Goal, worst.marked, units.Percent(min(1, worst.marking/worst.elapsed)))
		f.Evidence.with("thrashing_cycles", float64(worst.cycles), quantity.Measured, in.Timeline.From)
		if over := in.Timeline.Last().Number - worst.last.Number; over > thrashCycles && 4*worst.cycles < len(in.Timeline.Cycles) {
			f.Severity = Warning
			f.Message += " It had recovered by the end."
		}
	} else if f.Message = thrashInTotals(in); f.Message == "" {
		return nil
	}
	if in.model != nil {
		f.Advice += fmt.Sprintf(", to %v or more for this live heap", units.Bytes(in.model.RoomyLimit(2)))
	}
	f.Advice += ". GOGC has no effect here. If the heap grew to this size, look for a leak."
	return f
}

// A thrash is a run of cycles without room.
type thrash struct {
	first, last      *gc.Cycle
	marked           units.Bytes
	cycles           int
	marking, elapsed float64
}

func longestThrash(in *input) (worst thrash) {
	t, setting := in.Timeline, in.Setting()
	var run thrash
	for previous, c := range t.Pairs() {
		if previous.Marked == 0 || c.Trigger != gc.Paced {
			continue
		}
		room := float64(c.Goal-previous.Marked-t.Step) / float64(previous.Marked)
		elapsed := max((c.End() - previous.End()).Seconds(), 1e-6)
		held := setting.Limit != gc.NoLimit && (setting.GOGC == gc.Off || room < float64(setting.GOGC)/200)
		// Nobody sets a GOGC that small, so this is a limit even where none was inferred.
		held = held || room <= 0.01 && previous.Marked >= 16*t.Step && setting.GOGC >= 10
		if !held || room > littleRoom || room > noRoom && c.Mark.Seconds() < backToBack*elapsed || c.Mark.Seconds() < noRoom*elapsed {
			continue
		}
		if run.cycles == 0 || c.Number-run.last.Number > fewestCycles {
			run = thrash{first: c}
		}
		run.last, run.marked, run.cycles = c, previous.Marked, run.cycles+1
		run.marking, run.elapsed = run.marking+c.Mark.Seconds(), run.elapsed+elapsed
		if run.cycles >= worst.cycles || run.cycles >= thrashCycles && c == t.Last() {
			worst = run
		}
	}
	return worst
}

// thrashInTotals looks for cycles that each free little of a heap at its limit.
func thrashInTotals(in *input) string {
	limit, goal, cycles := in.Value(summary.MemoryLimit), in.Value(summary.HeapGoal), in.Value(summary.Cycles)
	paced := cycles - in.Value(summary.ForcedCycles)
	if limit <= 0 || paced < max(thrashCycles, cycles/2) || !in.Has(summary.Allocated) || in.Value(summary.CycleInterval) > 10 {
		return ""
	}
	perCycle := in.Value(summary.Allocated) / cycles
	atLimit := goal >= 0.75*gc.GoalUnderLimit(limit, in.Value(summary.Stacks)) || in.Value(summary.RuntimeMemory) >= 0.9*limit
	if !atLimit || perCycle > goal*littleRoom/(1+littleRoom) {
		return ""
	}
	return fmt.Sprintf("Under a limit of %s, a cycle runs every %s and frees only %v of a %s heap.",
		in.Text(summary.MemoryLimit), in.Text(summary.CycleInterval), units.Bytes(perCycle), in.Text(summary.HeapGoal))
}
