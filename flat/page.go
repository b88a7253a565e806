package flat

import (
	"encoding/binary"
	"slices"

	"github.com/gctriage/gctriage/flat/internal/layout"
	"github.com/gctriage/gctriage/flat/internal/raw"
)

// A page is the record that holds the rows of one key of a Groups:
//
//	header | cells → | free | ← tails
//
// A cell is a row's head and, if rows have tails, the distance of its tail from
// the page's end. Cells are in row order, and change and move freely. Tails are
// only ever added, since strings may point into them; those of replaced and
// removed rows stay until the page is rebuilt.
type page[V any] struct {
	data   []byte // nil for an absent key
	values *layout.Value[V]
}

// The header's fields, by offset. Like a cell's distance, each is 32 bits.
const (
	rowCount      = 0
	tailBytes     = 4
	deadTailBytes = 8
	headerSize    = 12
)

// maxPageBytes leaves a page room to grow within 31 bits. It bounds the number
// of rows as well, as rows may have no size.
const maxPageBytes = 1 << 30

// maxPrefetch is about as much as a core can have on its way from main memory.
const maxPrefetch = 2 << 10

func (p page[V]) header(field int) int {
	if p.data == nil {
		return 0
	}
	return int(binary.LittleEndian.Uint32(p.data[field:]))
}

func (p page[V]) addTo(field, n int) {
	binary.LittleEndian.PutUint32(p.data[field:], uint32(p.header(field)+n))
}

func (p page[V]) len() int { return p.header(rowCount) }

func (p page[V]) has(i int) bool { return i >= 0 && i < p.len() }

// cellStart returns where the cell of row i is, or would be.
func (p page[V]) cellStart(i int) int { return headerSize + i*p.values.CellSize() }

// needed returns the size of the smallest page that holds these rows.
func (p page[V]) needed() int {
	return p.cellStart(p.len()) + p.header(tailBytes) - p.header(deadTailBytes)
}

// free is negative for an absent key, which lacks even a header.
func (p page[V]) free() int { return len(p.data) - p.cellStart(p.len()) - p.header(tailBytes) }

// sizeOf returns the free bytes that appending rows takes.
func (p page[V]) sizeOf(rows []V) int {
	size := len(rows) * p.values.CellSize()
	for i := 0; i < len(rows) && p.values.HasTail(); i++ {
		size += p.values.TailSize(&rows[i])
	}
	return size
}

func (p page[V]) head(i int) []byte { return p.data[p.cellStart(i):][:p.values.HeadSize()] }

func (p page[V]) cell(i int) []byte { return p.data[p.cellStart(i):p.cellStart(i+1)] }

// fromTail returns the end of the page from the start of row i's tail.
func (p page[V]) fromTail(i int) []byte {
	if !p.values.HasTail() {
		return nil
	}
	return p.data[layout.TailStart(p.cell(i), p.data):]
}

func (p page[V]) tail(i int) []byte { return p.values.Tail(p.head(i), p.fromTail(i)) }

// newTail gives row i a tail of size bytes, taken from the free ones.
func (p page[V]) newTail(i, size int) []byte {
	if !p.values.HasTail() {
		return nil
	}
	p.addTo(tailBytes, size)
	distance := p.header(tailBytes)
	binary.LittleEndian.PutUint32(p.cell(i)[p.values.HeadSize():], uint32(distance))
	return p.data[len(p.data)-distance:][:size]
}

func (p page[V]) decode(row *V, i int, strings layout.Strings) {
	p.values.Decode(row, p.head(i), p.fromTail(i), strings)
}

// appendTo decodes every row onto the end of dst.
func (p page[V]) appendTo(dst []V, strings layout.Strings) []V {
	if p.data == nil {
		return dst
	}
	// The processor itself reads ahead only after several misses in a row.
	raw.Prefetch(p.data[:min(len(p.data), maxPrefetch)])
	first, count := len(dst), p.len()
	dst = slices.Grow(dst, count)[:first+count]
	p.values.DecodeCells(dst[first:], p.data[headerSize:], p.data[len(p.data)-p.header(tailBytes):], strings)
	return dst
}

// append needs sizeOf(rows) free bytes.
func (p page[V]) append(rows []V) {
	first := p.len()
	for i := range rows {
		p.encode(first+i, &rows[i])
	}
	p.addTo(rowCount, len(rows))
}

func (p page[V]) encode(i int, row *V) {
	p.values.Encode(p.head(i), p.newTail(i, p.values.TailSize(row)), row)
}

// overwrite changes row i if that takes no free bytes, and reports whether it did.
func (p page[V]) overwrite(i int, row *V, strings layout.Strings) bool {
	return p.values.Overwrite(p.head(i), p.tail(i), row, strings)
}

// replace needs free bytes for the row's tail.
func (p page[V]) replace(i int, row *V) {
	p.addTo(deadTailBytes, len(p.tail(i)))
	p.encode(i, row)
}

func (p page[V]) remove(i int) {
	p.addTo(deadTailBytes, len(p.tail(i)))
	copy(p.data[p.cellStart(i):], p.data[p.cellStart(i+1):p.cellStart(p.len())])
	p.addTo(rowCount, -1)
}

// copyFrom fills an empty page, of old.needed() bytes or more, with old's rows.
func (p page[V]) copyFrom(old page[V]) {
	count := old.len()
	if count == 0 {
		return
	}
	p.addTo(rowCount, count)
	copy(p.data[headerSize:], old.data[headerSize:old.cellStart(count)])
	if old.header(deadTailBytes) == 0 {
		size := old.header(tailBytes)
		copy(p.data[len(p.data)-size:], old.data[len(old.data)-size:])
		p.addTo(tailBytes, size)
		return
	}
	for i := range count {
		tail := old.tail(i)
		copy(p.newTail(i, len(tail)), tail)
	}
}
