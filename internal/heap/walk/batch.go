package walk

import "github.com/gctriage/gctriage/internal/heap/frozen"

// BatchLength is how many nodes or pointers are fetched together. Nearly every one misses the
// processor's caches, and a tight loop lets the misses overlap.
const BatchLength = 64

// drain scans until nothing new is reached.
func (w *walker) drain() {
	for w.err == nil {
		batch := w.known.pop()
		if len(batch) == 0 {
			batch = w.unknown.pop()
		}
		if len(batch) == 0 {
			return
		}
		w.Fetch(batch)
		for _, id := range batch {
			o := w.objectOf(id)
			w.fetched += o.memory.Word(o.base) + o.memory.Word(o.memory.End()-8)
		}
		for _, id := range batch {
			if w.Nodes[id].marks&queued != 0 {
				w.scan(id)
			}
		}
		w.flush()
		if w.batches++; w.batches%(1<<13) == 0 && w.err == nil {
			w.report()
		}
	}
}

// A found pointer waits for its batch to fill.
type found struct {
	pointer
	from  frozen.ID
	slot  *slot
	again bool
}

func (w *walker) flush() {
	var targets [BatchLength]frozen.ID
	for i := range w.found {
		_, targets[i] = w.index.Find(w.found[i].word(0))
	}
	w.Fetch(targets[:len(w.found)])
	for i := range w.found {
		f := &w.found[i]
		w.follow(f.from, f.pointer, f.slot, f.again)
	}
	w.found = w.found[:0]
}

// A queue is first in, first out, so that the way to each object is a short one.
type queue struct {
	blocks [][]frozen.ID
	next   int // in the first block
}

func (q *queue) push(id frozen.ID) {
	if len(q.blocks) == 0 || len(q.blocks[len(q.blocks)-1]) == blockLength {
		q.blocks = append(q.blocks, make([]frozen.ID, 0, blockLength))
	}
	last := &q.blocks[len(q.blocks)-1]
	*last = append(*last, id)
}

// pop gives a batch, which is empty if the queue is.
func (q *queue) pop() []frozen.ID {
	if q.next == blockLength {
		q.blocks[0], q.blocks, q.next = nil, q.blocks[1:], 0
	}
	if len(q.blocks) == 0 {
		return nil
	}
	batch := q.blocks[0][q.next:min(q.next+BatchLength, len(q.blocks[0]))]
	q.next += len(batch)
	return batch
}
