package heap

import (
	"fmt"
	"math"
	"os"
	"runtime/debug"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/frozen"
	"github.com/gctriage/gctriage/internal/heap/holders"
	"github.com/gctriage/gctriage/internal/heap/walk"
	"github.com/gctriage/gctriage/internal/sys/cgroup"
	"github.com/gctriage/gctriage/internal/sys/procfile"
)

// A budget is the memory that gctriage expects to need, and the most that it may take.
type budget struct{ need, allowed units.Bytes }

const (
	// usableShare leaves the rest of the free memory to the target, which may share the container and is often growing.
	usableShare = 0.75
	// overhead is for types, names and holders.
	overhead  = 24 << 20
	edgeBytes = walk.EdgeBytes + holders.EdgeBytes
)

// freeMemory is the least of what the machine and gctriage's own cgroup have left. Off Linux, no limit is known.
func freeMemory() (free units.Bytes, where string) {
	free, where = math.MaxInt64/2, "on this machine"
	meminfo, _ := os.ReadFile("/proc/meminfo")
	if kib, ok := procfile.Value(meminfo, "MemAvailable:"); ok {
		free = units.Bytes(kib << 10)
	}
	if group, err := cgroup.Self(); err == nil {
		defer group.Close()
		if m, err := group.Memory(); err == nil && m.Limit > 0 && m.Limit-m.Pinned < free {
			free, where = max(0, m.Limit-m.Pinned), "under its container's limit"
		}
	}
	return free, where
}

const howToGetRoom = "run it from the host or from a separate container (kubectl debug), " +
	"or make a core file with gcore and read it on another machine"

// fit gives what may be used, or an error if that is less than need.
func fit(need units.Bytes) (allowed units.Bytes, err error) {
	free, where := freeMemory()
	if allowed = units.Bytes(usableShare * float64(free)); need > allowed {
		return 0, fmt.Errorf("gctriage would need about %v of memory, and %v is free %s, "+
			"of which it takes at most %s; %s",
			need, free, where, units.Percent(usableShare), howToGetRoom)
	}
	return allowed, nil
}

// fixedNeed is all but the cross edges. The copy is let go before the holders are found.
func fixedNeed(s frozen.Size) units.Bytes {
	slots := units.Bytes(s.Slots)
	return overhead + slots*walk.NodeBytes + max(s.Copy+s.Roots, slots*holders.NodeBytes)
}

// newBudget allows for a second pointer to every other object.
func newBudget(s frozen.Size) (b budget, err error) {
	b.need = fixedNeed(s) + units.Bytes(s.Slots)*edgeBytes/2
	b.allowed, err = fit(b.need)
	return b, err
}

// edges gives the number of cross edges that there is room for, once the heap has been copied.
func (b budget) edges(s frozen.Size) (int64, error) {
	left := b.allowed - fixedNeed(s)
	if left < 0 {
		return 0, frozen.ErrTooLarge
	}
	return min(int64(left/edgeBytes), math.MaxInt32), nil
}

// spareMemory makes gctriage's own collector keep little garbage, which is cheap: the large arrays hold no pointers.
func spareMemory() (undo func()) {
	before := debug.SetGCPercent(5)
	return func() { debug.SetGCPercent(before) }
}

// volunteer makes gctriage the kernel's first choice, should memory run out after all.
func volunteer() (undo func()) {
	const scoreFile = "/proc/self/oom_score_adj"
	before, err := os.ReadFile(scoreFile)
	if err != nil || os.WriteFile(scoreFile, []byte("1000"), 0) != nil {
		return func() {}
	}
	return func() { _ = os.WriteFile(scoreFile, before, 0) } // gctriage is about to end anyway
}
