package sites

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/blame"
	"github.com/gctriage/gctriage/internal/sites/srcfile"
)

// A GoroutineGroup is the goroutines that wait in one place, for one caller.
type GoroutineGroup struct {
	// Count is as of the last profile.
	Count int64 `json:"count"`
	// Growth is since the first profile; nil with only one.
	Growth *int64 `json:"growth"`
	// State is what they wait for, as a traceback words it; nil where the stack does not show it.
	State *string `json:"state"`
	// Place is the first frame outside the runtime and sync.
	Place
	// Caller is the user's own line further out or, without one, the function in
	// which they began. It is nil where that is Place.
	Caller *Place `json:"caller"`
	// Counts has an element for each profile, oldest first.
	Counts []int64 `json:"-"`
}

// A Place is a line of a function.
type Place struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}

// Goroutines is what a process's goroutine profiles show.
type Goroutines struct {
	// Groups are by Count, largest first.
	Groups []GoroutineGroup
	// Taken and Totals have an element for each profile, oldest first.
	Taken  []time.Time
	Totals []int64
}

// groupGoroutines leaves out those that serve the profiles themselves.
func groupGoroutines(profiles []recording.GoroutineProfile, owner *blame.Owner) *Goroutines {
	if len(profiles) == 0 {
		return nil
	}
	profiles = slices.Clone(profiles)
	slices.SortStableFunc(profiles, func(a, b recording.GoroutineProfile) int { return a.Taken.Compare(b.Taken) })
	type key struct {
		state         string
		place, caller Place
	}
	g, counts := &Goroutines{Totals: make([]int64, len(profiles))}, map[key][]int64{}
	for i, p := range profiles {
		g.Taken = append(g.Taken, p.Taken)
		for _, sample := range p.Samples {
			if len(sample.Stack) == 0 || blame.IsProfiler(sample.Stack) {
				continue
			}
			at := max(0, slices.IndexFunc(sample.Stack, outsideRuntime))
			k := key{stateOf(sample.Stack[:at]), placeOf(sample.Stack[at]), placeOf(callerOf(sample.Stack[at:], owner))}
			if counts[k] == nil {
				counts[k] = make([]int64, len(profiles))
			}
			counts[k][i] += sample.Count
			g.Totals[i] += sample.Count
		}
	}
	for k, series := range counts {
		group := GoroutineGroup{Count: series[len(series)-1], Place: k.place, Counts: series}
		if len(series) > 1 {
			group.Growth = new(group.Count - series[0])
		}
		if k.state != "" {
			group.State = &k.state
		}
		if k.caller != k.place {
			group.Caller = &k.caller
		}
		if group.Count > 0 {
			g.Groups = append(g.Groups, group)
		}
	}
	slices.SortFunc(g.Groups, func(a, b GoroutineGroup) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), a.compare(b.Place),
			cmp.Or(a.Caller, &a.Place).compare(*cmp.Or(b.Caller, &b.Place)),
			cmp.Compare(*cmp.Or(a.State, new("")), *cmp.Or(b.State, new(""))))
	})
	return g
}

func placeOf(f *recording.Frame) Place { return Place{f.Function, f.File, f.Line} }

func (p Place) compare(q Place) int {
	return cmp.Or(cmp.Compare(p.File, q.File), cmp.Compare(p.Line, q.Line), cmp.Compare(p.Function, q.Function))
}

func outsideRuntime(f *recording.Frame) bool {
	pkg := srcfile.Package(f.Function)
	return pkg != "runtime" && pkg != "sync" && pkg != "internal/sync" && !strings.HasPrefix(pkg, "internal/runtime/") &&
		f.Function != "time.Sleep" && f.Function != "internal/poll.runtime_pollWait"
}

func callerOf(stack []*recording.Frame, owner *blame.Owner) *recording.Frame {
	if i := slices.IndexFunc(stack, owner.Own); i >= 0 {
		return stack[i]
	}
	for _, f := range slices.Backward(stack) {
		if outsideRuntime(f) {
			return f
		}
	}
	return stack[0]
}

// states are the runtime's wait reasons, by the call that parks the goroutine.
var states = map[string]string{
	"runtime.chanrecv1":              "chan receive",
	"runtime.chanrecv2":              "chan receive",
	"runtime.chansend1":              "chan send",
	"runtime.selectgo":               "select",
	"runtime.block":                  "select (no cases)",
	"time.Sleep":                     "sleep",
	"internal/poll.runtime_pollWait": "IO wait",
	"sync.(*Mutex).Lock":             "sync.Mutex.Lock",
	"sync.(*RWMutex).Lock":           "sync.RWMutex.Lock",
	"sync.(*RWMutex).RLock":          "sync.RWMutex.RLock",
	"sync.(*Cond).Wait":              "sync.Cond.Wait",
	"sync.(*WaitGroup).Wait":         "sync.WaitGroup.Wait",
}

// stateOf reads the runtime's own frames, outermost first.
func stateOf(inner []*recording.Frame) string {
	for _, f := range slices.Backward(inner) {
		if state, ok := states[f.Function]; ok {
			return state
		}
	}
	return ""
}
