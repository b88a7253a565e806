package explain

import (
	"strconv"

	"github.com/gctriage/gctriage/gctrace"
	"github.com/gctriage/gctriage/internal/base/units"
)

func (e *explanation) pacerStart(p *gctrace.PacerStart) {
	e.subject = "The pacer's plan at the start of a cycle"
	e.add(units.Number(p.AssistRatio), "Bytes of marking that a goroutine must do for each byte that it allocates.")
	e.add(sizeText(p.Scan), "The part of the heap that holds pointers.")
	e.add(sizeText(p.Heap), "The heap now.")
	e.add(sizeText(p.Goal), "The heap goal, by which marking should end.")
	e.add(strconv.Itoa(p.DedicatedWorkers), "Workers that mark without a break.")
	e.add(units.Percent(p.FractionalGoal), "The share of each processor's time that also marks, to reach 25% in total.")
}

func (e *explanation) pacerEnd(p *gctrace.PacerEnd) {
	e.subject = "The pacer's result at the end of marking"
	e.add(units.Percent(p.Utilization),
		"The collector's share of the processors while it marked. GC assists did the part above 25%.")
	e.add(units.Percent(p.GoalUtilization), "The share that it aimed for.")
	e.add(bytesText(p.WorkBytes), "All that was scanned.")
	e.add(bytesText(p.TriggerBytes), "The heap when the cycle began.")
	e.add(bytesText(p.HeapBytes), "The heap when marking ended.")
	e.add(bytesText(p.GoalBytes), "The heap goal.")
	if p.Legacy {
		e.add(bytesText(p.PreviousMarkedBytes), "What the previous cycle marked (H_m_prev).")
		e.add(units.Number(p.TriggerGrowth), "Growth since then, when the cycle began (h_t).")
		e.add(units.Number(p.HeapGrowth), "Growth when marking ended (h_a).")
		e.add(units.Number(p.GoalGrowth), "Growth at the goal (h_g): about GOGC ÷ 100.")
		return
	}
	e.add(bytesText(p.StackWorkBytes), "Scanned in goroutine stacks.")
	e.add(bytesText(p.GlobalsWorkBytes), "Scanned in global variables.")
	e.add(bytesText(p.ExpectedWorkBytes), "The scan that the pacer had expected.")
	e.add(units.Number(p.ConsMark),
		"Its estimate of allocation speed ÷ marking speed. A higher value starts cycles earlier.")
}

func (e *explanation) sweep(s *gctrace.Sweep) {
	e.subject = "The end of sweeping"
	e.add(sizeText(s.Heap), "The heap when sweeping ended.")
	e.add(sizeText(s.Allocated), "What was allocated during sweeping.")
	e.add(units.Count(s.Pages), "Pages of 8 KiB swept.")
	e.add(units.Number(s.PagesPerByte), "Pages that a goroutine had to sweep for each byte that it allocated.")
}

func (e *explanation) scavenge(s *gctrace.Scavenge) {
	e.subject = "The scavenger, which returns memory to the system"
	for _, f := range []struct {
		has            gctrace.Fields
		value, meaning string
	}{
		{gctrace.HasGeneration, units.Count(s.Generation), "The number of the scavenger's run."},
		{gctrace.HasWork, bytesText(s.WorkBytes), "Returned since the last such line."},
		{gctrace.HasEager, bytesText(s.EagerBytes), "Of that, returned by allocating goroutines, which delays them."},
		{gctrace.HasSpans, sizeText(s.InUse), "Spans (blocks of heap memory) that hold objects."},
		{gctrace.HasSpans, sizeText(s.Idle), "Empty spans, including those returned."},
		{gctrace.HasSpans, sizeText(s.Sys), "Both together."},
		{gctrace.HasReleased, bytesText(s.ReleasedBytes), "The total that is returned now."},
		{gctrace.HasSpans, sizeText(s.Consumed), "What the heap still holds from the system."},
		{gctrace.HasUtilization, strconv.Itoa(s.Percent) + "%", "The share of the retained heap that is in use."},
	} {
		if s.Fields.Has(f.has) {
			e.add(f.value, f.meaning)
		}
	}
	if s.Forced {
		e.add("forced", "The program called debug.FreeOSMemory.")
	}
}
