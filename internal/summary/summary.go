// Package summary reduces a recording to named quantities. It is the only
// place that chooses between sources: rules and the model see its result, and
// never ask which format a number came from.
//
// Each source makes offers from its own data alone, in a from_*.go file. The
// table in precedence.go lists, for each key, whose offer is taken first, and
// how the key is derived from other keys where no source offers it. Those
// derivations are in derive_*.go. Once all is chosen, notes.go says what is
// doubtful about the result.
package summary

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/latency"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites"
)

// Options are what the user said about a recording. Zero means not said.
type Options struct {
	Memory       units.Bytes
	GOGC         *int         // gc.Off for off
	MemoryLimit  *units.Bytes // gc.NoLimit for none
	Requests     float64
	Since, Until time.Duration // in process uptime
	// SinceTime and UntilTime are times of day in their place, as package clock gives them.
	SinceTime, UntilTime time.Time
	GoVersion            string // such as "go1.26"
	SourceDir            string
}

func (o Options) windowed() bool { return o.Since > 0 || o.Until > 0 }

// A Summary is what is known of one process. It is not changed once built.
type Summary struct {
	Name string
	// PID is 0 unless the process was read by its id.
	PID     int
	Runtime gc.Version
	// Window is the stretch of time that every total covers.
	Window   Window
	Timeline Timeline
	// Busy is set where most cycles fall in a small part of the window.
	Busy *Stretch
	// SelfTuned says that the program sets GOGC or the limit itself.
	SelfTuned bool
	// Governed says that the governor package steers the process.
	Governed bool
	Ended    Ending
	Exits    Exits
	Captures []recording.Capture
	// Service is nil unless the process is one of a fleet.
	Service *Service
	// Period is nil where no source has the time of day.
	Period *Period
	// HeapTrend is the live heap's. GoroutineTrend is that of the Piling groups, or
	// else of all goroutines.
	HeapTrend, GoroutineTrend *Trend
	Piling                    []sites.GoroutineGroup
	Readings                  Readings
	Memory                    Memory
	// MostHeld is the most that the runtime held from the system at any reading; nil where unknown.
	MostHeld   *quantity.Quantity
	Benchmarks []recording.Benchmark
	sites.Lists
	Tracing
	// Latency is nil without a trace that could show requests.
	Latency *latency.Latency
	// Notes are doubts about the input and the figures, as whole sentences.
	Notes []string

	chosen map[Key]offer
	// lengths has the windows whose source timed them.
	lengths map[Window]time.Duration
	// countedHeap is the size of the heap, garbage included, that HeapObjects
	// is of; 0 where those are all live.
	countedHeap float64
}

// Build summarises a recording. It fails where --since and --until select
// nothing, or --src cannot be read.
func Build(rec *recording.Recording, opts Options) (*Summary, error) {
	rec, opts, err := withinTimes(rec, opts)
	if err != nil {
		return nil, err
	}
	in, err := prepare(rec, opts)
	if err != nil {
		return nil, err
	}
	c := newChooser(in)
	s := &Summary{
		Name: rec.Name, Runtime: c.provenRuntime(), Window: c.window, Timeline: c.timeline,
		Busy: c.busyStretch(), SelfTuned: c.overridden() || c.retuned(), Governed: governed(rec.Scrapes),
		Readings: readingsOf(rec.Scrapes), Lists: c.sitesPerRequest(), Tracing: tracingOf(rec.Trace, c.timeline),
		chosen: map[Key]offer{}, lengths: in.lengths(), countedHeap: c.countedHeap(),
	}
	s.Ended, s.HeapTrend, s.Memory = in.ending(), c.trend(), memoryOf(c)
	s.Exits, s.Period = in.exits, periodOf(rec, in.logged)
	s.MostHeld = mostHeld(c)
	s.Benchmarks = rec.Benchmarks
	s.Captures = rec.Captures
	s.GoroutineTrend, s.Piling = goroutineTrend(c)
	if seen := lastSystem(rec.Scrapes); seen != nil {
		s.PID = seen.PID
	}
	for _, info := range keys {
		if o := c.choose(info.Key); o != nil {
			s.chosen[info.Key] = *o
		}
	}
	if s.Latency = c.latency; s.whyNoLatencyPrediction() != "" {
		s.Latency.Withhold()
	}
	s.Notes = notesOn(c, s)
	return s, nil
}

// Get returns a copy of a quantity, or nil where it is unknown.
func (s *Summary) Get(key Key) *quantity.Quantity {
	if o, ok := s.chosen[key]; ok {
		return &o.Quantity
	}
	return nil
}

