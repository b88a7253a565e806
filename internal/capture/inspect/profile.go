package inspect

import (
	"bytes"
	"time"

	"github.com/google/pprof/profile"

	"github.com/gctriage/gctriage/internal/capture/goprog"
)

// placesAt remembers Calls, since the same stacks come in every profile.
func (p *program) placesAt(pc uint64) []goprog.Place {
	places, known := p.places[pc]
	if !known {
		places = p.Calls(pc)
		p.places[pc] = places
	}
	return places
}

// A builder makes a pprof file that needs no executable beside it.
type builder struct {
	program   *program
	profile   profile.Profile
	locations map[uint64]*profile.Location
	functions map[[2]string]*profile.Function
}

func valueType(name, unit string) *profile.ValueType {
	return &profile.ValueType{Type: name, Unit: unit}
}

func (p *program) newProfile(
	taken time.Time, per *profile.ValueType, period int64, columns ...*profile.ValueType,
) *builder {
	mapping := &profile.Mapping{
		ID: 1, Start: p.Modules[0].Text.Start, Limit: p.Modules[0].Text.End, File: p.process.Name,
		HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true,
	}
	return &builder{
		program: p,
		profile: profile.Profile{
			TimeNanos: taken.UnixNano(), PeriodType: per, Period: period, SampleType: columns,
			Mapping: []*profile.Mapping{mapping},
		},
		locations: map[uint64]*profile.Location{}, functions: map[[2]string]*profile.Function{},
	}
}

// add takes a stack of instructions, innermost first.
func (b *builder) add(stack []uint64, values ...int64) *profile.Sample {
	sample := &profile.Sample{Value: values}
	for _, pc := range stack {
		places := b.program.placesAt(pc)
		if len(stack) == 1 && len(places) == 0 {
			places = b.program.Places(pc) // a wrapper's name is better than none
		}
		// Code outside the executable, as in a plugin, keeps its address.
		if len(places) > 0 || b.program.FuncAt(pc) == nil {
			sample.Location = append(sample.Location, b.location(pc, places))
		}
	}
	b.profile.Sample = append(b.profile.Sample, sample)
	return sample
}

func (b *builder) location(pc uint64, places []goprog.Place) *profile.Location {
	if b.locations[pc] == nil {
		l := &profile.Location{ID: uint64(len(b.locations) + 1), Address: pc, Mapping: b.profile.Mapping[0]}
		for _, place := range places {
			l.Line = append(l.Line, profile.Line{Function: b.function(place), Line: int64(place.Line)})
		}
		b.locations[pc], b.profile.Location = l, append(b.profile.Location, l)
	}
	return b.locations[pc]
}

func (b *builder) function(place goprog.Place) *profile.Function {
	key := [2]string{place.Function, place.File}
	if b.functions[key] == nil {
		f := &profile.Function{ID: uint64(len(b.functions) + 1), Name: place.Function, Filename: place.File}
		b.functions[key], b.profile.Function = f, append(b.profile.Function, f)
	}
	return b.functions[key]
}

func (b *builder) encode() ([]byte, error) {
	var packed bytes.Buffer
	err := b.profile.Write(&packed)
	return packed.Bytes(), err
}
