package walk

import (
	"cmp"
	"slices"

	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/heap/frozen"
)

// A stackPointer is a word of a stack, or a register, that keeps something.
type stackPointer struct {
	// at is 0 for a register.
	at, value uint64
	frame     int
	// guessed says that it may not be a pointer at all.
	guessed bool
	// object is the one that it lies in, or nil.
	object *stackObject
}

// A stackObject is a variable whose address is taken.
type stackObject struct {
	goprog.Extent
	mask  []byte
	frame int
	seen  bool
	// pointedFrom is where its own frame has a pointer to it, or 0.
	pointedFrom uint64
}

// stackPointers is the runtime's scanstack. The outermost frame's come first.
func (w *walker) stackPointers(g *frozen.Goroutine, frames []goprog.Frame, sites []*site, complete bool,
) (found []stackPointer) {
	var objects []stackObject
	precise := func(frame int) func(uint64) {
		return func(at uint64) { found = append(found, stackPointer{at, g.Used.Word(at), frame, false, nil}) }
	}
	every := func(frame int, from, to uint64) {
		for at := max(from, g.Used.Addr); at < min(to, g.Used.End()); at += 8 {
			found = append(found, stackPointer{at, g.Used.Word(at), frame, true, nil})
		}
	}
	for _, value := range slices.Concat(g.At.Registers, []uint64{g.Closure, g.Panic}) {
		found = append(found, stackPointer{value: value, guessed: true})
	}
	// A deferred call may be recorded on the stack, where no map describes it.
	fn, link := w.program.Field("_defer.fn").Offset, w.program.Field("_defer.link").Offset
	for d, left := g.Defer, len(g.Used.Data)/8+1<<10; d != 0 && left > 0; left-- {
		if g.Stack.Holds(d) {
			found, d = append(found, stackPointer{value: g.Used.Word(d + fn)}), g.Used.Word(d+link)
		} else {
			found = append(found, stackPointer{value: d}, stackPointer{value: w.heap.Word(d + fn)})
			d = w.heap.Word(d + link)
		}
	}
	rest := g.Used.Addr
	for i, f := range frames {
		s := sites[i]
		if rest = f.FP; f.Interrupted || !s.mapped {
			every(i, f.SP, f.Args+max(f.Func.ArgBytes(), 16))
			continue
		}
		frozen.EachBit(s.Locals, s.LocalWords, f.LocalsEnd-8*s.LocalWords, precise(i))
		frozen.EachBit(s.Args, s.ArgWords, f.Args, precise(i))
		for _, o := range s.Objects {
			start := f.Args + uint64(o.Offset)
			if o.Offset < 0 {
				start = f.LocalsEnd + uint64(o.Offset)
			}
			if start >= f.SP { // else the frame has not been made yet
				place := goprog.Extent{Start: start, End: start + o.Size}
				objects = append(objects, stackObject{Extent: place, mask: o.Mask, frame: i})
			}
		}
	}
	if !complete {
		every(len(frames), rest, g.Used.End())
	}
	slices.SortFunc(objects, func(a, b stackObject) int { return cmp.Compare(a.Start, b.Start) })
	objectAt := func(addr uint64) *stackObject {
		i, _ := slices.BinarySearchFunc(objects, addr, func(o stackObject, addr uint64) int {
			return cmp.Compare(o.End-1, addr)
		})
		if i == len(objects) || !objects[i].Holds(addr) {
			return nil
		}
		return &objects[i]
	}
	for next := 0; next < len(found); next++ { //nolint:intrange // found grows
		found[next].object = objectAt(found[next].at)
		p, o := found[next], objectAt(found[next].value)
		if o != nil && !p.guessed && p.frame == o.frame {
			o.pointedFrom = p.at
		}
		if o == nil || o.seen {
			continue
		}
		if o.seen = true; o.mask == nil || p.guessed {
			every(o.frame, o.Start, o.End)
		} else {
			frozen.EachBit(o.mask, o.Size()/8, o.Start, precise(o.frame))
		}
	}
	slices.SortStableFunc(found, func(a, b stackPointer) int { return cmp.Compare(b.frame, a.frame) })
	return found
}
