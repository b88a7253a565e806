package heap

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
	"github.com/gctriage/gctriage/internal/rules"
)

// A busy program is meant to have something in its pools, so only one that
// would be a warning is reported.
func oversizedPool(r *Result, h *Holder) *Finding {
	if h.Name != snapshot.PoolItems {
		return nil
	}
	f := r.finding("oversized-pool", h, h.Bytes,
		fmt.Sprintf("%s holds %v that nothing is using, %s of the heap.", h.Path, h.Bytes, units.Percent(r.ofHeap(h.Bytes))),
		"Do not Put back what has grown large, such as a buffer over 64 KiB: a pool in steady use never lets it go.")
	if f.Severity == rules.Info && h.Bytes < muchBytes {
		return nil
	}
	return f
}

const (
	// Fewer parked goroutines than manyParked are a program's own loops, which wait
	// between jobs and rightly hold its state.
	manyParked = 10
	// Where less than mostlyParked of a group waits, it is at work.
	mostlyParked = 0.9
)

func parkedGoroutines(r *Result, h *Holder) *Finding {
	g := h.Goroutines
	if g == nil || h.Name == snapshot.Others || g.Parked < manyParked || share(g.Parked, g.Count) < mostlyParked ||
		!r.notable(h.Bytes+g.Stacks) {
		return nil
	}
	where := shorten(h.Name)
	if g.At.File != "" {
		where += " (" + placeText(g.At) + ")"
	}
	return r.finding("parked-goroutines", h, h.Bytes+g.Stacks,
		fmt.Sprintf("%s wait in %s. They hold %v of heap and %v of stacks.",
			units.Plural(g.Parked, "goroutine"), where, h.Bytes, g.Stacks),
		"If they should have ended, give the wait a way out: a context, a deadline or a closed channel. "+
			"If not, let go of large values before waiting.")
}

func timers(r *Result, h *Holder) *Finding {
	if h.parent != nil || h.Root != snapshot.Runtime || h.Name != snapshot.Timers || !r.notable(h.Bytes) {
		return nil
	}
	message := fmt.Sprintf("Timers that have not fired hold %v.", h.Bytes)
	if most := h.descend(retained, leadShare); most != h {
		message = fmt.Sprintf("Timers that have not fired hold %v, %v of it in %s.", h.Bytes, most.Bytes, most.Path)
	}
	return r.finding("timers", h, h.Bytes, message,
		"Stop each timer and ticker, and call each context's cancel function, as soon as its work is done.")
}
