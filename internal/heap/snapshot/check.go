package snapshot

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/safetext"
	"github.com/gctriage/gctriage/internal/base/units"
)

// largest is the 48 bits of address that a Go heap has.
const largest = 256 * units.TiB

func inRange(amounts ...units.Bytes) bool {
	return slices.Min(amounts) >= 0 && slices.Max(amounts) <= largest
}

func (s Size) inRange() bool { return inRange(s.Bytes, units.Bytes(s.Objects), s.Scan) }

// check finds what no heap could give. Code that shows a snapshot then meets no
// nil holder, negative size or part that is larger than its whole.
func (f file) check() error {
	t := f.Totals
	switch {
	case f.Version != Version:
		return errors.New("its version is not valid")
	case f.Taken.IsZero() || f.Program == Program{}:
		return errors.New("it lacks its program or time")
	case !t.Live.inRange() || !inRange(t.Garbage, t.Typed, t.Stacks, units.Bytes(t.Goroutines)),
		t.Typed > t.Live.Bytes, t.RSS != nil && !inRange(*t.RSS), f.Stopped != nil && *f.Stopped < 0:
		return errors.New("its totals are out of range")
	case t.Live.Bytes > 0 && len(f.Holders) == 0:
		return errors.New("it lacks its holders")
	}
	left := t.Live.Bytes
	for _, total := range f.Types {
		if left -= total.Bytes; !total.inRange() || left < 0 {
			return errors.New("its types do not fit in its heap")
		}
	}
	return checkHolders(f.Holders, t.Live.Bytes, 1)
}

func checkHolders(holders []*Holder, left units.Bytes, depth int) error {
	for _, h := range holders {
		if h == nil {
			return errors.New("a holder is null")
		}
		if depth > MaxDepth {
			return fmt.Errorf("its holders are nested past the limit of %d", MaxDepth)
		}
		if left -= h.Retained.Bytes; !h.inRange() || left < 0 {
			return fmt.Errorf("the sizes of holder %q are out of range", safetext.Clip(h.Name, 60))
		}
		if err := checkHolders(h.Children, h.Retained.Bytes, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (h *Holder) inRange() bool {
	for _, w := range h.Waste {
		if !inRange(w.Bytes, w.Unused, units.Bytes(w.Count), units.Bytes(w.Entries)) {
			return false
		}
	}
	g := h.Goroutines
	return h.Retained.inRange() && (g == nil || inRange(g.Stacks, units.Bytes(g.Count), units.Bytes(g.Parked)))
}
