package summary

import (
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/recording"
)

// The factors by which an estimate may be out.
const (
	// otherWindow is for a rate that is carried over to another stretch of one load.
	otherWindow = 1.3
	// rough is for one measure that stands in for a related one.
	rough = 1.5
)

// timeSlice is how long Linux lets a thread run, at its usual 250 ticks a second.
const timeSlice = 0.004

// MostWaiting widens the low bound of marking time that has had waiting taken off.
// Chosen: marking may have waited a quarter more than the other threads did.
const MostWaiting = 0.75

// onCPU is the share of the marking time that was work. The runtime times
// marking by the wall clock, so on a busy machine it can pass the CPU time of
// the whole process. This is the one place that decides how much to take off.
func onCPU(mark, cycles, wait *quantity.Quantity) float64 {
	// Marking that fits in a slice is seldom put off its CPU: the waiting is then
	// that of a server's threads as they wake.
	if !wait.Is(quantity.Measured) || cycles == nil || !mark.AtLeast(timeSlice*cycles.Value) {
		return 1
	}
	const least = 0.01 // so that marking is never free
	return max(1-wait.Value, least)
}

// cpuByProfile carries a profile's CPU per second over to the window.
func cpuByProfile(c *chooser) *quantity.Quantity {
	duration, p := c.get(Duration), c.CPU
	if duration == nil || p == nil || p.Duration == 0 {
		return nil
	}
	// A log or a lifetime may be far longer than the load that was profiled.
	alike := c.window == OfTrace || c.window == OfScrapes && !c.counters.idle()
	if c.window != OfHeapProfile && (!alike || !enoughSamples(p)) {
		return nil
	}
	cores := quantity.Roughly(p.Total.Seconds()/p.Duration.Seconds(), otherWindow, fromCPUProfile)
	return new(quantity.Product(*duration, cores, fromCPUProfile))
}

// markByProfile is a profile's share of the process's CPU. Default Prometheus
// metrics have no time for the collector, so this often is all that there is.
func markByProfile(c *chooser) *quantity.Quantity {
	used, from := c.get(ProcessCPU), fromCPUProfile
	if used == nil || (profileOfCycles{}).offer(c, UsedCPUShare) == nil || c.window == OfRun || c.window == OfLifetime {
		return nil
	}
	if c.window == OfScrapes {
		if c.CPU.Marking() == 0 { // it fell between the cycles that were counted
			return nil
		}
		from += ", " + c.counters.from
	}
	return new(quantity.Product(*c.get(ProfileMarkShare), *used, from))
}

// A traceSample is a trace's cycles, as a sample of those between the scrapes.
type traceSample struct {
	// mark and busy are the sampled cycles' MarkCPU and BusyCPU, in seconds.
	mark, busy float64
	// scale is the counted cycles ÷ the sampled ones.
	scale float64
	from  string
}

// sample is nil unless the window is the scrapes', and both they and the trace saw cycles.
func (c *chooser) sample() *traceSample {
	w := c.counted()
	if w == nil || w.cycles() == 0 || c.Trace == nil || len(c.Trace.Cycles) == 0 {
		return nil
	}
	s := &traceSample{scale: w.cycles() / float64(len(c.Trace.Cycles)), from: fromTrace + ", " + w.from}
	for i := range c.Trace.Cycles {
		s.mark += c.Trace.Cycles[i].MarkCPU().Seconds()
		s.busy += c.Trace.Cycles[i].BusyCPU().Seconds()
	}
	return s
}

func forcedByTrace(c *chooser) *quantity.Quantity {
	s := c.sample()
	if s == nil || countForced(c.Trace.Cycles) == 0 {
		return nil
	}
	forced := countForced(c.Trace.Cycles)
	return new(quantity.Between(forced*s.scale, forced, c.counters.cycles(), quantity.Estimated, s.from))
}

func markByTrace(c *chooser) *quantity.Quantity {
	s := c.sample()
	if s == nil {
		return nil
	}
	mark := quantity.Roughly(s.mark*s.scale, otherWindow, s.from)
	// Waiting for a CPU inflates the trace's times, but not their ratio.
	if used, t := c.get(ProcessCPU), c.Trace; used != nil && t.Running > 0 && len(t.Cycles) >= fewCycles {
		work := min(mark.Value, used.Value*s.mark/t.Running.Seconds())
		mark = quantity.Roughly(work, rough, s.from).Capped(mark.High)
	}
	return &mark
}

// markByFraction is the last resort: GCCPUFraction, less the pauses.
func markByFraction(c *chooser) *quantity.Quantity {
	w, procs := c.counted(), c.get(Procs)
	if w == nil || !procs.Above(0) {
		return nil
	}
	busy := w.busyByFraction()
	if busy == nil {
		return nil
	}
	// Idle marking comes on top, and can be several times as much.
	const leastMarking, withIdle = 0.1, 4
	mark := max(busy.Value-c.get(PauseTotal).Or(0), leastMarking*busy.Value) * procs.Value
	return new(quantity.Between(mark, mark/2, withIdle*mark, quantity.Estimated, busy.From))
}

