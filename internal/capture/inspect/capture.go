package inspect

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/base/wait"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
)

const (
	// Counters are read this often, so that the last reading before a kill is a recent one.
	readInterval = 250 * time.Millisecond
	// keptReadings bounds the evidence of a long window.
	keptReadings = 120
	// A report gets profiles at the ends of profileSteps parts of the window, as it does
	// from a URL. They are taken spareSteps times as often, and more so at first, since
	// the process may end at any time.
	profileSteps, spareSteps = recording.ProfileSteps, 3
	leastProfileInterval     = time.Second
)

// An Observation is what a window showed of a process.
type Observation struct {
	Readings, Profiles []evidence.Item
	// ProfileNotes say what the profiles lack.
	ProfileNotes []string
	Length       time.Duration
}

// Observe reads the process until it ends, or ctx does. expected is about how long
// that will be. progress, if set, is told of the time.
func (t *Target) Observe(ctx context.Context, expected time.Duration, progress func(string)) (Observation, error) {
	window, stop := t.While(ctx)
	defer stop()
	start := time.Now()
	first, err := t.Read()
	if err != nil {
		return Observation{}, err
	}
	var taken []Profiles
	var profiling sync.WaitGroup
	profiling.Go(func() { taken = t.profileDuring(window, expected) })

	o, kept := Observation{Readings: []evidence.Item{first}}, start
	for wait.For(window, readInterval) {
		// A reading fails only as the process ends, which the closing one then shows.
		if item, err := t.Read(); err == nil && time.Since(kept) >= expected/keptReadings {
			o.Readings, kept = append(o.Readings, item), time.Now()
		}
		if progress != nil {
			elapsed := min(time.Since(start).Truncate(time.Second), expected)
			progress(fmt.Sprintf("Observing process %d, %v of %v (Ctrl-C reports early)", t.PID, elapsed, expected))
		}
	}
	if last, err := t.Read(); err == nil {
		o.Readings = append(o.Readings, last)
	}
	o.Length = time.Since(start)
	profiling.Wait()
	for _, p := range recording.Spread(taken) {
		o.Profiles, o.ProfileNotes = append(o.Profiles, p.Items...), p.Notes
	}
	return o, nil
}

// Capture is Observe for a fixed time, as the whole evidence of a report. The end of ctx cuts it short.
func (t *Target) Capture(ctx context.Context, duration time.Duration, progress func(string)) (evidence.Set, error) {
	window, stop := context.WithTimeout(ctx, duration)
	defer stop()
	o, err := t.Observe(window, duration, progress)
	set := evidence.Set{Name: t.Name, Items: slices.Concat(o.Readings, o.Profiles), Notes: o.ProfileNotes}
	set.Notes = append(set.Notes, t.system.limit.Notes()...)
	if ctx.Err() != nil {
		set.Notes = append(set.Notes, fmt.Sprintf("The capture was interrupted after %s of %s; the report covers "+
			"what had come.", units.Seconds(o.Length.Seconds()), units.Seconds(duration.Seconds())))
	}
	return set, err
}

// profileDuring also takes profiles as the window closes, if the process still runs.
func (t *Target) profileDuring(window context.Context, expected time.Duration) (taken []Profiles) {
	for start, last := time.Now(), false; ; {
		began := time.Now()
		if p, err := t.Profiles(); err == nil {
			taken = append(taken, p)
		}
		if last {
			return taken
		}
		interval := min(time.Since(start)/profileSteps, expected/(profileSteps*spareSteps))
		last = !wait.For(window, max(interval, leastProfileInterval, Rest(began)))
	}
}

// Rest is the least pause after profiles that were begun at some time. With very many
// goroutines they are slow to read, which must not take a processor from the service.
func Rest(began time.Time) time.Duration { return 4 * time.Since(began) }
