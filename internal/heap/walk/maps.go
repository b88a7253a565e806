package walk

import (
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

// mapNamedAfter turns "map.group[string]int" into "map[string]int".
func mapNamedAfter(group *gotype.Type) string {
	if group == nil {
		return "map"
	}
	return "map" + group.Name[strings.Index(group.Name, "["):]
}

// recognizeMap knows a map's header by numbers that must agree. It takes the
// type from the groups, where the allocator has recorded it.
func (w *walker) recognizeMap(o object) *gotype.Type {
	if o.size != mapHeaderSize {
		return nil
	}
	data, count, groups := o.memory.Part(o.base, o.size).Data, o.memory.Word(o.base), o.memory.Word(o.base+bucketsAt)
	if w.swiss {
		depth, length := globalDepth.In(data), o.memory.Word(o.base+directoryLengthAt)
		small := length == 0 && depth == 0 && count <= groupSlots && o.memory.Word(o.base+8)>>32 != 0 // its seed is random
		if !small && (length != 1<<depth || globalShift.In(data) != 64-depth) {
			return nil
		} else if !small {
			groups = w.heap.Word(w.heap.Word(groups) + tableGroupsAt)
		}
	} else if bits := bucketBits.In(data); mapFlags.In(data) > 15 || bits > 40 || count > groupSlots<<bits || o.memory.Word(o.base+8)>>32 == 0 {
		return nil
	}
	span, id := w.index.Find(groups)
	const smallestGroup = 16
	if span == nil || inSpan(span, id).base != groups || !w.swiss && span.ObjectSize < smallestGroup<<bucketBits.In(data) {
		return nil
	}
	if t := w.heap.TypeOf(span, span.Base(id)); t != nil && isGroup(t) {
		return w.referenceTo(t, gotype.Map)
	} else if t != nil {
		return nil
	}
	return w.referenceTo(nil, gotype.Map)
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
