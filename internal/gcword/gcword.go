// Package gcword finds the words that open the runtime's GC lines. Nearly all
// of a real log is other text, so this search sets the speed of reading it.
package gcword

import (
	"encoding/binary"
	"math/bits"
)

const (
	ones      = 0x0101010101010101
	lowerCase = 0x20 * ones
)

// Index returns the offset of the first "gc", "pacer:", "scav", "scvg" or
// "scan:" in text, in either letter case and with no letter after it, or -1.
func Index(text []byte) int {
	i := 0
	// Eight places at a time, look for "gc", "sc" and "p?c".
	for ; i+10 <= len(text); i += 8 {
		window := text[i : i+10]
		first := binary.LittleEndian.Uint64(window) | lowerCase
		second := binary.LittleEndian.Uint64(window[1:]) | lowerCase
		third := binary.LittleEndian.Uint64(window[2:]) | lowerCase
		notC := second ^ 'c'*ones
		hits := zeros((first^'g'*ones)|notC) | zeros((first^'s'*ones)|notC) | zeros((first^'p'*ones)|(third^'c'*ones))
		for hits &= 0x80 * ones; hits != 0; hits &= hits - 1 {
			if at := i + bits.TrailingZeros64(hits)/8; opens(text[at:]) {
				return at
			}
		}
	}
	for ; i+1 < len(text); i++ {
		if b := text[i] | 0x20; (b == 'g' || b == 's' || b == 'p') && opens(text[i:]) {
			return i
		}
	}
	return -1
}

// zeros sets the top bit of each zero byte of word, and of a few others.
func zeros(word uint64) uint64 { return (word - ones) &^ word }

func opens(text []byte) bool {
	return hasWord(text, "gc") || hasWord(text, "pacer:") || hasWord(text, "scav") || hasWord(text, "scvg") || hasWord(text, "scan:")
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
