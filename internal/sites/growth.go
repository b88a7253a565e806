package sites

import (
	"math"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// Growth is the live heap from one heap profile to the next, counting only the
// changes that stand clear of sampling.
type Growth struct {
	// Levels has two or more, oldest first: one for each profile that had advanced.
	Levels []Level
	// Allocated is what the program allocated from the first level to the last.
	Allocated units.Bytes
}

// A Level is the live heap in one profile. The first of a delta profile by itself is 0.
type Level struct {
	Taken time.Time // zero where unknown
	Bytes units.Bytes
}

// LeastRise is more than requests in flight add to a heap.
const LeastRise = 16 * units.MiB

const (
	// leastGrowth is in samples: one or two more or fewer at a site are chance.
	leastGrowth = 2.5
	// clearOfSampling is in standard deviations, and high since there are many sites.
	clearOfSampling = 3.5
	// A site that held nothing, and then so few objects, was caught using a buffer.
	buffersInUse = 2
)

// findGrowth compares snapshots, or else reads a delta profile, which may be nil.
func (r *Result) findGrowth(delta *recording.HeapProfile, snapshots []*recording.HeapProfile) {
	var advanced []*recording.HeapProfile
	for _, p := range snapshots {
		if beforeAnyCycle(p, snapshots[len(snapshots)-1]) {
			continue
		}
		// Without a cycle between them, two snapshots are the same one.
		if n := len(advanced); n == 0 || !p.HasAllocated || !advanced[n-1].HasAllocated ||
			newAllocations(p, advanced[n-1]).Program >= p.Rate {
			advanced = append(advanced, p)
		}
	}
	if len(advanced) < 2 {
		if delta == nil || !delta.HasInUse || len(delta.Samples) == 0 {
			return
		}
		advanced = []*recording.HeapProfile{{Taken: delta.Taken.Add(-delta.Window)}, delta}
	}
	first, last := advanced[0], advanced[len(advanced)-1]
	held := charge(r.Owner, first, nil, inUse)
	before, changes := byLine(held), charge(r.Owner, last, first, inUse)
	moved := beyondChance(changes, before, byLine(charge(r.Owner, last, first, allocated)), last)
	if r.Grown = rank(r.withoutTurnover(moved, advanced), byBytes, 1); len(r.Grown) == 0 {
		r.Grown = rank(changes, byBytes, leastGrowth*float64(last.Rate))
	}

	base := sum(held).Bytes
	if last == delta && r.InUse != nil {
		// A snapshot beside it shows what the change is a share of.
		base = max(0, units.Bytes(r.InUse.Value)-sum(moved).Bytes)
	}
	r.Growth = &Growth{Allocated: newAllocations(last, first).Program}
	for _, p := range advanced {
		level, now := Level{p.Taken, base}, byLine(charge(r.Owner, p, nil, inUse))
		for i := range moved {
			level.Bytes += now[moved[i].line()].Bytes - before[moved[i].line()].Bytes
		}
		r.Growth.Levels = append(r.Growth.Levels, level)
	}
}

// withoutTurnover leaves out the lines that only took the place of others, as one that refreshes a cache does of
// the one that loaded it. That shows where the turnover was over before the last step between profiles.
func (r *Result) withoutTurnover(moved []Site, profiles []*recording.HeapProfile) []Site {
	if len(profiles) < 3 || !turnsOver(moved) {
		return moved
	}
	from, to := profiles[len(profiles)-2], profiles[len(profiles)-1]
	late := beyondChance(charge(r.Owner, to, from, inUse), byLine(charge(r.Owner, from, nil, inUse)),
		byLine(charge(r.Owner, to, from, allocated)), to)
	if turnsOver(late) {
		return moved
	}
	lately := byLine(late)
	return slices.DeleteFunc(slices.Clone(moved), func(s Site) bool { return lately[s.line()].Bytes <= 0 })
}

// turnsOver is false only where lines gained, and others lost under a quarter as much.
func turnsOver(changes []Site) bool {
	var gained, lost units.Bytes
	for _, change := range changes {
		gained, lost = gained+max(0, change.Bytes), lost+max(0, -change.Bytes)
	}
	return 4*lost >= gained
}

// timeGrowth gives the grown sites their rates, where the profiles have times.
func (r *Result) timeGrowth() {
	if r.Growth == nil {
		return
	}
	first, last := r.Growth.Levels[0].Taken, r.Growth.Levels[len(r.Growth.Levels)-1].Taken
	if seconds := last.Sub(first).Seconds(); !first.IsZero() && seconds > 0 {
		for i := range r.Grown {
			r.Grown[i].BytesPerSecond = new(float64(r.Grown[i].Bytes) / seconds)
		}
	}
}

// beforeAnyCycle recognises a profile that has all garbage as in use, which the runtime
// gives until its first cycle: nothing is freed in it, and much in a later one.
func beforeAnyCycle(p, later *recording.HeapProfile) bool {
	total := func(p *recording.HeapProfile) (held, freed units.Bytes) {
		for _, s := range p.Samples {
			held, freed = held+s.InUse.Bytes, freed+s.Allocated.Bytes-s.InUse.Bytes
		}
		return held, freed
	}
	held, freed := total(p)
	_, freedLater := total(later)
	return p.HasAllocated && freed == 0 && freedLater > held/2
}

// beyondChance keeps the changes that sampling does not explain. Objects that
// are in both profiles have the same samples in both, so only those that came
// or went add doubt. before is what each line held, and made what it has allocated since.
func beyondChance(changes []Site, before, made map[line]Site, last *recording.HeapProfile) (moved []Site) {
	for _, change := range changes {
		old, came := before[change.line()].Bytes, made[change.line()].Bytes
		went := max(0, came-change.Bytes)
		if !last.HasAllocated && !last.IsDelta() {
			came, went = old+change.Bytes, old // any of them may be new
		} else if !last.IsDelta() {
			came, went = min(came, old+change.Bytes), min(went, old)
		}
		size := math.Abs(float64(change.Bytes))
		doubt := math.Sqrt(max(size, float64(came+went)) * float64(last.Rate))
		// A line that freed nothing has surely grown, by whatever amount.
		sure := size > clearOfSampling*doubt || went == 0 && came > 0 && size >= FewSamples*float64(last.Rate)
		if sure && (old > 0 || change.Objects > buffersInUse || change.Bytes < 0) {
			moved = append(moved, change)
		}
	}
	return moved
}

func byLine(sites []Site) map[line]Site {
	index := make(map[line]Site, len(sites))
	for _, site := range sites {
		index[site.line()] = site
	}
	return index
}

// largestPassing is the largest object that the program has allocated and then
// freed. A profile has each size apart, and misses no object that is large.
func largestPassing(p *recording.HeapProfile) (largest units.Bytes) {
	for _, s := range p.Samples {
		if s.Allocated.Objects > max(0, s.InUse.Objects) {
			largest = max(largest, s.Allocated.Bytes/units.Bytes(s.Allocated.Objects))
		}
	}
	return largest
}
