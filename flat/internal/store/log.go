package store

import (
	"encoding/binary"
	"math/bits"
)

// A ref locates a body: from the top, its chunk's number, its offset there, and
// its size. A large body fills its chunk, and has size 0. No chunk has number 0,
// so the ref 0 can stand for an empty body.
type ref uint64

const sizeBits = 24

func (r ref) size() int { return int(r & (1<<sizeBits - 1)) }

// In a shared chunk, a header precedes each body: the hash of its key, by which
// compaction finds its row, and varint(size << 1 | deadBit).
func headerSize(bodySize int) int { return hashSize + varintSize(bodySize<<1) }

// deadBit is a hint, which spares compaction a search of the index.
const deadBit = 1

// ranks is the number of classes into which chunks fall by their dead share.
const ranks = 16

// A log holds bodies in append-only chunks. It never reuses the bytes of a
// dead body: the live ones are copied out, and the chunk is let go.
type log struct {
	chunks    []chunk // by number
	chunkBits uint
	memory    *memory
	vacant    []int32 // numbers to use again

	// A chunk in use is the active one, which takes new bodies; the victim,
	// which compaction is emptying; that of one large body; or else ranked.
	active, victim int32
	ranked         [ranks][]int32
	// cursor is where compaction goes on in the victim.
	cursor int
	// unmarked are dead bodies whose headers do not say so yet. Marking each at
	// once would make its write wait for main memory a second time.
	unmarked      [16]ref
	unmarkedCount int

	live, dead int64 // in chunks that bodies share
	large      int64 // in chunks of one body
	held       int64 // in all chunks, used or not
}

type chunk struct {
	data       []byte
	used, dead int32
	// A ranked chunk is ranked[rank][place].
	rank, place int32
}

func (l *log) ref(number int32, offset, size int) ref {
	return (ref(number)<<(l.chunkBits&63)|ref(offset))<<sizeBits | ref(size)
}

func (l *log) chunkOf(r ref) int32 { return int32(r >> sizeBits >> (l.chunkBits & 63)) }

func (l *log) offsetOf(r ref) int { return int(r>>sizeBits) & (1<<(l.chunkBits&63) - 1) }

func (l *log) body(r ref) []byte {
	if r == 0 {
		return nil
	}
	data := l.chunks[l.chunkOf(r)].data
	if r.size() == 0 {
		return data
	}
	start := l.offsetOf(r)
	return data[start : start+r.size() : start+r.size()]
}

// next reads the header at an offset in a shared chunk, and returns the offset
// of the next one as well. The ref is 0 for a body that is marked dead.
func (l *log) next(number int32, offset int) (hash uint32, body ref, end int) {
	header := l.chunks[number].data[offset:]
	tagged, n := binary.Uvarint(header[hashSize:])
	start, size := offset+hashSize+n, int(tagged>>1)
	if body = l.ref(number, start, size); tagged&deadBit != 0 {
		body = 0
	}
	return binary.LittleEndian.Uint32(header), body, start + size
}

// reserve returns room for a body, which counts as live from now on.
func (l *log) reserve(hash uint32, size int) (ref, []byte) {
	if size == 0 {
		return 0, nil
	}
	// The bound limits both the unused end of a shared chunk and the most that
	// compaction copies at once.
	if size > 1<<(l.chunkBits&63)/8 {
		number := l.open(size)
		l.large += int64(size)
		return l.ref(number, 0, 0), l.chunks[number].data
	}
	total := headerSize(size) + size
	if l.active == 0 || int(l.chunks[l.active].used)+total > len(l.chunks[l.active].data) {
		l.seal()
		l.active = l.open(l.nextChunkSize(total))
	}
	c := &l.chunks[l.active]
	room := c.data[c.used:][:total:total]
	binary.LittleEndian.PutUint32(room, hash)
	binary.PutUvarint(room[hashSize:], uint64(size)<<1)
	c.used += int32(total)
	l.live += int64(total)
	return l.ref(l.active, int(c.used)-size, size), room[total-size:]
}

// prefetch starts to fetch the memory that the next bodies will be written to.
func (l *log) prefetch() {
	const ahead = 128
	if l.active != 0 {
		c := &l.chunks[l.active]
		touch(c.data[min(int(c.used)+ahead, len(c.data)-1)])
	}
}

// nextChunkSize keeps chunks in proportion to the log, so that a small table
// stays small.
func (l *log) nextChunkSize(needed int) int {
	size := min(max(l.live/16, int64(4*needed), int64(l.memory.minBlock)), 1<<l.chunkBits)
	return 1 << bits.Len64(uint64(size-1))
}

// release counts a body as dead, and returns the bytes that this leaves for
// compaction. The body must not be touched afterwards.
func (l *log) release(r ref) (size int) {
	if r == 0 {
		return 0
	}
	number := l.chunkOf(r)
	if r.size() == 0 {
		l.large -= int64(len(l.chunks[number].data))
		l.close(number)
		return 0
	}
	if number != l.victim {
		l.unmarked[l.unmarkedCount] = r
		if l.unmarkedCount++; l.unmarkedCount == len(l.unmarked) {
			l.markDead()
		}
	}
	size = headerSize(r.size()) + r.size()
	c := &l.chunks[number]
	c.dead += int32(size)
	l.live -= int64(size)
	l.dead += int64(size)
	switch {
	case number == l.active:
	case number == l.victim:
		if c.dead == c.used {
			l.victim = 0
			l.close(number)
		}
	case c.dead*ranks >= (c.rank+1)*c.used:
		l.unrank(number)
		l.rank(number)
	}
	return size
}

// markDead writes to many headers in one loop, where the cache misses overlap.
func (l *log) markDead() {
	for _, r := range l.unmarked[:l.unmarkedCount] {
		l.chunks[l.chunkOf(r)].data[l.offsetOf(r)-headerSize(r.size())+hashSize] |= deadBit
	}
	l.unmarkedCount = 0
}

// seal ends the filling of the active chunk.
func (l *log) seal() {
	if l.active != 0 {
		l.rank(l.active)
		l.active = 0
	}
}

// rank files a chunk by its dead share, or closes it if nothing in it lives.
func (l *log) rank(number int32) {
	c := &l.chunks[number]
	if c.dead == c.used {
		l.close(number)
		return
	}
	c.rank = c.dead * ranks / c.used
	c.place = int32(len(l.ranked[c.rank]))
	l.ranked[c.rank] = append(l.ranked[c.rank], number)
}

func (l *log) unrank(number int32) {
	c := &l.chunks[number]
	peers := l.ranked[c.rank]
	last := peers[len(peers)-1]
	peers[c.place] = last
	l.chunks[last].place = c.place
	l.ranked[c.rank] = peers[:len(peers)-1]
}

func (l *log) open(size int) int32 {
	var number int32
	if n := len(l.vacant); n > 0 {
		number, l.vacant = l.vacant[n-1], l.vacant[:n-1]
	} else {
		if l.chunks == nil {
			l.chunks = make([]chunk, 1, 2)
		}
		if len(l.chunks) == 1<<(64-sizeBits-l.chunkBits) {
			panic(errFull)
		}
		number = int32(len(l.chunks))
		l.chunks = append(l.chunks, chunk{})
	}
	l.chunks[number].data = l.memory.alloc(size)
	l.held += int64(size)
	return number
}

func (l *log) close(number int32) {
	// No ref to the chunk may outlive it.
	l.markDead()
	c := &l.chunks[number]
	l.dead -= int64(c.dead)
	l.held -= int64(len(c.data))
	l.memory.free(c.data)
	*c = chunk{}
	l.vacant = append(l.vacant, number)
}
