package sites

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/blame"
)

// FromListing is the origin of the figures in the text of pprof -top.
const FromListing = "pprof listing"

// readListings takes from the text of pprof -top what no whole profile has given.
func (r *Result) readListings(heaps []recording.HeapProfile) {
	sizes, changes := map[recording.Measure][]*recording.HeapProfile{}, map[recording.Measure]*recording.HeapProfile{}
	for _, p := range distinctListings(heaps) {
		if m := p.Listing.Measure; p.IsDelta() && m != recording.AllocatedBytes {
			changes[m] = p
		} else {
			sizes[m] = append(sizes[m], p)
		}
	}
	if len(sizes)+len(changes) == 0 || r.Largest != nil && r.Sites != nil {
		return
	}
	if all := sizes[recording.InUseBytes]; all != nil && r.Largest == nil {
		r.listLargest(all[len(all)-1])
		r.listGrowth(all)
	}
	if all := sizes[recording.InUseObjects]; all != nil && r.Holders == nil {
		l := all[len(all)-1].Listing
		const sampling = 1.2 // a listing does not show how many samples the objects are
		r.Holders, r.Objects = r.listed(l, l.Total), new(quantity.Roughly(l.Total, sampling, FromListing))
	}
	if all := sizes[recording.AllocatedBytes]; all != nil && r.Sites == nil {
		r.listAllocations(all[len(all)-1])
	}
	if p := changes[recording.InUseBytes]; p != nil && r.Growth == nil {
		r.listChange(p)
	}
	r.noteOthers(sizes, changes)
	r.note("A listing of pprof has no stacks, so it cannot show which of your lines calls a library. " +
		"Give the profile itself: the file that pprof read, or curl -o heap.pb.gz HOST/debug/pprof/heap.")
}

// distinctListings are oldest first. Those of one profile, as from top and top -cum, become one.
func distinctListings(heaps []recording.HeapProfile) (all []*recording.HeapProfile) {
	for _, p := range heaps {
		if p.Listing == nil {
			continue
		}
		if n := len(all); n > 0 && sameProfile(all[n-1], &p) {
			all[n-1].Listing = joined(all[n-1].Listing, p.Listing)
		} else {
			all = append(all, &p)
		}
	}
	sortByTime(all)
	return all
}

func sameProfile(a, b *recording.HeapProfile) bool {
	x, y := a.Listing, b.Listing
	return (x.Measure == y.Measure || y.Measure == recording.SomeBytes) && a.IsDelta() == b.IsDelta() &&
		(b.Taken.IsZero() || a.Taken.Equal(b.Taken)) && math.Abs(x.Total-y.Total) <= x.Rounding+y.Rounding
}

// joined adds the rows that the first lacks, if both go by the same things.
func joined(a, b *recording.HeapListing) *recording.HeapListing {
	both, seen := *a, map[recording.Frame]bool{}
	if len(a.Rows) > 0 && !sameGranularity(a, b) || len(a.Rows) > maxSites {
		return a
	}
	for _, row := range a.Rows {
		seen[*row.Frame] = true
	}
	both.Rows = slices.Concat(a.Rows,
		slices.DeleteFunc(slices.Clone(b.Rows), func(row recording.ListingRow) bool { return seen[*row.Frame] }))
	both.Unlisted = min(a.Unlisted, b.Unlisted)
	return &both
}

func sameGranularity(a, b *recording.HeapListing) bool {
	has := func(l *recording.HeapListing) [3]bool {
		f := l.Rows[0].Frame
		return [3]bool{f.Function != "", f.File != "", f.Line > 0}
	}
	return len(a.Rows) > 0 && len(b.Rows) > 0 && has(a) == has(b)
}

// rowSites gives each row's own amount, as bytes or as objects.
func (r *Result) rowSites(l *recording.HeapListing, amount func(recording.ListingRow) float64) (sites []Site) {
	for _, row := range l.Rows {
		f := row.Frame
		site := Site{Function: f.Function, File: f.File, Line: f.Line, Library: f.Function != "" && !r.Owner.Own(f)}
		if l.Measure == recording.InUseObjects || l.Measure == recording.AllocatedObjects {
			site.Objects, site.Unsized = int64(amount(row)), true
		} else {
			site.Bytes, site.Uncounted = units.Bytes(amount(row)), true
		}
		sites = append(sites, site)
	}
	return sites
}

func flat(row recording.ListingRow) float64 { return row.Flat }
func cum(row recording.ListingRow) float64  { return row.Cum }

// byAmount is for the rows of a listing, which have bytes or objects.
func byAmount(site *Site) float64 { return byBytes(site) + byObjects(site) }

// rankOf gives shares of a total, as the rows are only a part of it.
func rankOf(sites []Site, total float64) []Site {
	ranked := rank(sites, byAmount, 1)
	for i := range ranked {
		ranked[i].Share = min(ranked[i].Share, byAmount(&ranked[i])/max(1, total))
	}
	return ranked
}

func (r *Result) listed(l *recording.HeapListing, total float64) []Site {
	return rankOf(r.rowSites(l, flat), total)
}

func (r *Result) listLargest(p *recording.HeapProfile) {
	l := p.Listing
	sampled := Sampled(units.Bytes(l.Total), p.Rate)
	r.InUse = new(quantity.Around(l.Total, sampled.High-sampled.Value+l.Rounding, FromListing))
	r.Largest = rankOf(byFunction(r.rowSites(l, flat)), l.Total)
	// Where the top row is a library's or is missing, the cumulative column may name its caller.
	if len(r.Largest) > 0 && !r.Largest[0].Library && float64(r.Largest[0].Bytes) >= l.Unlisted {
		return
	}
	for _, site := range rank(r.rowSites(l, cum), byBytes, 1) {
		const most = 0.5
		site.Share = min(1, float64(site.Bytes)/l.Total)
		if !site.Library && site.Function != "main.main" && (r.Caller == nil || site.Share >= most) {
			r.Caller = &site
		}
	}
	if c := r.Caller; c != nil && len(r.Largest) > 0 && c.Bytes < r.Largest[0].Bytes {
		r.Caller = nil
	}
}

func (r *Result) listAllocations(p *recording.HeapProfile) {
	total := p.Listing.Total
	if p.Subtracted { // the total may be that of the base
		total = max(0, netChange(p.Listing))
	}
	r.Sites = r.listed(p.Listing, total)
	r.Allocations = &Allocations{Program: units.Bytes(total), Length: p.Window, Rate: p.Rate, profile: p}
}

func netChange(l *recording.HeapListing) (net float64) {
	for _, row := range l.Rows {
		net += row.Flat
	}
	return net
}

// listGrowth compares the totals. A row that the first listing lacks had as much as it could have.
func (r *Result) listGrowth(all []*recording.HeapProfile) {
	if len(all) < 2 || r.Growth != nil {
		return
	}
	first, last := all[0].Listing, all[len(all)-1].Listing
	r.Growth = &Growth{}
	for _, p := range all {
		r.Growth.Levels = append(r.Growth.Levels, Level{p.Taken, units.Bytes(p.Listing.Total)})
	}
	r.note("The listings are assumed to be of one run of one process, in the order of their times or else as given. " +
		"If they are not, their difference is not growth.")
	if !sameGranularity(first, last) {
		return
	}
	before := map[recording.Frame]float64{}
	for _, row := range first.Rows {
		before[*row.Frame] = row.Flat
	}
	changes := r.rowSites(last, func(row recording.ListingRow) float64 {
		old, listed := before[*row.Frame]
		if !listed {
			old = first.Unlisted
		}
		if row.Flat-old < clearOfSampling*math.Sqrt(max(0, row.Flat+old)*float64(all[0].Rate)) {
			return 0
		}
		return row.Flat - old
	})
	r.Grown = rankOf(changes, last.Total-first.Total)
}

// listChange reads a difference. Its rows are not all, so they can show a rise, but never rule one out.
func (r *Result) listChange(p *recording.HeapProfile) {
	net := units.Bytes(netChange(p.Listing))
	r.Grown = r.listed(p.Listing, float64(net))
	way := "add up to a rise"
	if net < 0 {
		way = "add up to a fall"
	}
	r.note("The listing is a difference of two profiles, and its rows %s of %v. "+
		"That is growth only if both are of one run.", way, max(net, -net))
	if net >= LeastRise {
		r.Growth = &Growth{Levels: []Level{{p.Taken.Add(-p.Window), 0}, {p.Taken, net}}}
	}
}

// noteOthers tells of the listings that do not give the live heap, or fit no list.
func (r *Result) noteOthers(sizes map[recording.Measure][]*recording.HeapProfile,
	changes map[recording.Measure]*recording.HeapProfile,
) {
	last := func(m recording.Measure) *recording.HeapListing { return sizes[m][len(sizes[m])-1].Listing }
	if sizes[recording.SomeBytes] != nil {
		l := last(recording.SomeBytes)
		r.note("The listing has %v%s. Nothing says whether that is in use, or all that was ever allocated. "+
			"Put pprof's line \"Type: inuse_space\" or \"Type: alloc_space\" above it.",
			units.Bytes(l.Total), r.leaders(l))
	}
	if sizes[recording.AllocatedObjects] != nil {
		l := last(recording.AllocatedObjects)
		r.note("The listing has %s allocated%s.", units.Plural(int(l.Total), "object"), r.leaders(l))
	}
	for _, m := range []recording.Measure{recording.SomeBytes, recording.InUseObjects, recording.AllocatedObjects} {
		if p := changes[m]; p != nil {
			r.note("A listing is a difference of two profiles%s. Only one of inuse_space shows whether the heap grew.",
				r.leaders(p.Listing))
		}
	}
	if r.InUse == nil && len(sizes) > 0 && sizes[recording.SomeBytes] == nil {
		r.note("For the bytes that are in use, list the profile with -sample_index=inuse_space.")
	}
}

// leaders names the first rows, as the end of a sentence.
func (r *Result) leaders(l *recording.HeapListing) string {
	const named = 3
	var names []string
	sites := r.listed(l, l.Total)
	for _, site := range sites[:min(named, len(sites))] {
		names = append(names, cmp.Or(blame.ShortName(site.Function), site.Place())+" ("+units.Percent(site.Share)+")")
	}
	if names == nil {
		return ""
	}
	return ", led by " + strings.Join(names, ", ")
}
