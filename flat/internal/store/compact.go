package store

import (
	"encoding/binary"

	"github.com/gctriage/gctriage/flat/internal/raw"
)

const (
	// A sweep empties the chunks of which more than one byte in victimShare is
	// dead. The rest keep a dead byte for four live ones at most, which is
	// below any shard's allowance.
	victimShare = 5

	// A write that kills n bytes pays for passing baseEffort + effort*n of rows
	// and moved bodies, so that a sweep ends long before the next is due.
	baseEffort = 2 << 10
	effort     = 8

	// batchSize is how many bodies are fetched together.
	batchSize = 32
	// bodyPrefetch is how much of each. The processor reads the rest ahead itself.
	bodyPrefetch = 256
)

// A sweep is one pass through a shard's index, spread over many writes, that
// moves the live bodies out of chunks with many dead ones. It goes by the index
// rather than by the log, so it reads rows in order and never searches for one;
// and it leaves the bodies in that order for the next sweep.
type sweep struct {
	running bool
	// Hashes below from are done, and so are the first rows of its segment,
	// unless that has been replaced.
	from    uint32
	segment *segment
	rows    int
}

// compact does one write's share of a sweep, if one is due.
func (s *Shard) compact(killed int) {
	if !s.sweep.running {
		if s.log.dead <= s.allowance() {
			return
		}
		s.sweep.running = true
		s.log.beginSweep()
	}
	for budget := baseEffort + effort*killed; budget > 0 && s.sweep.running; {
		budget -= s.advance(budget)
	}
}

// allowance returns the dead bytes at which a sweep begins. Where bodies are the
// smaller part of their records, more of them can wait, and fewer need moving.
func (s *Shard) allowance() int64 {
	rows := int64(s.index.count) * int64(s.format.rowSize)
	usual := max(s.log.live*2/3, (s.log.live+rows)/3)
	// Shards get from two to four thirds of that. With equal shares they would
	// fill up together, and all hold their old and new chunks at once.
	return max(usual*int64(Shards+s.number)/(Shards*3/2), int64(s.log.memory.minBlock))
}

// advance sweeps the next rows of one segment, and returns the bytes that it
// passed and moved.
func (s *Shard) advance(budget int) (spent int) {
	w, l := &s.sweep, &s.log
	segment := s.index.segmentOf(w.from)
	if segment != w.segment {
		w.segment, w.rows = segment, 0
	}
	var rows [batchSize]int
	count, i := 0, w.rows
	for ; i < len(segment.tags) && count < batchSize && spent < budget; i++ {
		// An unused row has the ref 0. Which rows move is too irregular for a branch.
		r := ref(binary.LittleEndian.Uint64(segment.row(i)))
		moves := l.judge(l.chunkOf(r))
		rows[count] = i
		count += moves
		spent += segment.rowSize + moves*r.size()
	}
	var bodies [batchSize][]byte
	for n, i := range rows[:count] {
		bodies[n] = l.body(s.format.rowRef(segment.row(i)))
		raw.Prefetch(bodies[n][:min(len(bodies[n]), bodyPrefetch)])
	}
	for n, i := range rows[:count] {
		row := segment.row(i)
		moved, body := l.reserve(len(bodies[n]))
		copy(body, bodies[n])
		l.release(s.format.rowRef(row))
		s.format.setRef(row, moved)
	}

	// The next write goes on with these.
	rest := segment.rows[i*segment.rowSize:]
	raw.Prefetch(rest[:min(len(rest), baseEffort/2)])
	if w.rows = i; i == len(segment.tags) {
		end := segment.end(w.from)
		*w = sweep{running: end < 1<<hashBits, from: uint32(end)}
	}
	return spent
}

func (l *log) beginSweep() {
	l.sweeps++
	if l.active != 0 {
		// The dead bytes may all be here.
		l.chunks[l.active].used = l.used
		if l.judge(l.active) != 0 {
			l.seal()
		}
	}
}

// judge returns 1 if the present sweep empties a chunk, and otherwise 0. That is
// decided when the sweep first meets it, as moving some of its bodies frees nothing.
func (l *log) judge(number int32) int {
	c := &l.chunks[number]
	if c.judged != l.sweeps {
		c.judged, c.victim = l.sweeps, 0
		if c.dead*victimShare > c.used {
			c.victim = 1
		}
	}
	return int(c.victim)
}
