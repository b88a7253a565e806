// Package trial is what the governor's benchmark and its workload agree on.
package trial

import (
	"cmp"
	"slices"
	"time"
)

// UsualNodes makes half of the live heap nodes with pointers, and half plain data.
const UsualNodes = 32

// The ways of setting the collector.
const (
	Default      = "default"
	Automemlimit = "automemlimit"
	Static       = "1600+80%"
	Gctuner      = "gctuner"
	Governor     = "governor"
	// Gated is the governor with workers that wait at its gate. It is run only
	// on request, since it changes the program.
	Gated = "governor+gate"
	// Capturing is the governor with its black box, and Tracing with the flight recorder too. On request only.
	Capturing = "governor+capture"
	Tracing   = "governor+trace"
)

// Policies lists them in the order of the table.
var Policies = []string{Default, Automemlimit, Static, Gctuner, Governor}

// A Scenario is a load. Its sizes are functions of progress through the work,
// from 0 to 1, so that every policy does the same work.
type Scenario struct {
	Name, Title       string
	WorkMiB           int // allocated by requests
	LiveMiB, NonGoMiB func(progress float64) float64
	// Nodes is how many linked nodes make up each 4 KiB of live heap, which
	// sets the cost of marking it. If 0, it is UsualNodes.
	Nodes int
	// One buffer of BufferMiB is used and dropped after about each BufferEveryMiB of work.
	BufferMiB, BufferEveryMiB int
	// BudgetMiB is the container's memory limit. If 0, it is 512.
	BudgetMiB int
	// Rival is the policy that the governor's CPU is compared with. If empty, it is Automemlimit.
	Rival string
}

// Budget is the container's memory limit, in bytes.
func (s Scenario) Budget() int64 { return int64(cmp.Or(s.BudgetMiB, 512)) << 20 }

// Scenarios lists them in the order of the table.
var Scenarios = []Scenario{
	{Name: "small", Title: "5 MiB live", WorkMiB: 4000, LiveMiB: steady(5), Rival: Gctuner},
	{Name: "medium", Title: "30 MiB live", WorkMiB: 4000, LiveMiB: steady(30), Rival: Gctuner},
	{Name: "large", Title: "200 MiB live, pointer-rich", WorkMiB: 1500, LiveMiB: steady(200), Nodes: 64},
	{Name: "spike", Title: "30 → 350 → 30 MiB live", WorkMiB: 2400, LiveMiB: between(1./3, 2./3, 30, 350)},
	{Name: "creep", Title: "Live heap creeps to 450 MiB", WorkMiB: 1500, LiveMiB: rising(30, 450)},
	{Name: "mmap", Title: "100 MiB live + 200 MiB mmap", WorkMiB: 2400, LiveMiB: steady(100), NonGoMiB: steady(200)},
	{
		Name: "mmap-sudden", Title: "The same, mapped all at once midway", WorkMiB: 2400, LiveMiB: steady(100),
		NonGoMiB: between(0.5, 1, 0, 200),
	},
	{
		Name: "mmap-growing", Title: "100 MiB live, mmap grows to 330 MiB", WorkMiB: 2400, LiveMiB: steady(100),
		NonGoMiB: rising(0, 330),
	},
	{
		Name: "bursts", Title: "22 MiB live, buffers of 80, in 256 MiB", WorkMiB: 1600, LiveMiB: steady(22),
		BufferMiB: 80, BufferEveryMiB: 200, BudgetMiB: 256, Rival: Default,
	},
}

// Idle does nothing, and costs only what the policy itself does. Its result
// covers IdleTime after the start-up.
var Idle = Scenario{Name: "idle", Title: "Idle for 10 s"}

// IdleTime is how long the Idle scenario is measured for.
const IdleTime = 10 * time.Second

// Find returns the scenario of that name.
func Find(name string) (Scenario, bool) {
	if name == Idle.Name {
		return Idle, true
	}
	i := slices.IndexFunc(Scenarios, func(s Scenario) bool { return s.Name == name })
	if i < 0 {
		return Scenario{}, false
	}
	return Scenarios[i], true
}

func steady(size float64) func(float64) float64 { return rising(size, size) }

func rising(from, to float64) func(float64) float64 {
	return func(progress float64) float64 { return from + (to-from)*progress }
}

func between(start, end, outside, inside float64) func(float64) float64 {
	return func(progress float64) float64 {
		if progress >= start && progress <= end {
			return inside
		}
		return outside
	}
}

// Result is the cost of one run that was not killed.
type Result struct {
	CPUSeconds   float64 `json:"cpu_seconds"`
	PeakRSSBytes int64   `json:"peak_rss_bytes"`
	Cycles       uint64  `json:"cycles"`
	// GCShare is the runtime's GC time ÷ (wall time × GOMAXPROCS).
	GCShare float64 `json:"gc_share"`
}
