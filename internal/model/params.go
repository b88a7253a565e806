package model

import (
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/summary"
)

// This file has every constant of the model. Each is one of three kinds:
// the runtime's own, named as in its source; measured, on real programs on
// two Linux cores; or chosen, with the reason. docs/performance.md has the
// errors that they give together. Sizes are bytes.

const mib = float64(units.MiB)

// The pacer, as runtime/mgcpacer.go defines it.
const (
	// backgroundShare of the processors marks without assists: gcBackgroundUtilization.
	backgroundShare = 0.25
	// Marking starts within these shares of the way from the marked heap to the
	// goal: minTriggerRatioNum and maxTriggerRatioNum, 45 and 61 of 64.
	earliestTrigger, latestTrigger = 0.7, 0.95
	// It plans by the worst of rememberedCycles: the current one, and lastConsMark.
	rememberedCycles = 5
)

// Reading a workload from recorded cycles.
const (
	// mostBusy caps the collector's share of the processors while it marks.
	// Chosen: the runtime's formula divides by the rest.
	mostBusy = 0.9
	// leastAllocation keeps the clock moving where a log rounds to nothing. It is
	// the runtime's own least runway, minRunway.
	leastAllocation = 64 << 10
	// leastRoomShare of the live heap is allocated in a cycle, however tight the
	// limit. Chosen: the CPU limiter lets the program run on.
	leastRoomShare = 0.05

	// Chosen: with no clock, what was allocated after the last cycle is at most this
	// many times what was recorded; with one, it is within this share of what the
	// mean rate gives.
	longestTail, tailDoubt = 4, 0.4

	// Where marking costs smallObjectPrice seconds a byte or more, objects are
	// small, and survivors keep spans partly empty. A limit counts that room: up to
	// fragmentedShare of the live heap, and mostFragmented. Fitted; doc.go
	// says what it gains. A share without a cap predicted thrashing that never came.
	smallObjectPrice, fragmentedShare, mostFragmented = 0.2e-3 / mib, 0.25, 16 * mib
)

// maxPoints bounds the model's own work: a longer timeline is averaged down to it.
const maxPoints = 5000

// highestReplayed is the last GOGC of a peakCurve. Chosen: past any that is advised.
const highestReplayed = 12800

// The price of marking.
const (
	// leastWaiting for a CPU is taken off the recorded price. Measured: that cut
	// the median error from 88% to 21% on a busy machine, but a smaller correction
	// is within a price's spread between runs.
	leastWaiting = 0.3
	// mostWaiting widens the low bound then, as it does for the recorded share.
	mostWaiting = summary.MostWaiting

	// Without a source of GC CPU, a cycle takes fixedPrice seconds, and so much for
	// each object or else for each live byte. Measured: what real programs paid.
	fixedPrice, pricePerObject, pricePerByte = 1.5e-3, 60e-9, 1e-3 / mib
	// The truth may be this many times more, or less. Bytes say least: a heap of
	// large buffers costs next to nothing.
	guessAbove, objectGuessBelow, byteGuessBelow = 3, 5, 20
	// mostMarkShare of a process's CPU is marking. The runtime's CPU limiter
	// holds it to half.
	mostMarkShare = 0.5
)

// The ranges of predicted work.
const (
	// Cycles lie within these factors. Measured: nine in ten predictions of ten or
	// more cycles were within 27%.
	fewerCycles, moreCycles = 0.8, 1.25
	// totalsDoubt widens them, twice as far upward, where only totals are known. Chosen.
	totalsDoubt = 0.2
	// TightLimit is the multiple of the live heap below which a limit makes the
	// collector's work climb steeply. Measured: up to 1.3 times, cycles were out by
	// as much as 64%, mostly too few; at 1.5 the median error was 12%.
	TightLimit = 1.5
	// The runtime of a large program has largeOverhead more of its own. Measured:
	// Caddy, with 3 MiB live, ran 60 times the predicted cycles under 16 MiB, and
	// twice under 24.
	largeOverhead = 10 * mib
	// So under a tight limit the range is much wider, above all upward.
	fewerWhenTight, moreWhenTight = 0.5, 3
	// A cycle's price lies within these factors. Measured: repeats of one setting
	// differ by 16% at the median, and by 47% in one case of ten.
	cheaperCycle, costlierCycle = 0.75, 1.3
	// From wholeCycles up, a fraction of one says nothing.
	wholeCycles = 10
)

