package chart

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Flame is the tree of calls that allocated, callers above their callees, or
// another tree of bytes.
type Flame struct {
	// Boxes come depth first, each before its callees. The first is the whole.
	// There are none without a profile.
	Boxes []Box
	Depth int
}

// A Box is a function, as called by the boxes above it, or a Node.
type Box struct {
	Function string // empty for the whole of a profile
	Detail   string // of a Node
	// Folded counts the calls just above it that only led here, and are left out.
	Folded int
	Bytes  units.Bytes
	// Start and Width are shares of the whole.
	Start, Width float64
	Depth        int
	// Own says that the function is the user's to change, or that a large site is
	// charged to it, as in a server built wholly from a dependency.
	Own bool
}

const (
	// A box narrower than this share is under three pixels wide.
	narrowestBox = 0.003
	legibleBox   = 0.02
	deepestBox   = 40
	mostBoxes    = 1200
	// soleCallee is the share of a call's bytes that one callee must have for the
	// call to count as a mere step on the way, as most middleware is.
	soleCallee = 0.98
	// notableSite is the share of the bytes from which a site marks its function.
	notableSite = 0.05
)

type call struct {
	frame   *recording.Frame
	bytes   units.Bytes
	samples []*recording.HeapSample
	depth   int // how many frames of each sample's stack lead here
}

// NewFlame merges a summary's samples by function.
func NewFlame(s *summary.Summary) Flame {
	charged := map[string]bool{}
	for _, site := range s.Sites {
		charged[site.Function] = charged[site.Function] || site.Share >= notableSite
	}
	own := func(f *recording.Frame) bool { return charged[f.Function] || s.Owner != nil && s.Owner.Own(f) }
	root := &call{}
	for i := range s.Stacks {
		if sample := &s.Stacks[i]; sample.Allocated.Bytes > 0 {
			root.bytes, root.samples = root.bytes+sample.Allocated.Bytes, append(root.samples, sample)
		}
	}
	if root.bytes <= 0 {
		return Flame{}
	}
	l := flameLayout{total: float64(root.bytes), own: own}
	l.place(root, root.callees(), Box{})
	return fitted(l.boxes)
}

// fitted keeps the boxes that a page has room for.
func fitted(boxes []Box) Flame {
	f := Flame{Boxes: widest(boxes)}
	legible := 0
	for _, box := range f.Boxes {
		if f.Depth = max(f.Depth, box.Depth+1); box.Width >= legibleBox {
			legible = max(legible, box.Depth+1)
		}
	}
	// Slivers alone do not make the graph much taller.
	f.Depth = min(f.Depth, legible+2)
	f.Boxes = slices.DeleteFunc(f.Boxes, func(b Box) bool { return b.Depth >= f.Depth })
	return f
}

// widest keeps at most mostBoxes. A caller always outranks its callees.
func widest(boxes []Box) []Box {
	if len(boxes) <= mostBoxes {
		return boxes
	}
	rank := func(a, b Box) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Depth, b.Depth), cmp.Compare(a.Start, b.Start))
	}
	last := slices.SortedFunc(slices.Values(boxes), rank)[mostBoxes-1]
	return slices.DeleteFunc(boxes, func(b Box) bool { return rank(b, last) > 0 })
}

// callees splits a call's samples by their next frame, largest first.
func (c *call) callees() []*call {
	byName := map[string]*call{}
	for _, sample := range c.samples {
		if c.depth == len(sample.Stack) {
			continue
		}
		frame := sample.Stack[len(sample.Stack)-1-c.depth]
		callee := byName[frame.Function]
		if callee == nil {
			callee = &call{frame: frame, depth: c.depth + 1}
			byName[frame.Function] = callee
		}
		callee.bytes, callee.samples = callee.bytes+sample.Allocated.Bytes, append(callee.samples, sample)
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *call) int {
		return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.frame.Function, b.frame.Function))
	})
}

func (c *call) leadsOn(callees []*call) bool {
	return len(callees) > 0 && float64(callees[0].bytes) >= soleCallee*float64(c.bytes)
}

type flameLayout struct {
	boxes []Box
	total float64
	own   func(*recording.Frame) bool
}

// place adds a call at the box's start and depth, and then its callees.
func (l *flameLayout) place(c *call, callees []*call, box Box) {
	box.Bytes, box.Width = c.bytes, float64(c.bytes)/l.total
	if c.frame != nil {
		box.Function, box.Own = c.frame.Function, l.own(c.frame)
	}
	l.boxes = append(l.boxes, box)
	start := box.Start
	for _, callee := range callees {
		width := float64(callee.bytes) / l.total
		if width < narrowestBox || box.Depth+1 == deepestBox {
			break
		}
		next, below := Box{Start: start, Depth: box.Depth + 1}, callee.callees()
		// Of a chain of mere steps, the first stays, and the last of the user's own
		// code before each library.
		for c.frame != nil && c.leadsOn(callees) && c.leadsOn(below) && (!l.own(callee.frame) || l.own(below[0].frame)) {
			callee, below = below[0], below[0].callees()
			next.Folded++
		}
		l.place(callee, below, next)
		start += width
	}
}
