package layout

import (
	"encoding/binary"
	"math/bits"
)

// longLength in a length byte says that the length is a varint in the tail,
// before the bytes that it counts.
const longLength = 255

// blobLength counts one more than len, so that 0 can mean nil.
func blobLength(blob []byte) int {
	if blob == nil {
		return 0
	}
	return len(blob) + 1
}

// lengthSize returns the bytes that a length takes in the tail.
func lengthSize(n int) int {
	if n < longLength {
		return 0
	}
	return (bits.Len(uint(n)) + 6) / 7
}

func writeLength(tail []byte, n int) (length byte, rest []byte) {
	if n < longLength {
		return byte(n), tail
	}
	return longLength, tail[binary.PutUvarint(tail, uint64(n)):]
}

// readLength returns what a length byte stands for, and where the bytes of that
// length start, given that the field before ends at tail[at].
func readLength(length byte, tail []byte, at int) (n, start int) {
	if length < longLength {
		return int(length), at
	}
	for shift := uint(0); ; shift += 7 {
		digit := tail[at]
		at++
		n |= int(digit&0x7f) << (shift & 63)
		if digit < 0x80 {
			return n, at
		}
	}
}
