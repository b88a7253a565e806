package goprog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A global says how to find a variable without symbols: by the functions that use it.
type global struct {
	// usedBy may name functions that a release lacks.
	usedBy []string
	// fields of structName must each be used by one of them. That also proves their layout.
	structName string
	fields     []string
	slice      bool
}

var globals = map[string]global{
	"runtime.mheap_": {
		usedBy: []string{
			"runtime.gcSweep", "runtime.gcPaceSweeper", "runtime.findObject", "runtime.deductSweepCredit",
		},
		structName: "mheap",
		fields: []string{
			"pagesInUse", "pagesSwept", "pagesSweptBasis", "sweepPagesPerByte", "reclaimIndex", "reclaimCredit",
			"arenas",
		},
	},
	"runtime.gcController": {
		usedBy: []string{
			"runtime.gcMarkTermination", "runtime.gcPaceSweeper", "runtime.gcPaceScavenger", "runtime.(*mcache).refill",
			"runtime.gcControllerCommit", "runtime.(*sweepLocked).sweep", "runtime.(*mheap).allocSpan",
			"runtime.(*mheap).freeSpanLocked",
		},
		structName: "gcControllerState",
		fields: []string{
			"gcPercent", "heapLive", "heapInUse", "heapReleased", "heapFree", "totalAlloc", "totalFree", "mappedReady",
		},
	},
	"runtime.memstats": {
		usedBy:     []string{"runtime.gcMarkTermination"},
		structName: "mstats",
		fields: []string{
			"last_gc_unix", "pause_total_ns", "numgc", "numforcedgc", "gc_cpu_fraction", "last_gc_nanotime",
		},
	},
	"runtime.work": {
		usedBy:     []string{"runtime.gcStart", "runtime.gcMarkDone", "runtime.gcMarkTermination"},
		structName: "workType",
		fields:     []string{"startSema", "markDoneSema", "userForced", "cycles", "stwprocs", "heap2"},
	},
	"runtime.sched": {
		usedBy:     []string{"runtime.gfput", "runtime.gfget", "runtime.gfpurge", "runtime.newproc1"},
		structName: "schedt",
		fields:     []string{"ngsys", "gFree.lock", "gFree.noStack"},
	},
	"runtime.gcCPULimiter": {usedBy: []string{
		"runtime.gcStart", "runtime.gcMarkTermination", "runtime.procresize", "runtime.gcAssistAlloc1",
		"runtime.(*gcControllerState).findRunnableGCWorker",
	}},
	"runtime.allgs": {usedBy: []string{"runtime.allgadd", "runtime.forEachG"}, slice: true},
	"runtime.allp": {
		usedBy: []string{"runtime.procresize", "runtime.preemptall", "runtime.retake"}, slice: true,
	},
	"runtime.allm": {usedBy: []string{"runtime.mcommoninit", "runtime.mexit"}},
	"runtime.gomaxprocs": {
		usedBy: []string{"runtime.procresize", "runtime.sysmon", "runtime.gcStart", "runtime.gcBgMarkStartWorkers"},
	},
	"runtime.allfin":   {usedBy: []string{"runtime.queuefinalizer", "runtime.markroot"}},
	"runtime.mbuckets": {usedBy: []string{"runtime.stkbucket", "runtime.mProf_FlushLocked"}},
	"runtime.MemProfileRate": {
		usedBy: []string{"runtime.nextSample", "runtime.profilealloc", "runtime.mallocgc", "runtime.allocmcache"},
	},
}

// Global gives the address of a variable that is listed in globals.
func (p *Program) Global(name string) (uint64, error) {
	g := globals[name]
	// A struct of another size has another layout, which only its users can vouch for.
	if s, ok := p.names.symbolNamed(name); ok && (g.structName == "" || s.Size() == p.Field(g.structName).Size) {
		return s.Start, nil
	}
	if addr, ok := p.locate(g); ok {
		return addr, nil
	}
	return 0, fmt.Errorf("it %w: %s is not where %v keeps it, perhaps because of a GOEXPERIMENT or a changed runtime; "+
		"try an unstripped build", ErrUnsupported, name, p.Version)
}

// locate picks the address that explains the most references.
func (p *Program) locate(g global) (addr uint64, ok bool) {
	offsets := []uint64{0}
	if g.fields != nil {
		offsets = nil
		for _, name := range g.fields {
			offsets = append(offsets, p.Field(g.structName+"."+name).Offset)
		}
	}
	votes, used := map[uint64]int{}, map[uint64]bool{}
	for _, name := range g.usedBy {
		for addr := range p.variablesOf(p.FuncNamed(name)) {
			used[addr] = true
			for _, offset := range offsets {
				votes[addr-offset]++
			}
		}
	}
	maps.DeleteFunc(votes, func(base uint64, _ int) bool {
		return g.slice && !p.Modules[0].Sections[1].Holds(base) ||
			slices.ContainsFunc(offsets, func(offset uint64) bool { return !used[base+offset] })
	})
	rank := func(a, b uint64) int {
		if g.slice { // its length has as many votes
			return cmp.Or(votes[b]-votes[a], cmp.Compare(a, b))
		}
		// Of equals, the one that fewer other functions use: nearly all use the write barrier's flag.
		return cmp.Or(votes[b]-votes[a], p.usesInRuntime(a)-p.usesInRuntime(b), cmp.Compare(a, b))
	}
	if len(votes) == 0 {
		return 0, false
	}
	return slices.MinFunc(slices.Collect(maps.Keys(votes)), rank), true
}

// variablesOf gives the addresses among the global variables that a function refers to.
func (p *Program) variablesOf(f *Func) map[uint64]bool {
	found := map[uint64]bool{}
	for addr := range p.references(f) {
		if p.InData(addr) {
			found[addr] = true
		}
	}
	return found
}

// PoolLists gives addresses among which are package sync's slices of all pools.
func (p *Program) PoolLists() []uint64 {
	return slices.Sorted(maps.Keys(p.variablesOf(p.FuncNamed("sync.poolCleanup"))))
}

// InRuntime reports whether a function or variable belongs to the runtime, or to its keeping of pools.
func InRuntime(name string) bool {
	return strings.HasPrefix(name, "runtime.") || strings.HasPrefix(name, "internal/runtime/") ||
		name == "sync.poolCleanup" || name == "sync.allPools" || name == "sync.oldPools"
}

// usesInRuntime counts the functions of the runtime that refer to addr.
func (p *Program) usesInRuntime(addr uint64) int {
	if p.runtimeUses == nil {
		p.runtimeUses = map[uint64]int{}
		for f := range p.Funcs() {
			if InRuntime(f.Name) {
				for used := range p.variablesOf(f) {
					p.runtimeUses[used]++
				}
			}
		}
	}
	return p.runtimeUses[addr]
}

// Initializer reports whether a function sets up a package's variables.
func Initializer(function string) bool {
	return strings.HasSuffix(function, ".init") || strings.Contains(function, ".init.")
}

// Users names, for each address among the global variables, a function that refers to
// it: a way to find the variable in the source of a stripped program.
func (p *Program) Users() map[uint64]string {
	// The runtime's variables must be known as such, and an initializer says least.
	worth := func(name string) int {
		switch {
		case InRuntime(name):
			return 3
		case Initializer(name):
			return 1
		}
		return 2
	}
	users := map[uint64]string{}
	for f := range p.Funcs() {
		for addr := range p.variablesOf(f) {
			if other, ok := users[addr]; addr%8 == 0 && (!ok || worth(f.Name) > worth(other)) {
				users[addr] = f.Name
			}
		}
	}
	return users
}
