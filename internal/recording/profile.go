package recording

import (
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
)

// A CPUProfile is a CPU profile's time by kind of memory management. Each
// sample counts once, for the first kind below that is on its stack.
type CPUProfile struct {
	Start    time.Time     // zero where the profile does not say
	Duration time.Duration // wall time; zero where the profile does not say
	Samples  int64
	Total    time.Duration // all the CPU that the process used

	Workers    time.Duration // background marking, idle workers included
	Idle       time.Duration // the part of Workers known to have run on idle processors
	Assists    time.Duration
	Sweeping   time.Duration
	Scavenging time.Duration
	Barriers   time.Duration
	Allocation time.Duration

	// Tracing is the part of Total that went on writing an execution trace.
	Tracing time.Duration
	// Releases follows from the names of the runtime's functions.
	Releases gc.Releases
	// Listing is set where only the text of pprof -top was given. The kinds are then unknown.
	Listing *CPUListing
}

// Marking is background workers and assists together.
func (p *CPUProfile) Marking() time.Duration { return p.Workers + p.Assists }

// MemoryManagement is the time of every kind together.
func (p *CPUProfile) MemoryManagement() time.Duration {
	return p.Marking() + p.Sweeping + p.Scavenging + p.Barriers + p.Allocation
}

// A HeapProfile is a heap or allocation profile: the two hold the same columns.
// The runtime advances it only as cycles finish.
type HeapProfile struct {
	// Taken is when the profile was written; zero where it does not say.
	Taken time.Time
	// Window is the length of a delta profile, whose values are differences.
	// It is zero where they count from the start of the process, or it is unknown.
	Window time.Duration
	// Subtracted says that the values are differences, over a time that may be unknown.
	Subtracted bool
	// Rate is the mean number of bytes between samples. Values are already
	// scaled up to stand for all allocations.
	Rate units.Bytes
	// HasAllocated and HasInUse say which columns of the samples are known.
	HasAllocated, HasInUse bool
	// Allocs is set where it was asked for as allocs, not as heap.
	Allocs  bool
	Samples []HeapSample
	// Listing is set in place of those, where only the text of pprof -top was given.
	Listing *HeapListing
}

// IsDelta reports whether the values are differences between two moments.
func (p *HeapProfile) IsDelta() bool { return p.Window > 0 || p.Subtracted }

// A HeapSample is what one call stack allocated, and what of that is still in
// use. In a delta profile the latter can be negative.
type HeapSample struct {
	// Stack is innermost first, inlined calls included. Samples share frames,
	// so they must not be changed.
	Stack            []*Frame
	Allocated, InUse Amount
}

// An Amount is some heap objects and their size.
type Amount struct {
	Bytes   units.Bytes
	Objects int64
}

// Plus is the sum of two amounts.
func (a Amount) Plus(b Amount) Amount { return Amount{a.Bytes + b.Bytes, a.Objects + b.Objects} }

// Minus is a less b.
func (a Amount) Minus(b Amount) Amount { return Amount{a.Bytes - b.Bytes, a.Objects - b.Objects} }

// A GoroutineProfile counts the goroutines on each call stack, at one moment. As
// runtime.NumGoroutine does, it leaves out the runtime's own.
type GoroutineProfile struct {
	Taken time.Time // as package clock gives it; zero where it does not say
	// Total is how many the process had, which may be more than Samples hold. It is
	// nil where they are an unknown part of them.
	Total   *int64
	Samples []GoroutineSample
	// OnlyLeaked says that the runtime looked for leaked goroutines, and listed no others.
	OnlyLeaked bool
	// Final says that the process ended with it.
	Final bool
}

// Listed is the number of goroutines in Samples.
func (p *GoroutineProfile) Listed() (n int64) {
	for i := range p.Samples {
		n += p.Samples[i].Count
	}
	return n
}

// A GoroutineSample is the goroutines on one stack, which is as a HeapSample's.
type GoroutineSample struct {
	Stack []*Frame
	Count int64
	// Leaked says that the runtime has proved that nothing can wake them.
	Leaked bool

	// Only a traceback has the rest.

	// State is in the runtime's words: "chan send".
	State string
	// CreatedBy is their go statement.
	CreatedBy *Frame
	// Waits counts them by how long they have waited at least. Those under a minute
	// are not in it, nor are any before a collection has seen them wait.
	Waits map[time.Duration]int64
	Start Start
}

// A Start is how the goroutines of a sample began, as their ids show it.
type Start int

// The starts.
const (
	UnknownStart Start = iota
	// Together is by one goroutine, and one straight after another, as a pool begins.
	Together
	Apart
)

// A Frame is one call in a stack.
type Frame struct {
	// Function is as the linker names it: "net/http.(*conn).serve". It is an
	// address in a profile without symbols.
	Function string
	// File is the path on the machine that built the program or, after
	// -trimpath, "module@version/path". It has forward slashes.
	File string
	Line int
	// StartLine is where the function begins; zero where the profile does not say.
	StartLine int
	// Inlined is set where the call was inlined into the next frame out. The
	// text form of a profile does not say.
	Inlined bool
}
