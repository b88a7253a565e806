package store

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"
)

// oneShard drives a single shard, which reaches the splits, merges and long
// compactions that a whole table would need millions of keys for.
type oneShard struct {
	*Shard
	table *Table
	sizes map[uint64]int
	// mostMoved and mostAllocated are the worst that one write did, in bytes.
	mostMoved, mostAllocated int64
}

func newOneShard(t *testing.T, offHeap bool) *oneShard {
	table, err := New(Shape{KeySize: 8, HeadSize: 8, HasTail: true}, offHeap)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := table.Clear(true, func() {}); err != nil {
			t.Error(err)
		}
	})
	return &oneShard{Shard: &table.shards[0], table: table, sizes: make(map[uint64]int)}
}

func (s *oneShard) find(id uint64) (key []byte, e Entry) {
	key = binary.LittleEndian.AppendUint64(nil, id)
	_, hash := s.table.Locate(key)
	return key, s.Find(hash, key)
}

// write gives id a value of size bytes, or deletes it if size is 0.
func (s *oneShard) write(t *testing.T, id uint64, size int) {
	key, e := s.find(id)
	if e.Found() != (s.sizes[id] > 0) {
		t.Fatalf("key %d has %d bytes, but found = %v", id, s.sizes[id], e.Found())
	}
	if e.Found() {
		if head, tail := s.Value(e); !bytes.Equal(head, key) || len(tail) != s.sizes[id] || tail[len(tail)-1] != byte(id) {
			t.Fatalf("key %d has %v and %v, want itself and %d bytes that end in %d", id, head, tail, s.sizes[id], byte(id))
		}
	}
	active, used, held := s.log.active, s.log.used, s.log.held+s.index.bytes
	if size > 0 {
		s.Set(key, e, size, func(head, tail []byte) { copy(head, key); tail[size-1] = byte(id) })
		s.sizes[id] = size
	} else if e.Found() {
		s.Delete(e)
		delete(s.sizes, id)
	}
	if s.log.active == active {
		s.mostMoved = max(s.mostMoved, int64(s.log.used-used))
	}
	s.mostAllocated = max(s.mostAllocated, s.log.held+s.index.bytes-held)
}

// audit recounts what the shard keeps running totals of.
func (s *oneShard) audit(t *testing.T) {
	t.Helper()
	var live, dead, held int64
	for _, size := range s.sizes {
		live += int64(size)
	}
	for _, c := range s.log.chunks {
		dead += int64(c.dead)
		held += int64(len(c.data))
	}
	if l := &s.log; l.live+l.large != live || l.dead != dead || l.held != held || s.index.count != len(s.sizes) {
		t.Fatalf("totals are %d live, %d dead, %d held and %d keys; want %d, %d, %d and %d",
			l.live+l.large, l.dead, l.held, s.index.count, live, dead, held, len(s.sizes))
	}
	most := s.allowance() + int64(2)<<s.log.chunkBits
	if s.sweep.running {
		// The bodies that it has moved count as dead until their chunks are empty.
		most += live
	}
	if dead > most {
		t.Fatalf("compaction is behind: %d dead bytes for %d live", dead, live)
	}
}

func TestWritesDoBoundedWorkAtEverySize(t *testing.T) {
	for _, offHeap := range []bool{false, true} {
		const keys = 40_000
		r := rand.New(rand.NewPCG(1, 0))
		s := newOneShard(t, offHeap)
		for _, phase := range []struct{ deletes, span int }{{0, keys}, {0, keys / 50}, {50, keys}, {0, keys}, {98, keys}} {
			for range 2 * keys {
				size := 1 + r.IntN(150)
				if r.IntN(100) < phase.deletes {
					size = 0
				}
				s.write(t, uint64(r.IntN(phase.span)), size)
			}
			s.audit(t)
			if phase.deletes == 0 && s.index.depth < 2 {
				t.Fatalf("the index has depth %d, too little to test it", s.index.depth)
			}
		}
		for id := range uint64(keys) {
			s.write(t, id, 0)
		}
		s.audit(t)
		if s.index.depth != 0 || s.index.bytes > 2*int64(s.table.memory.minBlock) {
			t.Errorf("an empty index has depth %d and %d bytes", s.index.depth, s.index.bytes)
		}
		if s.mostMoved > 2*baseEffort || s.mostAllocated > 1<<s.log.chunkBits+maxSegmentBytes {
			t.Errorf("one write copied %d bytes, and one took %d more", s.mostMoved, s.mostAllocated)
		}
	}
}

