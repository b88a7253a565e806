package profile

import (
	"errors"

	pprof "github.com/google/pprof/profile"

	"github.com/gctriage/gctriage/internal/recording"
)

func readGoroutines(p *pprof.Profile) (*recording.Recording, error) {
	if p.DurationNanos > 0 {
		return nil, errors.New("this goroutine profile holds differences, not counts; fetch it without seconds=, twice")
	}
	profile, frames, count := recording.GoroutineProfile{Taken: wallClock(p.TimeNanos)}, framesOf(p), column(p, "goroutine")
	for _, s := range p.Sample {
		if n := s.Value[count]; n > 0 {
			profile.Samples = append(profile.Samples, recording.GoroutineSample{Stack: frames.stack(s), Count: n})
		}
	}
	return &recording.Recording{Goroutines: []recording.GoroutineProfile{profile}}, nil
}
