package memstats

import (
	"math"

	"github.com/gctriage/gctriage/internal/base/units"
)

// leastBytes are well below the sizes of the smallest Go program. The heap goal is
// 4 MiB × GOGC ÷ 100 at the least, and the heap grows by 1 MiB or more.
var leastBytes = map[field]units.Bytes{
	alloc: 16 * units.KiB, heapAlloc: 16 * units.KiB, totalAlloc: 16 * units.KiB, heapInuse: 64 * units.KiB,
	stackInuse: 32 * units.KiB, nextGC: 32 * units.KiB, heapSys: 512 * units.KiB, sys: units.MiB,
}

const (
	// smallestObject is the runtime's first size class.
	smallestObject = 8
	// shortestPause is in nanoseconds. Stopping the world takes microseconds.
	shortestPause = 100
	// pageSize divides every count of the heap's pages, in every release.
	pageSize = 4096
)

const (
	dividedNote = "Some sizes in the MemStats have no unit and cannot be bytes, so they were left out. " +
		"If they were divided by 1024 or 1024², add the unit, as in Alloc = 12 MiB."
	cutNote = "The MemStats end in a number that seems cut short, so it was left out."
)

// dropImpossible forgets what no runtime can have given, and says why.
func (s *stats) dropImpossible() (note string) {
	if total, cycles := s.values[pauseTotal], s.values[numGC]; total != nil && cycles != nil &&
		total.value < shortestPause*cycles.value {
		s.values[pauseTotal] = nil // it was divided, or the clock is too coarse
	}
	var bare, impossible []field
	for f := range fieldCount {
		if v := s.values[f]; v != nil && f.isSize() && f != maxRSS && v.unit == "" {
			if bare = append(bare, f); !s.mayBeBytes(f) {
				impossible = append(impossible, f)
			}
		}
	}
	// Of sizes in KiB too, only the last may be impossible. Whole pages show that they are bytes.
	inBytes := s.inPages(heapSys) || s.inPages(heapInuse)
	switch {
	case len(impossible) == 1 && impossible[0] == s.last && inBytes,
		s.last == heapReleased && s.inPages(heapIdle) && s.values[heapReleased].whole%pageSize != 0:
		s.values[s.last] = nil
		return cutNote
	case impossible == nil:
		return ""
	}
	for _, f := range bare {
		s.values[f] = nil
	}
	return dividedNote
}

func (s *stats) mayBeBytes(f field) bool {
	least := float64(leastBytes[f])
	if objects := s.values[heapObjects]; objects != nil && (f == alloc || f == heapAlloc) {
		least = max(least, smallestObject*objects.value)
	}
	size := s.values[f].value
	return size >= least && size == math.Trunc(size)
}

func (s *stats) inPages(f field) bool {
	v := s.values[f]
	return v != nil && v.unit == "" && v.whole > 0 && v.whole%pageSize == 0
}
