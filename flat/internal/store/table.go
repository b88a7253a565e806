// Package store is a hash table from bytes to bytes that holds almost no
// pointers. Each shard is an index over a log of records. Both grow, shrink and
// are compacted in steps whose size does not depend on the table's.
package store

import (
	"errors"
	"hash/maphash"
	"runtime"

	"github.com/gctriage/gctriage/flat/internal/raw"
)

// Shards is the number of independently locked parts of a table.
const Shards = 32

var errFull = errors.New("flat: the table is beyond its limit of 4 billion keys or 256 GiB")

// A Table is a fixed set of shards.
type Table struct {
	shards [Shards]Shard
	seed   maphash.Seed
	memory *memory
}

// New returns an empty table.
func New(offHeap bool) (*Table, error) {
	if offHeap && !raw.CanMap {
		return nil, errors.New("OffHeap is not available on " + runtime.GOOS)
	}
	t := &Table{seed: maphash.MakeSeed(), memory: newMemory(offHeap)}
	for i := range t.shards {
		s := &t.shards[i]
		s.seed, s.number = t.seed, i
		s.reset(t.memory)
	}
	if offHeap {
		// Whoever touches mapped memory goes on to unlock a shard, which is
		// part of t; so t is reachable for as long as that memory is in use.
		runtime.AddCleanup(t, func(m *memory) { _ = m.detach().unmap() }, t.memory)
	}
	return t, nil
}

func hashKey(seed maphash.Seed, key []byte) uint64 { return maphash.Bytes(seed, key) }

// indexHash returns the bits of a hash that the index uses. Others choose the
// shard.
func indexHash(hash uint64) uint32 { return uint32(hash >> (64 - hashBits)) }

// Locate returns the shard of a key, and the key's hash within it.
func (t *Table) Locate(key []byte) (*Shard, uint32) {
	hash := hashKey(t.seed, key)
	return &t.shards[hash%Shards], indexHash(hash)
}

// Usage is what a table holds: keys, and otherwise bytes.
type Usage struct {
	Keys                      int
	Live, Dead, Index, Chunks int64
	Mapped                    int64
}

// Usage adds up the shards, one after another.
func (t *Table) Usage() Usage {
	u := Usage{Mapped: t.memory.mapped()}
	for i := range t.shards {
		s := &t.shards[i]
		s.Data.RLock()
		u.Keys += s.index.count
		u.Live += s.log.live + s.log.large
		u.Dead += s.log.dead
		u.Index += s.index.bytes
		u.Chunks += s.log.held
		s.Data.RUnlock()
	}
	return u
}

// Clear empties the table in one step, and calls alone while nothing else can
// use it. If closing is set, the table takes no more records.
func (t *Table) Clear(closing bool, alone func()) error {
	// Every Writer comes first: a callback that holds one may need any Data.
	for i := range t.shards {
		t.shards[i].Writer.Lock()
	}
	for i := range t.shards {
		s := &t.shards[i]
		s.Data.Lock()
		s.reset(t.memory)
		s.closed = s.closed || closing
	}
	alone()
	old := t.memory.detach()
	for i := range t.shards {
		t.shards[i].Unlock()
	}
	return old.unmap()
}
