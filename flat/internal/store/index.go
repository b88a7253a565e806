package store

import "github.com/gctriage/gctriage/flat/internal/raw"

// A slot is a record's hash above its address, or 0 where there is no record.
// With the hash at hand, the index is rearranged without reading any record.
const (
	slotSize    = 8
	addressBits = 36
	hashBits    = 64 - addressBits

	// A segment's size bounds the work of one split or merge.
	slotBits = 13
	maxSlots = 1 << slotBits
	maxDepth = hashBits - slotBits
)

func makeSlot(hash uint32, at address) uint64 { return uint64(hash)<<addressBits | uint64(at) }
func slotHash(slot uint64) uint32             { return uint32(slot >> addressBits) }
func slotAddress(slot uint64) address         { return address(slot & (1<<addressBits - 1)) }

// An index is an extendible hash table. The top bits of a hash choose a
// segment, and the bottom bits the place where linear probing starts in it.
// It grows and shrinks a segment at a time.
type index struct {
	directory []*segment // 1<<depth entries; nil before the first insert
	depth     uint
	memory    *memory
	count     int
	bytes     int64
	atDepth   [maxDepth + 1]int32 // segments of each depth
}

// A segment holds the hashes that share their top depth bits.
type segment struct {
	slots []uint64 // a power of two, at most three quarters full
	count int
	depth uint
	block []byte // the memory of slots
}

func (x *index) segmentOf(hash uint32) *segment {
	return x.directory[hash>>(hashBits-x.depth)]
}

func (x *index) insert(slot uint64) {
	if x.directory == nil {
		x.directory = []*segment{x.newSegment(0, 0)}
	}
	hash := slotHash(slot)
	s := x.segmentOf(hash)
	for ; s.count >= len(s.slots)/4*3; s = x.segmentOf(hash) {
		if len(s.slots) < maxSlots {
			x.rebuild(hash, s.depth, s)
		} else {
			x.split(hash, s)
		}
	}
	s.insert(slot)
	x.count++
}

// replace changes the address in a slot that is present.
func (x *index) replace(old, slot uint64) {
	s := x.segmentOf(slotHash(old))
	s.slots[s.position(old)] = slot
}

// remove takes out a slot that is present.
func (x *index) remove(slot uint64) {
	hash := slotHash(slot)
	s := x.segmentOf(hash)
	s.remove(slot)
	x.count--

	for s.depth > 0 && s.count <= maxSlots/4 {
		sibling := x.segmentOf(hash ^ 1<<(hashBits-s.depth))
		if sibling.depth != s.depth || s.count+sibling.count > maxSlots/2 {
			break
		}
		s = x.rebuild(hash, s.depth-1, s, sibling)
	}
	if s.count < len(s.slots)/4 && len(s.block) > x.memory.minBlock {
		x.rebuild(hash, s.depth, s)
	}
	for x.depth > 0 && x.atDepth[x.depth] == 0 {
		x.resizeDirectory(x.depth - 1)
	}
}

// rebuild moves the slots of old segments into one of a fitting size.
func (x *index) rebuild(hash uint32, depth uint, old ...*segment) *segment {
	count := 0
	for _, o := range old {
		count += o.count
	}
	s := x.newSegment(depth, count)
	x.install(hash, s)
	for _, o := range old {
		x.drain(o)
	}
	return s
}

func (x *index) split(hash uint32, old *segment) {
	if old.depth == maxDepth {
		panic(errFull)
	}
	if old.depth == x.depth {
		x.resizeDirectory(x.depth + 1)
	}
	depth := old.depth + 1
	x.install(hash, x.newSegment(depth, old.count))
	x.install(hash^1<<(hashBits-depth), x.newSegment(depth, old.count))
	x.drain(old)
}

// newSegment returns a segment that count slots fill by half at most, or else
// one of the largest size.
func (x *index) newSegment(depth uint, count int) *segment {
	slots := x.memory.minBlock / slotSize
	for slots < 2*count && slots < maxSlots {
		slots *= 2
	}
	block := x.memory.alloc(slots * slotSize)
	x.bytes += int64(len(block))
	x.atDepth[depth]++
	return &segment{slots: raw.Words(block), depth: depth, block: block}
}

// install makes s the segment of every hash that starts as this one does.
func (x *index) install(hash uint32, s *segment) {
	entries := 1 << (x.depth - s.depth)
	first := int(hash>>(hashBits-s.depth)) * entries
	for i := range entries {
		x.directory[first+i] = s
	}
}

// drain moves the slots of a replaced segment to its successors, and frees it.
func (x *index) drain(old *segment) {
	for _, slot := range old.slots {
		if slot != 0 {
			x.segmentOf(slotHash(slot)).insert(slot)
		}
	}
	x.bytes -= int64(len(old.block))
	x.atDepth[old.depth]--
	x.memory.free(old.block)
}

func (x *index) resizeDirectory(depth uint) {
	directory := make([]*segment, 1<<depth)
	for i := range directory {
		directory[i] = x.segmentOf(uint32(i) << (hashBits - depth))
	}
	x.directory, x.depth = directory, depth
}

func (s *segment) mask() uint32 { return uint32(len(s.slots) - 1) }

func (s *segment) insert(slot uint64) {
	s.slots[s.probe(slotHash(slot), 0)] = slot
	s.count++
}

func (s *segment) position(slot uint64) uint32 { return s.probe(slotHash(slot), slot) }

// probe returns the first position that holds want, starting where hash does.
func (s *segment) probe(hash uint32, want uint64) uint32 {
	i := hash & s.mask()
	for s.slots[i] != want {
		i = (i + 1) & s.mask()
	}
	return i
}

// remove shifts later slots back over the gap, so that no tombstones build up.
func (s *segment) remove(slot uint64) {
	gap, mask := s.position(slot), s.mask()
	for i := (gap + 1) & mask; s.slots[i] != 0; i = (i + 1) & mask {
		if displacement := (i - slotHash(s.slots[i])) & mask; displacement >= (i-gap)&mask {
			s.slots[gap], gap = s.slots[i], i
		}
	}
	s.slots[gap] = 0
	s.count--
}
