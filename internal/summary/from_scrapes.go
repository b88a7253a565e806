package summary

import (
	"cmp"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// scrapeOffers is what a process's counters say: its last state, and the totals
// of w, which may be nil.
func scrapeOffers(all []recording.Scrape, w *counterWindow) (o offers) {
	for i := range all {
		offerState(&o, &all[i])
	}
	// Stacks as they were scanned replace stacks as they were reserved.
	for i := range all {
		exactly(o.at, Stacks, all[i].ScanStacks, string(all[i].From))
	}
	offerPeakRSS(&o, all, w)
	if s := highestRSS(all, func(s *recording.Scrape) bool { return s.FileRSS != nil }); s != nil {
		exactly(o.at, FileRSS, s.FileRSS, string(s.From))
	}
	if w == nil {
		return o
	}
	if o.window = OfScrapes; w.lifetime {
		o.window = OfLifetime
	}
	exactly(o.over, Cycles, rise(w.first.Cycles, w.last.Cycles), w.from)
	if cycles := w.cyclesByGoal(); cycles != nil {
		o.over(Cycles, *cycles)
	}
	if allocated := rise(w.first.Allocated, w.last.Allocated); allocated != nil {
		o.over(Allocated, rounded(*allocated, w.first.Rounding.Allocated+w.last.Rounding.Allocated, w.from))
	}
	exactly(o.over, ProcessCPU, riseSeconds(w.first.ProcessCPU, w.last.ProcessCPU), w.from)
	if other := w.having(func(s *recording.Scrape) bool { return s.ForcedCycles != nil }); other != nil {
		if forced := rise(other.first.ForcedCycles, other.last.ForcedCycles); forced != nil {
			o.over(ForcedCycles, quantity.Exact(min(*forced, w.cycles()), other.from))
		}
	}
	offerRequests(&o, w)
	offerPauses(&o, w)
	if low, high, ok := w.longestBucket(); ok && w.last.PauseTotal == nil && w.last.RecentPauses == nil {
		o.over(PauseMax, quantity.Between(low, low, high, quantity.Estimated, w.from))
	}
	if w.idle() {
		o.over(MarkCPU, quantity.Exact(0, w.from))
		o.over(CapacityShare, quantity.Exact(0, w.from))
	} else if spent := w.classes(); spent != nil {
		mark := (spent.Assist + spent.Background + spent.IdleMark).Seconds()
		o.over(MarkCPU, quantity.Exact(mark, w.from))
		o.over(AssistShare, quantity.Exact(spent.Assist.Seconds()/mark, w.from))
		if spent.Total != nil {
			o.over(CapacityShare, quantity.Exact(busyIn(spent)/spent.Total.Seconds(), w.from).Capped(1))
		}
	} else {
		offerUndividedCPU(&o, w)
	}
	return o
}

// offerUndividedCPU has the collector's time with pauses and idle marking in it. The latter takes
// nothing from the program, and can be several times the rest.
func offerUndividedCPU(o *offers, w *counterWindow) {
	const leastBusy = 0.25
	spent := riseSeconds(w.first.GCCPU, w.last.GCCPU)
	if spent == nil || *spent == 0 {
		return
	}
	o.over(MarkCPU, quantity.Between(*spent, *spent/2, *spent, quantity.Estimated, w.from))
	if assist := riseSeconds(w.first.AssistCPU, w.last.AssistCPU); assist != nil {
		share := *assist / *spent
		o.over(AssistShare, quantity.Between(share, share, 2*share, quantity.Estimated, w.from).Capped(1))
	}
	if all := riseSeconds(w.first.AllCPU, w.last.AllCPU); all != nil {
		share := *spent / *all
		o.over(CapacityShare, quantity.Between(share, leastBusy*share, share, quantity.Estimated, w.from).Capped(1))
	}
}

// rounded is a size that was measured, and printed to within so much.
func rounded(size float64, by units.Bytes, from string) quantity.Quantity {
	return quantity.Between(size, max(0, size-float64(by)), size+float64(by), quantity.Measured, from)
}

// withoutRepeats leaves out the scrapes in which an exporter only repeated its figures,
// and which would show a process that does nothing. Serving a scrape allocates, so fresh ones differ.
func withoutRepeats(all []recording.Scrape) (kept []recording.Scrape) {
	if latest(all, func(s *recording.Scrape) bool { return s.Refresh > 0 }) == nil {
		return all
	}
	var last *recording.Scrape
	same := func(a, b *units.Bytes) bool { return sizeOr(a, -1) == sizeOr(b, -1) }
	for i := range all {
		s := &all[i]
		if s.Refresh > 0 {
			if last != nil && same(s.Allocated, last.Allocated) && same(s.HeapAlloc, last.HeapAlloc) &&
				same(s.Held, last.Held) && *cmp.Or(rise(last.Cycles, s.Cycles), new(0.0)) == 0 {
				continue
			}
			last = s
		}
		kept = append(kept, *s)
	}
	return kept
}

// offerState offers what one scrape shows, over what earlier ones did.
func offerState(o *offers, s *recording.Scrape) {
	from, r := string(s.From), s.Rounding
	exactly(o.at, GOGC, s.GOGC, from)
	exactly(o.at, MemoryLimit, s.MemoryLimit, from)
	exactly(o.at, Procs, s.Procs, from)
	exactly(o.at, LifetimeShare, s.GCCPUFraction, from)
	exactly(o.at, HeapObjects, s.HeapObjects, from)
	exactly(o.at, Goroutines, s.Goroutines, from)
	exactly(o.at, MarkedLast, markedHeap(s), from)
	size := func(key Key, size *units.Bytes, rounding units.Bytes) {
		if size != nil {
			o.at(key, rounded(float64(*size), rounding, from))
		}
	}
	size(Stacks, s.StackInUse, r.StackInUse)
	size(HeapIdle, idleHeap(s), r.HeapIdle+r.HeapReleased)
	size(RuntimeMemory, heldByGo(s), r.Sys+r.HeapReleased)
	size(HeapGoal, s.Goal, r.Goal)
	exactly(o.at, MemoryBudget, s.Budget, "the governor's "+from)
	// These values stand for none.
	if s.Goal != nil && *s.Goal >= gc.NoGoal {
		delete(o.byKey, HeapGoal)
	}
	if s.Budget != nil && *s.Budget <= 0 {
		delete(o.byKey, MemoryBudget)
	}
}

// offerPeakRSS allows for the heap's filling to its goal between the scrapes.
func offerPeakRSS(o *offers, all []recording.Scrape, w *counterWindow) {
	var goal, peak float64
	for i := range all {
		s, untouched := &all[i], 0.0
		if goal = max(goal, goalOr(s, 0)); w.collected() {
			untouched = max(0, goal-sizeOr(s.HeapAlloc, 0)-sizeOr(idleHeap(s), 0))
		}
		// MaxRSS survives exec, so it may be the launcher's. Sys is the most that Go has had.
		if most := sizeOr(s.PeakRSS, 0); min(most, sizeOr(s.Sys, 0)) > peak {
			peak = min(most, sizeOr(s.Sys, 0))
			o.at(PeakRSS, quantity.Between(peak, sizeOr(s.HeapAlloc, 0), most, quantity.Estimated, string(s.From)))
		}
		if size := sizeOr(s.RSS, 0); size > peak {
			peak = size
			o.at(PeakRSS, quantity.Between(size, size, size+untouched, quantity.Measured, string(s.From)))
		}
	}
}

// leastRequests is more than health checks alone would make, beside other work.
const leastRequests = 100

// offerRequests takes the best of the server's own counters that moved.
func offerRequests(o *offers, w *counterWindow) {
	if w.lifetime || w.first.From != w.last.From || w.first.Requests == nil && w.first.Taken.IsZero() {
		return
	}
	for _, after := range w.last.Requests {
		// A counter with labels is absent until its first request.
		count := after.Count
		for _, before := range w.first.Requests {
			if before.Series == after.Series {
				count -= before.Count
			}
		}
		if count >= leastRequests {
			o.over(Requests, quantity.Point(float64(count), quantity.Estimated, after.Series))
			return
		}
	}
}

func governed(all []recording.Scrape) bool {
	return slices.ContainsFunc(all, func(s recording.Scrape) bool { return s.Governed })
}

// latest is the newest scrape that has something, or nil.
func latest(all []recording.Scrape, has func(*recording.Scrape) bool) *recording.Scrape {
	for i := range slices.Backward(all) {
		if has(&all[i]) {
			return &all[i]
		}
	}
	return nil
}

// highestRSS is the scrape with the most RSS among those that have something, or nil.
func highestRSS(all []recording.Scrape, has func(*recording.Scrape) bool) (highest *recording.Scrape) {
	for i := range all {
		if s := &all[i]; sizeOr(s.RSS, 0) > 0 && has(s) && (highest == nil || *s.RSS >= *highest.RSS) {
			highest = s
		}
	}
	return highest
}

// heldByGo and idleHeap leave out the released pages, which Sys and HeapIdle count.
func heldByGo(s *recording.Scrape) *units.Bytes { return cmp.Or(less(s.Sys, s.HeapReleased), s.Held) }
func idleHeap(s *recording.Scrape) *units.Bytes {
	return cmp.Or(less(s.HeapIdle, s.HeapReleased), s.HeapFree)
}

// outsideGo is how far RSS passes what the runtime holds, and at least the mapped files.
func outsideGo(s *recording.Scrape) *units.Bytes {
	outside := less(s.RSS, heldByGo(s))
	if outside != nil && s.FileRSS != nil {
		return new(max(*outside, min(*s.FileRSS, *s.RSS)))
	}
	return outside
}

// markedHeap is nil before the first cycle, when the runtime reports 0.
func markedHeap(s *recording.Scrape) *units.Bytes {
	if s.Marked == nil || *s.Marked == 0 {
		return nil
	}
	return s.Marked
}

// goalOr is a scrape's heap goal, or a stand-in where it has none.
func goalOr(s *recording.Scrape, standIn float64) float64 {
	if s.Goal == nil || *s.Goal >= gc.NoGoal {
		return standIn
	}
	return float64(*s.Goal)
}

func sizeOr(size *units.Bytes, standIn float64) float64 {
	if size == nil {
		return standIn
	}
	return float64(*size)
}

func less(a, b *units.Bytes) *units.Bytes {
	if a == nil || b == nil {
		return nil
	}
	return new(max(0, *a-*b))
}
