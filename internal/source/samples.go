package source

import (
	"cmp"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
)

// addSamples gives a group's profiles and traces to its processes. They name none, so
// where there are several and neither time nor path tells, they stand on their own.
func addSamples(g *group, all []*process) []*process {
	known := all
	runs, unplaced := splitRuns(g.parts)
	runsWith := map[string]int{}
	for _, r := range runs {
		r.dropRepeats()
		for key := range r.keys {
			runsWith[key]++
		}
	}
	for _, r := range append(runs, unplaced) {
		var own *process
		for _, part := range r.parts {
			p := ownerOf(known, part, len(runs) == 1, runsWith[part.label.key()] <= 1)
			if p != nil && r != unplaced && part.printedBy == nil {
				if p.run = cmp.Or(p.run, r); p.run != r {
					p = nil
				}
			}
			if p == nil && own == nil {
				own = ownProcess(part, r, len(known) > 0, runs)
				all = append(all, own)
			}
			p = cmp.Or(p, own)
			if part.index < p.first && p.Log == nil && p.Usage == nil {
				p.Name = part.Name
			}
			if part.printedBy == nil { // a log's runs keep their order
				p.first = min(p.first, part.index)
			}
			p.take(part)
		}
	}
	for _, p := range all {
		if p.run != nil {
			p.Notes = append(p.Notes, p.run.doubts(p)...)
		}
	}
	return all
}

func (p *part) hasSamples() bool {
	return p.Trace != nil || p.CPU != nil || len(p.Heaps) > 0 || len(p.Goroutines) > 0
}

// ownProcess begins one for the parts of a run that fit no log or scrape, and says why.
func ownProcess(first *part, r *run, besideOthers bool, runs []*run) *process {
	p := &process{Recording: &recording.Recording{Name: first.Name}, first: first.index, run: r}
	if besideOthers {
		p.suffix = " (profiles)"
	}
	switch {
	case len(runs) > 1 && r.keys != nil:
		p.Notes = []string{"The profiles are of several processes, or of one that restarted: " +
			"the executable differs, or a line's total of allocated bytes falls. Each is reported on its own."}
	case len(runs) > 1 || besideOthers:
		p.Notes = []string{"The other sources hold several processes, and nothing shows which of them this is, " +
			"so it is reported on its own."}
	}
	return p
}

// ownerOf is the process that a profile or trace is of, or nil where nothing shows that.
// oneRun says that no other profile contradicts it, and ownLabel that none with its label does.
func ownerOf(all []*process, part *part, oneRun, ownLabel bool) *process {
	if part.printedBy != nil {
		return part.printedBy
	}
	if len(all) == 1 && oneRun {
		return all[0]
	}
	// The text form of a heap profile comes with its own scrape.
	if i := slices.IndexFunc(all, func(p *process) bool { return p.hasScrapeOf(part) }); i >= 0 {
		return all[i]
	}
	named := slices.DeleteFunc(slices.Clone(all), func(p *process) bool {
		return !slices.Equal(p.label.words, part.label.words)
	})
	if len(named) == 1 && ownLabel && len(part.label.words) > 0 && part.taken.IsZero() {
		named[0].byPath = true
		return named[0]
	}
	if len(all) == 1 {
		return nil
	}
	when := part.when()
	var owner *process
	var ownerSince time.Time
	for _, p := range all {
		if since := p.since(); !since.IsZero() && !since.After(when) && since.After(ownerSince) {
			owner, ownerSince = p, since
		}
	}
	// Time tells one process's runs apart, but not processes that ran side by side.
	if owner != nil && slices.ContainsFunc(all, func(p *process) bool { return p != owner && p.seenAfter(ownerSince) && !p.since().After(when) }) {
		return nil
	}
	return owner
}

func (p *process) hasScrapeOf(part *part) bool {
	return len(part.Scrapes) > 0 &&
		slices.ContainsFunc(p.Scrapes, func(s recording.Scrape) bool { return idOf(&s) == idOf(&part.Scrapes[0]) })
}

// when is the time of a profile or trace, or zero.
func (p *part) when() time.Time {
	switch {
	case !p.taken.IsZero():
		return p.taken
	case p.CPU != nil:
		return p.CPU.Start
	case len(p.Heaps) > 0:
		return p.Heaps[0].Taken
	case len(p.Goroutines) > 0:
		return p.Goroutines[0].Taken
	}
	return time.Time{}
}

// since is the earliest time at which the process is known to have run, or zero.
func (p *process) since() time.Time {
	for _, s := range p.Scrapes {
		if !s.Started.IsZero() {
			return s.Started
		}
	}
	if len(p.Scrapes) == 0 {
		return time.Time{}
	}
	return p.Scrapes[0].Taken
}

// seenAfter reports whether the process still ran well after t. A start time is
// known only to a second or so.
func (p *process) seenAfter(t time.Time) bool {
	if len(p.Scrapes) == 0 {
		return false
	}
	last, t := p.Scrapes[len(p.Scrapes)-1], t.Add(2*time.Second)
	return last.Taken.After(t) || last.LastGC.After(t)
}

// take adds a part's profiles and trace. Of two of a kind, the more useful stays.
func (p *process) take(part *part) {
	if p.addFile(part); !part.repeated {
		p.Heaps = append(p.Heaps, part.Heaps...)
	}
	p.Goroutines = append(p.Goroutines, part.Goroutines...)
	p.Notes = append(p.Notes, part.Notes...)
	const advice = "; analyze them one at a time, or use compare."
	if part.CPU != nil && p.CPU != nil && !p.CPU.SameAs(part.CPU) {
		p.Notes = append(p.Notes, "Of several CPU profiles only the longest was used"+advice)
	}
	p.CPU = p.CPU.Better(part.CPU)
	if part.Trace != nil && p.Trace != nil {
		p.Notes = append(p.Notes,
			"Of several traces only that with the slowest request, or else the longest, was used"+advice)
	}
	if part.Trace != nil && (p.Trace == nil || tellsMore(part.Trace, p.Trace)) {
		p.Trace = part.Trace
	}
}
