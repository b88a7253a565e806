package sites

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strconv"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/blame"
)

// FewSamples is the fewest that say anything of where memory goes.
const FewSamples = 4

// Allocations is the best account that heap profiles give of one window: a
// delta profile, the difference of two snapshots, or else one snapshot.
type Allocations struct {
	// Program is what the program allocated, and Profiler what observing it did.
	Program, Profiler units.Bytes
	// Length is that of the window; 0 where it is unknown.
	Length time.Duration
	// Rate is the mean number of bytes between samples.
	Rate units.Bytes
	// Stalled says that a window was given, but the profile hardly advanced in it.
	Stalled bool

	profile *recording.HeapProfile
	base    *recording.HeapProfile // to subtract; may be nil
}

// All is what the program and the profiler allocated together.
func (a *Allocations) All() units.Bytes { return a.Program + a.Profiler }

// SinceStart reports whether the account runs from the start of the process.
func (a *Allocations) SinceStart() bool { return a.base == nil && !a.profile.IsDelta() }

func newAllocations(profile, base *recording.HeapProfile) *Allocations {
	a := &Allocations{profile: profile, base: base, Length: profile.Window, Rate: profile.Rate}
	a.Program, a.Profiler = totalAllocated(profile)
	if base != nil {
		program, profiler := totalAllocated(base)
		a.Program, a.Profiler = a.Program-program, a.Profiler-profiler
		if !base.Taken.IsZero() && profile.Taken.After(base.Taken) {
			a.Length = profile.Taken.Sub(base.Taken)
		}
	}
	a.Program, a.Profiler = max(0, a.Program), max(0, a.Profiler)
	return a
}

func totalAllocated(p *recording.HeapProfile) (program, profiler units.Bytes) {
	for _, sample := range p.Samples {
		if blame.IsProfiler(sample.Stack) {
			profiler += sample.Allocated.Bytes
		} else {
			program += sample.Allocated.Bytes
		}
	}
	return program, profiler
}

// stacks gives what each stack allocated in the window.
func (a *Allocations) stacks() []recording.HeapSample {
	var key []byte
	keyOf := func(stack []*recording.Frame) []byte {
		key = key[:0]
		for _, f := range stack {
			key = strconv.AppendInt(append(key, cmp.Or(f.File, f.Function)...), int64(f.Line), 10)
		}
		return key
	}
	var stacks []recording.HeapSample
	// Hashes stand for stacks, whose text would be many times the profile's size.
	index, seed := map[uint64]int{}, maphash.MakeSeed()
	for _, sample := range a.profile.Samples {
		if blame.IsProfiler(sample.Stack) {
			continue
		}
		hash := maphash.Bytes(seed, keyOf(sample.Stack))
		if _, seen := index[hash]; !seen {
			index[hash] = len(stacks)
			stacks = append(stacks, recording.HeapSample{Stack: sample.Stack})
		}
		stacks[index[hash]].Allocated = stacks[index[hash]].Allocated.Plus(sample.Allocated)
	}
	if a.base != nil {
		for _, sample := range a.base.Samples {
			if i, seen := index[maphash.Bytes(seed, keyOf(sample.Stack))]; seen {
				stacks[i].Allocated = stacks[i].Allocated.Minus(sample.Allocated)
			}
		}
	}
	return slices.DeleteFunc(stacks, func(sample recording.HeapSample) bool { return sample.Allocated.Bytes <= 0 })
}

// chooseAllocations is nil where no profile counts allocation.
func chooseAllocations(delta *recording.HeapProfile, snapshots []*recording.HeapProfile) *Allocations {
	snapshots = slices.DeleteFunc(snapshots, func(p *recording.HeapProfile) bool { return !p.HasAllocated })
	var windows []*Allocations
	if delta != nil && delta.HasAllocated {
		windows = append(windows, newAllocations(delta, nil))
	}
	if len(snapshots) > 1 {
		windows = append(windows, newAllocations(snapshots[len(snapshots)-1], snapshots[0]))
	}
	for _, a := range windows {
		if a.Program >= FewSamples*max(1, a.Rate) {
			return a
		}
	}
	var a *Allocations
	switch {
	case len(snapshots) > 0:
		a = newAllocations(snapshots[len(snapshots)-1], nil)
	case len(windows) > 0:
		a = windows[0]
	default:
		return nil
	}
	a.Stalled = len(windows) > 0
	return a
}
