package summary

import (
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

const (
	fromUsage  = "rusage"
	fromCgroup = "cgroup"
)

// addUsage adds what the system measured of a child process.
func (s *Summary) addUsage(rec *recording.Recording, opts Options) {
	u := rec.Usage
	if u == nil {
		return
	}
	s.named(u.GoVersion)
	fillFrom(s, PeakRSS, u.PeakRSS, fromUsage)
	fillFrom(s, FileRSS, u.FileRSS, fromUsage)
	fillFrom(s, CPUWaitShare, u.WaitShare, "schedstat")
	fillFrom(s, ThrottledShare, u.ThrottledShare, fromCgroup)
	fillFrom(s, CPUQuota, u.CPUQuota, fromCgroup)
	fillFrom(s, MemoryBudget, u.MemoryBudget, fromCgroup)
	if opts.windowed() && rec.Log != nil {
		if rss, ok := s.Lookup(PeakRSS); ok {
			s.Set(PeakRSS, quantity.Between(rss.Value, 0, rss.Value, quantity.Estimated, fromUsage))
		}
		s.note("Peak RSS and contention are of the whole run. Process CPU cannot be cut to the window, and is left out.")
		return
	}
	s.fill(Duration, quantity.Exact(u.Wall.Seconds(), fromUsage))
	s.fill(ProcessCPU, quantity.Exact(u.CPU.Seconds(), fromUsage))
	if rec.Log != nil || !u.Traced {
		return
	}
	// A Go program that printed nothing under gctrace=1 never collected.
	for _, key := range []Key{CyclesRead, Cycles, ForcedCycles, PauseMax, PauseTotal, MarkCPU, CapacityShare, UsedCPUShare} {
		s.fill(key, quantity.Exact(0, fromLog))
	}
	s.note("No collection ran: the program allocated little, or has the collector off.")
}

func fillFrom[T float64 | units.Bytes](s *Summary, key Key, value *T, from string) {
	if value != nil {
		s.fill(key, quantity.Exact(float64(*value), from))
	}
}

// addUsedShare divides a log's GC time by a child's CPU time. The log's times
// include waiting for a CPU, so they are scaled to the time spent on one.
func (s *Summary) addUsedShare(t Timeline) {
	used := s.Value(ProcessCPU)
	if used <= 0 || !s.Has(MarkCPU) {
		return
	}
	logged := (s.Value(MarkCPU) + s.Value(PauseTotal)) / used
	onCPU := logged * (1 - s.Value(CPUWaitShare))
	share := onCPU
	// Marking that fits in a scheduler's slice is seldom put off its CPU: the
	// waiting is then the program's own, as its threads wake.
	const slice = 0.004
	if s.Value(MarkCPU) < slice*s.Value(Cycles) {
		share = logged
	}
	s.fill(UsedCPUShare, quantity.Between(share, 0.75*onCPU, logged*logTimeLoss, quantity.Estimated, t.From+", "+fromUsage).Capped(1))
}
