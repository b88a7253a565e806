// Package summary reduces a recording to named quantities. It is the only
// place that chooses between sources: rules and the model see its result, and
// never ask which format a number came from.
package summary

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// Options are what the user said about a recording. Zero means not said.
type Options struct {
	Memory       units.Bytes
	GOGC         *int         // GOGCOff for off
	MemoryLimit  *units.Bytes // NoLimit for none
	Requests     float64
	Since, Until time.Duration // in process uptime
	GoVersion    string        // such as "go1.26"
	SourceDir    string
}

func (o Options) windowed() bool { return o.Since > 0 || o.Until > 0 }

// A Summary is what is known of one process in one window.
type Summary struct {
	Name     string
	Runtime  gc.Version
	Timeline Timeline
	// Busy is set where most cycles fall in a small part of the window.
	Busy *Stretch
	// SelfTuned says that the heap goals contradict the child's environment:
	// the program sets GOGC or the limit itself.
	SelfTuned bool
	// Governed says that the governor package steers the process.
	Governed bool
	Readings Readings
	Profiles
	Tracing
	Notes []string

	values map[Key]quantity.Quantity
	// countedHeap is the size of the heap, garbage included, that HeapObjects
	// is of; 0 where those are all live.
	countedHeap float64
}

// New returns a summary in which everything is unknown.
func New(name string) *Summary {
	return &Summary{Name: name, values: map[Key]quantity.Quantity{}}
}

// Build summarises a recording. It fails only where the window holds nothing.
func Build(rec *recording.Recording, opts Options) (*Summary, error) {
	s := New(rec.Name)
	s.Notes = slices.Clone(rec.Notes)
	s.Readings = readingsOf(rec.Scrapes)
	s.addOptions(opts)
	// The first source to give a key keeps it, so the better ones come first.
	s.addUsage(rec, opts)
	if err := s.addLog(rec.Log, opts); err != nil {
		return nil, fmt.Errorf("%s: %w", rec.Name, err)
	}
	if err := s.addSources(rec, opts); err != nil {
		return nil, err
	}
	s.addSetting(rec.Usage)
	s.derive()
	if opts.windowed() && rec.Log == nil {
		s.note("--since and --until select cycles from a GC log. There is none here, so everything was used.")
	}
	return s, nil
}

// Lookup is on its way out: use Get.
func (s *Summary) Lookup(key Key) (quantity.Quantity, bool) {
	q, ok := s.values[key]
	return q, ok
}

// Get returns a copy of a quantity, or nil where it is unknown.
func (s *Summary) Get(key Key) *quantity.Quantity {
	if q, ok := s.values[key]; ok {
		return &q
	}
	return nil
}

// Has reports whether all of the keys are known.
func (s *Summary) Has(keys ...Key) bool {
	for _, key := range keys {
		if _, ok := s.values[key]; !ok {
			return false
		}
	}
	return true
}

// Value returns the value of a key that the caller knows to be there, or
// whose absence it means to treat as nothing.
func (s *Summary) Value(key Key) float64 { return s.values[key].Value }

// Text prints a key's value for a reader, or "unknown".
func (s *Summary) Text(key Key) string {
	if !s.Has(key) {
		return "unknown"
	}
	return key.Format(s.Value(key))
}

// With returns a summary that has q for a key, and is otherwise the same.
func (s *Summary) With(key Key, q quantity.Quantity) *Summary {
	other := *s
	other.values = maps.Clone(s.values)
	other.Set(key, q)
	return &other
}

// Set records a quantity over any other. One that is not finite, as after a
// division by nothing, is dropped.
func (s *Summary) Set(key Key, q quantity.Quantity) {
	if q.Finite() {
		s.values[key] = q
	}
}

// fill records a quantity unless a better source gave it already.
func (s *Summary) fill(key Key, q quantity.Quantity) {
	if !s.Has(key) {
		s.Set(key, q)
	}
}

func (s *Summary) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// MarshalJSON writes every key in a fixed order, the unknown ones as null.
func (s *Summary) MarshalJSON() ([]byte, error) {
	out := bytes.NewBufferString("{")
	for i, info := range Keys() {
		value, err := json.Marshal(s.Get(info.Key))
		if err != nil {
			return nil, err
		}
		if i > 0 {
			out.WriteByte(',')
		}
		fmt.Fprintf(out, "%q:%s", info.Key, value)
	}
	out.WriteByte('}')
	return out.Bytes(), nil
}

func (s *Summary) addOptions(opts Options) {
	given := func(key Key, value float64, flag string) {
		s.Set(key, quantity.Between(value, value, value, quantity.Assumed, flag))
	}
	if opts.Memory > 0 {
		given(MemoryBudget, float64(opts.Memory), "--memory")
	}
	if opts.GOGC != nil {
		given(GOGC, float64(*opts.GOGC), "--gogc")
	}
	if opts.MemoryLimit != nil {
		given(MemoryLimit, float64(*opts.MemoryLimit), "--memlimit")
	}
	s.named(opts.GoVersion)
	if opts.Requests > 0 {
		s.Set(Requests, quantity.Exact(opts.Requests, "--requests"))
	}
}

// derive fills the ratios that no source gave directly.
func (s *Summary) derive() {
	for _, r := range []struct{ key, dividend, divisor Key }{
		{CycleInterval, Duration, Cycles},
		{AllocationRate, Allocated, Duration},
		{RequestRate, Requests, Duration},
		{RequestsPerCycle, Requests, Cycles},
		{BytesPerRequest, Allocated, Requests},
	} {
		if s.Has(r.dividend) && s.Value(r.divisor) > 0 {
			s.fill(r.key, s.values[r.dividend].Over(s.values[r.divisor]))
		}
	}
	if live, ok := s.Lookup(LiveHeap); ok {
		s.fill(LivePeak, live)
	}
}

func (s *Summary) named(version string) {
	if v := gc.ParseVersion(version); s.Runtime.Name == "" && v.Name != "" {
		s.Runtime = v
	}
}
