package layout

import (
	"encoding/binary"
	"time"

	"github.com/gctriage/gctriage/flat/internal/raw"
)

// A cell is a value's head and then, if values have tails, the distance of its
// tail from the end of an area that several values share.

// DistanceSize is the size of that distance.
const DistanceSize = 4

// CellSize returns the size of every value's cell.
func (c *Value[V]) CellSize() int {
	if c.HasTail() {
		return c.HeadSize() + DistanceSize
	}
	return c.HeadSize()
}

// TailStart returns where the tail of a cell starts in area.
func TailStart(cell, area []byte) int {
	return len(area) - int(binary.LittleEndian.Uint32(cell[len(cell)-DistanceSize:]))
}

// DecodeCells does what Decode would for each of rows, from cells that lie end
// to end. It takes one kind of field at a time, which makes for much shorter loops.
func (c *Value[V]) DecodeCells(rows []V, cells, area []byte, strings Strings) {
	if len(rows) == 0 {
		return
	}
	t := columns{raw.SliceBytes(rows), cells, len(raw.Bytes(&rows[0])), c.CellSize()}
	if c.HasBlobs() {
		for i := range rows {
			cell := cells[i*t.cellSize:][:t.cellSize]
			c.Decode(&rows[i], cell, area[TailStart(cell, area):], strings)
		}
		return
	}
	at := 0
	for _, s := range c.plain {
		t.copyPlain(s, at)
		at += s.len()
	}
	for i, offset := range c.zones {
		t.setZones(offset, c.zonesAt+i*zoneSize, &c.known)
	}
	if len(c.strings) > 0 {
		// One allocation, at most, serves the strings of all rows.
		t.lendStrings(c.strings, c.lengthsAt, strings.keep(area))
	}
}

// columns pairs the memory of some rows with their cells. Its methods take
// offsets in a row, and then the offset in a cell.
type columns struct {
	rows, cells       []byte
	rowSize, cellSize int
}

// Inlined, its loop would keep its variables on the stack.
//
//go:noinline
func (t *columns) copyPlain(s span, at int) {
	rows, cells, width := t.rows, t.cells, s.len()
	for to, from := s.start, at; to < len(rows); to, from = to+t.rowSize, from+t.cellSize {
		copy(rows[to:to+width], cells[from:from+width])
	}
}

func (t *columns) setZones(offset, at int, known *zoneTable) {
	for to, from := offset, at; to < len(t.rows); to, from = to+t.rowSize, from+t.cellSize {
		*raw.Field[*time.Location](t.rows, to) = known.zone(binary.LittleEndian.Uint32(t.cells[from:]))
	}
}

func (t *columns) lendStrings(offsets []int, at int, area []byte) {
	rows := t.rows
	for to, from := 0, 0; to < len(rows); to, from = to+t.rowSize, from+t.cellSize {
		lengths := t.cells[from+at : from+t.cellSize]
		end := TailStart(lengths, area)
		for i, offset := range offsets {
			n, start := readLength(lengths[i], area, end)
			end = start + n
			*raw.Field[string](rows, to+offset) = raw.String(area[start:end])
		}
	}
}
