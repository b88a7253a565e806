package walk

import (
	"cmp"
	"encoding/binary"

	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/gotype"
	"github.com/gctriage/gctriage/internal/capture/process"
	"github.com/gctriage/gctriage/internal/heap/frozen"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

// addRoot adds a node that is no memory.
func (w *walker) addRoot(parent frozen.ID, step Step) frozen.ID {
	id := frozen.ID(len(w.Nodes))
	w.Nodes = append(w.Nodes, Node{})
	w.reach(id, parent, w.intern(step))
	return id
}

// alone is a pointer that is not in memory as it is.
func alone(before, value uint64) pointer {
	words := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, before), value)
	return pointer{memory: &process.Range{Data: words}, at: 8, end: 16}
}

func (w *walker) followAlone(from frozen.ID, s *slot, value uint64) {
	w.follow(from, alone(0, value), s, false)
}

// claimRuntimeObjects keeps goroutines, threads and processors for their own roots. Otherwise a channel
// with a goroutine that waits on it, or one timer, would seem to hold them all.
func (w *walker) claimRuntimeObjects() {
	claim := func(addr uint64, structName string) {
		if span, id := w.index.Find(addr); span != nil && span.Data != nil {
			w.Nodes[id].marks |= claimed
			if t := w.program.RuntimeStruct(structName); t != nil {
				w.Nodes[id].Shape = w.shape(shapeKey{via: w.referenceTo(t, gotype.Pointer), fit: settled}).id
			}
		}
	}
	for _, g := range w.heap.Goroutines {
		claim(g.Addr, "runtime.g")
	}
	for _, addr := range w.heap.Threads {
		claim(addr, "runtime.m")
	}
	for _, addr := range w.heap.Processors {
		claim(addr, "runtime.p")
	}
}

// adopt gives a claimed object its root.
func (w *walker) adopt(root frozen.ID, addr uint64, name string) {
	if span, id := w.index.Find(addr); span != nil && w.Nodes[id].marks&(claimed|rankMask) == claimed {
		w.reach(id, root, w.step(0, name, nil))
		w.enqueue(id)
	}
}

func (w *walker) addTimers() {
	root := w.addRoot(0, Step{Name: snapshot.Timers, Root: snapshot.Runtime})
	list := cmp.Or(w.program.Field("p.timers.heap"), w.program.Field("p.timers")) // it moved in Go 1.23
	var s slot
	if t := w.program.RuntimeStruct("runtime.timer"); t != nil {
		s.via = w.referenceTo(t, gotype.Pointer)
	}
	for _, addr := range w.heap.Processors {
		if span, id := w.index.Find(w.heap.Word(addr + list.Offset)); span != nil && span.Data != nil {
			w.heap.Pointers(span, span.Base(id), span.End(), func(at uint64) { w.followAlone(root, &s, span.Word(at)) })
			w.followAlone(root, &slot{}, span.Base(id)) // the list itself comes last, so that it is in no path
		}
	}
}

func (w *walker) addRuntime() {
	w.addGlobals(true)
	root := w.addRoot(0, Step{Name: "scheduler", Root: snapshot.Runtime})
	for _, addr := range w.heap.Threads {
		w.adopt(root, addr, "threads")
	}
	for _, addr := range w.heap.Processors {
		w.adopt(root, addr, "processors")
	}
	w.scheduler = root
}

// addLeftovers adds what else no root has reached by now.
func (w *walker) addLeftovers() {
	for _, addr := range w.postponed {
		w.followAlone(w.scheduler, &w.untyped, addr)
	}
	for i := range w.statics {
		if id := w.index.IDs + frozen.ID(i); w.Nodes[id].marks&rankMask == 0 {
			w.addStatic(id, "unnamed globals")
		}
	}
}

