// Package explain describes the rules, the summary's keys and single log lines.
package explain

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/gctrace"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
)

// An explanation is a log line, field by field.
type explanation struct {
	subject string
	fields  document.Table
	// notes are what follows from the fields together.
	notes []string
	// footer is for every line of the kind. It may be empty.
	footer string
}

// ErrNotALine means that a text holds none of the runtime's output.
var ErrNotALine = gctrace.ErrNoRecord

// Line explains any line of gctrace, gcpacertrace or scavtrace.
func Line(text string) (document.Document, error) {
	var r gctrace.Record
	if err := r.Parse([]byte(text)); errors.Is(err, gctrace.ErrDamaged) {
		return nil, errors.New("that line is cut short, or mixed with other output; quote the whole line, " +
			"or give the log to gctriage analyze, which repairs such lines")
	} else if err != nil {
		return nil, err
	}
	e := &explanation{fields: document.Table{Header: []string{"Field", "Meaning"}, Align: "rl"}}
	switch r.Kind {
	case gctrace.KindCycle:
		e.cycle(&r.Cycle)
	case gctrace.KindPeriodic:
		e.subject = "The two-minute timer"
		e.note("No cycle had run for two minutes, so the runtime started one. It is harmless. " +
			`The line says "forced", but the program did not call runtime.GC.`)
	case gctrace.KindPacerStart:
		e.pacerStart(&r.PacerStart)
	case gctrace.KindPacerEnd:
		e.pacerEnd(&r.PacerEnd)
	case gctrace.KindSweep:
		e.sweep(&r.Sweep)
	case gctrace.KindScavenge:
		e.scavenge(&r.Scavenge)
	}
	var d document.Document
	d.Add(document.Title{Subject: e.subject})
	if e.notes != nil {
		d.Add(document.Paragraph(strings.Join(e.notes, " ")))
	}
	d.Add(e.fields)
	if e.footer != "" {
		d.Add(document.Paragraph(e.footer))
	}
	return d, nil
}

func (e *explanation) add(value, meaning string) { e.fields.Add(value, meaning) }

func (e *explanation) note(format string, args ...any) {
	e.notes = append(e.notes, fmt.Sprintf(format, args...))
}

func timeText(d time.Duration) string { return units.Seconds(d.Seconds()) }

func sizeText(size gctrace.MiB) string { return units.Count(int64(size)) + " MiB" }

func bytesText(size int64) string { return units.Bytes(size).String() }

// noGoal is above any real heap, and below what GOGC=off prints.
const noGoal gctrace.MiB = 1 << 32

// cycle explains the fields in the order in which the line has them.
func (e *explanation) cycle(c *gctrace.Cycle) {
	e.subject = "One collection"
	e.add("gc "+strconv.FormatInt(c.Number, 10), "The cycle's number. It starts at 1 in each process.")
	if c.Fields.Has(gctrace.HasStart) {
		e.add("@"+timeText(c.Start), "Uptime when the cycle began. The line is printed when it ends.")
	}
	if c.Fields.Has(gctrace.HasCPU) {
		e.cycleTimes(c)
	} else {
		e.add(timeText(c.Pause()), "The pause: the sum of the times. Before Go 1.5 the whole cycle stopped the "+
			"program.")
	}
	e.cycleHeap(c)
	if c.Fields.Has(gctrace.HasCPU) {
		e.add(strconv.Itoa(c.Procs)+" P", "GOMAXPROCS when the cycle began.")
	} else {
		e.add(strconv.Itoa(c.Procs), "Threads that ran the collection.")
	}
	if c.Forced {
		e.add("(forced)", "The program asked for this cycle, with runtime.GC or a similar call.")
	}
	if c.LeakCheck {
		e.add("leak check", "This cycle also looked for leaked goroutines.")
	}
	e.footer = "The log says MB but means MiB, and rounds sizes and times down. " +
		"One line shows no trend: give the whole log to gctriage analyze."
}

// cycleTimes explains the clock and CPU times of Go 1.5 and later.
func (e *explanation) cycleTimes(c *gctrace.Cycle) {
	e.add(strconv.Itoa(c.Percent)+"%", "GC's share of wall time × GOMAXPROCS since the process began, without "+
		"idle marking. It is not the current share, and not a share of the CPU used.")
	e.add(timeText(c.SweepTermination), "First pause (sweep termination): the program is stopped.")
	e.add(timeText(c.Mark), "Concurrent marking: the program runs, on fewer processors. This is not a pause.")
	e.add(timeText(c.MarkTermination), "Second pause (mark termination): the program is stopped.")
	e.add(timeText(c.SweepTerminationCPU), "CPU time of the first pause: its length times the processors stopped.")
	e.add(timeText(c.AssistCPU), "GC assists: marking by goroutines that were allocating, which delays their work.")
	e.add(timeText(c.BackgroundCPU), "Marking by background workers, which take a quarter of the processors.")
	e.add(timeText(c.IdleCPU), "Marking on processors that had nothing else to do.")
	e.add(timeText(c.MarkTerminationCPU), "CPU time of the second pause.")
	e.note("The program was stopped for %s in total. Under 100 µs is typical.", timeText(c.Pause()))
	if marking := c.AssistCPU + c.BackgroundCPU + c.IdleCPU; marking > 0 {
		e.note("Marking took %s of CPU time, %s of it in GC assists.",
			timeText(marking), units.Percent(float64(c.AssistCPU)/float64(marking)))
	}
}

// cycleHeap explains the sizes, whose meaning changed in Go 1.3 and again in 1.5.
func (e *explanation) cycleHeap(c *gctrace.Cycle) {
	switch {
	case c.Fields.Has(gctrace.HasPreviousMarked):
		e.add(sizeText(c.PreviousMarked), "The live heap that the previous cycle left.")
		e.add(sizeText(c.HeapEnd), "The heap now, garbage included.")
	case c.Fields.Has(gctrace.HasCPU):
		e.add(sizeText(c.HeapStart), "The heap when the cycle began, garbage included.")
		e.add(sizeText(c.HeapEnd), "The heap when marking ended.")
		e.add(sizeText(c.Marked), "The marked heap: what is live, and all that was allocated during marking.")
		e.note("The live heap was about %s: the marked heap, minus what was allocated during marking.",
			sizeText(max(0, c.Marked-max(0, c.HeapEnd-c.HeapStart))))
	default:
		e.add(sizeText(c.HeapStart), "The heap before the cycle, garbage included.")
		e.add(sizeText(c.Marked), "The live heap after it.")
	}
	if c.Fields.Has(gctrace.HasObjects) {
		e.add(units.Count(c.Objects), "Objects in the heap: allocations minus frees. Marking time grows with this.")
	}
	if c.Goal >= noGoal {
		e.add("no goal", "This huge number means GOGC=off, without a memory limit.")
	} else if c.Fields.Has(gctrace.HasGoal) {
		e.add(sizeText(c.Goal), "The heap goal of this cycle, not of the next: set by GOGC, or lower under GOMEMLIMIT.")
	}
	if c.Fields.Has(gctrace.HasRoots) {
		e.add(sizeText(c.Stacks), "Goroutine stacks to scan.")
		e.add(sizeText(c.Globals), "Global variables to scan.")
	}
}
