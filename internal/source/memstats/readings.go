package memstats

import (
	"bytes"
	"fmt"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// maxReadings is for one line, or one JSON value.
const maxReadings = 100_000

var errTooMany = fmt.Errorf("more than %s readings of MemStats in one value, which is the limit; split the file",
	units.Count(maxReadings))

// readings gathers fields. A size that comes again begins another reading.
type readings struct {
	all []*stats
	// ring is the list whose entries are being read.
	ring     *value
	inBySize bool
}

// current is never nil.
func (r *readings) current() *stats {
	if len(r.all) == 0 {
		r.next()
	}
	return r.all[len(r.all)-1]
}

func (r *readings) next() {
	if len(r.all) <= maxReadings {
		r.all = append(r.all, &stats{})
	}
}

func (r *readings) add(p pair) {
	r.ring, r.inBySize = nil, p.field == bySize || r.inBySize && (p.field == mallocs || p.field == frees)
	if r.current().has(p.field) && p.field.isSize() {
		r.next()
	}
	s := r.current()
	if r.inBySize || p.field == unused || s.has(p.field) {
		return
	}
	s.set(p.spelling, p.number)
	if s.firm = s.firm || !p.loose; p.field.isRing() {
		r.ring = s.values[p.field]
	}
}

// scan reads all that a line has. Where it ends in an open bracket's number, that is cut short.
func (r *readings) scan(line []byte) {
	if at, s := findUnnamed(line); at >= 0 {
		r.all = append(r.all, s)
		return
	}
	open := bytes.Count(line, []byte("{")) > bytes.Count(line, []byte("}"))
	for p, ok := nextPair(line, 0); ok; p, ok = nextPair(line, p.end) {
		if p.end == len(line) && open && p.number.step > 0 && p.number.unit == "" {
			return
		}
		if r.add(p); r.ring != nil {
			r.readRing(line[p.end:])
		}
	}
}

// readRing adds the entries that begin text, and reports whether it had any. The ring stays
// open if nothing follows them.
func (r *readings) readRing(text []byte) (took bool) {
	for {
		text = skipType(bytes.TrimLeft(skipType(text), " \t\r\n,[{"))
		if len(text) == 0 {
			return took
		}
		n, rest, ok := readDigits(text, false)
		if !ok || len(rest) > 0 && !bytes.ContainsAny(rest[:1], " \t\r\n,]}") || len(r.ring.ring) > ringSize {
			if took || bytes.ContainsAny(text[:1], "]}") {
				r.ring = nil
			}
			return took
		}
		r.ring.ring, text, took = append(r.ring.ring, n.whole), rest, true
	}
}

// recording is nil where none of the readings is of a Go runtime.
func (r *readings) recording(taken time.Time, from recording.Exporter) (*recording.Recording, error) {
	if len(r.all) > maxReadings {
		return nil, errTooMany
	}
	var rec recording.Recording
	for _, s := range r.all {
		if !s.isEvidence() {
			continue
		}
		if note := s.dropImpossible(); note != "" && rec.Notes == nil {
			rec.Notes = []string{note}
		}
		scrape := s.scrape(from)
		scrape.Taken = taken
		rec.Scrapes = append(rec.Scrapes, scrape)
	}
	if rec.Scrapes == nil {
		return nil, nil
	}
	return &rec, nil
}
