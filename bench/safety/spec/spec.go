// Package spec is what the safety benchmark and its workload agree on.
package spec

const (
	// Address is where a workload serves, on its container's loopback.
	Address = "127.0.0.1:6060"
	// Forever is the argument that makes a workload repeat its work until it is
	// killed. It then prints one line, once it has started up.
	Forever = "forever"
	// MaxStaticMiB is the size of the large executable's static data.
	MaxStaticMiB = 48
)

// Endpoints says what a workload serves. The zero value is nothing.
type Endpoints string

const (
	// Pprof is pprof and expvar, neither of which shows RSS.
	Pprof Endpoints = "pprof"
	// Metrics is those, and Prometheus text with RSS.
	Metrics Endpoints = "metrics"
)

// A Spec is a fixed amount of work. It is done in steps that each make 1 MiB of
// garbage. Events are timed in steps, so that every setting meets the same ones.
type Spec struct {
	Steps int `json:"steps"`
	// Millis is the least time that the steps take.
	Millis int `json:"millis"`
	// Workers is how many goroutines share each step.
	Workers int `json:"workers"`
	// ObjectBytes is the mean size of an object of garbage.
	ObjectBytes int `json:"object_bytes"`

	LiveMiB int `json:"live_mib"`
	// PointerPercent of the live heap is linked nodes; the rest is plain data.
	PointerPercent int `json:"pointer_percent"`
	// SmallNodes makes each 16 bytes and not 64, so that they cost more to mark.
	SmallNodes bool `json:"small_nodes,omitzero"`
	// Turnover replaces a little of the live heap at each step, as a cache does.
	Turnover bool `json:"turnover,omitzero"`

	Burst   Burst   `json:"burst,omitzero"`
	Phase   Phase   `json:"phase,omitzero"`
	Stacks  Stacks  `json:"stacks,omitzero"`
	Outside Outside `json:"outside,omitzero"`

	Serve Endpoints `json:"serve,omitzero"`
}

// A Burst is memory that is allocated at once, and soon dropped.
type Burst struct {
	MiB int `json:"mib"`
	// Pieces is how many buffers make it up.
	Pieces int `json:"pieces"`
	// EverySteps is the mean spacing; each gap is within an eighth of it.
	EverySteps int `json:"every_steps"`
	HoldSteps  int `json:"hold_steps,omitzero"`
	// WaitSteps is how long, at least, the last burst can wait for the heap to be
	// nearly at its goal. A service meets that worst moment sooner or later; a
	// run of seconds has to look for it.
	WaitSteps int `json:"wait_steps"`
}

// A Phase adds to the live heap for the second half of each period.
type Phase struct {
	MiB         int `json:"mib"`
	PeriodSteps int `json:"period_steps"`
}

// Stacks are goroutines that wait for the whole run.
type Stacks struct {
	Goroutines int `json:"goroutines"`
	// KiB is the size of each one's stack, a power of two.
	KiB int `json:"kib"`
}

// Outside is touched memory that the Go runtime does not count.
type Outside struct {
	// MappedMiB is mapped at the start.
	MappedMiB int `json:"mapped_mib,omitzero"`
	// GrownMiB is mapped bit by bit over the first two thirds of the steps, as by a C library.
	GrownMiB int `json:"grown_mib,omitzero"`
	// StaticMiB is data in the executable, and needs the large build.
	StaticMiB int `json:"static_mib,omitzero"`
	// StaticReadOnly leaves those pages clean, so that the kernel can drop them.
	StaticReadOnly bool `json:"static_read_only,omitzero"`
}

// MiB is all of it.
func (o Outside) MiB() int { return o.MappedMiB + o.GrownMiB + o.StaticMiB }

// A Result is what a workload prints as it ends.
type Result struct {
	Cycles       int     `json:"cycles"`
	PeakRSSBytes int64   `json:"peak_rss_bytes"`
	Seconds      float64 `json:"seconds"`
	GoVersion    string  `json:"go_version"`
}
