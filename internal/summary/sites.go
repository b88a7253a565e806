package summary

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/blame"
	"github.com/gctriage/gctriage/internal/sites/srcfile"
)

// maxSites bounds each list. Shares are of all sites, listed or not.
const maxSites = 100

// Profiles is what only heap profiles show. A nil list is unknown.
type Profiles struct {
	Sites   []Site // by bytes allocated
	Holders []Site // by live objects
	Grown   []Site // by growth in live bytes
	// Stacks are the samples behind Sites, with only Allocated set, and Owner
	// tells which of their frames are the user's.
	Stacks []recording.HeapSample
	Owner  *blame.Owner
}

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

func (s *Summary) addSites(rec *recording.Recording, allocs *allocations, opts Options) error {
	var tree *srcfile.Tree
	if opts.SourceDir != "" {
		var err error
		if tree, err = srcfile.Open(opts.SourceDir); err != nil {
			return fmt.Errorf("--src: %w", err)
		}
	}
	if len(rec.Heaps) == 0 {
		return nil
	}
	modules := []string{tree.Module()}
	for i := range rec.Scrapes {
		modules = append(modules, rec.Scrapes[i].MainModule)
	}
	var samples []recording.HeapSample
	for i := range rec.Heaps {
		samples = append(samples, rec.Heaps[i].Samples...)
	}
	owner := blame.NewOwner(samples, modules...)
	if allocs != nil {
		s.addAllocating(owner, allocs)
		s.noteAllocations(allocs, rec.Scrapes)
	}
	s.addHolding(owner, rec.Heaps)
	if tree != nil {
		s.addSourceLines(tree, opts.SourceDir)
	}
	return nil
}

func (s *Summary) addAllocating(owner *blame.Owner, a *allocations) {
	if a.total.Bytes == 0 {
		return
	}
	s.fill(ProfileAllocated, sampled(float64(a.total.Bytes), a.rate))
	s.fill(ProfilerAllocated, sampled(float64(a.profiler.Bytes), a.rate))
	allocated := func(sample *recording.HeapSample) recording.Amount { return sample.Allocated }
	s.Sites = rank(charge(owner, a.profile, a.base, allocated), byBytes, 1)
	s.Stacks, s.Owner = a.stacks(), owner
	if !s.Has(Allocated, Requests) {
		return
	}
	// The profile's window need not be that of the requests, but its mix holds.
	scale := s.Value(Allocated) / max(float64(a.total.Bytes), 1) / s.Value(Requests)
	if s.values[Allocated].From != fromHeapProfile {
		scale *= float64(a.total.Bytes) / a.bytes()
	}
	for i := range s.Sites {
		site := &s.Sites[i]
		site.BytesPerRequest, site.ObjectsPerRequest = new(float64(site.Bytes)*scale), new(float64(site.Objects)*scale)
	}
}

func (s *Summary) addHolding(owner *blame.Owner, heaps []recording.HeapProfile) {
	inUse := func(sample *recording.HeapSample) recording.Amount { return sample.InUse }
	delta, snapshots := splitHeaps(heaps)
	snapshots = slices.DeleteFunc(snapshots, func(p *recording.HeapProfile) bool { return !p.HasInUse || len(p.Samples) == 0 })
	// One sample more or less at a site is chance.
	grown := func(after, before *recording.HeapProfile) []Site {
		return rank(charge(owner, after, before, inUse), byBytes, 2.5*float64(after.Rate))
	}
	if delta != nil && delta.HasInUse && len(delta.Samples) > 0 {
		s.Grown = grown(delta, nil)
	}
	if len(snapshots) == 0 {
		return
	}
	last := snapshots[len(snapshots)-1]
	if len(snapshots) > 1 && newAllocations(last, snapshots[0]).total.Bytes >= last.Rate {
		s.Grown = grown(last, snapshots[0])
	}
	sites := charge(owner, last, nil, inUse)
	var total recording.Amount
	for _, site := range sites {
		total = total.Plus(recording.Amount{Bytes: site.Bytes, Objects: site.Objects})
	}
	s.Holders = rank(sites, byObjects, 1)
	if total.Bytes > 0 {
		live := sampled(float64(total.Bytes), last.Rate)
		s.fill(LiveHeap, live)
		// A sample of a small object stands for thousands, so counts are rougher.
		s.fill(HeapObjects, quantity.Roughly(float64(total.Objects), 2*live.High/live.Value-1, fromHeapProfile))
	}
}

