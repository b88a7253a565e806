package layout

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

// endSentence says how the process ended, where no finding does; otherwise it is empty.
func endSentence(p *report.Process) string {
	x := p.Summary.Exits
	e := x.Own
	if e == nil && len(x.All) > 0 {
		e = &x.All[len(x.All)-1]
	}
	if e == nil || e.Cause.ForMemory() || len(p.Findings) > 0 && p.Findings[0].Fatal && x.ForMemory == nil {
		return ""
	}
	text := map[recording.Cause]string{
		recording.Quit: "By a signal that asks for a dump", recording.Crash: "In a crash",
	}[e.Cause]
	if e.Cause.BySignal() {
		text = "By SIGKILL"
	}
	if e.OtherRun {
		text += ", in another run"
	}
	if !e.At.IsZero() {
		text += ", at " + clock.Format(e.At)
	}
	if at := summary.Culprit(e); at != nil && e.Cause == recording.Crash {
		text += ", in " + Site(at.File, at.Line, at.Function, "")
	}
	if e.Message != "" {
		return fmt.Sprintf("%s: %s", text, e.Message)
	}
	return text + "."
}

// nextStep is what to do where no finding says: most often, how to get the evidence that is missing.
func nextStep(p *report.Process) document.Field {
	step := func(code string, lines ...string) document.Field { return document.Field{Code: code, Lines: lines} }
	switch s := p.Summary; {
	case s.Ended == summary.Killed && (s.Exits.Own == nil || s.Exits.Own.Cause == recording.Killed):
		return step("dmesg -T | gctriage analyze -", "On its host, that shows whether the kernel killed it. "+
			"A stop that timed out, a failed liveness probe and kill -9 all look the same as this.")
	case p.OnlyBenchmarks():
		return benchmarkStep(p)
	case s.Ended == summary.Crashed:
		return step("", "Fix the crash. GC settings have no part in it.")
	case p.Recommendation != nil && p.Verdict != report.Unknown:
		return step("")
	case p.Verdict == report.Healthy && len(p.Notes.On(report.OnAdvice)) == 0 && s.Setting().GOGC != gc.Off:
		return step("", "Leave the GC settings as they are.")
	case p.Verdict == report.Healthy:
		return step("")
	case p.NeedsLonger():
		return step("", "Record for longer, under the usual load. For a URL or --pid, pass --duration 5m.")
	case s.PID != 0 || s.Has(summary.ProfileMarkShare) && s.Has(summary.Cycles) || p.Latency != nil:
		return step("") // the notes say what these sources lack
	}
	return step("gctriage analyze --pid PID --duration 5m", "Run that beside the live process, or give its pprof URL. "+
		"It shows where the memory goes, whether it grows, and what GC costs.")
}
