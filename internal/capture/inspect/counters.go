package inspect

import (
	"errors"
	"math"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/process"
	"github.com/gctriage/gctriage/internal/recording"
)

var errUnsteady = errors.New("they contradict each other")

// counters tries again where a reading fell in the midst of an update. That takes
// microseconds, unless the process is throttled.
func (p *program) counters() (c *recording.Counters, err error) {
	const lastPause = 128 * time.Millisecond // past a period of a CPU quota
	for pause := time.Millisecond; ; pause *= 2 {
		if c, err = p.readCounters(); !errors.Is(err, errUnsteady) || pause > lastPause {
			return c, err
		}
		time.Sleep(pause)
	}
}

// A record is a copy of one of the runtime's structs.
type record struct {
	layout goprog.Layout
	name   string
	data   []byte
}

func (p *program) record(name string) record {
	return record{p.Layout, name, make([]byte, p.Field(name).Size)}
}

func (r record) at(addr uint64) process.Range { return process.Range{Addr: addr, Data: r.data} }

func (r record) field(name string) goprog.Field { return r.layout.Field(r.name + "." + name) }
func (r record) value(name string) uint64       { return r.field(name).In(r.data) }
func (r record) size(name string) units.Bytes   { return units.Bytes(r.value(name)) }

// words gives a field that is an array, or a struct, of 64-bit numbers.
func (r record) words(name string) []int64 {
	f := r.field(name)
	words := make([]int64, f.Size/8)
	for i := range words {
		words[i] = int64(goprog.Field{Offset: f.Offset + 8*uint64(i), Size: 8}.In(r.data))
	}
	return words
}

// readCounters works out what runtime.ReadMemStats would give. Like runtime/metrics, it
// misses the objects in the spans that are being allocated from.
func (p *program) readCounters() (*recording.Counters, error) {
	stats, pacer, procs := p.record("mstats"), p.record("gcControllerState"), make([]byte, 4)
	err := p.process.Read(stats.at(p.memstats), pacer.at(p.pacer), process.Range{Addr: p.procs, Data: procs})
	if err != nil {
		return nil, err
	}
	c := &recording.Counters{
		Cycles: int64(stats.value("numgc")), ForcedCycles: int64(stats.value("numforcedgc")),
		PauseTotal:    time.Duration(stats.value("pause_total_ns")),
		GCCPUFraction: math.Float64frombits(stats.value("gc_cpu_fraction")),

		Allocated: pacer.size("totalAlloc"), HeapAlloc: pacer.size("totalAlloc") - pacer.size("totalFree"),
		Goal: heapGoal(pacer, p.Version), Marked: pacer.size("heapMarked"), ScanHeap: pacer.size("heapScan"),
		ScanStacks: pacer.size("lastStackScan"), ScanGlobals: pacer.size("globalsScan"),

		Sys: pacer.size("mappedReady") + pacer.size("heapReleased"), HeapInUse: pacer.size("heapInUse"),
		HeapIdle: pacer.size("heapFree") + pacer.size("heapReleased"), HeapReleased: pacer.size("heapReleased"),

		GOGC: max(gc.Off, int(int32(pacer.value("gcPercent")))), MemoryLimit: pacer.size("memoryLimit"),
		Procs: int(goprog.Field{Size: 4}.In(procs)),
		CPU:   p.cpuTimes(), LimiterCycle: p.limiterCycle(), Goroutines: p.countGoroutines(),
	}
	if c.MemoryLimit == math.MaxInt64 {
		c.MemoryLimit = gc.NoLimit
	}
	cycles, err := p.Value(p.memstats, stats.field("numgc"))
	if err != nil {
		return nil, err
	}
	if int64(cycles) != c.Cycles || !addPauses(c, stats) || !addHeapStats(c, stats) || !c.Possible() {
		return nil, errUnsteady
	}
	return c, nil
}

