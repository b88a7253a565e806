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
)

// Reading a workload from recorded cycles.
const (
	// neighbours on each side smooth a cycle's noisy figures. The runtime looks
	// at five cycles too: the current one, and lastConsMark.
	neighbours = 2
	// runwayCaution stands for the runtime's planning by the worst of those five.
	// Chosen: taking the worst logged one would pick up the log's rounding instead.
	runwayCaution = 1.2
	// mostBusy caps the collector's share of the processors while it marks.
	// Chosen: the runtime's formula divides by the rest.
	mostBusy = 0.9
	// leastAllocation keeps the clock moving where a log rounds to nothing. It is
	// the runtime's own least runway, minRunway.
	leastAllocation = 64 << 10
	// leastRoomShare of the live heap is allocated in a cycle, however tight the
	// limit. Chosen: the CPU limiter lets the program run on.
	leastRoomShare = 0.05

	// What was allocated after the last cycle is tried at tailGuesses lengths, an
	// odd number so that one is the middle. Measured: allowing for that tail cut
	// the median error of RSS from 11% to 6%.
	tailGuesses = 11
	// Chosen: with no clock, the tail is at most this many times what was recorded;
	// with one, it is within this share of what the mean rate gives.
	longestTail, tailDoubt = 4, 0.4

	// Where marking costs smallObjectPrice seconds a byte or more, objects are
	// small, and survivors keep spans partly empty. A limit counts that room: up to
	// fragmentedShare of the live heap, and mostFragmented. Fitted to the programs
	// of bench/model; a share without a cap predicted thrashing that never came.
	smallObjectPrice, fragmentedShare, mostFragmented = 0.2e-3 / mib, 0.25, 16 * mib
)

// Bounds on the model's own work, which hardly move a prediction.
const (
	// A longer timeline is averaged down to maxPoints.
	maxPoints = 20000
	// Beyond these, one step of a replay stands for many cycles.
	maxSteps, stepsPerPoint = 5000, 20
)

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
	// So under a tight limit the range is much wider, above all upward.
	fewerWhenTight, moreWhenTight = 0.5, 3
	// A cycle's price lies within these factors. Measured: repeats of one setting
	// differ by 16% at the median, and by 47% in one case of ten.
	cheaperCycle, costlierCycle = 0.75, 1.3
	// calibrationCycles even out chance: one more or less is then 4%.
	calibrationCycles = 24
	// From wholeCycles up, a fraction of one says nothing.
	wholeCycles = 10
)

// Resident memory.
const (
	// RSS is the heap, the runtime's records of it, and a base. Measured: this fit
	// has a median error of 6% on the programs in testdata.
	rssPerHeapByte, rssBase = 1.04, 7 * mib
	// A measured RSS below the modelled one lowers a prediction to no less than
	// leastRSS of it. The low bound takes offsetDoubt of what was measured above,
	// and is never under leastResident of the heap. Chosen.
	leastRSS, offsetDoubt, leastResident = 0.7, 0.8, 0.5
	// The heap's peak may be this much lower: it depends on where the last cycle falls.
	lowerHeap = 0.85
	// It may be this much higher, by cycles and by counters, which miss its peaks.
	// Fitted, like the three below; no run in testdata passes its high bound.
	higherHeap, higherCountedHeap = 1.06, 1.15
	// Where RSS was not measured, the high bound adds unseenShare of the heap for
	// the executable, from leastUnseen to mostUnseen.
	unseenShare, leastUnseen, mostUnseen = 0.7, 6 * mib, 22 * mib
	// Where it was, it adds a base and a share for the difference between runs.
	// Measured: repeats differ by 13% in one case of ten.
	repeatBase, repeatShare = 4 * mib, 0.1
	// A run's heap cannot pass all that it allocates, which a log gives to within this.
	allocationDoubt = 1.05

	// limitSlip is how far past a limit the runtime's memory goes in a burst, and
	// pastLimit what RSS is above it at the least. Chosen: no run under a limit in
	// testdata passes the bound that they give.
	limitSlip, pastLimit = 1.04, 3 * mib
	// Without a measured RSS, it may be this share above. Measured: the compiler
	// reached 57 MiB under 47, and Hugo 238 under 209.
	pastLimitShare = 0.25
)

// The recommendation.
const (
	// budgetShare is the part of a budget that a limit takes. The Go GC guide
	// says to leave 5 to 10% for what the runtime does not see.
	budgetShare = 0.9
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
