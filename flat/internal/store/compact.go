package store

const (
	// Compaction runs only if a shard's log has a dead byte for every
	// livePerDead live ones. Some chunk is then at least of minVictimRank.
	livePerDead   = 2
	minVictimRank = ranks / (livePerDead + 1)

	// A write that kills n bytes pays for looking at baseEffort + effort*n.
	// At minVictimRank that frees more than the write cost, even a delete,
	// which lowers the allowance as well.
	baseEffort = 4 << 10
	effort     = 8

	// batchSize is how many bodies are looked up together.
	batchSize = 64
)

// compact does one write's share of moving live bodies out of dead chunks.
func (s *Shard) compact(killed int) {
	l := &s.log
	for budget := baseEffort + effort*killed; budget > 0 && (l.victim != 0 || l.chooseVictim(s.allowance())); {
		budget -= s.evacuate(budget)
	}
}

// allowance returns the dead bytes that the log may have. Where bodies are the
// smaller part of their records, more of them can wait, and fewer need moving.
func (s *Shard) allowance() int64 {
	rows := int64(s.index.count) * int64(s.format.rowSize)
	return max(s.log.live/livePerDead, (s.log.live+rows)/(livePerDead+1), int64(s.log.memory.minBlock))
}

// chooseVictim picks the chunk with the largest dead share, if the log has
// enough dead bytes to be worth the copying.
func (l *log) chooseVictim(allowance int64) bool {
	for l.dead > allowance {
		for rank := ranks - 1; rank >= minVictimRank; rank-- {
			if peers := l.ranked[rank]; len(peers) > 0 {
				l.victim, l.cursor = peers[0], 0
				l.unrank(l.victim)
				return true
			}
		}
		if l.active == 0 {
			break
		}
		// The dead bytes are in the active chunk.
		l.seal()
	}
	return false
}

// evacuate moves those of the victim's next bodies to which a row still refers,
// and returns how many bytes it passed. Moving the last one closes the victim.
func (s *Shard) evacuate(budget int) (passed int) {
	l := &s.log
	var hashes [batchSize]uint32
	var refs [batchSize]ref
	count, start := 0, l.cursor
	for used := int(l.chunks[l.victim].used); count < batchSize && l.cursor < min(used, start+budget); {
		if hashes[count], refs[count], l.cursor = l.next(l.victim, l.cursor); refs[count] != 0 {
			count++
		}
	}
	s.prefetch(hashes[:count])

	for i := 0; i < count && l.victim != 0; i++ {
		if row := s.owner(hashes[i], refs[i]); row != nil {
			old := l.body(refs[i])
			moved, body := l.reserve(hashes[i], len(old))
			copy(body, old)
			s.format.setRef(row, moved)
			l.release(refs[i])
		}
	}
	return l.cursor - start
}

// prefetch reads the likeliest row of each hash. Nothing waits for these reads,
// so their cache misses overlap, where searching would take them one by one.
func (s *Shard) prefetch(hashes []uint32) {
	var rows [batchSize]*byte
	for i, hash := range hashes {
		segment := s.index.segmentOf(hash)
		start := groupOf(segment.home(hash))
		rows[i] = &segment.row(start + segment.group(start).matching(tagOf(hash)).first()%groupSize)[0]
	}
	for _, row := range rows[:len(hashes)] {
		touch(*row)
	}
}

// owner returns the row that refers to a body, or nil if the body is dead.
func (s *Shard) owner(hash uint32, body ref) []byte {
	segment := s.index.segmentOf(hash)
	for start := groupOf(segment.home(hash)); ; start = segment.after(start) {
		tags := segment.group(start)
		for set := tags.matching(tagOf(hash)); set != 0; set = set.rest() {
			if row := segment.row(start + set.first()); s.format.rowRef(row) == body {
				return row
			}
		}
		if tags.matching(emptyTag) != 0 {
			return nil
		}
	}
}
