package summary

import (
	"fmt"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/recording"
)

const (
	fromProc      = "/proc"
	fromSchedstat = "schedstat"
)

func hasSystem(s *recording.Scrape) bool { return s.System != nil }

// lastSystem is what the system last said of a process that was read by its id, or nil.
func lastSystem(all []recording.Scrape) *recording.System {
	if s := latest(all, hasSystem); s != nil {
		return s.System
	}
	return nil
}

// systemOffers is what /proc and the cgroup said of a running process. counters may be nil.
func systemOffers(all []recording.Scrape, counters *counterWindow) (o offers) {
	w := across(all, hasSystem)
	if w.last == nil {
		return o
	}
	first, last := w.first.System, w.last.System
	exactly(o.at, MemoryBudget, last.MemoryBudget, fromCgroup)
	exactly(o.at, CPUQuota, last.CPUQuota, fromCgroup)
	exactly(o.at, OOMKills, last.OOMKills, fromCgroup)
	exactly(o.at, LifetimePeakRSS, &last.PeakRSS, fromProc)
	if last.PeakRSS > first.PeakRSS { // otherwise the peak came before the window
		exactly(o.at, PeakRSS, &last.PeakRSS, fromProc)
	}
	length := w.timed()
	if length == nil {
		return o
	}
	if o.window = OfReadings; counters != nil && sameStretch(w, counters) {
		o.window = OfScrapes
	} else {
		o.over(Duration, quantity.Exact(length.Value, fromProc))
	}
	exactly(o.over, ProcessCPU, riseSeconds(&first.CPU, &last.CPU), fromProc)
	// In less than this, a few wake-ups of an idle process would make the share.
	const leastRunnable = float64(100 * time.Millisecond)
	running, waiting := rise(first.Running, last.Running), rise(first.Waiting, last.Waiting)
	if running != nil && waiting != nil && *running+*waiting >= leastRunnable {
		o.over(CPUWaitShare, quantity.Exact(*waiting/(*running+*waiting), fromSchedstat))
	}
	periods, throttled := rise(first.Periods, last.Periods), rise(first.ThrottledPeriods, last.ThrottledPeriods)
	if periods != nil && throttled != nil {
		o.over(ThrottledShare, quantity.Exact(*throttled / *periods, fromCgroup).Capped(1))
	}
	return o
}

// sameStretch reports whether two windows begin and end together, near enough to share totals.
func sameStretch(w, other *counterWindow) bool {
	slack := w.last.Taken.Sub(w.first.Taken) / 10
	return !other.lifetime && w.first.Taken.Sub(other.first.Taken).Abs() <= slack &&
		w.last.Taken.Sub(other.last.Taken).Abs() <= slack
}

// endingSeen is the end of a process that was read by its id. It takes nil for none.
func endingSeen(s *recording.System) Ending {
	if s == nil || s.End == nil {
		return NotSeen
	}
	switch end := s.End; {
	case end.ForMemory != nil && *end.ForMemory:
		return KilledForMemory
	case end.Signal != nil && *end.Signal == recording.KillSignal:
		return Killed
	case end.ForMemory == nil && !end.Replaced:
		return Unexplained
	}
	return Exited
}

func (n *noter) onSystem() {
	s := lastSystem(n.Scrapes)
	if s == nil {
		return
	}
	if how := describeEnd(s.End); how != "" {
		n.add("The process %s. The report covers what came before.", how)
	}
	earlier := n.get(OOMKills).Or(0)
	if n.s.Ended == KilledForMemory {
		earlier--
	}
	n.when(earlier > 0, "The kernel has killed other processes of its cgroup for memory: %s in the cgroup's life.",
		OOMKills.Format(earlier))
	// Less than this is the heap's usual swing between readings.
	const higher, leastHigher = 1.25, 32 * mib
	now, ever := n.get(PeakRSS).Or(0), n.get(LifetimePeakRSS)
	n.when(ever.Above(max(higher*now, now+leastHigher)), "RSS was higher before this window, at %s. "+
		"The report does not cover that peak.", n.s.Text(LifetimePeakRSS))
}

// describeEnd is empty where there was none, or the verdict tells of it.
func describeEnd(end *recording.End) string {
	switch {
	case end == nil:
	case end.Replaced:
		return "replaced its program with another, by exec"
	case end.ExitStatus != nil:
		return fmt.Sprintf("ended with exit status %d", *end.ExitStatus)
	case end.Signal != nil && *end.Signal != recording.KillSignal:
		return fmt.Sprintf("was ended by signal %d", *end.Signal)
	case end.Signal == nil && end.ForMemory != nil && !*end.ForMemory:
		return "ended, and the kernel counted no kill for memory"
	}
	return ""
}
