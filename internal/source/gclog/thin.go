package gclog

import (
	"slices"
	"strings"
)

// maxReadings is far more than a trend needs. A program that logs its MemStats each second passes it in hours.
const maxReadings = 10_000

// readings thin out the passages of a log that hold nothing but counters.
type readings struct {
	byWriter map[string]int
	kept     int
	// One in every so many of the older ones is kept.
	every int
}

func isReading(p *Passage) bool { return len(p.Scrapes) > 0 && len(p.Heaps) == 0 }

// thin is given the passages after each new one.
func (r *readings) thin(all []*Passage) []*Passage {
	newest := all[len(all)-1]
	if !isReading(newest) {
		return all
	}
	if r.byWriter == nil {
		r.byWriter, r.every = map[string]int{}, 1
	}
	writer := strings.Join(newest.Writer, " ")
	newest.nth, r.byWriter[writer] = r.byWriter[writer], r.byWriter[writer]+1
	// Each writer's first reading stays, however many writers there are.
	if r.kept++; r.kept < maxReadings+2*len(r.byWriter) {
		return all
	}
	for {
		all = slices.DeleteFunc(all, func(p *Passage) bool {
			drop := p != newest && isReading(p) && p.nth%r.every != 0
			if drop {
				p.Recording, r.kept = nil, r.kept-1 // a cycle may still refer to the passage
			}
			return drop
		})
		if r.kept <= maxReadings/2+len(r.byWriter) {
			break
		}
		r.every *= 2
	}
	first := all[slices.IndexFunc(all, isReading)]
	first.Notes = append(first.Notes, thinned)
	return all
}

const thinned = "The log has very many readings of the counters, so only an even sample of them was used. A brief peak may be missed."
