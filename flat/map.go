package flat

import (
	"iter"

	"github.com/gctriage/gctriage/flat/internal/layout"
	"github.com/gctriage/gctriage/flat/internal/store"
)

// A Map holds one value for each key. It replaces a large map[K]V or map[K]*V
// and its lock. Make one with [NewMap].
type Map[K comparable, V any] struct {
	table table[K, V]
}

// NewMap returns an empty map, or an error that names the field of K or V that
// cannot be stored.
func NewMap[K comparable, V any](options ...Option) (*Map[K, V], error) {
	m := new(Map[K, V])
	if err := m.table.init(mapShape[V], options); err != nil {
		return nil, err
	}
	return m, nil
}

// Get returns a copy of the value of key, and whether there is one. On the heap
// it allocates only for byte slices.
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	encoded := m.table.keys.Encode(&key)
	s, hash := m.table.store.Locate(encoded)
	s.Data.RLock()
	e := s.Find(hash, encoded)
	if e.Found() {
		m.decode(&value, s, e)
	}
	s.Data.RUnlock()
	return value, e.Found()
}

// Put stores a copy of value under key, replacing any earlier value.
func (m *Map[K, V]) Put(key K, value V) {
	encoded := m.table.keys.Encode(&key)
	s, hash := m.table.store.Locate(encoded)
	tailSize := m.table.values.TailSize(&value)
	s.Lock()
	defer s.Unlock()
	m.write(s, encoded, s.Find(hash, encoded), &value, tailSize)
}

// Update calls change to modify the value of key, atomically, and reports whether
// there was one. For an absent key it does nothing.
//
// The callback may read the map, but must not write to it or keep the pointer.
func (m *Map[K, V]) Update(key K, change func(*V)) bool {
	return m.update(key, change, false)
}

// Upsert is like [Map.Update], but an absent key is added, and change starts
// from the zero value. It reports whether the key was present before.
func (m *Map[K, V]) Upsert(key K, change func(*V)) bool {
	return m.update(key, change, true)
}

func (m *Map[K, V]) update(key K, change func(*V), create bool) bool {
	encoded := m.table.keys.Encode(&key)
	s, hash := m.table.store.Locate(encoded)
	s.Writer.Lock()
	defer s.Writer.Unlock()
	e := s.Find(hash, encoded)
	if !e.Found() && (!create || s.Closed()) {
		return false
	}
	scratch := m.table.scratch(s)
	defer discard(scratch)
	if e.Found() {
		m.decode(scratch, s, e)
	} else {
		discard(scratch)
	}
	change(scratch)

	s.Data.Lock()
	defer s.Data.Unlock()
	m.write(s, encoded, e, scratch, m.table.values.TailSize(scratch))
	return e.Found()
}

// Delete removes key, and reports whether it was present.
func (m *Map[K, V]) Delete(key K) bool { return m.table.delete(key) }

// Len returns the number of keys.
func (m *Map[K, V]) Len() int { return m.table.stats().Len }

// All returns an iterator over keys and copies of their values, in no
// particular order. The loop's body may call any method of the map.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		all(&m.table, func(s *store.Shard, e store.Entry) (value V) {
			m.decode(&value, s, e)
			return value
		}, yield)
	}
}

// Clear removes every key and releases the map's memory.
func (m *Map[K, V]) Clear() { m.table.clear() }

// Stats describes the map's memory. Its cost does not depend on the map's size.
func (m *Map[K, V]) Stats() Stats { return m.table.stats() }

// Close empties the map permanently: after it, reads find nothing and writes are
// ignored. Other goroutines may be using the map, and values read earlier stay
// valid. Only a map made with [OffHeap] needs closing. Closing twice is harmless.
func (m *Map[K, V]) Close() error { return m.table.close() }

func mapShape[V any](values *layout.Value[V]) store.Shape {
	return store.Shape{HeadSize: values.HeadSize(), HasTail: values.HasTail()}
}

func (m *Map[K, V]) decode(value *V, s *store.Shard, e store.Entry) {
	head, tail := s.Value(e)
	m.table.values.Decode(value, head, tail, m.table.strings)
}

func (m *Map[K, V]) write(s *store.Shard, key []byte, old store.Entry, value *V, tailSize int) {
	values := m.table.values
	if s.CouldHold(old, key, tailSize) {
		if head, tail := s.Value(old); values.Overwrite(head, tail, value, m.table.strings) {
			return
		}
	}
	s.Set(key, old, tailSize, func(head, tail []byte) { values.Encode(head, tail, value) })
}
