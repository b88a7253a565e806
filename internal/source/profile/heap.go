package profile

import (
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

func readHeap(p *pprof.Profile) *recording.Recording {
	allocated := amountColumns{column(p, "alloc_space"), column(p, "alloc_objects")}
	inUse := amountColumns{column(p, "inuse_space"), column(p, "inuse_objects")}
	heap := &recording.HeapProfile{
		Taken:        wallClock(p.TimeNanos),
		Window:       time.Duration(max(0, p.DurationNanos)),
		Rate:         units.Bytes(max(0, p.Period)),
		HasAllocated: allocated.bytes >= 0,
		HasInUse:     inUse.bytes >= 0,
		Samples:      make([]recording.HeapSample, 0, len(p.Sample)),
	}
	frames := framesOf(p)
	for _, s := range p.Sample {
		sample := recording.HeapSample{Allocated: allocated.of(s), InUse: inUse.of(s)}
		if sample.Allocated == (recording.Amount{}) && sample.InUse == (recording.Amount{}) {
			continue // seen by the profiler, but not yet by a finished cycle
		}
		sample.Stack = frames.stack(s)
		heap.Samples = append(heap.Samples, sample)
	}
	result := &recording.Recording{Heaps: []recording.HeapProfile{*heap}}
	if !hasSymbols(p) {
		result.Notes = append(result.Notes, "The heap profile has addresses but no function names; add them with: go tool pprof -proto PROGRAM PROFILE")
	}
	return result
}

// amountColumns are the indexes of a pair of sample types, -1 where absent.
type amountColumns struct{ bytes, objects int }

func (c amountColumns) of(s *pprof.Sample) recording.Amount {
	var a recording.Amount
	if c.bytes >= 0 {
		a.Bytes = units.Bytes(s.Value[c.bytes])
	}
	if c.objects >= 0 {
		a.Objects = s.Value[c.objects]
	}
	return a
}
