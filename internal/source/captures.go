package source

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/recording"
)

// addCaptures gives a bundle's record of why it was saved to the processes in it.
func (f *findings) addCaptures(all []*process) []*process {
	i := slices.IndexFunc(f.parts, func(p *part) bool { return p.Captures != nil })
	// Captures that were unzipped into one folder are plain files.
	if i < 0 || slices.ContainsFunc(f.parts[i+1:], func(p *part) bool { return p.Captures != nil }) {
		return all
	}
	for _, p := range all {
		// Files beside the bundle are read before it, and may be of other processes.
		polled := len(p.Scrapes) > 0 && !p.Scrapes[len(p.Scrapes)-1].Taken.IsZero()
		if len(all) > 1 && !polled && (p.first < i || p.first >= len(f.parts)) {
			continue
		}
		c := f.parts[i].Captures[0]
		if len(all) > 1 {
			c.Run = "" // it cannot name them all
		}
		c.Alone = sinceReadings(p.Recording)
		p.Captures = []recording.Capture{c}
		p.Heaps, p.Goroutines = evenly(p.Heaps), evenly(p.Goroutines)
	}
	return all
}

// sinceReadings leaves out the early profiles, and so is what was judged when the capture was taken.
func sinceReadings(rec *recording.Recording) *recording.Recording {
	alone := *rec
	if len(rec.Scrapes) > 0 {
		from := rec.Scrapes[0].Taken
		alone.Heaps, alone.Goroutines = evenly(since(rec.Heaps, from)), evenly(since(rec.Goroutines, from))
	}
	return &alone
}

type timed interface{ Time() time.Time }

func since[T timed](profiles []T, from time.Time) []T {
	return slices.DeleteFunc(slices.Clone(profiles), func(p T) bool {
		return !p.Time().IsZero() && p.Time().Before(from)
	})
}

// evenly gives each profile once, and at even steps: captures crowd towards the end of an incident.
func evenly[T timed](profiles []T) []T {
	if slices.ContainsFunc(profiles, func(p T) bool { return p.Time().IsZero() }) {
		return profiles
	}
	sorted := slices.SortedStableFunc(slices.Values(profiles), func(a, b T) int { return a.Time().Compare(b.Time()) })
	return recording.Spread(slices.CompactFunc(sorted, func(a, b T) bool { return a.Time().Equal(b.Time()) }))
}

// nameAfter tells the recordings of a bundle from those of the others. A capture keeps its
// target's name, since it is joined to the rest of them.
func nameAfter(file string, rec *recording.Recording) {
	if len(rec.Captures) == 0 {
		rec.Name = file + ": " + rec.Name
	}
	for i := range rec.Captures {
		rec.Captures[i].File = cmp.Or(rec.Captures[i].File, file)
	}
}

// joinCaptures makes one recording of all the captures of each process lifetime. Those come first, oldest first.
func joinCaptures(all []*recording.Recording) []*recording.Recording {
	isCapture := func(rec *recording.Recording) bool { return len(rec.Captures) > 0 }
	captures := slices.DeleteFunc(slices.Clone(all), func(rec *recording.Recording) bool { return !isCapture(rec) })
	slices.SortStableFunc(captures, func(a, b *recording.Recording) int { return began(a).Compare(began(b)) })
	var lifetimes [][]*recording.Recording
	for _, rec := range captures {
		i := slices.IndexFunc(lifetimes, func(earlier []*recording.Recording) bool {
			return slices.ContainsFunc(earlier, func(e *recording.Recording) bool { return sameRun(e, rec) }) ||
				goesOn(earlier[len(earlier)-1], rec)
		})
		if i < 0 {
			i, lifetimes = len(lifetimes), append(lifetimes, nil)
		}
		lifetimes[i] = append(lifetimes[i], rec)
	}
	joined, runs := make([]*recording.Recording, len(lifetimes)), map[string]int{}
	for i, lifetime := range lifetimes {
		joined[i] = join(lifetime)
		if runs[joined[i].Name]++; runs[joined[i].Name] > 1 {
			joined[i].Name += fmt.Sprintf(" (run %d)", runs[joined[i].Name])
		}
	}
	return append(joined, slices.DeleteFunc(all, isCapture)...)
}

func began(capture *recording.Recording) time.Time { return capture.Captures[0].Taken }

func sameRun(a, b *recording.Recording) bool {
	return a.Captures[0].Run != "" && a.Captures[0].Run == b.Captures[0].Run
}

// goesOn reports whether the captures of two watches are surely of one process. Counters that
// only rise are no proof: a later run may have gone further.
func goesOn(a, b *recording.Recording) bool {
	switch {
	case a.Name != b.Name:
		return false
	case a.Captures[0].Inside && b.Captures[0].Inside: // replicas that start together differ only in their runs
		return false
	case len(a.Scrapes) > 0 && len(b.Scrapes) > 0:
		before, after := a.Scrapes[len(a.Scrapes)-1], b.Scrapes[0]
		sameCycle := func(p recording.CyclePause) bool { return !p.End.IsZero() && p.End.Equal(before.LastGC) }
		return len(recording.Lifetimes([]recording.Scrape{before, after})) == 1 &&
			(!before.Started.IsZero() && !after.Started.IsZero() || slices.ContainsFunc(after.RecentPauses, sameCycle))
	case a.Log != nil && b.Log != nil:
		return slices.Contains(b.Log.Cycles, a.Log.Cycles[len(a.Log.Cycles)-1])
	}
	return false
}

