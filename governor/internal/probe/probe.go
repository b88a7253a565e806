// Package probe takes the governor's readings of the runtime, the process and
// its cgroup. It never stops the world.
package probe

import (
	"errors"
	"os"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/gctriage/gctriage/governor/internal/control"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sys/cgroup"
)

// Indexes into Probe.values.
const (
	total = iota
	released
	heapObjects
	heapUnused
	heapFree
	goal
	live
	scanStack
	scanGlobals
	allocated
	cycles
	limiterCycle
	gogc
	limit
	cpuGC
	cpuIdleMark
	cpuIdle
	cpuTotal
	metricCount
)

var metricNames = [metricCount]string{
	total:        "/memory/classes/total:bytes",
	released:     "/memory/classes/heap/released:bytes",
	heapObjects:  "/memory/classes/heap/objects:bytes",
	heapUnused:   "/memory/classes/heap/unused:bytes",
	heapFree:     "/memory/classes/heap/free:bytes",
	goal:         "/gc/heap/goal:bytes",
	live:         "/gc/heap/live:bytes",
	scanStack:    "/gc/scan/stack:bytes",
	scanGlobals:  "/gc/scan/globals:bytes",
	allocated:    "/gc/heap/allocs:bytes",
	cycles:       "/gc/cycles/total:gc-cycles",
	limiterCycle: "/gc/limiter/last-enabled:gc-cycle",
	gogc:         "/gc/gogc:percent",
	limit:        "/gc/gomemlimit:bytes",
	cpuGC:        "/cpu/classes/gc/total:cpu-seconds",
	cpuIdleMark:  "/cpu/classes/gc/mark/idle:cpu-seconds",
	cpuIdle:      "/cpu/classes/idle:cpu-seconds",
	cpuTotal:     "/cpu/classes/total:cpu-seconds",
}

// Probe reads without allocating. It is not safe for concurrent use.
type Probe struct {
	root   string
	start  time.Time
	values [metricCount]metrics.Sample
	// lazyFree is set where released pages stay resident until the kernel wants
	// them. Taken for non-Go memory, they would drive the limit ever lower.
	lazyFree bool
	process  process

	group      *cgroup.Group // nil until opened, and after a failure
	noCgroup   bool
	groupLimit units.Bytes
	groupErr   error
	// neighbours is what the cgroup is charged beyond the process's own memory.
	neighbours units.Bytes
}

// New returns a probe of the cgroups in the file tree at root.
func New(root string) *Probe {
	p := &Probe{
		root:     root,
		start:    time.Now(),
		lazyFree: strings.Contains(os.Getenv("GODEBUG"), "madvdontneed=0"),
		process:  openProcess(),
	}
	for i, name := range metricNames {
		p.values[i].Name = name
	}
	return p
}

// Close releases the files that p holds open.
func (p *Probe) Close() {
	p.process.close()
	if p.group != nil {
		p.group.Close()
	}
}

// Cgroup returns the last good reading of the cgroup's limit, 0 for none, and
// the error of the latest attempt.
func (p *Probe) Cgroup() (units.Bytes, error) { return p.groupLimit, p.groupErr }

// Sample reads the process. Its budget is explicit, or the cgroup's if that is
// 0. The cgroup costs the most to read, and is reread only if full is set.
func (p *Probe) Sample(explicit units.Bytes, full bool) control.Sample {
	// Go's memory is read on both sides of the system's. A heap that grew or
	// shrank in between would otherwise pass for non-Go memory.
	metrics.Read(p.values[:released+1])
	before := p.mapped()
	resident := p.process.pinned()
	if full {
		pinned := p.readCgroup()
		after := p.process.pinned()
		p.neighbours = max(0, pinned-max(resident, after))
	}
	if explicit == 0 && p.groupLimit != 0 {
		resident += p.neighbours
	}
	metrics.Read(p.values[:])
	resident -= min(resident, max(0, before-p.mapped()))
	if p.lazyFree && resident > p.mapped() {
		resident = max(p.mapped(), resident-p.bytes(released))
	}

	budget := explicit
	if budget == 0 {
		budget = p.groupLimit
	}
	cpu, _ := CPU()
	return control.Sample{
		Now:          time.Since(p.start),
		InForce:      settings(p.values[gogc], p.values[limit]),
		Budget:       budget,
		Resident:     resident,
		Mapped:       p.mapped(),
		Overhead:     p.mapped() - p.bytes(heapObjects) - p.bytes(heapUnused) - p.bytes(heapFree),
		Goal:         p.bytes(goal),
		Allocated:    p.bytes(allocated),
		ProcessCPU:   cpu,
		Cycles:       p.values[cycles].Value.Uint64(),
		LimiterCycle: p.values[limiterCycle].Value.Uint64(),
		Live:         p.bytes(live),
		Roots:        p.bytes(scanStack) + p.bytes(scanGlobals),
		CPU: control.CPUClasses{
			GC:       p.duration(cpuGC),
			IdleMark: p.duration(cpuIdleMark),
			Idle:     p.duration(cpuIdle),
			Total:    p.duration(cpuTotal),
		},
	}
}

// readCgroup refreshes the limit, and returns the unreclaimable memory charged
// against it, or 0 if that is unknown.
func (p *Probe) readCgroup() units.Bytes {
	if p.noCgroup {
		return 0
	}
	if p.group == nil {
		if p.group, p.groupErr = cgroup.Open(p.root); p.groupErr != nil {
			p.noteCgroupError()
			return 0
		}
	}
	memory, err := p.group.Memory()
	if errors.Is(err, cgroup.ErrUnavailable) {
		memory.Limit, err = p.group.MemoryLimit() // sandboxes give no more
	}
	if p.groupErr = err; err != nil {
		// The process may have been moved: look for its group again.
		p.group.Close()
		p.group = nil
		p.noteCgroupError()
		return 0
	}
	p.groupLimit = memory.Limit
	// The kernel batches the statistics behind Pinned, but not Usage.
	return min(memory.Pinned, memory.Usage)
}

// noteCgroupError tells a system without cgroups, which is no fault, from one
// whose limit has become unreadable.
func (p *Probe) noteCgroupError() {
	if errors.Is(p.groupErr, cgroup.ErrUnavailable) && p.groupLimit == 0 {
		p.noCgroup, p.groupErr = true, nil
	}
}

// InForce returns the runtime's settings. Unlike debug.SetGCPercent(-1), the
// other way to learn GOGC, it does not wait for a cycle to end.
func InForce() control.Settings {
	values := []metrics.Sample{{Name: metricNames[gogc]}, {Name: metricNames[limit]}}
	metrics.Read(values)
	return settings(values[0], values[1])
}

func settings(gogc, limit metrics.Sample) control.Settings {
	// GOGC=off arrives as -1 converted to unsigned.
	return control.Settings{GOGC: int(int64(gogc.Value.Uint64())), Limit: units.Bytes(limit.Value.Uint64())}
}

func (p *Probe) mapped() units.Bytes { return p.bytes(total) - p.bytes(released) }

func (p *Probe) bytes(index int) units.Bytes {
	return units.Bytes(min(p.values[index].Value.Uint64(), uint64(control.NoLimit)))
}

// duration wraps after 292 processor-years, which a large machine can reach;
// differences stay right.
func (p *Probe) duration(index int) time.Duration {
	return time.Duration(int64(p.values[index].Value.Float64()*1e6)) * time.Microsecond
}
