package gctrace

import (
	"strconv"
	"time"
)

// A cursor reads the tokens of a line. After a mismatch, failed stays set and
// further reads are harmless, so a shape is checked once, at its end.
type cursor struct {
	line   []byte
	at     int
	failed bool
}

func isDigit(b byte) bool { return b-'0' < 10 }

func isBlank(b byte) bool { return b == ' ' || b == '\t' }

func isLetter(b byte) bool { return (b|0x20)-'a' < 26 }

func lower(b byte) byte {
	if b-'A' < 26 {
		return b | 0x20
	}
	return b
}

// next is the position of the next byte that is not blank.
func (c *cursor) next() int {
	i := c.at
	for i < len(c.line) && isBlank(c.line[i]) {
		i++
	}
	return i
}

// accept consumes text, which is spelled as the runtime prints it, if it comes
// next. The line may differ in letter case and in blanks.
func (c *cursor) accept(text string) bool {
	if end := c.at + len(text); end <= len(c.line) && string(c.line[c.at:end]) == text {
		c.at = end
		return true
	}
	line, i := c.line, c.at
	for _, want := range []byte(text) {
		if want == ' ' {
			continue
		}
		for i < len(line) && isBlank(line[i]) {
			i++
		}
		if i == len(line) || lower(line[i]) != lower(want) {
			return false
		}
		i++
	}
	c.at = i
	return true
}

func (c *cursor) expect(text string) {
	if !c.accept(text) {
		c.failed = true
	}
}

// expectByte is expect, made quick for the marks between numbers.
func (c *cursor) expectByte(mark byte) {
	if i := c.next(); i < len(c.line) && c.line[i] == mark {
		c.at = i + 1
	} else {
		c.failed = true
	}
}

func (c *cursor) atDigit() bool {
	i := c.next()
	return i < len(c.line) && isDigit(c.line[i])
}

// whole reads a number that is not negative.
func (c *cursor) whole() int64 {
	const maxDigits = 18 // any more might overflow
	line, start := c.line, c.next()
	i, n := start, int64(0)
	for ; i < len(line) && isDigit(line[i]); i++ {
		n = n*10 + int64(line[i]-'0')
	}
	if i == start || i-start > maxDigits {
		c.failed = true
		return 0
	}
	c.at = i
	return n
}

// upTo reads a whole number no greater than limit.
func (c *cursor) upTo(limit int64) int64 {
	n := c.whole()
	if n > limit {
		c.failed = true
		return 0
	}
	return n
}

const maxBytes = 1<<63 - 1

// saturating reads a count of bytes, which GOGC=off can push past int64.
func (c *cursor) saturating() int64 {
	if !c.atDigit() {
		c.failed = true
	}
	n := int64(0)
	for c.at = c.next(); c.at < len(c.line) && isDigit(c.line[c.at]); c.at++ {
		if digit := int64(c.line[c.at] - '0'); n > (maxBytes-digit)/10 {
			n = maxBytes
		} else {
			n = n*10 + digit
		}
	}
	return n
}

func (c *cursor) small() int { return int(c.upTo(1<<31 - 1)) }

// size reads mebibytes, of which a 64-bit count of bytes has fewer than 1<<44.
func (c *cursor) size() MiB { return MiB(c.upTo(1 << 44)) }

var placeValues = [...]int64{1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1}

// billionths reads the decimal fraction of a number, if it has one.
func (c *cursor) billionths() int64 {
	line, i := c.line, c.at
	if i+1 >= len(line) || line[i] != '.' || !isDigit(line[i+1]) {
		return 0
	}
	n, place := int64(0), 0
	for i++; i < len(line) && isDigit(line[i]); i, place = i+1, place+1 {
		if place < len(placeValues) {
			n += placeValues[place] * int64(line[i]-'0')
		}
	}
	c.at = i
	return n
}

// millis reads a time in milliseconds. Its limit, of years, lets a line's
// times be added up without overflow.
func (c *cursor) millis() time.Duration {
	return time.Duration(c.upTo(1e11)*1e6 + c.billionths()/1e3)
}

// float reads both +1.500000e+000, as printed up to Go 1.25, and 1.5.
func (c *cursor) float() float64 {
	start := c.next()
	c.at = start
	if !c.accept("+") {
		c.accept("-")
	}
	if !c.accept("Inf") && !c.accept("NaN") {
		c.skipDigits()
		c.billionths()
		if rest := c.line[c.at:]; len(rest) > 2 && lower(rest[0]) == 'e' && (rest[1] == '+' || rest[1] == '-') {
			c.at += 2
			c.skipDigits()
		}
	}
	const longest = 32 // a longer string would be allocated
	if c.failed || c.at == start || c.at-start > longest {
		c.failed = true
		return 0
	}
	f, err := strconv.ParseFloat(string(c.line[start:c.at]), 64)
	c.failed = err != nil
	return f
}

func (c *cursor) skipDigits() {
	for c.at < len(c.line) && isDigit(c.line[c.at]) {
		c.at++
	}
}
