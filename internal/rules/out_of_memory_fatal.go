package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/blame"
	"github.com/gctriage/gctriage/internal/summary"
)

// The runtime asks for up to an arena, 64 MiB, for ordinary objects. A larger block is the
// cause where it is also this share of what the process held.
const hugeBlock, hugeShare = 128 * units.MiB, 0.5

// refusedMemory is the runtime's own fatal error.
func refusedMemory(in *input, e *recording.Exit) *Finding {
	f := &Finding{Severity: Critical, Evidence: Evidence{}}
	held, who := in.Get(summary.LiveHeap), "The process"
	if e.OtherRun {
		held, who = nil, "Another run of the process"
	}
	f.Headline = who + " died: the system refused it more memory."
	if e.InUse != nil {
		held = new(quantity.Exact(float64(*e.InUse), string(e.From)))
	}
	f.Message = "The runtime stopped" + atTime(e) + ", because it could not get more memory."
	if e.Asked != nil {
		f.Evidence.with("asked_bytes", float64(*e.Asked), quantity.Measured, string(e.From))
		f.Message = fmt.Sprintf("The runtime stopped%s, because it could not get a block of %v.", atTime(e), *e.Asked)
	}
	if e.InUse != nil {
		f.Message += fmt.Sprintf(" It had %v in use.", *e.InUse)
	} else if held != nil {
		f.Message += fmt.Sprintf(" The live heap was %s.", in.Text(summary.LiveHeap))
	}
	where := ""
	if at := summary.Culprit(e); at != nil {
		where = fmt.Sprintf("%s:%d (%s)", path.Base(at.File), at.Line, blame.ShortName(at.Function))
		f.Message += " It was asked for at " + where + "."
	}
	if n := len(in.Exits.Kills); n > 1 {
		f.Message += fmt.Sprintf(" It has run out of memory %s.", units.Plural(n, "time"))
	}
	if e.Asked == nil || *e.Asked < hugeBlock || held.Above(float64(*e.Asked)/hugeShare) {
		f.Advice, f.WhyNoSetting = cureForFull(in, where != "")
		return f
	}
	f.Headline = fmt.Sprintf("%s died asking for one block of %v.", who, *e.Asked)
	f.WhyNoSetting = "No setting helps: the runtime must allocate the whole block at once."
	if f.Advice = "One huge allocation is not a leak. Limit its size: look for a length that comes from input " +
		"or from a wrong calculation."; slices.ContainsFunc(e.Stack, growsSlice) {
		f.Advice = "A slice or buffer kept growing, and needs room for its old and its new copy. " +
			"Limit its size, or work on the data in parts."
	}
	if where == "" {
		f.Advice += " The line that asked is not in this text: it is in the first \"goroutine N [running]\" of the whole output."
	}
	return f
}

func growsSlice(f *recording.Frame) bool {
	return strings.HasPrefix(f.Function, "runtime.growslice") || f.Function == "bytes.(*Buffer).grow"
}

// cureForFull is for a process whose memory was full before its last request.
func cureForFull(in *input, hasLine bool) (advice, whyNoSetting string) {
	if hasLine {
		advice = "Memory was full already, so that line may only be the last to ask. "
	}
	switch {
	case in.leaking():
		return advice + "It had been growing, so look for the leak first.", "No GC setting fixes a leak."
	case in.heapFillsBudget():
		return advice + cureForMemory(in), ""
	}
	return advice + "The limit was the host's memory, ulimit -v, or a 32-bit address space. A container's limit " +
			"kills without this message. When it runs again, this shows what fills it: gctriage analyze --pid " +
			"PID --duration 5m",
		"A limit helps only if garbage filled the memory. For a setting, give a GC log, and --memory."
}
