package store

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

// A Shape describes a table's records. Each has a key, a head of fixed size
// that may be changed in place, and a tail of any size.
type Shape struct {
	KeySize  int // or Variable
	HeadSize int
	HasTail  bool
}

// Variable is the KeySize of keys that differ in size.
const Variable = -1

// Larger keys and heads go to the log. Empty rows cost as much as full ones,
// and rows are copied whenever their segment is rebuilt.
const (
	maxRowKey  = 64
	maxRowHead = 128
)

const (
	refSize  = 8
	hashSize = 4
)

// A format divides a record between a row in the index and a body in the log:
//
//	row:  ref to the body | key, or its hash      | head
//	body:                   varint(key size), key | head | tail
//
// Key and head are each in one or the other. The usual record has both in its
// row, so that finding and changing it waits for main memory only once.
type format struct {
	Shape
	keyInRow, headInRow, hasBody bool
	keyAt, headAt, rowSize       int // within a row
	maxRows                      int // of a segment

	seed  maphash.Seed
	salts [2]uint64
}

func newFormat(shape Shape) *format {
	f := &format{
		Shape:     shape,
		keyInRow:  shape.KeySize != Variable && shape.KeySize <= maxRowKey,
		headInRow: shape.HeadSize <= maxRowHead,
		seed:      maphash.MakeSeed(),
		salts:     [2]uint64{rand.Uint64(), rand.Uint64()},
	}
	if f.hasBody = shape.HasTail || !f.keyInRow || !f.headInRow; f.hasBody {
		f.keyAt = refSize
	}
	if f.headAt = f.keyAt + hashSize; f.keyInRow {
		f.headAt = f.keyAt + shape.KeySize
	}
	if f.rowSize = f.headAt; f.headInRow {
		f.rowSize += shape.HeadSize
	}
	f.maxRows = min(maxSegmentRows, maxSegmentBytes/(f.rowSize+1))
	return f
}

// hash returns a key's hash. The top half is for the index, and the bottom
// chooses the shard.
func (f *format) hash(key []byte) uint64 {
	if len(key) != 8 {
		return maphash.Bytes(f.seed, key)
	}
	// The commonest key is spared three calls. Like the runtime's portable
	// hash, this folds two salted multiplications.
	word := binary.LittleEndian.Uint64(key)
	high, low := bits.Mul64(word^f.salts[0], bits.RotateLeft64(word, 32)^f.salts[1])
	high, low = bits.Mul64(high^low, 0x9e3779b97f4a7c15)
	return high ^ low
}

// rowHash returns the index's hash of a row, without reading the log.
func (f *format) rowHash(row []byte) uint32 {
	if f.keyInRow {
		return uint32(f.hash(row[f.keyAt:f.headAt]) >> 32)
	}
	return binary.LittleEndian.Uint32(row[f.keyAt:])
}

func (f *format) rowRef(row []byte) ref {
	if !f.hasBody {
		return 0
	}
	return ref(binary.LittleEndian.Uint64(row))
}

func (f *format) setRef(row []byte, r ref) {
	if f.hasBody {
		binary.LittleEndian.PutUint64(row, uint64(r))
	}
}

func (f *format) setKey(row, key []byte, hash uint32) {
	if f.keyInRow {
		copy(row[f.keyAt:], key)
	} else {
		binary.LittleEndian.PutUint32(row[f.keyAt:], hash)
	}
}

func (f *format) bodySize(key []byte, tailSize int) int {
	size := tailSize
	if !f.keyInRow {
		size += varintSize(len(key)) + len(key)
	}
	if !f.headInRow {
		size += f.HeadSize
	}
	return size
}

// split returns the head and tail of a record.
func (f *format) split(row, body []byte) (head, tail []byte) {
	if !f.keyInRow {
		_, body = cutKey(body)
	}
	if f.headInRow {
		return row[f.headAt:], body
	}
	return body[:f.HeadSize], body[f.HeadSize:]
}

func putKey(body, key []byte) {
	copy(body[binary.PutUvarint(body, uint64(len(key))):], key)
}

func cutKey(body []byte) (key, rest []byte) {
	size, start := binary.Uvarint(body)
	return body[start:][:size], body[start:][size:]
}

func varintSize(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }
