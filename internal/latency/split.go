package latency

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/blame"
)

// A Cause is what time went on. Its text is promised to users' scripts.
type Cause string

// The causes.
const (
	GC        Cause = "gc"
	Running   Cause = "running"
	Scheduler Cause = "scheduler" // ready to run, with no processor
	Throttled Cause = "throttled"
	Lock      Cause = "lock" // or any other wait for an unrelated goroutine
	Network   Cause = "network"
	Syscall   Cause = "syscall"
	Sleep     Cause = "sleep"
	Unknown   Cause = "unknown"
)

// Causes lists them all.
var Causes = []Cause{GC, Running, Scheduler, Throttled, Lock, Network, Syscall, Sleep, Unknown}

// A Row is one cause's part of some time.
type Row struct {
	Cause Cause   `json:"cause"`
	Share float64 `json:"share"`
	// Where is the user's line at which most of it went, and ReleasedAt the line that
	// most often ended a wait for a lock there. Each may be nil.
	Where      *string `json:"where"`
	ReleasedAt *string `json:"released_at"`
	// Parts divide the collector's share, largest first.
	Parts []PartRow `json:"parts,omitempty"`
}

// A PartRow's share is of all the time, as its Row's is.
type PartRow struct {
	Part  Part    `json:"part"`
	Share float64 `json:"share"`
}

// A Part is one way in which the collector takes time. Its text is promised to users' scripts.
type Part string

// The parts.
const (
	Pause      Part = "pause"
	Assist     Part = "assist"
	Sweep      Part = "sweep"
	Processors Part = "processors"  // waiting for one that the collector had
	LockHolder Part = "lock_holder" // waiting for a goroutine that the collector held up
)

var (
	causeOfUse = map[recording.Use]Cause{
		recording.Running: Running, recording.Runnable: Scheduler, recording.Frozen: Scheduler, recording.Lock: Lock,
		recording.Network: Network, recording.Syscall: Syscall, recording.Sleep: Sleep, recording.UnknownUse: Unknown,
	}
	partOfUse = [recording.Uses]Part{
		recording.GCPause: Pause, recording.GCAssist: Assist, recording.GCSweep: Sweep,
		recording.GCProcessors: Processors, recording.GCHolder: LockHolder,
	}
)

// ShareOf is 0 for a cause that has no row.
func ShareOf(rows []Row, cause Cause) float64 {
	if i := slices.IndexFunc(rows, func(r Row) bool { return r.Cause == cause }); i >= 0 {
		return rows[i].Share
	}
	return 0
}

// A splitter turns one trace's stretches into causes and lines.
type splitter struct {
	stacks  [][]*recording.Frame
	marking []recording.Span
	owner   *blame.Owner
	// throttled says that a quota is why the process was frozen.
	throttled bool
}

func (s *splitter) cause(use recording.Use) Cause {
	if use == recording.Frozen && s.throttled {
		return Throttled
	}
	return cmp.Or(causeOfUse[use], GC)
}

func (s *splitter) shares(split *recording.Split) map[Cause]float64 {
	shares := map[Cause]float64{}
	for use, length := range split {
		if length > 0 {
			shares[s.cause(recording.Use(use))] += length.Seconds() / split.Total().Seconds()
		}
	}
	return shares
}

// rows are empty where the stretches took no time.
func (s *splitter) rows(stretches []recording.Stretch) []Row {
	split, rows := recording.SplitOf(stretches), []Row{}
	shares := s.shares(&split)
	for _, cause := range Causes {
		if shares[cause] == 0 {
			continue
		}
		row := Row{Cause: cause, Share: min(1, shares[cause])}
		own := slices.DeleteFunc(slices.Clone(stretches), func(x recording.Stretch) bool {
			return s.cause(x.Use) != cause
		})
		if row.Where = mostOf(own, s.where); row.Where != nil {
			own = slices.DeleteFunc(own, func(x recording.Stretch) bool { return s.where(x) != *row.Where })
			row.ReleasedAt = mostOf(own, s.releasedAt)
		}
		for use := recording.GCPause; cause == GC && use < recording.Uses; use++ {
			if split[use] > 0 {
				row.Parts = append(row.Parts, PartRow{partOfUse[use], split[use].Seconds() / split.Total().Seconds()})
			}
		}
		slices.SortStableFunc(row.Parts, func(a, b PartRow) int { return cmp.Compare(b.Share, a.Share) })
		rows = append(rows, row)
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(b.Share, a.Share) })
	return rows
}

