package store

import (
	"hash/maphash"
	"sync"
)

// A Shard holds the records of some of a table's keys.
//
// Reading needs either lock, and changing anything needs both, Writer first.
// A caller's callback runs under Writer alone, so it holds up no reader and may
// itself read the table.
type Shard struct {
	Data   sync.RWMutex
	Writer sync.Mutex

	index  index
	log    log
	seed   maphash.Seed
	number int
	closed bool
}

// An Entry is the result of a search. It, and the bytes that it refers to, are
// valid until the shard is unlocked or changed.
type Entry struct {
	Value []byte
	slot  uint64 // has the hash even if the key is absent
}

// Found says whether the key was present.
func (e Entry) Found() bool { return slotAddress(e.slot) != 0 }

// Lock takes both locks.
func (s *Shard) Lock() {
	s.Writer.Lock()
	s.Data.Lock()
}

// Unlock releases both locks.
func (s *Shard) Unlock() {
	s.Data.Unlock()
	s.Writer.Unlock()
}

// Number returns the shard's place in its table, below Shards.
func (s *Shard) Number() int { return s.number }

// Closed says whether the table was closed.
func (s *Shard) Closed() bool { return s.closed }

// Find looks for a key, whose hash came from Table.Locate.
func (s *Shard) Find(hash uint32, key []byte) Entry {
	if s.index.directory == nil {
		return Entry{slot: makeSlot(hash, 0)}
	}
	slots := s.index.segmentOf(hash).slots
	mask := uint32(len(slots) - 1)
	for i := hash & mask; slots[i] != 0; i = (i + 1) & mask {
		if slot := slots[i]; slotHash(slot) == hash {
			record := s.log.at(slotAddress(slot))
			start, value, end := recordBounds(record)
			if string(record[start:value]) == string(key) {
				return Entry{record[value:end:end], slot}
			}
		}
	}
	return Entry{slot: makeSlot(hash, 0)}
}

// Key returns the stored key of an entry that was found. It never changes.
func (s *Shard) Key(e Entry) []byte {
	record := s.log.at(slotAddress(e.slot))
	key, value, _ := recordBounds(record)
	return record[key:value]
}

// Set gives key a new value of size zeroed bytes, which fill writes. Old is
// what Find returned, and is still valid during fill. A closed shard ignores
// the call.
func (s *Shard) Set(key []byte, old Entry, size int, fill func(value []byte)) {
	if s.closed {
		return
	}
	at, record := s.log.reserve(recordSize(len(key), size))
	fill(startRecord(record, key, size))
	slot := makeSlot(slotHash(old.slot), at)
	if !old.Found() {
		s.index.insert(slot)
		return
	}
	s.index.replace(old.slot, slot)
	s.release(old)
}

// Delete removes an entry that was found.
func (s *Shard) Delete(e Entry) {
	s.index.remove(e.slot)
	s.release(e)
}

func (s *Shard) release(e Entry) {
	at := slotAddress(e.slot)
	_, _, size := recordBounds(s.log.at(at))
	s.log.release(at, size)
	s.compact(size)
}

func (s *Shard) reset(m *memory) {
	s.index = index{memory: m}
	s.log = log{memory: m, chunkBits: m.chunkBits}
}
