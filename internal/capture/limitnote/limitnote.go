// Package limitnote says where a cgroup's memory limit is not what a report takes a
// budget for: memory that the process has to itself, and past which it is killed.
package limitnote

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sys/cgroup"
)

// muchTaken is the share of the limit from which a kill no longer shows in the process's own RSS:
// the rule out-of-memory expects four fifths of the budget there.
const muchTaken = 0.2

// A Reading is a cgroup at one moment. The zero value has no notes.
type Reading struct {
	// limit is the budget, and hard the limit at which the kernel kills. Each is 0 for none.
	limit, hard units.Bytes
	// taken is what others hold of limit, and the kernel cannot drop.
	taken units.Bytes
}

// Read counts all that the group holds as taken by others.
func Read(group *cgroup.Group) (Reading, error) {
	memory, err := group.Memory()
	if err != nil {
		return Reading{}, err
	}
	hard, err := group.HardLimit()
	if err != nil {
		return Reading{}, err
	}
	// The kernel batches the statistics behind Pinned, but not Usage.
	return Reading{limit: memory.Limit, hard: hard, taken: min(memory.Pinned, memory.Usage)}, nil
}

// Without leaves out what the process itself holds.
func (r Reading) Without(own units.Bytes) Reading {
	r.taken -= own
	return r
}

// Notes are for the report.
func (r Reading) Notes() (notes []string) {
	if r.limit != r.hard {
		kill := "never kills it for that"
		if r.hard > 0 {
			kill = fmt.Sprintf("kills it only at the memory.max of %v", r.hard)
		}
		notes = append(notes, fmt.Sprintf("The cgroup's limit of %v is its memory.high. Past that the kernel "+
			"stalls the process, which can look like a hang, and %s.", r.limit, kill))
	}
	if r.limit > 0 && float64(r.taken) >= muchTaken*float64(r.limit) {
		notes = append(notes, fmt.Sprintf("Of the cgroup's limit of %v, tmpfs and other processes took %v, "+
			"with gctriage if it ran there. The advice counts that as unused, unless --memory leaves it out.",
			r.limit, r.taken))
	}
	return notes
}
