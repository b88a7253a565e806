package sites

import (
	"cmp"
	"slices"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// sortHeaps gives the longest delta profile, and the snapshots of the last run, oldest first.
func (r *Result) sortHeaps(heaps []recording.HeapProfile) (delta *recording.HeapProfile, run []*recording.HeapProfile) {
	var snapshots []*recording.HeapProfile
	for i := range heaps {
		switch p := &heaps[i]; {
		case p.Listing != nil:
		case !p.IsDelta():
			snapshots = append(snapshots, p)
		case r.fell(p, nil):
			r.note("A heap profile is a difference in which counts of allocations fall, so it is of two runs, " +
				"or its base is the later profile. It was left out: give the two profiles themselves.")
		case delta == nil || len(p.Samples) > 0 && (p.Window > delta.Window || len(delta.Samples) == 0):
			delta = p
		}
	}
	if !sortByTime(snapshots) {
		// Within a run allocation only rises, so it stands in for a clock.
		if run, _ = r.lastRun(byAllocation(snapshots)); len(run) == len(snapshots) {
			if !slices.Equal(run, snapshots) {
				r.note("Not every heap profile has its time, so they were put in order of the bytes allocated. " +
					"If they are of different runs, their difference is not growth.")
			}
			return delta, run
		}
	}
	run, others := r.lastRun(snapshots)
	if others != nil {
		r.note("The heap profiles are not all of one run of one process: counts of allocations fall "+
			"between them. Their difference is not growth, so only the last run was used, and %s left out. "+
			"The last run has %v live, and the one before %v.",
			units.Plural(len(others), "profile"), r.live(run[len(run)-1]), r.live(others[0]))
	}
	return delta, run
}

// sortByTime leaves profiles as they were given, and reports false, unless each has its time.
func sortByTime(profiles []*recording.HeapProfile) bool {
	if slices.ContainsFunc(profiles, func(p *recording.HeapProfile) bool { return p.Taken.IsZero() }) {
		return false
	}
	slices.SortStableFunc(profiles, func(a, b *recording.HeapProfile) int {
		return cmp.Compare(clock.Sub(a.Taken, b.Taken), 0)
	})
	return true
}

// byAllocation keeps the order where some profile does not count it.
func byAllocation(snapshots []*recording.HeapProfile) []*recording.HeapProfile {
	sums := map[*recording.HeapProfile]units.Bytes{}
	for _, p := range snapshots {
		if !p.HasAllocated {
			return snapshots
		}
		program, profiler := totalAllocated(p)
		sums[p] = program + profiler
	}
	return slices.SortedStableFunc(slices.Values(snapshots), func(a, b *recording.HeapProfile) int {
		return cmp.Compare(sums[a], sums[b])
	})
}

// lastRun gives the snapshots that lead up to the last, and the others, latest first.
func (r *Result) lastRun(snapshots []*recording.HeapProfile) (run, others []*recording.HeapProfile) {
	for _, p := range slices.Backward(snapshots) {
		if len(run) > 0 && r.fell(run[len(run)-1], p) {
			others = append(others, p)
		} else {
			run = append(run, p)
		}
	}
	slices.Reverse(run)
	return run, others
}

// fell reports whether some line has allocated or freed less than in an earlier profile, or than
// nothing. A process never loses a sample, while another, even an older one, lacks a few by chance.
func (r *Result) fell(p, earlier *recording.HeapProfile) bool {
	if !p.HasAllocated || earlier != nil && !earlier.HasAllocated {
		return false
	}
	const rounding = 64 * units.KiB
	less := func(of column) bool {
		return slices.ContainsFunc(charge(r.Owner, p, earlier, of), func(s Site) bool { return s.Bytes < -rounding })
	}
	return less(allocated) || p.HasInUse && (earlier == nil || earlier.HasInUse) && less(freed)
}

func (r *Result) live(p *recording.HeapProfile) units.Bytes {
	return sum(charge(r.Owner, p, nil, inUse)).Bytes
}
