package summary

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// memoryOf takes the first source that gives a table, and never mixes two moments.
// RSS is divided where it was highest, as in PeakRSS, and anything less where it
// was last seen, as in RuntimeMemory and LiveHeap.
func memoryOf(c *chooser) Memory {
	hasGoTotal := func(s *recording.Scrape) bool { return heldByGo(s) != nil }
	hasHeap := func(s *recording.Scrape) bool { return s.HeapAlloc != nil }
	hasSys := func(s *recording.Scrape) bool { return s.Sys != nil }
	anyScrape := func(*recording.Scrape) bool { return true }
	for _, table := range []func() Memory{
		func() Memory { return memoryOfScrape(c, highestRSS(c.Scrapes, hasGoTotal)) },
		func() Memory { return memoryOfRun(c) },
		func() Memory { return memoryOfScrape(c, highestRSS(c.Scrapes, hasHeap)) },
		func() Memory { return memoryOfScrape(c, latest(c.Scrapes, hasGoTotal)) },
		func() Memory { return memoryOfScrape(c, highestRSS(c.Scrapes, anyScrape)) },
		func() Memory { return memoryOfScavenger(c) },
		func() Memory { return memoryOfLastCycle(c.timeline) },
		func() Memory { return memoryOfScrape(c, latest(c.Scrapes, hasSys)) },
		func() Memory { return memoryOfScrape(c, latest(c.Scrapes, hasHeap)) },
		func() Memory { return memoryOfLiveHeap(c) },
	} {
		if m := table(); m.Total != nil {
			return m
		}
	}
	return Memory{}
}

// memoryOfScrape divides the largest whole that a scrape gives. It takes nil for none.
func memoryOfScrape(c *chooser, s *recording.Scrape) Memory {
	if s == nil {
		return Memory{}
	}
	if sizeOr(s.RSS, 0) > 0 {
		return divideRSS(c, s, goSizes(c, s))
	}
	sizes, r, total := goSizes(c, s), s.Rounding, MemoryTotal{At: AtLastReading}
	whole := func(of Whole, size float64, rounding units.Bytes, outside ...Part) {
		total.Of, total.Bytes = of, rounded(size, rounding, string(s.From))
		maps.DeleteFunc(sizes, func(part Part, _ quantity.Quantity) bool { return slices.Contains(outside, part) })
	}
	switch {
	case heldByGo(s) != nil:
		whole(WholeGo, float64(*heldByGo(s)), r.Sys+r.HeapReleased)
	case s.Sys != nil:
		whole(WholeSys, float64(*s.Sys), r.Sys)
	case s.HeapInUse != nil && idleHeap(s) != nil:
		whole(WholeHeapPages, float64(*s.HeapInUse+*idleHeap(s)), r.HeapInUse+r.HeapIdle+r.HeapReleased, PartStacks)
	default:
		whole(WholeHeap, sizeOr(s.HeapAlloc, 0), r.HeapAlloc, PartStacks, PartFragmentation, PartIdle)
	}
	// Series that were not read together may disagree, and so may rounded ones.
	sizes.fit(total.Bytes.Value)
	m := sizes.table(total)
	rest := m.Get(PartUnknown)
	if rest != nil && s.HeapAlloc != nil && m.Get(PartLiveHeap) == nil && total.Of != WholeHeap {
		m.Total.Objects = new(rounded(min(float64(*s.HeapAlloc), rest.Value), r.HeapAlloc, string(s.From)))
	}
	return m
}