// charge sums one column of a profile by site, less that of a base profile,
// which may be nil.
func charge(owner *blame.Owner, profile, base *recording.HeapProfile, column func(*recording.HeapSample) recording.Amount) []Site {
	// A closure or a generic function has several names, but a line has one place.
	type place struct {
		file string
		line int
	}
	type call struct {
		site   int
		callee string
	}
	var sites []Site
	index, through := map[place]int{}, map[call]units.Bytes{}
	add := func(p *recording.HeapProfile, sign int64) {
		for i := range p.Samples {
			stack, amount := p.Samples[i].Stack, column(&p.Samples[i])
			if amount == (recording.Amount{}) || blame.IsProfiler(stack) {
				continue
			}
			frame, callee := &recording.Frame{Function: "(unknown)"}, ""
			if at := owner.Charge(stack); at >= 0 {
				frame, callee = stack[at], blame.Callee(stack, at)
			}
			where := place{cmp.Or(frame.File, frame.Function), frame.Line}
			n, seen := index[where]
			if !seen {
				n, index[where] = len(sites), len(sites)
				sites = append(sites, Site{Function: frame.Function, File: frame.File, Line: frame.Line, Library: !owner.Own(frame)})
			}
			sites[n].Bytes += units.Bytes(sign) * amount.Bytes
			sites[n].Objects += sign * amount.Objects
			through[call{n, callee}] += units.Bytes(sign) * amount.Bytes
		}
	}
	add(profile, 1)
	if base != nil {
		add(base, -1)
	}
	for c, bytes := range through {
		site := &sites[c.site]
		if best := through[call{c.site, site.Callee}]; bytes > best || bytes == best && c.callee < site.Callee {
			site.Callee = c.callee
		}
	}
	return sites
}

func byBytes(site *Site) float64   { return float64(site.Bytes) }
func byObjects(site *Site) float64 { return float64(site.Objects) }

// rank keeps the largest sites that reach least, and gives them their shares.
func rank(sites []Site, measure func(*Site) float64, least float64) []Site {
	ranked, total := []Site{}, 0.0
	for i := range sites {
		if size := measure(&sites[i]); size >= max(least, 1) {
			ranked, total = append(ranked, sites[i]), total+size
		}
	}
	slices.SortFunc(ranked, func(a, b Site) int {
		return cmp.Or(cmp.Compare(measure(&b), measure(&a)), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Function, b.Function))
	})
	ranked = ranked[:min(len(ranked), maxSites)]
	for i := range ranked {
		ranked[i].Share = measure(&ranked[i]) / total
		ranked[i].Objects = max(0, ranked[i].Objects)
	}
	return ranked
}

func (s *Summary) addSourceLines(tree *srcfile.Tree, dir string) {
	const longestLine = 300
	found, missing := false, ""
	for _, sites := range [][]Site{s.Sites, s.Holders, s.Grown} {
		for i := range sites {
			site := &sites[i]
			text, ok := tree.Line(site.Function, site.File, site.Line)
			site.Source, found = fmt.Sprintf("%.*s", longestLine, text), found || ok
			if !ok {
				missing = cmp.Or(missing, site.File)
			}
		}
	}
	if !found && missing != "" {
		s.note("None of the sites' files, such as %s, is under %s. Give --src the root of the source that was built.", missing, dir)
	}
}
