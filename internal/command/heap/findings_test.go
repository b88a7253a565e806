package heap

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

func wasting(kind snapshot.WasteKind, b, unused units.Bytes) *snapshot.Holder {
	h := holder("main.x", "T", b)
	h.Waste = []snapshot.Waste{{Kind: kind, Count: 1, Bytes: b, Unused: unused, Entries: 3}}
	return h
}

func waiting(count, parked int, b, stacks units.Bytes) *snapshot.Holder {
	h := rooted(snapshot.Goroutine, holder("main.wait", "", b))
	h.Goroutines = &snapshot.Goroutines{Count: count, Parked: parked, Stacks: stacks}
	return h
}

func TestFindingsOnEachSideOfTheirThresholds(t *testing.T) {
	pinned := func(b units.Bytes) *snapshot.Holder { return wasting(snapshot.PinnedBuffer, b, b) }
	pool := func(b units.Bytes) *snapshot.Holder {
		return holder("main.p", "sync.Pool", b, holder(snapshot.PoolItems, "*bytes.Buffer", b))
	}
	// A pool's items of all types count together, and are meant to be empty.
	items := wasting(snapshot.UnusedCapacity, 8*mib, 8*mib)
	items.Name = snapshot.PoolItems
	halves := holder("main.p", "sync.Pool", 16*mib, items, items)
	timers := func(b units.Bytes) *snapshot.Holder { return rooted(snapshot.Runtime, holder(snapshot.Timers, "", b)) }
	for i, test := range []struct {
		holder *snapshot.Holder
		heap   units.Bytes
		want   string
	}{
		{pinned(4 * mib), 10 * mib, "pinned-buffer info main.x"},
		{pinned(4*mib - 1), 10 * mib, ""},
		{pinned(10 * mib), 500 * mib, "pinned-buffer info main.x"},
		{pinned(10 * mib), 501 * mib, ""},
		{pinned(64 * mib), 9000 * mib, "pinned-buffer info main.x"},
		{pinned(64*mib - 1), 9000 * mib, ""},
		{pinned(16 * mib), 160 * mib, "pinned-buffer warning main.x"},
		{pinned(16 * mib), 161 * mib, "pinned-buffer info main.x"},
		{pinned(16*mib - 1), 20 * mib, "pinned-buffer info main.x"},
		{wasting(snapshot.UnusedCapacity, 40*mib, 30*mib), 50 * mib, "unused-capacity warning main.x"},
		{wasting(snapshot.UnusedCapacity, 40*mib, 30*mib-1), 50 * mib, ""},
		{wasting(snapshot.SparseMap, 40*mib, 30*mib), 50 * mib, "sparse-map warning main.x"},
		{wasting(snapshot.SparseMap, 40*mib, 30*mib-1), 50 * mib, ""},
		{wasting(snapshot.FullChannel, 4*mib, 0), 50 * mib, "full-channel info main.x"},
		{wasting(snapshot.FullChannel, 4*mib-1, 0), 50 * mib, ""},
		{pool(16 * mib), 160 * mib, "oversized-pool info main.p"},
		{pool(64*mib - 1), 160 * mib, "oversized-pool info main.p"},
		{pool(64 * mib), 160 * mib, "oversized-pool warning main.p"},
		{pool(16 * mib), 161 * mib, ""},
		{pool(64 * mib), 9000 * mib, "oversized-pool info main.p"},
		{pool(64*mib - 1), 9000 * mib, ""},
		{halves, 160 * mib, "oversized-pool info main.p"},
		{waiting(10, 10, 2*mib, 2*mib), 50 * mib, "parked-goroutines info goroutine main.wait"},
		{waiting(10, 10, 2*mib, mib), 50 * mib, ""},
		{waiting(9, 9, 40*mib, 0), 50 * mib, ""},
		{waiting(100, 90, 40*mib, 0), 50 * mib, "parked-goroutines warning goroutine main.wait"},
		{waiting(100, 89, 40*mib, 0), 50 * mib, ""},
		{timers(4 * mib), 50 * mib, "timers info timers"},
		{timers(4*mib - 1), 50 * mib, ""},
		{holder(snapshot.Timers, "[]*time.Timer", 40*mib), 50 * mib, ""},
	} {
		rest := holder("main.rest", "[]uint8", test.heap-test.holder.Retained.Bytes)
		rest.Retained.Objects = 1
		r := New(heapOf(test.holder, rest))
		if got := found(r); got != test.want {
			t.Errorf("case %d: got %q, want %q", i, got, test.want)
		}
		for _, f := range r.Findings {
			if f.Advice == "" || !strings.Contains(f.Message, "iB") {
				t.Errorf("case %d lacks its bytes or cure: %+v", i, f)
			}
		}
	}
}

