package flat

import (
	"errors"
	"iter"

	"github.com/gctriage/gctriage/flat/internal/store"
)

// A Groups holds an ordered list of rows for each key, such as the items of
// each player. It replaces a large map[K][]V and its lock, and its operations
// cost what they would on such a slice. A key is present while it has rows.
// Make one with [NewGroups].
type Groups[K comparable, V any] struct {
	table table[K, V]
	// lists are to Edit what the table's drafts are to Update.
	lists [store.Shards][]V
}

// maxListRows bounds the lists that are kept from one Edit to the next.
const maxListRows = 256

var errGroupFull = errors.New("flat: the rows of one key are beyond the limit of 1 GiB")

// NewGroups returns an empty table, or an error that names the field of K or V
// that cannot be stored.
func NewGroups[K comparable, V any](options ...Option) (*Groups[K, V], error) {
	g := new(Groups[K, V])
	if err := g.table.init(options); err != nil {
		return nil, err
	}
	return g, nil
}

// Get appends copies of the rows of key to dst, and returns the longer slice.
// Pass dst[:0] to use a buffer again.
func (g *Groups[K, V]) Get(key K, dst []V) []V {
	at := g.locate(&key)
	at.shard.Data.RLock()
	defer at.shard.Data.RUnlock()
	return g.find(&at).appendTo(dst, g.table.strings)
}

// At returns a copy of row i of key, and whether there is one.
func (g *Groups[K, V]) At(key K, i int) (row V, ok bool) {
	at := g.locate(&key)
	at.shard.Data.RLock()
	defer at.shard.Data.RUnlock()
	p := g.find(&at)
	if p.has(i) {
		p.decode(&row, i, g.table.strings)
	}
	return row, p.has(i)
}

// Count returns the number of rows of key.
func (g *Groups[K, V]) Count(key K) int {
	at := g.locate(&key)
	at.shard.Data.RLock()
	defer at.shard.Data.RUnlock()
	return g.find(&at).len()
}

// Append adds copies of rows after those that key has.
func (g *Groups[K, V]) Append(key K, rows ...V) {
	if len(rows) == 0 {
		return
	}
	at := g.locate(&key)
	at.shard.Lock()
	defer at.shard.Unlock()
	p := g.find(&at)
	size := p.sizeOf(rows)
	checkPageSize(p.needed()+size, p.len()+len(rows))
	if size <= p.free() {
		p.append(rows)
		return
	}
	g.rebuild(&at, p, size, func(p page[V]) { p.append(rows) })
}

// Put replaces the rows of key with copies of rows. With none, it deletes key.
func (g *Groups[K, V]) Put(key K, rows []V) {
	at := g.locate(&key)
	at.shard.Lock()
	defer at.shard.Unlock()
	g.put(&at, g.find(&at), rows)
}

// Update lets change alter row i of key, atomically, and reports whether there
// was one. To choose a row by its content, use [Groups.Edit].
//
// The callback may read the table, but must not write to it or keep the pointer.
func (g *Groups[K, V]) Update(key K, i int, change func(*V)) bool {
	at := g.locate(&key)
	at.shard.Writer.Lock()
	defer at.shard.Writer.Unlock()
	p := g.find(&at)
	if !p.has(i) {
		return false
	}
	row := g.table.draft(at.shard)
	defer discard(row)
	p.decode(row, i, g.table.strings)
	change(row)

	at.shard.Data.Lock()
	defer at.shard.Data.Unlock()
	if p.overwrite(i, row, g.table.strings) {
		return true
	}
	size := p.values.TailSize(row)
	checkPageSize(p.needed()-len(p.tail(i))+size, p.len())
	if size > p.free() {
		g.rebuild(&at, p, size, func(p page[V]) { p.replace(i, row) })
		p = g.find(&at)
	} else {
		p.replace(i, row)
	}
	g.shrink(&at, p)
	return true
}

