// Package snapshot is what is known of one heap: sizes, types and names, and
// none of the program's data. It is also the file that heap --save keeps, so
// the JSON keys must stay.
package snapshot

import (
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

// A Snapshot is a heap at one moment.
type Snapshot struct {
	Program Program `json:"program"`
	// Taken is when the process was stopped, or when its core file was written.
	Taken time.Time `json:"taken"`
	// Stopped is how long the process stood still. It is nil for a core file.
	Stopped *time.Duration `json:"stopped_nanoseconds"`
	Totals  Totals         `json:"totals"`
	// Holders add up to Totals.Live, largest first.
	Holders []*Holder `json:"holders"`
	// Types add up to Totals.Live, largest first.
	Types []TypeTotal `json:"types"`
	// Notes are doubts about the reading, as sentences for the report.
	Notes []string `json:"notes"`
}

// A Program says whose heap it is.
type Program struct {
	// Name is the executable's, without its directory.
	Name      string `json:"name"`
	PID       int    `json:"pid"`
	GoVersion string `json:"go_version"`
	Arch      string `json:"arch"`
	// BuildID tells builds apart. It is empty where the linker left it out.
	BuildID string `json:"build_id"`
	Names   Names  `json:"names"`
}

// Names says where the names of holders and types came from.
type Names string

// The sources of names, best first.
const (
	FromDWARF   Names = "dwarf"    // variables, with their types
	FromSymbols Names = "symbols"  // global variables, without their types
	Stripped    Names = "stripped" // only functions, and the types that the runtime keeps
)

// A Size is an amount of heap objects.
type Size struct {
	Bytes   units.Bytes `json:"bytes"`
	Objects int64       `json:"objects"`
	// Scan is the part of Bytes that each collection reads to find pointers.
	Scan units.Bytes `json:"scan_bytes"`
}

// Add counts more objects in.
func (s *Size) Add(more Size) {
	s.Bytes, s.Objects, s.Scan = s.Bytes+more.Bytes, s.Objects+more.Objects, s.Scan+more.Scan
}

// Totals describe the whole heap.
type Totals struct {
	// Live is what can be reached.
	Live Size `json:"live"`
	// Garbage is allocated but cannot be reached. With Live, it makes the runtime's HeapAlloc.
	Garbage units.Bytes `json:"garbage_bytes"`
	// Typed is the part of Live whose type is known.
	Typed      units.Bytes `json:"typed_bytes"`
	Goroutines int         `json:"goroutines"`
	Stacks     units.Bytes `json:"stack_bytes"`
	// RSS is nil for a core file.
	RSS *units.Bytes `json:"rss_bytes"`
}

// A Root is the kind of place from which memory is held.
type Root string

// The roots.
const (
	Global    Root = "global"
	Goroutine Root = "goroutine"
	Runtime   Root = "runtime"
	Shared    Root = "shared"
)

// The names of holders that are no variable, field or function.
const (
	MapKeys       = "map keys"
	MapValues     = "map values"
	Elements      = "elements"       // of a slice or array
	OldElements   = "old elements"   // of a slice's array, before its start or past its length
	ChannelBuffer = "channel buffer" // the values that wait in it
	PoolItems     = "pool items"     // of a sync.Pool
	Timers        = "timers"         // at the top, with the root Runtime
	Finalizers    = "finalizers"     // likewise; cleanups too
	Due           = "due"            // below Finalizers: objects that wait for theirs to be run
	Cycles        = "cycles"         // and objects that lead back to themselves, so that theirs never is
	Others        = "others"         // holders that are too small to list
)

// A Holder is one step on the way to memory, and stands for all the objects
// that are reached by the same steps: every value of a map, every link of a chain.
// Name, Type and Root together tell it from its siblings, in later snapshots too.
type Holder struct {
	// Name is, at the top, a global's symbol or a goroutine's function. Below, it is a field
	// such as ".cache", a local variable, or one of the constants above. It is
	// empty for a pointer that has no name, and for shared memory: Type then says what is known.
	Name string `json:"name"`
	// Type is as the source would spell the variable or field, such as "*main.Entry". For an
	// interface it is the type inside. Where unknown, it describes the objects in brackets:
	// "(48-byte objects)".
	Type string `json:"type"`
	// Root is the same all the way down.
	Root Root `json:"root"`
	// Retained would be freed if the holder went away. It includes the children.
	Retained Size `json:"retained"`
	// Owners is set where several holders keep the memory, none of them alone. They
	// are its siblings' names, or types where they have none, the one with the most pointers to it first.
	Owners []string `json:"owners,omitempty"`
	// Chain says that objects which lead to more of their kind, as in a list or tree, are counted here.
	Chain bool `json:"chain,omitempty"`
	// Goroutines is set at the top, for the root Goroutine.
	Goroutines *Goroutines `json:"goroutines,omitempty"`
	// AllocatedAt is where most of the holder's own objects were made, if the process samples that.
	AllocatedAt *Place `json:"allocated_at,omitempty"`
	// Waste is in the holder's own objects, not its children's.
	Waste []Waste `json:"waste,omitempty"`
	// Flat is set for a map or slice whose contents have a known type.
	Flat *Flat `json:"flat,omitempty"`
	// Children are largest first. Those under a 100,000th of the heap are left out.
	Children []*Holder `json:"children,omitempty"`
}

// A Place is a line of source.
type Place struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}

// Goroutines are those that hold memory in one function.
type Goroutines struct {
	Count int `json:"count"`
	// Parked counts those that wait for a channel, lock, timer or the network.
	Parked int `json:"parked"`
	// Stacks is the size of their stacks, which is no part of the heap.
	Stacks units.Bytes `json:"stack_bytes"`
	// At is where most of them are in that function.
	At Place `json:"at"`
	// Main says that the main goroutine is one of them.
	Main bool `json:"main,omitempty"`
}

// A WasteKind is a way to hold memory to no purpose.
type WasteKind string

// The kinds of waste.
const (
	// PinnedBuffer is a buffer of which only short slices or strings are in use.
	PinnedBuffer WasteKind = "pinned-buffer"
	// UnusedCapacity is a slice whose length is far below its capacity.
	UnusedCapacity WasteKind = "unused-capacity"
	// SparseMap is a map with far more room than entries.
	SparseMap WasteKind = "sparse-map"
	// FullChannel is a buffered channel with no room left. What it costs is the holder's Retained.
	FullChannel WasteKind = "full-channel"
)

// Waste adds up the objects of one holder that have the same fault.
type Waste struct {
	Kind WasteKind `json:"kind"`
	// Count is of buffers, slices, maps or channels.
	Count int64 `json:"count"`
	// Bytes is their size, and Unused the part of it that holds nothing.
	Bytes  units.Bytes `json:"bytes"`
	Unused units.Bytes `json:"unused_bytes"`
	// Entries counts what the maps or channels hold.
	Entries int64 `json:"entries,omitempty"`
}

// Flat says whether package flat could store a container's contents.
type Flat struct {
	// Obstacle is empty if it could, else the part that it cannot store: "Player.conn is an interface".
	Obstacle string `json:"obstacle,omitempty"`
}

// A TypeTotal is the live objects of one type. A map's inner parts count as the map, and a
// slice's array as the slice. Unknown types are described in brackets, as in Holder.
type TypeTotal struct {
	Type string `json:"type"`
	Size
}
