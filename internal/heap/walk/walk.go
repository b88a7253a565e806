package walk

import (
	"context"

	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/gotype"
	"github.com/gctriage/gctriage/internal/capture/process"
	"github.com/gctriage/gctriage/internal/heap/frozen"
)

// Roots are taken in this order, and an object belongs to the first rank that reaches it. A request
// in flight points into a cache for a moment; as an equal, it would make the cache belong to no one.
const (
	rankGlobals marks = iota + 1
	rankMain          // the main goroutine lasts as long as they do
	rankGoroutines
	rankTimers
	rankRuntime
	rankFinalizers // they point to every object that has one
)

type walker struct {
	Graph
	heap    *frozen.Heap
	program *goprog.Program
	shapes
	stepIDs map[Step]StepID
	statics []static // by address

	rank marks
	// known has the nodes to scan whose type is known. The others wait in unknown, since a pointer
	// that tells their type may yet be found.
	known, unknown queue
	// postponed are pointers that say nothing about who holds their object.
	postponed []uint64
	scheduler frozen.ID
	swiss     bool // whether maps are those of Go 1.24 and later
	// edgesLeft is how many more cross edges there is room for.
	edgesLeft int64
	lastEdge  edge
}

// Walk takes the heap over, and releases it. progress gets the share of the allocated objects
// that has been seen. More than mostEdges cross edges give frozen.ErrTooLarge.
func Walk(ctx context.Context, h *frozen.Heap, mostEdges int64, progress func(share float64)) (*Graph, error) {
	w := &walker{heap: h, program: h.Program, stepIDs: map[Step]StepID{{}: 0}, edgesLeft: mostEdges}
	w.index, w.Steps = h.Index, []Step{{}}
	w.swiss = w.program.FuncNamed("runtime.hashGrow") == nil
	w.initShapes()
	w.findStatics()
	stacks := w.newStacks()
	// After the heap's nodes come the statics, and then the other roots: seldom more than this.
	const usualRoots = 1 << 14
	w.Nodes = make([]Node, int(h.IDs)+len(w.statics), int(h.IDs)+len(w.statics)+usualRoots)
	w.Order = make([]frozen.ID, 0, h.Objects+int64(cap(w.Nodes))-int64(h.IDs))
	w.claimRuntimeObjects()
	w.markPools()

	for i, addRoots := range []func(){
		func() { w.addGlobals(false) },
		func() { w.addStacks(stacks, true) },
		func() { w.addStacks(stacks, false) },
		w.addTimers,
		w.addRuntime,
		w.addFinalizers,
	} {
		w.rank = rankGlobals + marks(i)
		addRoots()
		if err := w.drain(ctx, progress); err != nil {
			return nil, err
		}
	}
	w.findOrigins()
	g := w.Graph
	g.Guessed = h.Guessed
	g.index = h.Release()
	return &g, nil
}

