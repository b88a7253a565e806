package store

import "math/bits"

// A ref locates a body: from the top, its chunk's number, its offset there, and
// its size. A large body fills its chunk, and has size 0. No chunk has number 0,
// so the ref 0 can stand for an empty body.
type ref uint64

const sizeBits = 24

func (r ref) size() int { return int(r & (1<<sizeBits - 1)) }

// A log holds bodies in append-only chunks. It never reuses the bytes of a
// dead body: the live ones are copied out, and the chunk is let go.
type log struct {
	live, dead int64 // in chunks that bodies share
	// The active chunk takes new bodies, after the bytes that are used.
	active, used int32

	room      []byte  // the active chunk's data
	chunks    []chunk // by number
	chunkBits uint
	memory    *memory
	vacant    []int32 // numbers to use again
	large     int64   // bytes in chunks of one body
	held      int64   // bytes in all chunks, used or not
	sweeps    uint32  // how many have begun
	tookSpare bool    // whether to make another after unlocking
}

type chunk struct {
	data []byte
	// The log counts the used bytes of its active chunk itself.
	used, dead int32
	// judged is the sweep for which victim holds.
	judged uint32
	victim uint8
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

// reserve returns room for a body, which counts as live from now on.
func (l *log) reserve(size int) (ref, []byte) {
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
	if int(l.used)+size > len(l.room) {
		l.seal()
		l.active = l.open(l.nextChunkSize(size))
		l.room = l.chunks[l.active].data
	}
	start := int(l.used)
	l.used += int32(size)
	l.live += int64(size)
	return l.ref(l.active, start, size), l.room[start : start+size : start+size]
}

// prefetch starts to fetch the memory that the next bodies will be written to.
// It writes a zero over a zero: reading a fresh page first would fault it twice.
func (l *log) prefetch() {
	const ahead = 128
	if i := int(l.used) + ahead; i < len(l.room) {
		l.room[i] = 0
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
	size = r.size()
	c := &l.chunks[number]
	c.dead += int32(size)
	l.live -= int64(size)
	l.dead += int64(size)
	if c.dead == c.used && number != l.active {
		l.close(number)
	}
	return size
}

// seal ends the filling of the active chunk.
func (l *log) seal() {
	if l.active == 0 {
		return
	}
	c := &l.chunks[l.active]
	if c.used = l.used; c.dead == c.used {
		l.close(l.active)
	}
	l.active, l.used, l.room = 0, 0, nil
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
	l.chunks[number] = chunk{data: l.alloc(size), judged: l.sweeps}
	l.held += int64(size)
	return number
}

func (l *log) alloc(size int) []byte {
	if size == 1<<heapChunkBits && !l.memory.offHeap {
		l.tookSpare = true
		if block := spare.Swap(nil); block != nil {
			return block[:]
		}
	}
	return l.memory.alloc(size)
}

func (l *log) close(number int32) {
	c := &l.chunks[number]
	l.dead -= int64(c.dead)
	l.held -= int64(len(c.data))
	l.memory.free(c.data)
	*c = chunk{}
	l.vacant = append(l.vacant, number)
}
