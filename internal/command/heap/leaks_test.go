package heap

import (
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

func TestALeakIsFollowedWhenItsPathChanges(t *testing.T) {
	entries := func(name string, b units.Bytes) *snapshot.Holder {
		return holder(name, "map[int]*main.Doc", b, holder(snapshot.MapValues, "*main.Doc", b))
	}
	owned := func(b units.Bytes) *snapshot.Holder { return holder("main.app", "*main.App", b+mib, entries(".m", b)) }
	shared := func(b units.Bytes) tops {
		return tops{rooted(snapshot.Shared, entries("", b)), holder("main.app", "*main.App", mib)}
	}
	for _, test := range []struct {
		before, after tops
		headline      string
	}{
		{tops{owned(50 * mib)}, shared(57 * mib), "map values grew by 7 MiB"},
		{shared(50 * mib), tops{owned(57 * mib)}, "main.app → .m → map values grew by 7 MiB"},
		{tops{owned(50 * mib)}, shared(50 * mib), "Nothing grew"},
	} {
		base := heapOf(test.before...)
		r := compared(t, base, later(test.after...))
		wantIn(t, r.Headline, test.headline)
		var sum, inBase units.Bytes
		for _, h := range r.Holders {
			sum += *h.Growth
		}
		for _, h := range base.Holders {
			inBase += h.Retained.Bytes
		}
		if sum != r.growth() || inBase != base.Totals.Live.Bytes {
			t.Errorf("the holders grew by %v and the heap by %v; the base now has %v", sum, r.growth(), inBase)
		}
	}
}

func TestGoroutinesThatGrew(t *testing.T) {
	// Each has an object for every 1 MiB of the heap.
	group := func(count int, stacks, heap units.Bytes, elsewhere int) *snapshot.Snapshot {
		h := rooted(snapshot.Goroutine, holder("main.wait", "", heap))
		h.Goroutines, h.Retained.Objects = &snapshot.Goroutines{Count: count, Stacks: stacks}, int64(heap/mib)
		s := heapOf(h, holder("main.x", "X", 100*mib))
		s.Totals.Goroutines, s.Totals.Stacks = count+elsewhere, stacks
		return s
	}
	for name, test := range map[string]struct {
		before, after *snapshot.Snapshot
		rule          string
	}{
		"100 more":           {group(5, 0, 1, 0), group(105, 0, 1, 0), goroutineRule},
		"99 more":            {group(5, 0, 1, 0), group(104, 0, 1, 0), ""},
		"5% more":            {group(9999, 0, 1, 0), group(10499, 0, 1, 0), goroutineRule},
		"under 5% more":      {group(9999, 0, 1, 0), group(10498, 0, 1, 0), ""},
		"from elsewhere":     {group(5, 0, 1, 200), group(205, 0, 1, 0), ""},
		"deeper":             {group(1, mib, 1, 0), group(1, 17*mib, 1, 0), goroutineRule},
		"a little deeper":    {group(1, mib, 1, 0), group(1, 17*mib-1, 1, 0), ""},
		"workers' buffers":   {group(4, 0, mib, 0), group(4, 0, 17*mib-1, 0), ""},
		"too large for that": {group(4, 0, mib, 0), group(4, 0, 17*mib, 0), growthRule},
		"one worker's":       {group(1, 0, mib, 0), group(1, 0, 3*mib, 0), growthRule},
	} {
		r := compared(t, test.before, test.after)
		if got, _, _ := strings.Cut(found(r), " "); got != test.rule {
			t.Errorf("%s: got %q (%s), want %q", name, got, r.Headline, test.rule)
		}
	}
}

func TestAdviceForKnownLeaks(t *testing.T) {
	contexts := holder("main.ctx", "C", 9*mib, holder(".children", "map[context.canceler]struct {}", 9*mib))
	wantIn(t, compared(t, heapOf(), later(contexts)).Findings[0].Advice, "call every cancel function")
	finalizers := rooted(snapshot.Runtime, holder(snapshot.Finalizers, "", 9*mib))
	wantIn(t, compared(t, heapOf(), later(finalizers)).Findings[0].Advice, "A finalizer that blocks")
	queue := New(heapOf(holder("main.queue", "[]*main.Job", 5*mib, holder(snapshot.OldElements, "*main.Job", 4*mib))))
	wantIn(t, found(queue), "pinned-buffer info main.queue → old elements")
}
