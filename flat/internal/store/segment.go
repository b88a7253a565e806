package store

import (
	"encoding/binary"
	"math/bits"

	"github.com/gctriage/gctriage/flat/internal/raw"
)

// A segment is a small open-addressed hash table. As in Go's own maps, each row
// has a one-byte tag, and a search tests a group of eight tags at once. All the
// tags lie together, where they tend to stay in the processor's cache.
type segment struct {
	tags, rows []byte // the two parts of one block
	rowSize    int
	count      int // rows in use
	spare      int // empty rows that may be filled before a rebuild
	depth      uint
}

const (
	groupSize = 8

	emptyTag = 0x00
	// A tombstone is an empty row that searches must go past.
	tombstone = 0x01
	// A row in use has this bit, and seven from its hash.
	usedBit = 0x80

	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

func newSegment(block []byte, rowSize int, depth uint) *segment {
	rows := len(block) / (rowSize + 1) / groupSize * groupSize
	return &segment{tags: block[:rows], rows: block[rows:], rowSize: rowSize, spare: rows / 8 * 7, depth: depth}
}

func (s *segment) block() []byte { return s.tags[:len(s.tags)+len(s.rows)] }

func (s *segment) row(i int) []byte {
	start, end := i*s.rowSize, (i+1)*s.rowSize
	return s.rows[start:end:end]
}

func (s *segment) inUse(i int) bool { return s.tags[i]&usedBit != 0 }

// end returns the first hash after those of the segment, given one of them.
func (s *segment) end(hash uint32) uint64 {
	return uint64(prefix(hash, s.depth)+1) << (hashBits - s.depth)
}

// home returns the row that hash prefers. Its search starts in that row's group.
func (s *segment) home(hash uint32) int {
	// The top bits are the same throughout a segment; multiplying stirs in the rest.
	stirred := uint64(hash * 0x9e3779b1)
	return int(stirred * uint64(len(s.tags)) >> 32)
}

// prefetch starts to fetch the tags of hash, and its row if that is at home or
// soon after, as most are.
func (s *segment) prefetch(hash uint32) {
	const twoLines = 128
	home := s.home(hash)
	rows := s.rows[home*s.rowSize:]
	raw.Prefetch(rows[:min(len(rows), twoLines)])
	raw.Prefetch(s.tags[home : home+1])
}

func groupOf(row int) (start int) { return row &^ (groupSize - 1) }

func (s *segment) after(start int) int {
	if start += groupSize; start < len(s.tags) {
		return start
	}
	return 0
}

func (s *segment) group(start int) group {
	return group(binary.LittleEndian.Uint64(s.tags[start:]))
}

// claim takes a row for hash. The segment must have one to spare.
func (s *segment) claim(hash uint32) int {
	i := s.home(hash)
	if s.inUse(i) {
		start := groupOf(i)
		for s.group(start).unused() == 0 {
			start = s.after(start)
		}
		// Going on from home keeps the group's first rows free for their own.
		unused := bits.RotateLeft64(uint64(s.group(start).unused()), -8*i)
		i = start + (i+rowSet(unused).first())%groupSize
	}
	if s.tags[i] == emptyTag {
		s.spare--
	}
	s.tags[i] = tagOf(hash)
	s.count++
	return i
}

func (s *segment) vacate(i int) {
	s.count--
	if s.group(groupOf(i)).matching(emptyTag) == 0 {
		s.tags[i] = tombstone
		return
	}
	// Every search ends in this group anyway.
	s.tags[i] = emptyTag
	s.spare++
}

func tagOf(hash uint32) byte { return byte(hash) | usedBit }

// A group is eight tags. A rowSet has the high bit set in the bytes of some.
type (
	group  uint64
	rowSet uint64
)

func (g group) matching(tag byte) rowSet {
	// Adding 0x7f carries into the high bit of every byte that differs.
	x := uint64(g) ^ lowBits*uint64(tag)
	return rowSet(^(x&^highBits + ^uint64(highBits) | x) & highBits)
}

func (g group) unused() rowSet { return rowSet(^g & highBits) }

func (set rowSet) first() int   { return bits.TrailingZeros64(uint64(set)) / 8 }
func (set rowSet) rest() rowSet { return set & (set - 1) }
