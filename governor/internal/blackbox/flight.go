package blackbox

import (
	"io"
	"runtime/trace"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/capture/trigger"
)

// flight is the runtime's flight recorder. A nil flight is none.
type flight struct {
	recorder *trace.FlightRecorder
	size     units.Bytes
	failure  error
}

const (
	// A jump is seen two or three seconds after it begins.
	flightLength = 5 * time.Second
	// The recorder keeps its trace on the heap: up to maxFlight, and a 32nd of the budget. It keeps whole
	// seconds, so a very busy process holds more.
	maxFlight, flightsInBudget = 8 * units.MiB, 32
)

// start tries again after a failure, since another recorder may have stopped.
func (f *flight) start(budget units.Bytes) {
	if f == nil || f.recorder != nil && f.failure == nil {
		return
	}
	if f.size = maxFlight; budget != 0 {
		f.size = min(maxFlight, budget/flightsInBudget)
	}
	f.recorder = trace.NewFlightRecorder(trace.FlightRecorderConfig{MinAge: flightLength, MaxBytes: uint64(f.size)})
	f.failure = f.recorder.Start()
}

func (f *flight) stop() {
	if f != nil && f.recorder != nil {
		f.recorder.Stop()
	}
}

// trace gives the last seconds as an item, or else says why not. Without a flight it does neither.
func (f *flight) trace(room units.Bytes) (it *evidence.Item, lacking string) {
	switch {
	case f == nil:
		return nil, ""
	case f.failure != nil:
		return nil, f.failure.Error()
	case room < f.size+trigger.TraceMemory:
		return nil, "the process was too near its budget"
	}
	return &evidence.Item{Name: "trace", Taken: time.Now(), Open: func() (io.ReadCloser, error) {
		// A pipe, so that the trace is not held twice.
		from, to := io.Pipe()
		go func() {
			_, err := f.recorder.WriteTo(to)
			to.CloseWithError(err)
		}()
		return from, nil
	}}, ""
}
