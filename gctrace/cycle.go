package gctrace

import "time"

// readConcurrent reads what follows the "@" from Go 1.5 on.
func (y *Cycle) readConcurrent(c *cursor) {
	y.Fields = HasCPU | HasMarked
	// Some releases for Windows print an uptime of centuries.
	const maxUptime = 30 * 365 * 86400
	if seconds, fraction := c.whole(), c.billionths(); seconds <= maxUptime {
		y.Fields |= HasStart
		y.Start = time.Duration(seconds*1e9 + fraction)
	}
	c.expect("s")
	y.Percent = c.small()
	c.expectByte('%')
	y.LeakCheck = c.accept(" (checking for goroutine leaks)")
	c.expectByte(':')
	y.readClock(c)
	y.readCPU(c)

	y.HeapStart = c.size()
	c.expect("->")
	y.HeapEnd = c.size()
	c.expect("->")
	y.Marked = c.size()
	c.expect(" MB, ")
	if y.Phases == 3 || hasGoal(*c) {
		y.Fields |= HasGoal
		y.Goal = c.size()
		c.expect(" MB goal, ")
	}
	n := c.size()
	if c.accept(" MB stacks, ") {
		y.Fields |= HasRoots
		y.Stacks, y.Globals = n, c.size()
		c.expect(" MB globals, ")
		n = c.size()
	}
	y.Procs = int(min(n, 1<<31-1))
	// The program's own output may follow at once, but "5 processes" is no "5 P".
	if c.expect(" P"); c.at < len(c.line) && c.line[c.at-1] == 'p' && isLetter(c.line[c.at]) {
		c.failed = true
	}
	y.Forced = c.accept(" (forced)")
}

// hasGoal looks ahead, because early builds of Go 1.5 print no goal.
func hasGoal(c cursor) bool {
	c.whole()
	return c.accept(" MB goal")
}

func (y *Cycle) readClock(c *cursor) {
	y.Phases = 3
	y.SweepTermination = c.millis()
	c.expectByte('+')
	y.Mark = c.millis()
	c.expectByte('+')
	y.MarkTermination = c.millis()
	if !c.accept(" ms clock, ") {
		c.expectByte('+')
		y.Phases = 5
		y.Mark += y.MarkTermination + c.millis()
		c.expectByte('+')
		y.MarkTermination = c.millis()
		c.expect(" ms clock, ")
	}
}

func (y *Cycle) readCPU(c *cursor) {
	y.SweepTerminationCPU = c.millis()
	c.expectByte('+')
	for range y.Phases - 3 {
		y.BackgroundCPU += c.millis()
		c.expectByte('+')
	}
	y.AssistCPU = c.millis()
	c.expectByte('/')
	y.BackgroundCPU += c.millis()
	c.expectByte('/')
	y.IdleCPU = c.millis()
	c.expectByte('+')
	y.MarkTerminationCPU = c.millis()
	c.expect(" ms cpu, ")
}

// readOnePause reads what follows "gc1(2):" up to Go 1.4.
func (y *Cycle) readOnePause(c *cursor) {
	y.Fields = HasObjects
	for more := true; more && y.Phases < 4; more = c.accept("+") {
		y.MarkTermination += c.millis()
		y.Phases++
	}
	if y.Phases < 3 {
		c.failed = true
	}
	if c.accept(" us") {
		y.MarkTermination /= 1000
	} else {
		c.expect(" ms")
	}
	c.accept(",")
	left := c.size()
	c.expect("->")
	right := c.size()
	c.expect(" MB")
	c.accept(",")
	y.Objects = c.whole()
	if c.accept("->") {
		y.Fields |= HasMarked
		y.HeapStart, y.HeapEnd, y.Marked = left, left, right
		y.Objects = c.whole()
	} else {
		// Go 1.3 began to sweep after the pause, and the arrow changed meaning.
		y.Fields |= HasPreviousMarked
		y.PreviousMarked, y.HeapEnd = left, right
	}
	c.expectByte('(')
	y.Mallocs = c.whole()
	c.expectByte('-')
	y.Frees = c.whole()
	c.expect(") objects")
	skipCounters(c)
}

// skipCounters passes over a tail such as ", 22(1000) handoff, 276/7/0 yields",
// which differs from release to release.
func skipCounters(c *cursor) {
	for {
		tail := *c
		if !tail.accept(",") || !tail.atDigit() {
			return
		}
		for tail.atDigit() {
			tail.whole()
			if tail.failed {
				return
			}
			_ = tail.accept("(") || tail.accept(")") || tail.accept("/")
		}
		tail.at = tail.next()
		for tail.at < len(tail.line) && isLetter(tail.line[tail.at]) {
			tail.at++
		}
		*c = tail
	}
}
