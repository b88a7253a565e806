package gctrace

// readPacer reads what follows "pacer:".
func (r *Record) readPacer(c *cursor) {
	switch {
	case c.accept(" assist ratio="):
		r.Kind = KindPacerStart
		r.PacerStart.read(c)
	case c.accept(" sweep done at heap size "):
		r.Kind = KindSweep
		r.Sweep.read(c)
	case c.accept(" H_m_prev="):
		r.Kind = KindPacerEnd
		r.PacerEnd.readLegacy(c)
	case c.atDigit():
		r.Kind = KindPacerEnd
		r.PacerEnd.read(c)
	}
}

func (p *PacerStart) read(c *cursor) {
	p.AssistRatio = c.float()
	c.expect(" (scan ")
	p.Scan = c.size()
	c.expect(" MB in ")
	p.Heap = c.size()
	c.expect("->")
	p.Goal = c.size()
	c.expect(" MB) workers=")
	p.DedicatedWorkers = c.small()
	c.expectByte('+')
	p.FractionalGoal = c.float()
}

func (p *PacerEnd) read(c *cursor) {
	p.Utilization = float64(c.whole()) / 100
	c.expect("% CPU (")
	p.GoalUtilization = float64(c.whole()) / 100
	c.expect(" exp.) for ")
	heapWork := c.whole()
	c.expectByte('+')
	p.StackWorkBytes = c.whole()
	c.expectByte('+')
	p.GlobalsWorkBytes = c.whole()
	p.WorkBytes = heapWork + p.StackWorkBytes + p.GlobalsWorkBytes
	c.expect(" B work (")
	p.ExpectedWorkBytes = c.whole()
	c.expect(" B exp.) in ")
	p.TriggerBytes = c.whole()
	c.expect(" B -> ")
	p.HeapBytes = c.whole()
	c.expect(" B (")
	skipDelta(c)
	c.expect("goal")
	p.GoalBytes = goalFrom(c, p.HeapBytes)
	c.expect(", cons/mark ")
	p.ConsMark = c.float()
	c.expectByte(')')
	p.ControllerReset = c.accept(" [controller reset]")
}

// goalFrom reads by how much the heap passed its goal, and returns the goal.
func goalFrom(c *cursor, heap int64) int64 {
	if c.accept("-") {
		return heap + min(c.saturating(), maxBytes-heap)
	}
	return heap - c.saturating()
}

// readLegacy goes by position: the names differ only in their letter case,
// which copies do not keep.
func (p *PacerEnd) readLegacy(c *cursor) {
	p.Legacy = true
	p.PreviousMarkedBytes = c.whole()
	p.TriggerGrowth, p.TriggerBytes = readGrowth(c, "h_t=")
	p.HeapGrowth, p.HeapBytes = readGrowth(c, "h_a=")
	p.GoalGrowth, p.GoalBytes = readGrowth(c, "h_g=")
	c.expect("u_a=")
	p.Utilization = c.float()
	c.expect("u_g=")
	p.GoalUtilization = c.float()
	c.expect(" W_a=")
	p.WorkBytes = c.whole()
	// The rest follows from the above.
	for _, name := range [...]string{"goal", "actual"} {
		c.expect(name)
		skipDelta(c)
		c.expectByte('=')
		c.float()
	}
	c.expect("u_a/u_g=")
	c.float()
}

func readGrowth(c *cursor, name string) (ratio float64, bytes int64) {
	c.expect(name)
	ratio = c.float()
	c.expect(name)
	c.accept("-") // GOGC=off overflows
	return ratio, c.saturating()
}

// skipDelta passes over a delta sign in any encoding, or what is left of one.
func skipDelta(c *cursor) {
	c.at = c.next()
	for c.at < len(c.line) && (c.line[c.at] >= 0x80 || c.line[c.at] == '?') {
		c.at++
	}
}

func (s *Sweep) read(c *cursor) {
	s.Heap = c.size()
	c.expect("MB; allocated ")
	s.Allocated = c.size()
	if !c.accept("MB of spans; swept ") {
		c.expect("MB during sweep; swept ")
	}
	s.Pages = c.whole()
	c.expect(" pages at ")
	s.PagesPerByte = c.float()
	c.expect(" pages/byte")
}