// Resident memory.
const (
	// residentBase is the part of the runtime's fixed tables that is touched.
	// Measured: 1.5 to 4.5 MiB in programs with small heaps.
	residentBase = 3 * mib
	// Where RSS was not measured, the executable's resident part is a guess. Measured:
	// 2 to 6 MiB in small commands, and at most 40, in Caddy 2.11.
	usualExecutable, largeExecutable = 4 * mib, 40 * mib
	// It was never over 9 times the least marked heap, with 1 MiB added to that.
	executablePerMarked = 10

	// The heap's peak may be this much lower: it depends on where the last cycle falls.
	lowerHeap = 0.85
	// Below the recorded peak, the low bound falls this many times as fast as the likeliest
	// size, until it meets that. Chosen: it then has no step.
	lowOpens = 3
	// The peak may be this much higher by counters, which miss its peaks. Chosen.
	higherCountedHeap = 1.15
	// retainedShare more than the heap goal may stay resident: the scavenger's
	// retainExtraPercent.
	retainedShare = 0.1
	// In the next run, a measured RSS may be repeatBase more, and its part outside Go
	// outsideSlip times as much. Measured: repeats differ by 13% in one case of ten.
	repeatBase, outsideSlip = 4 * mib, 1.1
	// limitSlip is how far past a limit the runtime's memory goes in a burst.
	// Measured: esbuild reached 176 MiB under 168, its executable included.
	limitSlip = 1.04
)

// Safety. bench/safety has the kernel judge these together.
const (
	// budgetShare is the part of what is left for Go that a limit and a burst take. The
	// Go GC guide says to leave 5 to 10%. Chosen: in a small budget, leastSpare at least.
	budgetShare, leastSpare = 0.9, 3 * mib
	// outsideShare of a budget is left for memory outside Go that was not measured. Chosen.
	outsideShare = 0.25
	// The room for a burst that n cycles did not show falls as 1 ÷ n: from this share of
	// the budget, to nothing at ampleCycles, where what budgetShare leaves will do. Chosen.
	mostUnseenShare, ampleCycles = 0.2, 25
	// Room that is left for less than this share of the budget is not worth a line.
	notedShare = 0.04
	// A smaller share of the budget than largeBurst is not why a process does not fit. Chosen.
	largeBurst = 0.2
)

// The recommendation.
const (
	// limitStep lowers a limit until its high bound fits too.
	limitStep = 0.98
	// LeastRoom is the multiple of the live heap below which a limit would trade
	// a kill for certain thrashing: see TightLimit. AmpleRoom is what the default
	// GOGC gives, and so what to ask for.
	LeastRoom, AmpleRoom = 1.25, 2
	// Without a budget, a process may double, by no less and no more than this.
	// Chosen: what any container is likely to have spare.
	modestLeast, modestMost = 64 * mib, 256 * mib
	// lowestGOGC is the least that is advised on a prediction alone. Chosen: one
	// halving below the lowest that the model was scored on.
	lowestGOGC = 25
	// A run that was cut off after glimpseCycles may be far from its peak. Chosen.
	glimpseCycles = 2

	// FaultSeconds is the price of touching a byte of new memory. Measured in a
	// virtual machine: it cut the median error of total CPU from 26% to 11% for
	// large heaps.
	FaultSeconds = 1e-3 / mib
	// Over the first faultsRepaid, the pauses and barriers saved outweigh it.
	faultsRepaid = 32 * mib
	// Faults can cost costlyFaults times as much. Measured: 47 MiB more cancelled
	// a saving of 130 ms.
	costlyFaults = 4

	// A doubling of GOGC must save this share of the process's CPU: the knee.
	// Chosen; half will do for latency, as pauses and assists go with each cycle.
	doublingPrice, doublingPriceForLatency = 0.01, 0.005
	// In a known budget, a setting saves this share of the cycles that the highest safe
	// one would. Chosen: the rest takes several times the memory.
	enoughGain = 0.95
	// Past that, a higher GOGC must cut the cycles to this share. Chosen: it is one
	// more thing to go wrong if the limit is ever lost.
	fewerForFree = 0.9
	// For the goal of memory, a share of CPU is worth this many of memory. Chosen.
	cpuOverMemory = 2
	// Without a measure of the process's CPU, marking is taken to be this share of
	// it. Measured: a service that was short of heap had 15% in its CPU profile.
	assumedMarkShare = 0.15

	// A change must leave no more than these shares of the cycles and of marking,
	// or of RSS, and save leastSaving of that. Each stands clear of the model's
	// median error: 7%, 19% and 8%.
	worthwhileCycles, worthwhileMarking, worthwhileRSS, leastSaving = 0.75, 0.8, 0.9, 2 * mib
	// higherGOGC is the multiple that is tried, to say what more memory would gain.
	higherGOGC = 3
	// highestRung ends the table of what-ifs that a report shows unasked.
	highestRung = 1600
)
