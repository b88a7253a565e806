package heap

import (
	"io"
	"time"

	"github.com/google/pprof/profile"

	"github.com/gctriage/gctriage/internal/base/safetext"
)

// WriteProfile writes the holders for go tool pprof. A stack is a path, and its
// values are those of the last holder without its children, so that pprof's
// "cum" is what a holder retains.
func WriteProfile(w io.Writer, r *Result) error {
	p := &profile.Profile{
		// The first two are named as in a heap profile, for pprof's options of the same names.
		SampleType: []*profile.ValueType{
			{Type: "inuse_objects", Unit: "count"}, {Type: "inuse_space", Unit: "bytes"},
			{Type: "scan_space", Unit: "bytes"},
		},
		DefaultSampleType: "inuse_space",
		TimeNanos:         r.Taken.UnixNano(),
		// With all that it could look up marked as known, pprof does not look for the binary.
		Mapping: []*profile.Mapping{{
			ID: 1, File: safetext.Terminal(r.Program.Name),
			HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true,
		}},
	}
	if r.base != nil {
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: "growth_space", Unit: "bytes"})
		p.DefaultSampleType = "growth_space"
		p.DurationNanos = int64(r.Summary.Interval.Or(0) * float64(time.Second))
	}
	for _, note := range r.Notes {
		p.Comments = append(p.Comments, safetext.Terminal(note))
	}
	profiler{p, map[string]*profile.Location{}}.add(r.Holders, nil)
	return p.Write(w)
}

type profiler struct {
	*profile.Profile
	frames map[string]*profile.Location
}

// add gives each holder a sample. A stack has its innermost frame first.
func (p profiler) add(holders []*Holder, above []*profile.Location) {
	for _, h := range holders {
		stack, own := append([]*profile.Location{p.frame(h)}, above...), h.values()
		for _, child := range h.Children {
			for i, value := range child.values() {
				own[i] -= value
			}
		}
		p.Sample = append(p.Sample, &profile.Sample{Location: stack, Value: own})
		p.add(h.Children, stack)
	}
}

// values are in the order of the sample types.
func (h *Holder) values() []int64 {
	values := []int64{h.Objects, int64(h.Bytes), int64(h.Scan)}
	if h.Growth != nil {
		values = append(values, int64(*h.Growth))
	}
	return values
}

// frame is named with the holder's type, or pprof would add up the values of all maps.
func (p profiler) frame(h *Holder) *profile.Location {
	name := h.typedStep()
	if address.MatchString(h.Name) {
		name = shorten(h.Name) // or two globals that one function uses would be added up
	}
	name = safetext.Terminal(name)
	if p.frames[name] == nil {
		id := uint64(len(p.frames) + 1)
		// Without a SystemName, pprof does not take the name for C++ and cut its brackets.
		function := &profile.Function{ID: id, Name: name}
		p.frames[name] = &profile.Location{ID: id, Mapping: p.Mapping[0], Line: []profile.Line{{Function: function}}}
		p.Function, p.Location = append(p.Function, function), append(p.Location, p.frames[name])
	}
	return p.frames[name]
}
