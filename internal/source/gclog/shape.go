package gclog

// A shape spells out one form of a cycle's record, so that its start can be
// checked without its end. N stands for a whole number and D for a decimal; the
// rest is literal text, in lower case.
type shape string

const (
	threePhases = "D+D+D ms clock, D+D/D/D+D ms cpu, N->N->N mb, "
	fivePhases  = "D+D+D+D+D ms clock, D+D+D+D/D/D+D ms cpu, N->N->N mb, "
	withRoots   = threePhases + "N mb goal, N mb stacks, N mb globals, N p"
)

var cycleShapes = []shape{
	"gc N @Ds N%: " + withRoots,
	"gc N @Ds N% (checking for goroutine leaks): " + withRoots,
	"gc N @Ds N%: " + threePhases + "N mb goal, N p",
	"gc N @Ds N%: " + fivePhases + "N mb goal, N p",
	"gc #N @Ds N%: " + fivePhases + "N mb goal, N p",
	"gc #N @Ds N%: " + fivePhases + "N p",
	"gcN(N): N+N+N+N us, N -> N mb, N (N-N) objects",
	"gcN(N): N+N+N ms, N -> N mb N -> N (N-N) objects",
	"gcN(N): N+N+N ms , N -> N mb N -> N (N-N) objects",
}

// A place is a position within a shape.
type place struct {
	// rest is what is yet to come, with any number that has begun.
	rest shape
	// last is the latest byte of that number, or 0; point says that it has a
	// decimal point.
	last  byte
	point bool
}

// step gives the place after b, if b can come next.
func (p place) step(b byte) (place, bool) {
	if p.rest == "" {
		return p, false
	}
	kind := p.rest[0]
	switch {
	case kind != 'N' && kind != 'D':
		return place{rest: p.rest[1:]}, lower(b) == kind
	case isDigit(b), b == '.' && kind == 'D' && isDigit(p.last) && !p.point:
		return place{rest: p.rest, last: b, point: p.point || b == '.'}, true
	case isDigit(p.last):
		return p.afterNumber().step(b)
	}
	return p, false
}

// afterNumber ends the number that has begun, if it can end here.
func (p place) afterNumber() place {
	if isDigit(p.last) {
		return place{rest: p.rest[1:]}
	}
	return p
}

// match returns how many bytes of text can come next.
func (p place) match(text []byte) int {
	for i, b := range text {
		var ok bool
		if p, ok = p.step(b); !ok {
			return i
		}
	}
	return len(text)
}

// skip gives the place after text, which must match.
func (p place) skip(text []byte) place {
	for _, b := range text {
		p, _ = p.step(b)
	}
	return p
}

func (p place) done() bool { return p.afterNumber().rest == "" }

func isDigit(b byte) bool { return b-'0' < 10 }

func isLetter(b byte) bool { return (b|0x20)-'a' < 26 }

func isBlank(b byte) bool { return b == ' ' || b == '\t' }

func lower(b byte) byte {
	if b-'A' < 26 {
		return b | 0x20
	}
	return b
}

// fits reports whether text begins with pattern, in which 0 stands for a digit.
func fits(text []byte, pattern string) bool {
	if len(text) < len(pattern) {
		return false
	}
	for i := range len(pattern) {
		if text[i] != pattern[i] && (pattern[i] != '0' || !isDigit(text[i])) {
			return false
		}
	}
	return true
}
