package gcline

import (
	"bytes"
	"strings"
)

// A Shape spells out one form of a line, in lower case. N stands for a whole
// number, D for a decimal and W for words. What is in braces may come any number
// of times, and its first byte must tell it from what follows.
type Shape string

const (
	threePhases = "D+D+D ms clock, D+D/D/D+D ms cpu, N->N->N mb, "
	fivePhases  = "D+D+D+D+D ms clock, D+D+D+D/D/D+D ms cpu, N->N->N mb, "
	withRoots   = threePhases + "N mb goal, N mb stacks, N mb globals, N p"
)

// Cycles are the exact shapes of a cycle's line, newest first, without any
// "(forced)". The less that a shape allows, the more torn lines it can repair.
var Cycles = []Shape{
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

// Traced are all the whole lines that gctrace=1 prints from Go 1.5 on. They leave
// room for the fields that a later release may add.
var Traced = []Shape{
	"gc N @Ds N%{ (W)}: D{+D} ms clock, D{+D}{/D}{+D} ms cpu, N->N->N mb, N {mb W, N }p{ (W)}\n",
	"gc forced\n",
	// Until Go 1.14, the scavenger reported under gctrace too.
	"scvg{N}: N mb released\n",
	"scvg{N}: inuse: N, idle: N, sys: N, released: N, consumed: N (mb)\n",
}

// cycleWords stand once in each cycle's line of Go 1.5 or later.
const cycleWords = " ms clock, "

// HasCycle reports whether text plainly holds such a line.
func HasCycle(text []byte) bool { return bytes.Contains(text, []byte(cycleWords)) }

// CountCycles counts such lines.
func CountCycles(text []byte) int { return bytes.Count(text, []byte(cycleWords)) }

// A Cursor is a position within a shape. It is a value: moving gives a new one.
type Cursor struct {
	shape Shape
	at    int
	// last is the latest byte of the number or words that have begun, or 0.
	last  byte
	point bool // the number has its decimal point
}

// Start is the position before a shape's first byte.
func (s Shape) Start() Cursor { return Cursor{shape: s} }

// Next is the shape's next symbol, or 0 at its end.
func (c Cursor) Next() byte {
	if c.at == len(c.shape) {
		return 0
	}
	return c.shape[c.at]
}

// InNumber reports whether a number has begun, and may go on.
func (c Cursor) InNumber() bool { return c.last != 0 }

// EndNumber ends the number that has begun, if it can end here.
func (c Cursor) EndNumber() Cursor {
	if c.last == 0 || c.last == '.' {
		return c
	}
	return c.moved(c.at + 1)
}

// Done reports whether the whole shape has come.
func (c Cursor) Done() bool { return c.EndNumber().Next() == 0 }

// Read takes as much of text as can come next, and says how many bytes that was.
func (c Cursor) Read(text []byte) (Cursor, int) {
	for i, b := range text {
		next, ok := c.step(b)
		if !ok {
			return c, i
		}
		c = next
	}
	return c, len(text)
}

func (c Cursor) moved(to int) Cursor { return Cursor{shape: c.shape, at: to} }

// step gives the position after b, if b can come next. A number or words end at the
// first byte that cannot be theirs.
func (c Cursor) step(b byte) (Cursor, bool) {
	switch symbol := c.Next(); symbol {
	case 0:
		return c, false
	case '{':
		if inside, ok := c.moved(c.at + 1).step(b); ok {
			return inside, true
		}
		return c.moved(c.at + strings.IndexByte(string(c.shape[c.at:]), '}') + 1).step(b)
	case '}':
		return c.moved(strings.LastIndexByte(string(c.shape[:c.at]), '{')).step(b)
	case 'N', 'D', 'W':
		point := b == '.' && symbol == 'D' && c.last != 0 && !c.point
		if point || symbol != 'W' && b-'0' < 10 || symbol == 'W' && (b == ' ' || b-'a' < 26) {
			c.last, c.point = b, c.point || point
			return c, true
		}
		if after := c.EndNumber(); after != c {
			return after.step(b)
		}
		return c, false
	default:
		return c.moved(c.at + 1), b == symbol || b-'A' < 26 && b|0x20 == symbol
	}
}
