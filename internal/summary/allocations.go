package summary

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strconv"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites/blame"
)

// fewSamples is the fewest that say anything of where memory goes.
const fewSamples = 4

// allocations is the best account that heap profiles give of one window: a
// delta profile, the difference of two snapshots, or else one snapshot.
type allocations struct {
	profile *recording.HeapProfile
	base    *recording.HeapProfile // to subtract; may be nil
	seconds float64                // 0 where unknown
	rate    units.Bytes
	// total leaves out the profiler's own.
	total, profiler recording.Amount
	// stalled says that a window was given, but the profile hardly advanced in it.
	stalled bool
}

func (a *allocations) bytes() float64 { return float64(a.total.Bytes + a.profiler.Bytes) }

// sinceStart reports whether the account runs from the start of the process.
func (a *allocations) sinceStart() bool { return a.base == nil && a.profile.Window == 0 }

func newAllocations(profile, base *recording.HeapProfile) *allocations {
	a := &allocations{profile: profile, base: base, seconds: profile.Window.Seconds(), rate: profile.Rate}
	a.total, a.profiler = totalAllocated(profile)
	if base != nil {
		total, profiler := totalAllocated(base)
		a.total, a.profiler = a.total.Minus(total), a.profiler.Minus(profiler)
		if !base.Taken.IsZero() && profile.Taken.After(base.Taken) {
			a.seconds = profile.Taken.Sub(base.Taken).Seconds()
		}
	}
	a.total.Bytes, a.profiler.Bytes = max(0, a.total.Bytes), max(0, a.profiler.Bytes)
	return a
}

func totalAllocated(p *recording.HeapProfile) (program, profiler recording.Amount) {
	for _, sample := range p.Samples {
		if blame.IsProfiler(sample.Stack) {
			profiler = profiler.Plus(sample.Allocated)
		} else {
			program = program.Plus(sample.Allocated)
		}
	}
	return program, profiler
}

// stacks gives what each stack allocated in the window.
func (a *allocations) stacks() []recording.HeapSample {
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

// splitHeaps gives the longest delta profile, and the snapshots oldest first.
// Allocation only rises, so it orders them where they have no clock.
func splitHeaps(heaps []recording.HeapProfile) (delta *recording.HeapProfile, snapshots []*recording.HeapProfile) {
	allocated := map[*recording.HeapProfile]units.Bytes{}
	for i := range heaps {
		switch p := &heaps[i]; {
		case p.Window == 0:
			snapshots = append(snapshots, p)
			for _, sample := range p.Samples {
				allocated[p] += sample.Allocated.Bytes
			}
		case delta == nil || len(p.Samples) > 0 && (p.Window > delta.Window || len(delta.Samples) == 0):
			delta = p
		}
	}
	slices.SortStableFunc(snapshots, func(a, b *recording.HeapProfile) int {
		if !a.Taken.IsZero() && !b.Taken.IsZero() {
			return a.Taken.Compare(b.Taken)
		}
		return cmp.Compare(allocated[a], allocated[b])
	})
	return delta, snapshots
}

// chooseAllocations is nil where no profile counts allocation.
func chooseAllocations(heaps []recording.HeapProfile) *allocations {
	delta, snapshots := splitHeaps(heaps)
	snapshots = slices.DeleteFunc(snapshots, func(p *recording.HeapProfile) bool { return !p.HasAllocated })
	var windows []*allocations
	if delta != nil && delta.HasAllocated {
		windows = append(windows, newAllocations(delta, nil))
	}
	if len(snapshots) > 1 {
		windows = append(windows, newAllocations(snapshots[len(snapshots)-1], snapshots[0]))
	}
	for _, a := range windows {
		if a.total.Bytes >= fewSamples*max(1, a.rate) {
			return a
		}
	}
	var a *allocations
	switch {
	case len(snapshots) > 0:
		a = newAllocations(snapshots[len(snapshots)-1], nil)
	case len(windows) > 0:
		a = windows[0]
	default:
		return nil
	}
	a.stalled = len(windows) > 0
	return a
}

// noteAllocations says how far a profile lags. The runtime publishes samples
// only as cycles finish, so those since the last one or two are missing.
func (s *Summary) noteAllocations(a *allocations, scrapes []recording.Scrape) {
	const cause = "A heap profile advances only as cycles finish"
	const cure = "Take it over a longer window, or fetch heap?gc=1, which forces a cycle."
	expected := 0.0
	counted, from := latest(scrapes, func(c *recording.Scrape) *units.Bytes { return c.Allocated })
	if window, ok := s.Lookup(Allocated); a.sinceStart() {
		expected = sizeOr(counted, 0)
	} else if duration, timed := s.Lookup(Duration); ok && timed && window.From != fromHeapProfile {
		expected, from = window.Low*a.seconds/duration.High, window.From
	}
	switch {
	case a.total.Bytes == 0 && s.Value(Allocated) > 0:
		s.note("The allocation profile is empty, although %s were allocated (from %s), so the sites are unknown. %s. %s",
			s.Text(Allocated), s.values[Allocated].From, cause, cure)
	case a.total.Bytes == 0:
		s.note("The allocation profile is empty, which does not mean that nothing was allocated. %s. %s", cause, cure)
	case a.stalled && a.sinceStart():
		s.note("%s, and this one hardly advanced in the window. The sites count from the start of the process instead, and may be stale.", cause)
	case sampled(a.bytes(), a.rate).High < expected/2:
		s.note("The allocation profile is stale: it holds %v of the %v or more that were allocated (from %s). %s. %s",
			units.Bytes(a.bytes()), units.Bytes(expected), from, cause, cure)
	case a.total.Bytes < 10*fewSamples*a.rate:
		s.note("The allocation profile has only about %s, so the sites' shares are rough.", units.Plural(int(max(1, a.total.Bytes/a.rate)), "sample"))
	case a.sinceStart() && s.Has(Duration) && !s.Timeline.FromStart() && s.Value(Allocated) < 0.8*a.bytes():
		s.note("The sites count from the start of the process. For the window alone, give two heap profiles, or allocs?seconds=N.")
	}
}
