package governor

import (
	"log/slog"

	"github.com/gctriage/gctriage/governor/internal/control"
	"github.com/gctriage/gctriage/internal/base/units"
)

// The kinds of fault; one of each can be present.
const (
	faultFile = iota
	faultCgroup
	faultBudget
	faultLimit
	faultRamp
	faultOtherCode
	faultThrashing
	faultCapture
	faultKinds
)

const (
	textBudget    = "the budget is above the cgroup's memory limit, so it cannot prevent a kill; lower or remove it"
	textLimit     = "the memory limit is above the budget, so it cannot prevent a kill; lower or remove it"
	textRamp      = "the ramp has paused below its target GOGC, which would bring memory too near the budget"
	textOtherCode = "other code has changed GOGC or the memory limit; the governor set it back, so remove that code"
	textThrashing = "the collector is thrashing: the live heap leaves no room under the limit; reduce load or " +
		"add memory"
)

// faults remembers what is wrong, so that each fault is logged once.
type faults struct {
	byKind  [faultKinds]string
	present []string // replaced, never changed in place
}

// noteFaults brings the faults up to date and returns the new ones.
func (l *loop) noteFaults(in control.Sample, d control.Decision, disturbed bool) (added []string) {
	var now [faultKinds]string
	when := func(condition bool, kind int, text string) {
		if condition {
			now[kind] = text
		}
	}
	if l.watcher != nil {
		now[faultFile] = l.watcher.problem
	}
	now[faultCapture] = l.box.Problem()
	cgroupLimit, err := l.probe.Cgroup()
	if err != nil && l.config.Budget == 0 {
		now[faultCgroup] = err.Error() + "; keeping the last budget"
	}
	when(cgroupLimit != 0 && in.Budget > cgroupLimit, faultBudget, textBudget)
	when(in.Budget != 0 && d.Limit > in.Budget && d.Limit != control.NoLimit, faultLimit, textLimit)
	when(d.HeldBack, faultRamp, textRamp)
	// This one stays, or code that makes its change on a timer would fill the log.
	when(disturbed || l.faults.byKind[faultOtherCode] != "", faultOtherCode, textOtherCode)
	when(d.Sustained, faultThrashing, textThrashing)
	if now == l.faults.byKind {
		return nil
	}

	var present []string
	for kind, fault := range now {
		if fault == "" {
			continue
		}
		present = append(present, fault)
		if fault != l.faults.byKind[kind] {
			added = append(added, fault)
		}
	}
	l.faults = faults{now, present}
	return added
}

func logMode(logger *slog.Logger, s Status) {
	size := func(n int64) string {
		if n == 0 || n == NoLimit {
			return "none"
		}
		return units.Bytes(n).String()
	}
	line := logger.With("gogc", s.GOGC, "memory_limit", size(s.MemoryLimit))
	switch {
	case s.Mode == ModeStopped:
		line.Info("governor: stopped")
		return
	case s.ObserveOnly:
		line = line.With("observe_only", true)
	}
	switch {
	case !s.SteersGOGC && !s.SteersLimit:
		line = line.With("left_alone", "gogc,memory_limit")
	case !s.SteersGOGC:
		line = line.With("left_alone", "gogc")
	case !s.SteersLimit:
		line = line.With("left_alone", "memory_limit")
	}
	line.Info("governor: "+string(s.Mode)+" mode", "budget", size(s.Budget))
}
