package profile

import (
	"fmt"

	pprof "github.com/google/pprof/profile"

	"github.com/gctriage/gctriage/internal/recording"
)

// frames has each location's calls, innermost first, for its samples to share.
type frames map[*pprof.Location][]*recording.Frame

func framesOf(p *pprof.Profile) frames {
	all := make(frames, len(p.Location))
	for _, location := range p.Location {
		all[location] = framesAt(location)
	}
	return all
}

func (f frames) stack(s *pprof.Sample) []*recording.Frame {
	stack := make([]*recording.Frame, 0, len(s.Location))
	for _, location := range s.Location {
		stack = append(stack, f[location]...)
	}
	return stack
}

func framesAt(location *pprof.Location) []*recording.Frame {
	var calls []*recording.Frame
	for i, line := range location.Line {
		if line.Function == nil || line.Function.Name == "" {
			continue
		}
		calls = append(calls, &recording.Frame{
			Function:  line.Function.Name,
			File:      line.Function.Filename,
			Line:      int(line.Line),
			StartLine: int(line.Function.StartLine),
			Inlined:   i < len(location.Line)-1,
		})
	}
	if calls == nil {
		return []*recording.Frame{{Function: fmt.Sprintf("%#x", location.Address)}}
	}
	return calls
}
