package recording

import "time"

// A Trace is what an execution trace shows of the collector.
type Trace struct {
	Duration time.Duration
	Cycles   []Cycle
}
