package rules

import (
	"fmt"
	"math"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

var limitThrash = Rule{
	ID:       "limit-thrash",
	Headline: "GOMEMLIMIT leaves no room, so the collector runs almost nonstop.",
	When: "For five or more cycles close together, the limit holds the heap goal within a quarter of the marked heap " +
		"and marking fills half of the time, or within a twentieth whatever the time. A limit with room left " +
		"does not count.",
	Why: "GOMEMLIMIT lowers the heap goal. Once the live heap comes near it, a cycle frees almost nothing and the " +
		"next one starts at once. " +
		"The runtime lets this take up to half of the CPU, so the service slows down instead of dying.",
	Cure: "Raise the limit, and the container with it, or keep less in memory. GOGC has no effect here. " +
		"If the live heap grew to the limit, look for a leak. The governor package can refuse new work at this point.",
	Traits: Traits{Problem: Outage, ShownBy: Heap, Setting: Urgent},
	needs: []need{{
		// With GOGC=off and no limit, cycles show that there is no goal.
		met:  func(in *input) bool { return in.Has(summary.HeapGoal) || in.showsGoals() },
		hint: summary.HeapGoal.Info().Hint,
	}, anyOf(summary.CycleInterval), {
		met:  func(in *input) bool { return in.Has(summary.MemoryLimit) || in.Runtime.Before(gc.FirstWithLimit) },
		hint: "pass --memlimit, or add a GODEBUG=gctrace=1 log of cycles in a row",
	}},
	explains:  []*Rule{&smallHeapChurn, &goalOvershoot},
	capsCost:  Info,
	check:     checkLimitThrash,
	otherwise: noteTightLimit,
}

const (
	// Room is what the goal leaves above the marked heap, as a share of that. With
	// littleRoom, cycles come four times as often as by default.
	littleRoom, noRoom = 0.25, 0.05
	// The shares of the time that marking fills, with little room and with none.
	backToBack, leastMarking = 0.5, 0.05
	thrashCycles             = 5
	// Nobody sets a GOGC that leaves this little, so it is a limit even where none
	// was inferred, once the heap is so many of a log's steps that rounding is not it.
	belowAnyGOGC, leastSteps = 0.01, 16

	// From totals alone, the limit binds where the goal is this near what it
	// allows, or the runtime's memory this near the limit itself.
	goalNearLimit, memoryNearLimit = 0.75, 0.9
	// Cycles further apart than this many seconds cost little, whatever they free.
	slowestThrash = 10
)

func noteTightLimit(in *input) string {
	if in.model == nil || !in.model.Predict(in.Setting()).Tight {
		return ""
	}
	return fmt.Sprintf("The memory limit of %s is tight: within %v times the live heap of %s. "+
		"A little more live data could make the collector run nonstop.",
		in.Text(summary.MemoryLimit), model.TightLimit, in.Text(summary.LivePeak))
}

func checkLimitThrash(in *input) *Finding {
	if in.Runtime.Before(gc.FirstWithLimit) {
		return nil
	}
	f := &Finding{
		Severity: Critical,
		Evidence: in.evidence(summary.MemoryLimit, summary.LiveHeap, summary.HeapGoal, summary.CycleInterval,
			summary.CapacityShare),
		Advice: "Keep less in memory, or raise GOMEMLIMIT and the container with it",
	}
	if in.showsGoals() && in.Timeline.Gives(gc.HasStart) && len(in.Timeline.Cycles) > thrashCycles {
		worst := longestThrash(in)
		if worst.cycles < thrashCycles {
			return nil
		}
		f.Span = spanOf(worst.first, worst.last)
		f.Message = fmt.Sprintf("For %s the heap goal (%v) was only just above the marked heap (%v), "+
			"and marking ran %s of the time.",
			units.Plural(worst.cycles, "cycle"), goalOf(worst.last), worst.marked,
			units.Percent(min(1, worst.marking/worst.elapsed)))
		f.Evidence.with("thrashing_cycles", float64(worst.cycles), quantity.Measured, in.Timeline.From)
		if over := in.Timeline.Last().Number - worst.last.Number; over > thrashCycles &&
			4*worst.cycles < len(in.Timeline.Cycles) {
			f.Severity = Warning
			f.Message += " It had recovered by the end."
		}
	} else if f.Message = thrashInTotals(in); f.Message == "" {
		return nil
	}
	if limit := in.Get(summary.MemoryLimit); in.model != nil && limit.Is(quantity.Estimated) {
		// A log shows only the heap's part of the limit, so the real one may be higher.
		f.Advice += fmt.Sprintf(", by %v or more for this live heap", ampleLimit(in)-units.Bytes(limit.Value))
	} else if in.model != nil {
		f.Advice += fmt.Sprintf(", to %v or more for this live heap", ampleLimit(in))
	}
	f.Advice += ". If the heap grew to this size, look for a leak."
	if in.leaking() {
		f.Advice = "The cause is the growth. A higher limit only delays the problem."
	}
	return f
}

// ampleLimit leaves the room that the default GOGC would. It adds what is lacking to
// the present limit, since that also holds memory which no source shows.
func ampleLimit(in *input) units.Bytes {
	limit, live := in.Get(summary.MemoryLimit).Or(0), in.Get(summary.LivePeak).Or(0)
	goal := min(in.Get(summary.HeapGoal).Or(live), (1+littleRoom)*live)
	lacking := max(model.AmpleRoom*live-goal, gc.MinimumHeap)
	return units.Bytes(math.Ceil(max(in.model.RoomyLimit(model.AmpleRoom), limit+lacking)/float64(units.MiB))) * units.MiB
}

// showsGoals is also true of a trace under GOGC=off, where goalOf stands in.
func (in *input) showsGoals() bool {
	return in.Timeline.Gives(gc.HasHeap|gc.HasGoal) || in.Timeline.Gives(gc.HasHeap) && in.Setting().GOGC == gc.Off
}

// goalOf is a paced cycle's goal. Under GOGC=off a trace gives none, even with a
// limit, but the cycle aimed to end there.
func goalOf(c *gc.Cycle) units.Bytes {
	if c.Gives(gc.HasGoal) {
		return c.Goal
	}
	return c.HeapEnd
}

// A thrash is a run of cycles without room.
type thrash struct {
	first, last      *gc.Cycle
	marked           units.Bytes
	cycles           int
	marking, elapsed float64
}

// longestThrash prefers one that is still going on to a longer one that has ended. A
// few good cycles do not end a run.
func longestThrash(in *input) (worst thrash) {
	t, setting := in.Timeline, in.Setting()
	var run thrash
	for previous, c := range t.Pairs() {
		if previous.Marked == 0 || c.Trigger != gc.Paced {
			continue
		}
		room := float64(goalOf(c)-previous.Marked-t.Step) / float64(previous.Marked)
		elapsed := max(c.End()-previous.End(), time.Microsecond).Seconds()
		// The limit holds a goal that has under half of the room that GOGC would give.
		held := setting.Limit != gc.NoLimit && (setting.GOGC == gc.Off || room < float64(setting.GOGC)/100/2) ||
			room <= belowAnyGOGC && previous.Marked >= leastSteps*t.Step && setting.GOGC >= gc.LowestStep
		marking := c.Mark.Seconds() / elapsed
		thrashing := room <= littleRoom && marking >= backToBack || room <= noRoom && marking >= leastMarking
		if !held || !thrashing {
			continue
		}
		// Bursts that pass the limit have calm between them.
		if run.cycles == 0 || c.Number-run.last.Number > fewestCycles || (previous.End()-run.last.End()).Seconds() > run.elapsed+elapsed {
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
	limit, goal := in.Get(summary.MemoryLimit), in.Get(summary.HeapGoal)
	freed := quantity.Ratio(in.Get(summary.Allocated), in.Get(summary.Cycles))
	if !limit.Above(0) || goal == nil || freed == nil || in.Get(summary.CycleInterval).Above(slowestThrash) {
		return ""
	}
	atLimit := goal.Value >= goalNearLimit*gc.GoalUnderLimit(limit.Value, in.stacks()) ||
		in.Get(summary.RuntimeMemory).AtLeast(memoryNearLimit*limit.Value)
	if !in.mostlyPaced(thrashCycles) || !atLimit || freed.Value > goal.Value*littleRoom/(1+littleRoom) {
		return ""
	}
	return fmt.Sprintf("Under a limit of %s, a cycle runs every %s and frees only %v of a %s heap.",
		in.Text(summary.MemoryLimit), in.Text(summary.CycleInterval), units.Bytes(freed.Value), in.Text(summary.HeapGoal))
}
