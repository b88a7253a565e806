package control

import (
	"math"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

// Time constants of the estimates. Each follows quickly in the direction where
// lag does harm, and slowly in the other, so that bursts do not make the settings swing.
const (
	rateRise   = 500 * time.Millisecond
	rateFall   = 20 * time.Second
	costWindow = 2 * time.Second
	liveFall   = 10 * time.Second
	// burstFall leaves nine tenths of a daily job's burst remembered when it comes again.
	burstFall   = 10 * 24 * time.Hour
	shareWindow = time.Second
)

// load is what the samples so far say about the program. Sizes are in bytes.
type load struct {
	rate float64 // allocated per second
	// peakLive is the recent high of the live heap. A small heap's reading
	// jumps about with what is allocated during marking, and GOGC multiplies it.
	// One high reading, from a stalled cycle, counts only while it is the
	// latest; heldLive remembers what two in a row have reached.
	peakLive, heldLive float64
	jump               units.Bytes // of the latest cycle
	// mostNeeded is the high of the live heap and non-Go memory together, over days.
	mostNeeded float64
	nonGo      nonGo

	// Decaying sums over recent cycles; the times are in seconds.
	cycles, gcTime, busyTime, processTime float64
	// gcShare is non-idle GC time ÷ all processor time, over recent cycles.
	gcShare float64
	// atCycle is the first sample that saw the latest cycle, and cycleGap how
	// long that cycle was in coming.
	atCycle  Sample
	cycleGap time.Duration
}

func startLoad(in Sample) load {
	return load{atCycle: in, nonGo: nonGo{high: float64(max(0, in.Resident-in.Mapped))}}
}

func (l load) observe(last, in Sample) load {
	elapsed := in.Now - last.Now
	if elapsed > 0 {
		rate, window := float64(in.Allocated-last.Allocated)/elapsed.Seconds(), rateFall
		if rate > l.rate {
			window = min(rateRise, in.Now/4) // there is no past to weigh at first
		}
		l.rate = approach(l.rate, rate, elapsed, window)
	}
	if in.Live < units.Bytes(l.heldLive) {
		l.heldLive = approach(l.heldLive, float64(in.Live), elapsed, liveFall)
	} else if in.Cycles != last.Cycles {
		l.heldLive = max(l.heldLive, float64(min(in.Live, last.Live)))
	}
	l.peakLive = max(l.heldLive, float64(in.Live))
	if in.Resident != 0 {
		l.nonGo = l.nonGo.observe(in, elapsed, max(l.cycleGap, in.Now-l.atCycle.Now))
	}
	if in.Cycles != l.atCycle.Cycles {
		l = l.observeCycles(in)
		l.jump = jump(last, in)
	}
	needed := float64(in.Live + max(0, in.Resident-in.Mapped))
	l.mostNeeded = max(needed, approach(l.mostNeeded, needed, elapsed, burstFall))
	return l
}

// burst is how much more memory than usual the program has been seen to need.
func (l load) burst() float64 { return max(0, l.mostNeeded-l.heldLive-l.nonGo.high) }

func (l load) observeCycles(in Sample) load {
	from, elapsed := l.atCycle, in.Now-l.atCycle.Now
	gc, total := in.CPU.GC-from.CPU.GC, in.CPU.Total-from.CPU.Total
	cycles := in.Cycles - from.Cycles

	// However rare cycles are, the cost rests on more than the last of them.
	keep := max(fade(elapsed, costWindow), math.Pow(0.75, float64(cycles)))
	l.cycles = l.cycles*keep + float64(cycles)
	l.gcTime = l.gcTime*keep + gc.Seconds()
	l.busyTime = l.busyTime*keep + (total - (in.CPU.Idle - from.CPU.Idle)).Seconds()
	l.processTime = l.processTime*keep + (in.ProcessCPU - from.ProcessCPU).Seconds()
	if total > 0 {
		share := float64(gc-(in.CPU.IdleMark-from.CPU.IdleMark)) / float64(total)
		l.gcShare = approach(l.gcShare, share, elapsed, shareWindow)
	}
	l.atCycle, l.cycleGap = in, elapsed/time.Duration(cycles)
	return l
}

// cycleCost is the CPU seconds that a cycle takes, or 0 before the first.
func (l load) cycleCost() float64 {
	if l.cycles == 0 {
		return 0
	}
	cost := max(0, l.gcTime) / l.cycles
	// The runtime's classes go on counting while a thread waits for a core, so
	// under contention only their ratio to the CPU really used means anything.
	if l.processTime > 0 && l.processTime < l.busyTime {
		cost *= l.processTime / l.busyTime
	}
	return cost
}

// fade is the weight left to the past after elapsed.
func fade(elapsed, window time.Duration) float64 {
	return math.Exp(-float64(elapsed) / float64(window))
}

// approach moves value toward target, exponentially with time.
func approach(value, target float64, elapsed, window time.Duration) float64 {
	return target + (value-target)*fade(elapsed, window)
}
