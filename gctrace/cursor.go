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
	for i < len(c.line) && (c.line[i] == ' ' || c.line[i] == '\t') {
		i++
	}
	return i
}

// accept consumes text, which is in lower case and has no blanks, if it comes
// next. The line may have either case, and blanks anywhere.
func (c *cursor) accept(text string) bool {
	line, matched := c.line, 0
	for i := c.at; i < len(line); i++ {
		if b := line[i]; b == text[matched] || lower(b) == text[matched] {
			if matched++; matched == len(text) {
				c.at = i + 1
				return true
			}
		} else if b != ' ' && b != '\t' {
			break
		}
	}
	return false
}

func (c *cursor) expect(text string) {
	if !c.accept(text) {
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

// billionths reads the decimal fraction of a number, if it has one.
func (c *cursor) billionths() int64 {
	line, i := c.line, c.at
	if i+1 >= len(line) || line[i] != '.' || !isDigit(line[i+1]) {
		return 0
	}
	n, scale := int64(0), int64(1e9)
	for i++; i < len(line) && isDigit(line[i]); i++ {
		scale /= 10
		n += scale * int64(line[i]-'0')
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
	if !c.accept("inf") && !c.accept("nan") {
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
