// Package sites says which lines of a program allocate its memory, hold it,
// and make it grow, from its heap profiles.
package sites

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/blame"
	"github.com/gctriage/gctriage/internal/sites/srcfile"
)

// A Site is a line of the user's own code, with the memory charged to it.
type Site struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	// Callee is the library function through which the line allocates most; empty
	// where it mostly allocates by itself.
	Callee  string      `json:"callee,omitempty"`
	Bytes   units.Bytes `json:"bytes"`
	Objects int64       `json:"objects"`
	// Share is of the measure by which its list is sorted.
	Share             float64  `json:"share"`
	BytesPerRequest   *float64 `json:"bytes_per_request,omitempty"`
	ObjectsPerRequest *float64 `json:"objects_per_request,omitempty"`
	// Library says that the line is not the user's: none of theirs was on the stack.
	Library     bool   `json:"library,omitempty"`
	Source      string `json:"source,omitempty"`      // the line's text, under --src
	Explanation string `json:"explanation,omitempty"` // why it allocates, under --src
}

// Lists are a process's sites, largest first. A nil list is unknown.
type Lists struct {
	Sites   []Site // by bytes allocated
	Holders []Site // by live objects
	Grown   []Site // by growth in live bytes
	// Stacks are the samples behind Sites, with only Allocated set, and Owner
	// tells which of their frames are the user's.
	Stacks []recording.HeapSample
	Owner  *blame.Owner
}

// A Result is all that a recording's heap profiles show. What they do not is nil.
type Result struct {
	Lists
	// Allocations is the window that Sites cover.
	Allocations *Allocations
	// InUse is the live heap in the last snapshot, sampled every InUseRate bytes.
	InUse     *recording.Amount
	InUseRate units.Bytes
	// MissingFile is one of the sites' files, where the source tree has none of them.
	MissingFile string
}

// Find ranks the sites of a recording. tree may be nil; with one, sites get
// the text of their lines.
func Find(rec *recording.Recording, tree *srcfile.Tree) (r Result) {
	if len(rec.Heaps) == 0 {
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
	r.Owner = blame.NewOwner(samples, modules...)

	delta, snapshots := splitHeaps(rec.Heaps)
	r.Allocations = chooseAllocations(delta, slices.Clone(snapshots))
	if a := r.Allocations; a != nil && a.Program > 0 {
		r.Sites, r.Stacks = rank(charge(r.Owner, a.profile, a.base, allocated), byBytes, 1), a.stacks()
	}
	r.findHolders(delta, snapshots)
	if tree != nil {
		r.quote(tree)
	}
	return r
}

// leastGrowth is in samples: one or two more or fewer at a site are chance.
const leastGrowth = 2.5

// findHolders ranks what is live in the last snapshot, and what grew since the first.
func (r *Result) findHolders(delta *recording.HeapProfile, snapshots []*recording.HeapProfile) {
	empty := func(p *recording.HeapProfile) bool { return p == nil || !p.HasInUse || len(p.Samples) == 0 }
	grown := func(after, before *recording.HeapProfile) []Site {
		return rank(charge(r.Owner, after, before, inUse), byBytes, leastGrowth*float64(after.Rate))
	}
	if !empty(delta) {
		r.Grown = grown(delta, nil)
	}
	if snapshots = slices.DeleteFunc(snapshots, empty); len(snapshots) == 0 {
		return
	}
	first, last := snapshots[0], snapshots[len(snapshots)-1]
	// Without a cycle between them, two snapshots are the same one.
	if first != last && newAllocations(last, first).Program >= last.Rate {
		r.Grown = grown(last, first)
	}
	holders := charge(r.Owner, last, nil, inUse)
	var total recording.Amount
	for _, site := range holders {
		total = total.Plus(recording.Amount{Bytes: site.Bytes, Objects: site.Objects})
	}
	r.Holders = rank(holders, byObjects, 1)
	if total.Bytes > 0 {
		r.InUse, r.InUseRate = &total, last.Rate
	}
}

// longestLine keeps generated code from filling the report.
const longestLine = 300

// quote gives each site the text of its line.
func (r *Result) quote(tree *srcfile.Tree) {
	found := false
	for _, list := range [][]Site{r.Sites, r.Holders, r.Grown} {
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