// drain scans until nothing new is reached.
func (w *walker) drain(ctx context.Context, progress func(float64)) error {
	for count := 1; ; count++ {
		id, ok := w.known.pop()
		if !ok {
			id, ok = w.unknown.pop()
		}
		switch {
		case w.edgesLeft < 0:
			return frozen.ErrTooLarge
		case !ok:
			return nil
		case w.Nodes[id].marks&queued != 0:
			w.scan(id)
		}
		if count%(1<<17) == 0 {
			if progress(float64(len(w.Order)) / float64(cap(w.Order))); ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
}

// An object is a node's memory.
type object struct {
	// span is nil for a static.
	span *frozen.Span
	// memory is that of its whole span or section. It is empty if that holds no pointers.
	memory process.Range
	// base and size leave out the allocator's header.
	base, size uint64
}

func (w *walker) objectOf(id frozen.ID) object {
	if s := w.index.SpanOf(id); s != nil {
		return inSpan(s, id)
	}
	s := &w.statics[id-w.index.IDs]
	return object{memory: s.section.Range, base: s.Start, size: s.Size()}
}

func inSpan(s *frozen.Span, id frozen.ID) object {
	return object{s, s.Range, s.Base(id) + s.Header, s.ObjectSize - s.Header}
}

// A pointer is one, with the words around it: an interface's type, or a slice's length and capacity.
type pointer struct {
	memory *process.Range
	at     uint64
	// first and end bound the words that belong with it.
	first, end uint64
}

func (p pointer) word(offset uint64) uint64 {
	if at := p.at + offset; p.first <= at && at < p.end {
		return p.memory.Word(at)
	}
	return 0
}

func (p pointer) before() uint64 { return p.word(^uint64(7)) }

// scan follows a node's pointers. It does so again if the node's type becomes known later.
func (w *walker) scan(id frozen.ID) {
	n, o := &w.Nodes[id], w.objectOf(id)
	again := n.marks&scanned != 0
	n.marks = n.marks&^queued | scanned
	sh := w.settle(n, o)
	visit := func(at uint64) {
		if o.memory.Word(at) != 0 {
			w.follow(id, pointer{&o.memory, at, o.base, o.base + o.size}, w.slotAt(sh, at-o.base), again)
		}
	}
	if o.span == nil {
		w.statics[id-w.index.IDs].pointers(visit)
		return
	}
	read := w.heap.Pointers(o.span, o.base-o.span.Header, visit)
	n.scanned = uint8((255*read + o.span.ObjectSize/2) / o.span.ObjectSize)
	w.inspect(id, o, sh)
}

// follow records one pointer, which is in slot s of the node from.
func (w *walker) follow(from frozen.ID, p pointer, s *slot, again bool) {
	addr := p.word(0)
	var o object
	span, id := w.index.Find(addr)
	if span != nil {
		o = inSpan(span, id)
	} else if id = w.staticAt(addr); id != 0 {
		o = w.objectOf(id)
	} else {
		return
	}
	n := &w.Nodes[id]
	switch {
	case id == from || n.marks&claimed != 0:
		return
	case s.postponed:
		w.postponed = append(w.postponed, addr)
		return
	}
	sh, step := w.shapeOfTarget(p, s, o)
	if w.all[n.Shape].role == poolPart && s.role != poolPart {
		step = w.Steps[step].Before // the pool's old and new items are one holder
	}
	better := sh != nil && sh.beats(w.all[n.Shape])
	if better {
		n.Shape = sh.id
	}
	if again && n.Parent == from && (better || w.Steps[n.Step].Name == "") {
		n.Step = step
	} else if !again && span != nil {
		w.noteUse(n, p, sh, o)
	}
	switch {
	case n.marks&rankMask == 0:
		if w.Pointers++; span != nil && !span.Allocated(id) {
			w.Dangling++
		}
		w.reach(id, from, step)
		if o.memory.Data == nil {
			w.inspect(id, o, sh)
		} else {
			w.enqueue(id)
		}
		return
	case better && o.memory.Data != nil && (n.marks&queued != 0 || sh.fit > partly):
		w.enqueue(id)
	}
	if e := (edge{from, id}); !again && n.marks&rankMask == w.rank && n.Parent != from && e != w.lastEdge {
		w.addEdge(e)
	}
}

func (w *walker) reach(id, from frozen.ID, step StepID) {
	n := &w.Nodes[id]
	n.Parent, n.Step, n.marks = from, step, n.marks|w.rank
	w.Order = append(w.Order, id)
}

func (w *walker) enqueue(id frozen.ID) {
	n := &w.Nodes[id]
	if n.marks |= queued; w.all[n.Shape].fit > partly {
		w.known.push(id)
	} else {
		w.unknown.push(id)
	}
}

const blockLength = 1 << 14

func (w *walker) addEdge(e edge) {
	if w.edgesLeft--; w.edgesLeft < 0 {
		return
	}
	if len(w.cross) == 0 || len(w.cross[len(w.cross)-1]) == blockLength {
		w.cross = append(w.cross, make([]edge, 0, blockLength))
	}
	last := &w.cross[len(w.cross)-1]
	*last, w.lastEdge = append(*last, e), e
}

// step gives the ID of a way that goes on from before.
func (w *walker) step(before StepID, name string, t *gotype.Type) StepID {
	s := Step{Before: before, Name: name}
	if t != nil {
		s.Type = t.Name
	}
	return w.intern(s)
}

func (w *walker) intern(s Step) StepID {
	id, ok := w.stepIDs[s]
	if !ok {
		id = StepID(len(w.Steps))
		w.Steps, w.stepIDs[s] = append(w.Steps, s), id
	}
	return id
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

func (q *queue) pop() (id frozen.ID, ok bool) {
	if q.next == blockLength {
		q.blocks[0], q.blocks, q.next = nil, q.blocks[1:], 0
	}
	if len(q.blocks) == 0 || q.next == len(q.blocks[0]) {
		return 0, false
	}
	q.next++
	return q.blocks[0][q.next-1], true
}
