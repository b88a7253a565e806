package summary

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// A Period is the times of day that a recording covers, as package clock gives them.
type Period struct {
	From, To time.Time
	Basis    quantity.Basis
}

func (p *Period) String() string {
	if p.Basis != quantity.Measured {
		return "about " + clock.FormatSpan(p.From, p.To)
	}
	return clock.FormatSpan(p.From, p.To)
}

// MarshalJSON writes as much of the times as is known.
func (p *Period) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]string{"from": clock.ISO(p.From), "to": clock.ISO(p.To), "basis": string(p.Basis)})
}

// periodOf is that of the logged cycles, or else of the readings and profiles.
func periodOf(rec *recording.Recording, logged Timeline) *Period {
	if began := logged.Started; !began.IsZero() {
		p := &Period{began.Add(logged.Cycles[0].Start), began.Add(logged.Last().End()), quantity.Measured}
		if rec.Log.Roughly {
			p.Basis = quantity.Estimated
		}
		return p
	}
	return spanning(takenTimes(rec))
}

func takenTimes(rec *recording.Recording) (times []time.Time) {
	for _, s := range rec.Scrapes {
		times = append(times, scrapeTime(s))
	}
	for _, h := range rec.Heaps {
		times = append(times, h.Taken)
	}
	for _, g := range rec.Goroutines {
		times = append(times, g.Taken)
	}
	if p := rec.CPU; p != nil && !p.Start.IsZero() {
		times = append(times, p.Start, p.Start.Add(p.Duration))
	}
	return times
}

// scrapeTime falls back on the last cycle, which is at most two minutes earlier.
func scrapeTime(s recording.Scrape) time.Time { return cmp.Or(s.Taken, s.LastGC) }

// spanning is nil where no time is known.
func spanning(times []time.Time) *Period {
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) == 0 {
		return nil
	}
	return &Period{slices.MinFunc(times, clock.Compare), slices.MaxFunc(times, clock.Compare), quantity.Measured}
}

// withinTimes cuts a recording to SinceTime and UntilTime. For the log it turns them into
// uptimes. What has no time of its own stays.
func withinTimes(rec *recording.Recording, opts Options) (*recording.Recording, Options, error) {
	if opts.SinceTime.IsZero() && opts.UntilTime.IsZero() {
		return rec, opts, nil
	}
	times, err := allTimes(rec)
	if err != nil {
		return nil, opts, fmt.Errorf("%s: %w", rec.Name, err)
	}
	whole := spanning(times)
	since, until := whole.resolve(opts, times)
	outside := func(t time.Time) bool {
		return !t.IsZero() && (!since.IsZero() && clock.Sub(t, since) < 0 || !until.IsZero() && clock.Sub(t, until) > 0)
	}
	cut := *rec
	cut.Scrapes = without(rec.Scrapes, func(s recording.Scrape) bool { return outside(scrapeTime(s)) })
	cut.Heaps = without(rec.Heaps, func(h recording.HeapProfile) bool { return outside(h.Taken) })
	cut.Goroutines = without(rec.Goroutines, func(g recording.GoroutineProfile) bool { return outside(g.Taken) })
	if p := rec.CPU; p != nil && !p.Start.IsZero() && outside(p.Start) && outside(p.Start.Add(p.Duration)) {
		cut.CPU = nil
	}
	if log := rec.Log; log != nil {
		if !since.IsZero() {
			opts.Since = max(0, clock.Sub(since, log.Started))
		}
		if !until.IsZero() {
			opts.Until = max(1, clock.Sub(until, log.Started))
		}
		if _, err := cyclesWithin(log.Cycles, opts.Since, opts.Until); err != nil {
			cut.Log, opts.Since, opts.Until = nil, 0, 0
		}
	}
	kept := cutExits(&cut, outside)
	if cut.Log == nil && spanning(takenTimes(&cut)) == nil && !kept {
		return nil, opts, fmt.Errorf("%s: nothing in the window; it covers %v, so choose --since and --until within that",
			rec.Name, whole)
	}
	return &cut, opts, nil
}

// resolve places SinceTime and UntilTime. Sources may differ in their zones, so it takes
// that of whichever time brings them nearest to the period.
func (p *Period) resolve(opts Options, times []time.Time) (since, until time.Time) {
	miss := func(t time.Time) time.Duration {
		if t.IsZero() {
			return 0
		}
		return max(0, clock.Sub(p.From, t), clock.Sub(t, p.To))
	}
	since, until = clock.ResolveSpan(opts.SinceTime, opts.UntilTime, p.From, p.To)
	for _, t := range times {
		if !clock.Exact(t) || !clock.Exact(p.To) {
			continue
		}
		from, to := clock.ResolveSpan(opts.SinceTime, opts.UntilTime, p.From, p.To.In(t.Location()))
		if miss(from)+miss(to) < miss(since)+miss(until) {
			since, until = from, to
		}
	}
	return since, until
}

// allTimes are those of all the sources. It fails where they have none, or the log has none.
func allTimes(rec *recording.Recording) ([]time.Time, error) {
	times := takenTimes(rec)
	for _, e := range rec.Exits {
		times = append(times, e.At)
	}
	if log := rec.Log; log != nil && (log.Started.IsZero() || !log.Cycles[0].Gives(gc.HasStart)) {
		return nil, errors.New("this log has no times of day; give --since and --until as uptimes, such as 90s, " +
			"or fetch it with timestamps")
	} else if log != nil {
		times = append(times, log.Started.Add(log.Cycles[0].Start), log.Started.Add(log.Cycles[len(log.Cycles)-1].End()))
	}
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) > 0 {
		return times, nil
	}
	return nil, errors.New("no source has the time of day; leave out --since and --until")
}

// cutExits keeps only the limits of the ends that lie outside, and reports whether any lies within.
func cutExits(rec *recording.Recording, outside func(time.Time) bool) (kept bool) {
	rec.Exits = slices.Clone(rec.Exits)
	kills := 0
	for i, e := range rec.Exits {
		if !outside(e.At) {
			kept = kept || e.Cause != recording.NoKill && !e.At.IsZero()
			continue
		}
		if rec.Exits[i].Cause = recording.NoKill; e.Cause.ForMemory() {
			kills++
		}
	}
	if kills > 0 {
		rec.Notes = append(slices.Clip(rec.Notes), fmt.Sprintf("Left out %s for lack of memory, outside --since and --until.",
			units.Plural(kills, "kill")))
	}
	return kept
}

func without[T any](all []T, unwanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), unwanted)
}