// Remove deletes row i of key, moving later rows down, and reports whether
// there was one. To choose rows by their content, use [Groups.Edit].
func (g *Groups[K, V]) Remove(key K, i int) bool {
	at := g.locate(&key)
	at.shard.Lock()
	defer at.shard.Unlock()
	p := g.find(&at)
	if !p.has(i) {
		return false
	}
	p.remove(i)
	g.shrink(&at, p)
	return true
}

// Edit passes copies of the rows of key, if any, to change, and replaces them
// with those that it returns, atomically. It is the way to update or remove rows
// by their content while other goroutines may be moving them.
//
// The callback may read the table, but must not write to it or keep the slice.
func (g *Groups[K, V]) Edit(key K, change func(rows []V) []V) {
	at := g.locate(&key)
	at.shard.Writer.Lock()
	defer at.shard.Writer.Unlock()
	if at.shard.Closed() {
		return
	}
	p := g.find(&at)
	list := p.appendTo(g.lists[at.shard.Number()], g.table.strings)
	if cap(list) <= maxListRows {
		g.lists[at.shard.Number()] = list[:0]
		defer clear(list[:cap(list)])
	}
	rows := change(list)

	at.shard.Data.Lock()
	defer at.shard.Data.Unlock()
	g.put(&at, p, rows)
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
		all(&g.table, func(record []byte) []V {
			return g.page(record).appendTo(nil, g.table.strings)
		}, yield)
	}
}

// Clear removes every key and lets go of the table's memory.
func (g *Groups[K, V]) Clear() { g.table.clear() }

// Stats describes the table's memory. Its cost does not depend on the table's size.
func (g *Groups[K, V]) Stats() Stats { return g.table.stats() }

// Close empties the table for good, as [Map.Close] does.
func (g *Groups[K, V]) Close() error { return g.table.close() }

// A place is where a key's page is or would be.
type place struct {
	shard *store.Shard
	hash  uint32
	key   []byte
	entry store.Entry // set by find
}

func (g *Groups[K, V]) locate(key *K) place {
	encoded := g.table.keys.Encode(key)
	shard, hash := g.table.store.Locate(encoded)
	return place{shard: shard, hash: hash, key: encoded}
}

func (g *Groups[K, V]) find(at *place) page[V] {
	at.entry = at.shard.Find(at.hash, at.key)
	return g.page(at.entry.Value)
}

func (g *Groups[K, V]) page(record []byte) page[V] { return page[V]{record, g.table.values} }

func (g *Groups[K, V]) put(at *place, old page[V], rows []V) {
	if len(rows) == 0 {
		if at.entry.Found() {
			at.shard.Delete(at.entry)
		}
		return
	}
	size := old.sizeOf(rows)
	checkPageSize(size, len(rows))
	// Most edits change numbers alone, and need no new page.
	inPlace := len(rows) == old.len()
	for i := 0; inPlace && i < len(rows); i++ {
		inPlace = old.overwrite(i, &rows[i], g.table.strings)
	}
	if !inPlace {
		g.rebuild(at, g.page(nil), size, func(p page[V]) { p.append(rows) })
	}
}

// rebuild moves the rows of old to a new page with extra free bytes, which
// finish may use. A page that has had to grow or shrink gets a quarter more, so
// that the copying is spread over many changes.
func (g *Groups[K, V]) rebuild(at *place, old page[V], extra int, finish func(page[V])) {
	size := old.needed() + extra
	if old.len() > 0 {
		size += old.needed() / 4
	}
	at.shard.Set(at.hash, at.key, at.entry, size, func(record []byte) {
		p := g.page(record)
		p.copyFrom(old)
		finish(p)
	})
}

// shrink gives memory back once a third of a page is unused.
func (g *Groups[K, V]) shrink(at *place, p page[V]) {
	switch {
	case p.len() == 0:
		at.shard.Delete(at.entry)
	case p.needed() < len(p.data)/3*2:
		g.rebuild(at, p, 0, func(page[V]) {})
	}
}

func checkPageSize(bytes, rows int) {
	if bytes > maxPageBytes || rows > maxPageBytes {
		panic(errGroupFull)
	}
}
