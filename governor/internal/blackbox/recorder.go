package blackbox

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/gctriage/gctriage/governor/internal/control"
	"github.com/gctriage/gctriage/governor/internal/expose"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
)

// A recorder is the state of a Box's goroutine.
type recorder struct {
	name     string
	folder   folder
	describe func(*expose.Page)
	page     expose.Page
	readings readings
	profiler profiler
	troubles *troubles
	flight   *flight // nil without a trace
	// failure is that of the last write.
	failure error
}

const (
	// A bundle takes one compressor of a megabyte, and the text of its list of files.
	roomToWrite = 2 * units.MiB
	// A stall is diluted by a longer window.
	stallWindow = time.Minute
)

func newRecorder(options Options, describe func(*expose.Page)) recorder {
	host, _ := os.Hostname() // it only labels the captures
	r := recorder{
		name:     filepath.Base(os.Args[0]) + " on " + cmp.Or(host, "an unknown host"),
		folder:   folder{dir: options.Dir, limit: folderLimit, host: plain(host), run: rand.Text()[:8]},
		describe: describe,
		troubles: newTroubles(options.Trace),
	}
	if options.Trace {
		r.flight = &flight{}
	}
	r.failure = r.folder.check()
	return r
}

// used is what counts against the budget, as far as the system tells.
func used(in control.Sample) units.Bytes { return cmp.Or(in.Resident, in.Mapped) }

// room is what is left of the budget.
func room(in control.Sample) units.Bytes {
	if in.Budget == 0 {
		return control.NoLimit
	}
	return in.Budget - used(in)
}

// take records a look, and captures if that is called for.
func (r *recorder) take(now time.Time, l look) {
	r.flight.start(l.Budget)
	r.page.Reset()
	r.page.Defaults()
	r.page.Runtime()
	r.describe(&r.page)
	latest := reading{
		taken: now, cycles: l.Cycles, live: l.Live, needed: l.Live + l.Overhead + max(0, l.Resident-l.Mapped),
		goroutines: runtime.NumGoroutine(), text: r.page.Samples(),
	}
	r.readings = r.readings.add(latest)
	r.troubles.seeDelays(now)
	if reasons := r.troubles.see(l, latest); reasons != nil {
		r.capture(l, latest, reasons)
		r.troubles.captured(time.Now())
	} else if r.profiler.due(latest, now.Sub(r.readings[0].taken)) {
		r.profiler.take(latest, room(l.Sample))
	}
}

// capture writes a bundle, and then again with the trace, which is slow and large: the process may die at any time.
func (r *recorder) capture(l look, latest reading, reasons []recording.Reason) {
	left := room(l.Sample)
	if left < roomToWrite && r.folder.written {
		return // the last capture must be enough
	}
	record := recording.Capture{
		Format: recording.CaptureFormat, Taken: latest.taken.UTC(), Run: r.folder.run, Inside: true, Reasons: reasons,
	}
	if l.Budget != 0 {
		record.MemoryBudget = &l.Budget
	}
	text, _ := json.Marshal(record) // it has nothing that can fail
	set := evidence.Set{Name: r.name, Items: []evidence.Item{item("capture.json", record.Taken, text)}}
	set.Notes = r.profiler.take(latest, left)

	from := latest.taken.Add(-stallWindow)
	if slices.ContainsFunc(reasons, aboutMemory) {
		from = r.readings.riseBegan()
	}
	for _, reading := range r.readings.since(from) {
		set.Items = append(set.Items, item("metrics", reading.taken, reading.text))
	}
	set.Items = append(set.Items, r.profiler.since(from, r.readings.warm())...)

	trace, lacking := r.flight.trace(left)
	name := r.folder.nameFor(record)
	first := set
	if trace != nil {
		lacking = "it did not fit the folder, or the process ended first"
	}
	if lacking != "" {
		first.Notes = append(slices.Clip(first.Notes), "No trace: "+lacking+".")
	}
	if r.failure = r.folder.write(name, first); r.failure == nil && trace != nil && r.folder.hasRoomForTraces() {
		set.Items = append(set.Items, *trace)
		_ = r.folder.write(name, set) // the first version stays, and says that it has no trace
	}
}

func item(name string, taken time.Time, content []byte) evidence.Item {
	it := evidence.Bytes(name, content)
	it.Taken = taken
	return it
}

// problem leaves out the file's name, which is new each time: each problem is logged once.
func (r *recorder) problem() string {
	switch {
	case r.failure != nil:
		return fmt.Sprintf("cannot write captures to %s: %v; use a writable volume with free space",
			r.folder.dir, rootCause(r.failure))
	case r.flight != nil && r.flight.failure != nil:
		return fmt.Sprintf("captures will have no trace: %v; a process can run only one flight recorder",
			r.flight.failure)
	}
	return ""
}

func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
