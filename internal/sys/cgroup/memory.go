package cgroup

import (
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sys/procfile"
)

// unlimitedV1 is below v1's "no limit", the largest int64 rounded down to a
// page of any size, and above any real limit.
const unlimitedV1 = 1 << 62

// The lines of memory.stat that the kernel cannot reclaim without swap. The
// first must be present; older kernels lack some of the others.
var (
	pinnedV1 = []string{"total_rss", "total_shmem"}
	pinnedV2 = []string{"anon", "shmem", "sock", "kernel_stack", "pagetables", "percpu", "vmalloc", "slab_unreclaimable"}
)

// Memory is the memory budget of a process, and what is charged against it.
// The charges are those of the group that sets the limit, so they include any
// other processes in it.
type Memory struct {
	// Limit is the smallest limit on the group or an ancestor, v2's
	// memory.high included. It is 0 if there is none.
	Limit units.Bytes
	// Usage is everything charged, reclaimable page cache included.
	Usage units.Bytes
	// Pinned is the part of Usage that the kernel cannot drop: anonymous
	// memory, tmpfs and, in v2, sockets and the kernel's own structures.
	Pinned units.Bytes
}

type memoryLevel struct {
	v2                     bool
	max, high, usage, stat *procfile.File // nil where absent
	events                 *procfile.File
}

func openMemory(h hierarchy, open opener) []memoryLevel {
	var levels []memoryLevel
	for _, dir := range h.dirs {
		level, events := memoryLevel{v2: h.v2}, "memory.oom_control"
		if h.v2 {
			level.max, level.high = open(dir, "memory.max"), open(dir, "memory.high")
			level.usage, events = open(dir, "memory.current"), "memory.events"
		} else {
			level.max, level.usage = open(dir, "memory.limit_in_bytes"), open(dir, "memory.usage_in_bytes")
		}
		if level.max != nil || level.high != nil {
			level.stat, level.events = open(dir, "memory.stat"), open(dir, events)
			levels = append(levels, level)
		}
	}
	return levels
}

// MemoryLimit returns Memory's Limit alone, which needs fewer files.
func (g *Group) MemoryLimit() (units.Bytes, error) {
	limit, _, err := g.tightestMemory(true)
	return limit, err
}

// HardLimit is the limit at which the kernel kills, or 0. It is MemoryLimit without memory.high.
func (g *Group) HardLimit() (units.Bytes, error) {
	limit, _, err := g.tightestMemory(false)
	return limit, err
}

// Memory reads the limit and the charges.
func (g *Group) Memory() (Memory, error) {
	limit, level, err := g.tightestMemory(true)
	if err != nil {
		return Memory{}, err
	}
	if level.usage == nil || level.stat == nil {
		return Memory{}, ErrUnavailable
	}
	usage, err := readLimit(level.usage, 0)
	if err != nil {
		return Memory{}, err
	}
	stat, err := level.stat.Read()
	if err != nil {
		return Memory{}, err
	}
	keys := pinnedV1
	if level.v2 {
		keys = pinnedV2
	}
	m := Memory{Limit: limit, Usage: units.Bytes(usage)}
	for i, key := range keys {
		n, ok := procfile.Value(stat, key)
		if !ok && i == 0 {
			return Memory{}, ErrUnavailable
		}
		m.Pinned += units.Bytes(n)
	}
	return m, nil
}

// tightestMemory returns the smallest limit and the level that sets it. Of
// equal limits the outermost binds first, since more is charged to it.
func (g *Group) tightestMemory(withHigh bool) (units.Bytes, *memoryLevel, error) {
	if len(g.memory) == 0 {
		return 0, nil, ErrUnavailable
	}
	tightest, binding := int64(unlimitedV1), &g.memory[0]
	for i := range g.memory {
		level := &g.memory[i]
		for _, file := range [...]*procfile.File{level.max, level.high} {
			if file == level.high && !withHigh {
				continue
			}
			limit, err := readLimit(file, 0)
			if err != nil {
				return 0, nil, err
			}
			if limit > 0 && limit <= tightest {
				tightest, binding = limit, level
			}
		}
	}
	// v1 also tells the limit of ancestors that a container cannot see.
	if own := &g.memory[0]; !own.v2 && own.stat != nil {
		stat, err := own.stat.Read()
		if err != nil {
			return 0, nil, err
		}
		if limit, _ := procfile.Value(stat, "hierarchical_memory_limit"); limit > 0 && limit < tightest {
			tightest, binding = limit, &g.memory[len(g.memory)-1]
		}
	}
	if tightest == unlimitedV1 {
		tightest = 0
	}
	return units.Bytes(tightest), binding, nil
}
