package watch

import (
	"bytes"
	"cmp"
	"compress/flate"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/capture/inspect"
	"github.com/gctriage/gctriage/internal/recording"
)

// Limits on readings, for all processes together. Beyond them older readings are
// thinned out, which costs no totals, since counters only rise.
const (
	maxReadings     = 900
	maxReadingBytes = 16 * units.MiB
)

// A reading is one reply with counters.
type reading struct {
	scrape *recording.Scrape
	notes  []string
	item   evidence.Item
	size   units.Bytes // of the item as it is held
}

func (r reading) Time() time.Time { return r.scrape.Taken }

// profiles are those of one moment. They remember their process, since the service
// may restart while they are fetched.
type profiles struct {
	inspect.Profiles
	of         *process
	heaps      []recording.HeapProfile
	goroutines []recording.GoroutineProfile
}

var packer = struct {
	sync.Mutex
	*flate.Writer
}{}

// packed holds an item compressed, since it is only needed again for a bundle.
func packed(item evidence.Item) (evidence.Item, units.Bytes, error) {
	from, err := item.Open()
	if err != nil {
		return item, 0, err
	}
	defer from.Close()
	packer.Lock()
	defer packer.Unlock()
	if packer.Writer == nil { // it is a megabyte, so there is only one
		packer.Writer, _ = flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	}
	var buffer bytes.Buffer
	packer.Reset(&buffer)
	_, err = io.Copy(packer.Writer, from)
	err = cmp.Or(err, packer.Close())
	data := bytes.Clone(buffer.Bytes())
	item.Open = func() (io.ReadCloser, error) { return flate.NewReader(bytes.NewReader(data)), nil }
	return item, units.Bytes(len(data)), err
}

// newest is the process that appeared last, of a Watcher that has one.
func (w *Watcher) newest() *process {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.processes[len(w.processes)-1]
}

// addReading begins a new process where the counters show a restart. One reading from
// before the window stays, so that totals span all of it.
func (w *Watcher) addReading(r reading) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var p *process
	if len(w.processes) == 0 {
		p = w.begin("")
	} else if p = w.processes[len(w.processes)-1]; !p.goesOnWith(r) {
		w.end(p, "The process has ended: its counters were reset.")
		if n := len(p.profiles); n > 2 { // of an ended process, only its allocation is still of use
			p.profiles = []profiles{p.profiles[0], p.profiles[n-1]}
		}
		p = w.begin(fmt.Sprintf("run %d", w.appeared+1))
	}
	p.readings = append(p.readings, r)
	w.hear(p)
	w.reviewReading(p, r.scrape)
	for len(p.readings) > 2 && r.scrape.Taken.Sub(p.readings[1].scrape.Taken) >= w.Window {
		p.readings, p.forgot = slices.Delete(p.readings, 0, 1), true
	}
	for w.thinReadings() {
	}
}

func (p *process) goesOnWith(r reading) bool {
	return len(recording.Lifetimes([]recording.Scrape{*p.readings[len(p.readings)-1].scrape, *r.scrape})) == 1
}

// thinReadings drops one reading if there are too many, and reports whether it did.
func (w *Watcher) thinReadings() bool {
	count, size, largest := 0, units.Bytes(0), w.processes[0]
	for _, p := range w.processes {
		for _, r := range p.readings {
			size += r.size
		}
		if count += len(p.readings); len(p.readings) > len(largest.readings) {
			largest = p
		}
	}
	if count <= maxReadings && size <= maxReadingBytes {
		return false
	}
	i := leastMissed(largest.readings)
	if i < 0 {
		return false
	}
	largest.readings, largest.analysed = slices.Delete(largest.readings, i, i+1), 0
	return true
}

// leastMissed is the reading to drop, or -1. Those with a peak of memory stay.
func leastMissed(readings []reading) int {
	var peaks []int
	for _, gauge := range []func(*recording.Scrape) *units.Bytes{
		func(s *recording.Scrape) *units.Bytes { return s.RSS },
		func(s *recording.Scrape) *units.Bytes { return s.HeapAlloc },
		func(s *recording.Scrape) *units.Bytes { return cmp.Or(s.Marked, s.Goal) },
	} {
		at, highest := 0, units.Bytes(0)
		for i, r := range readings {
			if value := gauge(r.scrape); value != nil && *value > highest {
				at, highest = i, *value
			}
		}
		peaks = append(peaks, at)
	}
	return recording.LeastMissed(readings, peaks...)
}

// keptProfiles is how many profiles of a kind span the window, so that one is
// always near its start. Two more leave a choice of even steps.
const keptProfiles = recording.ProfileSteps + 1

// addProfiles keeps the newest, and older ones that are spread through the window.
func (w *Watcher) addProfiles(fresh profiles) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.processes[len(w.processes)-1]
	if fresh.of != p {
		return
	}
	if p.early == nil && w.Captures != nil {
		p.early = fresh.Items
	}
	// A capture's own can overtake those that wait for the next reading.
	kept := append(slices.Clone(p.profiles), fresh)
	slices.SortStableFunc(kept, func(a, b profiles) int { return a.Taken.Compare(b.Taken) })
	for fresh.Taken.Sub(kept[0].Taken) > w.Window && len(kept) > 2 {
		kept = kept[1:]
	}
	if len(kept) > keptProfiles+2 {
		gap := func(i int) time.Duration { return kept[i+1].Taken.Sub(kept[i-1].Taken) }
		least := 1
		for i := 2; i < len(kept)-1; i++ {
			if gap(i) < gap(least) {
				least = i
			}
		}
		kept = slices.Delete(kept, least, least+1)
	}
	p.profiles = kept
	w.hear(p)
}