// join takes the captures of one lifetime, oldest first.
func join(captures []*recording.Recording) *recording.Recording {
	whole := *captures[len(captures)-1]
	whole.Captures, whole.Scrapes, whole.Heaps, whole.Goroutines = nil, nil, nil, nil
	var traced *recording.Recording
	for _, c := range captures {
		whole.Captures, whole.Scrapes = append(whole.Captures, c.Captures...), append(whole.Scrapes, c.Scrapes...)
		// Each has more profiles than it shows over its whole time.
		for _, from := range []*recording.Recording{c, c.Captures[0].Alone} {
			whole.Heaps = append(whole.Heaps, from.Heaps...)
			whole.Goroutines = append(whole.Goroutines, from.Goroutines...)
		}
		whole.Log = joinLogs(whole.Log, c.Log)
		whole.Usage, whole.CPU = cmp.Or(whole.Usage, c.Usage), cmp.Or(c.CPU, whole.CPU)
		if c.Trace != nil && (traced == nil || !tellsMore(traced.Trace, c.Trace)) {
			traced = c
		}
	}
	whole.Captures = slices.CompactFunc(whole.Captures, func(a, b recording.Capture) bool {
		return a.Taken.Equal(b.Taken) && slices.Equal(a.Reasons, b.Reasons)
	})
	whole.Scrapes = eachOnce(whole.Scrapes)
	whole.Heaps, whole.Goroutines = evenly(whole.Heaps), evenly(whole.Goroutines)
	whole.Notes = sharedNotes(captures)
	if traced != nil {
		whole.Trace, whole.CPU = traced.Trace, cmp.Or(traced.CPU, whole.CPU)
		if slices.ContainsFunc(captures, func(c *recording.Recording) bool { return c.Trace != nil && c != traced }) {
			whole.Notes = append(whole.Notes, fmt.Sprintf("The figures of a trace are from the capture of %s. "+
				"For another's, analyze its file alone.", clock.Format(began(traced))))
		}
	}
	return &whole
}

// eachOnce puts readings in the order of Lifetimes, without the copies that later captures have.
func eachOnce(scrapes []recording.Scrape) []recording.Scrape {
	type id struct {
		taken int64
		from  recording.Exporter
		// The reading that tells of an end is the one before it again.
		ended bool
	}
	seen := map[id]bool{}
	scrapes = slices.DeleteFunc(scrapes, func(s recording.Scrape) bool {
		key := id{s.Taken.UnixNano(), s.From, s.System != nil && s.System.End != nil}
		again := seen[key]
		seen[key] = true
		return again
	})
	slices.SortStableFunc(scrapes, func(a, b recording.Scrape) int { return a.Taken.Compare(b.Taken) })
	return slices.Concat(recording.Lifetimes(scrapes)...)
}

// joinLogs adds the cycles of an earlier log to a later one. Either may be nil.
func joinLogs(later, earlier *recording.Log) *recording.Log {
	if later == nil || earlier == nil {
		return cmp.Or(later, earlier)
	}
	joined := *later
	joined.Cycles = slices.Concat(later.Cycles, earlier.Cycles)
	slices.SortStableFunc(joined.Cycles, func(a, b gc.Cycle) int { return cmp.Compare(a.Number, b.Number) })
	joined.Cycles = slices.CompactFunc(joined.Cycles, func(a, b gc.Cycle) bool { return a.Number == b.Number })
	return &joined
}

// sharedNotes gives each note once. One that only some captures have names the first of them.
func sharedNotes(captures []*recording.Recording) (notes []string) {
	holders := map[string]int{}
	for _, c := range captures {
		for _, note := range c.Notes {
			holders[note]++
		}
	}
	const mostOwn = 10 // the rest show when a capture is analysed alone
	own := 0
	for _, c := range captures {
		for _, note := range c.Notes {
			if holders[note] == len(captures) {
				notes = append(notes, note)
			} else if holders[note] > 0 && own < mostOwn {
				notes = append(notes, fmt.Sprintf("In the capture of %s: %s", clock.Format(began(c)), note))
				own++
			}
			delete(holders, note)
		}
	}
	return notes
}

// tellsMore reports whether one trace is of more use than another: it has the slower
// requests or, where neither has any, it is longer.
func tellsMore(a, b *recording.Trace) bool {
	return cmp.Or(cmp.Compare(slowestRequest(a), slowestRequest(b)), cmp.Compare(a.Duration, b.Duration)) > 0
}

func slowestRequest(t *recording.Trace) (length time.Duration) {
	if t.Requests != nil {
		for _, r := range slices.Concat(t.Requests.Handler.Slowest, t.Requests.Unfinished) {
			length = max(length, r.Length)
		}
	}
	return length
}