// addFinalizers leaves out an object that only waits for a collection to find it dead. One that
// leads back to itself is never found so, since the collector keeps all that a finalizer may use.
func (w *walker) addFinalizers() {
	root := w.addRoot(0, Step{Name: snapshot.Finalizers, Root: snapshot.Runtime})
	due, stuck := &slot{step: w.step(0, snapshot.Due, nil)}, &slot{step: w.step(0, snapshot.Cycles, nil)}
	for _, addr := range w.heap.Due {
		w.followAlone(root, due, addr)
	}
	seen := make([]bool, w.index.IDs)
	for _, a := range w.heap.Attachments {
		span, id := w.index.Find(a.Object)
		if span != nil && w.Nodes[id].marks&rankMask == 0 && a.Finalizer && w.leadsBack(id, a.Kept, seen) {
			w.followAlone(root, stuck, a.Object)
		}
		if span != nil && w.Nodes[id].marks&rankMask != 0 {
			w.followAlone(root, &w.untyped, a.Kept)
		}
	}
}

// leadsBack reports whether an object that was not reached, or its finalizer, leads to it through others
// that were not. It passes over those that an earlier search has seen.
func (w *walker) leadsBack(start frozen.ID, finalizer uint64, seen []bool) (found bool) {
	next := []frozen.ID{start}
	meet := func(addr uint64) {
		if span, id := w.index.Find(addr); id == start {
			found = true
		} else if span != nil && w.Nodes[id].marks&rankMask == 0 && !seen[id] {
			seen[id], next = true, append(next, id)
		}
	}
	for meet(finalizer); len(next) > 0 && !found; {
		id := next[len(next)-1]
		next = next[:len(next)-1]
		if span := w.index.SpanOf(id); span.Data != nil {
			w.heap.Pointers(span, span.Base(id), span.End(), func(at uint64) {
				// The collector passes over an object's pointers into itself.
				if addr := span.Word(at); id != start || addr-span.Base(id) >= span.ObjectSize {
					meet(addr)
				}
			})
		}
	}
	return found
}

// markPools finds each sync.Pool that holds anything, from the lists that its package keeps.
func (w *walker) markPools() {
	const localAt, victimAt = 0, 16
	for _, addr := range w.program.PoolLists() {
		span, id := w.index.Find(w.heap.Word(addr))
		if span == nil {
			continue
		}
		list := inSpan(span, id)
		for i := range min(w.heap.Word(addr+8), list.size/8) {
			pool := list.memory.Word(list.base + 8*i)
			for _, at := range []uint64{pool + localAt, pool + victimAt} {
				if span, id := w.index.Find(w.heap.Word(at)); span != nil {
					w.Nodes[id].Shape = w.poolShape().id
				}
			}
		}
	}
}

var poolType = gotype.New("sync.Pool", 0, gotype.UnsafePointer, gotype.Parts{})

// poolShape is that of a pool's own parts. What they hold in an interface is an item, and all else another part.
func (w *walker) poolShape() *shape {
	return w.shape(shapeKey{via: poolType, role: poolPart, fit: settled})
}

// findOrigins reads the stacks of the heap profile's samples. They never change, so they were not copied.
func (w *walker) findOrigins() {
	places := map[uint64]goprog.Place{}
	for _, sample := range w.heap.Samples {
		span, id := w.index.Find(sample.Object)
		if span == nil || w.Nodes[id].marks&rankMask == 0 {
			continue
		}
		if _, ok := places[sample.Bucket]; !ok {
			places[sample.Bucket] = w.allocatingLine(sample.Bucket)
		}
		if place := places[sample.Bucket]; place.Function != "" {
			w.Origins = append(w.Origins, Origin{id, snapshot.Place(place)})
		}
	}
}

// allocatingLine is the first outside the standard library, or else outside the runtime.
func (w *walker) allocatingLine(bucket uint64) goprog.Place {
	const deepest = 32
	p := w.program
	depth, _ := p.Value(bucket, p.Field("bucket.nstk")) // what can't be read has no stack
	stack, _ := p.Bytes(bucket+p.Field("bucket").Size, 8*min(depth, deepest))
	var first goprog.Place
	for at := stack.Addr; at < stack.End(); at += 8 {
		for _, place := range p.Places(stack.Word(at) - 1) {
			if worksForCaller(place.Function) {
				continue
			}
			if first = cmp.Or(first, place); !p.Standard(place.Function) {
				return place
			}
		}
	}
	return first
}
