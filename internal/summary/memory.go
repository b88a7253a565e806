package summary

import (
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
)

// A Part is one use of a process's memory. Its text is promised to users' scripts.
type Part string

// The parts.
const (
	PartLiveHeap      Part = "live_heap"     // what the last cycle found reachable
	PartGarbage       Part = "garbage"       // other objects: dead, or allocated since
	PartFragmentation Part = "fragmentation" // free room in spans that hold objects
	PartIdle          Part = "idle"          // empty spans not yet returned
	PartStacks        Part = "stacks"
	PartRuntime       Part = "runtime" // the allocator's, collector's and profiler's records
	PartFiles         Part = "files"   // resident pages of mapped files
	PartNonGo         Part = "non_go"  // anonymous and shared memory that is not the runtime's
	PartUnknown       Part = "unknown" // all the parts that the sources cannot tell
)

var (
	// goParts add up to what the runtime holds.
	goParts      = []Part{PartLiveHeap, PartGarbage, PartFragmentation, PartIdle, PartStacks, PartRuntime}
	outsideParts = []Part{PartFiles, PartNonGo}
	// parts is the order of the rows.
	parts = slices.Concat(goParts, outsideParts, []Part{PartUnknown})
)

// A Whole is what the rows of a Memory add up to. Its text is promised to users' scripts.
type Whole string

// The wholes. From WholeGo on, each is within those before.
const (
	WholeRSS       Whole = "rss"
	WholeSys       Whole = "sys"        // what the runtime has had from the system, returned pages included
	WholeGo        Whole = "go"         // what the runtime holds from the system
	WholeHeapPages Whole = "heap_pages" // what it holds for the heap
	WholeHeap      Whole = "heap"       // heap objects, and the stacks that were scanned
	WholeLiveHeap  Whole = "live_heap"
)

// A Moment is when a Memory was seen.
type Moment int

// The moments.
const (
	AtHighestReading Moment = iota // the scrape with the most RSS
	AtLastReading
	AtPeakOfRun
	AtLastCycle
	AtEndOfLog
)

// Memory says where a process's memory went, at one moment. The zero value is unknown.
type Memory struct {
	// Rows add up to the total. A part that the sources cannot tell has none.
	Rows  []MemoryRow  `json:"memory"`
	Total *MemoryTotal `json:"memory_total"`
}

// A MemoryRow is the size of one part.
type MemoryRow struct {
	Part  Part              `json:"part"`
	Bytes quantity.Quantity `json:"bytes"`
}

// A MemoryTotal is the sum of a Memory's rows.
type MemoryTotal struct {
	Of    Whole             `json:"of"`
	At    Moment            `json:"-"`
	Bytes quantity.Quantity `json:"bytes"`
	// Outside is how much of it is not the runtime's, mapped files included, whether
	// or not the rows can divide that. It is nil where unknown.
	Outside *quantity.Quantity `json:"outside_go_bytes"`
	// NotResident is what the runtime counts beyond what RSS has room for, and the
	// rows leave out. It is nil where they all fit.
	NotResident *quantity.Quantity `json:"not_resident_bytes"`
	// Released is the most that may be pages which the runtime has returned, but the
	// kernel has not yet taken. It is nil where returned pages leave RSS at once.
	Released *quantity.Quantity `json:"-"`
	// Objects is the live heap and garbage together, where they cannot be told apart and so
	// are in PartUnknown. It is nil otherwise.
	Objects *quantity.Quantity `json:"-"`
}

// Get returns a copy of a part's size, or nil where it is unknown.
func (m Memory) Get(part Part) *quantity.Quantity {
	for _, row := range m.Rows {
		if row.Part == part {
			return &row.Bytes
		}
	}
	return nil
}

// Share is a row's part of the total.
func (m Memory) Share(row MemoryRow) float64 { return row.Bytes.Value / m.Total.Bytes.Value }

// Untold lists the parts of the total that have no row, and so make up PartUnknown.
func (m Memory) Untold() []Part {
	if m.Get(PartUnknown) == nil {
		return nil
	}
	within := map[Whole][]Part{
		WholeRSS:       slices.Concat(goParts, outsideParts),
		WholeSys:       slices.Clone(goParts),
		WholeGo:        slices.Clone(goParts),
		WholeHeapPages: {PartLiveHeap, PartGarbage, PartFragmentation, PartIdle},
		WholeHeap:      {PartLiveHeap, PartGarbage},
	}[m.Total.Of]
	return slices.DeleteFunc(within, func(part Part) bool { return m.Get(part) != nil })
}
