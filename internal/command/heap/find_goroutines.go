package heap

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
	"github.com/gctriage/gctriage/internal/rules"
)

const (
	goroutineRule = "goroutine-leak"
	// The requests in flight come and go by fewer than manyMore, or by less than moreShare of a large number.
	manyMore  = 100
	moreShare = 0.05
	// What goroutines share, as a connection's buffers, grows with them up to sharedPerOwn times their own size.
	sharedPerOwn = 10
)

// goroutinesBefore is those of a top holder in the base.
func (h *Holder) goroutinesBefore() snapshot.Goroutines {
	if h.before == nil || h.before.Goroutines == nil {
		return snapshot.Goroutines{}
	}
	return *h.before.Goroutines
}

// goroutineFindings are of goroutines that piled up, or whose stacks grew. Stacks are no part of the heap.
func (r *Result) goroutineFindings() (found []Finding) {
	for _, h := range sortedBy(r.Holders, grown) {
		g, was := h.Goroutines, h.goroutinesBefore()
		if g == nil {
			continue
		}
		more, stacks := g.Count-was.Count, g.Stacks-was.Stacks
		// Where the total has not risen, they have only gone on to another function.
		piled := more >= manyMore && share(more, was.Count+1) >= moreShare &&
			r.totals.Goroutines-r.base.Totals.Goroutines >= more/2
		deeper := stacks >= warningBytes && r.totals.Stacks-r.base.Totals.Stacks >= stacks/2
		// Several functions of the same goroutines may each hold something.
		same := func(f Finding) bool {
			return f.holder.Goroutines.Count == g.Count && f.holder.Goroutines.Stacks == g.Stacks
		}
		if !piled && !deeper || slices.ContainsFunc(found, same) {
			continue
		}
		f := Finding{Rule: goroutineRule, Severity: rules.Warning, Path: h.Path, Bytes: stacks + max(0, *h.Growth),
			holder: h}
		f.Message = fmt.Sprintf("In %s, %s with %v of stacks became %s with %v.",
			h.whereGoroutines(), units.Plural(was.Count, "goroutine"), was.Stacks, units.Count(int64(g.Count)),
			g.Stacks)
		if piled {
			f.evidence = fmt.Sprintf("They use %v more memory, stacks included%s.", f.Bytes, r.pace(f.Bytes))
			if g.At.File != "" {
				f.evidence += " They are at " + placeText(g.At) + "."
			}
		}
		switch {
		case !piled:
			f.Advice = "Look for a recursion that does not end."
		case strings.HasPrefix(h.Name, "net/http.(*persistConn)"):
			f.Advice = "Each serves an HTTP client's open connection: " +
				"close every response's Body, and use one http.Transport."
		default:
			f.Advice = "This is a leak, unless the load rose as much. Make them end: " +
				"give each a context, a deadline or a channel that gets closed."
		}
		found = append(found, f)
	}
	return largestFew(found)
}

func (h *Holder) whereGoroutines() string {
	if at := h.Goroutines.At; at.File != "" {
		return shorten(h.Name) + " (" + placeText(at) + ")"
	}
	return shorten(h.Name)
}

// leakFindings puts goroutines first, unless a global grew more: what they hold or share grows with them.
func (r *Result) leakFindings() []Finding {
	if r.base == nil {
		return nil
	}
	heap, goroutines := r.growthFindings(), r.goroutineFindings()
	if len(goroutines) == 0 {
		return heap
	}
	heap = slices.DeleteFunc(heap, func(f Finding) bool {
		return f.holder.Root == snapshot.Shared && f.Bytes < sharedPerOwn*goroutines[0].Bytes
	})
	if len(heap) > 0 && heap[0].holder.Root != snapshot.Goroutine && heap[0].Bytes > goroutines[0].Bytes {
		return append(heap, goroutines...)
	}
	return append(goroutines, heap...)
}
