package recording

import (
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
)

// A Trace is what an execution trace shows of the collector. Times in it count
// from its first event.
type Trace struct {
	// Start is the wall clock at the first event; zero before Go 1.25.
	Start    time.Time
	Duration time.Duration
	Releases gc.Releases
	// Procs is the last GOMAXPROCS, or 0 where the trace does not say, and Capacity its integral over the trace.
	Procs    int
	Capacity time.Duration
	// Running is the processor time in which any goroutine ran, by the wall clock.
	Running time.Duration

	// Cycles are those that began and ended within the trace. Their sizes are
	// exact, unlike a log's.
	Cycles []gc.Cycle
	// Ended counts those and one that was under way at the start, if it ended.
	Ended int
	// Marking has every cycle's concurrent phase, as far as it lies within the trace.
	Marking []Span
	// GOGCOff says that the last heap goal was withheld, as Go 1.22 and later do
	// under GOGC=off, with or without a memory limit.
	GOGCOff bool
	// Pauses are the collector's, in cycles that the trace cuts as well.
	Pauses Pauses
	// OtherPauses stopped the world for other reasons; longest total first.
	OtherPauses []Pauses
	// Processor time over the whole trace, as in a Cycle.
	PauseCPU, AssistCPU, BackgroundCPU, IdleCPU time.Duration

	// Allocated is how far the heap rose between cycles; nil where the trace has no sizes.
	Allocated *units.Bytes
	// Heap follows the heap and its goal, thinned to a few thousand points
	// that keep the peaks and troughs.
	Heap []HeapPoint
	// Assisted are the goroutines that had to assist, most time first.
	Assisted []Assisted
	// MMU is the curve, by rising window.
	MMU []Utilization
	// Requests is nil before Go 1.19.
	Requests *Requests
}

// A Span is a stretch of a trace.
type Span struct{ From, To time.Duration }

// Pauses are the times that the world was stopped for one reason.
type Pauses struct {
	Reason         string // as the runtime words it, such as "read mem stats"
	Count          int
	Total, Longest time.Duration
}

// A HeapPoint is the heap, garbage included, and its goal at one time.
type HeapPoint struct {
	At   time.Duration
	Heap units.Bytes
	Goal units.Bytes // or NoGoal; zero where the trace gives none
}

// Assisted is the goroutines that began in one function and had to assist.
type Assisted struct {
	// Function is where the goroutines began; empty where the trace does not say.
	Function   string
	Goroutines int
	Assists    int
	// Total and Longest are wall time, waiting included: the delay that the
	// goroutines felt.
	Total, Longest time.Duration
}

// Utilization is the minimum mutator utilisation for one length of window: the
// share of processor time left to the program in its worst window that long.
type Utilization struct {
	Window time.Duration
	// Pauses counts only the collector's pauses against the program; All counts
	// background workers and assists too.
	Pauses, All float64
}
