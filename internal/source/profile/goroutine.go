package profile

import (
	"errors"

	pprof "github.com/google/pprof/profile"

	"github.com/gctriage/gctriage/internal/recording"
)

// The sample types of the goroutine profiles.
const allGoroutines, leakedGoroutines = "goroutine", "goroutineleak"

func readGoroutines(p *pprof.Profile, sampleType string) (*recording.Recording, error) {
	if p.DurationNanos > 0 {
		return nil, errors.New("this goroutine profile holds differences, not counts; fetch it without seconds=, twice")
	}
	leaked := sampleType == leakedGoroutines
	profile := recording.GoroutineProfile{Taken: wallClock(p.TimeNanos), OnlyLeaked: leaked}
	frames, count := framesOf(p), column(p, sampleType)
	for _, s := range p.Sample {
		if n := s.Value[count]; n > 0 {
			sample := recording.GoroutineSample{Stack: frames.stack(s), Count: n, Leaked: leaked}
			profile.Samples = append(profile.Samples, sample)
		}
	}
	if !leaked {
		profile.Total = new(profile.Listed())
	}
	return &recording.Recording{Goroutines: []recording.GoroutineProfile{profile}}, nil
}
