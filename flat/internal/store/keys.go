package store

// Keys yields copies of the table's keys, each valid until the next, and holds
// no lock meanwhile. It goes through ranges of hashes, which no growth or
// compaction changes; so it yields no key twice, and misses none that stays.
func (t *Table) Keys(yield func(key []byte) bool) {
	var b keyBatch
	for i := range t.shards {
		for next := uint64(0); next < 1<<hashBits; {
			next = b.load(&t.shards[i], uint32(next))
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
	keys []byte // end to end
	ends []int
}

// load copies the keys whose hashes lie between from and the end of its segment,
// and returns that end.
func (b *keyBatch) load(s *Shard, from uint32) (end uint64) {
	b.keys, b.ends = b.keys[:0], b.ends[:0]
	s.Data.RLock()
	defer s.Data.RUnlock()
	if s.index.count == 0 {
		return 1 << hashBits
	}
	segment := s.index.segmentOf(from)
	for i := range segment.tags {
		// After a merge, the segment also has keys that have had their turn.
		if segment.inUse(i) && s.format.rowHash(segment.row(i)) >= from {
			b.keys = append(b.keys, s.Key(Entry{segment: segment, row: i})...)
			b.ends = append(b.ends, len(b.keys))
		}
	}
	return segment.end(from)
}
