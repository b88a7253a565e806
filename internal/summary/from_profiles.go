package summary

import (
	"math"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites"
)

const (
	fromCPUProfile  = "cpu profile"
	fromHeapProfile = sites.FromProfile
	fromGoroutines  = "goroutine profile"
)

// leastSamples is half a second of CPU. With fewer, one cycle more or less
// decides the collector's share.
const leastSamples = 50

// enoughSamples reports whether a profile is large enough to base other figures on.
func enoughSamples(p *recording.CPUProfile) bool {
	return p != nil && p.Total > 0 && p.Samples >= leastSamples
}

func cpuProfileOffers(p *recording.CPUProfile) (o offers) {
	if p == nil {
		return o
	}
	o.window = OfCPUProfile
	if p.Duration > 0 {
		o.over(Duration, quantity.Exact(p.Duration.Seconds(), fromCPUProfile))
		o.over(ProcessCPU, quantity.Exact(p.Total.Seconds(), fromCPUProfile))
	}
	if p.Listing != nil {
		offerListed(&o, p)
		return o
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
		o.over(key, profileShare(p, part))
	}
	if !enoughSamples(p) {
		return o
	}
	marking := profileShare(p, p.Marking())
	o.over(UsedCPUShare, marking)
	if marking.Value*float64(p.Samples) >= leastSamples/2 {
		o.over(AssistShare, quantity.Roughly(p.Assists.Seconds()/p.Marking().Seconds(), rough, fromCPUProfile).Capped(1))
	}
	return o
}

// A listing's bounds on marking answer whether it costs much if both are on one side of this.
const listedMarking = 0.05

// offerListed gives the least that the rows of pprof -top show, with a range up to the most.
func offerListed(o *offers, p *recording.CPUProfile) {
	for key, bounds := range map[Key]recording.Bounds{
		ProfileMarkShare: p.Listing.Marking, ProfileMemoryShare: p.Listing.MemoryManagement,
	} {
		if bounds.Least == 0 {
			continue // a missing row is not zero
		}
		least, most := profileShare(p, bounds.Least), profileShare(p, bounds.Most)
		share := quantity.Between(least.Value, least.Low, most.High, quantity.Estimated, sites.FromListing)
		o.over(key, share)
		if key == ProfileMarkShare && enoughSamples(p) && (least.Value >= listedMarking || most.Value < listedMarking) {
			o.over(UsedCPUShare, share)
		}
	}
}

// betweenCycles reports whether the CPU profile may have missed the collector altogether.
// It has no marking, and nothing shows that a cycle ran which was too cheap to be sampled.
func (c *chooser) betweenCycles() bool {
	p := c.CPU
	if p == nil || p.Listing != nil || p.Marking() > 0 {
		return false
	}
	if interval := c.get(CycleInterval); interval != nil {
		return interval.Above(p.Duration.Seconds())
	}
	return p.Duration.Seconds() <= gc.TimerSeconds
}

// profileOfCycles is the CPU profile, unless it fell between cycles.
type profileOfCycles struct{}

func (profileOfCycles) offer(c *chooser, key Key) *offer {
	if c.betweenCycles() {
		return nil
	}
	return cpuProfile.offer(c, key)
}

// profileShare is a part of the profile, with Wilson's 95% interval for the
// chance of sampling. Of an empty profile it is not finite.
func profileShare(p *recording.CPUProfile, part time.Duration) quantity.Quantity {
	const z = 1.96
	share, n := part.Seconds()/p.Total.Seconds(), float64(max(1, p.Samples))
	centre := (share + z*z/(2*n)) / (1 + z*z/n)
	margin := z * math.Sqrt(share*(1-share)/n+z*z/(4*n*n)) / (1 + z*z/n)
	return quantity.Between(share, max(0, centre-margin), centre+margin, quantity.Measured, fromCPUProfile).Capped(1)
}

func heapProfileOffers(found sites.Result) (o offers) {
	if found.InUse != nil {
		o.at(LiveHeap, *found.InUse)
	}
	if found.Objects != nil {
		o.at(HeapObjects, *found.Objects)
	}
	if size := found.LargestPassing; size != nil {
		// It misses what came in many small pieces.
		o.at(Burst, quantity.Point(float64(*size), quantity.Estimated, fromHeapProfile))
	}
	a := found.Allocations
	if a == nil || a.All() == 0 {
		return o
	}
	o.window = OfHeapProfile
	// It runs from cycle to cycle, not between the times that it was asked for.
	const shifted = 0.1
	q := sites.Sampled(a.Program, a.Rate)
	o.over(Allocated, quantity.Between(q.Value, (1-shifted)*q.Low, (1+shifted)*q.High, q.Basis, q.From))
	if a.Length > 0 {
		o.over(Duration, quantity.Exact(a.Length.Seconds(), fromHeapProfile))
	}
	if a.Program > 0 {
		o.over(ProfileAllocated, q)
	}
	if a.Program > 0 && found.Stacks != nil {
		o.over(ProfilerAllocated, sites.Sampled(a.Profiler, a.Rate))
	}
	return o
}

func goroutineOffers(g *sites.Goroutines) (o offers) {
	if g != nil {
		exactly(o.at, Goroutines, g.All, fromGoroutines)
	}
	return o
}

// sitesPerRequest gives each allocating site its part of BytesPerRequest. The
// profile's window need not be that of the requests, but its mix holds.
func (c *chooser) sitesPerRequest() sites.Lists {
	lists, perRequest := c.profiled.Lists, c.get(BytesPerRequest)
	if perRequest == nil || lists.Sites == nil {
		return lists
	}
	// Only the profile's own total leaves out what the profiler allocated.
	whole := c.profiled.Allocations.All()
	if c.came(Allocated, heapProfile) {
		whole = c.profiled.Allocations.Program
	}
	scale := perRequest.Value / float64(whole)
	for i := range lists.Sites {
		site := &lists.Sites[i]
		site.BytesPerRequest, site.ObjectsPerRequest = new(float64(site.Bytes)*scale), new(float64(site.Objects)*scale)
	}
	return lists
}
