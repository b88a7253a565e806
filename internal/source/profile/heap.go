package profile

import (
	"slices"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

func readHeap(p *pprof.Profile) *recording.Recording {
	allocated := amountColumns{column(p, "alloc_space"), column(p, "alloc_objects")}
	inUse := amountColumns{column(p, "inuse_space"), column(p, "inuse_objects")}
	heap := recording.HeapProfile{
		Taken:        wallClock(p.TimeNanos),
		Window:       time.Duration(max(0, p.DurationNanos)),
		Rate:         units.Bytes(max(0, p.Period)),
		HasAllocated: allocated.bytes >= 0,
		Allocs:       p.DefaultSampleType == "alloc_space",
		HasInUse:     inUse.bytes >= 0,
	}
	base, frames := heap, framesOf(p)
	for _, s := range p.Sample {
		sample := recording.HeapSample{Allocated: allocated.of(s), InUse: inUse.of(s)}
		if sample.Allocated == (recording.Amount{}) && sample.InUse == (recording.Amount{}) {
			continue // seen by the profiler, but not yet by a finished cycle
		}
		sample.Stack = frames.stack(s)
		if s.DiffBaseSample() {
			var none recording.Amount
			sample.Allocated, sample.InUse = none.Minus(sample.Allocated), none.Minus(sample.InUse)
			base.Samples = append(base.Samples, sample)
		} else {
			heap.Samples = append(heap.Samples, sample)
		}
	}
	result := &recording.Recording{Heaps: interpret(heap)}
	if base.Samples != nil {
		// pprof -diff_base keeps both profiles whole, but only one of their times.
		base.Taken, heap.Taken = time.Time{}, time.Time{}
		result.Heaps = slices.Concat(interpret(base), interpret(heap))
	}
	if !hasSymbols(p) {
		result.Notes = append(result.Notes,
			"The heap profile has addresses but no function names; add them with: go tool pprof -proto PROGRAM PROFILE")
	}
	return result
}

// interpret tells by its values which columns of a profile are differences.
func interpret(p recording.HeapProfile) []recording.HeapProfile {
	var negative, heldFromBefore bool
	for _, s := range p.Samples {
		negative = negative || s.InUse.Bytes < 0 || s.Allocated.Bytes < 0
		// Each column is rounded by itself.
		heldFromBefore = heldFromBefore || s.InUse.Bytes > s.Allocated.Bytes+p.Rate/2
	}
	switch {
	case negative: // as from pprof -base, which gives no window
		p.Subtracted = true
	case heldFromBefore:
		// Continuous profilers subtract what was allocated, and leave what is in use whole.
		snapshot := p
		snapshot.Window, snapshot.HasAllocated = 0, false
		if !p.HasAllocated {
			return []recording.HeapProfile{snapshot}
		}
		p.Subtracted, p.HasInUse = true, false
		return []recording.HeapProfile{p, snapshot}
	}
	return []recording.HeapProfile{p}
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
