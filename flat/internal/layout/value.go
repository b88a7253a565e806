package layout

import (
	"encoding/binary"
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
//	head: the plain bytes, a number for each time zone, a length byte for each
//	      string and byte slice, and the strings' fingerprint; of fixed size
//	tail: the bytes of each string, then of each byte slice
//
// So short strings are lent, and seen to have changed, without reading the tail,
// which is seldom in the processor's cache.
type Value[V any] struct {
	plain                 []span
	zones, strings, blobs []int // offsets in a V
	zonesAt, lengthsAt    int   // offsets in a head
	fingerprintAt         int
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
		default:
			c.plain = append(c.plain, l.span)
			c.zonesAt += l.len()
		}
	}
	c.lengthsAt = c.zonesAt + len(c.zones)*zoneSize
	c.fingerprintAt = c.lengthsAt + len(c.strings) + len(c.blobs)
	return c, nil
}

// HeadSize returns the size of every value's head.
func (c *Value[V]) HeadSize() int { return c.fingerprintAt + min(len(c.strings), 1) }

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

// Tail returns the tail of an encoded value, given bytes that start with it.
func (c *Value[V]) Tail(head, b []byte) []byte {
	end := c.stringsEnd(head, b)
	for _, length := range c.blobLengths(head) {
		n, start := readLength(length, b, end)
		end = start + max(n-1, 0)
	}
	return b[:end:end]
}

func (c *Value[V]) stringLengths(head []byte) []byte { return head[c.lengthsAt:][:len(c.strings)] }

func (c *Value[V]) blobLengths(head []byte) []byte {
	return head[c.lengthsAt+len(c.strings):][:len(c.blobs)]
}

func (c *Value[V]) stringsEnd(head, tail []byte) int {
	end := 0
	for _, length := range c.stringLengths(head) {
		n, start := readLength(length, tail, end)
		end = start + n
	}
	return end
}

// Encode writes v to head and tail. No string may point into them.
func (c *Value[V]) Encode(head, tail []byte, v *V) {
	memory, lengths := raw.Bytes(v), c.stringLengths(head)
	for i, offset := range c.strings {
		s := *raw.Field[string](memory, offset)
		lengths[i], tail = writeLength(tail, len(s))
		tail = tail[copy(tail, s):]
	}
	if len(c.strings) > 0 {
		head[c.fingerprintAt] = c.fingerprint(memory)
	}
	c.encodeRest(head, tail, memory)
}

// encodeRest writes everything but the strings.
func (c *Value[V]) encodeRest(head, afterStrings, memory []byte) {
	at := 0
	for _, s := range c.plain {
		at += copy(head[at:], memory[s.start:s.end])
	}
	for i, offset := range c.zones {
		zone := *raw.Field[*time.Location](memory, offset)
		binary.LittleEndian.PutUint32(head[c.zonesAt+i*zoneSize:], c.known.number(zone))
	}
	for i, offset := range c.blobs {
		blob := *raw.Field[[]byte](memory, offset)
		c.blobLengths(head)[i], afterStrings = writeLength(afterStrings, blobLength(blob))
		afterStrings = afterStrings[copy(afterStrings, blob):]
	}
}

// Decode sets every field of *v. The tail may be followed by other bytes.
func (c *Value[V]) Decode(v *V, head, tail []byte, strings Strings) {
	memory, at := raw.Bytes(v), 0
	for _, s := range c.plain {
		at += copy(memory[s.start:s.end], head[at:])
	}
	for i, offset := range c.zones {
		*raw.Field[*time.Location](memory, offset) = c.known.zone(binary.LittleEndian.Uint32(head[c.zonesAt+i*zoneSize:]))
	}

	text, end := tail, 0
	if strings == Copy {
		text = strings.keep(tail[:c.stringsEnd(head, tail)])
	}
	for i, length := range c.stringLengths(head) {
		n, start := readLength(length, text, end)
		end = start + n
		*raw.Field[string](memory, c.strings[i]) = raw.String(text[start:end])
	}
	for i, offset := range c.blobs {
		n, start := readLength(c.blobLengths(head)[i], tail, end)
		end = start + max(n-1, 0)
		var blob []byte
		if n > 0 {
			blob = Copy.keep(tail[start:end])
		}
		*raw.Field[[]byte](memory, offset) = blob
	}
}
