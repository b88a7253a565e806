package memstats

import (
	"math"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// stats are one reading. Any of the fields may be missing.
type stats struct {
	values [fieldCount]*value
	// count is how many there are, and last the one that came last.
	count int
	last  field
	// firm says that a colon or an equals sign followed one of the names.
	firm bool
}

// A value is in bytes, in nanoseconds or a count.
type value struct {
	number
	// rounding is how far a size may be out, either way.
	rounding float64
	ring     []uint64
}

// ringSize is the length of MemStats.PauseNs and PauseEnd.
const ringSize = 256

func (s *stats) has(f field) bool { return s.values[f] != nil }

// set converts a number by its unit, or else by that in its name. One with an unfit unit is left out.
func (s *stats) set(name spelling, n number) {
	if n.unit == "" {
		n.unit = name.unit
	}
	v, scale := &value{number: n}, 1.0
	switch size, isSize := sizeUnits[n.unit]; {
	case name.field.isSize() && isSize:
		if scale = size.usual; scale > 1 {
			v.rounding = n.step*size.usual + n.value*(size.usual-size.least)
		}
	case name.field == pauseTotal && timeUnits[n.unit] > 0:
		scale = float64(timeUnits[n.unit])
	case name.field == cpuFraction && n.unit == "%":
		scale = 0.01
	case name.field == pauseTotal, n.unit != "":
		return
	}
	if scale != 1 {
		v.value *= scale
		v.whole = toWhole(v.value)
	}
	s.values[name.field], s.count, s.last = v, s.count+1, name.field
}

// isEvidence tells a reading from a program's own use of the same words.
func (s *stats) isEvidence() bool {
	telling, sizes := 0, 0
	for f := range fieldCount {
		if s.has(f) && f.telling() && (!f.isRing() || s.values[f].ring != nil) {
			telling++
		}
		if s.has(f) && f.isSize() {
			sizes++
		}
	}
	switch {
	case s.has(alloc) && s.has(sys), telling > 1:
		return true
	case s.count == 1:
		return telling == 1 && sizes == 1 && s.firm
	}
	return telling == 1 && sizes > 0
}

// scrape converts the fields. One that is absent or absurd is unknown.
func (s *stats) scrape(from recording.Exporter) recording.Scrape {
	scrape := recording.Scrape{
		From:         from,
		Cycles:       known[int64](s.values[numGC]),
		ForcedCycles: known[int64](s.values[numForcedGC]),
		PauseTotal:   known[time.Duration](s.values[pauseTotal]),
		Mallocs:      known[int64](s.values[mallocs]),
		Frees:        known[int64](s.values[frees]),
		HeapObjects:  known[int64](s.values[heapObjects]),
		Goroutines:   known[int64](s.values[goroutines]),
	}
	s.complete()
	r := &scrape.Rounding
	scrape.Allocated, r.Allocated = s.size(totalAlloc)
	scrape.HeapAlloc, r.HeapAlloc = s.size(heapAlloc)
	scrape.Goal, r.Goal = s.size(nextGC)
	scrape.Sys, r.Sys = s.size(sys)
	scrape.HeapInUse, r.HeapInUse = s.size(heapInuse)
	scrape.HeapIdle, r.HeapIdle = s.size(heapIdle)
	scrape.HeapReleased, r.HeapReleased = s.size(heapReleased)
	scrape.StackInUse, r.StackInUse = s.size(stackInuse)
	if from == recording.HeapText { // elsewhere it may be in KiB, as getrusage gives it
		scrape.PeakRSS, _ = s.size(maxRSS)
	}
	if goal := s.values[nextGC]; goal != nil && goal.value >= float64(gc.NoGoal) {
		scrape.Goal, r.Goal = new(gc.NoGoal), 0
	} else if goal != nil && goal.whole == 0 {
		scrape.Goal = nil
	}
	if f := s.values[cpuFraction]; f != nil && f.value <= 1 {
		scrape.GCCPUFraction = &f.value
	}
	if last := s.values[lastGC]; last != nil && last.whole >= earliestGC {
		scrape.LastGC = wallClock(last.whole)
	}
	s.unrollPauses(&scrape)
	return scrape
}

// earliestGC is 2001 in nanoseconds. A smaller LastGC has been divided.
const earliestGC = 1e18

// complete works out what follows from the others: Alloc is HeapAlloc, and HeapSys is
// HeapInuse and HeapIdle.
func (s *stats) complete() {
	if !s.has(heapAlloc) {
		s.values[heapAlloc] = s.values[alloc]
	}
	for missing, other := range map[field]field{heapIdle: heapInuse, heapInuse: heapIdle} {
		if all, part := s.values[heapSys], s.values[other]; !s.has(missing) && all != nil && part != nil {
			rest := number{whole: all.whole - min(all.whole, part.whole)}
			s.values[missing] = &value{number: rest, rounding: all.rounding + part.rounding}
		}
	}
}

func (s *stats) size(f field) (size *units.Bytes, rounding units.Bytes) {
	v := s.values[f]
	if v == nil || v.whole >= uint64(gc.NoGoal) {
		return nil, 0
	}
	return new(units.Bytes(v.whole)), units.Bytes(v.rounding)
}

// ring is nil unless it has all the entries that so many cycles have filled.
func (s *stats) ring(f field, cycles int64) []uint64 {
	if v := s.values[f]; v != nil && len(v.ring) <= ringSize && int64(len(v.ring)) >= min(cycles, ringSize) {
		return v.ring
	}
	return nil
}

// unrollPauses puts the rings in order: cycle n is at index (n-1) mod 256.
func (s *stats) unrollPauses(scrape *recording.Scrape) {
	if scrape.Cycles == nil {
		return
	}
	cycles := *scrape.Cycles
	lengths, ends := s.ring(pauseNs, cycles), s.ring(pauseEnd, cycles)
	if lengths == nil {
		return
	}
	const longestCredible = uint64(24 * time.Hour)
	var pauses []recording.CyclePause
	var longest, total time.Duration
	for n := max(0, cycles-ringSize); n < cycles; n++ {
		if lengths[n%ringSize] > longestCredible {
			return
		}
		p := recording.CyclePause{Pause: time.Duration(lengths[n%ringSize])}
		if ends != nil {
			p.End = wallClock(ends[n%ringSize])
		}
		pauses = append(pauses, p)
		longest, total = max(longest, p.Pause), total+p.Pause
	}
	scrape.RecentPauses = pauses
	if cycles > 0 {
		scrape.RecentPauseMax = &longest
	}
	if scrape.PauseTotal == nil && cycles <= ringSize {
		scrape.PauseTotal = &total
	}
}

// known converts a counter; one that does not fit is unknown.
func known[T ~int64](v *value) *T {
	if v == nil || v.whole > math.MaxInt64 {
		return nil
	}
	return new(T(v.whole))
}

func wallClock(nanos uint64) time.Time {
	if nanos == 0 || nanos > math.MaxInt64 {
		return time.Time{}
	}
	return time.Unix(0, int64(nanos)).UTC()
}
