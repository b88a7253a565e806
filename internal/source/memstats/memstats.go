// Package memstats reads the two endpoints that print runtime.MemStats:
// /debug/vars, and heap?debug=1, which holds a heap profile as well.
package memstats

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// Sniff reports whether head begins heap?debug=1, /debug/vars, or MemStats as
// JSON on its own.
func Sniff(head []byte) bool {
	head = bytes.TrimLeft(head, space)
	return bytes.HasPrefix(head, []byte(heapHeader)) || sniffVars(head)
}

// Read reads either format. Each reply in the file gives a scrape, unless it is
// cut off before its MemStats. The command line that /debug/vars exposes is never kept.
func Read(r io.Reader) (*recording.Recording, error) {
	in := bufio.NewReaderSize(r, 64<<10)
	head, _ := in.Peek(512) // an error comes again when the rest is read
	text := bytes.TrimLeft(head, space)
	isHeap := bytes.HasPrefix(text, []byte(heapHeader))
	if _, err := in.Discard(len(head) - len(text)); err != nil {
		return nil, err
	}
	if isHeap {
		return readHeapText(in)
	}
	return readVars(in)
}

const space = " \t\r\n"

// stats are the fields of runtime.MemStats that matter here. Which are present
// depends on the endpoint and the release.
type stats struct {
	TotalAlloc, Mallocs, Frees, Sys                  *uint64
	HeapAlloc, HeapObjects                           *uint64
	HeapInuse, HeapIdle, HeapReleased, StackInuse    *uint64
	NextGC, LastGC, NumGC, NumForcedGC, PauseTotalNs *uint64
	GCCPUFraction                                    *float64
	PauseNs, PauseEnd                                []uint64
	maxRSS                                           *uint64
}

// ringSize is the length of MemStats.PauseNs and PauseEnd.
const ringSize = 256

func (s *stats) usable() bool { return s.NumGC != nil && s.TotalAlloc != nil }

// scrape converts the fields. One that is absent or absurd is unknown.
func (s *stats) scrape(from recording.Exporter) recording.Scrape {
	scrape := recording.Scrape{
		From:         from,
		Cycles:       known[int64](s.NumGC),
		ForcedCycles: known[int64](s.NumForcedGC),
		PauseTotal:   known[time.Duration](s.PauseTotalNs),
		Allocated:    known[units.Bytes](s.TotalAlloc),
		Mallocs:      known[int64](s.Mallocs),
		Frees:        known[int64](s.Frees),
		HeapAlloc:    known[units.Bytes](s.HeapAlloc),
		HeapObjects:  known[int64](s.HeapObjects),
		Goal:         known[units.Bytes](s.NextGC),
		Sys:          known[units.Bytes](s.Sys),
		HeapInUse:    known[units.Bytes](s.HeapInuse),
		HeapIdle:     known[units.Bytes](s.HeapIdle),
		HeapReleased: known[units.Bytes](s.HeapReleased),
		StackInUse:   known[units.Bytes](s.StackInuse),
		PeakRSS:      known[units.Bytes](s.maxRSS),
	}
	if s.NextGC != nil && *s.NextGC >= uint64(gc.NoGoal) {
		scrape.Goal = new(gc.NoGoal)
	}
	if f := s.GCCPUFraction; f != nil && *f >= 0 && *f <= 1 {
		scrape.GCCPUFraction = f
	}
	if s.LastGC != nil {
		scrape.LastGC = wallClock(*s.LastGC)
	}
	if scrape.Cycles != nil && len(s.PauseNs) == ringSize {
		s.unrollPauses(&scrape)
	}
	return scrape
}

// unrollPauses puts the rings in order: cycle n is at index (n-1) mod 256.
func (s *stats) unrollPauses(scrape *recording.Scrape) {
	const longestCredible = uint64(24 * time.Hour)
	var pauses []recording.CyclePause
	var longest, total time.Duration
	cycles := *scrape.Cycles
	for n := max(0, cycles-ringSize); n < cycles; n++ {
		if s.PauseNs[n%ringSize] > longestCredible {
			return
		}
		p := recording.CyclePause{Pause: time.Duration(s.PauseNs[n%ringSize])}
		if len(s.PauseEnd) == ringSize {
			p.End = wallClock(s.PauseEnd[n%ringSize])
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
func known[T ~int64](n *uint64) *T {
	if n == nil || *n > math.MaxInt64 {
		return nil
	}
	return new(T(*n))
}

func wallClock(nanos uint64) time.Time {
	if nanos == 0 || nanos > math.MaxInt64 {
		return time.Time{}
	}
	return time.Unix(0, int64(nanos)).UTC()
}
