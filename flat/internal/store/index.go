package store

import "sync/atomic"

const (
	hashBits = 32
	maxDepth = 24

	// A segment's size bounds the work of one rebuild.
	maxSegmentBytes = 256 << 10
	maxSegmentRows  = 8192

	// A segment is built this full, and rebuilt when seven eighths of its rows
	// are taken or it falls to minPercent. Rows are wide, so it grows in small
	// steps rather than by doubling.
	builtPercent = 70
	minPercent   = 45
)

// An index is an extendible hash table: the top bits of a hash choose a segment.
// It grows and shrinks a segment at a time.
type index struct {
	directory directory                 // 1<<depth entries; nil before the first insert
	shared    atomic.Pointer[directory] // the same, for use without a lock
	depth     uint
	format    *format
	memory    *memory
	count     int
	bytes     int64
	// atDepth counts the segments whose hashes share that many top bits.
	atDepth [maxDepth + 1]int32
}

// A directory's entries are atomic only for the sake of prefetch.
type directory []atomic.Pointer[segment]

func prefix(hash uint32, depth uint) int { return int(uint64(hash) << (depth & 63) >> hashBits) }

// sibling returns a hash that first differs from this one at depth.
func sibling(hash uint32, depth uint) uint32 { return hash ^ 1<<(hashBits-depth) }

func (x *index) segmentOf(hash uint32) *segment { return x.directory[prefix(hash, x.depth)].Load() }

// prefetch starts to fetch what a search for hash will read, so that the wait
// for main memory overlaps that for the locks. It needs no lock: a segment never
// moves, and prefetching one that has been replaced does no harm.
func (x *index) prefetch(hash uint32) {
	if d := x.shared.Load(); d != nil {
		(*d)[uint64(hash)*uint64(len(*d))>>hashBits].Load().prefetch(hash)
	}
}

// reset drops every segment, but leaves them to the caller to free.
func (x *index) reset() {
	x.shared.Store(nil)
	x.directory, x.depth, x.count, x.bytes = nil, 0, 0, 0
	clear(x.atDepth[:])
}

// insert returns a row for a key that is absent. It holds stale bytes.
func (x *index) insert(hash uint32) []byte {
	if x.directory == nil {
		d := make(directory, 1)
		d[0].Store(x.newSegment(0, 0))
		x.setDirectory(d, 0)
	}
	s := x.segmentOf(hash)
	if s.spare <= 0 {
		if rowsFor(s.count) > x.format.maxRows {
			x.split(hash, s)
		} else {
			x.rebuild(hash, s.depth, s)
		}
		s = x.segmentOf(hash)
	}
	x.count++
	return s.row(s.claim(hash))
}

func (x *index) remove(hash uint32, s *segment, i int) {
	s.vacate(i)
	x.count--
	for s.depth > 0 && s.count <= x.format.maxRows/4 {
		other := x.segmentOf(sibling(hash, s.depth))
		if other.depth != s.depth || s.count+other.count > x.format.maxRows/2 {
			break
		}
		s = x.rebuild(hash, s.depth-1, s, other)
	}
	if s.count*100 < len(s.tags)*minPercent && x.blockSize(s.count)*3 <= len(s.block())*2 {
		x.rebuild(hash, s.depth, s)
	}
	for x.depth > 0 && x.atDepth[x.depth] == 0 {
		x.resizeDirectory(x.depth - 1)
	}
}

// rebuild moves the rows of old segments into one of a fitting size.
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
	depth, staying := old.depth+1, 0
	if depth > x.depth {
		x.resizeDirectory(depth)
	}
	for i := range old.tags {
		if old.inUse(i) && prefix(x.format.rowHash(old.row(i)), depth) == prefix(hash, depth) {
			staying++
		}
	}
	x.install(hash, x.newSegment(depth, staying))
	x.install(sibling(hash, depth), x.newSegment(depth, old.count-staying))
	x.drain(old)
}

// rowsFor returns the size of a segment for count rows, with at least one to spare.
func rowsFor(count int) int { return (count*100/builtPercent/groupSize + 1) * groupSize }

func (x *index) blockSize(count int) int {
	return x.memory.roundUp(rowsFor(count+1) * (x.format.rowSize + 1))
}

func (x *index) newSegment(depth uint, count int) *segment {
	block := x.memory.alloc(x.blockSize(count))
	x.bytes += int64(len(block))
	x.atDepth[depth]++
	return newSegment(block, x.format.rowSize, depth)
}

// install makes s the segment of every hash that starts as this one does.
func (x *index) install(hash uint32, s *segment) {
	entries := 1 << (x.depth - s.depth)
	first := prefix(hash, s.depth) * entries
	for i := range entries {
		x.directory[first+i].Store(s)
	}
}

// drain moves the rows of a replaced segment to its successors, and frees it.
func (x *index) drain(old *segment) {
	for i := range old.tags {
		if old.inUse(i) {
			row := old.row(i)
			hash := x.format.rowHash(row)
			s := x.segmentOf(hash)
			copy(s.row(s.claim(hash)), row)
		}
	}
	x.bytes -= int64(len(old.block()))
	x.atDepth[old.depth]--
	x.memory.free(old.block())
}

func (x *index) resizeDirectory(depth uint) {
	d := make(directory, 1<<depth)
	for i := range d {
		d[i].Store(x.segmentOf(uint32(i) << (hashBits - depth)))
	}
	x.setDirectory(d, depth)
}

func (x *index) setDirectory(d directory, depth uint) {
	x.directory, x.depth = d, depth
	x.shared.Store(&d)
}
