package flat

import (
	"fmt"

	"github.com/gctriage/gctriage/flat/internal/layout"
	"github.com/gctriage/gctriage/flat/internal/store"
)

// An Option configures a [Map] or a [Groups].
type Option func(*config)

type config struct{ offHeap bool }

// OffHeap keeps a table in memory that is mapped from the operating system,
// without cgo. It works on Unix and Windows; elsewhere the constructor fails.
// Start without it, since the collector does not scan the records either way.
//
// The collector then does not count the table as live heap. At the same GOGC the
// process needs less memory, but collects more often. GOMEMLIMIT does not count
// the table either: lower the limit by [Stats.MappedBytes], or the process may be
// killed. Heap profiles and runtime metrics do not show it.
//
// Reading a value copies its strings, in one allocation, so they keep no block
// from being freed. If the system refuses a mapping, that block comes from the heap.
//
// Close unmaps the memory. A table that becomes unreachable without Close is
// unmapped after a later collection.
func OffHeap() Option {
	return func(c *config) { c.offHeap = true }
}

// Stats describes a table's memory.
type Stats struct {
	// Len is the number of keys.
	Len int
	// LiveBytes is the size of the current keys and values as stored. For a
	// Groups it includes each key's room for further rows.
	LiveBytes int64
	// DeadBytes is the size of replaced and deleted records that compaction
	// has not freed yet.
	DeadBytes int64
	// IndexBytes is the rest of the hash table: its tags and empty places.
	IndexBytes int64
	// TotalBytes is the three above, and the unused ends of blocks. It does
	// not count old blocks that only the caller's strings keep alive.
	TotalBytes int64
	// MappedBytes is the part of TotalBytes that is outside the Go heap.
	MappedBytes int64
}

// table is what Map and Groups have in common.
type table[K comparable, V any] struct {
	store   *store.Table
	keys    *layout.Key[K]
	values  *layout.Value[V]
	strings layout.Strings
	// scratches are the values that callbacks work on, each guarded by its
	// shard's Writer lock. A local variable would escape to the heap.
	scratches [store.Shards]*V
}

func (t *table[K, V]) init(shapeOf func(*layout.Value[V]) store.Shape, options []Option) (err error) {
	var c config
	for _, option := range options {
		if option != nil {
			option(&c)
		}
	}
	t.strings = layout.Lend
	if c.offHeap {
		t.strings = layout.Copy
	}
	if t.keys, err = layout.NewKey[K](); err != nil {
		return fmt.Errorf("flat: %w", err)
	}
	if t.values, err = layout.NewValue[V](); err != nil {
		return fmt.Errorf("flat: %w", err)
	}
	shape := shapeOf(t.values)
	shape.KeySize = store.Variable
	if size, fixed := t.keys.Size(); fixed {
		shape.KeySize = size
	}
	if t.store, err = store.New(shape, c.offHeap); err != nil {
		return fmt.Errorf("flat: %w", err)
	}
	return nil
}

// scratch returns a value for a callback to work on. Pass it to discard afterwards.
func (t *table[K, V]) scratch(s *store.Shard) *V {
	if t.scratches[s.Number()] == nil {
		t.scratches[s.Number()] = new(V)
	}
	return t.scratches[s.Number()]
}

// discard zeroes a scratch, so that its strings pin no block.
func discard[V any](scratch *V) {
	var zero V
	*scratch = zero
}

func (t *table[K, V]) delete(key K) bool {
	encoded := t.keys.Encode(&key)
	s, hash := t.store.Locate(encoded)
	s.Lock()
	defer s.Unlock()
	e := s.Find(hash, encoded)
	if e.Found() {
		s.Delete(e)
	}
	return e.Found()
}

// all yields each key with what decode makes of its record. Only decode runs
// under a lock.
func all[K comparable, V, R any](t *table[K, V], decode func(*store.Shard, store.Entry) R, yield func(K, R) bool) {
	read := func(encoded []byte) (key K, result R, ok bool) {
		s, hash := t.store.Locate(encoded)
		s.Data.RLock()
		defer s.Data.RUnlock()
		e := s.Find(hash, encoded)
		if !e.Found() {
			return key, result, false
		}
		return t.keys.Decode(s.Key(e), t.strings), decode(s, e), true
	}
	for encoded := range t.store.Keys {
		if key, result, ok := read(encoded); ok && !yield(key, result) {
			return
		}
	}
}

func (t *table[K, V]) stats() Stats {
	u := t.store.Usage()
	return Stats{
		Len:         u.Keys,
		LiveBytes:   u.Live,
		DeadBytes:   u.Dead,
		IndexBytes:  u.Index,
		TotalBytes:  u.Total,
		MappedBytes: u.Mapped,
	}
}

func (t *table[K, V]) clear() {
	// A block that the system refuses to unmap is lost, but does no other harm.
	_ = t.store.Clear(false, t.values.ForgetZones)
}

func (t *table[K, V]) close() error {
	if err := t.store.Clear(true, t.values.ForgetZones); err != nil {
		return fmt.Errorf("flat: unmapping: %w", err)
	}
	return nil
}
