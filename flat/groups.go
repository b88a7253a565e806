package flat

import (
	"errors"
	"iter"

	"github.com/gctriage/gctriage/flat/internal/layout"
	"github.com/gctriage/gctriage/flat/internal/store"
)

// A Groups holds an ordered list of rows for each key, such as the items of
// each player. It replaces a large map[K][]V and its lock. A key is present while
// it has rows. Make one with [NewGroups].
//
// Costs grow as they do for a slice. At and Count take constant time, and so on
// average do Update and appending a row. Remove moves the later rows. Get, Put
// and Edit copy all the rows of the key.
//
// A row's position can change between two calls if another goroutine removes
// rows. [Groups.Edit] finds and changes a row in one step.
type Groups[K comparable, V any] struct {
	table table[K, V]
	// lists are to Edit what the table's scratches are to Update.
	lists [store.Shards][]V
}

// maxListRows bounds the lists that are kept from one Edit to the next.
const maxListRows = 256

var errGroupFull = errors.New("flat: the rows of one key are over the limit of 1 GiB")

// NewGroups returns an empty table, or an error that names the field of K or V
// that cannot be stored.
func NewGroups[K comparable, V any](options ...Option) (*Groups[K, V], error) {
	g := new(Groups[K, V])
	if err := g.table.init(groupsShape[V], options); err != nil {
		return nil, err
	}
	return g, nil
}

// Get appends copies of the rows of key to dst, and returns the longer slice.
// Pass dst[:0] to use a buffer again.
func (g *Groups[K, V]) Get(key K, dst []V) []V {
	encoded := g.table.keys.Encode(&key)
	s, hash := g.table.store.Locate(encoded)
	s.Data.RLock()
	defer s.Data.RUnlock()
	return g.page(s, s.Find(hash, encoded)).appendTo(dst, g.table.strings)
}

// At returns a copy of row i of key, and whether there is one.
func (g *Groups[K, V]) At(key K, i int) (row V, ok bool) {
	encoded := g.table.keys.Encode(&key)
	s, hash := g.table.store.Locate(encoded)
	s.Data.RLock()
	defer s.Data.RUnlock()
	p := g.page(s, s.Find(hash, encoded))
	if p.has(i) {
		p.decode(&row, i, g.table.strings)
	}
	return row, p.has(i)
}

// Count returns the number of rows of key.
func (g *Groups[K, V]) Count(key K) int {
	encoded := g.table.keys.Encode(&key)
	s, hash := g.table.store.Locate(encoded)
	s.Data.RLock()
	defer s.Data.RUnlock()
	return g.page(s, s.Find(hash, encoded)).len()
}

// Append adds copies of rows after those that key has.
func (g *Groups[K, V]) Append(key K, rows ...V) {
	if len(rows) == 0 {
		return
	}
	encoded := g.table.keys.Encode(&key)
	s, hash := g.table.store.Locate(encoded)
	s.Lock()
	defer s.Unlock()
	e := s.Find(hash, encoded)
	p := g.page(s, e)
	size := p.sizeOf(rows)
	checkPageSize(p.needed()+size, p.len()+len(rows))
	if size <= p.free() {
		p.append(rows)
		return
	}
	g.rebuild(s, encoded, e, p, size, func(p page[V]) { p.append(rows) })
}

// Put replaces the rows of key with copies of rows. With none, it deletes key.
func (g *Groups[K, V]) Put(key K, rows []V) {
	encoded := g.table.keys.Encode(&key)
	s, hash := g.table.store.Locate(encoded)
	s.Lock()
	defer s.Unlock()
	g.put(s, encoded, s.Find(hash, encoded), rows)
}

// Update calls change to modify row i of key, atomically, and reports whether there
// was one. To choose a row by its content, use [Groups.Edit].
//
// The callback may read the table, but must not write to it or keep the pointer.
func (g *Groups[K, V]) Update(key K, i int, change func(*V)) bool {
	encoded := g.table.keys.Encode(&key)
	s, hash := g.table.store.Locate(encoded)
	s.Writer.Lock()
	defer s.Writer.Unlock()
	e := s.Find(hash, encoded)
	p := g.page(s, e)
	if !p.has(i) {
		return false
	}
	row := g.table.scratch(s)
	defer discard(row)
	p.decode(row, i, g.table.strings)
	change(row)

	s.Data.Lock()
	defer s.Data.Unlock()
	if p.overwrite(i, row, g.table.strings) {
		return true
	}
	size := p.values.TailSize(row)
	checkPageSize(p.needed()-len(p.tail(i))+size, p.len())
	if size > p.free() {
		g.rebuild(s, encoded, e, p, size, func(p page[V]) { p.replace(i, row) })
		e = s.Find(hash, encoded)
	} else {
		p.replace(i, row)
	}
	g.shrink(s, encoded, e)
	return true
}

