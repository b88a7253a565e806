package heap

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
	"github.com/gctriage/gctriage/internal/rules"
)

var oversizedPoolRule = rules.Rule{
	ID:       "oversized-pool",
	Headline: "A sync.Pool holds much memory.",
	When:     "The items in a pool take at least 16 MiB and 10% of the live heap, or at least 64 MiB.",
	Why: "A pool drops only the items that go unused for two collections. In steady use, each buffer " +
		"grows to the largest size that was ever needed, and stays.",
	Cure: "Do not Put back large items, such as buffers over 64 KiB: a busy pool never frees them.",
}

// A busy program is meant to have something in its pools. Prometheus starts with 20 MiB there, a fifth
// of its heap, so that much is reported but is no warning.
func oversizedPool(r *Result, h *Holder) *Finding {
	var b units.Bytes
	for _, child := range h.Children {
		if child.Name == snapshot.PoolItems {
			b += child.Bytes
		}
	}
	if b < muchBytes && !r.serious(b) {
		return nil
	}
	f := r.finding(&oversizedPoolRule, h, b,
		fmt.Sprintf("%s keeps %v of idle items, %s of the heap.", h.Path, b, units.Percent(r.ofHeap(b))))
	if b < muchBytes {
		f.Severity = rules.Info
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

var parkedGoroutinesRule = rules.Rule{
	ID:       "parked-goroutines",
	Headline: "Waiting goroutines hold much memory.",
	When: "Ten or more goroutines wait in one function, and they are at least 90% of those in it. " +
		"Their stacks count too. " + whenNotable,
	Why: "The collector never frees a waiting goroutine, or anything that it will use after the wait.",
	Cure: "If they should have ended, end the wait with a context, a deadline or a closed channel. " +
		"If not, release large values before waiting.",
}

func parkedGoroutines(r *Result, h *Holder) *Finding {
	g := h.Goroutines
	if g == nil || h.Name == snapshot.Others || g.Parked < manyParked || share(g.Parked, g.Count) < mostlyParked ||
		!r.notable(h.Bytes+g.Stacks) {
		return nil
	}
	return r.finding(&parkedGoroutinesRule, h, h.Bytes+g.Stacks,
		fmt.Sprintf("%s wait in %s. They hold %v of heap and %v of stacks.",
			units.Plural(g.Parked, "goroutine"), h.whereGoroutines(), h.Bytes, g.Stacks))
}

var timersRule = rules.Rule{
	ID:       "timers",
	Headline: "Timers hold much memory.",
	When:     "Timers that have not fired keep memory alive. " + whenNotable,
	Why: "Until a timer fires or is stopped, the runtime keeps its function and everything that it refers to. " +
		"A context with a deadline has such a timer.",
	Cure: "Stop each timer and ticker, and call each context's cancel function, as soon as its work is done.",
}

func timers(r *Result, h *Holder) *Finding {
	if h.parent != nil || h.Root != snapshot.Runtime || h.Name != snapshot.Timers || !r.notable(h.Bytes) {
		return nil
	}
	message := fmt.Sprintf("Timers that have not fired hold %v.", h.Bytes)
	if most := h.descend(retained, leadShare); most != h {
		message = fmt.Sprintf("Timers that have not fired hold %v, %v of it in %s.", h.Bytes, most.Bytes, most.Path)
	}
	return r.finding(&timersRule, h, h.Bytes, message)
}
