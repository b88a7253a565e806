// Package store is a hash table from bytes to bytes that holds almost no
// pointers. In each shard, an index has a row of fixed size for every record,
// and a log has what does not fit there. Both grow, shrink and are compacted in
// steps whose size does not depend on the table's.
package store

import (
	"errors"
	"runtime"

	"github.com/gctriage/gctriage/flat/internal/raw"
)

// Shards is the number of independently locked parts of a table.
const Shards = 32

var errFull = errors.New("flat: the table is over its limit of 4 billion keys or 1 TiB")

// A Table is a fixed set of shards.
type Table struct {
	shards [Shards]Shard
	format *format
	memory *memory
}

// New returns an empty table.
func New(shape Shape, offHeap bool) (*Table, error) {
	if offHeap && !raw.CanMap {
		return nil, errors.New("OffHeap is not available on " + runtime.GOOS)
	}
	t := &Table{format: newFormat(shape), memory: newMemory(offHeap)}
	for i := range t.shards {
		s := &t.shards[i]
		s.format, s.number = t.format, int32(i)
		s.index.format, s.index.memory = t.format, t.memory
		s.reset(t.memory)
	}
	if offHeap {
		// Whoever touches mapped memory goes on to unlock a shard, which is
		// part of t; so t is reachable for as long as that memory is in use.
		runtime.AddCleanup(t, func(m *memory) { _ = m.detach().unmap() }, t.memory)
	}
	return t, nil
}

// Locate returns the shard of a key, and the key's hash within it. A search
// is expected to follow.
func (t *Table) Locate(key []byte) (*Shard, uint32) {
	hash := t.format.hash(key)
	s := &t.shards[hash%Shards]
	if raw.CanPrefetch {
		s.index.prefetch(uint32(hash >> 32))
	}
	return s, uint32(hash >> 32)
}

// Usage is what a table holds: keys, and otherwise bytes.
type Usage struct {
	Keys                     int
	Live, Dead, Index, Total int64
	Mapped                   int64
}

// Usage adds up the shards, one after another.
func (t *Table) Usage() Usage {
	u := Usage{Mapped: t.memory.mapped()}
	for i := range t.shards {
		s := &t.shards[i]
		s.Data.RLock()
		u.Keys += s.index.count
		rows := int64(s.index.count) * int64(t.format.rowSize)
		u.Live += rows + s.log.live + s.log.large
		u.Dead += s.log.dead
		u.Index += s.index.bytes - rows
		u.Total += s.index.bytes + s.log.held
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