// goSizes follows runtime.ReadMemStats, in which Sys is HeapInuse, HeapIdle, StackInuse
// and the runtime's records. The few stacks of threads that it maps count as records.
func goSizes(c *chooser, s *recording.Scrape) partSizes {
	sizes, r, from := partSizes{}, s.Rounding, string(s.From)
	set := func(part Part, size *units.Bytes, rounding units.Bytes) {
		if size != nil {
			sizes[part] = rounded(float64(*size), rounding, from)
		}
	}
	set(PartFragmentation, less(s.HeapInUse, s.HeapAlloc), r.HeapInUse+r.HeapAlloc)
	set(PartIdle, idleHeap(s), r.HeapIdle+r.HeapReleased)
	set(PartStacks, s.StackInUse, r.StackInUse)
	notIdle := cmp.Or(less(s.Sys, s.HeapIdle), less(s.Held, s.HeapFree))
	set(PartRuntime, less(less(notIdle, s.HeapInUse), s.StackInUse), r.Sys+r.HeapIdle+r.HeapInUse+r.StackInUse)
	if live := liveAt(c, s); s.HeapAlloc != nil {
		sizes.splitHeap(rounded(float64(*s.HeapAlloc), r.HeapAlloc, from), live)
	} else if live != nil && live.Low > 0 {
		sizes[PartLiveHeap] = *live
	}
	return sizes
}

// liveAt is the live heap as of a scrape's last cycle. A log that has that cycle knows best.
func liveAt(c *chooser, s *recording.Scrape) *quantity.Quantity {
	if t := c.logged; s.Cycles != nil && t.Gives(gc.HasHeap) {
		i, found := slices.BinarySearchFunc(t.Cycles, *s.Cycles, func(cycle gc.Cycle, number int64) int {
			return cmp.Compare(int64(cycle.Number), number)
		})
		if found && t.Cycles[i].Gives(gc.HasHeap) {
			return new(t.live(t.Cycles[i].Live()))
		}
	}
	live := liveIn(c, s)
	if live != nil && markedHeap(s) == nil && c.get(GOGC).Is(quantity.Assumed) && !c.came(GOGC, flags) {
		const highestGOGC = 2000 // that a service is likely to run under
		live.Low = min(live.Low, goalOr(s, 0)/(1+highestGOGC/100))
	}
	return live
}

// divideRSS adds what is not Go's to the sizes of a scrape that has RSS.
func divideRSS(c *chooser, s *recording.Scrape, sizes partSizes) Memory {
	from, rss := string(s.From), float64(*s.RSS)
	total := MemoryTotal{Of: WholeRSS, At: AtHighestReading, Bytes: quantity.Exact(rss, from)}
	files := min(rss, sizeOr(s.FileRSS, 0))
	if s.FileRSS != nil {
		sizes[PartFiles] = quantity.Exact(files, from)
	}
	missing := max(sizes.fit(rss-files), sizeOr(heldByGo(s), 0)-(rss-files))
	if missing > 0 {
		// Memory outside Go may hide more of it.
		total.NotResident = new(quantity.Between(missing, missing, missing+rss-files, quantity.Estimated, from))
	}
	// With more missing than usual, or no figure for the files, what is outside Go cannot be seen.
	if heldByGo(s) == nil || missing > untouchedRecords || missing > 0 && s.FileRSS == nil {
		return sizes.table(total)
	}
	other := max(0, min(float64(*outsideGo(s))-files, rss-sizes.sum(parts...)))
	if released := min(other, sizeOr(s.HeapReleased, 0)); released > 0 && c.runtime.ReleasesLazily() {
		total.Released, other = new(quantity.Between(released, 0, released, quantity.Estimated, from)), other-released
	}
	// Pages that Go counts but has not touched hide as much outside it.
	most := other + untouchedRecords + total.Released.Or(0)
	total.Outside = new(quantity.Between(files+other, files+other, files+most, quantity.Estimated, from).Capped(rss))
	if s.FileRSS != nil {
		sizes[PartNonGo] = quantity.Between(other, other, most, quantity.Estimated, from)
	}
	return sizes.table(total)
}

