package store

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"
)

// A body that a sweep misses would keep a whole chunk of dead bytes.
func TestASweepEmptiesItsVictimsWhileTheIndexChanges(t *testing.T) {
	const keys = 60_000
	r := rand.New(rand.NewPCG(2, 0))
	s := newOneShard(t, false)
	for id := range uint64(keys) {
		s.write(t, id, 20)
	}
	sweeps := 0
	for _, phase := range []struct{ deletes, span int }{{0, 2 * keys}, {95, 2 * keys}, {20, keys}, {99, keys}} {
		for range 4 * keys {
			size := 1 + r.IntN(40)
			if r.IntN(100) < phase.deletes {
				size = 0
			}
			running := s.sweep.running
			s.write(t, uint64(r.IntN(phase.span)), size)
			if running && r.IntN(300) == 0 && s.sweep.running {
				// This is rare by itself: the rows that the sweep is among change places.
				old := s.index.segmentOf(s.sweep.from)
				s.index.rebuild(s.sweep.from, old.depth, old)
			}
			if !running || s.sweep.running {
				continue
			}
			sweeps++
			for number, c := range s.log.chunks {
				if c.judged == s.log.sweeps && c.victim != 0 {
					t.Fatalf("sweep %d left chunk %d with %d of %d bytes dead", sweeps, number, c.dead, c.used)
				}
			}
		}
	}
	if sweeps < 5 {
		t.Errorf("only %d sweeps ended", sweeps)
	}
}

func TestASweepLeavesChunksThatAreMostlyLive(t *testing.T) {
	for dead, want := range map[int32]int{0: 0, 200: 0, 201: 1, 999: 1} {
		l := log{chunks: []chunk{{used: 1000, dead: dead}}, sweeps: 1}
		if got := l.judge(0); got != want {
			t.Errorf("with %d of 1000 bytes dead, judge = %d, want %d", dead, got, want)
		}
		if l.chunks[0].dead = 999; l.judge(0) != want {
			t.Errorf("with %d of 1000 bytes dead at first, judge changed its mind", dead)
		}
	}
}

// Prefetching takes no lock: this is for the race detector, and must not fault.
func TestPrefetchWhileSegmentsComeAndGo(t *testing.T) {
	const keys = 20_000
	s := newOneShard(t, true)
	var done atomic.Bool
	var wg sync.WaitGroup
	wg.Go(func() {
		r := rand.New(rand.NewPCG(3, 0))
		for !done.Load() {
			s.index.prefetch(r.Uint32())
		}
	})
	defer wg.Wait()
	defer done.Store(true)
	for _, size := range []int{1, 0, 1} {
		for id := range uint64(keys) {
			s.write(t, id, size)
		}
		if (s.index.depth > 0) != (size > 0) {
			t.Fatalf("with %d keys, the index has depth %d", s.index.count, s.index.depth)
		}
	}
	if err := s.table.Clear(false, func() {}); err != nil {
		t.Fatal(err)
	}
}

func TestShardsFillWholeCacheLines(t *testing.T) {
	if size := unsafe.Sizeof(Shard{}); unsafe.Sizeof(uintptr(0)) == 8 && size%64 != 0 {
		t.Errorf("a Shard has %d bytes, so the locks of some would lie across two lines", size)
	}
}
