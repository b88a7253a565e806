package flat_test

import (
	"math/rand/v2"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/flat"
)

func TestRewritesStayWithinTwiceTheLiveBytes(t *testing.T) {
	everywhere(t, func(t *testing.T, options ...flat.Option) {
		const count = 40_000
		r := rand.New(rand.NewPCG(6, 0))
		before := heapInUse()
		m, g := newMap[int, player](t, options...), newGroups[int, player](t, options...)
		for id := range count {
			m.Put(id, makePlayer(id, 0))
			g.Append(id/20, makePlayer(id, 0))
		}
		live := []int64{m.Stats().LiveBytes, g.Stats().LiveBytes}
		for version := range scaled(10) {
			for _, id := range r.Perm(count) {
				m.Put(id, makePlayer(id, version+1))
				g.Update(id/20, id%20, func(p *player) { *p = makePlayer(id, version+1) })
			}
		}
		var onHeap int64
		for i, s := range []flat.Stats{m.Stats(), g.Stats()} {
			if s.TotalBytes > 2*live[i] {
				t.Errorf("table %d began with %d live bytes, and now has %+v", i, live[i], s)
			}
			onHeap += s.TotalBytes - s.MappedBytes
		}
		if grown := heapInUse() - before; grown > onHeap+onHeap/10+512<<10 {
			t.Errorf("the heap grew by %d bytes, but Stats admits to %d", grown, onHeap)
		}
	})
}

// Were the shards to compact all at once, each would hold its strings twice.
func TestMemoryHasNoPeakDuringRewrites(t *testing.T) {
	const count = 40_000
	r := rand.New(rand.NewPCG(9, 0))
	m := newMap[int, string](t)
	for id := range count {
		m.Put(id, letters[:200])
	}
	for step := range scaled(5) * count {
		m.Put(r.IntN(count), letters[step%37:][:200])
		if step%100 != 0 {
			continue
		}
		if s := m.Stats(); s.DeadBytes > s.LiveBytes*2/3 {
			t.Fatalf("after %d rewrites, Stats() = %+v", step, s)
		}
	}
}

func TestUnchangedStringsAreNotStoredAgain(t *testing.T) {
	m, g := newMap[int, player](t), newGroups[int, player](t)
	p := makePlayer(1, 0)
	m.Put(1, p)
	g.Append(1, p)
	before := []flat.Stats{m.Stats(), g.Stats()}
	p.Name, p.Gold = strings.Clone(p.Name), 5
	m.Put(1, p)
	m.Update(1, func(p *player) { p.Gold++ })
	g.Put(1, []player{p})
	g.Update(1, 0, func(p *player) { p.Gold++ })
	if after := []flat.Stats{m.Stats(), g.Stats()}; !slices.Equal(after, before) {
		t.Errorf("changing numbers took Stats from %+v to %+v", before, after)
	}
}

// The fingerprint of a value's strings does not see their middles.
func TestAChangeInMidStringIsStored(t *testing.T) {
	roundTrip(t, "the first of many words", "the first or many words")
}

func TestMemoryComesBack(t *testing.T) {
	// An emptied shard keeps its smallest index and a chunk or so.
	const remnant = 5 << 20 / 4
	everywhere(t, func(t *testing.T, options ...flat.Option) {
		count := scaled(250_000)
		m, g := newMap[int, player](t, options...), newGroups[int, player](t, options...)
		for id := range count {
			m.Put(id, makePlayer(id, 0))
			g.Append(id/50, makePlayer(id, 0))
		}
		full := []flat.Stats{m.Stats(), g.Stats()}
		for id := range count {
			if id%10 != 0 {
				m.Delete(id)
				g.Remove(id/50, 0)
			}
		}
		for i, s := range []flat.Stats{m.Stats(), g.Stats()} {
			if s.TotalBytes > full[i].TotalBytes/5+remnant {
				t.Errorf("table %d had %+v, and with a tenth left has %+v", i, full[i], s)
			}
		}
		for id := range m.All() {
			m.Delete(id)
			g.Delete(id / 50)
		}
		for i, s := range []flat.Stats{m.Stats(), g.Stats()} {
			if s.Len != 0 || s.TotalBytes > remnant {
				t.Errorf("table %d is empty, but has %+v", i, s)
			}
		}
		if m.Clear(); m.Stats() != (flat.Stats{}) {
			t.Errorf("after Clear, Stats() = %+v", m.Stats())
		}
	})
}