// Remove deletes row i of key, moving later rows down, and reports whether
// there was one. To choose rows by their content, use [Groups.Edit].
func (g *Groups[K, V]) Remove(key K, i int) bool {
	encoded := g.table.keys.Encode(&key)
	s, hash := g.table.store.Locate(encoded)
	s.Lock()
	defer s.Unlock()
	e := s.Find(hash, encoded)
	p := g.page(s, e)
	if !p.has(i) {
		return false
	}
	p.remove(i)
	g.shrink(s, encoded, e)
	return true
}

// Edit passes copies of the rows of key, if any, to change, and replaces them
// with those that it returns, atomically. The callback may change, add, remove or
// sort rows. It may read the table, but must not write to it or keep the slice.
func (g *Groups[K, V]) Edit(key K, change func(rows []V) []V) {
	encoded := g.table.keys.Encode(&key)
	s, hash := g.table.store.Locate(encoded)
	s.Writer.Lock()
	defer s.Writer.Unlock()
	if s.Closed() {
		return
	}
	e := s.Find(hash, encoded)
	list := g.page(s, e).appendTo(g.lists[s.Number()], g.table.strings)
	if cap(list) <= maxListRows {
		g.lists[s.Number()] = list[:0]
		defer clear(list[:cap(list)])
	}
	rows := change(list)

	s.Data.Lock()
	defer s.Data.Unlock()
	g.put(s, encoded, e, rows)
}

// Delete removes key with all its rows, and reports whether it was present.
func (g *Groups[K, V]) Delete(key K) bool { return g.table.delete(key) }

// Len returns the number of keys.
func (g *Groups[K, V]) Len() int { return g.table.stats().Len }

// All returns an iterator over keys and their rows, in no particular order of
// keys. Each slice is new, and the caller's to keep. The loop's body may call
// any method of the table.
func (g *Groups[K, V]) All() iter.Seq2[K, []V] {
	return func(yield func(K, []V) bool) {
		all(&g.table, func(s *store.Shard, e store.Entry) []V {
			return g.page(s, e).appendTo(nil, g.table.strings)
		}, yield)
	}
}

// Clear removes every key and releases the table's memory.
func (g *Groups[K, V]) Clear() { g.table.clear() }

// Stats describes the table's memory. Its cost does not depend on the table's size.
func (g *Groups[K, V]) Stats() Stats { return g.table.stats() }

// Close empties the table permanently, as [Map.Close] does.
func (g *Groups[K, V]) Close() error { return g.table.close() }

// To the store, a page is all tail.
func groupsShape[V any](*layout.Value[V]) store.Shape { return store.Shape{HasTail: true} }

func (g *Groups[K, V]) page(s *store.Shard, e store.Entry) page[V] {
	p := page[V]{values: g.table.values}
	if e.Found() {
		_, p.data = s.Value(e)
	}
	return p
}

func (g *Groups[K, V]) put(s *store.Shard, key []byte, e store.Entry, rows []V) {
	if len(rows) == 0 {
		if e.Found() {
			s.Delete(e)
		}
		return
	}
	old := g.page(s, e)
	size := old.sizeOf(rows)
	checkPageSize(size, len(rows))
	// Most edits change numbers alone, and need no new page.
	inPlace := len(rows) == old.len()
	for i := 0; inPlace && i < len(rows); i++ {
		inPlace = old.overwrite(i, &rows[i], g.table.strings)
	}
	if !inPlace {
		g.rebuild(s, key, e, g.page(s, store.Entry{}), size, func(p page[V]) { p.append(rows) })
	}
}

// rebuild moves the rows of old to a new page with extra free bytes, which
// finish may use. A page that has had to grow or shrink gets a quarter more, so
// that the copying is spread over many changes.
func (g *Groups[K, V]) rebuild(s *store.Shard, key []byte, e store.Entry, old page[V], extra int, finish func(page[V])) {
	size := old.needed() + extra
	if old.len() > 0 {
		size += old.needed() / 4
	}
	s.Set(key, e, size, func(_, tail []byte) {
		p := page[V]{tail, g.table.values}
		p.copyFrom(old)
		finish(p)
	})
}

// shrink gives memory back once a third of a page is unused.
func (g *Groups[K, V]) shrink(s *store.Shard, key []byte, e store.Entry) {
	switch p := g.page(s, e); {
	case p.len() == 0:
		s.Delete(e)
	case p.needed() < len(p.data)/3*2:
		g.rebuild(s, key, e, p, 0, func(page[V]) {})
	}
}

func checkPageSize(bytes, rows int) {
	if bytes > maxPageBytes || rows > maxPageBytes {
		panic(errGroupFull)
	}
}