// capacityByClasses divides the runtime's own account by a timed window. The
// account's own total stops at the last cycle, so this is the better divisor.
func capacityByClasses(c *chooser) *quantity.Quantity {
	w, duration, procs := c.counted(), c.get(Duration), c.get(Procs)
	if w == nil || w.idle() || w.classes() == nil || !duration.Is(quantity.Measured) || procs == nil {
		return nil
	}
	return new(quantity.Exact(busyIn(w.classes()), w.from).Over(duration.Times(procs.Value)).Capped(1))
}

// capacityOfScrapes takes the collector's time from whichever source has it.
func capacityOfScrapes(c *chooser) *quantity.Quantity {
	w := c.counted()
	if w == nil {
		return nil
	}
	if share := c.get(LifetimeShare); share != nil && w.lifetime {
		return share
	}
	busy := w.busyByFraction() // wall time, with all processors taken
	if s := c.sample(); busy == nil && s != nil {
		busy = new(quantity.Roughly(s.busy*s.scale/float64(c.Trace.Procs), otherWindow, s.from))
	}
	if mark := quantity.Ratio(c.get(MarkCPU), c.get(Procs)); busy == nil && mark != nil {
		// Some of it may have been idle marking, which takes nothing from the program.
		high := mark.High + c.get(PauseTotal).Or(0)
		busy = new(quantity.Between(mark.Value, mark.Low/2, high, quantity.Estimated, mark.From))
	}
	if share := quantity.Ratio(busy, c.get(Duration)); share != nil {
		return new(share.Capped(1))
	}
	return nil
}

func lifetimeByClasses(c *chooser) *quantity.Quantity {
	s := latest(c.Scrapes, func(s *recording.Scrape) bool { return s.CPU != nil })
	if s == nil || s.CPU.Total == nil {
		return nil
	}
	return new(quantity.Exact(busyIn(s.CPU)/s.CPU.Total.Seconds(), string(s.From)).Capped(1))
}

// usedShareOfRun divides a log's GC time by a child's CPU time.
func usedShareOfRun(c *chooser) *quantity.Quantity {
	if !c.get(ProcessCPU).Above(0) || !c.came(MarkCPU, log) {
		return nil
	}
	return usedShareLessWaiting(c, usage.offer(c, CPUWaitShare).amount(), fromLog+", "+fromUsage)
}

// usedShareOfReadings is the same for the runtime's own account, which is timed as a log is.
func usedShareOfReadings(c *chooser) *quantity.Quantity {
	if !c.get(ProcessCPU).Above(0) || !c.came(MarkCPU, scrapes) || !c.came(CPUWaitShare, system) {
		return nil
	}
	return usedShareLessWaiting(c, c.get(CPUWaitShare), c.get(MarkCPU).From+", "+fromSchedstat)
}

// usedShareLessWaiting needs MarkCPU and ProcessCPU. wait may be nil.
func usedShareLessWaiting(c *chooser, wait *quantity.Quantity, from string) *quantity.Quantity {
	mark := c.get(MarkCPU)
	timed := (mark.Value + c.get(PauseTotal).Or(0)) / c.get(ProcessCPU).Value
	share, low := timed*onCPU(mark, c.get(Cycles), wait), MostWaiting*timed*(1-wait.Or(0))
	return new(quantity.Between(share, low, timed*logTimeLoss, quantity.Estimated, from).Capped(1))
}

// usedShareOfTotals stands in where nothing measured the share. Up to half of
// the marking time may be waiting for a CPU.
func usedShareOfTotals(c *chooser) *quantity.Quantity {
	mark, used := c.get(MarkCPU), c.get(ProcessCPU)
	switch t := c.Trace; {
	case mark != nil && used.Above(0):
		work := quantity.Between(mark.Value, mark.Low/2, mark.High, quantity.Estimated, mark.From)
		return new(work.Times(1 / used.Value).Capped(1))
	case c.window == OfTrace && t.Running > 0 && t.Ended > 0:
		// With a cycle or two, the share depends on where the trace began and ended.
		return new(quantity.Roughly(mark.Value/t.Running.Seconds(), fewCycles, fromTrace).Capped(1))
	}
	return nil
}

// waitByTrace compares a trace, which times goroutines by the wall clock, with
// the CPU that the system counted. Bytes allocated stand for work done, so that
// a change of load between the two does not pass for waiting.
func waitByTrace(c *chooser) *quantity.Quantity {
	t, w := c.Trace, c.counters
	if t == nil || w == nil || w.lifetime || t.Allocated == nil || len(t.Cycles) < fewCycles || t.Running < time.Second/2 {
		return nil
	}
	// With a much smaller or larger part of the work, the trace may have caught another kind.
	const leastPart, mostPart = 0.05, 2
	cpu, part := scrapes.offer(c, ProcessCPU).amount(), float64(*t.Allocated)/w.allocated()
	if !cpu.AtLeast(1) || part < leastPart || part > mostPart {
		return nil
	}
	waiting := func(factor float64) float64 { return clamp(1-factor*cpu.Value*part/t.Running.Seconds(), 0, 1) }
	from := fromTrace + ", " + w.from
	return new(quantity.Between(waiting(1), waiting(otherWindow), waiting(1/otherWindow), quantity.Estimated, from))
}
