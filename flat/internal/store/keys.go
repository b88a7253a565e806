package store

// batchSlots is how many slots' worth of keys are copied under one lock.
const batchSlots = 512

// Keys yields copies of the table's keys, each valid until the next, and holds
// no lock meanwhile. It goes through ranges of hashes, which no growth or
// compaction changes; so it yields no key twice, and misses none that stays.
func (t *Table) Keys(yield func(key []byte) bool) {
	var b keyBatch
	for i := range t.shards {
		for next := uint32(0); next < 1<<hashBits; {
			next = b.load(&t.shards[i], next)
			start := 0
			for _, end := range b.ends {
				if !yield(b.keys[start:end]) {
					return
				}
				start = end
			}
		}
	}
}

type keyBatch struct {
	slots []uint64
	keys  []byte // end to end
	ends  []int
}

// load copies the keys whose hashes lie in a range that starts at from, and
// returns the end of that range.
func (b *keyBatch) load(s *Shard, from uint32) (to uint32) {
	b.slots, b.keys, b.ends = b.slots[:0], b.keys[:0], b.ends[:0]
	s.Data.RLock()
	defer s.Data.RUnlock()
	if s.index.count == 0 {
		return 1 << hashBits
	}
	segment := s.index.segmentOf(from)
	width := uint32(1) << (hashBits - segment.depth) / uint32(max(len(segment.slots)/batchSlots, 1))
	to = from - from%width + width
	for _, slot := range segment.slots {
		if slotHash(slot)-from < to-from && slot != 0 {
			b.slots = append(b.slots, slot)
		}
	}
	// In a loop of their own, the records' cache misses overlap.
	for _, slot := range b.slots {
		b.keys = append(b.keys, s.Key(Entry{slot: slot})...)
		b.ends = append(b.ends, len(b.keys))
	}
	return to
}