func TestKeysSurviveSplitsAndMerges(t *testing.T) {
	const staying, passing = 3000, 30_000
	s := newOneShard(t, false)
	for id := range uint64(staying) {
		s.write(t, id, 1)
	}
	turns, size, waves := make(map[uint64]int), 0, 0
	for key := range s.table.Keys {
		id := binary.LittleEndian.Uint64(key)
		turns[id]++
		if id >= staying || id%400 != 0 {
			continue
		}
		size = 1 - size
		waves++
		for other := range uint64(passing) {
			s.write(t, staying+other, size)
		}
	}
	for id := range uint64(staying + passing) {
		if turns[id] > 1 || id < staying && turns[id] == 0 {
			t.Fatalf("over %d waves, key %d came %d times", waves, id, turns[id])
		}
	}
}

func TestKeysWithOneHashStayApart(t *testing.T) {
	table, err := New(Shape{KeySize: Variable, HasTail: true}, false)
	if err != nil {
		t.Fatal(err)
	}
	s := &table.shards[0]
	// Enough keys to fill several groups, and so to leave tombstones.
	const count = 50
	key := func(i int) []byte { return bytes.Repeat([]byte("k"), i) }
	for _, hash := range []uint32{0, 1<<hashBits - 1} {
		for i := range count {
			s.Set(key(i), s.Find(hash, key(i)), i, func(_, _ []byte) {})
		}
		for i := range count {
			e := s.Find(hash, key(i))
			if !e.Found() {
				t.Fatalf("hash %d: key %d is lost", hash, i)
			}
			if _, tail := s.Value(e); len(tail) != i {
				t.Fatalf("hash %d: key %d has the value of key %d", hash, i, len(tail))
			}
			s.Delete(e)
		}
	}
}

func TestPatternedKeysSpreadEvenly(t *testing.T) {
	const count, buckets = 1 << 15, 32
	for shift := 0; shift <= 48; shift += 4 {
		f := newFormat(Shape{KeySize: 8})
		var byShard, byPrefix, byTag [buckets]int
		for i := range uint64(count) {
			hash := f.hash(binary.LittleEndian.AppendUint64(nil, i<<shift))
			byShard[hash%buckets]++
			byPrefix[hash>>59]++
			byTag[hash>>32%buckets]++
		}
		// The mean is 1,024 and the standard deviation 32.
		if most := slices.Max(slices.Concat(byShard[:], byPrefix[:], byTag[:])); most > 1536 {
			t.Errorf("multiples of 1<<%d: one bucket of %d has %d of %d keys", shift, buckets, most, count)
		}
	}
}

func TestAForgottenTableIsUnmapped(t *testing.T) {
	table, err := New(Shape{HasTail: true}, true)
	if err != nil {
		t.Fatal(err)
	}
	m := table.memory
	table.shards[0].Set(nil, Entry{}, 1, func(_, _ []byte) {})
	if table.Usage().Mapped == 0 {
		t.Fatal("nothing was mapped")
	}
	for deadline := time.Now().Add(time.Minute); m.mapped() != 0; time.Sleep(time.Millisecond) {
		if runtime.GC(); time.Now().After(deadline) {
			t.Fatalf("%d bytes are still mapped", m.mapped())
		}
	}
}
