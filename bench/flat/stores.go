//go:build linux

package main

import (
	"context"
	"encoding/binary"
	"sync"
	"time"

	"github.com/VictoriaMetrics/fastcache"
	"github.com/allegro/bigcache/v3"
	"github.com/coocood/freecache"

	"github.com/gctriage/gctriage/flat"
)

type player struct {
	ID, Gold, Level int64
	Name, Guild     string
}

// A store is one way to hold players. Buf is the calling goroutine's own.
type store interface {
	get(id int64, buf *buffers) (player, bool)
	put(p player, buf *buffers)
}

type buffers struct {
	key   [8]byte
	value []byte
	rows  []player
}

type contender struct {
	id, name string
	// shares says that it keeps the caller's strings, and copies none.
	shares bool
	open   func(records int) (store, error)
}

var contenders = []contender{
	{"pointers", "`map[K]*V`", true, func(int) (store, error) { return &pointerMap{m: map[int64]*player{}}, nil }},
	{"values", "`map[K]V`", true, func(int) (store, error) { return &valueMap{m: map[int64]player{}}, nil }},
	{"bigcache", "bigcache", false, openBigcache},
	// These two have a fixed size: the least that holds the first load, roughly.
	{"freecache", "freecache", false, func(n int) (store, error) { return freeCache{freecache.NewCache(100 * n)}, nil }},
	{"fastcache", "fastcache", false, func(n int) (store, error) { return fastCache{fastcache.New(100 * n)}, nil }},
	{"flat", "`flat.Map`", false, func(int) (store, error) { return openMap() }},
	{"offheap", "`flat.Map`, off the heap", false, func(int) (store, error) { return openMap(flat.OffHeap()) }},
	{"slices", "`map[K][]V`", true, func(int) (store, error) { return &sliceMap{m: map[int64][]player{}}, nil }},
	{"groups", "`flat.Groups`", false, func(int) (store, error) { return openGroups() }},
	{"groups-offheap", "`flat.Groups`, off the heap", false, func(int) (store, error) { return openGroups(flat.OffHeap()) }},
}

type pointerMap struct {
	mu sync.RWMutex
	m  map[int64]*player
}

func (s *pointerMap) get(id int64, _ *buffers) (player, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if p := s.m[id]; p != nil {
		return *p, true
	}
	return player{}, false
}

func (s *pointerMap) put(p player, _ *buffers) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.m[p.ID]; old != nil {
		*old = p
	} else {
		s.m[p.ID] = new(p)
	}
}

type valueMap struct {
	mu sync.RWMutex
	m  map[int64]player
}

func (s *valueMap) get(id int64, _ *buffers) (player, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	p, ok := s.m[id]
	return p, ok
}

func (s *valueMap) put(p player, _ *buffers) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.m[p.ID] = p
}

type flatMap struct{ *flat.Map[int64, player] }

func openMap(options ...flat.Option) (store, error) {
	m, err := flat.NewMap[int64, player](options...)
	return flatMap{m}, err
}

func (s flatMap) get(id int64, _ *buffers) (player, bool) { return s.Get(id) }
func (s flatMap) put(p player, _ *buffers)                { s.Put(p.ID, p) }

// In the stores of rows, get reads a whole group and put writes one row.
const groupSize = 20

type sliceMap struct {
	mu sync.RWMutex
	m  map[int64][]player
}

func (s *sliceMap) get(id int64, buf *buffers) (player, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	buf.rows = append(buf.rows[:0], s.m[id/groupSize]...)
	return buf.rows[id%groupSize], true
}

func (s *sliceMap) put(p player, _ *buffers) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if rows, i := s.m[p.ID/groupSize], int(p.ID%groupSize); i < len(rows) {
		rows[i] = p
	} else {
		s.m[p.ID/groupSize] = append(rows, p)
	}
}

type flatGroups struct{ *flat.Groups[int64, player] }

func openGroups(options ...flat.Option) (store, error) {
	g, err := flat.NewGroups[int64, player](options...)
	return flatGroups{g}, err
}

func (s flatGroups) get(id int64, buf *buffers) (player, bool) {
	buf.rows = s.Get(id/groupSize, buf.rows[:0])
	return buf.rows[id%groupSize], true
}

func (s flatGroups) put(p player, _ *buffers) {
	if !s.Update(p.ID/groupSize, int(p.ID%groupSize), func(row *player) { *row = p }) {
		s.Append(p.ID/groupSize, p)
	}
}

// The caches hold bytes, so they get a hand-written codec.

func (b *buffers) encodeKey(id int64) []byte {
	return binary.LittleEndian.AppendUint64(b.key[:0], uint64(id))
}

func (b *buffers) encode(p player) []byte {
	b.value = b.value[:0]
	for _, n := range [...]int64{p.ID, p.Gold, p.Level} {
		b.value = binary.LittleEndian.AppendUint64(b.value, uint64(n))
	}
	b.value = append(append(append(b.value, byte(len(p.Name))), p.Name...), p.Guild...)
	return b.value
}

func decode(b []byte) (player, bool) {
	if len(b) == 0 {
		return player{}, false
	}
	number := func(i int) int64 { return int64(binary.LittleEndian.Uint64(b[8*i:])) }
	text := string(b[25:])
	return player{number(0), number(1), number(2), text[:b[24]], text[b[24]:]}, true
}

type bigCache struct{ *bigcache.BigCache }

func openBigcache(records int) (store, error) {
	c, err := bigcache.New(context.Background(), bigcache.Config{
		Shards: 1024, LifeWindow: 24 * time.Hour, MaxEntriesInWindow: records, MaxEntrySize: 90,
	})
	return bigCache{c}, err
}

// An error from a cache shows as a lost record.

func (s bigCache) get(id int64, buf *buffers) (player, bool) {
	b, _ := s.Get(string(buf.encodeKey(id)))
	return decode(b)
}

func (s bigCache) put(p player, buf *buffers) { _ = s.Set(string(buf.encodeKey(p.ID)), buf.encode(p)) }

type freeCache struct{ *freecache.Cache }

func (s freeCache) get(id int64, buf *buffers) (player, bool) {
	b, _ := s.GetWithBuf(buf.encodeKey(id), buf.value[:cap(buf.value)])
	return decode(b)
}

func (s freeCache) put(p player, buf *buffers) { _ = s.Set(buf.encodeKey(p.ID), buf.encode(p), 0) }

type fastCache struct{ *fastcache.Cache }

func (s fastCache) get(id int64, buf *buffers) (player, bool) {
	return decode(s.Get(buf.value[:0], buf.encodeKey(id)))
}

func (s fastCache) put(p player, buf *buffers) { s.Set(buf.encodeKey(p.ID), buf.encode(p)) }
