package gctrace

const maxKiB = 1 << 50

// read reads what follows "scav".
func (s *Scavenge) read(c *cursor) {
	s.Fields = HasWork | HasReleased | HasUtilization
	n := c.upTo(maxKiB)
	if c.atDigit() {
		s.Fields |= HasGeneration
		s.Generation, n = n, c.upTo(maxKiB)
	}
	c.expect(" KiB work")
	if c.accept(" (bg), ") {
		s.Fields |= HasEager
		s.EagerBytes = c.upTo(maxKiB) << 10
		c.expect(" KiB work (eager)")
	}
	s.WorkBytes = n<<10 + s.EagerBytes
	c.expectByte(',')
	s.ReleasedBytes = c.upTo(maxKiB) << 10
	if !c.accept(" KiB now, ") {
		c.expect(" KiB total, ")
	}
	s.Percent = c.small()
	c.expect("% util")
	s.Forced = c.accept(" (forced)")
	s.ControllerReset = c.accept(" [controller reset]")
}

// readLegacy reads what follows "scvg".
func (s *Scavenge) readLegacy(c *cursor) {
	s.Legacy = true
	if s.Forced = c.accept("-1"); !s.Forced && c.atDigit() {
		s.Fields |= HasGeneration
		s.Generation = c.whole()
	}
	c.expectByte(':')
	if c.atDigit() {
		s.Fields |= HasWork
		s.WorkBytes = c.upTo(maxKiB>>10) << 10
		if !c.accept(" KB released") {
			c.expect(" MB released")
			s.WorkBytes <<= 10
		}
		return
	}
	s.Fields |= HasSpans | HasReleased
	c.expect(" inuse: ")
	s.InUse = c.size()
	c.expect(", idle: ")
	s.Idle = c.size()
	c.expect(", sys: ")
	s.Sys = c.size()
	c.expect(", released: ")
	s.ReleasedBytes = c.upTo(maxKiB>>10) << 20
	c.expect(", consumed: ")
	s.Consumed = c.size()
	c.expect(" (MB)")
}
