package top

import (
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
)

// The functions through which the runtime enters its work. Assists run under the allocator.
const (
	worker    = "runtime.gcBgMarkWorker"
	assist    = "runtime.gcAssistAlloc"
	allocator = "runtime.mallocgc"
)

// marking begins the names of the functions that mark, in any release. Write barriers
// call a few of them too, but only while a cycle marks.
var marking = []string{
	worker, assist, "runtime.gcDrain", "runtime.markroot", "runtime.scanobject", "runtime.scanObject",
	"runtime.scanblock", "runtime.scanstack", "runtime.scanframeworker", "runtime.greyobject", "runtime.scanSpan",
	"runtime.findObject", "runtime.tryDeferToSpanScan", "internal/runtime/gc/scan.",
}

// samplePeriod is the runtime's default.
const samplePeriod = 10 * time.Millisecond

// cpu is nil for a difference, and for another profile that counts time.
func (l *listing) cpu() *recording.CPUProfile {
	scale := 1.0
	switch {
	case l.subtracted || l.negative:
		return nil
	case l.total.kind == count && l.sampleType == "samples":
		scale = float64(samplePeriod)
	case l.total.kind != nanoseconds, l.sampleType != "cpu" && l.sampleType != "":
		return nil
	}
	total, sums := l.total.amount, l.sum()
	least := max(sums.marking, sums.workers+sums.assists)
	work := max(least, sums.workers+sums.allocator)
	if l.sampleType == "" && work == 0 {
		return nil // it may be a profile of blocking
	}
	most := total - sums.others
	if l.filtered {
		most = total
	}
	bounds := func(least, most float64) recording.Bounds {
		limit := min(total*scale, largest)
		return recording.Bounds{
			Least: time.Duration(min(least*scale, limit)), Most: time.Duration(min(max(least, most)*scale, limit)),
		}
	}
	mostMarking := l.mostUnder(worker) + min(l.mostUnder(assist), l.mostUnder(allocator))
	whole := bounds(total, total).Most
	return &recording.CPUProfile{
		Start: l.taken, Duration: l.duration, Total: whole, Samples: int64(whole / samplePeriod),
		Listing: &recording.CPUListing{
			Marking:          bounds(least, min(most, mostMarking)),
			MemoryManagement: bounds(work, most),
		},
	}
}

// sums are the least time that rows prove to be of each kind. others is no memory work.
type sums struct{ workers, assists, allocator, marking, others float64 }

func (l *listing) sum() (s sums) {
	// The lines of one function add up. Different functions may call each other.
	under, own := map[string]float64{}, 0.0
	for _, r := range l.rows {
		switch name := r.frame.Function; {
		case slices.ContainsFunc(marking, func(prefix string) bool { return strings.HasPrefix(name, prefix) }):
			under[name], own = under[name]+r.cum.amount, own+r.flat.amount
		case name == allocator:
			s.allocator += r.cum.amount
		case strings.Contains(name, ".") && !strings.HasPrefix(name, "runtime") && !strings.HasPrefix(name, "internal/"):
			s.others += r.flat.amount
		}
	}
	s.marking = own
	for name, spent := range under {
		if s.marking = max(s.marking, spent); strings.HasPrefix(name, worker) {
			s.workers = max(s.workers, spent)
		} else if strings.HasPrefix(name, assist) {
			s.assists = max(s.assists, spent)
		}
	}
	return s
}

// mostUnder is the most time that a function and its callees can have. One that has no
// row is known to be small only where the order of the rows shows that it would have one.
func (l *listing) mostUnder(function string) float64 {
	if len(l.rows) == 0 || l.filtered || slices.ContainsFunc(l.rows, func(r row) bool { return r.frame.File != "" }) {
		return l.total.amount
	}
	if i := slices.IndexFunc(l.rows, func(r row) bool { return r.frame.Function == function }); i >= 0 {
		return l.rows[i].cum.amount
	}
	// pprof drops what is under this share, unless it is told otherwise.
	const nodeFraction = 0.005
	dropped := max(l.dropped, nodeFraction*l.total.amount)
	switch last, byFlat := l.rows[len(l.rows)-1], l.sortedBy(flat); {
	case byFlat && last.flat.amount == 0 && last.frame.Function > function: // equal rows go by name
		return dropped
	case !byFlat && l.sortedBy(cum):
		return max(dropped, last.cum.amount)
	}
	return l.total.amount
}
