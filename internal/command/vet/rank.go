package vet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gctriage/gctriage/analyzers"
	"github.com/gctriage/gctriage/internal/base/units"
)

// A collection of pointers is reported once its records are this much of the
// live heap. One sample stands for 512 KiB, so less than a few is noise.
const (
	largeShare   = 0.05
	largeBytes   = 2 * units.MiB
	largeObjects = 10_000
)

// A ranking measures findings against a matched profile.
type ranking struct {
	*matcher
	workspace *workspace
	profile   *Profile
	by        Measure
}

// rank keeps the findings that the profile shows to be hot, adds the hot lines
// that have none, and sorts them.
func (w *workspace) rank(ctx context.Context, r *Report, s *survey, opts Options) {
	k := ranking{w.match(opts.Profile, s.outlines), w, opts.Profile, cmp.Or(opts.Sort, ByBytes)}
	if !opts.Profile.hasAllocated {
		k.by = ByLive
	}
	stale := k.noteStale(r)
	if problem := k.unusable(); problem != "" {
		r.Notes = append(r.Notes, problem+" The findings are not ranked.")
		r.Findings = slices.DeleteFunc(r.Findings, func(f *Finding) bool { return f.record != "" && !opts.LongLived })
		return
	}
	r.Profile = &Coverage{Sort: k.by, Total: k.total.by(k.by), PackagesShare: k.share(k.matched), MinShare: opts.MinShare, Stale: stale}

	large := k.largeCollections(r.Findings)
	explained := map[Line]bool{}
	var shown []*Finding
	for _, f := range r.Findings {
		k.measure(f)
		switch {
		case f.record != "":
			if large[f] || opts.LongLived {
				shown = append(shown, f)
			}
		case *f.Share >= opts.MinShare:
			shown = append(shown, f)
			for _, line := range f.lines {
				explained[line] = true
			}
		default:
			r.Profile.Hidden++
		}
	}
	var hot []*site
	for line, s := range k.sites {
		if share := k.share(s.cost); share > 0 && share >= opts.MinShare && (!explained[line] || s.lost) {
			hot = append(hot, s)
		}
	}
	hotLines, notes := w.hotLines(ctx, hot, k.outlines, k.by)
	for _, f := range hotLines {
		k.measure(f)
	}
	r.Notes, r.Findings = append(r.Notes, notes...), append(shown, hotLines...)
	slices.SortFunc(r.Findings, func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(*b.Share, *a.Share), bySourceOrder(a, b))
	})
	var covered, fixable []Line
	for _, f := range r.Findings {
		covered = append(covered, f.lines...)
		if f.Fixable && !slices.Contains(stale, f.File) {
			fixable = append(fixable, f.lines...)
		}
	}
	r.Profile.FindingsShare, r.Profile.fixableShare = k.share(k.costOf(covered)), k.share(k.costOf(fixable))
}

// noteStale returns the files that no longer match the profile, and says so in the
// report.
func (k ranking) noteStale(r *Report) []string {
	const shown = 5
	stale := []string{}
	for _, path := range slices.Sorted(maps.Keys(k.stale)) {
		stale = append(stale, k.workspace.display(path))
	}
	if len(stale) > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("The source does not match the profile in %s, so figures there may be on the wrong lines. "+
			"Check out the revision that was profiled, or take a new profile.", units.Some(stale, shown)))
	}
	return stale
}

// unusable says why the profile can rank nothing, if so.
func (k ranking) unusable() string {
	switch {
	case k.by == ByLive && !k.profile.hasInUse:
		return "The profile does not say what is live; use one from /debug/pprof/heap, without ?seconds."
	case k.total.by(k.by) <= 0:
		return "The profile is empty: it is updated only when a collection ends, so take a longer one."
	case k.matched.by(k.by) <= 0:
		return "The source does not match the profile: none of its allocations are in these packages. " +
			"Is it from another program?"
	}
	return ""
}

func (k ranking) share(c cost) float64 { return float64(c.by(k.by)) / float64(k.total.by(k.by)) }

// sitesOf returns the site of each of the lines, once.
func (k ranking) sitesOf(lines []Line) map[*site]bool {
	sites := map[*site]bool{}
	for _, line := range lines {
		if s := k.sites[line]; s != nil {
			sites[s] = true
		}
	}
	return sites
}

func (k ranking) costOf(lines []Line) (sum cost) {
	for s := range k.sitesOf(lines) {
		sum = sum.plus(s.cost)
	}
	return sum
}

// measure gives a finding the figures of its lines. Those that the profile lacks stay
// nil.
func (k ranking) measure(f *Finding) {
	sum := k.costOf(f.lines)
	f.Share = new(k.share(sum))
	if k.profile.hasAllocated {
		f.Bytes, f.Objects = &sum.allocated.Bytes, &sum.allocated.Objects
	}
	if k.profile.hasInUse {
		f.LiveBytes, f.LiveObjects = &sum.inUse.Bytes, &sum.inUse.Objects
	}
	callees := map[string]cost{}
	for s := range k.sitesOf(f.lines) {
		for name, c := range s.callees {
			callees[name] = callees[name].plus(c)
		}
	}
	f.Callees = topCallees(callees, k.by)
}

// topCallees returns up to three, largest first.
func topCallees(callees map[string]cost, by Measure) (top []Callee) {
	var total int64
	for _, c := range callees {
		total += c.by(by)
	}
	for name, c := range callees {
		if c.by(by) > 0 {
			top = append(top, Callee{name, float64(c.by(by)) / float64(total)})
		}
	}
	slices.SortFunc(top, func(a, b Callee) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Function, b.Function))
	})
	return top[:min(3, len(top))]
}

// largeCollections gives each collection of pointers the lines that make its
// records, and returns those that hold much of the live heap.
func (k ranking) largeCollections(findings []*Finding) map[*Finding]bool {
	makers := map[string][]Line{}
	for line, s := range k.sites {
		if facts := s.outline.lines[s.line]; facts != nil && s.inUse.Bytes > 0 {
			for _, record := range facts.records {
				makers[record] = append(makers[record], line)
			}
		}
	}
	// A profile does not say what holds a record. Where one collection of a
	// type is itself seen to take memory, the others are left out.
	evident, someEvident := map[*Finding]bool{}, map[string]bool{}
	for _, f := range findings {
		if f.Rule == analyzers.PointerHeavy.Name && k.costOf(f.lines).inUse.Bytes > 0 {
			evident[f], someEvident[f.record] = true, true
		}
	}
	large := map[*Finding]bool{}
	for _, f := range findings {
		if f.Rule != analyzers.PointerHeavy.Name || someEvident[f.record] && !evident[f] {
			continue
		}
		slices.SortFunc(makers[f.record], func(a, b Line) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
		for _, line := range makers[f.record] {
			if !slices.Contains(f.lines, line) {
				f.lines, f.Also = append(f.lines, line), append(f.Also, Line{k.workspace.display(line.File), line.Line})
			}
		}
		live := k.costOf(f.lines).inUse
		large[f] = live.Bytes >= largeBytes && live.Objects >= largeObjects && float64(live.Bytes) >= largeShare*float64(k.total.inUse.Bytes)
	}
	return large
}
