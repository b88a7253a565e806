package store

import (
	"encoding/binary"
	"math/bits"
)

// A record lies in a chunk as
//
//	varint(key size << 1 | dead)  varint(value size)  key  value
//
// The dead bit lets compaction pass over a record without asking the index.
const deadBit = 1

func recordSize(keySize, valueSize int) int {
	return varintSize(keySize<<1) + varintSize(valueSize) + keySize + valueSize
}

func varintSize(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

// startRecord writes all of a record but its value, which it returns.
func startRecord(b, key []byte, valueSize int) (value []byte) {
	at := binary.PutUvarint(b, uint64(len(key))<<1)
	at += binary.PutUvarint(b[at:], uint64(valueSize))
	at += copy(b[at:], key)
	return b[at:]
}

// recordBounds returns where the key and the value of the record at the start
// of b begin, and where it ends.
func recordBounds(b []byte) (key, value, end int) {
	if b[0]|b[1] >= 0x80 {
		return longRecordBounds(b)
	}
	value = 2 + int(b[0]>>1)
	return 2, value, value + int(b[1])
}

func longRecordBounds(b []byte) (key, value, end int) {
	tagged, n := binary.Uvarint(b)
	valueSize, m := binary.Uvarint(b[n:])
	key = n + m
	value = key + int(tagged>>1)
	return key, value, value + int(valueSize)
}
