package store

import (
	"encoding/binary"
	"sync"
)

// A Shard holds the records of some of a table's keys.
//
// Reading needs either lock, and changing anything needs both, Writer first.
// A caller's callback runs under Writer alone, so it holds up no reader and may
// itself read the table.
type Shard struct {
	// What every write changes comes first, to share one cache line.
	Data   sync.RWMutex
	Writer sync.Mutex

	log    log
	format *format
	index  index
	sweep  sweep
	number int32
	closed bool
}

// An Entry is the result of a search. It, and the bytes that it leads to, are
// valid until the shard is unlocked or changed.
type Entry struct {
	segment *segment // nil if the key is absent
	row     int
	hash    uint32
}

// Found says whether the key was present.
func (e Entry) Found() bool { return e.segment != nil }

// Lock takes both locks.
func (s *Shard) Lock() {
	s.Writer.Lock()
	s.Data.Lock()
	s.log.prefetch()
}

// Unlock releases both locks.
func (s *Shard) Unlock() {
	tookSpare := s.log.tookSpare
	if tookSpare {
		s.log.tookSpare = false
	}
	s.Data.Unlock()
	s.Writer.Unlock()
	if tookSpare {
		makeSpare()
	}
}

// Number returns the shard's place in its table, below Shards.
func (s *Shard) Number() int { return int(s.number) }

// Closed says whether the table was closed.
func (s *Shard) Closed() bool { return s.closed }

// Find looks for a key, whose hash came from Table.Locate.
func (s *Shard) Find(hash uint32, key []byte) Entry {
	if s.index.directory == nil {
		return Entry{hash: hash}
	}
	f, segment := s.format, s.index.segmentOf(hash)
	for start := groupOf(segment.home(hash)); ; start = segment.after(start) {
		tags := segment.group(start)
		for set := tags.matching(tagOf(hash)); set != 0; set = set.rest() {
			e := Entry{segment, start + set.first(), hash}
			row := segment.row(e.row)
			if f.KeySize == 8 {
				if binary.LittleEndian.Uint64(row[f.keyAt:]) == binary.LittleEndian.Uint64(key) {
					return e
				}
			} else if (f.keyInRow || f.rowHash(row) == hash) && string(s.Key(e)) == string(key) {
				return e
			}
		}
		if tags.matching(emptyTag) != 0 {
			return Entry{hash: hash}
		}
	}
}

// Key returns the key of an entry that was found. One of Variable size lies in
// the log, where it never changes.
func (s *Shard) Key(e Entry) []byte {
	f, row := s.format, e.segment.row(e.row)
	if f.keyInRow {
		return row[f.keyAt:f.headAt]
	}
	key, _ := cutKey(s.log.body(f.rowRef(row)))
	return key
}

// Value returns the head and tail of an entry that was found. The store itself
// never writes to a tail, even after it has been replaced.
func (s *Shard) Value(e Entry) (head, tail []byte) {
	row := e.segment.row(e.row)
	return s.format.split(row, s.log.body(s.format.rowRef(row)))
}

// CouldHold says whether an entry was found, and may have a tail of this size.
// It reads only the row.
func (s *Shard) CouldHold(e Entry, key []byte, tailSize int) bool {
	if !e.Found() {
		return false
	}
	size := s.format.rowRef(e.segment.row(e.row)).size()
	return size == 0 || size == s.format.bodySize(key, tailSize)
}

// Set gives key a new tail of zeroed bytes, and has fill write that and all of
// the head. Old is what Find returned; its tail is still valid during fill. A
// closed shard ignores the call.
func (s *Shard) Set(key []byte, old Entry, tailSize int, fill func(head, tail []byte)) {
	if s.closed {
		return
	}
	f := s.format
	added, body := s.log.reserve(f.bodySize(key, tailSize))
	if !f.keyInRow {
		putKey(body, key)
	}
	var row []byte
	var replaced ref
	if old.Found() {
		row = old.segment.row(old.row)
		replaced = f.rowRef(row)
	} else {
		row = s.index.insert(old.hash)
		f.setKey(row, key, old.hash)
	}
	f.setRef(row, added)
	fill(f.split(row, body))
	s.compact(s.log.release(replaced))
}

// Delete removes an entry that was found.
func (s *Shard) Delete(e Entry) {
	row := e.segment.row(e.row)
	body := s.format.rowRef(row)
	// A sweep reads unused rows too.
	s.format.setRef(row, 0)
	s.index.remove(e.hash, e.segment, e.row)
	s.compact(s.log.release(body))
}

func (s *Shard) reset(m *memory) {
	s.index.reset()
	s.log = log{memory: m, chunkBits: m.chunkBits}
	s.sweep = sweep{}
}
