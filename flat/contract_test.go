package flat_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/gctriage/gctriage/flat"
)

func TestLoopBodyMayChangeTheMap(t *testing.T) {
	everywhere(t, func(t *testing.T, options ...flat.Option) {
		const count = 2000
		m := newMap[int, player](t, options...)
		for id := range count {
			m.Put(id, makePlayer(id, 0))
		}
		turns := make(map[int]int)
		for id, p := range m.All() {
			if current, ok := m.Get(id); !ok || p != current {
				t.Fatalf("All gave %+v for %d, which has %+v, %v", p, id, current, ok)
			}
			if turns[id]++; id >= count {
				continue
			}
			m.Delete(id)
			m.Put(id, p)
			m.Put(id^1, makePlayer(id^1, 1))
			// The index grows tenfold and shrinks again, twice.
			for other := count; len(turns)%700 == 1 && other < 10*count; other++ {
				if !m.Delete(other) {
					m.Put(other, p)
				}
			}
		}
		for id := range 10 * count {
			if turns[id] > 1 || id < count && turns[id] == 0 {
				t.Fatalf("key %d came %d times", id, turns[id])
			}
		}

		seen := 0
		for range m.All() {
			seen++
			m.Clear()
		}
		if seen != 1 {
			t.Errorf("a loop that clears the map ran %d times", seen)
		}
	})
}

func panics(f func()) (did bool) {
	defer func() { did = recover() != nil }()
	f()
	return false
}

func TestAPanickingCallbackChangesNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, options ...flat.Option) {
		m, g := newMap[int, []byte](t, options...), newGroups[int, []byte](t, options...)
		m.Put(1, []byte("kept"))
		g.Append(1, []byte("kept"))
		spoil := func(b *[]byte) { clear(*b); panic("spoiled") }
		for name, call := range map[string]func(){
			"Update":        func() { m.Update(1, spoil) },
			"Upsert":        func() { m.Upsert(2, spoil) },
			"Groups.Update": func() { g.Update(1, 0, spoil) },
			"Groups.Edit":   func() { g.Edit(1, func(rows [][]byte) [][]byte { spoil(&rows[0]); return nil }) },
		} {
			if !panics(call) {
				t.Errorf("%s swallowed the panic", name)
			}
		}
		value, _ := m.Get(1)
		if row, _ := g.At(1, 0); string(value) != "kept" || string(row) != "kept" || m.Len() != 1 {
			t.Errorf("got %q and row %q with %d keys, want kept, kept and 1", value, row, m.Len())
		}
	})
}

func TestACallbackMayReadAndSeesTheOldValue(t *testing.T) {
	m := newMap[int, string](t)
	m.Put(1, "old")
	var leaked *string
	m.Update(1, func(s *string) {
		*s, leaked = "new", s
		if got := maps.Collect(m.All()); !maps.Equal(got, map[int]string{1: "old"}) || m.Len() != 1 {
			t.Errorf("within Update, the map is %v", got)
		}
	})
	*leaked = "stray"
	if got, _ := m.Get(1); got != "new" {
		t.Errorf("after a write through a kept pointer, the value is %q", got)
	}
	m.Delete(1)
	m.Upsert(1, func(s *string) {
		if *s != "" {
			t.Errorf("Upsert starts from %q", *s)
		}
	})
}

func TestAClosedTableIsEmptyForGood(t *testing.T) {
	everywhere(t, func(t *testing.T, options ...flat.Option) {
		m, g := newMap[string, string](t, options...), newGroups[string, string](t, options...)
		m.Put("key", "value")
		g.Append("key", "row")
		var kept []string
		for key, value := range m.All() {
			for groupKey, rows := range g.All() {
				kept = append(rows, groupKey, key, value)
				m.Close()
				g.Close()
			}
		}
		if want := []string{"row", "key", "key", "value"}; !slices.Equal(kept, want) {
			t.Errorf("strings read before Close are %q, want %q", kept, want)
		}

		m.Clear()
		m.Put("key", "again")
		g.Append("key", "again")
		g.Put("key", kept)
		never := func(*string) { t.Error("a callback ran after Close") }
		g.Edit("key", func([]string) []string { never(nil); return kept })
		_, found := m.Get("key")
		if found || m.Update("key", never) || m.Upsert("key", never) || m.Delete("key") ||
			g.Update("key", 0, never) || g.Remove("key", 0) || g.Get("key", nil) != nil {
			t.Error("a key was found after Close")
		}
		if m.Stats() != (flat.Stats{}) || g.Stats() != (flat.Stats{}) {
			t.Errorf("after Close, Stats are %+v and %+v", m.Stats(), g.Stats())
		}
	})
}

func TestAKeyWithoutRowsIsAbsent(t *testing.T) {
	g := newGroups[int, int](t)
	g.Append(1)
	g.Append(2, 20)
	g.Remove(2, 0)
	g.Append(3, 30)
	g.Put(3, nil)
	g.Append(4, 40)
	g.Edit(4, func(rows []int) []int { return rows[:0] })
	if g.Len() != 0 {
		t.Errorf("the table has %v", maps.Collect(g.All()))
	}
}

func TestTooManyRowsChangeNothing(t *testing.T) {
	g := newGroups[int, struct{}](t)
	g.Append(1, struct{}{})
	if !panics(func() { g.Append(1, make([]struct{}, 1<<30)...) }) || g.Count(1) != 1 {
		t.Errorf("beyond the limit, a key has %d rows", g.Count(1))
	}
}
