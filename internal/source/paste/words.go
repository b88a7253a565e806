package paste

import (
	"bytes"
	"encoding/binary"
)

// ShortestWord sets the speed of a search, which looks at one place in every few.
const ShortestWord = 8

const (
	// Every word has a whole group of four bytes at one of the places that are looked at.
	groupSize = 4
	stride    = ShortestWord - groupSize + 1
	tableBits = 14
)

// A Searcher finds any of some words in a text, in either letter case, at several
// gigabytes a second.
type Searcher struct {
	// slots has, for a group's hash, one more than an index in groups.
	slots  [1 << tableBits]uint16
	groups [][]placed
}

// placed is a word that has some group at this offset.
type placed struct {
	word   []byte
	offset int
}

// NewSearcher looks for the words of the kinds.
func NewSearcher(kinds ...Kind) *Searcher {
	s := &Searcher{}
	for _, kind := range kinds {
		for _, text := range kind.Words {
			word := []byte(text)
			for offset := range stride {
				slot := &s.slots[hash(word[offset:])]
				if *slot == 0 {
					s.groups = append(s.groups, nil)
					*slot = uint16(len(s.groups))
				}
				s.groups[*slot-1] = append(s.groups[*slot-1], placed{word, offset})
			}
		}
	}
	return s
}

func hash(text []byte) uint32 {
	const anyCase, mix = 0x20202020, 0x9e3779b1
	return (binary.LittleEndian.Uint32(text) | anyCase) * mix >> (32 - tableBits)
}

// Index returns the offset of a word, with none on an earlier line, or -1.
func (s *Searcher) Index(text []byte) int {
	for i := 0; i+groupSize <= len(text); i += stride {
		slot := s.slots[hash(text[i:i+groupSize])]
		if slot == 0 {
			continue
		}
		for _, p := range s.groups[slot-1] {
			if at := i - p.offset; at >= 0 && at+len(p.word) <= len(text) && bytes.EqualFold(text[at:at+len(p.word)], p.word) {
				return at
			}
		}
	}
	return -1
}
