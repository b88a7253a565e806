// Package profile reads CPU, heap, allocation and goroutine profiles in pprof's
// protocol buffer format.
package profile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// A profile is decoded whole. Those of large services stay under 20 MiB, with
// some 100,000 records and a few million frames.
const (
	maxSize    = 128 * units.MiB
	maxRecords = 4_000_000
	maxFrames  = 50_000_000
)

const advice = "give a CPU, heap, allocs or goroutine profile, such as /debug/pprof/allocs"

// Read decodes an unpacked CPU, heap or goroutine profile. It refuses other kinds by name.
func Read(r io.Reader) (*recording.Recording, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(maxSize)+1))
	if err != nil {
		return nil, err
	}
	if kind := textKind(data); kind != "" {
		return nil, wrongKind(kind)
	}
	p, err := decode(data)
	if err != nil {
		return nil, err
	}
	rec, err := readKind(p)
	if err == nil {
		rec.Program = programOf(p)
	}
	return rec, err
}

// programOf goes by the first mapping, which is the executable's.
func programOf(p *pprof.Profile) *recording.Program {
	if len(p.Mapping) == 0 {
		return &recording.Program{}
	}
	m := p.Mapping[0]
	return &recording.Program{Name: m.File[strings.LastIndexAny(m.File, `/\`)+1:], BuildID: m.BuildID, Address: m.Start}
}

func readKind(p *pprof.Profile) (*recording.Recording, error) {
	switch {
	case column(p, "alloc_space") >= 0 || column(p, "inuse_space") >= 0:
		return readHeap(p), nil
	case column(p, "cpu") >= 0:
		return readCPU(p)
	case column(p, allGoroutines) >= 0:
		return readGoroutines(p, allGoroutines)
	case column(p, leakedGoroutines) >= 0:
		return readGoroutines(p, leakedGoroutines)
	case column(p, "contentions") >= 0:
		return nil, wrongKind("mutex or block")
	case len(p.SampleType) == 0:
		return nil, errors.New("the profile has no sample types; " + advice)
	}
	kind := p.SampleType[len(p.SampleType)-1].Type
	if kind != threads {
		kind = fmt.Sprintf("%.40q", kind)
	}
	return nil, wrongKind(kind)
}

func wrongKind(kind string) error {
	return fmt.Errorf("this is a %s profile, which says nothing about the collector; %s", kind, advice)
}

// decode counts records before it parses them, since a small file can claim a great
// many.
func decode(data []byte) (*pprof.Profile, error) {
	tooLarge := func(what string) error {
		return fmt.Errorf("the profile has more than %s, which is the limit; take a shorter one", what)
	}
	if units.Bytes(len(data)) > maxSize {
		return nil, tooLarge(maxSize.String() + " unpacked")
	}
	records := 0
	for range fields(data) {
		records++
	}
	if records > maxRecords {
		return nil, tooLarge(units.Count(maxRecords) + " records")
	}
	p, err := pprof.ParseUncompressed(data)
	if err == nil {
		err = p.CheckValid()
	}
	if err != nil {
		return nil, fmt.Errorf("the profile is damaged or cut short (%.80s); fetch it again", err.Error())
	}
	frames := 0
	for _, s := range p.Sample {
		for _, location := range s.Location {
			frames += max(1, len(location.Line))
		}
	}
	if frames > maxFrames {
		return nil, tooLarge(units.Count(maxFrames) + " frames")
	}
	return p, nil
}

// column finds a sample type by name, since the default type of an allocs
// delta is inuse_space. It is -1 where there is none.
func column(p *pprof.Profile, name string) int {
	return slices.IndexFunc(p.SampleType, func(t *pprof.ValueType) bool { return t.Type == name })
}

func wallClock(nanos int64) time.Time {
	if nanos <= 0 {
		return time.Time{}
	}
	return time.Unix(0, nanos).UTC()
}

func hasSymbols(p *pprof.Profile) bool {
	return len(p.Location) == 0 || slices.ContainsFunc(p.Function, func(f *pprof.Function) bool { return f.Name != "" })
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
