package layout

import (
	"encoding/binary"
	"math/bits"

	"github.com/gctriage/gctriage/flat/internal/raw"
)

// Overwrite replaces an encoded value with v where it lies, if v fits exactly
// and no string that was lent would change. It reports whether it did.
func (c *Value[V]) Overwrite(head, tail []byte, v *V, strings Strings) bool {
	if strings == Copy {
		fits := len(tail) == c.TailSize(v)
		if fits {
			c.Encode(head, tail, v)
		}
		return fits
	}
	memory, end, fingerprinted := raw.Bytes(v), 0, false
	for i, length := range c.stringLengths(head) {
		n, start := readLength(length, tail, end)
		end = start + n
		stored, s := tail[start:end], *raw.Field[string](memory, c.strings[i])
		if isLent(stored, s) {
			continue
		}
		if !fingerprinted && head[c.fingerprintAt] != c.fingerprint(memory) || string(stored) != s {
			return false
		}
		fingerprinted = true
	}
	if c.HasBlobs() && len(tail) != c.TailSize(v) {
		return false
	}
	c.encodeRest(head, tail[end:], memory)
	return true
}

// isLent says whether s is the stored string itself, without reading either.
func isLent(stored []byte, s string) bool {
	if len(s) == 0 || len(stored) == 0 {
		return len(s) == len(stored)
	}
	return &stored[0] == &raw.StringBytes(s)[0] && len(stored) == len(s)
}

// fingerprint returns a byte that most changes to a value's strings alter. It
// samples their ends; a change that it misses only costs a comparison.
func (c *Value[V]) fingerprint(memory []byte) byte {
	var sum uint64
	for _, offset := range c.strings {
		b := raw.StringBytes(*raw.Field[string](memory, offset))
		if n := len(b); n >= 8 {
			sum ^= binary.LittleEndian.Uint64(b) + bits.RotateLeft64(binary.LittleEndian.Uint64(b[n-8:]), 29)
		} else if n > 0 {
			sum ^= uint64(b[0]) | uint64(b[n/2])<<8 | uint64(b[n-1])<<16
		}
		sum = (sum + uint64(len(b))) * 0x9e3779b97f4a7c15
	}
	return byte(sum >> 56)
}
