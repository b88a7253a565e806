package profile

import (
	"bytes"
	"encoding/binary"
	"iter"
)

// Sniff reports whether head begins a profile. That includes the kinds that
// Read refuses, in text form too, so that they get a message of their own.
func Sniff(head []byte) bool {
	if textKind(head) != "" {
		return true
	}
	// The format has no magic number, but every writer puts a sample type or
	// the period type near the start: a short message of two string indexes.
	const sampleType, periodType = 1, 11
	for number, body := range fields(head) {
		if number == sampleType || number == periodType {
			return len(body) >= 2 && len(body) <= 12 && body[0] == 1<<3
		}
	}
	return false
}

// fields yields the number of each top-level field, with its body if it has
// one. It stops at the first that is cut short or has no place in a profile.
func fields(data []byte) iter.Seq2[int, []byte] {
	const varint, delimited = 0, 2
	return func(yield func(int, []byte) bool) {
		for rest := data; len(rest) > 0; {
			tag, n := binary.Uvarint(rest)
			if n <= 0 || tag>>3 == 0 || tag>>3 > 31 {
				return
			}
			value, m := binary.Uvarint(rest[n:])
			if m <= 0 {
				return
			}
			rest = rest[n+m:]
			var body []byte
			switch {
			case tag&7 == delimited && value <= uint64(len(rest)):
				body, rest = rest[:value], rest[value:]
			case tag&7 != varint:
				return
			}
			if !yield(int(tag>>3), body) {
				return
			}
		}
	}
}

const threads = "threadcreate"

// textKind names the profile of no use whose debug=1 text begins with head.
func textKind(head []byte) string {
	switch {
	case bytes.HasPrefix(head, []byte(threads+" profile: total ")):
		return threads
	case bytes.HasPrefix(head, []byte("--- mutex:")):
		return "mutex"
	case bytes.HasPrefix(head, []byte("--- contention:")):
		return "block"
	}
	return ""
}
