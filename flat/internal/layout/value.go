package layout

import (
	"encoding/binary"
	"math/bits"
	"reflect"
	"time"

	"github.com/gctriage/gctriage/flat/internal/raw"
)

// Strings says where decoded strings live.
type Strings bool

const (
	// Lend points them into the encoded bytes, which must be on the Go heap
	// and must never change again.
	Lend Strings = false
	// Copy gives them memory of their own.
	Copy Strings = true
)

// keep returns bytes equal to b that a string may point to for ever.
func (s Strings) keep(b []byte) []byte {
	if s == Lend {
		return b
	}
	kept := make([]byte, len(b))
	copy(kept, b)
	return kept
}

// Value converts values of one type. An encoded value has two parts:
//
//	head: the plain bytes, then a number for each time zone; of fixed size
//	tail: each string, then each byte slice, behind its length
//
// A byte slice's length is stored plus one, so that zero can mean nil.
type Value[V any] struct {
	plain                 []span
	zones, strings, blobs []int // offsets
	headSize              int
	known                 zoneTable
}

const zoneSize = 4

// NewValue inspects V, and names the field that cannot be stored.
func NewValue[V any]() (*Value[V], error) {
	t := reflect.TypeFor[V]()
	var w walker
	if err := w.walk(t, 0, rootName("value", t)); err != nil {
		return nil, err
	}
	c := new(Value[V])
	for _, l := range w.leaves {
		switch l.kind {
		case stringLeaf:
			c.strings = append(c.strings, l.start)
		case blobLeaf:
			c.blobs = append(c.blobs, l.start)
		case zoneLeaf:
			c.zones = append(c.zones, l.start)
			c.headSize += zoneSize
		default:
			c.plain = append(c.plain, l.span)
			c.headSize += l.len()
		}
	}
	return c, nil
}

// HeadSize returns the size of every value's head.
func (c *Value[V]) HeadSize() int { return c.headSize }

// HasTail says whether values have any strings or byte slices.
func (c *Value[V]) HasTail() bool { return len(c.strings)+len(c.blobs) > 0 }

// HasBlobs says whether values have any byte slices.
func (c *Value[V]) HasBlobs() bool { return len(c.blobs) > 0 }

// ForgetZones makes every encoded value invalid. Nothing else may run
// meanwhile.
func (c *Value[V]) ForgetZones() { c.known.reset() }

// TailSize returns the size of the tail that v needs.
func (c *Value[V]) TailSize(v *V) int {
	memory, size := raw.Bytes(v), 0
	for _, offset := range c.strings {
		n := len(*raw.Field[string](memory, offset))
		size += lengthSize(n) + n
	}
	for _, offset := range c.blobs {
		blob := *raw.Field[[]byte](memory, offset)
		size += lengthSize(blobLength(blob)) + len(blob)
	}
	return size
}

// Tail returns the encoded tail with which b starts.
func (c *Value[V]) Tail(b []byte) []byte {
	end := c.stringsEnd(b)
	for range c.blobs {
		n, start := readLength(b, end)
		end = start + max(n-1, 0)
	}
	return b[:end:end]
}

func (c *Value[V]) stringsEnd(tail []byte) int {
	end := 0
	for range c.strings {
		n, start := readLength(tail, end)
		end = start + n
	}
	return end
}

// Encode writes v to head and tail. No string may point into them.
func (c *Value[V]) Encode(head, tail []byte, v *V) {
	memory, at := raw.Bytes(v), 0
	c.encodeHead(head, memory)
	for _, offset := range c.strings {
		s := *raw.Field[string](memory, offset)
		at += binary.PutUvarint(tail[at:], uint64(len(s)))
		at += copy(tail[at:], s)
	}
	c.encodeBlobs(tail[at:], memory)
}

func (c *Value[V]) encodeHead(head, memory []byte) {
	for _, s := range c.plain {
		head = head[copy(head, memory[s.start:s.end]):]
	}
	for i, offset := range c.zones {
		zone := *raw.Field[*time.Location](memory, offset)
		binary.LittleEndian.PutUint32(head[i*zoneSize:], c.known.number(zone))
	}
}

func (c *Value[V]) encodeBlobs(b, memory []byte) {
	for _, offset := range c.blobs {
		blob := *raw.Field[[]byte](memory, offset)
		b = b[binary.PutUvarint(b, uint64(blobLength(blob))):]
		b = b[copy(b, blob):]
	}
}

// Overwrite replaces an encoded value with v where it lies, if v fits exactly
// and no string that was lent would change. It reports whether it did.
func (c *Value[V]) Overwrite(head, tail []byte, v *V, strings Strings) bool {
	if len(tail) != c.TailSize(v) {
		return false
	}
	if strings == Copy {
		c.Encode(head, tail, v)
		return true
	}
	memory, end := raw.Bytes(v), 0
	for _, offset := range c.strings {
		n, start := readLength(tail, end)
		end = start + n
		if string(tail[start:end]) != *raw.Field[string](memory, offset) {
			return false
		}
	}
	c.encodeHead(head, memory)
	c.encodeBlobs(tail[end:], memory)
	return true
}

// Decode sets every field of *v. The tail may be followed by other bytes.
func (c *Value[V]) Decode(v *V, head, tail []byte, strings Strings) {
	memory := raw.Bytes(v)
	for _, s := range c.plain {
		head = head[copy(memory[s.start:s.end], head):]
	}
	for i, offset := range c.zones {
		*raw.Field[*time.Location](memory, offset) = c.known.zone(binary.LittleEndian.Uint32(head[i*zoneSize:]))
	}

	text, end := tail, 0
	if strings == Copy {
		text = strings.keep(tail[:c.stringsEnd(tail)])
	}
	for _, offset := range c.strings {
		n, start := readLength(text, end)
		end = start + n
		*raw.Field[string](memory, offset) = raw.String(text[start:end])
	}
	for _, offset := range c.blobs {
		n, start := readLength(tail, end)
		end = start + max(n-1, 0)
		var blob []byte
		if n > 0 {
			blob = Copy.keep(tail[start:end])
		}
		*raw.Field[[]byte](memory, offset) = blob
	}
}

func blobLength(blob []byte) int {
	if blob == nil {
		return 0
	}
	return len(blob) + 1
}

func lengthSize(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

// readLength returns the varint at b[at], and the position after it.
func readLength(b []byte, at int) (n, next int) {
	for shift := uint(0); ; shift += 7 {
		digit := b[at]
		at++
		n |= int(digit&0x7f) << (shift & 63)
		if digit < 0x80 {
			return n, at
		}
	}
}
