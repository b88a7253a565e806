// Package sites says which lines of a program allocate its memory, hold it,
// and make it grow, from its heap profiles, and where its goroutines wait.
package sites

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/blame"
	"github.com/gctriage/gctriage/internal/sites/srcfile"
)

// Lists are a process's sites, largest first. A nil list is unknown.
type Lists struct {
	Sites   []Site // by bytes allocated
	Largest []Site // by live bytes; each is a whole function, under its largest line
	Holders []Site // by live objects
	Grown   []Site // by growth in live bytes
	// InUse is the live heap in the last snapshot, of which Largest has its shares.
	InUse *quantity.Quantity
	// Caller is the user's function that has the most together with all that it calls. It is
	// set only for a listing of pprof whose rows say little by themselves.
	Caller *Site
	// Goroutines is nil without a profile of them.
	Goroutines *Goroutines
	// Stacks are the samples behind Sites, with only Allocated set, and Owner
	// tells which of their frames are the user's.
	Stacks []recording.HeapSample
	Owner  *blame.Owner
}

// A Result is all that a recording's profiles show. What they do not is nil.
type Result struct {
	Lists
	// Allocations is the window that Sites cover.
	Allocations *Allocations
	// Objects is how many are live in the last snapshot.
	Objects *quantity.Quantity
	Growth  *Growth
	// LargestPassing is the largest object that has come and gone since the process began.
	LargestPassing *units.Bytes
	// MissingFile is one of the sites' files, where the source tree has none of them.
	MissingFile string
	// Notes say how the profiles were read, where that is not plain.
	Notes []string
}

// Find ranks the sites of a recording. tree may be nil; with one, sites get
// the text of their lines.
func Find(rec *recording.Recording, tree *srcfile.Tree) (r Result) {
	if len(rec.Heaps) == 0 && len(rec.Goroutines) == 0 {
		return r
	}
	modules := []string{tree.Module()}
	for i := range rec.Scrapes {
		modules = append(modules, rec.Scrapes[i].MainModule)
	}
	var samples []recording.HeapSample
	for i := range rec.Heaps {
		samples = append(samples, rec.Heaps[i].Samples...)
	}
	for _, p := range rec.Goroutines {
		for _, s := range p.Samples {
			samples = append(samples, recording.HeapSample{Stack: s.Stack})
		}
	}
	r.Owner = blame.NewOwner(samples, modules...)
	r.Goroutines = findGoroutines(rec.Goroutines, r.Owner)

	delta, snapshots := r.sortHeaps(rec.Heaps)
	r.Allocations = chooseAllocations(delta, slices.Clone(snapshots))
	if a := r.Allocations; a != nil && a.Program > 0 {
		r.Sites, r.Stacks = rank(charge(r.Owner, a.profile, a.base, allocated), byBytes, 1), a.stacks()
	}
	snapshots = slices.DeleteFunc(snapshots, func(p *recording.HeapProfile) bool { return !p.HasInUse || len(p.Samples) == 0 })
	if len(snapshots) > 0 {
		r.findHolders(snapshots[len(snapshots)-1])
	}
	r.findGrowth(delta, snapshots)
	r.readListings(rec.Heaps)
	r.timeGrowth()
	if tree != nil {
		r.quote(tree)
	}
	return r
}

func (r *Result) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// mostBeforeCycle is well above the heap at which a first cycle runs, unless GOGC is off.
const mostBeforeCycle = 64 * units.MiB

// findHolders ranks what is live in the last snapshot.
func (r *Result) findHolders(last *recording.HeapProfile) {
	holders := charge(r.Owner, last, nil, inUse)
	total := sum(holders)
	r.Largest, r.Holders = rank(byFunction(holders), byBytes, 1), rank(holders, byObjects, 1)
	if total.Bytes > 0 {
		r.InUse = new(Sampled(total.Bytes, last.Rate))
		// A sample of a small object stands for thousands, so counts are rougher.
		r.Objects = new(quantity.Roughly(float64(total.Objects), 2*r.InUse.High/r.InUse.Value-1, FromProfile))
	}
	if last.HasAllocated && total.Bytes > mostBeforeCycle && len(charge(r.Owner, last, nil, freed)) == 0 {
		r.note("Nothing in the heap profile was ever freed. If no collection had run, as with GOGC=off, " +
			"what it shows as live includes all garbage. /debug/pprof/heap?gc=1 runs one first.")
	}
	if last.HasAllocated {
		r.LargestPassing = new(largestPassing(last))
	}
}

// FromProfile is the origin of a heap profile's figures.
const FromProfile = "heap profile"

// Sampled gives a heap profile's bytes two standard deviations either way.
func Sampled(size, rate units.Bytes) quantity.Quantity {
	return quantity.Around(float64(size), 2*math.Sqrt(float64(size)*float64(rate)), FromProfile)
}

// longestLine keeps generated code from filling the report.
const longestLine = 300

// quote gives each site the text of its line.
func (r *Result) quote(tree *srcfile.Tree) {
	found := false
	for _, list := range [][]Site{r.Sites, r.Largest, r.Holders, r.Grown} {
		for i := range list {
			site := &list[i]
			text, ok := tree.Line(site.Function, site.File, site.Line)
			site.Source, found = fmt.Sprintf("%.*s", longestLine, text), found || ok
			r.MissingFile = cmp.Or(r.MissingFile, site.File)
		}
	}
	if found {
		r.MissingFile = ""
	}
}
