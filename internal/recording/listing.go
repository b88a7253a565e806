package recording

import (
	"cmp"
	"time"
)

// A HeapListing is what pprof -top prints of a heap profile: one measure, by function,
// without stacks. Its values are bytes or objects, as the measure says.
type HeapListing struct {
	Measure Measure
	// Total is of the whole profile, and may be out by Rounding. In a difference it is no size.
	Total, Rounding float64
	Rows            []ListingRow
	// Unlisted is the most that a function without a row can have by itself.
	Unlisted float64
}

// A ListingRow is what a function has by itself, and together with all that it calls.
type ListingRow struct {
	// Frame has the function, the file or the line, or several, as pprof was asked.
	Frame     *Frame
	Flat, Cum float64
}

// A Measure is what a listing counts, by pprof's name for it.
type Measure string

// The measures of a heap profile.
const (
	InUseBytes       Measure = "inuse_space"
	InUseObjects     Measure = "inuse_objects"
	AllocatedBytes   Measure = "alloc_space"
	AllocatedObjects Measure = "alloc_objects"
	// SomeBytes are in use or allocated: the listing does not say which.
	SomeBytes Measure = "space"
)

// A CPUListing is what pprof -top shows of a CPU profile. Its rows overlap and
// most are left out, so it gives only bounds.
type CPUListing struct{ Marking, MemoryManagement Bounds }

// Bounds are the least and the most that a time can be.
type Bounds struct{ Least, Most time.Duration }

func (b Bounds) within(other Bounds) Bounds {
	least := max(b.Least, other.Least)
	return Bounds{least, max(least, min(b.Most, other.Most))}
}

// SameAs reports whether one of two is a listing, and both are of the same profile.
func (p *CPUProfile) SameAs(other *CPUProfile) bool {
	const rounding = 10 * time.Millisecond
	return (p.Listing != nil || other.Listing != nil) && (p.Total-other.Total).Abs() <= rounding
}

// Better is the longer of two profiles, either of which may be nil. Of the same one it is the
// profile itself, or else what both listings show, as from top and top -cum.
func (p *CPUProfile) Better(other *CPUProfile) *CPUProfile {
	switch {
	case p == nil || other == nil:
		return cmp.Or(p, other)
	case !p.SameAs(other) && other.Total > p.Total, p.SameAs(other) && other.Listing == nil:
		return other
	case !p.SameAs(other) || p.Listing == nil:
		return p
	}
	both := *p
	both.Listing = &CPUListing{
		p.Listing.Marking.within(other.Listing.Marking),
		p.Listing.MemoryManagement.within(other.Listing.MemoryManagement),
	}
	return &both
}
