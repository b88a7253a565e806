package walk

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/capture/goprog"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/gotype"
	"github.com/gctriage/gctriage/internal/heap/frozen"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

const (
	// A slice that grew by append is at least half full, and a map that grew at least 40%.
	// These are well below that.
	emptyBuffer, emptyMap = 4, 8 // in use is under one part in this many
	// Smaller objects waste little, and are often filled to a size class on purpose.
	smallestBuffer, fewestMapSlots = 128, 64
	// There are too many smaller arrays to note which part of each is in use.
	smallestWindowed = 1 << 10
	// Smaller channels are signals and semaphores, which are full by design.
	fewestChannelSlots = 8
)

// noteUse adds up how much of an object its references cover.
func (w *walker) noteUse(id frozen.ID, p pointer, sh *shape, o object) {
	n := &w.Nodes[id]
	if n.marks&queued != 0 && o.size >= smallestWindowed {
		delete(w.windows, id)
	}
	if n.used == whole {
		return
	}
	if o.size < smallestBuffer || sh == nil || sh.role != plain || p.end < p.at+16 ||
		sh.via.Kind != gotype.Slice && sh.via.Kind != gotype.String {
		n.used = whole
		return
	}
	length, room := min(p.word(8), o.size), uint64(0)
	if sh.via.Kind == gotype.Slice {
		length, room = length*sh.elem.Size, min(p.word(16), o.size)*sh.elem.Size
	}
	if n.marks&rankMask == 0 && o.memory.Data != nil && o.size >= smallestWindowed {
		w.windows[id] = goprog.Extent{Start: p.word(0), End: p.word(0) + length}
	}
	// A few bytes at the start of a large buffer were nearly always cut from it, and not made so.
	const sliver = 64
	if room < o.size/2 || p.word(0) != o.base || sh.elem.Size == 1 && length > 0 && length < room/sliver {
		n.marks |= cut
	}
	n.used = uint16(min(whole, uint64(n.used)+(min(length, o.size)*whole+o.size-1)/o.size))
}

// windowOf gives the part of an array that its slice covers, and the shape of the rest, or nil.
func (w *walker) windowOf(id frozen.ID, o object, sh *shape) (window goprog.Extent, outside *shape) {
	if o.size < smallestWindowed {
		return window, nil
	}
	window, ok := w.windows[id]
	if delete(w.windows, id); !ok || !sh.repeated || sh.role != plain {
		return window, nil
	}
	key := sh.shapeKey
	key.old = true
	return window, w.shape(key)
}

// Unused reports an object that only slices and strings refer to, which cover little of it.
func (g *Graph) Unused(id frozen.ID) (snapshot.Waste, bool) {
	n := &g.Nodes[id]
	if n.used >= whole/emptyBuffer || n.marks&claimed != 0 || g.index.SpanOf(id) == nil {
		return snapshot.Waste{}, false
	}
	size := g.Size(id).Bytes
	unused := size - size*units.Bytes(n.used)/whole
	waste := snapshot.Waste{Kind: snapshot.UnusedCapacity, Count: 1, Bytes: size, Unused: unused}
	if n.marks&cut != 0 {
		waste.Kind = snapshot.PinnedBuffer
	}
	return waste, true
}

// inspect notes a map that is nearly empty, or a channel that is full.
func (w *walker) inspect(id frozen.ID, o object, sh *shape) {
	if sh == nil || sh.role != mapHeader && sh.role != channel || w.Nodes[id].marks&inspected != 0 {
		return
	}
	w.Nodes[id].marks |= inspected
	waste := snapshot.Waste{Count: 1}
	if sh.role == mapHeader {
		count := o.memory.Word(o.base)
		slots, bytes := w.roomInMap(o)
		if slots < fewestMapSlots || count >= slots/emptyMap {
			return
		}
		waste.Kind, waste.Entries, waste.Bytes = snapshot.SparseMap, int64(count), units.Bytes(bytes)
		waste.Unused = units.Bytes(float64(bytes) * (1 - float64(count)/float64(slots)))
	} else {
		header := o.memory.Part(o.base, o.size)
		if o.memory.Data == nil && o.size >= 1<<10 {
			// Values without pointers share an object with the header. That was not copied, so it is read as it is now.
			header, _ = w.program.Bytes(o.base, w.program.Field("hchan").Size)
		}
		field := func(name string) uint64 { return w.program.Field("hchan." + name).In(header.Data) }
		count, slots := field("qcount"), field("dataqsiz")
		// One that is being drained too slowly has a few places free at any moment.
		if slots < fewestChannelSlots || count < slots-slots/20 || field("elemsize") == 0 {
			return
		}
		waste.Kind, waste.Entries = snapshot.FullChannel, int64(count)
		waste.Bytes = units.Bytes(slots * field("elemsize"))
	}
	w.Containers = append(w.Containers, Container{id, waste})
}

// flatFor says whether flat.Map or flat.Groups could hold what a map or slice does.
func flatFor(container *gotype.Type) *snapshot.Flat {
	parts := container.Parts()
	value := parts.Elem
	if value == nil {
		return nil
	}
	// flat.Groups takes the place of a slice, and the value itself that of a pointer.
	for _, outer := range []gotype.Kind{gotype.Slice, gotype.Pointer} {
		if value.Kind == outer && value.Parts().Elem != nil {
			value = value.Parts().Elem
		}
	}
	flat := &snapshot.Flat{Obstacle: obstacle(value, value.Name, false, 0)}
	if key := parts.Key; key != nil && key.Kind != gotype.String && flat.Obstacle == "" {
		flat.Obstacle = obstacle(key, key.Name, true, 0)
	}
	return flat
}

// obstacle names the first part of t that flat cannot store, as flat/internal/layout decides it.
func obstacle(t *gotype.Type, path string, inKey bool, depth int) string {
	if t == nil || t.Size == 0 || depth > gotype.DeepestNesting {
		return ""
	}
	elem := t.Parts().Elem
	switch {
	case t.Kind == gotype.Scalar:
	case t.Kind == gotype.Array:
		return obstacle(elem, path+"[i]", inKey, depth+1)
	case !inKey && (t.Kind == gotype.String || t.Name == "time.Time"):
	case !inKey && t.Kind == gotype.Slice && elem != nil && elem.Name == "uint8":
	case t.Kind == gotype.Struct:
		for _, f := range t.Parts().Fields {
			if found := obstacle(f.Type, path+"."+f.Name, inKey, depth+1); found != "" {
				return found
			}
		}
	default:
		return fmt.Sprintf("%s is %s", path, map[gotype.Kind]string{
			gotype.Pointer: "a pointer", gotype.UnsafePointer: "a pointer", gotype.String: "a string within a key",
			gotype.Slice: "a slice", gotype.Map: "a map", gotype.Chan: "a channel", gotype.Func: "a function",
			gotype.Interface: "an interface",
		}[t.Kind])
	}
	return ""
}
