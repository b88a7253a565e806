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

// A waitPlace is where a group waits.
type waitPlace struct{ place, caller Place }

type groupKey struct {
	waitPlace
	state string
	role  Role
}

// groupGoroutines is nil without a profile.
func groupGoroutines(profiles []recording.GoroutineProfile, owner *blame.Owner) *Goroutines {
	if len(profiles) == 0 {
		return nil
	}
	g, groups := &Goroutines{Totals: make([]int64, len(profiles))}, map[groupKey]*GoroutineGroup{}
	keyed := keySamples(profiles, owner)
	for _, s := range keyed {
		if groups[s.key] == nil {
			groups[s.key] = newGroup(s, len(profiles))
		}
		groups[s.key].add(s)
		g.Totals[s.profile] += s.Count
	}
	for _, p := range profiles {
		g.Taken = append(g.Taken, p.Taken)
	}
	for _, group := range groups {
		if len(profiles) > 1 {
			group.Growth = new(group.Count - group.Counts[0])
		}
		g.Groups = append(g.Groups, *group)
	}
	g.Groups = slices.DeleteFunc(g.Groups, func(group GoroutineGroup) bool { return group.Count == 0 })
	slices.SortFunc(g.Groups, func(a, b GoroutineGroup) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), a.compare(b.Place),
			cmp.Or(a.Caller, &a.Place).compare(*cmp.Or(b.Caller, &b.Place)),
			cmp.Compare(*cmp.Or(a.State, new("")), *cmp.Or(b.State, new(""))), cmp.Compare(a.Role, b.Role))
	})
	return g
}

type keyedSample struct {
	*recording.GoroutineSample
	profile int
	key     groupKey
}

// keySamples lists the samples of the latest profile first, and the largest first in each.
func keySamples(profiles []recording.GoroutineProfile, owner *blame.Owner) (keyed []keyedSample) {
	for i, p := range profiles {
		for j, s := range p.Samples {
			if len(s.Stack) == 0 || s.Count == 0 || blame.IsProfiler(s.Stack) {
				continue
			}
			at := max(0, slices.IndexFunc(s.Stack, outsideRuntime))
			where := waitPlace{placeOf(s.Stack[at]), placeOf(callerOf(s.Stack[at:], owner))}
			key := groupKey{waitPlace: where, state: stateOf(s.State, s.Stack[:at])}
			keyed = append(keyed, keyedSample{&p.Samples[j], i, key})
		}
	}
	slices.SortStableFunc(keyed, func(a, b keyedSample) int {
		return cmp.Or(cmp.Compare(b.profile, a.profile), cmp.Compare(b.Count, a.Count))
	})
	// A profile with debug=1 has no state for a channel, so it takes that of another form.
	known := map[waitPlace]keyedSample{}
	for _, s := range slices.Backward(keyed) {
		if s.key.state != "" {
			known[s.key.waitPlace] = s
		}
	}
	roles := roleFinder{}
	for i := range keyed {
		s := &keyed[i]
		if other := known[s.key.waitPlace]; s.key.state == "" && other.profile != s.profile {
			s.key.state = other.key.state
		}
		s.key.role = roles.of(s.key.state, s.Stack)
	}
	return keyed
}

func newGroup(s keyedSample, profiles int) *GoroutineGroup {
	g := &GoroutineGroup{
		Place: s.key.place, Counts: make([]int64, profiles), Waits: map[time.Duration]int64{},
		Role: s.key.role, Serving: serving(s.Stack), OfConnection: ofConnection(s.Stack),
	}
	if s.key.state != "" {
		g.State = &s.key.state
	}
	if s.key.caller != s.key.place {
		g.Caller = &s.key.caller
	}
	return g
}

func (g *GoroutineGroup) add(s keyedSample) {
	g.Counts[s.profile] += s.Count
	if g.CreatedBy == nil && s.CreatedBy != nil {
		g.CreatedBy, g.GoStatement, g.Start = &s.CreatedBy.Function, new(placeOf(s.CreatedBy)), s.Start
	}
	if s.profile < len(g.Counts)-1 {
		return
	}
	if g.Count += s.Count; s.Leaked && !isMain(s.Stack) {
		g.Leaked = new(*cmp.Or(g.Leaked, new(int64)) + s.Count)
	}
	for wait, n := range s.Waits {
		g.Waits[wait] += n
		if g.LongestWaitSeconds == nil || wait.Seconds() > *g.LongestWaitSeconds {
			g.LongestWaitSeconds = new(wait.Seconds())
		}
	}
}

func placeOf(f *recording.Frame) Place { return Place{f.Function, f.File, f.Line} }

func (p Place) compare(q Place) int {
	return cmp.Or(cmp.Compare(p.File, q.File), cmp.Compare(p.Line, q.Line), cmp.Compare(p.Function, q.Function))
}

func outsideRuntime(f *recording.Frame) bool {
	pkg := srcfile.Package(f.Function)
	return pkg != "runtime" && pkg != "sync" && pkg != "internal/sync" &&
		!strings.HasPrefix(pkg, "internal/runtime/") &&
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
