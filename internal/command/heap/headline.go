package heap

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/units"
)

const (
	// leadShare is how much of its top holder the one in the headline must have. It is
	// under a half, so that one of two equal fields is still named.
	leadShare = 0.4
	// It must also have leadOfHeap, unless it is nearly all of its top holder.
	leadOfHeap = 0.25
	// shortPath, in characters, fits a path on one line of a terminal.
	shortPath = 70
)

func (r *Result) findLead() *Holder {
	if r.leaks() {
		return r.Findings[0].holder
	}
	if top := largest(r.Holders, retained); top != nil && top.Bytes > 0 {
		return top.descend(retained, max(leadShare, min(chainShare, leadOfHeap/r.ofHeap(top.Bytes))))
	}
	return nil
}

func (r *Result) leaks() bool { return len(r.Findings) > 0 && r.Findings[0].isLeak() }

func (f Finding) isLeak() bool { return f.Rule == growthRule || f.Rule == goroutineRule }

// headline is the answer, in a sentence or two.
func (r *Result) headline() string {
	h, within := r.lead, "since the base"
	if interval := r.Summary.Interval; interval != nil {
		within = "in " + units.Seconds(interval.Value)
	}
	switch {
	case r.leaks() && r.Findings[0].Rule == goroutineRule:
		if f := r.Findings[0]; f.evidence == "" {
			return fmt.Sprintf("The goroutines in %s grew by %v %s, stacks included.", shorten(h.Name), f.Bytes, within)
		}
		return fmt.Sprintf("The goroutines in %s went from %s to %s %s.", shorten(h.Name),
			units.Count(int64(h.goroutinesBefore().Count)), units.Count(int64(h.Goroutines.Count)), within)
	case r.leaks():
		return fmt.Sprintf("%s grew by %v %s.", h.Path, *h.Growth, within)
	case r.base != nil && r.large(r.growth()-r.poolGrowth()):
		return fmt.Sprintf("The heap grew by %v %s, but no single holder explains it.", r.growth(), within)
	case r.base != nil && r.poolGrowth() >= leastGrowth:
		return fmt.Sprintf("Only pools grew %s, by %v. They fill and empty with the load.",
			within, r.poolGrowth())
	case r.base != nil && len(growers(r.Holders)) > 0:
		return fmt.Sprintf("Nothing grew %s: memory only moved between holders.", within)
	case r.base != nil && r.growth() >= leastGrowth:
		return fmt.Sprintf("It is too soon to tell: the heap gained %v %s, which is under %s of it.",
			r.growth(), within, units.Percent(leastGrowthShare))
	case r.base != nil:
		return fmt.Sprintf("Nothing grew %s: no holder gained %v and %s of its size.",
			within, leastGrowth, units.Percent(leastGrowthShare))
	case h == nil:
		return fmt.Sprintf("The live heap is %v, and has no holder to name.", r.totals.Live.Bytes)
	}
	holds := fmt.Sprintf("%s holds %v, %s of the live heap.", h.Path, h.Bytes, units.Percent(r.ofHeap(h.Bytes)))
	if r.ofHeap(h.top().Bytes) < leadOfHeap {
		return "The heap is spread over many holders. " + holds
	}
	return holds
}

// large reports whether a change of the whole heap is more than its usual swing.
func (r *Result) large(change units.Bytes) bool {
	return change >= leastGrowth && r.ofHeap(change) >= leastGrowthShare
}

func (r *Result) poolGrowth() (sum units.Bytes) {
	for _, h := range r.Holders {
		sum += h.poolGrowth
	}
	return sum
}
