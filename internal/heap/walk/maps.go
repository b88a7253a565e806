package walk

import (
	"cmp"
	"strings"

	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/gotype"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

// A map begins with its count of entries, and both kinds have a header of this size.
const mapHeaderSize, groupSlots = 48, 8

// From Go 1.24 (internal/runtime/maps), a header points to a directory of tables, each with
// an array of groups. That of a small map points to one group.
const (
	directoryAt, directoryLengthAt = 16, 24
	tableSize, tableGroupsAt       = 32, 16
)

var (
	globalDepth, globalShift = goprog.Field{Offset: 32, Size: 1}, goprog.Field{Offset: 33, Size: 1}
	tableCapacity            = goprog.Field{Offset: 2, Size: 2}
)

// Before (runtime/map.go), it points to 2^B buckets, to the old ones while it grows, and to lists of spare ones.
const bucketsAt, oldBucketsAt = 16, 24

var mapFlags, bucketBits = goprog.Field{Offset: 8, Size: 1}, goprog.Field{Offset: 9, Size: 1}

// slotInMap leaves the map's own parts without a step, so that they count as the map.
func (w *walker) slotInMap(sh *shape, offset uint64) *slot {
	s := &slot{via: sh.via, role: mapOverflow}
	switch {
	case sh.role == mapGroups:
		return w.slotInGroup(sh, offset)
	case sh.role == mapDirectory:
		s.role = mapTable
	case sh.role == mapHeader && w.swiss:
		s.role = mapDirectory
	case sh.role == mapTable, sh.role == mapHeader && (offset == bucketsAt || offset == oldBucketsAt):
		s.role = mapGroups
	}
	return s
}

// roleOfPart settles what only the pointer's neighbours tell.
func (w *walker) roleOfPart(p pointer, r role) role {
	if r == mapDirectory && p.word(directoryLengthAt-directoryAt) == 0 {
		return mapGroups
	}
	return r
}

// slotInGroup goes by the names of the group's fields, since their order has changed between releases.
func (w *walker) slotInGroup(sh *shape, offset uint64) *slot {
	t := sh.elem
	for range 2 { // a group may be an array of slots, each with its key and value
		f, ok := fieldAt(t, offset)
		if !ok {
			break
		}
		t, offset = f.Type, offset-f.Offset
		if strings.HasSuffix(f.Name, "s") && t.Kind == gotype.Array {
			if t = t.Parts().Elem; t == nil || t.Size == 0 {
				break
			}
			offset %= t.Size
		}
		switch strings.TrimSuffix(f.Name, "s") {
		case "key":
			return w.slotIn(w.step(0, snapshot.MapKeys, t), t, offset)
		case "elem", "value":
			return w.slotIn(w.step(0, snapshot.MapValues, t), t, offset)
		case "overflow":
			return &slot{via: sh.via, role: mapGroups}
		}
	}
	return &w.untyped
}

func isGroup(t *gotype.Type) bool {
	return strings.HasPrefix(t.Name, "map.group[") || strings.HasPrefix(t.Name, "map.bucket[")
}

// groupsOf knows a map's header by numbers that must agree. It gives the first array
// of groups, which has no span if the map has none, and its length.
func (w *walker) groupsOf(o object) (groups object, length uint64, ok bool) {
	data := o.memory.Part(o.base, o.size).Data
	if len(data) != mapHeaderSize {
		return groups, 0, false
	}
	// The second word has the seed of the hash, which is random.
	entries, seeded, first := o.memory.Word(o.base), o.memory.Word(o.base+8)>>32 != 0, o.memory.Word(o.base+bucketsAt)
	depth, tables := globalDepth.In(data), o.memory.Word(o.base+directoryLengthAt)
	switch bits := bucketBits.In(data); {
	case !w.swiss:
		length = 1 << bits
		ok = seeded && mapFlags.In(data) < 16 && bits < 40 && entries <= groupSlots*length
		length += length / 16 // to spare
	case tables == 0:
		length, ok = 1, seeded && depth == 0 && entries <= groupSlots
	default:
		table := w.heap.Memory(w.heap.Word(first), tableSize)
		first, length = table.Word(table.Addr+tableGroupsAt), tableCapacity.In(table.Data)/groupSlots
		ok = tables == 1<<depth && globalShift.In(data) == 64-depth && length > 0
	}
	const smallestGroup = 16
	span, id := w.index.Find(first)
	if span == nil {
		return groups, 0, ok && first == 0 && entries == 0
	}
	groups = inSpan(span, id)
	return groups, length, ok && groups.base == first && groups.size >= smallestGroup*length
}

// recognizeMap gives the type of a map with entries. The allocator may have recorded that of its groups.
func (w *walker) recognizeMap(o object) *gotype.Type {
	groups, length, ok := w.groupsOf(o)
	if !ok || groups.span == nil {
		return nil
	}
	if t := w.heap.TypeOf(groups.span, groups.base-groups.span.Header); t != nil && isGroup(t) {
		return w.mapWith(t)
	} else if t != nil {
		return nil
	}
	return cmp.Or(w.inferMap(groups, length), unknownMap)
}

var unknownMap = gotype.New("(map)", 8, gotype.Map, gotype.Parts{})

// mapWith gives the type of the map that has such groups.
func (w *walker) mapWith(group *gotype.Type) *gotype.Type {
	if w.mapsByGroup == nil {
		w.mapsByGroup = map[*gotype.Type]*gotype.Type{}
		for _, d := range w.program.Descriptors(isMap) {
			// A named map type shares its groups with the plain one, which is never wrong.
			if group := d.Parts().Group; w.mapsByGroup[group] == nil || strings.HasPrefix(d.Name, "map[") {
				w.mapsByGroup[group] = d.Type
			}
		}
	}
	if w.mapsByGroup[group] == nil {
		name := "map" + group.Name[strings.Index(group.Name, "["):]
		w.mapsByGroup[group] = gotype.New(name, 8, gotype.Map, gotype.Parts{Group: group})
	}
	return w.mapsByGroup[group]
}

// roomInMap gives the number of entries that a map has room for, and the size of that room.
func (w *walker) roomInMap(o object) (slots, bytes uint64) {
	sizeAt := func(addr uint64) uint64 {
		if span, _ := w.index.Find(addr); span != nil {
			return span.ObjectSize
		}
		return 0
	}
	first := o.memory.Word(o.base + bucketsAt)
	if !w.swiss {
		return groupSlots << bucketBits.In(o.memory.Part(o.base, o.size).Data), sizeAt(first)
	}
	length := o.memory.Word(o.base + directoryLengthAt)
	if length == 0 {
		return groupSlots, 0
	}
	directory := w.heap.Memory(first, 8*length)
	for at := directory.Addr; at < directory.End(); at += 8 {
		if addr := directory.Word(at); addr != directory.Word(at-8) { // a table may be listed several times
			table := w.heap.Memory(addr, tableSize)
			slots, bytes = slots+tableCapacity.In(table.Data), bytes+sizeAt(table.Word(addr+tableGroupsAt))
		}
	}
	return slots, bytes
}
