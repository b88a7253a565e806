package compare

import (
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Danger is something on the after side that ended the process, or may end it.
type Danger struct {
	// Kind is one of the constants below, or the ID of a rule.
	Kind    string `json:"kind"`
	Message string `json:"message"`
	// New says that no run of the before side had it.
	New bool `json:"new"`

	// evidence may be empty.
	evidence string
	severity rules.Severity
}

const (
	killed     = "killed"
	crashed    = "crashed"
	overBudget = "over-budget"
)

func (d Danger) died() bool { return d.Kind == killed || d.Kind == crashed }

// bars reports whether no gain can be called a success beside it. A finding that both
// sides have does not, since it is no price of the change.
func (d Danger) bars() bool { return d.New || d.died() || d.Kind == overBudget }

// dangers lists those of the after side, each kind once, and first those that bar a success.
func dangers(before, after Side) []Danger {
	found, old := []Danger{}, before.dangers()
	for _, d := range after.dangers() {
		d.New = !slices.ContainsFunc(old, func(o Danger) bool {
			return o.Kind == d.Kind && o.severity.AtLeast(d.severity)
		})
		if i := slices.IndexFunc(found, func(f Danger) bool { return f.Kind == d.Kind }); i < 0 {
			found = append(found, d)
		} else if d.New && !found[i].New {
			found[i] = d
		}
	}
	rank := func(d Danger) int { return slices.Index([]bool{d.died(), d.bars(), true}, true) }
	slices.SortStableFunc(found, func(a, b Danger) int { return rank(a) - rank(b) })
	return found
}

func (s Side) dangers() (all []Danger) {
	for _, run := range s.Runs {
		all = append(all, dangersOf(&run)...)
	}
	return all
}

func dangersOf(run *report.Process) (all []Danger) {
	s := run.Summary
	switch used, budget := memoryUsed(s), s.Get(summary.MemoryBudget); {
	case s.Ended == summary.KilledForMemory:
		all = append(all, Danger{Kind: killed, Message: "The process was killed for lack of memory."})
	case s.Ended.ByKill():
		all = append(all, Danger{Kind: killed, Message: "The process was killed."})
	case run.Died():
		all = append(all, Danger{Kind: crashed, Message: "The process crashed."})
	case budget.Below(used):
		all = append(all, Danger{Kind: overBudget, Message: fmt.Sprintf("It used %v of memory, and its budget is %s.",
			units.Bytes(used), s.Text(summary.MemoryBudget))})
	}
	for _, f := range run.Findings {
		said := len(all) > 0 && (f.Fatal || f.Answers == rules.RoomInBudget)
		if f.Problem == rules.Outage && f.Severity.AtLeast(rules.Warning) && !said {
			all = append(all, Danger{Kind: f.Rule, Message: f.Headline, evidence: f.Message, severity: f.Severity})
		}
	}
	return all
}

// memoryUsed is the most that is known to count against a budget. Mapped files do not.
func memoryUsed(s *summary.Summary) float64 {
	if rss := s.Get(summary.PeakRSS); rss != nil {
		return rss.Value - s.Get(summary.FileRSS).Or(0)
	}
	return s.Get(summary.HeapPeak).Or(0)
}

// leakGone reports whether the heap grew in every run before, and every run after was
// long enough to show growth of that speed, and showed none.
func (c *Comparison) leakGone() bool {
	before, after := c.Before.processes(), c.After.processes()
	rise, now := before.quantity(summary.LiveGrowth), after.quantity(summary.LiveGrowth)
	return rise != nil && now != nil && now.High < rise.Low &&
		!slices.ContainsFunc(after.Runs, func(run report.Process) bool {
			return !run.Summary.HeapTrend.Is(summary.Level)
		})
}
