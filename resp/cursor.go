package resp

// A cursor is a position among the elements of an aggregate.
type cursor struct {
	left  int // or streamed
	read  int
	pairs bool
}

// enter starts on the current token's elements. Call advance until it fails.
func (s *scanner) enter() cursor {
	s.depth++
	return cursor{left: s.count, pairs: s.kind == pairs}
}

// advance makes the next element the current token, if there is one. The caller
// must then consume it: an aggregate has elements of its own.
func (s *scanner) advance(c *cursor, keep bool) bool {
	if c.left != 0 {
		s.next(keep)
		if c.left > 0 && s.kind != broken && s.kind != end {
			c.left--
			c.read++
			return true
		}
	}
	return s.advanceSlow(c)
}

func (s *scanner) advanceSlow(c *cursor) bool {
	switch {
	case c.left == 0 || s.kind == broken:
	case s.kind == end:
		if c.left != streamed || c.pairs && c.read%2 != 0 {
			s.failf("an array, set or map ends too soon")
		}
	case c.read == s.maxElements:
		s.failf("a streamed array, set or map is over the limit of %d that resp.MaxElements sets", s.maxElements)
	default:
		c.read++
		return true
	}
	c.left = 0
	s.depth--
	return false
}

// skip consumes the current token.
func (s *scanner) skip() {
	if !s.kind.isAggregate() {
		return
	}
	for c := s.enter(); s.advance(&c, false); {
		s.skip()
	}
}

// first reads the first token of a reply.
func (s *scanner) first() {
	s.depth = 0
	for s.next(true); s.kind == push && !s.keepPushes; s.next(true) {
		s.skip()
	}
	if s.kind == end {
		s.failf("an end marker is outside any array, set or map")
		s.kind = broken
	}
}
