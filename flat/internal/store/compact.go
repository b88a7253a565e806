package store

const (
	// Compaction runs while a shard has a dead byte for every livePerDead live
	// ones. Some chunk is then at least of minVictimRank.
	livePerDead   = 2
	minVictimRank = ranks / (livePerDead + 1)

	// A write that kills n bytes pays for looking at baseEffort + effort*n.
	// At minVictimRank that frees more than the write cost, even a delete,
	// which lowers the allowance as well.
	baseEffort = 4 << 10
	effort     = 8
)

// compact does one write's share of moving live records out of dead chunks.
func (s *Shard) compact(killed int) {
	l := &s.log
	if l.isLarge(killed) {
		return
	}
	for budget := baseEffort + effort*killed; budget > 0; {
		if l.victim == 0 && !l.chooseVictim() {
			return
		}
		budget -= s.evacuate(budget)
	}
}

// chooseVictim picks the chunk with the largest dead share, if the log has
// enough dead bytes to be worth the copying.
func (l *log) chooseVictim() bool {
	for l.dead > max(l.live/livePerDead, int64(l.memory.minBlock)) {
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

// evacuate moves the live records among the victim's next budget bytes, and
// returns how many bytes it passed. Moving the last one closes the victim.
func (s *Shard) evacuate(budget int) (passed int) {
	l := &s.log
	for l.victim != 0 && passed < budget {
		from := address(l.victim)<<l.chunkBits | address(l.cursor)
		record := l.at(from)
		key, value, size := recordBounds(record)
		l.cursor += size
		passed += size
		if record[0]&deadBit != 0 {
			continue
		}
		hash := indexHash(hashKey(s.seed, record[key:value]))
		to, room := l.reserve(size)
		copy(room, record)
		s.index.replace(makeSlot(hash, from), makeSlot(hash, to))
		l.release(from, size)
	}
	return passed
}
