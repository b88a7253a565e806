package flat_test

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/gctriage/gctriage/flat"
)

func TestUpdatesAreAtomic(t *testing.T) {
	everywhere(t, func(t *testing.T, options ...flat.Option) {
		const workers, keys = 4, 50
		steps := scaled(10_000)
		m, g := newMap[int, player](t, options...), newGroups[int, player](t, options...)
		advance := func(id int, p *player) { *p = makePlayer(id, int(p.Gold)+1) }
		var wg sync.WaitGroup
		for range workers {
			wg.Go(func() {
				for step := range steps {
					id := step % keys
					m.Upsert(id, func(p *player) { advance(id, p) })
					g.Append(id, makePlayer(id, 0))
					g.Update(id, 0, func(p *player) { advance(id, p) })
					g.Edit(id, func(rows []player) []player { return rows[:max(len(rows)-1, 1)] })
				}
			})
		}
		wg.Wait()
		for id := range keys {
			want := makePlayer(id, workers*steps/keys)
			got, _ := m.Get(id)
			if row, _ := g.At(id, 0); got != want || row != want {
				t.Errorf("key %d has %+v and row %+v, want %+v", id, got, row, want)
			}
		}
	})
}

// Large tables share a block that is made ahead. No two may get the same one.
func TestLargeTablesGrowTogether(t *testing.T) {
	const count, size = 8000, 4000
	var wg sync.WaitGroup
	for worker := range 2 {
		m := newMap[int, string](t)
		wg.Go(func() {
			for id := range count {
				m.Put(id, letters[(id+worker)%37:][:size])
			}
			for id := range count {
				if got, _ := m.Get(id); got != letters[(id+worker)%37:][:size] {
					t.Errorf("table %d: key %d has %.40q", worker, id, got)
					return
				}
			}
		})
	}
	wg.Wait()
}

// Everything runs at once, Clear and Close included. Whatever is read must be a
// value that was written whole, and must stay so.
func TestReadersNeverSeeDamage(t *testing.T) {
	everywhere(t, func(t *testing.T, options ...flat.Option) {
		const keys = 500
		steps := scaled(30_000)
		m, g := newMap[int, player](t, options...), newGroups[int, player](t, options...)
		var wg sync.WaitGroup
		for worker := range 4 {
			wg.Go(func() {
				r := rand.New(rand.NewPCG(7, uint64(worker)))
				var seen []player
				for step := range steps {
					id := r.IntN(keys)
					switch op := r.IntN(1000); {
					case worker == 0 && step == steps/2:
						m.Close()
						g.Close()
					case op == 0:
						m.Clear()
						g.Clear()
					case op == 1:
						runtime.GC()
					case op == 2:
						for _, p := range m.All() {
							seen = append(seen, p)
						}
					case op < 100:
						m.Delete(id)
						g.Remove(id, 0)
					case op < 400:
						m.Put(id, makePlayer(id, step))
						g.Append(id, makePlayer(id, step))
					case op < 600:
						m.Update(id, func(p *player) { seen = append(seen, *p); m.Get(id + 1) })
						g.Update(id, 0, func(p *player) { *p = makePlayer(id, g.Len()) })
					default:
						if p, ok := m.Get(id); ok {
							seen = append(seen, p)
						}
						seen = g.Get(id, seen)
					}
				}
				runtime.GC()
				if i := slices.IndexFunc(seen, func(p player) bool { return p != makePlayer(int(p.ID), int(p.Gold)) }); i >= 0 {
					t.Errorf("read %+v, which nobody wrote", seen[i])
				}
			})
		}
		wg.Wait()
	})
}
