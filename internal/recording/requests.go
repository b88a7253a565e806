package recording

import "time"

// Requests are those that began and ended within a trace, and where their time went.
type Requests struct {
	// Servers name what they were found in, such as "net/http"; empty where none were.
	Servers []string
	// Handler times each from the start of its handler, and Whole from when the process woke for it.
	Handler, Whole Timing
	// LongPolls and Streams were left out, and Tasks too where the servers had more requests.
	LongPolls, Streams, Tasks int
	// PollWaits sums up where the long polls waited.
	PollWaits []Stretch
	// Unfinished are the others that were still in one wait at the end, after a second or more.
	Unfinished []Request
	// BackToBack counts those that came as soon as their connection's last was answered.
	BackToBack int

	// Groups have all goroutines' time, but for that in which they had nothing to do.
	Groups []GroupTime
	// Running is the processor time of all goroutines while the process was not frozen. Collecting
	// is the collector's part of it, and Serving that of the requests and what they started.
	Running, Collecting, Serving time.Duration
	// Thaws are the moments at which a frozen process went on.
	Thaws []time.Duration
	// Stacks are as a HeapSample's. The first is empty.
	Stacks [][]*Frame
}

// A Timing is how long requests took.
type Timing struct {
	// Lengths have the requests by rising length, and WithoutGC by that less the collector's part.
	Lengths, WithoutGC []LengthBucket
	// Slowest are some hundreds, slowest first.
	Slowest []Request
}

// A LengthBucket is requests whose lengths are within about 2% of each other.
type LengthBucket struct {
	Count int
	Spent Split // of all together
}

// A Request is its stretches in order, though a very busy one has its early ones summed up.
type Request struct {
	Start, Length time.Duration
	Stretches     []Stretch
}

// A Stretch is some time that went on one thing.
type Stretch struct {
	Length time.Duration
	Use    Use
	// Stack is where the goroutine was. Other is where a lock was released, or where a
	// goroutine that worked for this one was. Both are indexes into Requests.Stacks.
	Stack, Other int32
}

// A GroupTime is the time of the goroutines that began in one function.
type GroupTime struct {
	Function   string // empty where the trace does not say
	Goroutines int
	// Stretches are summed up, by use and stacks.
	Stretches []Stretch
}

// A Use is what a goroutine's time went on.
type Use uint8

// The uses. Those from GCPause on are the collector's.
const (
	Running Use = iota
	Runnable
	Frozen // the whole process was off the CPU
	Lock   // a wait for another goroutine that did not work for this one
	Network
	Syscall
	Sleep
	UnknownUse
	GCPause
	GCAssist
	GCSweep
	GCProcessors // runnable, while the collector had the processors
	GCHolder     // a wait for a goroutine that the collector held up
	Uses
)

// IsGC reports whether the collector is to blame for it.
func (u Use) IsGC() bool { return u >= GCPause }

// A Split is time by its use.
type Split [Uses]time.Duration

// SplitOf adds stretches up.
func SplitOf(stretches []Stretch) (s Split) {
	for _, stretch := range stretches {
		s[stretch.Use] += stretch.Length
	}
	return s
}

// Add adds other to s.
func (s *Split) Add(other *Split) {
	for use, d := range other {
		s[use] += d
	}
}

// Total is all of it.
func (s *Split) Total() time.Duration { return s.from(Running) }

// GC is the collector's part.
func (s *Split) GC() time.Duration { return s.from(GCPause) }

func (s *Split) from(first Use) (sum time.Duration) {
	for _, d := range s[first:] {
		sum += d
	}
	return sum
}
