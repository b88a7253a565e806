package walk

import (
	"context"

	"github.com/gctriage/gctriage/internal/heap/dominator"

	"github.com/gctriage/gctriage/internal/sys/hugepage"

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
	rankLeftovers
	rankFinalizers
)

type walker struct {
	Graph
	heap    *frozen.Heap
	program *goprog.Program
	shapes
	inference
	stepIDs map[Step]StepID
	statics []static // by address

	rank marks
	// known has the nodes to scan whose type is known. The others wait in unknown, since a pointer
	// that tells their type may yet be found.
	known, unknown queue
	found          []found
	// postponed are pointers that say nothing about who holds their object.
	postponed []uint64
	scheduler frozen.ID
	// windows has the part in use of each array that waits to be scanned, and has only one slice.
	windows map[frozen.ID]goprog.Extent
	swiss   bool // whether maps are those of Go 1.24 and later
	// edgesLeft is how many more cross edges there is room for.
	edgesLeft int64
	// report tells the progress now and then, and may set err, which ends the walk.
	report   func()
	batches  int
	err      error
	lastEdge dominator.Edge
}

// Walk takes the heap over, and releases it. progress gets the share of the allocated objects
// that has been seen. More than mostEdges cross edges give frozen.ErrTooLarge.
func Walk(ctx context.Context, h *frozen.Heap, mostEdges int64, progress func(share float64)) (*Graph, error) {
	w := &walker{heap: h, program: h.Program, stepIDs: map[Step]StepID{{}: 0}, edgesLeft: mostEdges}
	w.report = func() { progress(float64(len(w.Order)) / float64(h.Objects+1)); w.err = ctx.Err() }
	w.index, w.Steps = h.Index, []Step{{}}
	w.swiss = w.program.FuncNamed("runtime.hashGrow") == nil
	w.inference = inference{candidates: map[unknownObject]*candidates{}, masks: map[*gotype.Type]uint64{}}
	w.windows = map[frozen.ID]goprog.Extent{}
	w.initShapes()
	w.findStatics()
	stacks := w.newStacks()
	// After the heap's nodes come the statics, and then the other roots. Room that is not used takes no memory.
	w.Nodes = hugepage.Make[Node](int(h.IDs)+len(w.statics), int(h.IDs)+len(w.statics)+2*mostRoots)
	w.Order = hugepage.Make[frozen.ID](0, int(h.Objects)+cap(w.Nodes)-int(h.IDs))
	w.claimRuntimeObjects()
	w.markPools()

	for i, addRoots := range []func(){
		func() { w.addGlobals(false) },
		func() { w.addStacks(stacks, true) },
		func() { w.addStacks(stacks, false) },
		w.addTimers,
		w.addRuntime,
		w.addLeftovers,
		w.addFinalizers,
	} {
		w.rank = rankGlobals + marks(i)
		addRoots()
		if w.drain(); w.err != nil {
			return nil, w.err
		}
	}
	w.findOrigins()
	g := w.Graph
	g.Guessed = h.Guessed
	g.index = h.Release()
	return &g, nil
}

// An object is a node's memory.
type object struct {
	// span is nil for a static.
	span *frozen.Span
	// memory is that of its whole span or section. It is empty if that holds no pointers.
	memory *process.Range
	// base and size leave out the allocator's header.
	base, size uint64
}

func (w *walker) objectOf(id frozen.ID) object {
	if s := w.index.SpanOf(id); s != nil {
		return inSpan(s, id)
	}
	s := &w.statics[id-w.index.IDs]
	return object{memory: &s.section.Range, base: s.Start, size: s.Size()}
}

func inSpan(s *frozen.Span, id frozen.ID) object {
	return object{s, &s.Range, s.Base(id) + s.Header, s.ObjectSize - s.Header}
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
	window, outside := w.windowOf(id, o, sh)
	visit := func(at uint64) {
		if o.memory.Word(at) == 0 {
			return
		}
		f := found{pointer: pointer{o.memory, at, o.base, o.base + o.size}, from: id, again: again}
		if outside == nil || window.Holds(at) {
			f.slot = w.slotAt(sh, at-o.base)
		} else {
			f.slot = w.slotAt(outside, at-o.base)
		}
		if o.span == nil && f.slot == &w.untyped {
			// Without symbols, each word of a slice or interface may seem a variable of its own.
			if f.first, f.end = o.memory.Addr, o.memory.End(); w.statics[id-w.index.IDs].count == 1 {
				f.slot = &w.only
			}
		}
		if w.found = append(w.found, f); len(w.found) == BatchLength {
			w.flush()
		}
	}
	if o.span == nil {
		w.statics[id-w.index.IDs].pointers(visit)
		return
	}
	read := w.heap.Pointers(o.span, o.base-o.span.Header, o.base+o.size, visit)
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
	} else if span != nil && (!again || n.marks&rankMask == 0) {
		w.noteUse(id, p, sh, o)
	}
	switch {
	case n.marks&rankMask == 0:
		if span != nil && !span.Allocated(id) {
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
	// A variable that points to what an object of another goroutine holds has only borrowed it.
	if w.isFrame(from) && !w.isFrame(n.Parent) {
		return
	}
	e := dominator.Edge{From: uint32(from), To: uint32(id)}
	if !again && n.marks&rankMask == w.rank && n.Parent != from && e != w.lastEdge {
		w.addEdge(e)
	}
}

// isFrame reports whether a node is one of the roots that are no memory.
func (w *walker) isFrame(id frozen.ID) bool {
	return int(id) >= int(w.index.IDs)+len(w.statics) && w.rank <= rankGoroutines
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

func (w *walker) addEdge(e dominator.Edge) {
	if w.edgesLeft--; w.edgesLeft < 0 {
		w.err = frozen.ErrTooLarge
		return
	}
	if len(w.Cross) == 0 || len(w.Cross[len(w.Cross)-1]) == blockLength {
		w.Cross = append(w.Cross, make([]dominator.Edge, 0, blockLength))
	}
	last := &w.Cross[len(w.Cross)-1]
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