// addPauses puts the rings in order. It fails as a cycle ends, when they are ahead of the count.
func addPauses(c *recording.Counters, stats record) bool {
	pauses, ends := stats.words("pause_ns"), stats.words("pause_end")
	var lastEnd int64
	for n, size := max(0, c.Cycles-int64(len(ends))), int64(len(ends)); n < c.Cycles; n++ {
		lastEnd = ends[n%size]
		c.Pauses, c.PauseEnds = append(c.Pauses, time.Duration(pauses[n%size])), append(c.PauseEnds, lastEnd)
	}
	return lastEnd == int64(stats.value("last_gc_unix"))
}

// addHeapStats adds up the generations of memstats.heapStats. It fails while a reader in
// the program moves one into another, which counts it twice.
func addHeapStats(c *recording.Counters, stats record) bool {
	all, size := stats.field("heapStats.stats"), stats.layout.Field("heapStatsDelta").Size
	var inHeap units.Bytes
	for at := all.Offset; size > 0 && at+size <= all.Offset+all.Size; at += size {
		delta := record{stats.layout, "heapStatsDelta", stats.data[at : at+size]}
		count := func(names ...string) (sum int64) {
			for _, name := range names {
				for _, n := range delta.words(name) {
					sum += n
				}
			}
			return sum
		}
		// As in MemStats, objects that share a tiny block count as freed at once.
		c.Mallocs += count("tinyAllocCount", "largeAllocCount", "smallAllocCount")
		c.Frees += count("tinyAllocCount", "largeFreeCount", "smallFreeCount")
		c.StackInUse, inHeap = c.StackInUse+delta.size("inStacks"), inHeap+delta.size("inHeap")
	}
	// The pacer counts the same spans a moment sooner.
	return max(inHeap-c.HeapInUse, c.HeapInUse-inHeap) <= c.HeapInUse/2
}

// Before this release, the runtime kept 1 MiB in hand under any limit.
const firstWithHeadroomShare = 21

// heapGoal is the runtime's heapGoalInternal, which it does not store.
func heapGoal(pacer record, v gc.Version) units.Bytes {
	goal := float64(pacer.value("gcPercentHeapGoal"))
	limit, ready := float64(pacer.value("memoryLimit")), float64(pacer.value("mappedReady"))
	besideHeap := ready - float64(pacer.size("heapFree")+pacer.size("totalAlloc")-pacer.size("totalFree"))
	room := limit - besideHeap - max(0, ready-limit)
	underLimit := room - float64(units.MiB)
	if v.Since(firstWithHeadroomShare) {
		underLimit = gc.LessHeadroom(room)
	}
	if room > 0 {
		underLimit = max(underLimit, float64(units.MiB))
	}
	if underLimit = max(underLimit, float64(pacer.value("heapMarked"))); underLimit < goal {
		return units.Bytes(min(underLimit, float64(gc.NoGoal)))
	}
	goal = max(goal, float64(pacer.value("sweepDistMinTrigger")))
	if triggered := pacer.value("triggered"); triggered != math.MaxUint64 { // a cycle is under way
		const leastRunway = 64 << 10
		goal = max(goal, float64(triggered+leastRunway))
	}
	return units.Bytes(min(goal, float64(gc.NoGoal)))
}

// cpuTimes reads work.cpuStats, whose fields have kept their order but not their names.
func (p *program) cpuTimes() *recording.CPUTimes {
	const assist, background, idleMark, pause, idle, total, fields = 0, 1, 2, 3, 8, 10, 11
	f := p.Field("workType.cpuStats")
	if p.work == 0 || f.Size != 8*fields {
		return nil
	}
	r, err := p.Bytes(p.work+f.Offset, f.Size)
	if err != nil {
		return nil
	}
	spent := func(i uint64) time.Duration { return time.Duration(r.Word(r.Addr + 8*i)) }
	return &recording.CPUTimes{
		Assist: spent(assist), Background: spent(background), IdleMark: spent(idleMark), Pause: spent(pause),
		Idle: spent(idle), Total: spent(total),
	}
}

func (p *program) limiterCycle() *int64 {
	cycle, err := p.Value(p.limiter, p.Field("gcCPULimiterState.lastEnabledCycle"))
	if p.limiter == 0 || err != nil {
		return nil
	}
	return new(int64(cycle))
}
