package store

import "math/bits"

// An address is a chunk's number above an offset in that chunk. No chunk has
// number 0, so no address is 0.
type address uint64

// ranks is the number of classes into which chunks fall by their dead share.
const ranks = 16

// A log holds records in append-only chunks. It never reuses the bytes of a
// dead record: the live ones are copied out, and the chunk is let go.
type log struct {
	chunks    []chunk // by number
	chunkBits uint
	memory    *memory
	vacant    []int32 // numbers to use again

	// A chunk in use is the active one, which takes new records; the victim,
	// which compaction is emptying; that of one large record; or else ranked.
	active, victim int32
	ranked         [ranks][]int32
	// cursor is where compaction goes on in the victim.
	cursor int

	live, dead int64 // in chunks that records share
	large      int64 // in chunks of one record
	held       int64 // in all chunks, used or not
}

type chunk struct {
	data       []byte
	used, dead int32
	// A ranked chunk is ranked[rank][place].
	rank, place int32
}

func (l *log) at(a address) []byte {
	shift := l.chunkBits & 63
	return l.chunks[a>>shift].data[a&(1<<shift-1):]
}

// isLarge says whether a record gets a chunk of its own. The bound limits both
// the unused end of a shared chunk and the most that compaction copies at once.
func (l *log) isLarge(size int) bool { return size > 1<<l.chunkBits/8 }

// reserve returns room for a record, which counts as live from now on.
func (l *log) reserve(size int) (address, []byte) {
	if l.isLarge(size) {
		number := l.open(size)
		l.large += int64(size)
		return address(number) << l.chunkBits, l.chunks[number].data
	}
	if l.active == 0 || int(l.chunks[l.active].used)+size > len(l.chunks[l.active].data) {
		l.seal()
		l.active = l.open(l.nextChunkSize(size))
	}
	c := &l.chunks[l.active]
	start, end := int(c.used), int(c.used)+size
	c.used = int32(end)
	l.live += int64(size)
	return address(l.active)<<l.chunkBits | address(start), c.data[start:end:end]
}

// nextChunkSize keeps chunks in proportion to the log, so that a small table
// stays small.
func (l *log) nextChunkSize(recordSize int) int {
	size := min(max(l.live/16, int64(4*recordSize), int64(l.memory.minBlock)), 1<<l.chunkBits)
	return 1 << bits.Len64(uint64(size-1))
}

// release marks a record dead. Its bytes must not be touched afterwards.
func (l *log) release(a address, size int) {
	number := int32(a >> l.chunkBits)
	if l.isLarge(size) {
		l.large -= int64(size)
		l.close(number)
		return
	}
	l.at(a)[0] |= deadBit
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
		if len(l.chunks) == 1<<(addressBits-l.chunkBits) {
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
	c := &l.chunks[number]
	l.dead -= int64(c.dead)
	l.held -= int64(len(c.data))
	l.memory.free(c.data)
	*c = chunk{}
	l.vacant = append(l.vacant, number)
}
