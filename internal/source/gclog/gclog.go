// Package gclog reads GC logs as people have them: wrapped by a log shipper, torn
// by the program's own output, in either order, and with many processes mixed.
//
// A log passes through five steps, each as soon as its bytes come.
//
//  1. Split the bytes into rows: lines, or the several lines of one CSV, JSON or
//     YAML entry. Stretches without one of the runtime's words are skipped (rows.go).
//  2. Take off each row's envelopes, such as Docker's JSON, keeping the names of
//     pods and hosts (envelope.go). What stands before a record on its line is a
//     logger's prefix, and may name its writer too (prefix.go).
//  3. Parse the records (reader.go). One that breaks off opens a tear, which tries
//     every way in which later lines of the same writer could go on with it. It
//     gives a record only if exactly one of them ends well (repair.go, tear.go).
//  4. Deal the cycles to runs: stretches that one process surely printed. A line
//     names no process, so numbers, uptimes and heap sizes decide (runs.go).
//  5. Join the runs whose cycles fit together, which undoes rotation, overlap and
//     an order that is not strict (stitch.go).
//
// A [Stream] stops after step 4, and reports each cycle at once. A [Collector]
// keeps the cycles for step 5. It also finds out whether a log is newest first
// (order.go), and then gives its rows to step 2 backwards, a block at a time.
package gclog

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/units"
)

// The limits on what one report reads.
const (
	MaxCycles    = 5_000_000
	MaxProcesses = 10_000
)

// TooMany is the error of input that is past one of the limits on a report.
type TooMany struct{ error }

var (
	errTooManyCycles error = TooMany{fmt.Errorf("more than %s GC cycles; cut the log down to the period in question",
		units.Count(MaxCycles))}
	errTooManyProcesses error = TooMany{fmt.Errorf("more than %s processes; keep only the lines of those in question",
		units.Count(MaxProcesses))}
)
