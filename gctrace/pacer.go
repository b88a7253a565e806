package gctrace

// readPacer reads what follows "pacer:".
func (r *Record) readPacer(c *cursor) {
	switch {
	case c.accept("assistratio="):
		r.Kind = KindPacerStart
		r.PacerStart.read(c)
	case c.accept("sweepdoneatheapsize"):
		r.Kind = KindSweep
		r.Sweep.read(c)
	case c.accept("h_m_prev="):
		r.Kind = KindPacerEnd
		r.PacerEnd.readLegacy(c)
	case c.atDigit():
		r.Kind = KindPacerEnd
		r.PacerEnd.read(c)
	}
}

func (p *PacerStart) read(c *cursor) {
	p.AssistRatio = c.float()
	c.expect("(scan")
	p.Scan = c.size()
	c.expect("mbin")
	p.Heap = c.size()
	c.expect("->")
	p.Goal = c.size()
	c.expect("mb)workers=")
	p.DedicatedWorkers = c.small()
	c.expect("+")
	p.FractionalGoal = c.float()
}

func (p *PacerEnd) read(c *cursor) {
	p.Utilization = float64(c.whole()) / 100
	c.expect("%cpu(")
	p.GoalUtilization = float64(c.whole()) / 100
	c.expect("exp.)for")
	heapWork := c.whole()
	c.expect("+")
	p.StackWorkBytes = c.whole()
	c.expect("+")
	p.GlobalsWorkBytes = c.whole()
	p.WorkBytes = heapWork + p.StackWorkBytes + p.GlobalsWorkBytes
	c.expect("bwork(")
	p.ExpectedWorkBytes = c.whole()
	c.expect("bexp.)in")
	p.TriggerBytes = c.whole()
	c.expect("b->")
	p.HeapBytes = c.whole()
	c.expect("b(")
	skipDelta(c)
	c.expect("goal")
	p.GoalBytes = goalFrom(c, p.HeapBytes)
	c.expect(",cons/mark")
	p.ConsMark = c.float()
	c.expect(")")
	p.ControllerReset = c.accept("[controllerreset]")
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
	c.expect("w_a=")
	p.WorkBytes = c.whole()
	// The rest follows from the above.
	for _, name := range [...]string{"goal", "actual"} {
		c.expect(name)
		skipDelta(c)
		c.expect("=")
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
	c.expect("mb;allocated")
	s.Allocated = c.size()
	if !c.accept("mbofspans;swept") {
		c.expect("mbduringsweep;swept")
	}
	s.Pages = c.whole()
	c.expect("pagesat")
	s.PagesPerByte = c.float()
	c.expect("pages/byte")
}
