package summary

import (
	"cmp"
	"slices"

	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/blame"
)

// Exits are the recorded ends of a process, and of its service's other runs.
type Exits struct {
	All []recording.Exit // oldest first
	// Own ended this run; nil where no record shows that.
	Own *recording.Exit
	// ForMemory is Own if that was for lack of memory, or else the last end that was; or nil.
	ForMemory *recording.Exit
	// Kills are all such ends, by the witness that has most: two may tell of one without a sign of it.
	Kills []*recording.Exit
}

func exitsOf(records []recording.Exit) (x Exits) {
	x.All = slices.DeleteFunc(slices.Clone(records), func(e recording.Exit) bool { return e.Cause == recording.NoKill })
	byWitness := map[recording.Witness][]*recording.Exit{}
	for i := range x.All {
		e := &x.All[i]
		if !e.OtherRun && (x.Own == nil || e.Cause >= x.Own.Cause) {
			x.Own = e
		}
		if !e.Cause.ForMemory() {
			continue
		}
		x.ForMemory = e
		for _, w := range slices.Concat(e.Also, []recording.Witness{e.From}) {
			if byWitness[w] = append(byWitness[w], e); len(byWitness[w]) > len(x.Kills) {
				x.Kills = byWitness[w]
			}
		}
	}
	if x.Own != nil && x.Own.Cause.ForMemory() {
		x.ForMemory = x.Own
	}
	return x
}

// Culprit is the user's frame in the stack of an exit; nil where it has only the runtime's.
func Culprit(e *recording.Exit) *recording.Frame {
	if blame.Callee(e.Stack, len(e.Stack)) == "" {
		return nil
	}
	return e.Stack[blame.NewOwner([]recording.HeapSample{{Stack: e.Stack}}).Charge(e.Stack)]
}

// exitOffers is what the records say of the limits, and of the size at this run's end.
// endCut says that the window closes before that end.
func exitOffers(records []recording.Exit, x Exits, endCut bool) (o offers) {
	for _, e := range records {
		exactly(o.at, MemoryBudget, e.Limit, string(e.From))
		exactly(o.at, CPUQuota, e.CPUQuota, string(e.From))
	}
	if e := x.ForMemory; e != nil && e.Scope == recording.HostScope && o.byKey[MemoryBudget].Value == 0 {
		exactly(o.at, MemoryBudget, e.HostMemory, string(e.From)+", the host's memory")
	}
	if e := x.Own; e != nil {
		exactly(o.at, MemoryBudget, e.Limit, string(e.From))
	}
	if e := x.Own; e != nil && !endCut {
		exactly(o.at, PeakRSS, e.RSS, string(e.From))
		exactly(o.at, FileRSS, e.FileRSS, string(e.From))
	}
	return o
}

// An Ending is how a process's life ended.
type Ending int

// The endings.
const (
	NotSeen Ending = iota // it runs on, or no source shows its end
	Exited
	Crashed // by a panic, or a fatal error that is not about memory
	Killed  // by a SIGKILL from outside
	// KilledForMemory is an end that the kernel, the runtime or a supervisor puts down to lack of memory.
	KilledForMemory
	// Unexplained is an end of which nothing is known, so that it may have been a kill.
	Unexplained
)

// ByKill reports whether the process was killed, for whatever reason.
func (e Ending) ByKill() bool { return e == Killed || e == KilledForMemory }

func (in *inputs) ending() Ending {
	seen, own := endingSeen(lastSystem(in.Scrapes)), in.exits.Own
	if in.Usage != nil {
		seen = endingOfChild(in.Usage)
	} else if seen == NotSeen && LastSeen(in.Captures) != "" {
		seen = Unexplained
	}
	switch {
	case own == nil || seen == KilledForMemory:
		return seen
	case own.Cause.ForMemory():
		return KilledForMemory
	case own.Cause.BySignal() || seen == Killed:
		return Killed
	case own.Cause == recording.Crash:
		return Crashed
	}
	return Exited
}

// environmentOf is the setting that the records give; a part that none does is empty.
// The image may set it all the same.
func environmentOf(records []recording.Exit) (gogc, limit string) {
	for _, e := range records {
		gogc, limit = cmp.Or(e.GOGC, gogc), cmp.Or(e.GOMEMLIMIT, limit)
	}
	return gogc, limit
}
