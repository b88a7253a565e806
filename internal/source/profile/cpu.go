package profile

import (
	"errors"
	"fmt"
	"strings"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/recording"
)

// work is a set of the things that a stack is doing.
type work uint8

const (
	worker work = 1 << iota
	idleWorker
	assist
	sweep
	scavenge
	barrier
	allocation
	tracing
)

// classify goes by the functions through which work is entered, which have
// kept their names while the leaves have changed. A bare "runtime.gc" prefix
// would catch gcallers, which unwinds stacks.
func classify(function string) work {
	if strings.HasPrefix(function, "gcWriteBarrier") { // assembly, without a package since Go 1.21
		return barrier
	}
	name, ok := strings.CutPrefix(function, "runtime.")
	switch {
	case !ok:
		return 0
	case strings.HasPrefix(name, "gcBgMarkWorker"):
		return worker
	case name == "gcDrainMarkWorkerIdle":
		return idleWorker
	case strings.HasPrefix(name, "gcAssistAlloc"):
		return assist
	case hasAnyPrefix(name, "bgsweep", "sweepone", "(*sweepLocked).sweep", "(*mspan).sweep", "(*mheap).reclaim"):
		return sweep
	case hasAnyPrefix(name, "bgscavenge", "(*pageAlloc).scavenge", "(*mheap).scavenge"):
		return scavenge
	case hasAnyPrefix(name, "wbBufFlush", "bulkBarrierPreWrite", "gcWriteBarrier", "wbMove", "wbZero", "writebarrierptr"):
		return barrier
	case strings.HasPrefix(name, "mallocgc"):
		return allocation
	case hasAnyPrefix(name, "traceEvent", "traceLocker.", "traceStack", "traceAdvance", "ReadTrace"):
		return tracing
	}
	return 0
}

// introduced gives the release in which a function first appeared,
// and retired the last release that had one.
var (
	introduced = map[string]int{
		"runtime.gcDrainMarkWorkerDedicated":  22,
		"runtime.gcDrainMarkWorkerFractional": 22,
		"runtime.gcDrainMarkWorkerIdle":       22,
		"runtime.mallocgcSmallNoscan":         24,
		"runtime.mallocgcSmallScanNoHeader":   24,
		"runtime.mallocgcTiny":                24,
		"runtime.scanSpan":                    25,
		"runtime.scanObject":                  26,
	}
	retired = map[string]int{
		"runtime.heapBitsSetType": 22,
		"runtime.scanobject":      25,
	}
)

func readCPU(p *pprof.Profile) (*recording.Recording, error) {
	cpuColumn, countColumn := column(p, "cpu"), column(p, "samples")
	if unit := p.SampleType[cpuColumn].Unit; unit != "nanoseconds" {
		return nil, fmt.Errorf("the CPU profile counts in %.40q, not in nanoseconds as Go's do; take it from /debug/pprof/profile", unit)
	}
	if !hasSymbols(p) {
		return nil, errors.New("the CPU profile has no function names; add them with: go tool pprof -proto PROGRAM PROFILE")
	}
	cpu := &recording.CPUProfile{
		Start:    wallClock(p.TimeNanos),
		Duration: time.Duration(max(0, p.DurationNanos)),
		Releases: releases(p.Function),
	}
	doing := make(map[*pprof.Location]work, len(p.Location))
	for _, location := range p.Location {
		for _, line := range location.Line {
			if line.Function != nil {
				doing[location] |= classify(line.Function.Name)
			}
		}
	}
	for _, s := range p.Sample {
		spent := time.Duration(s.Value[cpuColumn])
		if spent < 0 || cpu.Total+spent < 0 {
			return nil, errors.New("the CPU profile has negative times, as a difference of two does; give each profile alone")
		}
		var w work
		for _, location := range s.Location {
			w |= doing[location]
		}
		charge(cpu, w, spent)
		switch {
		case countColumn >= 0:
			cpu.Samples += max(0, s.Value[countColumn])
		case p.Period > 0:
			cpu.Samples += int64(spent) / p.Period
		default:
			cpu.Samples++
		}
	}
	return &recording.Recording{CPU: cpu}, nil
}

// charge counts a sample once. Assists and sweeping nest under allocation, and
// workers flush barrier buffers, so the order of the cases matters.
func charge(cpu *recording.CPUProfile, w work, spent time.Duration) {
	cpu.Total += spent
	switch {
	case w&(worker|idleWorker) != 0:
		cpu.Workers += spent
		if w&idleWorker != 0 {
			cpu.Idle += spent
		}
	case w&assist != 0:
		cpu.Assists += spent
	case w&sweep != 0:
		cpu.Sweeping += spent
	case w&scavenge != 0:
		cpu.Scavenging += spent
	case w&barrier != 0:
		cpu.Barriers += spent
	case w&allocation != 0:
		cpu.Allocation += spent
	case w&tracing != 0:
		cpu.Tracing += spent
	}
}

func releases(functions []*pprof.Function) gc.Releases {
	var r gc.Releases
	for _, f := range functions {
		r.Oldest = max(r.Oldest, introduced[f.Name])
		if last, ok := retired[f.Name]; ok && (r.Newest == 0 || last < r.Newest) {
			r.Newest = last
		}
	}
	if r.Newest != 0 && r.Newest < r.Oldest { // merged from several programs
		return gc.Releases{}
	}
	return r
}
