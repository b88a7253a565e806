package heap

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/rules"
)

const (
	markRule = "costly-mark"
	// From manyObjects, or as many pointers as muchScan has room for in a few large
	// objects, analyze's rule of the same name may find marking costly.
	manyObjects = 1_000_000
	muchScan    = 128 * units.MiB
	// A structure with less than markShare of the work is not worth rebuilding.
	markShare = 0.25
	// A child with mostMarking of a holder's work is the better answer.
	mostMarking = 0.6
)

// marking is a holder's share of the collector's work, which goes by both the
// objects that it marks and the bytes that it scans. It ranks well, but gives no time.
func (r *Result) marking(h *Holder) float64 {
	return (share(h.Objects, r.totals.Live.Objects) + share(h.Scan, r.totals.Live.Scan)) / 2
}

func (r *Result) markFindings() (found []Finding) {
	live := r.totals.Live
	if live.Objects < manyObjects && live.Scan < muchScan {
		return nil
	}
	for _, top := range sortedBy(r.Holders, r.marking) {
		h, fits := r.structure(top)
		if r.marking(h) < markShare {
			continue
		}
		message := fmt.Sprintf("%s has %s of the %s objects that each collection marks, "+
			"and %s of the %v that it scans.",
			h.Path, units.Percent(share(h.Objects, live.Objects)), units.Count(live.Objects),
			units.Percent(share(h.Scan, live.Scan)), live.Scan)
		// Whether it matters depends on how often the collector runs, which a heap does not show.
		found = append(found, Finding{
			Rule: markRule, Severity: rules.Info, Path: h.Path, Bytes: h.Scan, Message: message,
			Advice: h.markAdvice(fits), holder: h,
		})
	}
	return found
}

// structure is the outermost map or slice among the holders that have most of top's
// marking, or else the deepest of them. fits is the outermost that flat could store, or nil.
func (r *Result) structure(top *Holder) (outer, fits *Holder) {
	outer = top.descend(r.marking, mostMarking)
	for h := outer; h != nil; h = h.parent {
		if h.Flat == nil {
			continue
		}
		if outer = h; h.Flat.Obstacle == "" {
			fits = h
		}
	}
	return outer, fits
}

func (h *Holder) markAdvice(fits *Holder) string {
	const (
		when   = "If gctriage analyze says that GC is expensive, "
		values = "keep values in slices instead of pointers and lists."
	)
	switch {
	case h.Flat == nil:
		return when + values
	case fits != nil && fits != h:
		return when + values + " Package flat cannot store all of it (" + shorten(h.Flat.Obstacle) +
			"), but can store " + joinSteps(fits.stepsFrom(h), shortPath) + "."
	case fits == nil:
		return when + values + " Package flat cannot store it as it is: " + shorten(h.Flat.Obstacle) + "."
	}
	return when + "move it to gctriage's package flat, which can store these types. The collector does not scan it."
}
