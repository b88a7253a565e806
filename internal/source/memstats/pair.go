package memstats

import "bytes"

// A pair is a field's name and its value, within a line.
type pair struct {
	spelling
	// number is absent for a list, which begins at end.
	number     number
	start, end int
	// loose says that only blanks stood between the two, as they may in a sentence.
	loose bool
}

func isLetter(b byte) bool { return (b|0x20)-'a' < 26 }
func isDigit(b byte) bool  { return b-'0' < 10 }
func inWord(b byte) bool   { return isLetter(b) || isDigit(b) || b == '_' }

// nextPair finds the first from line[from] on.
func nextPair(line []byte, from int) (pair, bool) {
	for at := from; at < len(line); at++ {
		if !isLetter(line[at]) {
			continue
		}
		// "\tSys" is how a quoted message has it.
		if at > 0 && line[at-1] == '\\' && (line[at] == 't' || line[at] == 'n') {
			continue
		}
		if mayBeginName(line[at:]) {
			if p, ok := pairAt(line, at); ok {
				return p, true
			}
		}
		for at < len(line) && (inWord(line[at]) || line[at] == '-') {
			at++
		}
	}
	return pair{}, false
}

func countPairs(line []byte) (n int) {
	for p, ok := nextPair(line, 0); ok; p, ok = nextPair(line, p.end) {
		n++
	}
	return n
}

// pairAt reads a name that begins at start, and what follows it.
func pairAt(line []byte, start int) (p pair, ok bool) {
	p.start = start
	if p.spelling, p.end = nameAt(line, start); p.end == start {
		return stackAt(line, start)
	}
	rest := bytes.TrimLeft(line[p.end:], " \t\"'\\*`")
	if unit, after := unitInBrackets(rest); unit != "" {
		p.unit, rest = unit, bytes.TrimLeft(after, " \t")
	}
	if p.loose = len(rest) == 0 || rest[0] != ':' && rest[0] != '=' && rest[0] != '|'; !p.loose {
		rest = bytes.TrimLeft(rest[1:], " \t\"'\\*`")
	} else if line[start] >= 'a' {
		return p, false // as in Prometheus text, and most sentences
	}
	if p.field.isRing() || p.field == bySize || p.field == unused {
		p.end = len(line) - len(rest)
		return p, !p.loose
	}
	p.number, rest, ok = readNumber(skipType(rest))
	p.end = len(line) - len(rest)
	return p, ok
}

// nameAt gives the longest name that begins at start, and its end; without one, that is start.
// Its words may be parted, as in "Heap Sys", which must not be read as Sys.
func nameAt(line []byte, start int) (found spelling, end int) {
	var room [longestName]byte
	name, end := room[:0], start
	for at := start; len(name) < longestName; at++ {
		if at < len(line) && isLetter(line[at]) {
			name = append(name, line[at]|0x20)
			continue
		}
		if s, ok := spellings[string(name)]; ok && (at == len(line) || !inWord(line[at]) && line[at] != '-') {
			found, end = s, at
		}
		if at+1 >= len(line) || line[at] != '_' && line[at] != '-' && line[at] != ' ' || !isLetter(line[at+1]) {
			break
		}
	}
	return found, end
}

// stackAt reads "Stack = 1 / 2", which is how a heap profile gives the part in use and the whole.
func stackAt(line []byte, start int) (pair, bool) {
	rest, ok := bytes.CutPrefix(line[start:], []byte("Stack = "))
	if !ok {
		return pair{}, false
	}
	n, rest, ok := readNumber(rest)
	p := pair{spelling: spelling{field: stackInuse}, number: n, start: start, end: len(line) - len(rest)}
	return p, ok && bytes.HasPrefix(rest, []byte(" / "))
}

// unitInBrackets reads the "(MiB)" of "Alloc (MiB): 12".
func unitInBrackets(text []byte) (unit string, rest []byte) {
	if len(text) > 0 && (text[0] == '(' || text[0] == '[') {
		if unit, rest = readUnit(text[1:]); len(rest) > 0 && (rest[0] == ')' || rest[0] == ']') {
			return unit, rest[1:]
		}
	}
	return "", text
}

// skipType passes over what spew and %#v put before a value.
func skipType(text []byte) []byte {
	for _, name := range []string{
		"(uint64) ", "(uint32) ", "(float64) ", "([256]uint64) (len=256 cap=256) ", "[256]uint64",
	} {
		text = bytes.TrimPrefix(text, []byte(name))
	}
	return text
}
