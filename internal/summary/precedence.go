package summary

// A source is something that makes offers.
type source int

const (
	flags source = iota + 1
	usage
	log
	scrapes
	system
	trace
	requests // of the trace
	cpuProfile
	heapProfile
	goroutineProfile
	exits
	captures
	// These three offer only the setting, and are weighed against each other in
	// derive_setting.go.
	lastGoal
	environment
	goals
)

// precedence says where each key comes from, best first. Totals get divided by
// each other, so they are taken inWindow: from the summary's window alone, to
// which the derivations scale what other sources saw.
var precedence = map[Key]candidate{
	CyclesRead:     inWindow{log, usage},
	Cycles:         inWindow{log, usage, scrapes, trace},
	ForcedCycles:   inWindow{log, usage, scrapes, trace, derived(forcedByTrace)},
	Duration:       inWindow{usage, log, derived(durationOfScrapes), trace, heapProfile, cpuProfile, system},
	PauseMax:       inWindow{log, usage, derived(longestPauseByTrace), scrapes, trace},
	PauseBound:     inWindow{derived(pauseBound)},
	PauseTotal:     inWindow{log, usage, scrapes, trace},
	ProcessCPU:     inWindow{usage, scrapes, system, cpuProfile, derived(cpuByProfile)},
	Allocated:      inWindow{log, scrapes, trace, heapProfile},
	Requests:       inWindow{flags, scrapes},
	CycleInterval:  inWindow{log, ratio{Duration, Cycles}},
	AllocationRate: inWindow{log, ratio{Allocated, Duration}},
	MarkCPU: inWindow{
		log, usage, scrapes, trace, derived(markByProfile), derived(markByTrace), derived(markByFraction),
	},
	CapacityShare: inWindow{log, usage, derived(capacityByClasses), scrapes, trace, derived(capacityOfScrapes)},

	RequestRate:      ratio{Requests, Duration},
	RequestsPerCycle: ratio{Requests, Cycles},
	BytesPerRequest:  ratio{Allocated, Requests},

	AssistShare: firstOf{log, inWindow{scrapes}, trace, cpuProfile},
	UsedCPUShare: firstOf{
		usage, derived(usedShareOfRun), profileOfCycles{}, trace,
		derived(usedShareOfReadings), derived(usedShareOfTotals),
	},
	CPUWaitShare:   firstOf{usage, system, derived(waitByTrace)},
	ThrottledShare: firstOf{usage, system, requests},
	// A log rounds it down to a percent.
	LifetimeShare: firstOf{scrapes, log, derived(lifetimeByClasses)},

	ProfileMarkShare:       cpuProfile,
	ProfileMemoryShare:     cpuProfile,
	ProfileWorkerShare:     cpuProfile,
	ProfileAssistShare:     cpuProfile,
	ProfileSweepShare:      cpuProfile,
	ProfileScavengeShare:   cpuProfile,
	ProfileBarrierShare:    cpuProfile,
	ProfileAllocationShare: cpuProfile,
	ProfileAllocated:       heapProfile,
	ProfilerAllocated:      heapProfile,
	P50:                    requests,
	P99:                    requests,
	OtherPauseMax:          trace,
	OtherPauseTotal:        trace,

	// A log shows every cycle, a trace those of a few seconds, and scrapes only
	// some moments. But scrapes go on after a trace has ended.
	LiveHeap:      firstOf{log, derived(liveOfScrapes), trace, heapProfile},
	LivePeak:      largestOf{firstOf{log, derived(livePeakOfScrapes), trace}, sameAs(LiveHeap)},
	LiveGrowth:    derived(growthRate),
	HeapPeak:      firstOf{log, derived(heapPeakOfScrapes), trace},
	HeapGoal:      firstOf{log, scrapes, trace},
	MarkedLast:    firstOf{log, trace, scrapes},
	Stacks:        firstOf{log, trace, scrapes},
	HeapObjects:   firstOf{log, scrapes, heapProfile},
	HeapIdle:      firstOf{log, scrapes},
	RuntimeMemory: firstOf{log, scrapes},
	PeakRSS:       largestOf{firstOf{usage, system, scrapes}, exits},
	FileRSS:       firstOf{usage, scrapes, exits},
	Goroutines:    firstOf{scrapes, goroutineProfile},
	// Each source misses some bursts.
	Burst:     largestOf{derived(burstOfCycles), derived(burstOfBlocks), heapProfile, derived(burstOfCounters)},
	OutsideGo: firstOf{derived(outsideOfRun), derived(outsideOfScrapes)},

	GOGC:         firstOf{stated, lastGoal, environment, goals},
	MemoryLimit:  firstOf{stated, lastGoal, environment, goals},
	MemoryBudget: firstOf{flags, captures, usage, system, scrapes, exits},
	Procs:        firstOf{log, scrapes, trace},
	CPUQuota:     firstOf{usage, system, exits},

	LifetimePeakRSS: system,
	OOMKills:        system,
}

// stated are the sources that give the setting outright. The runtime's word
// outranks the user's, since a program can override its environment.
var stated = firstOf{scrapes, flags, trace}