func TestTheCollectorHasLittleToScan(t *testing.T) {
	measure := func() (objects, scannable int64) {
		runtime.GC()
		samples := []metrics.Sample{{Name: "/gc/heap/objects:objects"}, {Name: "/gc/scan/heap:bytes"}}
		metrics.Read(samples)
		return int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())
	}
	const count = 200_000
	objectsBefore, scannableBefore := measure()
	m := newMap[int, player](t)
	for id := range count {
		m.Put(id, makePlayer(id, 0))
	}
	if objects, scannable := measure(); objects-objectsBefore > count/50 || scannable-scannableBefore > count {
		t.Errorf("%d records added %d objects and %d bytes to scan", m.Len(), objects-objectsBefore, scannable-scannableBefore)
	}
}

func TestAllocations(t *testing.T) {
	if testing.Short() {
		t.Skip("-short runs under checkptr, which moves variables to the heap")
	}
	m, byName := newMap[paddedKey, player](t), newMap[string, player](t)
	g, offHeap := newGroups[int, player](t), newGroups[int, player](t, flat.OffHeap())
	mapped := newMap[int, player](t, flat.OffHeap())
	p, name, rows := makePlayer(1, 1), []byte("ann"), make([]player, 3)
	m.Put(paddedKey{}, p)
	byName.Put("ann", p)
	mapped.Put(1, p)
	g.Append(1, p, p, p)
	offHeap.Append(1, p, p, p)
	gain := int64(5)
	for _, test := range []struct {
		name string
		want float64
		run  func()
	}{
		{"Get", 0, func() { m.Get(paddedKey{}) }},
		{"Get by string", 0, func() { byName.Get(string(name)) }},
		{"Put", 0, func() { p.Name, p.Guild = p.Guild, p.Name; m.Put(paddedKey{}, p) }},
		{"Update", 0, func() { m.Update(paddedKey{}, func(p *player) { p.Gold += gain }) }},
		{"Groups.Get", 0, func() { rows = g.Get(1, rows[:0]) }},
		{"Groups.Append", 0, func() { g.Append(2, p) }},
		{"Groups.Update", 0, func() { g.Update(1, 1, func(p *player) { p.Gold += gain }) }},
		{"Groups.Edit", 0, func() { g.Edit(1, func(rows []player) []player { rows[0].Gold++; return rows }) }},
		{"Get off the heap", 1, func() { mapped.Get(1) }},
		{"Groups.Get off the heap", 1, func() { rows = offHeap.Get(1, rows[:0]) }},
	} {
		if got := testing.AllocsPerRun(200, test.run); got != test.want {
			t.Errorf("%s allocates %v times, want %v", test.name, got, test.want)
		}
	}
}

func TestOneLongGroupCostsInProportion(t *testing.T) {
	const count = 50_000
	var before, after runtime.MemStats
	g := newGroups[int, player](t)
	runtime.ReadMemStats(&before)
	for i := range count {
		g.Append(0, makePlayer(i, 0))
	}
	live := g.Stats().LiveBytes
	for i := range count {
		g.Update(0, i, func(p *player) { *p = makePlayer(i, 1) })
	}
	for i := count - 1; i >= 0; i-- {
		if row, _ := g.At(0, i); row != makePlayer(i, 1) || !g.Remove(0, i) {
			t.Fatalf("row %d is %+v, want %+v", i, row, makePlayer(i, 1))
		}
	}
	runtime.ReadMemStats(&after)
	if allocated := int64(after.TotalAlloc - before.TotalAlloc); allocated > 25*live {
		t.Errorf("a group of %d bytes took %d to build, rewrite and empty", live, allocated)
	}
}
