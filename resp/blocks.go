package resp

import "strings"

const (
	// blockSize trades allocations against the memory that one kept string pins.
	blockSize = 16 << 10
	maxShared = blockSize / 8
)

// blocks copies short strings and byte slices into shared allocations. Each
// byte of a block is given out once, and the collector frees the block.
type blocks struct {
	text  strings.Builder
	spare []byte
}

func (b *blocks) string(body []byte) string {
	if len(body) <= 1 || len(body) > maxShared {
		// The runtime has every string of one byte ready.
		return string(body)
	}
	if len(body) > b.text.Cap()-b.text.Len() {
		b.text.Reset()
		b.text.Grow(blockSize)
	}
	start := b.text.Len()
	b.text.Write(body)
	return b.text.String()[start:]
}

// bytes returns a copy that is not nil, and has no capacity beyond its length:
// appending to it must not reach its neighbour.
func (b *blocks) bytes(body []byte) []byte {
	n := len(body)
	if n == 0 || n > maxShared {
		return append([]byte{}, body...)
	}
	if n > len(b.spare) {
		b.spare = make([]byte, blockSize)
	}
	copied := b.spare[:n:n]
	b.spare = b.spare[n:]
	copy(copied, body)
	return copied
}
