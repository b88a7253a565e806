package summary

import (
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
)

// This file finds the large block that a program allocates again and again. Each takes the
// place of the last, so the live heap stays level, and burstOfCycles sees nothing.

const (
	// Below leastBlock, a log's rounding hides whether a cycle started on time.
	leastBlock = 16 * units.MiB
	// Marking starts 5% of the room before the goal, or 4 MiB, at the latest. So a steady
	// heap of small objects allocates that much less than it marks. These are half of that.
	sameBlockShare, sameBlockBytes = 0.025, 2 * units.MiB
	// A heap that marks for less than blockPrice seconds a byte has few objects, and few
	// pointers. Small objects cost four times that, or more.
	blockPrice = 0.05e-3 / mib
)

// burstOfBlocks takes the larger of two signs: how far past its goal the heap was
// carried, and cycles that mark just what was allocated since the one before.
func burstOfBlocks(c *chooser) *quantity.Quantity {
	t := c.timeline
	if !t.Gives(gc.HasHeap|gc.HasGoal) || len(t.Cycles) < 2 {
		return nil
	}
	var block, furthest, replaced, replacements float64
	var doubled []float64
	cheap := t.Gives(gc.HasCPU) && t.Median(func(c *gc.Cycle) float64 {
		return c.MarkCPU().Seconds() - blockPrice*float64(c.Marked)
	}) < 0
	setting, late := c.inForce(), cheap && mostlyLate(t)
	if late && c.came(GOGC, goals) && (setting.GOGC > gc.DefaultGOGC || setting.GOGC == gc.Off) {
		setting.GOGC = gc.DefaultGOGC // it was read from raised goals, which only bound it
	}
	loaded := t.Cycles[min(pastLoading(t, c.get(LivePeak).Or(0)), len(t.Cycles)-1)].Number
	for previous, now := range t.Pairs() {
		// A block is still in use in the cycle that it starts.
		most := float64(min(now.HeapStart-previous.Marked, now.Live()))
		past := max(0, min(pastGoal(setting, previous, now, t.Step), most))
		if furthest = max(furthest, past); now.Number < loaded || now.Number == 1 {
			continue
		}
		// On average a block lands with half of it past the goal.
		block, doubled = max(block, past), append(doubled, min(2*past, most))
		if cheap && replaces(previous, now, t.Step) {
			replaced, replacements = max(replaced, most), replacements+1
		}
	}
	if len(doubled) == 0 {
		return nil
	}
	block = max(block, stats.Median(doubled))
	// Smaller blocks that add up to the goal look the same. A log from the start tells them
	// apart, since the first large one lands far past the goal of a small heap.
	if 2*replacements > float64(len(doubled)) && (2*furthest >= replaced || !t.FromStart() && late) {
		block = max(block, replaced)
	}
	return new(quantity.Around(block, float64(t.Step), t.From))
}

// pastGoal is how far past its goal a cycle started. The runtime raises the goal that it
// prints to that start, so the first one is worked out again, as high as rounding allows.
func pastGoal(setting gc.Setting, previous, now *gc.Cycle, step units.Bytes) float64 {
	if !now.StartedLate() || now.HeapStart-previous.Marked < leastBlock {
		return 0
	}
	roots := float64(now.Stacks + now.Globals + step)
	return float64(now.HeapStart) - setting.Goal(float64(previous.Marked+step), roots, 0)
}

// replaces reports whether a cycle marked as much as was allocated before it, and the
// program allocated nothing meanwhile.
func replaces(previous, now *gc.Cycle, step units.Bytes) bool {
	allocated := now.HeapStart - previous.Marked
	others := now.Marked - allocated
	return allocated >= leastBlock && now.HeapEnd-now.HeapStart <= step &&
		others >= -step && others <= min(sameBlockBytes, units.Bytes(sameBlockShare*float64(allocated)))
}

// mostlyLate reports whether half of the cycles started late, or more.
func mostlyLate(t Timeline) bool {
	late := 0
	for i := range t.Cycles {
		if t.Cycles[i].StartedLate() {
			late++
		}
	}
	return 2*late >= len(t.Cycles)
}
