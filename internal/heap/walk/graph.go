// Package walk follows a heap's pointers from its roots, exactly as the collector
// does, and works out on the way what each object is and by which name it was reached.
package walk

import (
	"github.com/gctriage/gctriage/internal/heap/dominator"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/frozen"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

// A Graph is the live objects and the roots. It holds none of the program's data.
// Node 0 points to every root.
type Graph struct {
	// Nodes go by ID. Those that are not in Order are garbage or free.
	Nodes []Node
	// Order has each node that was reached, after its parent.
	Order []frozen.ID
	// Cross has the pointers that Node.Parent leaves out, in blocks, so that it grows without being copied.
	// Those that would make an object belong to a root of lower rank as well are not among them.
	Cross [][]dominator.Edge
	// Steps and Shapes go by their IDs.
	Steps  []Step
	Shapes []Shape
	// Goroutines go by the step that names their function.
	Goroutines map[StepID]*snapshot.Goroutines
	// Containers are the sparse maps and full channels.
	Containers []Container
	// Origins are the objects that the heap profile sampled.
	Origins []Origin
	// Dangling counts the objects that were reached, but are free.
	Dangling int
	// LostStacks counts the goroutines of which some frames could not be told apart.
	LostStacks int
	// Guessed is as in frozen.Heap.
	Guessed int

	index frozen.Index
	// fetched keeps the compiler from dropping reads that only fill the cache.
	fetched uint64
}

// NodeBytes is the memory that a Graph takes for each place for an object, and EdgeBytes
// for each pointer that is not the first to an object.
const NodeBytes, EdgeBytes = 20, 8

// A Node is an object or a root.
type Node struct {
	// Parent is the first node that was seen to point to it, and Step names that pointer.
	Parent frozen.ID
	Step   StepID
	Shape  ShapeID

	// used is how much of it slices and strings cover, where whole is all of it.
	used uint16
	// scanned is how much of it the collector reads, in 255ths.
	scanned uint8
	marks   marks
}

const whole = 1<<16 - 1

type marks uint8

const (
	rankMask marks = 7 // the rank of the root from which it was reached; 0 until it is
	queued   marks = 4 << iota
	scanned
	// claimed is for a node whose root is settled beforehand: pointers to it don't count.
	claimed
	// cut says that a slice or string of it can't be the slice that it was made as.
	cut
	inspected
)

// Fetch brings what is known of some nodes into the processor's cache.
func (g *Graph) Fetch(batch []frozen.ID) {
	var sum uint64
	for _, id := range batch {
		if sum += uint64(g.Nodes[id].Parent); g.index.SpanOf(id) != nil {
			sum += g.index.SpanOf(id).ObjectSize
		}
	}
	g.fetched += sum
}

// Size is nothing for a root.
func (g *Graph) Size(id frozen.ID) snapshot.Size {
	s := g.index.SpanOf(id)
	if s == nil {
		return snapshot.Size{}
	}
	words := (s.ObjectSize/8*uint64(g.Nodes[id].scanned) + 127) / 255
	return snapshot.Size{Bytes: units.Bytes(s.ObjectSize), Objects: 1, Scan: units.Bytes(8 * words)}
}

// A StepID is an index of Graph.Steps. Step 0 is none: the object is part of what points to it.
type StepID uint32

// A Step is the last name on the way from one node to another, as ".size" is of ".cache.size".
type Step struct {
	// Before is the rest of the way.
	Before StepID
	// Name and Type are as in snapshot.Holder.
	Name, Type string
	// Root is set on the first step from node 0.
	Root snapshot.Root
	// Unnamed tells a pointer that nothing is known of from step 0.
	Unnamed bool
}

// A ShapeID is an index of Graph.Shapes. Shape 0 is that of a root, or of an object that is not yet known.
type ShapeID uint32

// A Shape is what an object is.
type Shape struct {
	// Held is the type of what points to it, as "*main.Entry", and Name its own, as "main.Entry".
	Held, Name string
	// Typed says that Name is a type, and not a description.
	Typed bool
	// Linkable says that objects of this shape are one kind of thing wherever they are: named structs.
	Linkable bool
	// Flat is set for a map or slice of a known type.
	Flat *snapshot.Flat
}

// A Container is a map or channel with a fault.
type Container struct {
	ID frozen.ID
	snapshot.Waste
}

// An Origin is where an object was allocated.
type Origin struct {
	ID frozen.ID
	snapshot.Place
}