// Has reports whether all of the keys are known.
func (s *Summary) Has(keys ...Key) bool {
	return !slices.ContainsFunc(keys, func(key Key) bool { return s.Get(key) == nil })
}

// Text prints a key's value for a reader, or "unknown".
func (s *Summary) Text(key Key) string {
	if q := s.Get(key); q != nil {
		return key.Format(q.Value)
	}
	return "unknown"
}

// With returns a summary that has q for a key, and is otherwise the same. No
// other key is derived again. The zero Summary knows nothing, and may start one.
func (s *Summary) With(key Key, q quantity.Quantity) *Summary {
	other := *s
	other.chosen = map[Key]offer{}
	maps.Copy(other.chosen, s.chosen)
	other.chosen[key] = offer{Quantity: q}
	return &other
}

// WindowOf is the window that a key's figure covers. It is the summary's own
// for all but some shares and counts that only another source gives: those
// must be shown apart from the totals, and not be added to them.
func (s *Summary) WindowOf(key Key) Window { return cmp.Or(s.chosen[key].window, s.Window) }

// Describe names a window for a reader, with its length where that is known.
func (s *Summary) Describe(w Window) string {
	if length := s.lengths[w]; length > 0 {
		return w.String() + " of " + units.Seconds(length.Seconds())
	}
	return w.String()
}

// Setting is the setting in force, with the default for a part that is unknown.
func (s *Summary) Setting() gc.Setting {
	return settingOver(gc.Default, s.Get(GOGC), s.Get(MemoryLimit))
}

// LimitUnknown reports whether a memory limit may be in force that no source shows.
func (s *Summary) LimitUnknown() bool {
	limit, ok := s.chosen[MemoryLimit]
	return (!ok || limit.Value < 0 && limit.source == goals) && !s.Runtime.Before(gc.FirstWithLimit)
}

// farLimit is so many times what the process holds.
const farLimit = 20

// LimitIsFar reports whether GOMEMLIMIT is so far above the process that it plays no part,
// as is one that a library derives from the host's memory.
func (s *Summary) LimitIsFar() bool {
	held := 0.0
	for _, key := range []Key{PeakRSS, RuntimeMemory, HeapPeak, HeapGoal, LiveHeap} {
		held = max(held, s.Get(key).Or(0))
	}
	return held > 0 && s.Get(MemoryLimit).Above(farLimit*held)
}

// Growing reports whether the live heap rises steadily, as in a leak.
func (s *Summary) Growing() bool {
	growth := s.Get(LiveGrowth)
	return growth != nil && growth.Low > 0 || s.HeapTrend.Is(Rising)
}

// Capacity is the processor seconds that the window held: Duration × Procs.
func (s *Summary) Capacity() *quantity.Quantity {
	if !s.Has(Duration, Procs) {
		return nil
	}
	return new(s.Get(Duration).Times(s.Get(Procs).Value))
}

// MarkCores is how many processors marking keeps busy on average. It is nil
// where there are too few cycles for an average.
func (s *Summary) MarkCores() *quantity.Quantity {
	if !s.Get(Cycles).AtLeast(TrendCycles) {
		return nil
	}
	return quantity.Ratio(s.Get(MarkCPU), s.Get(Duration))
}

// OnCPU is the share of MarkCPU that was work, and not waiting for a CPU.
func (s *Summary) OnCPU() float64 { return onCPU(s.Get(MarkCPU), s.Get(Cycles), s.Get(CPUWaitShare)) }

// ObjectsToMark is HeapObjects as it would be at the default GOGC, where the
// heap is twice the live heap. Counters include garbage, which under a high
// GOGC is most of the heap, and costs nothing to mark.
func (s *Summary) ObjectsToMark() *quantity.Quantity {
	objects, live := s.Get(HeapObjects), s.Get(LiveHeap)
	if objects != nil && live.Above(0) && s.countedHeap > 2*live.Value {
		*objects = objects.Times(2 * live.Value / s.countedHeap)
		objects.Basis = quantity.Estimated
	}
	return objects
}

// MarshalJSON writes every key in a fixed order, the unknown ones as null.
func (s *Summary) MarshalJSON() ([]byte, error) {
	var members []string
	for _, info := range keys {
		value, err := json.Marshal(s.Get(info.Key))
		if err != nil {
			return nil, err
		}
		members = append(members, fmt.Sprintf("%q:%s", info.Key, value))
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}
