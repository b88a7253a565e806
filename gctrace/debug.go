package gctrace

import "bytes"

// read reads what follows "scan:".
func (s *Scan) read(c *cursor) {
	if s.Total = c.accept("total"); !s.Total {
		c.expect("class")
		if s.Large = c.accept(" L"); !s.Large {
			s.ClassBytes = c.whole()
			c.expect("B")
		}
	}
	s.Objects = c.whole()
	if s.GreenTea = c.accept("+"); !s.GreenTea {
		c.expect("objs")
		return
	}
	s.SpanObjects, s.Objects = readSum(c)
	c.expect("objs,")
	_, s.Spans = readSum(c)
	c.expect("spans")
}

// readSum reads "a+b=c" and returns a+b and c.
func readSum(c *cursor) (terms, total int64) {
	terms = c.whole()
	c.expectByte('+')
	terms += c.whole()
	c.expectByte('=')
	return terms, c.whole()
}

// readFinalizers stands apart because its line has none of the opening words
// of the others, and is too rare to slow the search for those.
func (r *Record) readFinalizers(line []byte) bool {
	const word = "checkfinalizers"
	for at := 0; ; at++ {
		colon := bytes.IndexByte(line[at:], ':')
		if colon < 0 {
			return false
		}
		at += colon
		c := cursor{line: line, at: at - len(word)}
		if c.at < 0 || !c.accept(word+": queue: ") {
			continue
		}
		finalizers := c.whole()
		c.expect(" finalizers + ")
		cleanups := c.whole()
		if c.expect("cleanups"); !c.failed {
			*r = Record{Kind: KindFinalizers, Offset: at - len(word), End: c.at, Finalizers: Finalizers{finalizers, cleanups}}
			return true
		}
	}
}
