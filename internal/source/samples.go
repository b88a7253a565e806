package source

import (
	"fmt"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
)

// addSamples gives profiles and traces to their process. They name none, so
// where there are several and time does not tell, they stand on their own.
func (f *findings) addSamples(all []*process) []*process {
	known := all
	var own *process
	for i, part := range f.parts {
		if part.Trace == nil && part.CPU == nil && len(part.Heaps) == 0 && len(part.Goroutines) == 0 {
			continue
		}
		p := ownerOf(known, part)
		if p == nil && own == nil {
			own = &process{Recording: &recording.Recording{Name: part.Name}, first: i}
			if len(known) > 0 {
				own.suffix = " (profiles)"
				own.Notes = []string{"The other sources hold several processes, and nothing shows which of them this is, so it is reported on its own."}
			}
			all = append(all, own)
		}
		if p == nil {
			p = own
		}
		if i < p.first && p.Log == nil && p.Usage == nil {
			p.Name = part.Name
		}
		p.first = min(p.first, i)
		p.take(part)
	}
	return all
}

// ownerOf is the process that a profile or trace is of, or nil where nothing shows
// that.
func ownerOf(all []*process, part *part) *process {
	if part.printedBy != nil {
		return part.printedBy
	}
	if len(all) == 1 {
		return all[0]
	}
	when := part.when()
	var owner *process
	var ownerSince time.Time
	for _, p := range all {
		if len(p.Scrapes) == 0 {
			continue
		}
		// The text form of a heap profile comes with its own scrape.
		if len(part.Scrapes) > 0 && slices.ContainsFunc(p.Scrapes, func(s recording.Scrape) bool { return idOf(&s) == idOf(&part.Scrapes[0]) }) {
			return p
		}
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

// take adds a part's profiles and trace. Of two of a kind, the longer stays.
func (p *process) take(part *part) {
	p.Heaps, p.Goroutines = append(p.Heaps, part.Heaps...), append(p.Goroutines, part.Goroutines...)
	p.Notes = append(p.Notes, part.Notes...)
	several := func(kind string) {
		p.Notes = append(p.Notes, fmt.Sprintf("Of several %s only the longest was used; analyze them one at a time, or use compare.", kind))
	}
	if part.CPU != nil && p.CPU != nil && !p.CPU.SameAs(part.CPU) {
		several("CPU profiles")
	}
	p.CPU = p.CPU.Better(part.CPU)
	if part.Trace != nil && p.Trace != nil {
		several("traces")
	}
	if part.Trace != nil && (p.Trace == nil || part.Trace.Duration > p.Trace.Duration) {
		p.Trace = part.Trace
	}
}
