package summary

import (
	"math"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

const (
	fromCPUProfile  = "cpu profile"
	fromHeapProfile = "heap profile"
)

// tellingSamples is half a second of CPU. With fewer, one cycle more or less
// decides the collector's share.
const tellingSamples = 50

// telling reports whether a profile is large enough to base other figures on.
func telling(p *recording.CPUProfile) bool {
	return p != nil && p.Total > 0 && p.Samples >= tellingSamples
}

// profileShare is a part of the profile, with Wilson's 95% interval for the
// chance of sampling.
func profileShare(p *recording.CPUProfile, part time.Duration) quantity.Quantity {
	const z = 1.96
	share, n := part.Seconds()/p.Total.Seconds(), float64(max(1, p.Samples))
	centre := (share + z*z/(2*n)) / (1 + z*z/n)
	margin := z * math.Sqrt(share*(1-share)/n+z*z/(4*n*n)) / (1 + z*z/n)
	return quantity.Between(share, max(0, centre-margin), centre+margin, quantity.Measured, fromCPUProfile).Capped(1)
}

// coresUsed is the profile's CPU per second, as an estimate for another window.
func coresUsed(p *recording.CPUProfile) quantity.Quantity {
	return quantity.Roughly(p.Total.Seconds()/p.Duration.Seconds(), 1.3, fromCPUProfile)
}

func (s *Summary) addCPUShares(p *recording.CPUProfile) {
	switch {
	case p == nil:
		return
	case p.Total == 0:
		s.note("The CPU profile is empty: the process was idle. Take it under load.")
		return
	}
	for key, part := range map[Key]time.Duration{
		ProfileMarkShare:       p.Marking(),
		ProfileMemoryShare:     p.MemoryManagement(),
		ProfileWorkerShare:     p.Workers,
		ProfileAssistShare:     p.Assists,
		ProfileSweepShare:      p.Sweeping,
		ProfileScavengeShare:   p.Scavenging,
		ProfileBarrierShare:    p.Barriers,
		ProfileAllocationShare: p.Allocation,
	} {
		s.fill(key, profileShare(p, part))
	}
	if !telling(p) {
		s.note("The CPU profile has only %s, so its shares are rough. Take it for longer, or under load.", units.Plural(int(p.Samples), "sample"))
		return
	}
	// Rare cycles can fall outside the profile, or fill it.
	if cycles, ok := s.Lookup(Cycles); ok && s.Has(Duration) && cycles.Value > 0 && cycles.Value*p.Duration.Seconds() < s.Value(Duration) && p.Duration > 0 {
		s.note("Cycles came further apart than the CPU profile is long, so its shares depend on whether it caught one.")
	}
	s.fill(UsedCPUShare, profileShare(p, p.Marking()))
	if marking := p.Marking(); marking.Seconds()/p.Total.Seconds()*float64(p.Samples) >= tellingSamples/2 {
		s.fill(AssistShare, quantity.Roughly(p.Assists.Seconds()/marking.Seconds(), 1.5, fromCPUProfile).Capped(1))
	}
	if tracing := p.Tracing.Seconds() / p.Total.Seconds(); tracing >= 0.05 {
		s.note("An execution trace was running, and took %s of the CPU profile. The other shares are that much too low.", units.Percent(tracing))
	}
}

// addProfileTotals makes a profile the window, where there is nothing else.
func (s *Summary) addProfileTotals(cpu *recording.CPUProfile, allocs *allocations) {
	if allocs != nil && allocs.bytes() > 0 {
		// It runs from cycle to cycle, not between the times that it was asked for.
		q := sampled(float64(allocs.total.Bytes), allocs.rate)
		s.fill(Allocated, quantity.Between(q.Value, 0.9*q.Low, 1.1*q.High, quantity.Estimated, q.From))
		if allocs.seconds == 0 {
			return
		}
		s.fill(Duration, quantity.Exact(allocs.seconds, fromHeapProfile))
	}
	if cpu == nil || cpu.Duration == 0 {
		return
	}
	used := quantity.Exact(cpu.Total.Seconds(), fromCPUProfile)
	if s.Has(Duration) {
		used = coresUsed(cpu).Times(s.Value(Duration))
	}
	s.fill(Duration, quantity.Exact(cpu.Duration.Seconds(), fromCPUProfile))
	s.fill(ProcessCPU, used)
	if telling(cpu) {
		s.fill(MarkCPU, quantity.Product(profileShare(cpu, cpu.Marking()), used, fromCPUProfile))
	}
}

// sampled gives a heap profile's bytes two standard deviations either way.
func sampled(bytes float64, rate units.Bytes) quantity.Quantity {
	doubt := 2 * math.Sqrt(bytes*float64(rate))
	return quantity.Between(bytes, max(0, bytes-doubt), bytes+doubt, quantity.Estimated, fromHeapProfile)
}
