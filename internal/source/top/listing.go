package top

import (
	"cmp"
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// A listing is the answer to one top command.
type listing struct {
	header
	rows []row
	// total is zero until it is settled, where its line was cut off.
	total value
	// pprof found so many functions too small to list, and dropped is the most that each can have.
	droppedRows, dropped float64
	// modern says that it has the heading of Go 1.9 and later, which also tells of filters.
	modern bool
	// headed says that a line of pprof's own stood above the rows, and negative that a value is.
	headed, negative bool
}

// shareRounding is the most by which pprof rounds a share: 99.95% is printed as 100%.
const shareRounding = 0.0005

// restartsAt reports whether a row is the first of another listing, by its running sum.
func (l *listing) restartsAt(r row) bool {
	return len(l.rows) > 0 && r.sumShare == r.flatShare && l.rows[len(l.rows)-1].sumShare > 2*r.flatShare+shareRounding
}

// addsUp reports whether the running sum shows that no row is missing among these.
func (l *listing) addsUp() bool {
	const slack = 0.01 // shares under 1% have only two digits
	for i := 1; i < len(l.rows); i++ {
		r := &l.rows[i]
		if math.Abs(r.sumShare-l.rows[i-1].sumShare-r.flatShare) > 2*shareRounding+slack*r.flatShare {
			return false
		}
	}
	return true
}

// settle works out the total and the rows' amounts, and reports whether this is a listing at all.
func (l *listing) settle() bool {
	l.negative = l.negative || slices.ContainsFunc(l.rows, func(r row) bool { return min(flat(r), cum(r)) < 0 })
	if !l.headed && (len(l.rows) < 2 || !l.negative && !l.addsUp()) {
		return false
	}
	if l.total.amount == 0 && len(l.rows) > 0 {
		widest := slices.MaxFunc(l.rows, func(a, b row) int { return cmp.Compare(a.cumShare, b.cumShare) })
		if share := widest.cumShare; share > 2*shareRounding {
			total := min(math.Abs(widest.cum.amount)/share, largest)
			l.total = value{total, (widest.cum.rounding + total*shareRounding) / share, widest.cum.kind}
		}
	}
	for i := range l.rows {
		r := &l.rows[i]
		r.flat.amount, r.cum.amount = l.finer(r.flat, r.flatShare), l.finer(r.cum, r.cumShare)
	}
	return l.total.amount > 0
}

// finer takes an amount from its share where a large unit has rounded much of it away.
func (l *listing) finer(v value, share float64) float64 {
	if l.total.rounding > shareRounding*l.total.amount && (v.amount != 0 || !l.negative) {
		return math.Copysign(min(share*l.total.amount, largest), v.amount)
	}
	return v.amount
}

// sortedBy reports whether the rows are the first of the whole listing in this order, with none missing.
func (l *listing) sortedBy(amount func(row) float64) bool {
	return len(l.rows) > 0 && !l.filtered && l.rows[0].sumShare == l.rows[0].flatShare && l.addsUp() &&
		slices.IsSortedFunc(l.rows, func(a, b row) int { return cmp.Compare(amount(b), amount(a)) })
}

func flat(r row) float64 { return r.flat.amount }
func cum(r row) float64  { return r.cum.amount }

// measure is empty for a listing that is not of a heap, or counts things that nothing names.
func (l *listing) measure() recording.Measure {
	switch named := recording.Measure(l.sampleType); {
	case l.total.kind == count && (named == recording.InUseObjects || named == recording.AllocatedObjects):
		return named
	case l.total.kind != size:
		return ""
	case named == recording.InUseBytes, named == "3": // the runtime's order of columns
		return recording.InUseBytes
	case named == recording.AllocatedBytes, named == "1":
		return recording.AllocatedBytes
	}
	return recording.SomeBytes
}

// ofAnotherTotal recognises -diff_base, whose total is the base's: the rows pass it or, though
// they go down to those that have nothing, fall well short of it.
func (l *listing) ofAnotherTotal() bool {
	if len(l.rows) == 0 {
		return false
	}
	const short = 0.1
	last := l.rows[len(l.rows)-1]
	return last.sumShare > 1 || l.modern && last.flat.amount == 0 && l.sortedBy(flat) &&
		1-last.sumShare > short+l.droppedRows*l.dropped/l.total.amount
}

// usualRate is the runtime's default, which a listing does not show and few programs change.
const usualRate = 512 * units.KiB

func (l *listing) heap(measure recording.Measure) recording.HeapProfile {
	listed := &recording.HeapListing{Measure: measure, Total: l.total.amount, Rounding: l.total.rounding}
	rest := l.total.amount
	for _, r := range l.rows {
		listed.Rows = append(listed.Rows, recording.ListingRow{Frame: r.frame, Flat: r.flat.amount, Cum: r.cum.amount})
		rest -= r.flat.amount
	}
	if listed.Unlisted = max(0, rest); l.sortedBy(flat) {
		listed.Unlisted = min(listed.Unlisted, max(l.dropped, l.rows[len(l.rows)-1].flat.amount))
	}
	return recording.HeapProfile{
		Taken: l.taken, Window: l.duration, Subtracted: l.subtracted || l.negative || l.ofAnotherTotal(),
		Rate: usualRate, Listing: listed,
	}
}
