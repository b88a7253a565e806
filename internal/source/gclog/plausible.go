package gclog

import (
	"regexp"
	"time"

	"github.com/gctriage/gctriage/gctrace"
)

// asPrinted matches the uptime and the times as the runtime rounds them.
var asPrinted = regexp.MustCompile(`(?i)@\d+\.\d{3}s [^:]*:( ?(0|0\.\d{2,3}|[1-9]\.\d|[1-9]\d+)(\+|/| ms clock,))+(0|0\.\d{2,3}|[1-9]\.\d|[1-9]\d+) ms cpu`)

var leadingZero = regexp.MustCompile(`[^\d.]0\d`)

// isPlausible reports whether the runtime could have printed text. It settles
// doubtful repairs, so it must hold for every true record.
func isPlausible(text string) bool {
	var r gctrace.Record
	if r.Parse([]byte(text)) != nil {
		return false
	}
	c := &r.Cycle
	if !c.Fields.Has(gctrace.HasCPU) {
		return c.Objects == c.Mallocs-c.Frees
	}
	return asPrinted.MatchString(text) && !leadingZero.MatchString(text) &&
		c.Percent <= 100 && c.Procs > 0 && c.HeapStart <= c.HeapEnd+1 && c.Marked <= c.HeapEnd+1 &&
		isMultiple(c.SweepTerminationCPU, c.SweepTermination, c.Procs) &&
		isMultiple(c.MarkTerminationCPU, c.MarkTermination, c.Procs)
}

// isMultiple reports whether a pause's processor time is its wall time on one
// to procs processors. Each was rounded down, by under a tenth or a microsecond.
func isMultiple(cpu, clock time.Duration, procs int) bool {
	upper := func(d time.Duration) float64 { return float64(d)*1.1 + float64(time.Microsecond) }
	return upper(cpu) >= float64(clock) && float64(cpu) <= upper(clock)*float64(procs)
}
