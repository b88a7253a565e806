package summary

import (
	"math"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// The keys that only counters, traces and profiles fill.
const (
	ProfileWorkerShare     Key = "profile_worker_share"
	ProfileAssistShare     Key = "profile_assist_share"
	ProfileSweepShare      Key = "profile_sweep_share"
	ProfileScavengeShare   Key = "profile_scavenge_share"
	ProfileBarrierShare    Key = "profile_barrier_share"
	ProfileAllocationShare Key = "profile_allocation_share"
	ProfileAllocated       Key = "profile_allocated_bytes"
	ProfilerAllocated      Key = "profiler_allocated_bytes"
	OtherPauseMax          Key = "other_pause_max_seconds"
	OtherPauseTotal        Key = "other_pause_total_seconds"
	Goroutines             Key = "goroutines"
)

const (
	hintTrace  = "add an execution trace, or give the service's pprof URL"
	hintAllocs = "add an allocs profile, or give the service's pprof URL"
)

var sourceKeys = []Info{
	{ProfileWorkerShare, quantity.Share, "Workers, of CPU profile", "Background marking, idle workers included ÷ the CPU profile", hintProfile},
	{ProfileAssistShare, quantity.Share, "Assists, of CPU profile", "Marking by the program's own goroutines ÷ the CPU profile", hintProfile},
	{ProfileSweepShare, quantity.Share, "Sweeping, of CPU profile", "Sweeping ÷ the CPU profile", hintProfile},
	{ProfileScavengeShare, quantity.Share, "Scavenging, of CPU profile", "Returning memory to the system ÷ the CPU profile", hintProfile},
	{ProfileBarrierShare, quantity.Share, "Barriers, of CPU profile", "Write barriers ÷ the CPU profile", hintProfile},
	{ProfileAllocationShare, quantity.Share, "Allocation, of CPU profile", "The allocator, less the assists and sweeping within it ÷ the CPU profile", hintProfile},
	{ProfileAllocated, quantity.Bytes, "Allocated, in profile", "What the allocation profile holds, less the profiler's own; the sites' shares divide by it", hintAllocs},
	{ProfilerAllocated, quantity.Bytes, "Profiler's own", "What profiling and tracing allocated, which the sites leave out", hintAllocs},
	{OtherPauseMax, quantity.Seconds, "Longest other pause", "Longest stop-the-world in the trace that was not the collector's", hintTrace},
	{OtherPauseTotal, quantity.Seconds, "Other pauses", "All such pauses in the trace", hintTrace},
	{Goroutines, quantity.Count, "Goroutines", "Goroutines at the end", "add /metrics"},
}

// addSources adds counters, a trace and profiles. Totals such as cycles and
// bytes allocated get divided by each other, so all come from one window: a
// log's if there is one, or else the first of those below. The other sources
// give shares, sizes, and totals scaled to that window.
func (s *Summary) addSources(rec *recording.Recording, opts Options) error {
	allocs := chooseAllocations(rec.Heaps)
	w := chooseCounterWindow(rec.Scrapes)
	s.addReleases(rec)
	s.addCounterSettings(rec.Scrapes)

	switch {
	case s.Has(Cycles) || s.Has(Duration):
		s.noteOtherWindow(w)
	case w != nil && (!w.lifetime || rec.Trace == nil):
		s.addCounterTotals(w, rec, allocs)
	case rec.Trace != nil:
		s.addTraceTotals(rec.Trace, rec.CPU)
	default:
		s.addProfileTotals(rec.CPU, allocs)
	}

	s.addTrace(rec.Trace)
	s.addCPUShares(rec.CPU)
	s.addWaitShare(rec.Trace, w)
	s.addCounterHeap(rec.Scrapes, w)
	s.addUsedShareOfTotals(rec.Trace)
	return s.addSites(rec, allocs, opts)
}

// noteOtherWindow speaks up where scrapes bracket only a part of a log.
func (s *Summary) noteOtherWindow(w *counterWindow) {
	if w == nil || w.lifetime || w.first.Cycles == nil || w.last.Cycles == nil || math.Abs(w.cycles()-s.Value(Cycles)) <= 0.05*w.cycles() {
		return
	}
	s.note("Totals are of the log, with its %s; %s ran between the scrapes. For that window, leave the log out, or cut it with --since and --until.",
		units.Plural(int(s.Value(Cycles)), "cycle"), units.Count(int64(w.cycles())))
}

func (s *Summary) addReleases(rec *recording.Recording) {
	for i := range rec.Scrapes {
		s.named(rec.Scrapes[i].GoVersion)
	}
	if rec.Trace != nil {
		s.Runtime = s.Runtime.Within(rec.Trace.Releases)
	}
	if rec.CPU != nil {
		s.Runtime = s.Runtime.Within(rec.CPU.Releases)
	}
}

func clamp(value, low, high float64) float64 { return max(low, min(value, high)) }
