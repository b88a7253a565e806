//go:build linux

package main

import (
	"fmt"
	"math/rand"
	"sync"
)

//nolint:unused // Only the collector and gctriage read them.
var (
	server *service
	chain  *link
	events []event
	index  *branch
	blocks [][]byte
	ring   *member
)

// plantService makes a heap of about 100 bytes an object, half of them free of pointers.
func plantService(objects int) {
	plantCache(objects / 5)
	plantChain(objects / 10)
	plantEvents(objects / 10)
	plant("global", "main.index", "", func() { index = newTree(objects / 10) })
	plant("global", "main.blocks", "", func() {
		blocks = make([][]byte, objects/4000)
		for i := range blocks {
			blocks[i] = newBuffer(64 << 10)
		}
	})
}

type service struct {
	mu    sync.Mutex
	cache map[string]*entry
}

type entry struct {
	key  string
	body []byte
	_    [3]int64
}

func plantCache(entries int) {
	server = new(service)
	plant("global", "main.server/.cache", "", func() {
		server.cache = map[string]*entry{}
		server.add(entries)
		// Before Go 1.24, later writes finish a map's growth, and the load would free its old buckets.
		for i := 0; *loaded && i < entries; i++ {
			server.put(i)
		}
	})
}

func (s *service) add(entries int) {
	for ; entries > 0; entries-- {
		s.put(len(s.cache))
	}
}

// put makes or replaces an entry, whose size depends on its number alone.
func (s *service) put(number int) {
	e := &entry{key: fmt.Sprintf("%s/%012d", *secret, number), body: newBuffer(64 + number%8*40)}
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.cache[e.key]; old != nil {
		e.key = old.key
	}
	s.cache[e.key] = e
}

type link struct {
	next  *link
	value int
}

func plantChain(depth int) {
	plant("global", "main.chain", "", func() {
		for i := 0; i < depth; i++ {
			chain = &link{chain, i}
		}
	})
}

type leaf struct{ values [4]int64 }

//go:noinline
func newLeaves(count int) []*leaf {
	leaves := make([]*leaf, count)
	for i := range leaves {
		leaves[i] = new(leaf)
	}
	return leaves
}

type event interface{ first() int64 }

// An interface holds a click by its pointer, and a copy of a view.
type (
	click struct {
		at     [5]int64
		target *leaf
	}
	view struct {
		page *leaf
		at   [3]int64
	}
)

func (c *click) first() int64 { return c.at[0] + c.target.values[0] }
func (v view) first() int64   { return v.at[0] + v.page.values[0] }

func plantEvents(count int) {
	plant("global", "main.events", "", func() {
		events = make([]event, count)
		for i := range events {
			if events[i] = (view{page: new(leaf)}); i%2 == 0 {
				events[i] = &click{target: new(leaf)}
			}
		}
	})
}

type branch struct {
	left, right *branch
	_           [4]int64
}

func newTree(size int) *branch {
	if size == 0 {
		return nil
	}
	return &branch{left: newTree(size / 2), right: newTree((size - 1) / 2)}
}

type member struct {
	_          [10]int64
	prev, next *member
}

// newRing is the worst case: every byte must be copied, and neighbours lie far apart.
func newRing(size int) *member {
	members := make([]*member, size)
	for i := range members {
		members[i] = new(member)
	}
	rand.New(rand.NewSource(1)).Shuffle(size, func(i, j int) { members[i], members[j] = members[j], members[i] })
	for i, m := range members {
		m.next = members[(i+1)%size]
		m.next.prev = m
	}
	return members[0]
}
