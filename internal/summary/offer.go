package summary

import (
	"fmt"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sites"
	"github.com/gctriage/gctriage/internal/sites/srcfile"
)

// A Window is a stretch of a process's life that some source covers. Sources
// are seldom taken over the same one, so their totals cannot be mixed.
type Window int

// The windows, best first: a summary's is the first that any source covers.
const (
	// anyWindow is that of a setting or a size, which holds at a moment.
	anyWindow Window = iota
	OfRun            // a log, or a child from its start to its end
	OfScrapes        // from the first scrape to the last
	OfTrace
	OfLifetime // from the start of the process to a lone scrape
	OfHeapProfile
	OfCPUProfile
	OfReadings // of /proc, where no counters cover the same time
	OfWholeRun // a child's, where --since and --until cut its log
)

var windowNames = map[Window]string{
	OfRun:         "the run",
	OfScrapes:     "the time between the scrapes",
	OfTrace:       "the trace",
	OfLifetime:    "the process's life",
	OfHeapProfile: "the allocation profile",
	OfCPUProfile:  "the CPU profile",
	OfReadings:    "the readings of /proc",
	OfWholeRun:    "the whole run",
}

func (w Window) String() string { return windowNames[w] }

// An offer is what a source says of one key.
type offer struct {
	quantity.Quantity
	window Window
	source source // zero for a derived key
}

// offers are all that one source says. The zero value says nothing.
type offers struct {
	// window is what the source covers; anyWindow where it covers none.
	window Window
	byKey  map[Key]offer
}

// over offers a total, a rate or a share of the source's window.
func (o *offers) over(key Key, q quantity.Quantity) { o.put(key, offer{Quantity: q, window: o.window}) }

// at offers a setting or a size, which holds whatever the window.
func (o *offers) at(key Key, q quantity.Quantity) { o.put(key, offer{Quantity: q}) }

// put replaces any earlier offer. One that is not finite, as after a division
// by nothing, is dropped.
func (o *offers) put(key Key, made offer) {
	if o.byKey == nil {
		o.byKey = map[Key]offer{}
	}
	if made.Finite() {
		o.byKey[key] = made
	}
}

// A number is a field of a recording.
type number interface{ ~int | ~int64 | ~float64 }

// exactly gives a field that may be nil to over or at.
func exactly[T number](offer func(Key, quantity.Quantity), key Key, value *T, from string) {
	if value != nil {
		offer(key, quantity.Exact(float64(*value), from))
	}
}

// inputs is a recording, with each source made ready to offer.
type inputs struct {
	*recording.Recording
	opts Options
	// logged is the log's cycles within --since and --until; empty without a log.
	logged Timeline
	// timeline is that, or else the trace's cycles.
	timeline Timeline
	counters *counterWindow // nil where no scrape has a counter
	profiled sites.Result
	runtime  gc.Version
	exits    Exits
}

// prepare does the work that several sources' offers share.
func prepare(rec *recording.Recording, opts Options) (in *inputs, err error) {
	fresh := *rec
	rec, fresh.Scrapes = &fresh, withoutRepeats(rec.Scrapes)
	in = &inputs{Recording: rec, opts: opts, counters: chooseCounterWindow(rec.Scrapes), runtime: runtimeOf(rec, opts)}
	in.exits = exitsOf(rec.Exits)
	if in.logged, err = logTimeline(rec, opts); err != nil {
		return nil, fmt.Errorf("%s: %w", rec.Name, err)
	}
	if in.timeline = in.logged; len(in.logged.Cycles) == 0 {
		in.timeline = traceTimeline(rec.Trace)
		for i := range rec.Scrapes {
			in.timeline.MostRoots = max(in.timeline.MostRoots, rootsAtMost(&rec.Scrapes[i]))
		}
	}
	var tree *srcfile.Tree
	if opts.SourceDir != "" {
		if tree, err = srcfile.Open(opts.SourceDir); err != nil {
			return nil, fmt.Errorf("--src: %w", err)
		}
	}
	in.profiled = sites.Find(rec, tree)
	return in, nil
}

// cut reports whether --since or --until left a part of the process's life out.
func (in *inputs) cut() bool { return in.opts.windowed() && in.Log != nil }

// endCut reports whether --until left the last cycles out.
func (in *inputs) endCut() bool {
	return in.cut() && in.opts.Until > 0 && in.opts.Until < in.Log.Cycles[len(in.Log.Cycles)-1].Start
}

func (in *inputs) lengths() map[Window]time.Duration {
	lengths := map[Window]time.Duration{}
	if in.Trace != nil {
		lengths[OfTrace] = in.Trace.Duration
	}
	if in.CPU != nil {
		lengths[OfCPUProfile] = in.CPU.Duration
	}
	if a := in.profiled.Allocations; a != nil {
		lengths[OfHeapProfile] = a.Length
	}
	return lengths
}

// runtimeOf is the first release that the user or a source names, or else the
// releases that the shapes of the sources allow.
func runtimeOf(rec *recording.Recording, opts Options) (v gc.Version) {
	names := []string{opts.GoVersion}
	if rec.Usage != nil {
		names = append(names, rec.Usage.GoVersion)
	}
	for i := range rec.Scrapes {
		names = append(names, rec.Scrapes[i].GoVersion)
	}
	for _, name := range names {
		if v = gc.ParseVersion(name); v.Known() {
			return v
		}
	}
	if rec.Log != nil {
		v = v.Within(rec.Log.Releases)
	}
	if rec.Trace != nil {
		v = v.Within(rec.Trace.Releases)
	}
	if rec.CPU != nil {
		v = v.Within(rec.CPU.Releases)
	}
	return v
}
