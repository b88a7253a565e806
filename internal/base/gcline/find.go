// Package gcline knows the runtime's GC lines by sight: where one begins in
// other text, and how one that is not yet whole may go on. Package gctrace
// parses those that are whole.
package gcline

import (
	"encoding/binary"
	"math/bits"
)

// Bytes are looked at eight at a time, one in each lane of a word.
const (
	ones = 0x0101010101010101
	// anyCase drops the bit that tells a letter's case.
	anyCase = 0xdf * ones
	// gOrS also drops the two bits in which "g" and "s" differ.
	gOrS = anyCase &^ (('g' ^ 's') * ones)
)

// Index returns the offset of the first "gc", "pacer:", "scav", "scvg" or
// "scan:" in text, in either letter case and with no letter after it, or -1.
// Nearly all of a real log is other text, so this sets the speed of reading it.
func Index(text []byte) int {
	i := 0
	for ; ; i += 8 {
		hits, skipped := candidates(text[i:])
		if i += skipped; hits == 0 {
			break
		}
		for ; hits != 0; hits &= hits - 1 {
			if at := i + bits.TrailingZeros64(hits)/8; opens(text[at:]) {
				return at
			}
		}
	}
	for ; i+1 < len(text); i++ {
		if opens(text[i:]) {
			return i
		}
	}
	return -1
}

// candidates skips to the first eight places of text among which "gc", "sc" or
// "p?c" may begin, and sets the top bit of their lanes.
func candidates(text []byte) (hits uint64, skipped int) {
	rest := text
	for ; len(rest) >= 10; rest = rest[8:] {
		first := binary.LittleEndian.Uint64(rest)
		second := binary.LittleEndian.Uint64(rest[1:])
		third := binary.LittleEndian.Uint64(rest[2:])
		pair := (first^'g'*ones)&gOrS | (second^'c'*ones)&anyCase
		pacer := ((first ^ 'p'*ones) | (third ^ 'c'*ones)) & anyCase
		if hits = (zeros(pair) | zeros(pacer)) & (0x80 * ones); hits != 0 {
			break
		}
	}
	return hits, len(text) - len(rest)
}

// zeros sets the top bit of each zero byte of word, and of a few others.
func zeros(word uint64) uint64 { return (word - ones) &^ word }

// opens reports whether text begins with one of the runtime's words.
func opens(text []byte) bool {
	switch text[0] | 0x20 {
	case 'g':
		return hasWord(text, "gc")
	case 'p':
		return hasWord(text, "pacer:")
	case 's':
		return hasWord(text, "scav") || hasWord(text, "scvg") || hasWord(text, "scan:")
	}
	return false
}

func hasWord(text []byte, word string) bool {
	if len(text) < len(word) {
		return false
	}
	for i := range len(word) {
		if text[i]|0x20 != word[i] {
			return false
		}
	}
	return len(text) == len(word) || (text[len(word)]|0x20)-'a' >= 26
}
