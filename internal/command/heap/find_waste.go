package heap

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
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
func (r *Result) unused(h *Holder, kind snapshot.WasteKind) (snapshot.Waste, bool) {
	w := h.waste(kind)
	return w, r.notable(w.Unused) && share(w.Unused, w.Bytes) >= mostlyUnused
}

func pinnedBuffer(r *Result, h *Holder) *Finding {
	w, found := r.unused(h, snapshot.PinnedBuffer)
	if !found {
		return nil
	}
	return r.finding("pinned-buffer", h, w.Unused,
		fmt.Sprintf("%s uses %v of %s, but keeps all %v alive.%s",
			h.Path, w.Bytes-w.Unused, units.Plural(int(w.Count), "buffer"), w.Bytes, h.origin()),
		"Copy the part that you keep, with strings.Clone, bytes.Clone or slices.Clone.")
}

func unusedCapacity(r *Result, h *Holder) *Finding {
	w, found := r.unused(h, snapshot.UnusedCapacity)
	if !found {
		return nil
	}
	return r.finding("unused-capacity", h, w.Unused,
		fmt.Sprintf("%s has %v of unused capacity, %s of its %s.%s",
			h.Path, w.Unused, units.Percent(share(w.Unused, w.Bytes)), units.Plural(int(w.Count), "slice"), h.origin()),
		"Ask make for less, or keep a slices.Clone in its place. Neither s[:0] nor slices.Clip frees anything.")
}

func sparseMap(r *Result, h *Holder) *Finding {
	w, found := r.unused(h, snapshot.SparseMap)
	if !found {
		return nil
	}
	return r.finding("sparse-map", h, w.Unused,
		fmt.Sprintf("%s takes %v for %s in %s; %v of that is empty.",
			h.Path, w.Bytes, units.Plural(int(w.Entries), "key"), units.Plural(int(w.Count), "map"), w.Unused),
		"A map never shrinks, even after delete or clear. Copy the entries to a new map once most are gone, "+
			"or give make a smaller size.")
}

func fullChannel(r *Result, h *Holder) *Finding {
	w := h.waste(snapshot.FullChannel)
	if w.Count == 0 || !r.notable(h.Bytes) {
		return nil
	}
	return r.finding("full-channel", h, h.Bytes,
		fmt.Sprintf("%s holds %v, with %s waiting in %s.",
			h.Path, h.Bytes, units.Plural(int(w.Entries), "value"), units.Plural(int(w.Count), "full channel")),
		"The receiver is slow or gone: check that it still runs. A smaller buffer holds less, and slows senders sooner.")
}
