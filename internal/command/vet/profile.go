package vet

import (
	"errors"
	"path"
	"slices"

	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/blame"
	"github.com/gctriage/gctriage/internal/sites/srcfile"
)

// A Profile is the samples that findings are ranked by.
type Profile struct {
	samples                []recording.HeapSample
	hasAllocated, hasInUse bool
	notes                  []string // on its sources
}

// NewProfile chooses, from each recording, what was allocated during its window
// if it has one, else since its start, and what was last in use.
func NewProfile(recordings []*recording.Recording) (*Profile, error) {
	p := &Profile{}
	for _, r := range recordings {
		p.notes = append(p.notes, r.Notes...)
		var allocated, inUse *recording.HeapProfile
		for i := range r.Heaps {
			heap := &r.Heaps[i]
			if heap.HasAllocated && (allocated == nil || allocationRank(heap) >= allocationRank(allocated)) {
				allocated = heap
			}
			if heap.HasInUse && !heap.IsDelta() {
				inUse = heap
			}
		}
		if allocated != nil {
			p.hasAllocated = true
			p.add(allocated, func(s *recording.HeapSample) { s.InUse = recording.Amount{} })
		}
		if inUse != nil {
			p.hasInUse = true
			p.add(inUse, func(s *recording.HeapSample) { s.Allocated = recording.Amount{} })
		}
	}
	if !p.hasAllocated && !p.hasInUse {
		return nil, errors.New("--profile holds no heap or allocation profile; take one from /debug/pprof/allocs, or with go test -memprofile")
	}
	return p, nil
}

// allocationRank prefers a window, which leaves out start-up, unless no cycle
// ran in it and so it is empty.
func allocationRank(heap *recording.HeapProfile) int {
	switch {
	case !slices.ContainsFunc(heap.Samples, func(s recording.HeapSample) bool { return s.Allocated.Bytes > 0 }):
		return 0
	case !heap.IsDelta():
		return 1
	}
	return 2
}

func (p *Profile) add(heap *recording.HeapProfile, blank func(*recording.HeapSample)) {
	for _, sample := range heap.Samples {
		blank(&sample)
		if (sample.Allocated.Bytes > 0 || sample.InUse.Bytes > 0) && !blame.IsProfiler(sample.Stack) {
			p.samples = append(p.samples, sample)
		}
	}
}

// fileNames returns the base names of the files in the profile, which may be nil.
func (p *Profile) fileNames() map[string]bool {
	if p == nil {
		return nil
	}
	names, seen := map[string]bool{}, map[*recording.Frame]bool{}
	for _, sample := range p.samples {
		for _, frame := range sample.Stack {
			if !seen[frame] {
				seen[frame], names[baseName(frame.File)] = true, true
			}
		}
	}
	return names
}

func baseName(file string) string { return path.Base(srcfile.Unversioned(file)) }

// A cost is what some samples allocated, and what of that is in use.
type cost struct{ allocated, inUse recording.Amount }

func (c cost) plus(d cost) cost { return cost{c.allocated.Plus(d.allocated), c.inUse.Plus(d.inUse)} }

func (c cost) by(m Measure) int64 {
	switch m {
	case ByObjects:
		return c.allocated.Objects
	case ByLive:
		return int64(c.inUse.Bytes)
	}
	return int64(c.allocated.Bytes)
}
