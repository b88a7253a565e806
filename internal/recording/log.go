package recording

import (
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
)

// LogStep is the resolution of sizes in a GC log. The runtime rounds down, so
// a printed 2 stands for anything from 2 to 3 MiB. Cycles hold sizes as printed.
const LogStep = units.MiB

// A Log is the GC output of one process.
type Log struct {
	// Cycles are the complete records, at least one, in rising order of
	// Number. Numbers that are missing are gaps in the log.
	Cycles []gc.Cycle
	// Started is when the process began, as package clock gives it; zero where the log has
	// no times of day. Roughly says that only the program's own lines had them.
	Started time.Time
	Roughly bool
	// Releases follows from the shapes of all the runtime's lines.
	Releases gc.Releases
	// LastMarked is the last record's figure for marked heap. Go 1.3 and 1.4
	// print the previous cycle's there, so it can differ from the last Cycle.
	LastMarked units.Bytes
	// Objects is the last count of heap objects, which only Go 1.4 and older
	// print; nil otherwise.
	Objects *int64
	// Retained is the last scavenger line that gives the heap's state, or nil.
	Retained *Retained
}

// Retained is the heap memory that the runtime holds from the system.
type Retained struct {
	InUse units.Bytes // spans that hold objects
	Idle  units.Bytes // empty spans not yet returned
}
