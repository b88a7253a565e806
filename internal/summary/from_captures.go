package summary

import (
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/recording"
)

// captureOffers is the budget that the newest capture was taken under. It stands in for
// --memory, unless it only repeats what the cgroup or the governor said.
func captureOffers(rec *recording.Recording) (o offers) {
	seen := lastSystem(rec.Scrapes)
	for _, c := range rec.Captures {
		if c.MemoryBudget != nil && !c.Inside &&
			(seen == nil || seen.MemoryBudget == nil || *seen.MemoryBudget != *c.MemoryBudget) {
			o.at(MemoryBudget, quantity.Point(float64(*c.MemoryBudget), quantity.Assumed, "the capture"))
		}
	}
	return o
}

// Stalled reports whether a capture was taken for a jump in pauses, or in the waits for a CPU or for locks.
func Stalled(captures []recording.Capture) bool {
	return slices.ContainsFunc(captures, func(c recording.Capture) bool {
		return slices.ContainsFunc(c.Reasons, func(r recording.Reason) bool {
			return r.Trigger == recording.OnPauses || r.Trigger == recording.OnScheduling ||
				r.Trigger == recording.OnLocks
		})
	})
}

// LastSeen is why the newest capture was taken, if that says that the process was gone; or else empty.
func LastSeen(captures []recording.Capture) recording.Trigger {
	if len(captures) > 0 {
		for _, r := range slices.Backward(captures[len(captures)-1].Reasons) {
			if r.Trigger == recording.OnEnd || r.Trigger == recording.OnSilence {
				return r.Trigger
			}
		}
	}
	return ""
}

// LastInDanger reports whether a process captured itself near a kill, and has not said since that it lived on.
func LastInDanger(captures []recording.Capture) (danger bool) {
	for _, c := range captures {
		for _, r := range c.Reasons {
			danger = c.Inside && r.NearKill() || danger && r.Trigger != recording.OnSurvival
		}
	}
	return danger
}
