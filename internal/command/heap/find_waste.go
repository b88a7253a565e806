package heap

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
	"github.com/gctriage/gctriage/internal/rules"
)

// mostlyUnused is more than growth leaves: append at most doubles a slice, and a
// map that has just doubled is still over 40% full.
const mostlyUnused = 0.75

func (h *Holder) waste(kind snapshot.WasteKind) (w snapshot.Waste) {
	for _, w := range h.Waste {
		if w.Kind == kind {
			return w
		}
	}
	return w
}

// unused gives a holder's waste of one kind, and whether it deserves a finding.
// What lies in a pool is meant to be empty.
func (r *Result) unused(h *Holder, kind snapshot.WasteKind) (snapshot.Waste, bool) {
	w := h.waste(kind)
	return w, r.notable(w.Unused) && share(w.Unused, w.Bytes) >= mostlyUnused && !h.inPool()
}

var pinnedBufferRule = rules.Rule{
	ID:       "pinned-buffer",
	Headline: "A short slice or string keeps a large buffer alive.",
	When:     "A holder's slices or strings use at most a quarter of the buffers that they point into. " + whenNotable,
	Why:      "The collector frees an object whole or not at all, so a pointer to one byte keeps all of it.",
	Cure:     "Copy the part that you keep, with strings.Clone, bytes.Clone or slices.Clone.",
}

func pinnedBuffer(r *Result, h *Holder) *Finding {
	w, found := r.unused(h, snapshot.PinnedBuffer)
	if !found {
		return nil
	}
	return r.finding(&pinnedBufferRule, h, w.Unused,
		fmt.Sprintf("%s uses %v of %s, but keeps all %v alive.%s",
			h.Path, w.Bytes-w.Unused, units.Plural(int(w.Count), "buffer"), w.Bytes, h.origin()))
}

// oldElements is the same fault in a slice of pointers, whose array keeps what they point to as well.
func oldElements(r *Result, h *Holder) *Finding {
	if h.Name != snapshot.OldElements || !r.notable(h.Bytes) || h.inPool() {
		return nil
	}
	f := r.finding(&pinnedBufferRule, h, h.Bytes,
		fmt.Sprintf("%s keeps %v alive: the slice was shortened, but its array still points to them.", h.Path,
			h.Bytes))
	f.Advice = "Set elements to nil before you cut them from the slice, as slices.Delete does."
	return f
}

var unusedCapacityRule = rules.Rule{
	ID:       "unused-capacity",
	Headline: "Slices have far more capacity than length.",
	When:     "Three quarters or more of the capacity of a holder's slices is unused. " + whenNotable,
	Why:      "A slice keeps its whole array, even after it becomes short.",
	Cure:     "Give make a smaller capacity, or keep a slices.Clone instead. s[:0] and slices.Clip free nothing.",
}

func unusedCapacity(r *Result, h *Holder) *Finding {
	w, found := r.unused(h, snapshot.UnusedCapacity)
	if !found {
		return nil
	}
	return r.finding(&unusedCapacityRule, h, w.Unused,
		fmt.Sprintf("%s has %v of capacity in %s, and uses %v of it.%s",
			h.Path, w.Bytes, units.Plural(int(w.Count), "slice"), w.Bytes-w.Unused, h.origin()))
}

var sparseMapRule = rules.Rule{
	ID:       "sparse-map",
	Headline: "A map has far more space than its entries need.",
	When:     "Three quarters or more of a holder's maps is empty. " + whenNotable,
	Why:      "A map keeps the space that it needed at its largest, and each collection still scans it.",
	Cure: "A map never shrinks, even after delete or clear. Copy the entries to a new map once most are gone, " +
		"or give make a smaller size.",
}

func sparseMap(r *Result, h *Holder) *Finding {
	w, found := r.unused(h, snapshot.SparseMap)
	if !found {
		return nil
	}
	return r.finding(&sparseMapRule, h, w.Unused,
		fmt.Sprintf("%s takes %v for %s in %s; %v of that is empty.",
			h.Path, w.Bytes, units.Plural(int(w.Entries), "key"), units.Plural(int(w.Count), "map"), w.Unused))
}

var fullChannelRule = rules.Rule{
	ID:       "full-channel",
	Headline: "A full channel holds much memory.",
	When:     "A buffered channel is full, and the values in it keep memory alive. " + whenNotable,
	Why:      "A channel is full only where values come faster than they are taken.",
	Cure:     "The receiver is slow or has ended: check that it still runs. A smaller buffer holds less.",
}

func fullChannel(r *Result, h *Holder) *Finding {
	w := h.waste(snapshot.FullChannel)
	if w.Count == 0 || !r.notable(h.Bytes) {
		return nil
	}
	return r.finding(&fullChannelRule, h, h.Bytes,
		fmt.Sprintf("%s holds %v, with %s waiting in %s.",
			h.Path, h.Bytes, units.Plural(int(w.Entries), "value"), units.Plural(int(w.Count), "full channel")))
}