// memoryOfRun divides a child's peak RSS, which is taken to have come with the heap's.
// A log cannot tell the runtime's overheads from memory outside Go.
func memoryOfRun(c *chooser) Memory {
	rss := usage.offer(c, PeakRSS).amount()
	if !rss.Is(quantity.Measured) {
		return Memory{}
	}
	sizes, total := partSizes{}, MemoryTotal{Of: WholeRSS, At: AtPeakOfRun, Bytes: *rss, Outside: outsideOfRun(c)}
	files := usage.offer(c, FileRSS).amount()
	room := max(0, rss.Value-files.Or(0))
	if t := c.logged; total.Outside != nil {
		fullest := &t.Cycles[0]
		for i := range t.Cycles {
			if t.Cycles[i].HeapEnd >= fullest.HeapEnd {
				fullest = &t.Cycles[i]
			}
		}
		sizes = cycleSizes(t, fullest)
		tail, goal := heapAtExit(c)
		if tail = min(tail, room-float64(t.Last().Stacks)); tail > float64(fullest.HeapEnd) {
			// No cycle saw what was allocated last, so any of it may have been live.
			live := t.live(t.Last().Live())
			live.High = max(live.High, goal)
			sizes = cycleSizes(t, t.Last())
			sizes.splitHeap(quantity.Between(tail, float64(t.Last().Marked), goal, quantity.Estimated, t.From), &live)
		}
	}
	if files != nil {
		files.Basis = quantity.Estimated // it was sampled near the peak
		sizes[PartFiles] = files.Capped(rss.Value)
	}
	if missing := sizes.fit(room); missing > 0 {
		total.NotResident, total.Outside = new(quantity.Around(missing, missing, fromUsage)), nil
	}
	return sizes.table(total)
}

// cycleSizes are those at the end of a cycle's marking, when the heap is fullest.
func cycleSizes(t Timeline, cycle *gc.Cycle) partSizes {
	sizes := partSizes{}
	sizes.splitHeap(t.rounded(cycle.HeapEnd), new(t.live(cycle.Live())))
	if stacks := t.rounded(cycle.Stacks); cycle.Gives(gc.HasRoots) && stacks.Value > 0 {
		// A stack grows by doubling, so it takes up to twice what is scanned.
		sizes[PartStacks] = quantity.Between(stacks.Value, stacks.Low, 2*stacks.High, quantity.Estimated, t.From)
	}
	return sizes
}

// memoryOfLastCycle is all that a log or a trace shows: the heap's objects, and stacks.
func memoryOfLastCycle(t Timeline) Memory {
	if !t.Gives(gc.HasHeap) {
		return Memory{}
	}
	sizes, total := cycleSizes(t, t.Last()), t.rounded(t.Last().HeapEnd)
	if stacks, ok := sizes[PartStacks]; ok {
		total = quantity.Between(total.Value+stacks.Value, total.Low+stacks.Low, total.High+stacks.High,
			quantity.Estimated, t.From)
	}
	return sizes.table(MemoryTotal{Of: WholeHeap, At: AtLastCycle, Bytes: total})
}

// memoryOfScavenger divides the heap's pages, which the logs of old releases give.
func memoryOfScavenger(c *chooser) Memory {
	if !c.came(RuntimeMemory, log) {
		return Memory{}
	}
	held, idle := c.get(RuntimeMemory), c.get(HeapIdle)
	sizes := partSizes{PartIdle: *idle}
	// A larger live heap is of a later cycle than the scavenger's line.
	if live := c.get(LiveHeap); live.AtMost(held.Value - idle.Value) {
		sizes[PartLiveHeap] = *live
	}
	return sizes.table(MemoryTotal{Of: WholeGo, At: AtEndOfLog, Bytes: *held})
}

// memoryOfLiveHeap is all that a heap profile shows.
func memoryOfLiveHeap(c *chooser) Memory {
	live := c.get(LiveHeap)
	if live == nil {
		return Memory{}
	}
	return partSizes{PartLiveHeap: *live}.table(MemoryTotal{Of: WholeLiveHeap, At: AtLastCycle, Bytes: *live})
}