// mostOf is the line that has the most time, or nil if that is too little to stand for the rest.
func mostOf(stretches []recording.Stretch, lineOf func(recording.Stretch) string) *string {
	const least = 5 // a fifth
	var all time.Duration
	byLine := map[string]time.Duration{}
	for _, x := range stretches {
		all += x.Length
		byLine[lineOf(x)] += x.Length
	}
	if delete(byLine, ""); len(byLine) == 0 {
		return nil
	}
	most := slices.MaxFunc(slices.Sorted(maps.Keys(byLine)), func(a, b string) int {
		return cmp.Compare(byLine[a], byLine[b])
	})
	if least*byLine[most] < all {
		return nil
	}
	return &most
}

func isLockWait(x recording.Stretch) bool {
	return x.Use == recording.Lock || x.Use == recording.GCHolder
}

// where is the line of a stretch, or empty. One that a helper spent is named by the
// helper's stack, and by the waiter's where that has none of the user's code.
func (s *splitter) where(x recording.Stretch) string {
	switch {
	case x.Use == recording.Runnable, x.Use == recording.Frozen, x.Use == recording.GCPause,
		x.Use == recording.GCProcessors:
		return "" // any line would have waited
	case x.Other != 0 && !isLockWait(x) && slices.ContainsFunc(s.stacks[x.Other], s.owner.Own):
		return s.line(x.Other)
	}
	return s.line(x.Stack)
}

func (s *splitter) releasedAt(x recording.Stretch) string {
	if !isLockWait(x) {
		return ""
	}
	return s.line(x.Other)
}

func (s *splitter) line(index int32) string {
	stack := s.stacks[index]
	at := s.owner.Charge(stack)
	if at < 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d (%s)", path.Base(stack[at].File), stack[at].Line, blame.ShortName(stack[at].Function))
}

func (s *splitter) steps(stretches []recording.Stretch) (steps []Step) {
	for _, x := range stretches {
		step, n := Step{x.Length, s.cause(x.Use), s.where(x)}, len(steps)
		if n > 0 && steps[n-1].Cause == step.Cause {
			steps[n-1].Length, steps[n-1].Where = steps[n-1].Length+x.Length, cmp.Or(steps[n-1].Where, step.Where)
		} else {
			steps = append(steps, step)
		}
	}
	return steps
}

func (s *splitter) markingIn(r recording.Request) (spans []recording.Span) {
	for _, span := range s.marking {
		if from, to := max(0, span.From-r.Start), min(r.Length, span.To-r.Start); from < to {
			spans = append(spans, recording.Span{From: from, To: to})
		}
	}
	return spans
}

// A Group is the goroutines that began in one function. Its time leaves out waits for the
// network, timers and channels, in which a goroutine may have had nothing to do.
type Group struct {
	Function   string  `json:"function"`
	Goroutines int     `json:"goroutines"`
	Seconds    float64 `json:"seconds"`
	Split      []Row   `json:"split"`
}

const shownGroups = 10

// groups are the program's, with the most time first.
func (s *splitter) groups(all []recording.GroupTime) []Group {
	groups := []Group{}
	for _, g := range all {
		split := recording.SplitOf(g.Stretches)
		if split.Total() > 0 && !strings.HasPrefix(g.Function, "runtime.") &&
			!strings.HasPrefix(g.Function, "runtime/") {
			groups = append(groups, Group{cmp.Or(g.Function, "(unknown)"), g.Goroutines, split.Total().Seconds(),
				s.rows(g.Stretches)})
		}
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return groups[:min(len(groups), shownGroups)]
}
