package layout

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

// Circumstances say when the recording was made and, where no finding does, how the process ended.
func Circumstances(p *report.Process) (fields []document.Field) {
	if p.Period != nil {
		fields = append(fields, document.Field{Label: "When", Lines: []string{p.Period.String()}})
	}
	x := p.Summary.Exits
	e := x.Own
	if e == nil && len(x.All) > 0 {
		e = &x.All[len(x.All)-1]
	}
	if e != nil && !e.Cause.ForMemory() && (len(p.Findings) == 0 || !p.Findings[0].Fatal || x.ForMemory != nil) {
		fields = append(fields, document.Field{Label: "Ended", Lines: []string{endSentence(e)}})
	}
	return fields
}

func endSentence(e *recording.Exit) string {
	text := map[recording.Cause]string{recording.Quit: "By a signal that asks for a dump", recording.Crash: "In a crash"}[e.Cause]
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

// NextStep is the one command that would settle what thin evidence leaves open. It is
// empty where the first finding's advice has one.
func NextStep(p *report.Process) document.Field {
	next := document.Field{Label: "Next"}
	switch s := p.Summary; {
	case !p.Thin() || leads(p):
	case s.Ended == summary.Killed && s.Exits.Own != nil && s.Exits.Own.Cause == recording.Killed:
		next.Code = "dmesg -T | gctriage analyze -"
		next.Lines = []string{"On its host, that shows whether the kernel killed it. A stop that timed out, " +
			"a failed liveness probe and kill -9 all look the same as this."}
	case p.OnlyBenchmarks():
		return benchmarkStep(p)
	case s.Ended == summary.Crashed:
		next.Lines = []string{"Fix the crash. The collector's settings have no part in it."}
	default:
		next.Code = "gctriage analyze --pid PID --duration 5m"
		next.Lines = []string{"On the running process, that shows where its memory goes, whether it grows, and what GC costs. " +
			"Its pprof URL will do in place of --pid."}
	}
	return next
}
