package sites

import (
	"cmp"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/blame"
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
	// CreatedBy is the function that started most of them, at GoStatement. Only a traceback shows it.
	CreatedBy   *string `json:"created_by"`
	GoStatement *Place  `json:"go_statement"`
	// LongestWaitSeconds is in whole minutes, and nil where no traceback shows as much as one.
	LongestWaitSeconds *float64 `json:"longest_wait_seconds"`
	// Leaked is how many of them the runtime has proved to be; nil where it proved none.
	Leaked *int64 `json:"leaked"`

	// Counts has an element for each profile, oldest first.
	Counts []int64 `json:"-"`
	// Waits and Start are as in a sample.
	Waits map[time.Duration]int64 `json:"-"`
	Start recording.Start         `json:"-"`
	Role  Role                    `json:"-"`
	// Serving says that a server started them, for a connection or a request.
	Serving bool `json:"-"`
	// OfConnection says that each is net/http's own for a connection, in which an HTTP/1 handler runs.
	OfConnection bool `json:"-"`
}

// WatchesClient knows the goroutine that net/http runs beside a handler until its client leaves.
func (g *GoroutineGroup) WatchesClient() bool {
	return g.Caller != nil && g.Caller.Function == "net/http.(*connReader).backgroundRead"
}

// HandlesWithoutSelect reports whether they are HTTP/1 handlers that wait for one thing alone. A long poll
// selects on its news and on its client's leaving.
func (g *GoroutineGroup) HandlesWithoutSelect() bool {
	return g.OfConnection && g.Role == Waiting && g.State != nil && *g.State != "select"
}

// Waited counts those that have waited at least so long.
func (g *GoroutineGroup) Waited(least time.Duration) (n int64) {
	for wait, count := range g.Waits {
		if wait >= least {
			n += count
		}
	}
	return n
}

// A Place is a line of a function.
type Place struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}

// Goroutines is what a process's goroutine profiles show.
type Goroutines struct {
	// Groups are by Count, largest first. They leave out those that serve the profiles themselves.
	Groups []GoroutineGroup
	// Taken and Totals have an element for each profile, oldest first. Totals are of the groups.
	Taken  []time.Time
	Totals []int64
	// All is the number that the process had at the last profile; nil where that is only a part of them.
	All *int64
	// Leaked is what the runtime last proved to be leaked; nil where it is not known to have looked.
	Leaked *Leaked
	// LeftOut counts the profiles that cannot be set beside the last.
	LeftOut int
}

// Leaked is the goroutines that nothing can wake. Groups lack any whose stacks were cut off.
type Leaked struct {
	Count  int64
	Groups []GoroutineGroup
}

func findGoroutines(profiles []recording.GoroutineProfile, owner *blame.Owner) *Goroutines {
	var whole, leaked []recording.GoroutineProfile
	profiles, leftOut := lastRun(profiles)
	for _, p := range profiles {
		if !p.OnlyLeaked {
			whole = append(whole, p)
		}
		p.Samples = slices.DeleteFunc(slices.Clone(p.Samples), func(s recording.GoroutineSample) bool {
			return !s.Leaked || isMain(s.Stack)
		})
		if p.OnlyLeaked || len(p.Samples) > 0 {
			leaked = append(leaked, p)
		}
	}
	series := withoutParts(whole)
	if leftOut += len(whole) - len(series); series == nil {
		series = leaked
	}
	g := groupGoroutines(spread(series), owner)
	if g != nil {
		g.All, g.LeftOut = series[len(series)-1].Total, leftOut
	}
	if n := len(leaked); n > 0 {
		g.Leaked = &Leaked{leaked[n-1].Listed(), groupGoroutines(leaked[n-1:], owner).Groups}
	}
	return g
}

// spread picks the first profile, the last, and enough between them to show a trend. Each group has a count for each.
func spread(profiles []recording.GoroutineProfile) []recording.GoroutineProfile {
	const most = 32
	picked := make([]recording.GoroutineProfile, min(most, len(profiles)))
	for i := range picked {
		picked[i] = profiles[i*(len(profiles)-1)/max(1, len(picked)-1)]
	}
	return picked
}

// isMain knows the main goroutine. Many programs park it for good, which Go 1.26 takes for a leak.
func isMain(stack []*recording.Frame) bool {
	return slices.ContainsFunc(stack, func(f *recording.Frame) bool { return f.Function == "main.main" })
}

// lastRun orders the profiles, and leaves out those from before a restart.
func lastRun(profiles []recording.GoroutineProfile) (run []recording.GoroutineProfile, leftOut int) {
	run = slices.Clone(profiles)
	final := func(p recording.GoroutineProfile) bool { return p.Final }
	switch i := slices.IndexFunc(run, final); {
	case !slices.ContainsFunc(run, func(p recording.GoroutineProfile) bool { return p.Taken.IsZero() }):
		slices.SortStableFunc(run, func(a, b recording.GoroutineProfile) int {
			return cmp.Compare(clock.Sub(a.Taken, b.Taken), 0)
		})
	case i >= 0 && !slices.ContainsFunc(run[i+1:], final):
		run = append(slices.Delete(run, i, i+1), profiles[i])
	}
	for i, p := range run[:max(0, len(run)-1)] {
		if p.Final {
			leftOut = i + 1
		}
	}
	return run[leftOut:], leftOut
}

// withoutParts leaves out the dumps that are cut short, beside which any other would seem to
// have grown. The last stays if it shows more than the one before.
func withoutParts(profiles []recording.GoroutineProfile) (kept []recording.GoroutineProfile) {
	for i, p := range profiles {
		if p.Total != nil || i == len(profiles)-1 && (kept == nil || p.Listed() > kept[len(kept)-1].Listed()) {
			kept = append(kept, p)
		}
	}
	return kept
}