func TestOneFaultDoesNotBuryTheOthers(t *testing.T) {
	holders := []*snapshot.Holder{wasting(snapshot.SparseMap, 10*mib, 10*mib)}
	for i := range units.Bytes(6) {
		holders = append(holders, wasting(snapshot.PinnedBuffer, (20+i)*mib, (20+i)*mib))
	}
	r := New(heapOf(holders...))
	if len(r.Findings) != 6 || r.Findings[0].Bytes != 25*mib || r.Findings[5].Rule != "sparse-map" {
		t.Errorf("got %s", found(r))
	}
	wantIn(t, r.Screen().String(), "Also pinned-buffer, 24 MiB: main.x", "And 2 more findings.", "Add --details")
	wantIn(t, r.Details().String(), "sparse-map: main.x takes 10 MiB for 3 keys in 1 map")
}

func TestMarking(t *testing.T) {
	marked := func(name string, objects int64, scan units.Bytes, children ...*snapshot.Holder) *snapshot.Holder {
		h := holder(name, "T", 500*mib, children...)
		h.Retained.Objects, h.Retained.Scan = objects, scan
		return h
	}
	players := func(flat *snapshot.Flat) *snapshot.Holder {
		h := marked(".players", 1e6, mib, marked(snapshot.MapValues, 1e6, mib))
		h.Flat = flat
		return marked("main.game", 1e6, mib, h)
	}
	nested := players(&snapshot.Flat{Obstacle: "P.items has pointers"})
	nested.Children[0].Children[0].Flat = &snapshot.Flat{}
	alone := func(h *snapshot.Holder) []*snapshot.Holder { return []*snapshot.Holder{h} }
	beside := func(share int64) (all []*snapshot.Holder) {
		for i, part := range []int64{share, 20, 20, 20, 40 - share} {
			all = append(all, marked(fmt.Sprint("main.", i), part*1e4, units.Bytes(part)))
		}
		return all
	}
	for i, test := range []struct {
		holders      []*snapshot.Holder
		path, advice string
	}{
		{alone(marked("main.x", 1e6, mib)), "main.x", "values in slices"},
		{alone(marked("main.x", 1e6-1, mib)), "", ""},
		{alone(marked("main.x", 1, 128*mib)), "main.x", ""},
		{alone(marked("main.x", 1, 128*mib-1)), "", ""},
		{beside(25), "main.0", ""},
		{beside(24), "", ""},
		{alone(marked("main.x", 1e6, 100, marked(".y", 61e4, 61))), "main.x → .y", ""},
		{alone(marked("main.x", 1e6, 100, marked(".y", 59e4, 59))), "main.x", ""},
		{alone(nested), "main.game → .players", "(P.items has pointers), but can store map values"},
		{alone(players(&snapshot.Flat{})), "main.game → .players", "can store these types"},
		{alone(players(&snapshot.Flat{Obstacle: "P.f is a func"})), "main.game → .players", "P.f is a func"},
	} {
		r := New(heapOf(test.holders...))
		if got := strings.TrimPrefix(found(r), "costly-mark info "); got != test.path {
			t.Errorf("case %d: got %q, want %q", i, got, test.path)
		} else if got != "" {
			wantIn(t, r.Findings[0].Advice, test.advice)
		}
	}
}
