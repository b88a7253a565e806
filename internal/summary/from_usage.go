package summary

import (
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/recording"
)

const (
	fromUsage  = "rusage"
	fromCgroup = "cgroup"
)

// usageOffers is what the system measured of a child process. logged says that
// the child printed cycles, and cut that only some of them are summarised.
func usageOffers(u *recording.Usage, logged, cut bool) (o offers) {
	if u == nil {
		return o
	}
	o.window = OfRun
	exactly(o.at, PeakRSS, u.PeakRSS, fromUsage)
	if cut {
		o.window = OfWholeRun
		if u.PeakRSS != nil { // the peak may lie outside the window
			o.at(PeakRSS, quantity.Between(float64(*u.PeakRSS), 0, 0, quantity.Estimated, fromUsage))
		}
	}
	exactly(o.at, FileRSS, u.FileRSS, fromUsage)
	exactly(o.at, CPUQuota, u.CPUQuota, fromCgroup)
	exactly(o.at, MemoryBudget, u.MemoryBudget, fromCgroup)
	exactly(o.over, CPUWaitShare, u.WaitShare, fromSchedstat)
	exactly(o.over, ThrottledShare, u.ThrottledShare, fromCgroup)
	o.over(Duration, quantity.Exact(u.Wall.Seconds(), fromUsage))
	o.over(ProcessCPU, quantity.Exact(u.CPU.Seconds(), fromUsage))
	// A Go program that printed nothing under gctrace=1 never collected.
	if u.Traced && !logged {
		for _, key := range []Key{
			CyclesRead, Cycles, ForcedCycles, PauseMax, PauseTotal, MarkCPU, CapacityShare, UsedCPUShare,
		} {
			o.over(key, quantity.Exact(0, fromLog))
		}
	}
	return o
}

func endingOfChild(u *recording.Usage) Ending {
	switch {
	case !u.Killed:
		return Exited
	case u.OOMKills != nil && *u.OOMKills > 0:
		return KilledForMemory
	}
	return Killed
}
