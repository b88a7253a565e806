package gclog

import (
	"bytes"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gcline"
)

// cuts gives the range of points at which the runtime's text may end, where
// the first n bytes of text match from the cursor at.
func cuts(at gcline.Cursor, text []byte, n int, numeric bool) (first, last int, sure bool) {
	if end, _ := at.Read(text[:n]); end.Next() == 0 {
		// "5 processes" is not the "5 P" that ends a record.
		if n == len(text) || !isLetter(text[n]) || text[n-1] != 'p' {
			return n, n, true
		}
		n = max(0, n-len(" P"))
	}
	for i := range n + 1 {
		if isDated(text[i:]) {
			return i, i, true
		}
	}
	literal := n // where the literal text after the last digit begins
	for literal > 0 && !isDigit(text[literal-1]) {
		literal--
	}
	digits := literal
	for digits > 0 && isDigit(text[digits-1]) {
		digits--
	}
	const implausible = 8 // digits; such a number has a timestamp in it
	rest := text[n:]
	if len(bytes.TrimLeft(rest, " \t")) == 0 {
		rest = nil
	}
	plain := (len(rest) == 0 || opensLine(rest[0])) && (n-literal > maxChance || !numeric && literal-digits < implausible)
	// In "12 users" or "12 MB", what the shape happens to want next is no sign of the runtime.
	chance := len(rest) > 0 && isLetter(rest[0]) && literal > 0 && n > literal && n-literal <= maxChance && text[literal] == ' '
	if plain && !chance {
		return max(literal, n-maxChance), n, true
	}
	// The program's text could begin anywhere since the last word.
	first = literal
	for first > 0 && !isLetter(text[first-1]) {
		first--
	}
	return min(first, max(0, n-maxChance)), n, false
}

// opensLine reports whether a line of a log can be expected to begin with b.
// Other bytes suggest that digits before them are the program's.
func opensLine(b byte) bool {
	return isLetter(b) || b >= 0x80 || b < '\t' || bytes.IndexByte([]byte("{[<\"\\=\x1b\r\n"), b) >= 0
}

// resumeAt finds the rest of a record behind output that lacks a newline. It
// returns 0 unless the record ends there, and no digit could belong to either.
func resumeAt(at gcline.Cursor, p piece) int {
	text := p.text[:p.searchTo]
	if len(text) < len(" p") || !bytes.Contains(text[max(0, len(text)-maxRecord):], []byte(" P")) {
		return 0
	}
	for from := max(1, len(text)-maxRecord); from < len(text); from++ {
		rest, skipped := text[from:], text[:from]
		if end, n := at.Read(rest); n <= len(" p") || !end.Done() {
			continue
		}
		// Only a decimal has a set number of digits before its point.
		before := skipped[from-1]
		if isDigit(before) || isDigit(rest[0]) && !begins(rest, "0.0") && bytes.IndexByte([]byte("}])!"), before) < 0 || isRuntimeText(skipped) {
			return 0
		}
		return from
	}
	return 0
}

// isRuntimeText reports whether text may be the end of some other record.
func isRuntimeText(text []byte) bool {
	if slices.ContainsFunc(text, isDigit) && !slices.ContainsFunc(text, isLetter) {
		return true
	}
	text = bytes.ToLower(text)
	return slices.ContainsFunc([]string{"%: ", "ms clock", "ms cpu", "mb,", "mb goal", "mb stacks", "mb globals"},
		func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// beginsLikeNumber reports whether a line of the program's begins with a number
// that stands alone or runs into a letter. Only such a one could pass for the
// end of one of the runtime's.
func beginsLikeNumber(line []byte) bool {
	line = bytes.TrimRight(line, " \t")
	rest := bytes.TrimLeft(line, "0123456789.")
	return len(line) > 0 && isDigit(line[0]) && (len(rest) == 0 || opensLine(rest[0]))
}

// isDated reports whether text begins with a date, a time of day or a Unix time, as the
// lines of most loggers do.
func isDated(text []byte) bool {
	if begins(text, "00:00:00") {
		return string(text[:2]) < "24"
	}
	if begins(text, "2000/00/00") || begins(text, "2000-00-00") {
		month := string(text[5:7])
		return month >= "01" && month <= "12"
	}
	return begins(text, "1000000000.0") && text[1] >= '5'
}

// isBareNumber reports whether a line has digits and nothing else.
func isBareNumber(line []byte) bool {
	return len(line) > 0 && len(bytes.TrimLeft(line, "0123456789")) == 0
}
