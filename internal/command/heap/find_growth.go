package heap

import (
	"fmt"
	"math"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
	"github.com/gctriage/gctriage/internal/rules"
)

const (
	growthRule = "heap-growth"
	// Less than leastGrowth comes and goes with the requests in flight.
	leastGrowth = units.MiB
	// A full cache changes by less than leastGrowthShare of itself as entries are replaced.
	leastGrowthShare = 0.01
	// A child with mostGrowth of a holder's growth is the better answer.
	mostGrowth = 0.8
	// Where the heap, and its types, gained less than movedShare of what a holder did,
	// the objects were there before, under another holder.
	movedShare = 0.5
	// So they were where another holder lost as many bytes and objects, to within sameAmount,
	// or where one of the same named type lost the greater part.
	sameAmount = 0.05
	// New entries may be larger than old ones, so their number need only rise at keptPace of the rate of the bytes.
	keptPace = 0.1
	// mostGrowers bounds the search for such holders.
	mostGrowers = 100
)

func (h *Holder) grew() bool {
	return grown(h) >= float64(leastGrowth) && grown(h) >= leastGrowthShare*float64(h.Bytes-*h.Growth)
}

// growers gives the deepest holders that explain the growth among some siblings. No
// one of them is within another.
func growers(holders []*Holder) (found []*Holder) {
	for _, h := range holders {
		switch {
		case h.Name == snapshot.Others:
		case !h.grew():
			// A small leak may lie beside a large cache, or beside something that shrank.
			found = append(found, growers(h.Children)...)
		default:
			found = append(found, h.descend(grown, mostGrowth).parts()...)
		}
	}
	return found
}

// parts splits a struct's growth between its fields, if they explain it. The fields
// of a collection's entries grow together, and are one leak.
func (h *Holder) parts() []*Holder {
	if h.collection() != nil {
		return []*Holder{h}
	}
	parts, sum := growers(h.Children), 0.0
	for _, part := range parts {
		if sum += grown(part); part.parent == h && (part.isContents() || !part.typed()) {
			return []*Holder{h}
		}
	}
	if sum < mostGrowth*grown(h) {
		return []*Holder{h}
	}
	return parts
}

// collection is the nearest map, slice, channel or list whose new entries explain
// h's growth. It is nil if there is none.
func (h *Holder) collection() *Holder {
	for at := h; at != nil; at = at.parent {
		switch {
		case at.Chain && at.gainedEntries(h):
			return at
		case at.isContents() && at.parent != nil && at.gainedEntries(h):
			return at.parent
		}
	}
	return nil
}

// gainedEntries tells more entries from larger ones, by how their number kept pace with a holder within.
func (h *Holder) gainedEntries(within *Holder) bool {
	entries, gained := h.Objects, *h.GrowthObjects
	for _, child := range h.Children {
		entries, gained = entries-child.Objects, gained-*child.GrowthObjects
	}
	if entries <= 0 { // They lie in the container itself, and show only by what they point to.
		entries, gained = within.Objects, *within.GrowthObjects
	}
	return gained > 0 && share(gained, entries) >= keptPace*share(*within.Growth, within.Bytes)
}

// moved reports whether what h gained was in the heap before, under another holder:
// one gains a second owner, say, and so becomes shared.
func (r *Result) moved(h *Holder) bool {
	near := func(gained, lost float64) bool { return math.Abs(gained+lost) <= sameAmount*math.Abs(gained) }
	for other := range everyHolder(r.Holders) {
		if *other.Growth >= 0 {
			continue
		}
		lost := float64(*other.Growth)
		if near(grown(h), lost) && near(float64(*h.GrowthObjects), float64(*other.GrowthObjects)) {
			return true
		}
		for at := h; at != nil && at.grew(); at = at.parent {
			if at.Type == other.Type && -lost > (1-movedShare)*grown(at) && namedType.MatchString(at.Type) {
				return true
			}
		}
	}
	gained := r.growth()
	// A leak may be hidden in the total by something else that shrank, but not in its
	// types. That needs both snapshots to know the same types.
	if r.base.Program.Names == r.Program.Names {
		gained = 0
		for _, t := range r.Types {
			gained += max(0, *t.Growth)
		}
	}
	return float64(max(r.growth(), gained)) < movedShare*grown(h)
}

// atWork reports whether h is what the same several goroutines happen to be working on: a few
// objects, which are larger this time.
func (r *Result) atWork(h *Holder) bool {
	g := h.top().Goroutines
	return g != nil && g.Count > 1 && g.Count-h.top().goroutinesBefore().Count < manyParked &&
		*h.GrowthObjects < manyMore && !r.serious(*h.Growth)
}

func (r *Result) growthFindings() (found []Finding) {
	all := sortedBy(growers(r.Holders), grown)
	for _, h := range all[:min(len(all), mostGrowers)] {
		if r.moved(h) || r.atWork(h) {
			continue
		}
		message := fmt.Sprintf("%s grew from %v to %v", h.Path, h.Bytes-*h.Growth, h.Bytes)
		if *h.GrowthObjects > 0 {
			message += ", by " + units.Plural(int(*h.GrowthObjects), "object")
		}
		message += r.pace(*h.Growth) + "." + h.origin()
		// Any growth is a warning, since time makes a small leak a large one.
		found = append(found, Finding{
			Rule: growthRule, Severity: rules.Warning, Path: h.Path, Bytes: *h.Growth, Message: message,
			Advice: h.growthAdvice(), holder: h,
		})
	}
	return largestFew(found)
}

// pace ends a sentence with the rate of a growth. It is empty unless both snapshots are of one process.
func (r *Result) pace(b units.Bytes) string {
	if interval := r.Summary.Interval; interval != nil && r.base.Program.PID == r.Program.PID {
		return ": " + rate(b, interval.Value)
	}
	return ""
}

// rate keeps to a span that is near the one measured.
func rate(b units.Bytes, seconds float64) string {
	if seconds > 1800 {
		return units.Bytes(float64(b)*3600/seconds).String() + " an hour"
	}
	return units.Bytes(float64(b)*60/seconds).String() + " a minute"
}

func (h *Holder) growthAdvice() string {
	const unless = "This is a leak, unless it is a cache that is still filling. "
	top := h.top()
	switch g, was := top.Goroutines, top.goroutinesBefore(); {
	case g != nil && g.Count-was.Count >= manyParked:
		return unless + fmt.Sprintf("The goroutines in %s went from %s to %s: make them end.",
			shorten(top.Name), units.Count(int64(was.Count)), units.Count(int64(g.Count)))
	case top.Root == snapshot.Runtime && top.Name == snapshot.Timers:
		return unless + "Stop timers, and cancel contexts, when their work is done."
	case top.Root == snapshot.Runtime && top.Name == snapshot.Finalizers:
		return "A finalizer that blocks delays all the others, and the finalizer of an object that points back " +
			"to itself never runs. Look for both."
	}
	for at := h; at != nil; at = at.parent {
		if strings.HasPrefix(at.Type, "map[context.canceler]") {
			return unless + "A context stays with its parent until it is cancelled: call every cancel function."
		}
	}
	target := "it"
	if c := h.collection(); c != nil && c != h {
		target = joinSteps(c.stepsFrom(nil), shortPath)
	}
	return unless + "Find the code that adds to " + target + ". Remove old entries, or limit their number."
}
