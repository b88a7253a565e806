package resp

import (
	"errors"
	"strconv"
)

// A kind is what a token means to a destination.
type kind uint8

const (
	broken kind = iota // the scanner has failed
	null
	failure // an error reply
	text
	integer
	double
	boolean
	array // or a set
	pairs
	push
	end // of a streamed aggregate
)

func (k kind) isScalar() bool    { return k >= text && k <= boolean }
func (k kind) isAggregate() bool { return k >= array && k <= push }

// A scanner reads RESP one token at a time: a whole scalar, or the start of an
// aggregate. It checks all framing and limits, and drops attributes.
type scanner struct {
	input
	config

	// The current token.
	kind kind
	// body is the text of a scalar or error, valid until the next token. A
	// boolean's is "1" or "0", as in RESP2.
	body []byte
	// count is the number of an aggregate's elements, or streamed. A map's
	// keys and values count one each.
	count int

	depth int
}

const (
	streamed = -2 // a length of "?"
	absent   = -1 // RESP2's null
)

var trueBody, falseBody = []byte("1"), []byte("0")

// next reads a token. Without keep, a string's body may be left out.
func (s *scanner) next(keep bool) {
	if body, size := shortString(s.window[s.at:]); size > 0 && len(body) <= s.maxLength {
		s.kind, s.body = text, body
		s.at += size
		return
	}
	s.nextSlow(keep)
}

// shortString returns the body and the encoded size of the string that b starts
// with, if it is whole and of under 100 bytes, as nearly every token is.
func shortString(b []byte) (body []byte, size int) {
	if len(b) < len("$0\r\n\r\n") || b[0] != '$' || b[1]-'0' > 9 {
		return nil, 0
	}
	n, start := int(b[1]-'0'), len("$0\r\n")
	if b[2]-'0' <= 9 {
		n, start = n*10+int(b[2]-'0'), len("$00\r\n")
	}
	stop := start + n
	if stop+2 > len(b) || string(b[start-2:start]) != "\r\n" || string(b[stop:stop+2]) != "\r\n" {
		return nil, 0
	}
	return b[start:stop], stop + 2
}

func (s *scanner) nextSlow(keep bool) {
	line := s.line()
	attributed := false
	for ; s.err == nil && line[0] == '|'; line = s.line() {
		s.startAggregate(pairs, line)
		s.skip()
		attributed = true
	}
	if s.err == nil {
		s.parse(line, keep)
	}
	if attributed && s.kind == end {
		s.failf("an attribute has no value after it")
	}
	if s.err != nil {
		s.kind, s.body = broken, nil
	}
}

func (s *scanner) parse(line []byte, keep bool) {
	s.body = line[1:]
	valid := true
	switch line[0] {
	case '+':
		s.kind = text
	case '-':
		s.kind = failure
	case ':':
		s.kind, valid = integer, isInteger(s.body)
	case '(':
		s.kind, valid = text, isInteger(s.body)
	case ',':
		s.kind, valid = double, s.checkDouble()
	case '#':
		s.kind, valid = boolean, string(s.body) == "t" || string(s.body) == "f"
		if s.body = falseBody; string(line) == "#t" {
			s.body = trueBody
		}
	case '_':
		s.kind, valid = null, len(s.body) == 0
	case '.':
		s.kind, valid = end, len(s.body) == 0
	case '$', '!', '=':
		s.readString(line, keep)
	case '*', '~':
		s.startAggregate(array, line)
	case '%':
		s.startAggregate(pairs, line)
	case '>':
		s.startAggregate(push, line)
	default:
		valid = false
	}
	if !valid {
		s.failf("malformed line %s", excerpt(line))
	}
}

func (s *scanner) checkDouble() bool {
	if string(s.body) == "-nan" {
		// Redis before 7.2 passes on what the C library prints.
		s.body = s.body[1:]
	}
	_, err := strconv.ParseFloat(string(s.body), 64)
	return err == nil || errors.Is(err, strconv.ErrRange)
}

// length returns the number that follows a line's type byte, or else streamed
// or absent where the type allows them.
func (s *scanner) length(line []byte, limit int, option string) int {
	switch string(line) {
	case "$-1", "*-1":
		return absent
	case "$?", "*?", "~?", "%?":
		return streamed
	}
	n, err := parseDigits(line[1:])
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		s.failf("malformed length %s", excerpt(line))
	case err != nil || n > uint64(limit):
		s.failf("length %s is over the limit of %d that resp.%s sets", excerpt(line), limit, option)
	default:
		return int(n)
	}
	return absent
}

func (s *scanner) readString(line []byte, keep bool) {
	const formatSize = len("txt:")
	prefix := line[0]
	s.kind = text
	switch n := s.length(line, s.maxLength, "MaxLength"); {
	case n == absent:
		s.kind = null
	case n == streamed:
		s.readChunks(keep)
	case prefix == '=':
		if body := s.bulk(n, true); len(body) >= formatSize && body[formatSize-1] == ':' {
			s.body = body[formatSize:]
		} else {
			s.failf("verbatim string %s has no format prefix", excerpt(body))
		}
	case prefix == '!':
		s.kind, s.body = failure, s.bulk(n, keep)
	default:
		s.body = s.bulk(n, keep)
	}
}

// readChunks reads a streamed string.
func (s *scanner) readChunks(keep bool) {
	s.body = nil
	for total := 0; ; {
		line := s.line()
		if s.err != nil || line[0] != ';' {
			s.failf("malformed chunk %s", excerpt(line))
			return
		}
		n := s.length(line, s.maxLength, "MaxLength")
		if n <= 0 {
			return
		}
		if n > s.maxLength-total {
			s.failf("a streamed string is over the limit of %d that resp.MaxLength sets", s.maxLength)
			return
		}
		total += n
		if chunk := s.bulk(n, keep); keep {
			s.body = append(s.body, chunk...)
		}
	}
}

func (s *scanner) startAggregate(k kind, line []byte) {
	if k != pairs {
		s.count = s.length(line, s.maxElements, "MaxElements")
	} else if s.count = s.length(line, s.maxElements/2, "MaxElements"); s.count > 0 {
		s.count *= 2
	}
	if s.kind = k; s.count == absent {
		s.kind = null
	} else if s.depth >= s.maxDepth {
		s.failf("nesting is over the limit of %d that resp.MaxDepth sets", s.maxDepth)
	}
}
